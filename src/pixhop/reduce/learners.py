"""The learners that a comparison runs, with scikit-learn's defaults, and the process that lets one be stopped."""

import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pixhop.arrays import Floats, Integers
from pixhop.errors import PixhopError
from pixhop.reduce.agreement import agreement

LEARNERS: dict[str, Callable[[], Any]] = {
    "tree-gini": DecisionTreeClassifier,
    "tree-entropy": partial(DecisionTreeClassifier, criterion="entropy"),
    "sgd": SGDClassifier,
    "naive-bayes": GaussianNB,
    "svm-rbf": SVC,
    "svm-linear": partial(SVC, kernel="linear"),
    "svm-poly": partial(SVC, kernel="poly", coef0=1),
    "k-means": KMeans,
}


class Tables(NamedTuple):
    x_train: Floats
    y_train: Integers
    x_test: Floats
    y_test: Integers


class Score(NamedTuple):
    seconds: float  # to fit and then to predict
    accuracy: float | None = None  # None if it was stopped
    nmi: float | None = None  # k-means alone has one


def score(name: str, tables: Tables, seed: int) -> Score:
    learner = LEARNERS[name]()
    options = {"random_state": seed, "n_clusters": len(np.unique(tables.y_train))}
    learner.set_params(**{key: value for key, value in options.items() if key in learner.get_params()})
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        answers = learner.fit(tables.x_train, tables.y_train).predict(tables.x_test)
    seconds = time.perf_counter() - start
    if isinstance(learner, KMeans):
        return Score(seconds, **agreement(tables.y_test, answers))
    return Score(seconds, float(np.mean(answers == tables.y_test)))


def scores(names: Iterable[str], tables: Tables, seed: int, time_limit: float) -> Iterator[Score]:
    """One learner at a time, in another process: a learner that is deep in C can be stopped only by ending that."""
    worker = None
    try:
        for name in names:
            if worker is None:
                worker = _Worker(tables)
            try:
                yield worker.pool.submit(_score_kept, name, seed).result(time_limit)
            except TimeoutError:
                worker.stop()
                worker = None
                yield Score(time_limit)
    except BrokenProcessPool as error:
        worker = None
        raise PixhopError("a learner's process was ended, perhaps for lack of memory: try a smaller --size") from error
    finally:
        if worker:
            worker.stop()


class _Worker:
    def __init__(self, tables: Tables) -> None:
        # Spawned, as a fork would inherit locks that the threads of OpenMP and JAX hold.
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(1, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
        self.pid = self.pool.submit(_keep, tables).result()

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGTERM)
        self.pool.shutdown()


_kept: list[Tables] = []  # in the worker


def _keep(tables: Tables) -> int:
    _kept.append(tables)
    return os.getpid()


def _score_kept(name: str, seed: int) -> Score:
    return score(name, _kept[0], seed)
