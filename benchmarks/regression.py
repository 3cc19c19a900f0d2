"""Reading a number: the mean error on drawn gauges, beside the CNN peer with twice the time.

    python benchmarks/regression.py dial meter --peers value-32 value-64 bins-32

A peer is named by its head and its pictures' side. A `value` head regresses on the value, or on its sine and cosine if
it runs round. A `bins` head has the soft targets and the centroid of our own. The peer is shifted and zoomed, not bent.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import gauges
import joblib
import numpy as np

from pixhop import PixHopRegressor
from pixhop.data.given import as_pictures
from pixhop.learn.bins import LEVELS, Bins
from pixhop.model.heads.regressor import BIN_STEPS, differences, peak

SETS = {"dial": (10, True), "meter": (10, True), "level": (100, False), "heap": (40, False)}  # span, and whether round
TRAIN, TEST = 1400, 1000
TRAIN_SEED, TEST_SEED = 2, 3  # the settings were chosen on pictures of seeds 1 and 4
BINS = Bins(24, 1, margin=3)


def drawn(name, count, seed):
    return gauges.drawn(getattr(gauges, name), count, seed)


def as_labelled(name, values):
    """A meter's labels are read to a tenth, and one in three is off by a tenth."""
    noisy = values + np.random.default_rng(0).normal(0, 0.04, len(values))
    return noisy.round(1) % 10 if name == "meter" else values


def run_ours(train, shares, test, circular):
    PixHopRegressor("fast").fit(train[:50], shares[:50])  # loads the kernels
    start = time.perf_counter()
    regressor = PixHopRegressor(period=1 if circular else None).fit(train, shares)
    seconds = time.perf_counter() - start
    return regressor.predict(test), seconds


def run_peer(name, train, shares, test, circular, seconds):
    import torch
    from cnn_peer import Peer
    from torch.nn import functional

    torch.manual_seed(0)
    head, side = name.split("-")
    preparation = as_pictures(train).preparation(int(side), int(side))
    train, test = (as_pictures(each).prepared(preparation) for each in (train, test))
    if head == "bins":
        targets, loss = BINS.targets(circular)[np.rint(LEVELS * shares).astype(int)], functional.cross_entropy
    else:
        turns = 2 * np.pi * shares
        targets = np.column_stack([np.cos(turns), np.sin(turns)] if circular else [2 * shares - 1]).astype(np.float32)

        def loss(outputs, wanted):  # a tenth, as the peer's step size is set for the log loss
            return 0.1 * functional.smooth_l1_loss(outputs, wanted, beta=0.05)

    def fitted(seconds):
        return Peer(train, targets.shape[1]).fit(train, targets, seconds, loss=loss, distort=moved)

    fitted(0.1)  # sets off imports and PyTorch's own compiling
    outputs = fitted(seconds).outputs(test)
    if head == "bins":
        scores = (1e6 * torch.tensor(outputs).softmax(1)).int().numpy()
        return (peak(scores, 3, circular) / BIN_STEPS - BINS.first(circular)) / BINS.gaps(circular)
    return np.arctan2(outputs[:, 1], outputs[:, 0]) / (2 * np.pi) if circular else (outputs[:, 0].clip(-1, 1) + 1) / 2


def moved(maps, most):
    import torch
    from cnn_peer import warped

    changes = torch.empty(len(maps), 2, 3).uniform_(-most, most)
    changes[:, :, :2] = changes[:, :1, :1] * torch.eye(2)
    return warped(maps, changes)


def show(name, contender, answers, truth, circular, seconds):
    errors = np.abs(differences(answers, truth, 1 if circular else None))
    print(f"| {name} | {contender} | {seconds:.1f} s | {errors.mean():.2%} | {np.median(errors):.2%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=list(SETS))
    parser.add_argument("--peers", nargs="*", default=["value-32", "value-64", "bins-32"])
    parser.add_argument("--work", type=Path, help="a folder that keeps the drawn pictures between runs")
    arguments = parser.parse_args()
    draw = joblib.Memory(arguments.work, verbose=0).cache(drawn)
    print("| Set | Contender | Time | Mean error | Median error |\n|---|---|---|---|---|")
    for name in arguments.sets:
        (train, values), (test, truth) = draw(name, TRAIN, TRAIN_SEED), draw(name, TEST, TEST_SEED)
        span, circular = SETS[name]
        data = train, as_labelled(name, values) / span, test, circular
        answers, seconds = run_ours(*data)
        row = partial(show, name, truth=truth / span, circular=circular)
        row("pixhop", answers, seconds=seconds)
        for peer in arguments.peers:
            row(peer, run_peer(peer, *data, 2 * seconds), seconds=2 * seconds)


if __name__ == "__main__":
    main()
