"""The exported sources, built as their users build them."""

import platform
import re
from dataclasses import replace

import numpy as np
import pytest
from handmade import linear_model
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import model_of
from toolchains import WARNINGS, exported, needs, run, sources

from pixhop.export.c import arduino_files, c_files
from pixhop.export.folder import write_folder
from pixhop.export.pieces import real

HOSTILE = (
    'say "hi"', "*/ int x; /*", "back\\slash\\", "??/", "%s%n", "new\nline\r", "猫", "قطة", "🦉1", "é7",
    "model_work MODEL_H", "{{ name }}", "", 12, 2.5,
)  # fmt: skip

NAMES = r"""
#include <stdio.h>
#include "model.h"
int main(void)
{
    for (int label = 0; label < MODEL_CLASSES; label++)
        printf("%s%c", model_class_name(label), 0);
    return model_class_name(-1) || model_class_name(MODEL_CLASSES);
}
"""

BOTH = """
#include "parts.h"
#include "Digits2.h"
static union { parts_work parts; Digits2_work digits; } shared;
int main() { return parts_selftest(&shared.parts) + Digits2_selftest(&shared.digits) + (DIGITS2_CLASSES != 3); }
"""

ARDUINO = """
#include <iostream>
static struct {
    void begin(long) {}
    explicit operator bool() { return true; }
    template <class T> void print(T value) { std::cout << value; }
    template <class T> void println(T value) { std::cout << value << "\\n"; }
} Serial;
static void delay(long) {}
#include SKETCH
int main() { setup(); loop(); }
"""

# The part of esp32-camera's interface that the sketch uses. Its one frame is red, with the high byte first.
CAMERA = """
enum { ESP_OK, PIXFORMAT_RGB565, FRAMESIZE_QVGA, CAMERA_FB_IN_PSRAM };
struct camera_config_t {
    int pin_pwdn, pin_reset, pin_xclk, pin_sccb_sda, pin_sccb_scl, pin_vsync, pin_href, pin_pclk, xclk_freq_hz;
    int pin_d0, pin_d1, pin_d2, pin_d3, pin_d4, pin_d5, pin_d6, pin_d7, pixel_format, frame_size, fb_count, fb_location;
};
static uint8_t red[] = {0xF8, 0x00};
static struct camera_fb_t { uint8_t *buf; size_t width, height; } only = {red, 1, 1};
static int esp_camera_init(const camera_config_t *) { return ESP_OK; }
static camera_fb_t *esp_camera_fb_get() { return &only; }
static void esp_camera_fb_return(camera_fb_t *) {}
"""

# What the sources use of the C library, as Microsoft's headers are not to be had. The compiler brings the other ones.
C_LIBRARY = """
#include <stddef.h>
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
float sqrtf(float), expf(float), logf(float), fabsf(float);
int abs(int), printf(const char *, ...);
"""

COMPONENT = """
set(ESP_PLATFORM 1)
function(idf_component_register)
    file(WRITE registered "${ARGV}")
endfunction()
include(CMakeLists.txt)
"""


@needs("cc")
def test_class_names_come_through_as_text(tmp_path):
    exported(linear_model(classes=(*HOSTILE, "\udcff")), tmp_path)
    (tmp_path / "names.c").write_text(NAMES)
    run("cc", "-std=c99", *WARNINGS, *sources(tmp_path), "-lm", "-o", tmp_path / "names")
    assert run(tmp_path / "names").decode().split("\0") == [*map(str, HOSTILE), "\\udcff", ""]


@needs("c++")
@pytest.mark.parametrize("kind", ["everything", "integer-odd"])
def test_it_is_also_cpp(kind, tmp_path):
    files = exported(model_of(kind), tmp_path, "char").glob("*.c")  # a keyword, and limits.h has CHAR_WIDTH
    run("c++", "-x", "c++", "-std=c++11", *WARNINGS, *files, "-o", tmp_path / "example")
    assert run(tmp_path / "example").startswith(b"self-test passed\n")


@needs("clang")
@pytest.mark.parametrize(
    ("kind", "flags"), [("everything", "-m64"), ("integer-guarded", "-m32"), ("integer-odd", "-m64 /arch:AVX2")]
)
def test_it_compiles_for_windows_in_the_dialect_of_msvc(kind, flags, tmp_path):
    """Without its own macro, Clang takes the branches that MSVC would."""
    files = list(exported(model_of(kind), tmp_path).glob("*.c"))
    for header in "math.h", "stdio.h", "stdlib.h", "string.h":
        (tmp_path / header).write_text(C_LIBRARY)
    dialect = "--driver-mode=cl", "/U__clang__", "/clang:-ffreestanding", "/imsvc", "."
    run("clang", *dialect, *flags.split(), "/W4", "/WX", "/c", "--", *files, cwd=tmp_path)
    assert len(list(tmp_path.glob("*.obj"))) == len(files)


