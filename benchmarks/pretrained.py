"""--pretrained against the same network in PyTorch, under a budget, and without labels.

    python benchmarks/pretrained.py DATA_FOLDER [--parts race features sizes chip unlabelled]

It needs PyTorch and the hub's weights, and `chip` needs the ARM cross compiler and QEMU. Times run from pictures in
memory to a finished model, without imports and with the kernels cached. The peer's weights are loaded before its clock
starts, and ours after.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from remembered import print_table

from pixhop import PixHopClassifier, inference
from pixhop.data.loading import load_dataset
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import pretrained_stages
from pixhop.learn.pipeline import train
from pixhop.model import extraction
from pixhop.options import Options
from pixhop.spreadsheet import write_csv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from toolchains import add_to_selftest, exported, on_cortex

PEER_SIDES = {"flowers": 160, "trashnet": 160, "eurosat": 96}
SETS = (*PEER_SIDES, "meter-digits", "omniglot", "cifar-10")
RUNS = 3
dataset = cache(load_dataset)


def prepared(split, side):
    return split.inputs.prepared(split.inputs.preparation(side, side))


def timed(function, *arguments):
    time.sleep(0.2)  # PyTorch's threads spin for a while after their last task
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def percent(right):
    return f"{100 * np.mean(right):.1f}"


def accuracy(model, data):
    return percent(inference.outputs(model, data.test.inputs).argmax(axis=1) == data.test.labels)


def race(data):
    """At the peer's size: the medians of runs in turn."""
    from mobilenet_peer import Peer

    side, labels = PEER_SIDES[data.name], data.train.labels
    pixels, unseen = prepared(data.train, side), prepared(data.test, side)
    contenders = *(PixHopClassifier(pretrained=True, size=side, unknown=each) for each in (True, False)), Peer()
    for each in contenders:
        each.fit(pixels[::16].copy(), labels[::16].copy())  # loads the kernels
    runs = [[timed(each.fit, pixels, labels)[1] for each in contenders] for _ in range(RUNS)]
    ours, plain, peers = np.median(runs, axis=0)
    own, peer = (percent(each.predict(unseen) == data.test.labels) for each in contenders[::2])
    times = {"seconds": f"{ours:.2f}", "peer's seconds": f"{peers:.2f}", "ratio": f"{ours / peers:.2f}"}
    times["ratio without unknown"] = f"{plain / peers:.2f}"
    return {"side": side, "accuracy": own, "peer's accuracy": peer, **times}


def features(data):
    """The share of the variance of the peer's features that ours explain, on pictures that did not calibrate them."""
    from mobilenet_peer import POOLED, Peer

    few = data.train.take(np.random.default_rng(0).permutation(len(data.train))[:232])
    pixels = prepared(few, PEER_SIDES[data.name])
    stages = pretrained_stages(mobilenet.load(True), pixels[:32], dict.fromkeys(POOLED, 1), "nothing")
    tables = extraction.features(stages, pixels[32:]), Peer().features(pixels[32:]).numpy()
    ours, peers = (table - table.mean(axis=0) for table in tables)
    explained = ((ours * peers).sum(axis=0) ** 2 / ((ours**2).sum(axis=0) + 1e-9)).sum() / (peers**2).sum()
    assert explained > 0.8, "the integer network has strayed from the one in floats"
    return {"variance explained": percent(explained)}


def sizes(data):
    """With everything left to pixhop."""
    (model, _), seconds = timed(train, data.train, data.classes, Options(pretrained=True))
    chosen = {"size": "x".join(map(str, model.input_shape[1::-1])), "cut": model.settings.get("cut", "own hops")}
    return {**chosen, "accuracy": accuracy(model, data), "seconds": f"{seconds:.1f}"}


def chip(data):
    """In 512 KiB of flash and 192 KiB of RAM, on an emulated Cortex-M4."""
    model = train(data.train, data.classes, Options(pretrained=True, max_flash=512 << 10, max_ram=192 << 10)).model
    with tempfile.TemporaryDirectory() as build:
        folder = exported(model, Path(build, "c"))
        add_to_selftest(model, folder, data.test.inputs.take([0, 1]).prepared(model.preparation))
        real = on_cortex(folder, Path(build))
    assert not real.selftest_failures
    costs = {"flash": real.flash_bytes, "RAM": real.ram_bytes, "instructions": real.instructions}
    return {"side": model.input_shape[0], "cut": model.settings.get("cut"), "accuracy": accuracy(model, data), **costs}


def command(*arguments):
    """What `pixhop` prints with --json."""
    line = [sys.executable, "-m", "pixhop", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def labelled(folder, seed):
    """The share of the pictures that come out right, if the 100 that it asks about get their folders' names."""

    def rows(path):
        return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))

    with tempfile.TemporaryDirectory() as work:
        names = Path(command("label", folder, "-o", work, "--pretrained", "--seed", seed)["names"])
        write_csv(names, [("path", "label"), *((row["path"], Path(row["path"]).parent.name) for row in rows(names))])
        manifest = rows(Path(command("label", "--apply", work)["manifest"]))
    return [row["label"] == Path(row["path"]).parent.name for row in manifest]


def unlabelled(data):
    """The commands `cluster` and `label`, for three seeds."""
    folder, seeds = Path(data.train.inputs.names[0]).parents[1], range(RUNS)
    runs = [command("cluster", folder, "-k", len(data.classes), "--pretrained", "--seed", seed) for seed in seeds]
    return {
        "NMI": " ".join(percent(run["nmi"]) for run in runs),
        "seconds": f"{np.median([run['seconds'] for run in runs]):.1f}",
        "labelled": " ".join(percent(labelled(folder, seed)) for seed in seeds),
    }


PARTS = {race: PEER_SIDES, features: PEER_SIDES, sizes: SETS, chip: ["flowers"], unlabelled: PEER_SIDES}


def main():
    names = [part.__name__ for part in PARTS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds a folder for each set")
    parser.add_argument("--parts", nargs="*", default=names, choices=names)
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    asked = parser.parse_args()
    for part, sets in PARTS.items():
        if part.__name__ in asked.parts and (wanted := [name for name in sets if name in asked.sets]):
            rows = [{"set": name, **part(dataset(str(asked.data / name)))} for name in wanted]
            print_table(part.__doc__, rows[0], map(dict.values, rows))


if __name__ == "__main__":
    main()
