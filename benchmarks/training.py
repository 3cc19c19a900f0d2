"""Accuracy against training time: the presets, and the CNN peer with half, all and twice the default's time.

    python benchmarks/training.py DATA_FOLDER --figure docs/figures/accuracy-against-time.png

Contenders take turns, and finished runs are remembered in --work. Times run from pictures in memory to a finished
model, without imports and with the kernels cached.
"""

import argparse
import json
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from remembered import print_table

from pixhop import inference
from pixhop.data.loading import load_dataset
from pixhop.files import write_text
from pixhop.learn.pipeline import import_libraries, train
from pixhop.model.file import save
from pixhop.options import Options, paper_set_named

SETS = ("mnist", "fashion-mnist", "cifar-10", "meter-digits", "omniglot", "eurosat", "flowers", "trashnet")
PEER_MIRRORS = {"cifar-10", "eurosat", "flowers", "trashnet"}
PEER_TIMES = {"peer-half": 0.5, "peer-same": 1, "peer-twice": 2}  # of the default's, with the same seed
CONTENDERS = ("default", "peer-twice", "peer-same", "peer-half", "fast", "accurate", "paper")


def run_preset(data, preset, seed, path):
    options = Options(preset=preset, seed=seed, paper_set=paper_set_named(data.name) if preset == "paper" else None)
    import_libraries(options)
    start = time.perf_counter()
    model = train(data.train, data.classes, options).model
    seconds = time.perf_counter() - start
    save(model, path)
    return inference.outputs(model, data.test.inputs).argmax(axis=1), seconds


def run_peer(data, seconds, seed):
    """At 32 pixels a side, or the pictures' own size if they are all smaller."""
    import torch
    from cnn_peer import Peer

    torch.manual_seed(seed)
    height, width, _ = data.train.inputs.shape
    preparation = data.train.inputs.preparation(*((height, width) if max(height, width) < 32 else (32, 32)))
    order = np.random.default_rng(0).permutation(len(data.train))
    pixels, labels = data.train.inputs.prepared(preparation)[order], data.train.labels[order]
    Peer(pixels, len(data.classes)).fit(pixels, labels, 0.1)  # sets off imports and PyTorch's own compiling
    peer = Peer(pixels, len(data.classes)).fit(pixels, labels, seconds, data.name in PEER_MIRRORS)
    return peer.outputs(data.test.inputs.prepared(preparation)).argmax(axis=1), seconds


def run(contender, data, seed, work):
    if contender in PEER_TIMES:
        ours = json.loads((work / f"{data.name}-default-{seed}.json").read_text())["seconds"]
        answers, seconds = run_peer(data, PEER_TIMES[contender] * ours, seed)
    else:
        warm_up()
        answers, seconds = run_preset(data, contender, seed, work / f"{data.name}-{contender}-{seed}.pixhop")
    return {"accuracy": 100 * np.mean(answers == data.test.labels), "seconds": seconds, "pictures": len(answers)}


@cache
def warm_up():
    """Loads the kernels."""
    digits = load_dataset("digits")
    train(digits.train.take(slice(200)), digits.classes, Options(preset="fast", size=(32, 32)))


def summary(work):
    """For each set and contender, the means over its finished seeds, and the standard error that the test split has."""
    means = {}
    for name, contender in product(SETS, CONTENDERS):
        if runs := [json.loads(path.read_text()) for path in work.glob(f"{name}-{contender}-[0-9].json")]:
            row = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
            error = np.sqrt(row["accuracy"] * (100 - row["accuracy"]) / row["pictures"])
            means[name, contender] = row | {
                "runs": len(runs),
                "error": error,
                "each": [run["accuracy"] for run in runs],
            }
    return means


def draw(means, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

    figure = Figure(figsize=(11, 5.4), layout="constrained")
    curves = {"pixhop": (("fast", "default", "accurate"), "C0", "o"), "CNN peer": (PEER_TIMES, "C3", "s")}
    for axes, name in zip(figure.subplots(2, 4).flat, SETS, strict=True):
        for label, (contenders, colour, marker) in curves.items():
            points = {
                who: (means[name, who]["seconds"], means[name, who]["accuracy"])
                for who in contenders
                if (name, who) in means
            }
            axes.plot(*zip(*points.values(), strict=True), marker=marker, color=colour, label=label)
            for who in points.keys() - PEER_TIMES:
                axes.annotate(
                    who, points[who], (0, 6), textcoords="offset points", ha="center", color=colour, fontsize=8
                )
        axes.set(title=name, xscale="log")
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)), major_formatter=ScalarFormatter(), minor_formatter=NullFormatter()
        )
        axes.margins(0.17)
        axes.grid(alpha=0.25)
    figure.supxlabel("training time, seconds")
    figure.supylabel("test accuracy, %")
    figure.legend(handles=list(figure.axes[0].lines), loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds a folder for each set")
    parser.add_argument("--work", type=Path, default=Path("benchmarks/work/training"))
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    parser.add_argument("--contenders", nargs="*", default=CONTENDERS[:-1], choices=CONTENDERS)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--figure", type=Path)
    asked = parser.parse_args()
    for name in asked.sets:
        data = None
        for seed, contender in product(asked.seeds, asked.contenders):
            if not (path := asked.work / f"{name}-{contender}-{seed}.json").exists():
                data = data or load_dataset(asked.data / name)
                time.sleep(0.2)  # PyTorch's threads spin for a while after their last task
                write_text(path, json.dumps(run(contender, data, seed, asked.work)))
    means = summary(asked.work)
    rows = [
        [
            *key,
            f"{row['accuracy']:.2f}",
            f"{row['error']:.2f}",
            f"{row['seconds']:.1f}",
            " ".join(f"{each:.2f}" for each in row["each"]),
        ]
        for key, row in means.items()
    ]
    print_table("Training", ["set", "contender", "accuracy", "standard error", "seconds", "each seed"], rows)
    if asked.figure:
        draw(means, asked.figure)


if __name__ == "__main__":
    main()
