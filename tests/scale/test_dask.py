"""On real scheduler and worker processes, all on loopback."""

import json
import os
import pickle
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client
from PIL import Image
from scale.small import X, at_stage, train_small, y
from sklearn.base import clone

import pixhop
from pixhop import PixHopClassifier, PixhopError, dask_cluster, dask_connection
from pixhop.cli.app import run
from pixhop.learn.features.dft import dft_losses
from pixhop.learn.features.lnt import NormalEquations
from pixhop.sources.sharding import ShardedSource
from pixhop.sources.source import Source

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, []
        self.scheduler = self.start("scheduler", "--port", "0")
        self.client = stack.enter_context(Client(scheduler_file=folder / "s.json", set_as_default=False, timeout=600))
        self.address = self.client.scheduler.address

    def start(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--scheduler-file", "s.json"]
        process = subprocess.Popen([*command, *LOOPBACK, *arguments], cwd=self.folder, stderr=subprocess.DEVNULL)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def with_workers(self, count):
        while len(self.workers) < count:
            self.workers.append(self.start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", "."))
        self.client.wait_for_workers(count, 600)
        return self

    def kill_worker(self):
        self.workers[0].kill()
        self.workers.pop(0).wait()


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with ExitStack() as stack:
        yield Processes(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def two(processes, monkeypatch):
    train_small(monkeypatch)
    return processes.with_workers(2)


def assert_same_answers(classifier):
    np.testing.assert_allclose(classifier.predict_proba(X), PixHopClassifier().fit(X, y).predict_proba(X), atol=1e-3)


def test_statistics_equal_those_of_one_process(two):
    table = X.reshape(len(X), -1).astype(np.float64)
    alone = sum((Source.of(table[rows], y[rows]) for rows in np.split(np.arange(900), 36)), Source(()))
    spread = ShardedSource(alone.parts, dask_cluster.Cluster(two.client)).kept()
    held = two.client.who_has([part.shard for part in spread.parts])
    assert len({worker for workers in held.values() for worker in workers}) == 2
    for source in spread, ShardedSource(alone.parts * 4, spread.cluster):
        moments = source.reduce(partial(NormalEquations.of, 10)).moments
        assert moments.count == len(source)
        np.testing.assert_allclose(moments.covariance, np.cov(table.T, bias=True), atol=1e-9)
    np.testing.assert_array_equal(dft_losses(spread.where(y > 2), 10), dft_losses(alone.where(y > 2), 10))


def test_the_classifier_takes_dask_arrays(two):
    unknown_lengths = da.from_array(np.r_[X, X[:9]] / 255, (200, 4, 8))[da.arange(909, chunks=200) < 900]
    classifier = clone(PixHopClassifier(client=two.client)).fit(unknown_lengths, da.from_array(y, 300))
    assert classifier.client is two.client and classifier.model_.preparation.white == 1
    assert_same_answers(classifier)
    copy = pickle.loads(pickle.dumps(classifier))
    assert copy.client is None
    for each in classifier, copy:
        np.testing.assert_array_equal(each.predict_proba(da.from_array(X[:120], 70)), copy.predict_proba(X[:120]))


def test_workers_read_a_class_sorted_folder_themselves(two, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for number, (picture, label) in enumerate(zip(X[:300], y, strict=False)):
        (tmp_path / f"data/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(f"data/{label}/{number}.png")
    (tmp_path / "data/3/bad.png").touch()

    def outcome(*extra):
        codes = run(["train", "data", "--json", *extra]), run(["predict", "data.pixhop", "data", "--json", *extra])
        trained, *rows = map(json.loads, capsys.readouterr().out.splitlines())
        return codes, trained["accuracy"], trained["problems"], [(row["path"], row["label"]) for row in rows]

    alone, opened, decoded = outcome(), [], pixhop.data.decoding.decoded
    monkeypatch.setattr("pixhop.data.decoding.decoded", lambda file, side: opened.append(file.path) or decoded(file))
    assert outcome("--dask", two.address) == alone and alone[0] == (0, 1)
    assert opened == ["data/3/bad.png"]


def test_a_workers_error_arrives_as_it_is(two):
    with pytest.raises(PixhopError, match="not a picture"):
        PixHopClassifier(client=two.address).fit([__file__] * 4, [0, 1, 0, 1])


@pytest.mark.parametrize("stage", ["Extracting features", "Fitting the head"])
def test_a_killed_worker_changes_nothing(two, monkeypatch, stage):
    waiting = at_stage(monkeypatch, stage, two.kill_worker)
    classifier = PixHopClassifier(client=two.address).fit(X, y)
    assert not waiting
    assert_same_answers(classifier)


def test_losing_every_worker_and_then_the_scheduler_is_an_error(processes, monkeypatch):
    train_small(monkeypatch)
    monkeypatch.setattr(dask_cluster, "PATIENCE_SECONDS", 0)
    processes.with_workers(1)
    at_stage(monkeypatch, "Extracting features", lambda: [processes.kill_worker() for _ in list(processes.workers)])
    with pytest.raises(PixhopError, match="has no workers"):
        PixHopClassifier(client=processes.address).fit(X, y)
    monkeypatch.setattr(dask_cluster, "PATIENCE_SECONDS", 600)
    at_stage(monkeypatch, "Preparing pictures", processes.scheduler.kill, step=0)
    with pytest.raises(PixhopError, match="lost the connection"):
        PixHopClassifier(client=processes.address).fit(X, y)


def test_an_unreachable_scheduler_is_one_line(monkeypatch, capfd, tmp_path):
    monkeypatch.setattr(dask_connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert run(["train", "digits", "--dask", address, "-o", str(tmp_path / "m")]) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in line


def test_a_local_cluster_listens_on_loopback_only_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    me, environment = psutil.Process(), {name: value for name, value in os.environ.items() if "DASK" not in name}
    before = set(me.children(recursive=True))
    with pixhop.threads.limited(1), dask_connection.connected("local") as cluster:
        assert list(cluster.each(abs, [-1, 2])) == [1, 2]
        assert list(cluster.each(os.getenv, ["OMP_NUM_THREADS"])) == ["1"]
        assert {name: value for name, value in os.environ.items() if "DASK" not in name} == environment
        workers = [child for child in set(me.children(recursive=True)) - before if child.net_connections()]
        sockets = [each for process in [me, *workers] for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert len(workers) == 1 and not workers[0].is_running()
