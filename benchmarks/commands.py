"""Every command, from the start of its process to its end, on a small input and a large one.

    python benchmarks/commands.py SMALL_DATA LARGE_DATA

Each runs once, so train something first to have the kernels cached.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from remembered import print_table

COMMANDS = (
    "train DATA -o model.pixhop",
    "inspect model.pixhop",
    "evaluate model.pixhop DATA",
    "evaluate model.pixhop DATA --report report.html",
    "predict model.pixhop DATA",
    "export model.pixhop --to c -o c",
    "export model.pixhop --to c -o verified --verify DATA",
    "export model.pixhop --to onnx -o model.onnx --verify DATA",
    "reduce DATA --method pca --dims 25 -o pca.npz",
    "reduce DATA --method hops --dims 25 -o hops.npz",
    "cluster DATA -k 10 -o clusters",
    "label DATA --ask 100 -o naming",
    "compare DATA --time-limit 10",
)


def measured(command: str, data: Path, folder: str) -> str:
    words = [str(data.resolve()) if word == "DATA" else word for word in command.split()]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "pixhop", *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"failed: pixhop {' '.join(words)}")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    sets, columns = parser.parse_args().data, []
    for data in sets:
        with tempfile.TemporaryDirectory() as folder:
            columns.append([measured(command, data, folder) for command in COMMANDS])
    rows = zip((f"`{command}`" for command in COMMANDS), *columns, strict=True)
    print_table("Commands", ["Command", *(data.name for data in sets)], rows)


if __name__ == "__main__":
    main()
