"""NumPy's .npz, under the names that Keras, MedMNIST and `pixhop reduce` use, and .npy."""

import re
import struct
import tokenize
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from pixhop.arrays import Array
from pixhop.data import limits
from pixhop.data.archives import checked_members
from pixhop.data.dataset import Label
from pixhop.data.readers.contents import Contents, RawSplit, Request, split_within, square_side, whole_numbers
from pixhop.data.storage import File, reading
from pixhop.errors import PixhopError, require

_INPUTS = {"x", "images", "image", "imgs", "data", "pictures", "features", "inputs", "arr0"}
_LABELS = {"y", "labels", "label", "target", "targets", "arr1"}
_CLASSES = ("classes", "class_names", "target_names")


def read_npz(file: File, request: Request, split: str) -> Contents:
    """`split` is for the arrays whose names tell none."""
    try:
        with reading(file.path, SyntaxError, TypeError, tokenize.TokenError):  # NumPy parses a header as Python
            arrays = _npy(file) if file.path.lower().endswith(".npy") else _npz(file)
    except MemoryError as error:
        raise PixhopError(f"{file.path} is damaged or does not fit in memory: {error}") from error
    classes = next((_labels(arrays[key], file.path) for key in _CLASSES if key in arrays), [])
    labels = {split_within(key) or split: array for key, array in arrays.items() if _role(key) is _LABELS}
    parts = {}
    for key, array in arrays.items():
        if _role(key) is _INPUTS:
            own = split_within(key) or split
            require(own not in parts, f"{file.path} has two arrays that could be the {own} inputs")
            inputs = _inputs(array, request, own, file.path)
            names = _labels(labels[own], file.path, request.values) if own in labels else None
            if names is not None:
                require(len(names) == len(inputs), f"{file.path}: {key} has {len(inputs)} rows and {len(names)} labels")
                names = _by_name(names, classes)
            parts[own] = RawSplit(inputs, names)
    require(parts, f"{file.path} has no array called x, images, x_train or train_images")
    return Contents(parts, classes)


def _role(key: str) -> set[str] | None:
    """Labels come first, so that "train_data_labels" is not taken for data."""
    words = set(re.split("[^a-z0-9]+", key.lower().replace("arr_", "arr")))
    if words & {"names", "name", "ids", "shape"}:
        return None
    return _LABELS if words & _LABELS else _INPUTS if words & _INPUTS else None


def _npy(file: File) -> dict[str, Array]:
    if type(file) is File:
        return {"x": np.lib.format.open_memmap(file.path, "r")}
    with file.open() as stream:
        return {"x": np.lib.format.read_array(stream)}


def _npz(file: File) -> dict[str, Array]:
    arrays, unpacked = {}, 0
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = checked_members(archive, file.path, file.size())
        for member in members:
            archive.open(member).close()  # compares its two copies of the name, lest damage hide the labels
            key = "x" if len(members) == 1 else member.filename.removesuffix(".npy")
            if not member.filename.endswith(".npy") or not (_role(key) or key in _CLASSES):
                continue
            stored = member.compress_type == zipfile.ZIP_STORED
            if stored and type(file) is File and member.file_size > limits.FREE_BYTES:
                arrays[key] = _mapped(file.path, member)
                continue
            unpacked += member.file_size
            limits.check_unpacked(file.path, file.size(), unpacked)
            with archive.open(member) as content:
                arrays[key] = np.lib.format.read_array(content)
                require(not content.read(1), f"{file.path} is damaged: {key} is longer than its shape")
    return arrays


def _mapped(path: str, member: zipfile.ZipInfo) -> Array:
    """A large array that `np.savez` stored as it is, left on the disk."""
    with Path(path).open("rb") as stream:
        stream.seek(member.header_offset + 26)  # to the lengths of the member's name and extra field
        stream.seek(sum(struct.unpack("<HH", stream.read(4))), 1)
        old = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        require(not dtype.hasobject, f"{path} holds pickled objects, which can run code: save plain arrays")
        return np.memmap(path, dtype, "r", stream.tell(), shape, "F" if fortran else "C")


def _inputs(array: Array, request: Request, split: str, path: str) -> Any:
    require(array.ndim > 1 and array.size, f"{path}: an array of shape {array.shape} is neither pictures nor a table")
    if array.ndim > 2:
        return request.pictures(array, split, path)
    require(array.dtype.kind in "buif", f"{path} holds {array.dtype}, not numbers")
    if request.tables:
        require(np.isfinite(array).all(), f"{path} holds NaN or infinity")
        return array if array.dtype in (np.float32, np.float64) else array.astype(np.result_type(array, np.float32))
    side = square_side(array.shape[1])
    if not side or (array.dtype.kind != "u" and array.min() < 0):
        raise PixhopError(f"{path} is a table, and this needs pictures: count x height x width [x channels]")
    return request.pictures(array.reshape(-1, side, side, 1), split, path)


def _labels(array: Array, path: str, values: bool = False) -> list[Label]:
    require(array.dtype.kind in "buifUS", f"{path}: labels are numbers or text, not {array.dtype}")
    if array.ndim == 2 and array.shape[1] > 1:
        one_hot = np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all()
        require(one_hot, f"{path} is multi-label, and pixhop takes one class a picture")
        array = array.argmax(axis=1)
    require(array.ndim and array.size == len(array), f"{path}: labels of shape {array.shape} are not one a picture")
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "backslashreplace")
    if values and array.dtype.kind == "f":
        return [None if np.isnan(value) else float(str(value)) for value in array.ravel()]  # float32's 0.1 stays 0.1
    return whole_numbers(array.ravel(), path)


def _by_name(labels: list[Label], classes: list[Label]) -> list[Label]:
    """Labels that count through a list of names are replaced by them."""
    names: dict[Label, Label] = dict(enumerate(classes))
    if set(labels) <= set(classes) or not set(labels) <= names.keys():
        return labels
    return [names[label] for label in labels]
