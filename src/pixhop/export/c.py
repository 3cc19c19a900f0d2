"""A model as C: the files of the runtime that it needs, under its own name, and its tables."""

import re
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pixhop.export.pieces import Field, Table, real
from pixhop.export.program import Program
from pixhop.export.selftest import cases
from pixhop.model.model import Model


def c_files(model: Model, name: str) -> dict[str, str]:
    """The text of each file, by its path."""
    program = Program(model)
    others = {file: rendered(file, program, name) for file in ("example.c", "CMakeLists.txt")}
    return _library(program, name) | others


def arduino_files(model: Model, name: str) -> dict[str, str]:
    program = Program(model)
    sketch = program.interface.entry.capitalize()
    return {
        **{f"src/{path}": text for path, text in _library(program, name).items()},
        f"examples/{sketch}/{sketch}.ino": rendered("example.ino", program, name),
        "examples/ESP32Camera/ESP32Camera.ino": rendered("camera.ino", program, name),
        "library.properties": rendered("library.properties", program, name),
    }


def rendered(template: str, program: Program, name: str, **facts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("pixhop.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(table=_table, member=_member, type=_type, comment=_comment, named=partial(_named, name))
    facts |= {"program": program, "interface": program.interface, "name": name, "NAME": name.upper()}
    return environment.get_template(f"{template}.jinja").render(facts)


def _library(program: Program, name: str) -> dict[str, str]:
    runtime = files("pixhop.export") / "runtime"
    return {
        f"{name}.h": rendered("model.h", program, name),
        f"{name}.c": rendered("model.c", program, name),
        **{f"{name}_{file}": _named(name, (runtime / file).read_text()) for file in program.piece.runtime},
        "selftest.c": rendered("selftest.c", program, name, cases=cases(program)),
    }


def _named(name: str, code: str) -> str:
    """The runtime and the pieces are written for a model called "model"."""
    return re.sub(r"\b(?:(model)|MODEL)(?=_|\.h\b)", lambda match: name if match[1] else name.upper(), code)


def _table(values: Table, name: str, words_macro: str = "") -> str:
    """A table of 32-bit values is marked with `words_macro`."""
    if isinstance(values, list):
        kind, words, step = "char *const", list(map(_literal, values)), 1
    else:
        kind, step = _type(values.dtype), 8 if values.itemsize == 4 else 16
        words = list(map(real, values.ravel()) if kind == "float" else map(str, values.ravel().tolist()))
    lines = "".join(f"    {', '.join(words[at : at + step])},\n" for at in range(0, len(words), step))
    mark = f" {words_macro}" if words_macro and getattr(values, "itemsize", 0) == 4 else ""
    return f"static const {kind} {name}[{len(words)}]{mark} = {{\n{lines}}};"


def _member(field: Field, name: str) -> str:
    length = f"[{field.bytes // np.dtype(field.type).itemsize}]" if field.length else ""
    return f"{_type(field.type)} {name}{length};"


def _type(dtype: Any) -> str:
    return "float" if dtype == np.float32 else f"{np.dtype(dtype)}_t"


def _comment(text: str) -> str:
    """Nothing in the text can end the comment, start another or form a trigraph."""
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|\\", " ", text).replace("\n", "\n   ") + " */"


def _literal(text: bytes) -> str:
    """Escaped in octal, which unlike hex cannot run on into the next letter. Question marks could form trigraphs."""
    return '"' + re.sub(rb'[^ -~]|["\\?*]', lambda match: b"\\%03o" % match[0][0], text).decode() + '"'
