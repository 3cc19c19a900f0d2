"""The `tiny` models on a Cortex-M4: accuracy, memory and instructions, and how C and ONNX agree with Python.

    python benchmarks/export.py DATA_FOLDER

DATA_FOLDER holds cifar-10, fashion-mnist and mnist. A model that is already in the work folder is not trained again.
It needs a C compiler, the ARM cross compilers and QEMU.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from pixhop.export.footprint import footprint
from pixhop.model.file import load_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from toolchains import SANITIZERS, on_arm_linux, on_cortex_m4

BUDGETS = {"cifar-10": ("128k", "64k"), "fashion-mnist": ("64k", "48k"), "mnist": ("48k", "32k")}


def pixhop(*arguments: object) -> dict:
    command = [sys.executable, "-m", "pixhop", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measured(name: str, data: Path, work: Path) -> dict[str, str]:
    file, (flash, ram) = work / f"{name}-tiny.pixhop", BUDGETS[name]
    if not file.exists():
        pixhop("train", data, "--preset", "tiny", "--max-flash", flash, "--max-ram", ram, "-o", file)
    model = load_model(file)
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(scratch)
        c, onnx = (pixhop("export", file, "--to", to, "-o", build / to, "--verify", data) for to in ("c", "onnx"))
        board, stated = on_cortex_m4(build / "c", build), footprint(model)
        linux = on_arm_linux(build / "c", *SANITIZERS)
    return {
        "Budget of flash and RAM": f"{flash}, {ram}",
        "Accuracy of the C": f"{c['accuracy']:.2%}",
        "MACs a picture": f"{model.macs / 1e6:.2f} M",
        "Flash, bytes": f"{board.flash_bytes:,}",
        "as `inspect` states it": f"{stated.flash_bytes:,}",
        "linked with newlib-nano": f"{board.linked_bytes:,}",
        "RAM, bytes": f"{board.ram_bytes:,}",
        "as `inspect` states it ": f"{stated.ram_bytes:,}",
        "Instructions at the working size": f"{board.instructions / 1e6:.1f} M",
        "from 320×240 RGB565": f"{board.camera_instructions / 1e6:.1f} M",
        "Self-test on the Cortex-M4": "FAILED" if board.selftest_failures else "passed",
        "on ARM Linux, with the sanitizers": linux.split()[1].decode(),
        "C gives Python's label": agreement(c),
        "ONNX gives Python's label": agreement(onnx),
    }


def agreement(result: dict) -> str:
    """`--verify` has failed by now unless rounding explains the rest."""
    return f"{round(result['agreement'] * result['n_test']):,} of {result['n_test']:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work")
    parser.add_argument("--sets", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    options = parser.parse_args()
    columns = [measured(name, options.data / name, options.work) for name in options.sets]
    rows = [("", *options.sets), ("---", *["---:"] * len(columns))]
    rows += [(fact.strip(), *(column[fact] for column in columns)) for fact in columns[0]]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
