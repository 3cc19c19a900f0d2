"""PCA and an SVM on the pixels: what the same pictures give to the usual first try."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from pixhop.arrays import Floats, Integers
from pixhop.data.dataset import Split
from pixhop.model.preparation import Preparation
from pixhop.sources.sampling import stratified

MOST_PICTURES = 5000  # to fit and to score: an SVM's time grows with their square
MOST_SIDE = 32
COMPONENTS = 50
_MOST_VOTES = 200_000  # scored pictures times classes, as every pair of classes has an SVM


@dataclass(frozen=True, eq=False)
class Baseline:
    accuracy: float
    n_train: int
    scored_rows: Integers


def fit_baseline(train: Split, scored: Split, preparation: Preparation, seed: int) -> Baseline | None:
    """None if the training pictures give it nothing to tell apart."""
    assert train.labels is not None and scored.labels is not None
    small = replace(preparation, height=min(preparation.height, MOST_SIDE), width=min(preparation.width, MOST_SIDE))
    fitted_rows = np.flatnonzero(stratified(train.labels, MOST_PICTURES, seed))
    table, labels = _table(train, fitted_rows, small), train.labels[fitted_rows]
    classes = len(np.unique(labels))
    if classes < 2 or (table == table[0]).all():
        return None
    rng = np.random.default_rng(seed)
    scored_rows = np.sort(rng.permutation(len(scored))[: min(MOST_PICTURES, _MOST_VOTES // classes)])
    reduction = PCA(min(COMPONENTS, *table.shape), svd_solver="randomized", random_state=seed)
    pipeline = make_pipeline(reduction, SVC(C=10)).fit(table, labels)
    accuracy = pipeline.score(_table(scored, scored_rows, small), scored.labels[scored_rows])
    return Baseline(float(accuracy), len(fitted_rows), scored_rows)


def _table(split: Split, rows: Integers, preparation: Preparation) -> Floats:
    return split.inputs.take(rows).prepared(preparation).reshape(len(rows), -1) / np.float32(255)
