"""From a picture file, however it was saved, to upright and opaque pixels."""

import re
from functools import cache
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from pixhop.arrays import Array, Pixels
from pixhop.data import limits, ranges
from pixhop.data.storage import File, reading, reason
from pixhop.errors import PixhopError, import_extra, require
from pixhop.model.preparation import MAX_PICTURE_PIXELS, check_size, resized

PHOTO_PIXELS = 1 << 20  # a picture with more is shrunk as it is decoded,
PHOTO_SIDE = 192  # until its shorter side has this many pixels or twice the working size

# Only these are tried: some of Pillow's other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "TGA")
PICTURE_NAME = re.compile(r"\.(jpe?g|jpe|jfif|mpo|png|bmp|gif|p[bgpn]m|tiff?|webp|avif|jp2|tga|hei[cf]|hif)$", re.I)
_OTHER_NAME = re.compile(
    r"\.(txt|md|jsonl?|xml|[ct]sv|ya?ml|html?|py|np[yz]|parquet|gz|zip|tar|dng|cr2|nef|arw)$", re.I
)
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP|P[56]\s+[#\d]", re.S
)
_HEIF_SIGNATURE = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)", re.S)

# Pillow's names for the layouts of 16-bit colour, and for the same with the bytes swapped. N is the machine's order.
_OTHER_BYTES = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": f"RGB;16{'B' if np.little_endian else 'L'}"}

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
    """Height x width x 1 or 3 channels: uint8, or the file's own numbers if it has more than 8 bits."""
    try:
        require(file.size() <= limits.MAX_PICTURE_BYTES, f"past the limit of {limits.MAX_PICTURE_BYTES >> 20} MiB")
        with file.open() as stream:
            image = _opened(stream)
            check_size(image.height, image.width)
            size = _photo_size(image, side)
            if size:
                image.draft(None, size)  # JPEG can skip the detail that would be averaged away
            return _pixels(image, size, _low_bytes(image, stream))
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
    return _pixels(image, _photo_size(image, side))


def file_bytes(values: Array, white: float) -> Pixels:
    """A decoded picture as bytes: in the model's range if that was settled on such pictures, or else in its own."""
    if values.dtype == np.uint8:
        return values
    settled = white != 255 if values.dtype.kind == "f" else white > 255
    return ranges.as_bytes(values, white if settled else own_white(values))


def own_white(values: Array) -> float:
    if values.dtype == np.uint8:
        return 255.0
    whites = (255.0, 4095.0, 65535.0)
    return ranges.white_for(ranges.brightest(values), (1.0, *whites) if values.dtype.kind == "f" else whites)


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


def _photo_size(image: Image.Image, side: int) -> tuple[int, int] | None:
    shorter = min(image.size)
    if image.width * image.height <= PHOTO_PIXELS or shorter <= side:
        return None
    return round(image.width * side / shorter), round(image.height * side / shorter)


def _low_bytes(image: ImageFile.ImageFile, stream: IO[bytes]) -> Array | None:
    """Pillow keeps the high bytes of 16-bit colour, which leaves little of 12-bit data. This reads the others."""

    def swapped(args: Any) -> Any:
        if isinstance(args, tuple) and args:
            return (swapped(args[0]), *args[1:])
        return _OTHER_BYTES.get(args, args) if isinstance(args, str) else args

    if all(swapped(tile.args) == tile.args for tile in image.tile):
        return None
    again = _opened(stream)
    again.tile = [tile._replace(args=swapped(tile.args)) for tile in again.tile]
    return np.asarray(again)


def _pixels(image: Image.Image, size: tuple[int, int] | None, low_bytes: Array | None = None) -> Array:
    image.load()  # first, as the TIFF reader applies the orientation itself and then drops it
    if low_bytes is not None:
        values = _deep(np.asarray(image).astype(np.uint16) << 8 | low_bytes, size)
    elif image.mode.startswith(("I", "F")):
        values = _deep(np.asarray(image)[..., None], size)
    else:
        values = _plain(image)
        if size:
            values = resized(values[None], size[1], size[0])[0]
    # A look at the middle row settles most colour pictures.
    if values.shape[2] == 3 and _is_grey(values[len(values) // 2]) and _is_grey(values):
        values = values[..., :1]
    if turn := _TURNS.get(_orientation(image)):
        values = (values.swapaxes(0, 1) if turn[0] else values)[:: turn[1], :: turn[2]]
    return np.ascontiguousarray(values)


def _plain(image: Image.Image) -> Pixels:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        image = Image.new(mode, image.size, "white")
        image.paste(layer, mask=layer)
    return np.asarray(image if image.mode == mode else image.convert(mode)).reshape(image.height, image.width, -1)


def _is_grey(values: Array) -> bool:
    return bool((values[..., 1:] == values[..., :1]).all())


def _deep(values: Array, size: tuple[int, int] | None) -> Array:
    own_white(values)  # refuses NaN, negative values and more than 16 bits
    if size:
        planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(values, 2, 0))
        shrunk = np.dstack([np.asarray(plane.resize(size, Image.Resampling.BILINEAR)) for plane in planes])
        return shrunk if values.dtype.kind == "f" else np.rint(shrunk).astype(np.uint16)
    return values.astype(np.float32 if values.dtype.kind == "f" else np.uint16)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata does not spoil the pixels
        return 1
