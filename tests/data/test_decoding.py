"""A picture gives the same pixels however it was saved."""

import io
import pickle
from dataclasses import replace

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from data.makers import png, saved, write
from PIL import Image, ImageOps

from pixhop import PixhopError, threads
from pixhop.data.given import as_pictures
from pixhop.model.preparation import Preparation

Y, X = np.mgrid[:24, :32]
COLOUR = np.dstack([X * 8, Y * 10, X * 3 + Y * 6]).astype(np.uint8)
GREY = COLOUR[..., 2]
INK = X + Y > 20
WHOLE = Preparation(height=24, width=32, channels=3)


def oriented(pixels, orientation, kind, **options):
    """Stored so that Pillow's own `exif_transpose` would show `pixels`."""
    turns = Image.Transpose
    undo = [turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE]
    undo += [turns.ROTATE_90, turns.TRANSVERSE, turns.ROTATE_270]
    image = Image.fromarray(pixels).transpose(undo[orientation - 2])
    image.getexif()[0x0112] = orientation
    assert np.array_equal(ImageOps.exif_transpose(image), pixels)
    return saved(image, kind, exif=image.getexif(), **options)


def deep(pixels, white):
    return np.rint(pixels / 255 * white).astype(np.uint16)


def deep_colour_png(white):
    return png(32, 24, 16, 2, b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep(COLOUR, white)))


def tiff(values, photometric="rgb", **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, photometric=photometric, **options)
    return file.getvalue()


def deep_colour_tiff(**options):
    return tiff(deep(COLOUR, 4095), **options)


def with_alpha(pixels):
    return np.dstack([deep(pixels, 4095), INK * np.uint16(65535)])


def heic():
    pillow_heif.register_heif_opener()
    return saved(COLOUR, "HEIF", quality=-1, chroma=444)


