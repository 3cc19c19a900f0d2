"""How training grows with the pictures, and with the workers of a Dask cluster.

    python benchmarks/scale.py DATA --work DIR [--only size folder cluster]

DATA holds the folders mnist and fashion-mnist. Sets of 600,000 are those with nine distorted copies of each picture.
They and every finished step are kept in DIR, which takes 3 GB, so the command goes on where it was stopped.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from PIL import Image
from remembered import print_table, remembered

FILES = 500_000
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def made(path, make, *arguments):
    """Made in a process of its own, as a child's peak memory starts from its parent's."""
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(make, (draft, *arguments))
        draft.rename(path)
    return path


def write_tenfold(path, original):
    from pixhop.data.loading import load_dataset
    from pixhop.learn.augmentation import Distortion
    from pixhop.model.preparation import Preparation
    from pixhop.sources.source import Batch

    data, grey = load_dataset(original), Preparation(height=28, width=28, channels=1)
    train = Batch(data.train.inputs.prepared(grey), data.train.labels, np.arange(len(data.train)))
    copies = [Distortion(bend=0.1, shift=0.05)(key << 32, (28, 28), train) for key in range(9)]
    test = {"x_test": data.test.inputs.prepared(grey), "y_test": data.test.labels}
    np.savez(path, x_train=np.concatenate([train.x, *copies]), y_train=np.tile(train.y, 10), **test)


def write_folder(folder, tenfold):
    with np.load(tenfold) as arrays:
        for split in "train", "test":
            pictures, labels = arrays[f"x_{split}"][:FILES], arrays[f"y_{split}"][:FILES]
            for label in np.unique(labels):
                (folder / split / str(label)).mkdir(parents=True, exist_ok=True)
            for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
                Image.fromarray(picture[..., 0]).save(f"{folder}/{split}/{label}/{number}.png", compress_level=1)


def command(data, *options):
    """One `pixhop train`, from the start of its process to its end."""
    with tempfile.TemporaryDirectory() as folder:
        program = "from pixhop.cli.app import main; main()"
        arguments = [sys.executable, "-c", program, "train", data, "-o", f"{folder}/m", "--json", *options]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return {"pictures": result["n_train"], "accuracy": result["accuracy"], "cpu": sum(usage[:2]), "peak": peak}


@contextmanager
def dask_processes(workers):
    from distributed import Client

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        worker = ["worker", "--nthreads", "1", "--memory-limit", "0", "--no-nanny", "--local-directory", "."]
        for role, *options in [["scheduler", "--port", "0"], *[worker] * workers]:
            arguments = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--scheduler-file", "s", *LOOPBACK]
            one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as a nanny would set it
            process = subprocess.Popen([*arguments, *options], cwd=folder, env=one_thread, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
        client = stack.enter_context(Client(scheduler_file=f"{folder}/s", timeout=300))
        client.wait_for_workers(workers)
        yield client


def on_cluster(data, workers):
    """Training alone, on workers that have run pixhop before."""
    from dask.sizeof import sizeof
    from distributed import get_task_stream

    from pixhop import dask_cluster, dask_connection
    from pixhop.data.loading import load_dataset
    from pixhop.learn.pipeline import import_libraries, train
    from pixhop.options import Options
    from pixhop.report.evaluation import evaluate

    sent, received, result = [], [], dask_cluster.Cluster.result

    def counted_result(self, future):
        received.append(sizeof(value := result(self, future)))
        return value

    def counted_submit(function, packed, *needs, key):
        sent.append(len(packed))
        return submit(function, packed, *needs, key=key)

    with dask_processes(workers) as client, dask_connection.connected(client) as cluster:
        dataset, submit = load_dataset(data, cluster=cluster), client.submit
        import_libraries(Options())
        train(dataset.train.take(slice(300)), dataset.classes, Options(preset="fast"), cluster=cluster)
        with (
            mock.patch.object(dask_cluster.Cluster, "result", counted_result),
            mock.patch.object(client, "submit", counted_submit),
            get_task_stream(client) as stream,
        ):
            start, cpu, traffic = time.perf_counter(), time.process_time(), loopback_bytes()
            model = train(dataset.train, dataset.classes, Options(), cluster=cluster).model
            seconds, cpu, traffic = time.perf_counter() - start, time.process_time() - cpu, loopback_bytes() - traffic
    spans = sorted((step["start"], step["stop"]) for task in stream.data for step in task["startstops"])
    return {
        "pictures": len(dataset.train), "accuracy": evaluate(model, dataset.test).accuracy, "seconds": seconds,
        "serial": seconds - covered(spans), "work": sum(stop - start for start, stop in spans), "cpu": cpu,
        "tasks": len(sent), "sent": sum(sent), "received": sum(received), "traffic": traffic,
    }  # fmt: skip


def loopback_bytes():
    return sum(nic.bytes_sent for name, nic in psutil.net_io_counters(pernic=True).items() if name in ("lo", "lo0"))


def covered(spans):
    """The time in which at least one of some sorted spans is running."""
    total = end = 0
    for start, stop in spans:
        total, end = total + max(stop - max(start, end), 0), max(end, stop)
    return total


def print_commands(title, results):
    headings = "Run", "Pictures", "Accuracy", "CPU seconds", "Peak MiB"
    cells = "{pictures:,}", "{accuracy:.2%}", "{cpu:.1f}", "{peak:,.0f}"
    print_table(title, headings, ([name, *(cell.format(**row) for cell in cells)] for name, row in results.items()))


def print_cluster(results):
    headings = "Pictures", "Workers", "Accuracy", "Seconds", "Serial", "Tasks", "MB sent", "MB received", "MB in all"
    rows = [
        [f"{row['pictures']:,}", workers, f"{row['accuracy']:.2%}", f"{row['seconds']:.1f}"]
        + [f"{row['serial']:.1f} s, {row['serial'] / row['seconds']:.0%}", row["tasks"]]
        + [f"{row[key] / 1e6:,.0f}" for key in ("sent", "received", "traffic")]
        for workers, row in results
    ]
    print_table("Fashion-MNIST on a cluster", headings, rows)


def main():
    steps = ["size", "folder", "cluster"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=steps, default=steps)
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    work.mkdir(parents=True, exist_ok=True)

    def tenfold(name):
        return made(work / f"{name}.npz", write_tenfold, data / name)

    if "size" in arguments.only:
        runs = {"small": [data / "mnist"], "ceiling": [data / "mnist", "--memory=750M"], "large": [tenfold("mnist")]}
        print_commands("MNIST", {name: remembered(work, name, command, *run) for name, run in runs.items()})
    if "folder" in arguments.only:
        folder = made(work / "folder", write_folder, tenfold("mnist"))
        print_commands("MNIST, --preset fast", {"folder": remembered(work, "folder", command, folder, "--preset=fast")})
    if "cluster" in arguments.only:
        runs = [(path, count) for path in (tenfold("fashion-mnist"), data / "fashion-mnist") for count in (1, 2)]
        print_cluster(
            [(count, remembered(work, f"{path.name}-{count}", on_cluster, path, count)) for path, count in runs]
        )


if __name__ == "__main__":
    main()
