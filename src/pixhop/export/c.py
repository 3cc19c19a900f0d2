"""A classifier as C: the files of the runtime that it needs, under its own name, and its tables."""

import re
from importlib.resources import files
from itertools import groupby
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pixhop.arrays import Array
from pixhop.export.gradients import bin_edges
from pixhop.export.selftest import cases
from pixhop.model.layout import CHUNK, LANES, LARGEST_TILE, Layout
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop

_LEAKS = {"none": "1.0f", "relu": "0.0f", "abs": "-1.0f"}


def c_files(model: Model, name: str) -> dict[str, str]:
    """The text of each file, by its path."""
    layout = Layout(model)
    library = _library(layout, name)
    sources = [path for path in library if path.endswith(".c") and path != "selftest.c"]
    cmake = _rendered("CMakeLists.txt", name, sources=sources)
    return {**library, "example.c": runtime_file("example.c", name), "CMakeLists.txt": cmake}


def arduino_files(model: Model, name: str) -> dict[str, str]:
    return {
        **{f"src/{path}": text for path, text in _library(Layout(model), name).items()},
        "examples/Classify/Classify.ino": runtime_file("example.ino", name),
        "library.properties": _rendered("library.properties", name, classes=model.head.classes),
    }


def runtime_file(file: str, name: str) -> str:
    """The runtime is written for a model called "model"."""
    text = (files("pixhop.export") / "runtime" / file).read_text()
    return re.sub(r"\b(?:(model)|MODEL)(?=_|\.h\b)", lambda match: name if match[1] else name.upper(), text)


def _library(layout: Layout, name: str) -> dict[str, str]:
    model = layout.model
    facts = {"layout": layout, "model": model, "preparation": model.preparation, "classes": layout.class_names}
    shapes = {"LANES": LANES, "TILE": LARGEST_TILE, "CHUNK": CHUNK, "index_type": _type(np.dtype(layout.index_type))}
    gate = min(model.head.gate, len(model.head.classes))  # no entropy is larger, and infinity has no literal
    return {
        f"{name}.h": _rendered("model.h", name, **facts, **shapes),
        f"{name}.c": _rendered(
            "model.c", name, **facts, tables=_tables(layout), hog=layout.hog, gate=gate, LEAKS=_LEAKS
        ),
        f"{name}_stages.h": runtime_file("stages.h", name),
        **{f"{name}_{part}.c": runtime_file(f"{part}.c", name) for part in layout.parts},
        "selftest.c": _rendered("selftest.c", name, cases=cases(model)),
    }


def _tables(layout: Layout) -> dict[str, Array]:
    model, stages = layout.model, {}
    for number, hop in enumerate([each.hop for each in layout.hops], 1):
        stages[f"hop{number}"] = {**layout.weighted_tables(hop), "weights": _in_blocks(hop)}
    if hog := layout.hog:
        stages["hog"] = {"edges": bin_edges(hog.orientations)}
    for number, decision in enumerate(model.head.rounds, 1):
        for at, affine in enumerate(decision.affines, 1):
            stages[f"round{number}_lnt{at}"] = layout.weighted_tables(affine)
        if decision.trees in layout.forests:
            stages[f"round{number}"] = layout.tree_tables(decision.trees)
    return {f"{stage}_{kind}": table for stage, tables in stages.items() for kind, table in tables.items()}


def _in_blocks(hop: Hop) -> Array:
    """A hop's weights in the order that hops.c reads them."""
    weights, blocks = hop.weights.reshape(-1, hop.outputs), []
    for _, group in groupby(range(hop.outputs), lambda output: hop.parents is not None and hop.parents[output]):
        siblings = list(group)
        blocks += [weights[:, siblings[at : at + LANES]].ravel() for at in range(0, len(siblings), LANES)]
    overrun = np.zeros(LANES if hop.scale is None else 0, weights.dtype)
    return np.concatenate([*blocks, overrun])


def _rendered(template: str, name: str, **facts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("pixhop.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(array=_array, real=_real, literal=_literal)
    return environment.get_template(f"{template}.jinja").render(name=name, NAME=name.upper(), **facts)


def _array(values: Array, name: str) -> str:
    is_float = values.dtype == np.float32
    words = list(map(_real, values.ravel()) if is_float else map(str, values.ravel().tolist()))
    step = 8 if is_float else 16
    lines = "".join(f"    {', '.join(words[at : at + step])},\n" for at in range(0, len(words), step))
    return f"static const {_type(values.dtype)} {name}[{values.size}] = {{\n{lines}}};"


def _type(dtype: np.dtype[Any]) -> str:
    return "float" if dtype == np.float32 else f"{dtype}_t"


def _real(value: float) -> str:
    """The shortest digits that give back the same float32."""
    return f"{np.float32(value)!s}f"


def _literal(text: bytes) -> str:
    """Escaped in octal, which unlike hex cannot run on into the next letter. Question marks could form trigraphs."""
    return '"' + re.sub(rb'[^ -~]|["\\?*]', lambda match: b"\\%03o" % match[0][0], text).decode() + '"'
