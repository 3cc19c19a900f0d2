"""The C on 32-bit ARM, and `footprint` against what it really takes there."""

import pytest
from kinds import ALL_KINDS, model_of
from toolchains import SANITIZERS, exported, needs, on_arm_linux, on_cortex_m4, run

from pixhop.export.footprint import footprint
from pixhop.export.program import Program


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_a_bare_cortex_m4_passes_the_self_test_within_the_stated_memory(kind, tmp_path):
    model = model_of(kind)
    real, stated = on_cortex_m4(exported(model, tmp_path / "c"), tmp_path), footprint(model)
    assert real.selftest_failures == 0
    assert real.work_bytes == Program(model).work_bytes
    assert real.flash_bytes <= stated.flash_bytes <= 1.1 * real.flash_bytes
    assert real.ram_bytes <= stated.ram_bytes <= 1.1 * real.ram_bytes
    assert model.macs / 2 < real.instructions < real.camera_instructions

    symbols = [line.split() for line in run("arm-none-eabi-nm", *tmp_path.glob("*.o")).decode().splitlines()]
    assert {symbol[-2] for symbol in symbols if len(symbol) > 1} <= set("TtRrU"), "no mutable globals"
    called = {symbol[1] for symbol in symbols if symbol[:1] == ["U"] and not symbol[1].startswith("model_")}
    assert called <= {"memcpy", "memmove", "memset", "sqrtf", "expf", "logf", "__aeabi_uldivmod"}


@needs("arm-linux-gnueabihf-gcc", "qemu-arm")
@pytest.mark.parametrize(
    ("kind", "flags"),
    [("tiny", ("-O2",)), ("tiny", SANITIZERS), ("everything", SANITIZERS)],
    ids=["optimised", "tiny-sanitized", "everything-sanitized"],
)
def test_32_bit_arm_linux_passes_the_self_test(kind, flags, tmp_path):
    assert on_arm_linux(exported(model_of(kind), tmp_path), *flags).startswith(b"self-test passed\n")