PALETTE = Image.fromarray(COLOUR).quantize(32)
ON_WHITE = np.where(INK[..., None], COLOUR, 255)
WAYS = {
    **{kind: (lambda kind=kind: saved(COLOUR, kind), COLOUR, 0) for kind in ("PNG", "BMP", "TIFF", "PPM")},
    **{f"PNG, EXIF {turn}": (lambda turn=turn: oriented(COLOUR, turn, "PNG"), COLOUR, 0) for turn in range(2, 9)},
    "JPEG, EXIF 6": (lambda: oriented(COLOUR, 6, "JPEG", quality=100, subsampling=0), COLOUR, 4),
    "TIFF, EXIF 8": (lambda: oriented(COLOUR, 8, "TIFF", compression="tiff_lzw"), COLOUR, 0),
    "WebP, EXIF 3": (lambda: oriented(COLOUR, 3, "WEBP", lossless=True), COLOUR, 0),
    "damaged EXIF": (lambda: saved(COLOUR, exif=b"Exif\0\0nonsense"), COLOUR, 0),
    "HEIC": (heic, COLOUR, 4),
    "CMYK JPEG": (lambda: saved(Image.fromarray(COLOUR).convert("CMYK"), "JPEG", quality=100), COLOUR, 4),
    "CMYK TIFF": (lambda: saved(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"), COLOUR, 0),
    "palette": (lambda: saved(PALETTE), np.array(PALETTE.convert("RGB")), 0),
    "GIF": (lambda: saved(PALETTE, "GIF"), np.array(PALETTE.convert("RGB")), 0),
    "palette with a clear colour": (
        lambda: saved(PALETTE, transparency=3),
        np.where(np.array(PALETTE)[..., None] == 3, 255, PALETTE.convert("RGB")),
        0,
    ),
    "RGBA": (lambda: saved(np.dstack([COLOUR, INK * np.uint8(255)])), ON_WHITE, 0),
    "ink in the alpha channel": (lambda: saved(np.dstack([0 * GREY, 255 - GREY])), GREY, 0),
    "grey": (lambda: saved(GREY), GREY, 0),
    "1-bit": (lambda: saved(INK), INK * 255, 0),
    "16-bit": (lambda: saved(deep(GREY, 65535)), GREY, 0),
    "16-bit big-endian TIFF": (lambda: saved(deep(GREY, 65535).astype(">u2"), "TIFF"), GREY, 0),
    "12 bits in 16": (lambda: saved(deep(GREY, 4095)), GREY, 0),
    "8 bits in 16": (lambda: saved(deep(GREY, 255)), GREY, 0),
    "12-bit PGM": (lambda: b"P5 32 24 4095\n" + deep(GREY, 4095).astype(">u2").tobytes(), GREY, 0),
    "16-bit colour": (lambda: deep_colour_png(65535), COLOUR, 0),
    "12 bits in 16-bit colour": (lambda: deep_colour_png(4095), COLOUR, 0),
    "12 bits in a colour TIFF": (lambda: deep_colour_tiff(byteorder=">"), COLOUR, 0),
    "12 bits in a compressed colour TIFF": (lambda: deep_colour_tiff(compression="zlib"), COLOUR, 0),
    "12 bits in an LZW TIFF": (lambda: deep_colour_tiff(compression="lzw", predictor=True), COLOUR, 0),
    "12 bits in planes": (lambda: tiff(deep(COLOUR, 4095).transpose(2, 0, 1), planarconfig="separate"), COLOUR, 0),
    "8 bits in planes": (lambda: tiff(COLOUR.transpose(2, 0, 1), planarconfig="separate"), COLOUR, 0),
    "three grey bands": (lambda: deep_colour_tiff(photometric="minisblack", planarconfig="contig"), COLOUR, 0),
    "12 bits in an RGBA PNG": (lambda: imagecodecs.png_encode(with_alpha(COLOUR)), ON_WHITE, 0),
    "12 bits in an RGBA TIFF": (lambda: tiff(with_alpha(COLOUR)), ON_WHITE, 0),
    "12 bits of grey with alpha": (lambda: imagecodecs.png_encode(with_alpha(GREY)), np.where(INK, GREY, 255), 0),
    "12 bits in a P6": (lambda: b"P6\n# a\n32 24\n65535\n" + deep(COLOUR, 4095).astype(">u2").tobytes(), COLOUR, 0),
    "12 bits in a JPEG 2000": (lambda: imagecodecs.jpeg2k_encode(deep(COLOUR, 4095), reversible=True), COLOUR, 0),
    "white is zero": (lambda: tiff(65535 - deep(GREY, 65535), "miniswhite"), GREY, 0),
    "deep TIFF, EXIF 3": (lambda: tiff(deep(COLOUR, 4095)[::-1, ::-1], extratags=[(274, 3, 1, 3)]), COLOUR, 0),
    "float colour TIFF": (lambda: tiff(COLOUR / 255), COLOUR, 0),
    "AVIF": (lambda: saved(COLOUR, "AVIF", quality=100, subsampling="4:4:4"), COLOUR, 4),
    "white ink on nothing": (lambda: saved(np.dstack([0 * COLOUR + 255, INK * np.uint8(255)])), ~INK * 255, 0),
    "an unused alpha channel": (lambda: saved(np.dstack([COLOUR, 0 * GREY])), COLOUR, 0),
    "float TIFF": (lambda: saved(np.float32(GREY / 255), "TIFF"), GREY, 0),
}


@pytest.mark.parametrize("way", WAYS)
def test_saved_any_way(tmp_path, way):
    content, expected, tolerance = WAYS[way]
    pictures = as_pictures([write(tmp_path, {"a.JPG": content()}) / "a.JPG"])
    fresh = pictures.prepared(WHOLE)
    assert np.abs(fresh[0].astype(int) - np.atleast_3d(expected)).max() <= tolerance
    assert pictures.shape == (24, 32, np.atleast_3d(expected).shape[2])
    assert np.array_equal(pictures.prepared(replace(WHOLE, white=pictures.range.white)), fresh)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_many_bands_are_refused_as_such(tmp_path, kind):
    write(tmp_path, {"a.tif": tiff(np.ones((24, 32, 13), kind), "minisblack", planarconfig="contig")})
    with pytest.raises(PixhopError, match="13 bands"):
        as_pictures([tmp_path / "a.tif"]).prepared(WHOLE)


def test_grey_saved_as_colour_is_the_same_picture(tmp_path):
    write(tmp_path, {"a.png": saved(GREY), "b.bmp": saved(np.dstack([GREY] * 3), "BMP")})
    pictures = as_pictures(sorted(tmp_path.iterdir()))
    assert pictures.shape == (24, 32, 1)
    assert len(set(pictures.fingerprints())) == 1


def test_a_dark_frame_keeps_the_range_of_its_set(tmp_path):
    write(tmp_path, {"bright.png": saved(deep(GREY, 65535)), "dark.png": saved(deep(GREY // 32, 65535))})
    fitted = replace(WHOLE, white=as_pictures(sorted(tmp_path.iterdir())).range.white)
    assert np.array_equal(as_pictures([tmp_path / "dark.png"]).prepared(fitted)[0, ..., 0], GREY // 32)
    with pytest.raises(PixhopError, match=r"bright.png: .*fitted on 0\.\.4095"):
        as_pictures([tmp_path / "bright.png"]).prepared(replace(WHOLE, white=4095))


def test_a_few_deep_files_among_ordinary_ones_keep_their_own_ranges(tmp_path):
    files = [saved(deep(GREY, 65535)), saved(deep(GREY, 4095)), *[saved(GREY)] * 3]
    pictures = as_pictures(sorted(write(tmp_path, {f"{at}.png": file for at, file in enumerate(files)}).iterdir()))
    assert (pictures.prepared(replace(WHOLE, white=pictures.range.white)) == GREY[..., None]).all()


@pytest.mark.parametrize("side", [32, 128])
def test_a_photo_is_the_same_kept_or_read_again(tmp_path, side):
    photo = np.array(Image.fromarray(COLOUR).resize((1600, 1200), Image.Resampling.BICUBIC))
    pictures = as_pictures([write(tmp_path, {"a.jpg": oriented(photo, 6, "JPEG", quality=95)}) / "a.jpg"])
    preparation = Preparation(height=side, width=side, channels=3)
    fresh = pictures.prepared(preparation)
    assert pictures.shape == (192, 256, 3)
    assert np.array_equal(pictures.prepared(preparation), fresh)
    assert np.array_equal(pickle.loads(pickle.dumps(pictures)).prepared(preparation), fresh)
    assert np.abs(fresh.astype(int) - preparation.prepare(photo[None])).max() <= 3


def test_threads_and_the_budget_change_nothing(tmp_path):
    write(tmp_path, {f"{row:02}.png": saved(np.roll(COLOUR, row, 1)[: 10 + row % 9]) for row in range(70)})
    expected = as_pictures(sorted(tmp_path.iterdir())).prepared(WHOLE)
    with threads.limited(3):
        pictures = as_pictures(sorted(tmp_path.iterdir()))
        pictures.scan(budget=20_000)
        assert 0 < sum(kept is not None for kept in pictures.kept) < 70
        assert np.array_equal(pictures.prepared(WHOLE), expected)


def test_a_damaged_picture_has_its_own_error(tmp_path):
    write(tmp_path, {"a.png": saved(COLOUR), "b.jpg": saved(COLOUR, "JPEG")[:-20], "c.png": saved(COLOUR)[:60]})
    pictures = as_pictures([tmp_path / name for name in ("b.jpg", "a.png", "c.png", "missing.png")])
    pixels, damaged = pictures.salvaged(WHOLE)
    assert np.array_equal(pixels[1], COLOUR)
    assert {row: error.name for row, error in damaged.items()} == {row: pictures.names[row] for row in (0, 2, 3)}
    with pytest.raises(PixhopError, match=r"b\.jpg: .*truncated"):
        pictures.prepared(WHOLE)
