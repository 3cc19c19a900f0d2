"""IDX files, as MNIST and its look-alikes come."""

import gzip
import math
import re
from collections import defaultdict

import numpy as np

from pixhop.arrays import Array
from pixhop.data import limits
from pixhop.data.pictures import fingerprint
from pixhop.data.readers.contents import Contents, RawSplit, Request, split_within
from pixhop.data.storage import File, Tree, reading
from pixhop.errors import require

NAME = re.compile(r"([^/]*)(images[-._]idx3|labels[-._]idx1)[-._]ubyte(\.gz)?$", re.IGNORECASE)

_UNSIGNED_BYTES = b"\0\0\x08"


def read_idx(tree: Tree, request: Request) -> Contents | None:
    images, labels = _files(tree, request, 3), _files(tree, request, 1)
    parts: dict[str, RawSplit] = {}
    for prefix, file in images.items():
        split = split_within(prefix) or "train"
        require(split not in parts, f"{request.spec} holds several IDX sets: put each in a folder of its own")
        pixels, numbers = _array(file, 3), None
        if "emnist" in prefix.lower():  # its pictures are stored column by column
            pixels = pixels.transpose(0, 2, 1)
        if prefix in labels:
            numbers = _array(labels[prefix], 1).tolist()
            require(len(numbers) == len(pixels), f"{file.path} has {len(pixels)} pictures and {len(numbers)} labels")
        parts[split] = RawSplit(request.pictures(pixels[..., None], split, file.path), numbers)
    for prefix in labels.keys() - images.keys():
        require(not images, f"{labels[prefix].path} has no file of images beside it")
    return Contents(parts) if parts else None


def _files(tree: Tree, request: Request, axes: int) -> dict[str, File]:
    """The files of pictures or of labels, by what their names start with."""
    found: dict[str, dict[str, File]] = defaultdict(dict)
    for name, file in tree.items():
        if name.lower().endswith(("ubyte", "ubyte.gz")) and (match := NAME.search(name)) and str(axes) in match[2]:
            found[match[1]].setdefault(name[: match.start()], file)  # one a folder: the other is its packed copy
    return {
        prefix: request.one_copy(list(files.values()), lambda file: fingerprint(_array(file, axes)))
        for prefix, files in found.items()
    }


def _array(file: File, axes: int) -> Array:
    with reading(file.path), file.open() as raw:
        packed = raw.read(2) == b"\x1f\x8b"  # browsers unpack downloads and keep the name
        raw.seek(0)
        stream = gzip.GzipFile(fileobj=raw) if packed else raw
        header = stream.read(4 + 4 * axes)
        require(
            header[:4] == _UNSIGNED_BYTES + bytes([axes]) and len(header) == 4 + 4 * axes,
            f"{file.path} is not an IDX file of {'pictures' if axes == 3 else 'labels'}, or is damaged",
        )
        shape = tuple(np.frombuffer(header[4:], ">u4").tolist())
        size = math.prod(shape)
        wrong_length = f"{file.path} is damaged or cut short: its length does not fit its shape {shape}"
        require(size > 0, f"{file.path} is empty")
        if packed:
            limits.check_unpacked(file.path, file.size(), size)
        else:
            require(file.size() == len(header) + size, wrong_length)
            if type(file) is File and size > limits.FREE_BYTES:
                return np.memmap(file.path, np.uint8, "r", len(header), shape)
        content = stream.read(size + 1)  # going past the end makes gzip compare its checksum
        require(len(content) == size, wrong_length)
    return np.frombuffer(content, np.uint8).reshape(shape)
