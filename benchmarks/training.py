"""Accuracy against training time: the presets, the CNN peer, PCA + SVM and the paper's best system.

    python benchmarks/training.py DATA_FOLDER --figure docs/figures/accuracy-against-time.png

Contenders take turns, each run in a process of its own, and finished runs are remembered in --work. Times run from
pictures in memory to a finished model, without imports and with the kernels cached.
"""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

import numpy as np
from remembered import print_table

from pixhop.data.loading import load_dataset
from pixhop.files import write_text
from pixhop.model.file import load_model, save
from pixhop.model.preparation import Preparation
from pixhop.options import Options

PEER_EPOCHS = {"mnist": 1, "fashion-mnist": 2, "cifar-10": 3, "meter-digits": 40, "omniglot": 40, "eurosat": 40}
PEER_MIRRORS = {"cifar-10", "eurosat"}
CONTENDERS = ("default", "peer", "fast", "accurate", "peer-resized", "pca-svm", "paper")
REPEATED = ("default", "peer")  # the others get the first seed only


def run(contender, folder, seed, work):
    """Fit once, and score on the test split."""
    data = load_dataset(str(folder))
    height, width, channels = data.train.inputs.shape
    preparation = Preparation(height=min(height, 32), width=min(width, 32), channels=channels)
    if contender == "peer-resized":
        usual, preparation = preparation, load_model(work / f"{folder.name}-default-0.pixhop").preparation
        if preparation.shape[:2] == usual.shape[:2]:
            return None
    if contender.startswith("peer"):
        fit = peer(data, preparation, seed)
    elif contender == "pca-svm":
        fit = pca_svm(data, preparation)
    else:
        fit = preset(data, contender, seed, work / f"{folder.name}-{contender}-{seed}.pixhop")
    start = time.perf_counter()
    score = fit()
    seconds, probabilities = time.perf_counter() - start, score()
    right = probabilities.argmax(axis=1) == data.test.labels
    return {
        "accuracy": right.mean(),
        "seconds": seconds,
        "calibration_error": calibration_error(probabilities.max(axis=1), right),
        "gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def preset(data, name, seed, path):
    from pixhop.learn.pipeline import import_libraries, train

    options = Options(preset=name, seed=seed, paper_set=data.name)
    import_libraries(options)

    def score(model):
        save(model, path)
        return model(data.test.inputs.prepared(model.preparation))

    def fit():
        model = train(data.train, data.classes, options).model
        return lambda: score(model)

    return fit


def peer(data, preparation, seed):
    import torch
    from cnn_peer import Peer

    torch.manual_seed(seed)
    pixels = data.train.inputs.prepared(preparation)
    network = Peer(pixels[np.random.default_rng(0).permutation(len(pixels))], len(data.classes))
    torch.optim.SGD(network.parameters())  # the first optimiser sets off more imports

    def fit():
        network.fit(pixels, data.train.labels, PEER_EPOCHS[data.name], data.name in PEER_MIRRORS)
        return lambda: network(data.test.inputs.prepared(preparation))

    return fit


def pca_svm(data, preparation):
    """50 components and an RBF kernel, on at most 20,000 pictures, as the SVM's time is quadratic."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    def table(split):
        return split.inputs.prepared(preparation).reshape(len(split), -1) / np.float32(255)

    sample = data.train.take(np.random.default_rng(0).permutation(len(data.train))[:20_000])
    rows = table(sample)

    def fit():
        model = make_pipeline(PCA(50, random_state=0), SVC(C=10)).fit(rows, sample.labels)
        return lambda: np.eye(len(data.classes))[model.predict(table(data.test))]

    return fit


def calibration_error(confidences, right, bins=15):
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidences - right)).sum() / len(right))


def summary(work):
    """For each set and contender, the means over its finished seeds."""
    means = {}
    for name in PEER_EPOCHS:
        for contender in CONTENDERS:
            runs = [json.loads(path.read_text()) for path in work.glob(f"{name}-{contender}-[0-9].json")]
            if runs and runs[0]:
                means[name, contender] = {key: mean(run[key] for run in runs) for key in runs[0]} | {"runs": len(runs)}
    return means


def draw(means, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, ScalarFormatter

    figure = Figure(figsize=(10, 5.6), layout="constrained")
    others = {
        "peer": ("CNN peer", "s", "C3"),
        "peer-resized": ("CNN peer at our size", "D", "C1"),
        "pca-svm": ("PCA + SVM", "^", "C7"),
        "paper": ("the LNT paper's system", "v", "C2"),
    }
    for axes, name in zip(figure.subplots(2, 3).flat, PEER_EPOCHS, strict=True):
        points = {who: (row["seconds"], 100 * row["accuracy"]) for (own, who), row in means.items() if own == name}
        ours = {who: points[who] for who in ("fast", "default", "accurate") if who in points}
        axes.plot(*zip(*ours.values(), strict=True), "o-", color="C0", label="pixhop")
        for who, point in ours.items():
            axes.annotate(who, point, (0, 6), textcoords="offset points", ha="center", color="C0", fontsize=8)
        for who in others.keys() & points.keys():
            axes.plot(*points[who], others[who][1], color=others[who][2], label=others[who][0])
        axes.set(title=name, xscale="log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.margins(0.15)
        axes.grid(alpha=0.25, which="both")
    figure.supxlabel("training time, seconds")
    figure.supylabel("test accuracy, %")
    legend = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(handles=[legend[label] for label in sorted(legend)], loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds a folder for each set")
    parser.add_argument("--work", type=Path, default=Path("benchmarks/work/training"))
    parser.add_argument("--sets", nargs="*", default=list(PEER_EPOCHS), choices=PEER_EPOCHS)
    parser.add_argument("--contenders", nargs="*", default=CONTENDERS, choices=CONTENDERS)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--figure", type=Path)
    asked = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
        for name, seed, contender in ((n, s, c) for n in asked.sets for s in asked.seeds for c in asked.contenders):
            path = asked.work / f"{name}-{contender}-{seed}.json"
            if not path.exists() and (contender in REPEATED or seed == 0):
                result = process.submit(run, contender, asked.data / name, seed, asked.work).result()
                write_text(path, json.dumps(result))
    means = summary(asked.work)
    rows = [
        [
            *key,
            row["runs"],
            f"{100 * row['accuracy']:.2f}",
            f"{row['seconds']:.1f}",
            f"{row['seconds'] / means[key[0], 'peer']['seconds']:.2f}" if (key[0], "peer") in means else "",
            f"{row['calibration_error']:.3f}",
            f"{row['gib']:.1f}",
        ]
        for key, row in means.items()
    ]
    print_table("Training", ["set", "contender", "runs", "accuracy", "seconds", "of the peer's", "ECE", "GiB"], rows)
    if asked.figure:
        draw(means, asked.figure)


if __name__ == "__main__":
    main()
