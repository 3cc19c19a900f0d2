"""The supervised estimators in Python, on a small and a large set of drawn pictures, with the kernels loaded.

python benchmarks/estimators.py
"""

import sys
import time
from pathlib import Path

import numpy as np
from regression import drawn
from remembered import print_table

import pixhop

sys.path.append(str(Path(__file__).parents[1] / "tests"))

COUNTS = 200, 5000


def cases(count):
    """Each estimator, what it is fitted to, and the method that uses it."""
    from drawn import scratched

    dials, values = drawn("dial", count, 0)
    dials = np.stack(dials)
    good = scratched(count, 0)[0].repeat(4, axis=1).repeat(4, axis=2)
    table = dials[:, ::2, ::2].reshape(count, -1)[:, :2000].astype("float32")
    yield pixhop.PixHopClassifier(), (dials, values.astype(int)), "predict"
    yield pixhop.PixHopRegressor(period=10), (dials, values), "predict"
    yield pixhop.PixHopDetector(), (good,), "predict"
    yield pixhop.RFT(), (table, values), "transform"
    yield pixhop.LNT(), (table, values), "transform"


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - start:.3f}"


def main():
    rows = {}
    for count in (COUNTS[0], *COUNTS):  # the first round loads the kernels, and is overwritten
        for estimator, data, method in cases(count):
            times = seconds(estimator.fit, *data), seconds(getattr(estimator, method), data[0])
            rows.setdefault(f"`{type(estimator).__name__}`", {})[count] = " / ".join(times)
    headings = ["Estimator", *(f"{count:,} pictures" for count in COUNTS)]
    print_table("Seconds to fit / to use", headings, ([name, *cells.values()] for name, cells in rows.items()))


if __name__ == "__main__":
    main()
