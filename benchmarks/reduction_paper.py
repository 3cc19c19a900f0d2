"""Tables I to IV of "Data Dimension Reduction makes ML Algorithms efficient", beside the paper's figures.

Times are CPU seconds on one thread, except that JAX's are summed over the cores that it is allowed.
"""

import argparse
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import get_args

import numpy as np
from remembered import print_table, remembered, with_cpu_seconds
from threadpoolctl import threadpool_limits

from pixhop import threads
from pixhop.cluster.spectral import kmeans
from pixhop.data.loading import load_dataset
from pixhop.inference import outputs
from pixhop.reduce.agreement import agreement
from pixhop.reduce.comparison import tables
from pixhop.reduce.inputs import unreduced
from pixhop.reduce.learners import Tables, score
from pixhop.reduce.plan import Kind, Plan
from pixhop.reduce.reducers import fit_reducer

SETS = ("mnist", "fashion-mnist", "cifar-10", "eurosat")
METHODS = ("pixels", "pca", "hops", "lnt")
LEARNERS = ("tree-gini", "tree-entropy", "sgd", "naive-bayes", "svm-rbf")
DIMS = 25
TEST_SAMPLE = 2000
AUTOENCODERS = {kind: Plan(method="autoencoder", kind=kind) for kind in get_args(Kind)} | {
    # The paper gives no sizes. These were chosen by NMI on MNIST's training pictures, at half their size.
    "deep": Plan(method="autoencoder", kind="multilayer", dims=5, widths=(256, 256, 256), epochs=40)
}

# Accuracy and seconds for each of LEARNERS, and then NMI and seconds for k-means.
PAPER_LEARNERS = {
    ("mnist", "pixels"): [(85.44, 18.649), (88.05, 27.447), (85.44, 5.491), (55.58, 0.585), None],
    ("mnist", "pca"): [(81.59, 2.152), (84.1, 8.664), (85.22, 0.321), (86.38, 0.041), (96.77, 163.97)],
    ("fashion-mnist", "pixels"): [(80.44, 32.101), (81.58, 39.973), (82.28, 5.385), (58.56, 0.842), None],
    ("fashion-mnist", "pca"): [(76.06, 3.233), (78.39, 11.347), (78.06, 0.38), (75.07, 0.115), (84.79, 162.74)],
}
PAPER_KMEANS = {
    "mnist": {"pixels": (49.81, 205.714), "auto-encoder": (75.37, 7.5889)},
    "fashion-mnist": {"pixels": (51.4, 224.386), "auto-encoder": (58.56, 8.597)},
}

load = cache(load_dataset)


@lru_cache(maxsize=1)
def reduced(path, method):
    dataset, start = load(path), time.process_time()
    inputs, labels = dataset.train.inputs, dataset.train.labels
    model = unreduced(inputs) if method == "pixels" else fit_reducer(inputs, labels, Plan(method=method, dims=DIMS))
    return tables(model, dataset.train, dataset.test), time.process_time() - start


def reduction(path, method):
    return {"seconds": reduced(path, method)[1]}


def is_slow(name, method, learner):
    """Whether the learner would take minutes on all of the set's pictures."""
    if name == "cifar-10":
        return learner == "svm-rbf" or (method == "pixels" and learner != "naive-bayes")
    return name != "eurosat" and (method, learner) == ("pixels", "svm-rbf")


def learned(path, method, learner, sample):
    data = reduced(path, method)[0]
    if sample:
        random = np.random.default_rng(0)
        train, test = random.permutation(len(data.y_train))[:sample], random.permutation(len(data.y_test))[:TEST_SAMPLE]
        data = Tables(data.x_train[train], data.y_train[train], data.x_test[test], data.y_test[test])
    result, seconds = with_cpu_seconds(score, learner, data, 0)
    return {"accuracy": result.accuracy, "seconds": seconds}


def clustered(path, kind):
    train = load(path).train
    if kind == "pixels":
        model, training = unreduced(train.inputs), 0
    else:
        model, training = with_cpu_seconds(fit_reducer, train.inputs, None, AUTOENCODERS[kind])
    fitted, seconds = with_cpu_seconds(kmeans, outputs(model, train.inputs), len(load(path).classes), 0)
    return {**agreement(train.labels, fitted.labels_), "seconds": seconds, "training": training}


def cell(percent, seconds):
    return f"{percent:.1f} ({seconds:.{1 if seconds >= 1 else 2}f} s)"


def learner_cell(path, work, method, learner, sample):
    sample = sample if is_slow(path.name, method, learner) else 0
    run = remembered(work, f"{method}-{learner}-{sample or 'all'}", learned, path, method, learner, sample)
    return cell(100 * run["accuracy"], run["seconds"]) + " †" * bool(sample)


def learner_rows(path, work, sample):
    for method in METHODS:
        cells = [learner_cell(path, work, method, learner, sample) for learner in LEARNERS]
        seconds = remembered(work, method, reduction, path, method)["seconds"]
        yield [method if method == "pixels" else f"{method} ({seconds:.1f} s)", *cells]
        if paper := PAPER_LEARNERS.get((path.name, method)):
            yield [f"paper: {method}", *(cell(*entry) if entry else "gave up" for entry in paper)]


def kmeans_row(kind, options, names):
    row = [kind]
    for name in names:
        run = remembered(options.work / name, f"kmeans-on-{kind}", clustered, options.data / name, kind)
        row += [cell(100 * run["nmi"], run["seconds"]), f"{run['training']:.0f} s" if run["training"] else ""]
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each set")
    parser.add_argument("--work", type=Path, required=True, help="where finished rows are kept")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--sample", type=int, default=3000, help="training pictures for the cells marked †; 0 for all")
    parser.add_argument("--kinds", nargs="+", choices=AUTOENCODERS, default=("multilayer", "deep", "neighbour"))
    options = parser.parse_args()

    for name in options.sets:
        rows = list(learner_rows(options.data / name, options.work / name, options.sample))
        print_table(f"{name}: test accuracy on pixels and on {DIMS} dimensions", ["inputs", *LEARNERS], rows)
    if names := [name for name in options.sets if name in PAPER_KMEANS]:
        rows = [kmeans_row(kind, options, names) for kind in ("pixels", *options.kinds)]
        for inputs in "pixels", "auto-encoder":
            rows.append(
                [f"paper: {inputs}", *(text for name in names for text in (cell(*PAPER_KMEANS[name][inputs]), ""))]
            )
        headings = ["inputs", *(heading for name in names for heading in (name, "training"))]
        print_table("k-means on the training pictures: NMI", headings, rows)


if __name__ == "__main__":
    with threads.limited(1), threadpool_limits(1):
        main()
