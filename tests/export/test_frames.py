"""The C prepares a camera's frame to the same bytes as training does."""

import ctypes
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from handmade import linear_model
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from toolchains import exported, needs, run, sources

from pixhop.export.program import Program
from pixhop.export.selftest import encoded, prepared

pytestmark = needs("cc")

FORMATS = ("GREY", "RGB", "BGR", "RGB565", "RGB565_BE", "YUV422")


class Frame(ctypes.Structure):
    _fields_ = (
        ("pixels", ctypes.c_void_p),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
        ("stride", ctypes.c_size_t),
        ("format", ctypes.c_int),
    )


PREPARATIONS = {
    "colour": (3, {}),
    "grey-cropped-region": (1, {"crop": True, "roi": (0.13, 0.3, 0.75, 0.7)}),
    "colour-format-1": (3, {"resize": "triangle"}),
    "grey-cropped-format-1": (1, {"crop": True, "resize": "triangle"}),
}


@pytest.fixture(scope="module", params=PREPARATIONS.values(), ids=list(PREPARATIONS))
def device(request, tmp_path_factory):
    channels, settings = request.param
    model = linear_model(shape=(12, 16, channels))
    model = replace(model, preparation=replace(model.preparation, **settings))
    folder = exported(model, tmp_path_factory.mktemp("frames"))
    run("cc", "-O1", "-shared", "-fPIC", *sources(folder), "-lm", "-o", folder / "model.so")
    library = ctypes.CDLL(str(folder / "model.so"))

    def classify(pixels, *frame):
        work = np.full(Program(model).work_bytes, 255, np.uint8)  # NaNs, which must not reach the answer
        address = None if pixels is None else pixels.ctypes.data
        label = library.model_classify(ctypes.byref(Frame(address, *frame)), ctypes.c_void_p(work.ctypes.data))
        probabilities, _guess, picture = np.split(work[-12 * 16 * channels - 16 :], [12, 16])
        return label, probabilities.view(np.float32), picture.reshape(12, 16, channels)

    return SimpleNamespace(model=model, classify=classify)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from(FORMATS), st.none() | st.integers(0, 9))
@example(12, 16, "BGR", 5)
@example(12, 30, "RGB565", None)
@example(480, 640, "RGB565_BE", 64)
@example(2, 65_535, "RGB", None)
@example(65_535, 1, "GREY", 1)
@example(2100, 2100, "GREY", None)
def test_any_frame_is_prepared_as_in_training(device, height, width, format, gap):
    width += width % 2 * (format == "YUV422")
    frames, shown = encoded(np.random.default_rng(height).integers(0, 256, (1, height, width, 3), np.uint8), format)
    rows = np.pad(frames[0].reshape(height, -1), ((0, 0), (0, gap or 0)))
    stride = 0 if gap is None else rows.shape[1]
    label, probabilities, picture = device.classify(rows, width, height, stride, FORMATS.index(format))
    expected = prepared(device.model.preparation, shown, format)
    assert (picture == expected[0]).all()
    np.testing.assert_allclose(probabilities, device.model(expected)[0], atol=1e-4)
    assert label == probabilities.argmax()


@pytest.mark.parametrize(
    ("word", "colour"),
    [(0xF800, (255, 0, 0)), (0x07E0, (0, 255, 0)), (0x001F, (0, 0, 255)), (0x8410, (132, 130, 132))],
)
def test_rgb565_means_what_displays_mean_by_it(device, word, colour):
    expected = device.model.preparation.prepare(np.array(colour, np.uint8).reshape(1, 1, 1, 3))[0]
    assert (device.classify(np.array([word], "<u2"), 1, 1, 0, FORMATS.index("RGB565"))[2] == expected).all()
    assert (device.classify(np.array([word], ">u2"), 1, 1, 0, FORMATS.index("RGB565_BE"))[2] == expected).all()


@pytest.mark.parametrize("colour", [(200, 30, 90), (10, 250, 0), (128, 128, 128)])
def test_yuv_means_what_jpeg_means_by_it(device, colour):
    y, u, v = Image.new("RGB", (1, 1), colour).convert("YCbCr").getpixel((0, 0))
    expected = device.model.preparation.prepare(np.array(colour, np.uint8).reshape(1, 1, 1, 3))[0]
    picture = device.classify(np.array([y, u, y, v], np.uint8), 2, 1, 0, FORMATS.index("YUV422"))[2]
    np.testing.assert_allclose(picture.astype(int), expected, atol=3)


@pytest.mark.parametrize(
    "frame",
    [(0, 4, 0, 0), (4, -1, 0, 0), (65_536, 1, 0, 0), (9000, 9000, 0, 0), (4, 4, 11, 1), (4, 4, 0, 6), (3, 4, 0, 5)],
)
def test_a_frame_that_cannot_be_is_refused(device, frame):
    assert device.classify(np.zeros(48, np.uint8), *frame)[0] == -1


def test_a_frame_without_pixels_is_refused(device):
    assert device.classify(None, 4, 4, 0, 0)[0] == -1
