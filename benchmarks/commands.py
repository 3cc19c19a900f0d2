"""Every command, from the start of its process to its end, on a small input and a large one.

    python benchmarks/commands.py SMALL_DATA LARGE_DATA

Inspection and regression run on drawn pictures. Each command runs once, so train something first to have the kernels
cached. The first command alone gets an empty cache.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from remembered import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))

EMPTY_CACHE = "NUMBA_CACHE_DIR=empty "
COMMANDS = (
    EMPTY_CACHE + "train DATA --preset fast -o other.pixhop",
    "train DATA --preset fast -o other.pixhop",
    "train DATA --preset tiny -o other.pixhop",
    "train DATA --pretrained -o other.pixhop",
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
DRAWN_COUNTS = 200, 5000
DRAWN_COMMANDS = (
    "train good.npy --task anomaly -o detector.pixhop",
    "predict detector.pixhop good.npy",
    "export detector.pixhop --to c -o detector --verify good.npy",
    "train dials.npz --task regression --period 10 -o regressor.pixhop",
    "predict regressor.pixhop dials.npz",
    "export regressor.pixhop --to c -o regressor --verify dials.npz",
)


def draw(count: int, folder: str) -> None:
    from drawn import scratched
    from regression import drawn

    np.save(Path(folder, "good.npy"), scratched(count, 0)[0].repeat(4, axis=1).repeat(4, axis=2))
    pictures, values = drawn("dial", count, 0)
    np.savez(Path(folder, "dials.npz"), x=pictures, y=values)


def measured(command: str, data: Path, folder: str) -> str:
    words = [str(data.resolve()) if word == "DATA" else word for word in command.removeprefix(EMPTY_CACHE).split()]
    environment = os.environ | ({"NUMBA_CACHE_DIR": f"{folder}/empty"} if command.startswith(EMPTY_CACHE) else {})
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "pixhop", *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"failed: pixhop {' '.join(words)}")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="*", help="with none, only the drawn pictures are timed")
    sets, columns = parser.parse_args().data, []
    for data in sets:
        with tempfile.TemporaryDirectory() as folder:
            columns.append([measured(command, data, folder) for command in COMMANDS])
    rows = zip((f"`{command}`" for command in COMMANDS), *columns, strict=True)
    print_table("Commands", ["Command", *(data.name for data in sets)], rows)
    columns = []
    for count in DRAWN_COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, as a child's peak memory starts from its parent's.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(draw, (count, folder))
            columns.append([measured(command, Path(), folder) for command in DRAWN_COMMANDS])
    rows = zip((f"`{command}`" for command in DRAWN_COMMANDS), *columns, strict=True)
    print_table("On drawn pictures", ["Command", *(f"{count:,} pictures" for count in DRAWN_COUNTS)], rows)


if __name__ == "__main__":
    main()
