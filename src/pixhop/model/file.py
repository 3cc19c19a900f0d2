"""The model file: a zip of model.json and one .npy for each array. Nothing in it is ever run.

Writing and reading both follow the fields and type hints of Model and its parts, so neither names a stage or a
head: the description gives each one's class as its `kind`.
"""

import io
import json
import math
import os
import pkgutil
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from inspect import isabstract
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from pixhop.arrays import Array
from pixhop.errors import PixhopError, require
from pixhop.files import replacing
from pixhop.model import heads, migrations, stages
from pixhop.model.model import Model
from pixhop.model.parts import Head, Stage

FORMAT = 2
MAX_BYTES = 1 << 30  # of the file, and of its members once unpacked
MAX_DESCRIPTION_BYTES = 1 << 22

_DESCRIPTION = "model.json"
_TOO_LARGE = f"a model may take {MAX_BYTES >> 30} GiB, and its description {MAX_DESCRIPTION_BYTES >> 20} MiB"
# What zipfile, json and NumPy raise on bytes that they cannot read.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError),
    *(ValueError, KeyError, TypeError, OverflowError, EOFError, RuntimeError, OSError),
)

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


class _NewerFormatError(Exception):
    pass


class _Arrays:
    """Each array can be taken once, so a small description cannot make a large model of one member."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._left = archive, set(archive.namelist())

    def take(self, name: str) -> Array:
        require(name in self._left, f"it lacks {name}")
        self._left.remove(name)
        return _array(_member(self._archive, name))


def save(model: Model[Head], path: str | os.PathLike[str]) -> None:
    """Write the model whole or not at all. Equal models give equal bytes."""
    arrays: dict[str, bytes] = {}
    description = {"format": FORMAT, "model": _described(model, Model, "model", arrays)}
    members = {_DESCRIPTION: json.dumps(description, indent=1, allow_nan=False).encode(), **arrays}
    require(_within_limits({name: len(content) for name, content in members.items()}), f"{path}: {_TOO_LARGE}")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)  # dated 1980, whatever the clock says
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, content)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model and validate all of it, because kernels don't check indices."""
    require(Path(path).is_file() or not Path(path).exists(), f"{path}: this is a folder or a device, not a model file")
    with Path(path).open("rb") as file:
        require(os.fstat(file.fileno()).st_size <= MAX_BYTES, f"{path}: {_TOO_LARGE}")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except _NewerFormatError as error:
            raise PixhopError(f"{path}: its format is {error} and this pixhop reads {FORMAT}: upgrade pixhop") from None
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0][:200] or "it ends early"
            raise PixhopError(f"{path}: damaged, or not a pixhop model: {reason}") from error


def _within_limits(sizes: dict[str, int]) -> bool:
    return sum(sizes.values()) <= MAX_BYTES and sizes.get(_DESCRIPTION, 0) <= MAX_DESCRIPTION_BYTES


def _described(value: Any, hint: Any, place: str, arrays: dict[str, bytes]) -> Any:
    """`value` as JSON. Each array goes into `arrays`, under the name of its place in the model."""
    hint = _without_none(hint)
    if is_dataclass(value):
        hints = _hints(type(value))
        names = (field.name for field in fields(value))
        own = {name: _described(getattr(value, name), hints[name], f"{place}.{name}", arrays) for name in names}
        return {"kind": type(value).__name__, **own} if isinstance(value, Stage | Head) else own
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(value, value.dtype.newbyteorder("<"), order="C"), allow_pickle=False)
        arrays[f"{place}.npy"] = buffer.getvalue()
        return f"{place}.npy"
    if isinstance(value, tuple | list):
        items = _item_hints(hint, len(value))
        return [_described(item, items[at], f"{place}.{at}", arrays) for at, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _described(value[key], Any, f"{place}.{key}", arrays) for key in sorted(value)}
    if hint in (bool, float) and value is not None:  # reading would refuse a 1 in the place of 1.0
        return hint(value)
    return value.item() if isinstance(value, np.generic) else value


def _read(archive: zipfile.ZipFile) -> Model:
    require(_within_limits({member.filename: member.file_size for member in archive.infolist()}), _TOO_LARGE)
    description = json.loads(_member(archive, _DESCRIPTION))
    number = description.get("format") if isinstance(description, dict) else None
    if type(number) is int and number > FORMAT:
        raise _NewerFormatError(number)
    require(type(number) is int and number >= 1, "it has no format number that pixhop knows")
    current = migrations.from_format_1(description["model"]) if number == 1 else description["model"]
    model: Model[Head] = _built(current, Model, "model", _Arrays(archive))
    require(model.preparation or model.head.task == "reducer", f"it is a {model.head.task} without a picture size")
    return model


def _built(value: Any, hint: Any, place: str, arrays: _Arrays) -> Any:
    """The inverse of `_described`, which refuses whatever is not of the type `hint`."""
    hint = hint.__bound__ if isinstance(hint, TypeVar) else hint
    if hint in (Stage, Head):
        require(isinstance(value, dict) and value.get("kind") in _kinds(hint), f"{place} is of an unknown kind")
        hint, value = _kinds(hint)[value["kind"]], {name: value[name] for name in value if name != "kind"}
    fitting = [choice for choice in _choices(hint) if _fits(value, choice)]
    require(fitting, f"{place} has the wrong type or fields")
    hint = fitting[0]
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(**{name: _built(value[name], _hints(hint)[name], f"{place}.{name}", arrays) for name in value})
    if get_origin(hint) is get_origin(Array):
        return arrays.take(value)
    if get_origin(hint) is tuple:
        hints = _item_hints(hint, len(value))
        return tuple(_built(item, hints[at], f"{place}.{at}", arrays) for at, item in enumerate(value))
    if get_origin(hint) is dict:
        return {key: _built(item, get_args(hint)[1], f"{place}.{key}", arrays) for key, item in value.items()}
    return value


@cache
def _kinds(base: type) -> dict[str, type]:
    """The kinds of Stage or of Head, by their names. Each module of the two packages may define some."""
    package = stages if base is Stage else heads
    modules = (import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__))
    classes = (value for module in modules for value in vars(module).values() if isinstance(value, type))
    return {each.__name__: each for each in classes if issubclass(each, base) and not isabstract(each)}


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _without_none(hint: Any) -> Any:
    """X for `X | None`."""
    choices = [choice for choice in _choices(hint) if choice is not NoneType]
    return choices[0] if len(choices) == 1 else hint


def _item_hints(hint: Any, count: int) -> tuple[Any, ...]:
    """Of a tuple with so many items."""
    arguments = get_args(hint)
    return arguments[:1] * count if ... in arguments else arguments


def _fits(value: Any, hint: Any) -> bool:
    """Whether the outermost layer of a JSON value is that of `hint`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        return isinstance(value, dict) and set(value) == {field.name for field in fields(hint)}
    if origin is Literal:
        return any(type(value) is type(choice) and value == choice for choice in arguments)
    if origin is tuple:
        return isinstance(value, list) and (... in arguments or len(value) == len(arguments))
    if hint is float:
        return isinstance(value, float) and math.isfinite(value)
    return type(value) is {get_origin(Array): str, dict: dict}.get(origin, hint)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    require(name in archive.NameToInfo, f"it lacks {name}")
    member = archive.getinfo(name)
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"{name} has an unknown compression")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # a count bounds what is inflated; the extra byte forces the CRC check


def _array(content: bytes) -> Array:
    """Unlike `np.load`, allocates what the bytes hold and not what their header claims."""
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), "an array has an unknown .npy version")
    shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.kind in "fiu" and shape and not transposed, "an array is not rows of numbers")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))