@needs("cc")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is for x86-64")
def test_tables_for_one_loop_do_not_link_with_the_other(tmp_path):
    others = [path for path in exported(model_of("integer"), tmp_path).glob("*.c") if path.name != "model.c"]
    run("cc", "-mavx2", "-c", "model.c", cwd=tmp_path)
    with pytest.raises(AssertionError, match="model_run_layers_avx2"):
        run("cc", "model.o", *others, "-lm", cwd=tmp_path)


@needs("cmake", "make", "c++")
def test_two_models_share_a_program_and_a_work_buffer_through_cmake(tmp_path):
    exported(model_of("paper"), tmp_path / "parts", "parts")
    exported(model_of("default"), tmp_path / "digits", "Digits2")
    (tmp_path / "both.cpp").write_text(BOTH)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(both CXX)\nadd_subdirectory(parts)\nadd_subdirectory(digits)\n"
        "add_executable(both both.cpp)\ntarget_link_libraries(both parts::parts Digits2::Digits2)\n"
    )
    run("cmake", "-B", "build", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    run(tmp_path / "build" / "both")


@needs("c++")
def test_the_arduino_sketch_runs_against_a_mock_board(tmp_path):
    write_folder(tmp_path, arduino_files(linear_model(), "pets"), "pets")
    (tmp_path / "board.cpp").write_text(ARDUINO)
    run(
        "c++",
        *WARNINGS,
        "-Isrc",
        '-DSKETCH="examples/Classify/Classify.ino"',
        "board.cpp",
        *tmp_path.glob("src/*.c"),
        "-o",
        "sketch",
        cwd=tmp_path,
    )
    assert re.fullmatch(rb"self-test passed\n(cat|dog|owl) \(\d+%\)\n", run(tmp_path / "sketch"))
    properties = dict(re.findall(r"^(\w+)=(.*)", (tmp_path / "library.properties").read_text(), re.MULTILINE))
    assert properties.keys() >= {"version", "author", "maintainer", "sentence", "paragraph", "category", "url"}
    assert (properties["name"], properties["includes"]) == ("pets", "pets.h")


@needs("c++")
def test_the_esp32_sketch_reads_its_cameras_byte_order(tmp_path):
    model = model_of("integer")
    write_folder(tmp_path, arduino_files(model, "pets"), "pets")
    (tmp_path / "board.cpp").write_text(ARDUINO)
    (tmp_path / "src" / "esp_camera.h").write_text(CAMERA)
    sketch = '-DSKETCH="examples/ESP32Camera/ESP32Camera.ino"'
    run("c++", *WARNINGS, "-Isrc", sketch, "board.cpp", *tmp_path.glob("src/*.c"), "-o", "sketch", cwd=tmp_path)
    (red,) = model(model.preparation.prepare(np.uint8([[[[255, 0, 0]]]])))
    assert run(tmp_path / "sketch").decode() == f"self-test passed\n{red.argmax()} ({red.max():.0%})\n"


@needs("cmake")
def test_esp_idf_can_read_the_folder_as_a_script(tmp_path):
    (exported(model_of("integer"), tmp_path) / "component.cmake").write_text(COMPONENT)
    run("cmake", "-P", "component.cmake", cwd=tmp_path)
    expected = {"SRCS", *(path.name for path in sources(tmp_path)), "selftest.c", "INCLUDE_DIRS", "."}
    assert set((tmp_path / "registered").read_text().split(";")) == expected


@needs("cc")
@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [("model_area.h", "n / 2", "0"), ("model_hops.c", "hop->root ?", "0 ?"), ("model.c", "8.0f", "8.1f")],
)
def test_the_self_test_notices_a_fault(file, right, wrong, tmp_path):
    path = exported(linear_model(), tmp_path) / file
    path.write_text(path.read_text().replace(right, wrong))
    run("cc", *tmp_path.glob("*.c"), "-lm", "-o", tmp_path / "example")
    with pytest.raises(AssertionError, match="self-test FAILED"):
        run(tmp_path / "example")


def test_unused_stages_are_left_out():
    assert set(c_files(model_of("pixels-alone"), "m")) == {
        "m.h", "m.c", "m_stages.h", "m_prepare.c", "m_area.h", "m_affine.c", "m_softmax.c",
        "selftest.c", "example.c", "CMakeLists.txt",
    }  # fmt: skip


def test_the_same_model_gives_the_same_files():
    assert c_files(model_of("paper"), "m") == c_files(replace(model_of("paper")), "m")


@settings(derandomize=True, deadline=None)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_floats_are_printed_exactly(value):
    assert re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[-+]\d+)f", real(value))
    assert np.float32(real(value)[:-1]) == value
