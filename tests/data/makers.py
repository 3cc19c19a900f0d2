"""Small pictures, and the files that people keep them in."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib

import numpy as np
from PIL import Image

from pixhop.model.preparation import Preparation

GREY = Preparation(height=8, width=8, channels=1)
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 8, 8), np.uint8)
NAMES = ["cat", "dog", "eel"] * 4
NUMBERS = [0, 1, 2] * 4


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, kind, **options)
    return file.getvalue()


def png(width, height, depth, colour_type, data):
    """A PNG made by hand, for what Pillow does not write."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")


def class_files(rows=range(12), pattern="{name}/{row}.png"):
    return {pattern.format(name=NAMES[row], row=row): saved(PIXELS[row]) for row in rows}


def manifest(header="path,label\n", line="{row}.png,{name}\n", rows=range(12)):
    return header + "".join(line.format(row=row, name=NAMES[row], number=NUMBERS[row]) for row in rows)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def tarred(files, packing=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{packing}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def idx(array, packed=False):
    array = np.asarray(array, np.uint8)
    content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    return gzip.compress(content, mtime=0) if packed else content


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def rows_of(dataset, split):
    """Each picture of a split as its row in PIXELS, or -1, with its class."""
    if split is None:
        return None
    known = {picture.tobytes(): row for row, picture in enumerate(PIXELS)}
    pixels = split.inputs.prepared(Preparation(height=8, width=8, channels=1, white=dataset.train.inputs.range.white))
    labels = [None] * len(split) if split.labels is None else [dataset.classes[label] for label in split.labels]
    return sorted(zip((known.get(picture.tobytes(), -1) for picture in pixels), labels, strict=True))
