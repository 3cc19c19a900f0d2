"""The C on 32-bit chips, and `footprint` against what it really takes there."""

import pytest
from kinds import ALL_KINDS, model_of
from toolchains import CORTEX_M0, SANITIZERS, exported, needs, on_arm_linux, on_cortex, on_risc_v, run

from pixhop.export.footprint import footprint
from pixhop.export.program import Program


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_a_bare_cortex_m4_passes_the_self_test_within_the_stated_memory(kind, tmp_path):
    model = model_of(kind)
    real, stated = on_cortex(exported(model, tmp_path / "c"), tmp_path), footprint(model)
    assert real.selftest_failures == 0
    assert real.work_bytes == Program(model).work_bytes
    assert real.flash_bytes <= stated.flash_bytes <= max(1.1 * real.flash_bytes, real.flash_bytes + 400)
    assert real.ram_bytes <= stated.ram_bytes <= max(1.1 * real.ram_bytes, real.ram_bytes + 100)
    assert stated.m4_instructions == pytest.approx(real.instructions, rel=0.15, abs=500)

    symbols = [line.split() for line in run("arm-none-eabi-nm", *tmp_path.glob("*.o")).decode().splitlines()]
    assert {symbol[-2] for symbol in symbols if len(symbol) > 1} <= set("TtRrU"), "no mutable globals"
    called = {symbol[1] for symbol in symbols if symbol[:1] == ["U"] and not symbol[1].startswith("model_")}
    assert called <= {"memcpy", "memmove", "memset", "sqrtf", "expf", "logf", "__aeabi_uldivmod"}


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize("kind", ["integer-twins", "integer-odd", "paper"])
def test_so_does_a_cortex_m0(kind, tmp_path):
    model = model_of(kind)
    real, stated = on_cortex(exported(model, tmp_path / "c"), tmp_path, CORTEX_M0), footprint(model)
    assert real.selftest_failures == 0
    assert stated.m0_instructions == pytest.approx(real.instructions, rel=0.15)
    assert not model.integer or (real.flash_bytes <= stated.flash_bytes and real.ram_bytes <= stated.ram_bytes)


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize("flags", ["-O0 -mcpu=cortex-m4", "-O2 -flto -mcpu=cortex-m4", "-O2 -mcpu=cortex-m3"])
def test_the_assembly_holds_under_other_flags(flags, tmp_path):
    folder = exported(model_of("integer-odd"), tmp_path / "c")
    assert on_cortex(folder, tmp_path, ("arm-none-eabi-gcc", *flags.split())).selftest_failures == 0


@needs("arm-linux-gnueabihf-gcc", "qemu-arm")
@pytest.mark.parametrize(
    ("kind", "flags"),
    [("tiny", ("-O2",)), ("everything", SANITIZERS), ("integer-odd", ("-mfpu=neon", *SANITIZERS))],
    ids=["optimised", "sanitized", "neon"],
)
def test_32_bit_arm_linux_passes_the_self_test(kind, flags, tmp_path):
    assert on_arm_linux(exported(model_of(kind), tmp_path), *flags).startswith(b"self-test passed\n")


@needs("riscv64-unknown-elf-gcc", "qemu-riscv32")
def test_rv32imc_passes_the_self_test(tmp_path):
    on_risc_v(exported(model_of("integer-odd"), tmp_path))
