"""The flash and RAM that a classifier takes as C on a Cortex-M4, known without compiling it.

Tables and the work buffer are counted exactly. Code and stack are bounds on what GCC makes of the runtime at -Os,
which tests/export/test_cortex.py holds against the real figures.
"""

from dataclasses import dataclass

from pixhop.model.layout import LANES, Layout, whole_words
from pixhop.model.model import Model

# For each file of the runtime: its code, and the deepest stack under it, the C library's included.
_CODE = {"prepare": 1000, "hops": 1500, "hog": 800, "affine": 250, "trees": 120, "softmax": 180, "entropy": 100}
_STACK = {"prepare": 240, "hops": 520, "hog": 200, "affine": 48, "trees": 48, "softmax": 96, "entropy": 96}
# A stage's description and the code that calls it.
_ENTRY, _HOP, _HOG, _AFFINE, _TREES, _ROUND = 100, 88, 48, 56, 44, 48


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int  # code and constants, without the self-test, the example and the C library
    ram_bytes: int  # the work buffer and the stack


def footprint(model: Model) -> Footprint:
    layout = Layout(model)
    code = _ENTRY + sum(_CODE[part] for part in layout.parts) + _ROUND * len(model.rounds)
    code += _HOP * len(layout.hops) + _AFFINE * len(layout.affines) + _TREES * len(layout.forests)
    if hog := model.extractor.hog:
        code += _HOG + 4 * hog.orientations
    return Footprint(code + _table_bytes(layout), layout.work_bytes + max(_STACK[part] for part in layout.parts))


def _table_bytes(layout: Layout) -> int:
    hops = layout.model.extractor.hops
    stages = [*map(layout.weighted_tables, (*hops, *layout.affines)), *map(layout.tree_tables, layout.forests)]
    tables = sum(whole_words(table.nbytes) for stage in stages for table in stage.values())
    overruns = 4 * LANES * sum(hop.scale is None for hop in hops)  # float weights are read in place, LANES at a time
    names = sum(4 + len(name) + 1 for name in layout.class_names)
    return tables + overruns + names
