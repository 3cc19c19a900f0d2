"""Builds and runs exported C, on bare Cortex-M cores under QEMU too. The tests and the benchmark share it."""

import re
import shutil
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

from pixhop.export.c import c_files, rendered
from pixhop.export.folder import write_folder
from pixhop.export.program import Program
from pixhop.export.selftest import Case, cases

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
WARNINGS = ("-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion")
CORTEX_M4 = ("arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
CORTEX_M0 = ("arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m0plus", "-mthumb")
RV32 = ("riscv64-unknown-elf-gcc", "-Os", "-march=rv32imc", "-mabi=ilp32", "--specs=picolibc.specs")
BOARD = Path(__file__).parent / "export" / "board"

# Under -icount shift=0 an instruction takes a nanosecond, and the board's timer ticks at 25 MHz.
_INSTRUCTIONS_A_TICK = 40


class Measured(NamedTuple):
    flash_bytes: int  # text and data of the model's object files
    linked_bytes: int  # and with what they pull in from the C library
    work_bytes: int
    stack_bytes: int
    selftest_failures: int
    instructions: int  # for a frame at the working size
    camera_instructions: int  # for a frame of 320 x 240 in RGB565

    @property
    def ram_bytes(self):
        return self.work_bytes + self.stack_bytes


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def needs(*tools):
    """Marks a test to be skipped where one of these programs is missing."""
    import pytest

    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def exported(model, folder, name="model"):
    write_folder(folder, c_files(model, name), name)
    return folder


def add_to_selftest(model, folder, pixels):
    """The self-test of an export called "model" then has to repeat Python's answers for these prepared pictures."""
    program, format = Program(model), "GREY" if pixels.shape[3] == 1 else "RGB"
    more = [
        Case(format, each.shape[1], each.reshape(len(each), -1), zlib.adler32(each), program.head.conditions(row[None]))
        for each, row in zip(pixels, model.features(pixels), strict=True)
    ]
    (folder / "selftest.c").write_text(rendered("selftest.c", program, "model", cases=cases(program) + more))


def sources(folder):
    """The model without its self-test and its example."""
    return sorted(path for path in folder.glob("*.c") if path.name not in ("selftest.c", "example.c"))


def on_arm_linux(folder, *flags):
    """What the example prints under qemu-user, where the leak checker cannot run."""
    run("arm-linux-gnueabihf-gcc", *flags, *WARNINGS, *folder.glob("*.c"), "-lm", "-o", folder / "example")
    return run("env", "ASAN_OPTIONS=detect_leaks=0", "qemu-arm", "-L", "/usr/arm-linux-gnueabihf", folder / "example")


def on_cortex(folder, build, compiler=CORTEX_M4):
    """Measures an export called "model"."""
    run(*compiler, *WARNINGS, "-c", *sources(folder), cwd=build)
    objects = [build / f"{path.stem}.o" for path in sources(folder)]
    bare = ("-nostartfiles", "--specs=nano.specs", "-T", BOARD / "board.ld")
    run(*compiler, *bare, *objects, "-lm", "-o", build / "alone.elf")
    program = (BOARD / "board.c", folder / "selftest.c", *objects)
    entry = re.search(r"int (model_\w+)\(const model_frame", (folder / "model.h").read_text())[1]
    run(*compiler, *bare, f"-DENTRY={entry}", "-I", folder, *program, "-lm", "-o", build / "board.elf")
    printed = run(
        "qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-icount", "shift=0", "-kernel", build / "board.elf",
        "-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out",
    )  # fmt: skip
    work, stack, failures, *ticks = map(int, printed.split())
    instructions = (count * _INSTRUCTIONS_A_TICK for count in ticks)
    return Measured(_flash(*objects), _flash(build / "alone.elf"), work, stack, failures, *instructions)


def on_risc_v(folder):
    """Runs the self-test under qemu-user, with no C start-up code."""
    program = (BOARD / "risc_v.c", folder / "selftest.c", *sources(folder))
    run(*RV32, *WARNINGS, "-nostartfiles", "-mno-relax", "-I", folder, *program, "-lm", "-o", folder / "rv32")
    run("qemu-riscv32", folder / "rv32")


def _flash(*files):
    text, data = run("arm-none-eabi-size", "--totals", *files).splitlines()[-1].split()[:2]
    return int(text) + int(data)
