"""Builds and runs exported C, on a bare Cortex-M4 under QEMU too. The tests and the benchmark share it."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from pixhop.export.c import c_files
from pixhop.export.folder import write_folder

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
WARNINGS = ("-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion")
CORTEX_M4 = ("arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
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


def sources(folder):
    """The model without its self-test and its example."""
    return sorted(path for path in folder.glob("*.c") if path.name not in ("selftest.c", "example.c"))


def on_arm_linux(folder, *flags):
    """What the example prints under qemu-user, where the leak checker cannot run."""
    run("arm-linux-gnueabihf-gcc", *flags, *WARNINGS, *folder.glob("*.c"), "-lm", "-o", folder / "example")
    return run("env", "ASAN_OPTIONS=detect_leaks=0", "qemu-arm", "-L", "/usr/arm-linux-gnueabihf", folder / "example")


def on_cortex_m4(folder, build):
    """Measures an export called "model"."""
    run(*CORTEX_M4, *WARNINGS, "-c", *sources(folder), cwd=build)
    objects = [build / f"{path.stem}.o" for path in sources(folder)]
    bare = ("-nostartfiles", "--specs=nano.specs", "-T", BOARD / "board.ld")
    run(*CORTEX_M4, *bare, *objects, "-lm", "-o", build / "alone.elf")
    program = (BOARD / "board.c", folder / "selftest.c", *objects)
    run(*CORTEX_M4, *bare, "-I", folder, *program, "-lm", "-o", build / "board.elf")
    printed = run(
        "qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-icount", "shift=0", "-kernel", build / "board.elf",
        "-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out",
    )  # fmt: skip
    work, stack, failures, *ticks = map(int, printed.split())
    instructions = (count * _INSTRUCTIONS_A_TICK for count in ticks)
    return Measured(_flash(*objects), _flash(build / "alone.elf"), work, stack, failures, *instructions)


def _flash(*files):
    text, data = run("arm-none-eabi-size", "--totals", *files).splitlines()[-1].split()[:2]
    return int(text) + int(data)
