"""The `tiny` models on a Cortex-M4 and an M0+: accuracy, memory and instructions, and parity with Python.

    python benchmarks/export.py DATA_FOLDER

DATA_FOLDER holds cifar-10, fashion-mnist, mnist and rock-paper-scissors. A model that is already in the work folder is
not trained again. It needs a C compiler, the ARM cross compilers and QEMU.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from pixhop.data.loading import load_dataset
from pixhop.export.footprint import footprint
from pixhop.model.file import load_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from toolchains import CORTEX_M0, SANITIZERS, add_to_selftest, on_arm_linux, on_cortex

# Flash, RAM, and instructions on the M4. Without the last, `tiny` keeps to its own limit.
BUDGETS = {
    "cifar-10": ("128k", "64k", None),
    "fashion-mnist": ("64k", "32k", "4M"),
    "mnist": ("32k", "16k", "2M"),
    "rock-paper-scissors": ("16k", "12k", "1M"),
}
SAMPLE = 20  # test pictures whose scores each emulated core has to repeat


def pixhop(*arguments: object) -> dict:
    command = [sys.executable, "-m", "pixhop", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measured(name: str, data: Path, work: Path) -> dict[str, str]:
    file, (flash, ram, instructions) = work / f"{name}-tiny.pixhop", BUDGETS[name]
    if not file.exists():
        limit = ("--max-instructions", instructions) if instructions else ()
        pixhop("train", data, "--preset", "tiny", "--max-flash", flash, "--max-ram", ram, *limit, "-o", file)
    model, dataset = load_model(file), load_dataset(str(data))
    pictures = (dataset.test or dataset.validation or dataset.train).inputs
    sample = pictures.take(np.linspace(0, len(pictures) - 1, SAMPLE, dtype=int)).prepared(model.preparation)
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(scratch)
        c, onnx = (pixhop("export", file, "--to", to, "-o", build / to, "--verify", data) for to in ("c", "onnx"))
        linux = on_arm_linux(build / "c", *SANITIZERS)
        add_to_selftest(model, build / "c", sample)
        m4, m0, stated = on_cortex(build / "c", build), on_cortex(build / "c", build, CORTEX_M0), footprint(model)
    return {
        "Budget of flash and RAM": f"{flash}, {ram}",
        "Accuracy of the C": f"{c['accuracy']:.2%}",
        "MACs a picture": f"{model.macs / 1e6:.2f} M",
        "Flash, bytes (stated)": f"{m4.flash_bytes:,} ({stated.flash_bytes:,})",
        "linked with newlib-nano": f"{m4.linked_bytes:,}",
        "RAM, bytes (stated)": f"{m4.ram_bytes:,} ({stated.ram_bytes:,})",
        "Cortex-M4, M instructions (stated)": f"{m4.instructions / 1e6:.2f} ({stated.m4_instructions / 1e6:.2f})",
        "more from 320×240 RGB565": f"{(m4.camera_instructions - m4.instructions) / 1e6:.2f}",
        "Cortex-M0+, M instructions (stated)": f"{m0.instructions / 1e6:.2f} ({stated.m0_instructions / 1e6:.2f})",
        f"Self-test and {SAMPLE} pictures": "FAILED" if m4.selftest_failures + m0.selftest_failures else "passed",
        "Self-test on ARM Linux, with the sanitizers": linux.split()[1].decode(),
        "C gives Python's scores": agreement(c),
        "ONNX gives Python's scores": agreement(onnx),
    }


def agreement(result: dict) -> str:
    return f"{result['n_test'] - result['mismatches']:,} of {result['n_test']:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work")
    parser.add_argument("--sets", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    options = parser.parse_args()
    columns = [measured(name, options.data / name, options.work) for name in options.sets]
    rows = [("", *options.sets), ("---", *["---:"] * len(columns))]
    rows += [(fact, *(column[fact] for column in columns)) for fact in columns[0]]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
