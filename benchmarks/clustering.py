"""Clustering against UMAP + k-means, and labelling against naming pictures at random.

Times are CPU seconds on one thread, from pictures in memory to clusters, without imports and compilation.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from remembered import print_table, remembered, with_cpu_seconds
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from pixhop import threads
from pixhop.cluster.clustering import cluster
from pixhop.data.loading import load_dataset
from pixhop.inference import outputs
from pixhop.label.labelling import DOUBTFUL, Atlas
from pixhop.reduce.agreement import agreement
from pixhop.reduce.inputs import unreduced

WITH_UMAP = ("mnist", "fashion-mnist")
SETS = (*WITH_UMAP, "meter-digits", "omniglot", "eurosat")
ASK, RANDOM_DRAWS = 100, 5

load = cache(load_dataset)


def clustered(path, method, seed):
    train, k = load(path).train, len(load(path).classes)
    cluster(train.inputs.take(slice(300)), 2, method, seed)
    clustering, seconds = with_cpu_seconds(cluster, train.inputs, k, method, seed)
    return {**agreement(train.labels, clustering.clusters), "seconds": seconds}


def umap_kmeans(path):
    import numba
    from umap import UMAP

    def run(rows):
        return KMeans(len(load(path).classes), n_init=10, random_state=0).fit_predict(UMAP().fit_transform(rows))

    numba.set_num_threads(1)
    train = load(path).train
    pixels = outputs(unreduced(train.inputs), train.inputs)
    UMAP(n_epochs=11).fit(pixels[:5000])  # enough rows to compile its approximate search
    clusters, seconds = with_cpu_seconds(run, pixels)
    return {**agreement(train.labels, clusters), "seconds": seconds}


def labelled(path, seed):
    train = load(path).train
    atlas, seconds = with_cpu_seconds(Atlas.of, train.inputs, ASK, seed)

    def accuracy(rows):
        return float(np.mean(atlas.spread(rows, train.labels[rows]).guesses == train.labels))

    picked, random = atlas.worth_naming(), np.random.default_rng(seed)
    spread = atlas.spread(picked, train.labels[picked])
    sure = spread.confidences >= DOUBTFUL
    return {
        "picked": accuracy(picked),
        "random": np.mean([accuracy(random.choice(len(train), ASK, replace=False)) for _ in range(RANDOM_DRAWS)]),
        "second": accuracy(np.r_[picked, atlas.doubtful(spread, ASK)]),
        "doubtful": np.mean(~sure),
        "sure": np.mean((spread.labels == train.labels)[sure]),
        "seconds": seconds,
    }


def percent(runs, key, extremes=False):
    values = [100 * run[key] for run in runs]
    return f"{np.mean(values):.1f}" + (f" ({min(values):.1f} to {max(values):.1f})" if extremes else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each set")
    parser.add_argument("--work", type=Path, required=True, help="where finished rows are kept")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    clustering, labelling, seeds = [], [], range(options.seeds)
    for name in options.sets:
        path, work = options.data / name, options.work / name
        methods = {
            "spectral": [remembered(work, f"spectral-{seed}", clustered, path, "spectral", seed) for seed in seeds],
            "kmeans": [remembered(work, "kmeans-0", clustered, path, "kmeans", 0)],
        }
        if name in WITH_UMAP:
            methods["UMAP + k-means"] = [remembered(work, "umap", umap_kmeans, path)]
        for method, runs in methods.items():
            seconds = f"{np.mean([run['seconds'] for run in runs]):.1f}"
            clustering.append([name, method, percent(runs, "nmi", len(runs) > 1), percent(runs, "accuracy"), seconds])
        runs = [remembered(work, f"label-{seed}", labelled, path, seed) for seed in seeds]
        others = (percent(runs, key) for key in ("random", "second", "doubtful", "sure"))
        labelling.append([name, percent(runs, "picked", len(runs) > 1), *others])

    print_table("Clustering", ["set", "method", "NMI", "matched accuracy", "seconds"], clustering)
    headings = ["set", f"{ASK} picked", f"{ASK} at random", "after a second pass", "doubtful", "right if not doubtful"]
    print_table("Labelling: percent that come out right", headings, labelling)


if __name__ == "__main__":
    with threads.limited(1), threadpool_limits(1):
        main()
