"""The flash and RAM that a classifier takes as C on a Cortex-M4, known without compiling it.

Tables and the work buffer are counted exactly. Code and stack are bounds on what GCC makes of the runtime at -Os,
which tests/export/test_cortex.py holds against the real figures.
"""

from dataclasses import dataclass

from pixhop.model.layout import LANES, Layout, rounded_up
from pixhop.model.model import Model

# Each file of the runtime. Preparing colour takes more code than grey, and resizing takes the deepest stack.
_CODE = {"prepare": 1100, "hops": 2000, "hog": 700, "affine": 210, "trees": 112, "softmax": 165, "entropy": 84}
_COLOUR_CODE, _STACK, _COLOUR_STACK = 110, 316, 360
# A stage's description and the code that calls it.
_ENTRY, _HOP, _HOG, _AFFINE, _TREES, _ROUND = 100, 92, 48, 56, 44, 48


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int  # code and constants, without the self-test, the example and the C library
    ram_bytes: int  # the work buffer and the stack


def footprint(model: Model) -> Footprint:
    layout = Layout(model)
    code = _ENTRY + sum(_CODE[part] for part in layout.parts) + _ROUND * len(model.head.rounds)
    code += _HOP * len(layout.hops) + _AFFINE * len(layout.affines) + _TREES * len(layout.forests)
    if hog := layout.hog:
        code += _HOG + 4 * hog.orientations
    code, stack = (code + _COLOUR_CODE, _COLOUR_STACK) if layout.shape[2] == 3 else (code, _STACK)
    return Footprint(code + _table_bytes(layout), layout.work_bytes + stack)


def _table_bytes(layout: Layout) -> int:
    hops = [each.hop for each in layout.hops]
    stages = [*map(layout.weighted_tables, (*hops, *layout.affines)), *map(layout.tree_tables, layout.forests)]
    tables = sum(rounded_up(table.nbytes, 4) for stage in stages for table in stage.values())
    overruns = 4 * LANES * sum(hop.scale is None for hop in hops)  # float weights are read in place, LANES at a time
    names = sum(4 + len(name) + 1 for name in layout.class_names)
    return tables + overruns + names
