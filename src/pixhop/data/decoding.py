"""From a picture file, however it was saved, to upright and opaque pixels."""

import re
from functools import cache
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from pixhop.arrays import Array, Pixels
from pixhop.data import limits, ranges
from pixhop.data.deep import read_deep
from pixhop.data.storage import File, reading, reason
from pixhop.errors import PixhopError, import_extra, require
from pixhop.model.preparation import MAX_PICTURE_PIXELS, check_size, resized

PHOTO_PIXELS = 1 << 20  # a picture with more is shrunk as it is decoded,
PHOTO_SIDE = 192  # until its shorter side has this many pixels or twice the working size

# Only these are tried: some of Pillow's other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "TGA")
PICTURE_ENDING = r"\.(?:jpe?g|jpe|jfif|mpo|png|bmp|gif|p[bgpn]m|tiff?|webp|avif|jp2|tga|hei[cf]|hif)"
PICTURE_NAME = re.compile(f"{PICTURE_ENDING}$", re.I)
_OTHER_NAME = re.compile(
    r"\.(txt|md|jsonl?|xml|[ct]sv|ya?ml|html?|py|np[yz]|parquet|gz|zip|tar|dng|cr2|nef|arw)$", re.I
)
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP|P[56]\s+[#\d]", re.S
)
_HEIF_SIGNATURE = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)", re.S)

# By EXIF orientation: swap the axes, then step along each.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class DamagedPictureError(PixhopError):
    """One picture cannot be used. Others may be fine."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def is_picture(file: File) -> bool:
    """Whether a file is meant as a picture: by its ending or, where that says nothing, by its first bytes."""
    if PICTURE_NAME.search(file.path):
        return True
    if _OTHER_NAME.search(file.path):
        return False
    try:
        with reading(file.path):
            start = file.start()
    except PixhopError:
        return False
    return bool(_SIGNATURE.match(start) or _HEIF_SIGNATURE.match(start))


def decoded(file: File, side: int = PHOTO_SIDE) -> Array:
    """Height x width x channels: opaque uint8, or the file's own numbers and alpha if it has more than 8 bits."""
    try:
        require(file.size() <= limits.MAX_PICTURE_BYTES, f"past the limit of {limits.MAX_PICTURE_BYTES >> 20} MiB")
        with file.open() as stream:
            if deep := read_deep(stream):
                return _upright(_deep(deep[0], side), deep[1])
            image = _opened(stream)
            check_size(image.height, image.width)
            size = _photo_size(image.size, side)
            if size:
                image.draft(None, size)  # JPEG can skip the detail that would be averaged away
            return _pixels(image, size, side)
    except UnidentifiedImageError as error:
        raise DamagedPictureError(file.path, "not a picture, or a damaged one") from error
    except Image.DecompressionBombError as error:
        raise DamagedPictureError(file.path, f"its pixels are past the limit of {MAX_PICTURE_PIXELS:,}") from error
    except Exception as error:  # Pillow's readers raise many kinds on damaged input
        if isinstance(error.__cause__, ImportError):
            raise PixhopError(f"{file.path}: {error}") from error
        raise DamagedPictureError(file.path, reason(error)) from error


def from_image(image: Image.Image, side: int = PHOTO_SIDE) -> Array:
    """Like `decoded`, for a picture that is open already. It is left unchanged."""
    check_size(image.height, image.width)
    return _pixels(image, _photo_size(image.size, side), side)


def _opened(stream: IO[bytes]) -> ImageFile.ImageFile:
    stream.seek(0)
    start = stream.read(16)
    stream.seek(0)
    if _HEIF_SIGNATURE.match(start):
        import_extra("pillow_heif", "heif").register_heif_opener()
        return Image.open(stream, formats=("HEIF", *_formats()))
    return Image.open(stream, formats=_FORMATS[:2] if start.startswith((b"\xff\xd8", b"\x89PNG")) else _formats())


@cache
def _formats() -> tuple[str, ...]:
    Image.init()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


def _photo_size(size: tuple[int, int], side: int) -> tuple[int, int] | None:
    (width, height), shorter = size, min(size)
    if width * height <= PHOTO_PIXELS or shorter <= side:
        return None
    return round(width * side / shorter), round(height * side / shorter)


def _pixels(image: Image.Image, size: tuple[int, int] | None, side: int) -> Array:
    image.load()  # first, as the TIFF reader applies the orientation itself and then drops it
    if image.mode.startswith(("I", "F")):
        values = _deep(np.asarray(image)[..., None], side)
    else:
        values = _plain(image)
        if size:
            values = resized(values[None], size[1], size[0])[0]
    return _upright(values, _orientation(image))


def _upright(values: Array, orientation: int) -> Array:
    """Turned as EXIF says, and with one channel if it is grey."""
    # A look at the middle row settles most colour pictures.
    if values.shape[2] == 3 and _is_grey(values[len(values) // 2]) and _is_grey(values):
        values = values[..., :1]
    if turn := _TURNS.get(orientation):
        values = (values.swapaxes(0, 1) if turn[0] else values)[:: turn[1], :: turn[2]]
    return np.ascontiguousarray(values)


def _plain(image: Image.Image) -> Pixels:
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    values = np.asarray(image if image.mode == mode else image.convert(mode)).reshape(image.height, image.width, -1)
    return ranges.as_bytes(values, ranges.BYTES)


def _is_grey(values: Array) -> bool:
    return bool((values[..., 1:] == values[..., :1]).all())


def _deep(values: Array, side: int) -> Array:
    """In the machine's byte order, without an alpha channel that says nothing, and shrunk if it is a photo."""
    kind = np.dtype(np.float32) if values.dtype.kind == "f" else values.dtype.newbyteorder("=")
    require(kind.kind != "f" or np.isfinite(values).all(), "it holds NaN or infinity")
    if values.shape[2] in (2, 4) and (values[..., -1] == values[0, 0, -1]).all():
        values = values[..., :-1]
    if size := _photo_size((values.shape[1], values.shape[0]), side):
        planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(values, 2, 0))
        values = np.dstack([np.asarray(plane.resize(size, Image.Resampling.BILINEAR)) for plane in planes])
        values = values if kind.kind == "f" else np.rint(values)
    return values.astype(kind)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata does not spoil the pixels
        return 1
