"""Pictures of more than 8 bits a channel, of which Pillow keeps only the top byte or nothing."""

import re
from typing import IO

import numpy as np

from pixhop.arrays import Array
from pixhop.errors import require
from pixhop.model.preparation import check_size

_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_PNG = re.compile(rb"\x89PNG.{12}(.{4})(.{4})\x10[\x02\x04\x06]", re.S)  # 16 bits, with colour or alpha
_PPM = re.compile(rb"P6(?:\s|#.*\n)+(\d+)(?:\s|#.*\n)+(\d+)(?:\s|#.*\n)+65535\s")  # Pillow scales other depths well
_JPEG_2000 = re.compile(rb"(?:\0\0\0\x0cjP.*?)?\xff\x4f\xff\x51.{4}(.{4})(.{4}).{24}\0[\x02-\x04]\x0f", re.S)
_HEADER_BYTES = 1024
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2


def read_deep(stream: IO[bytes]) -> tuple[Array, int] | None:
    """Height x width x channels, alpha last, and the EXIF orientation. None for a picture that Pillow reads whole."""
    start = stream.read(_HEADER_BYTES)
    stream.seek(0)
    if _TIFF.match(start):
        return _tiff(stream)
    if match := _PPM.match(start):
        width, height = map(int, match.groups())
        check_size(height, width)
        stream.seek(match.end())
        return np.frombuffer(stream.read(6 * height * width), ">u2").reshape(height, width, 3), 1
    if match := _PNG.match(start) or _JPEG_2000.match(start):
        import imagecodecs

        check_size(int.from_bytes(match[2]), int.from_bytes(match[1]))
        return (imagecodecs.png_decode if match.re is _PNG else imagecodecs.jpeg2k_decode)(stream.read()), 1
    return None


def _tiff(stream: IO[bytes]) -> tuple[Array, int] | None:
    import tifffile

    with tifffile.TiffFile(stream, name="picture") as file:
        page = file.pages.first
        grey = page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO)
        if np.max(page.bitspersample) <= 8 and page.samplesperpixel <= (2 if grey else 4):
            return None
        require(grey or page.photometric == _RGB, "a TIFF of more than 8 bits must be grey or RGB")
        alpha = any(page.extrasamples[-1:])  # 0 marks a band that is not alpha
        bands = page.samplesperpixel - alpha
        require(bands in (1, 3) or (bands == 4 and not grey), f"it has {bands} bands, and a picture has 1 or 3")
        require(page.imagedepth == 1, "volumes are not supported")
        check_size(page.imagelength, page.imagewidth)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes x height x width x samples
        values = np.concatenate(list(planes), axis=2)
        require(values.dtype.kind in "uif", f"pictures are made of real numbers, not of {values.dtype}")
        if page.photometric == _WHITE_IS_ZERO:
            require(values.dtype.kind == "u", "white is zero in it, and nothing says what black is")
            values[..., :bands] = (1 << page.bitspersample) - 1 - values[..., :bands]
        return values[..., :3] if bands == 4 else values, int(page.tags.valueof("Orientation", 1))
