"""The LNT paper's decision systems, as a scikit-learn classifier of tables."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pixhop import threads
from pixhop.arrays import Array, Floats
from pixhop.data.splitting import held_out
from pixhop.errors import check_choice, require
from pixhop.estimators.parameters import check_count, seed_of
from pixhop.estimators.tables import check_width, numbered
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.cascade import CascadePlan, RoundPlan
from pixhop.learn.presets import paper
from pixhop.model.heads.classifier import entropy
from pixhop.model.model import Model
from pixhop.options import LntKind
from pixhop.sources.source import Source


class TwoRoundClassifier(ClassifierMixin, BaseEstimator):
    """Boosted trees on the given features. Rows that they are unsure of go on to trees that see LNT features too.

    X is a table, such as `PixelHop` gives. `PixHopClassifier(preset="paper")` is the whole system, from pictures.

    Parameters
    ----------
    rounds : 1 or 2
        With 1, every row goes through the LNT and one set of trees. With `lnt="none"` too, that is the baseline.
    lnt : "none", "basic" or "low-rank"
    c1 : float
        The fraction of the training rows, the hardest, that round two learns from.
    c2 : float
        The fraction of unseen rows that should go to round two.
    max_depth, n_estimators : int, or a pair for the two rounds
        `n_estimators` is a ceiling on the boosting iterations: they stop when held-out rows show no more gain.
    learning_rate : float
    validation_fraction : float, optional
        Of the rows, held out to stop boosting, calibrate it and place the gate. By default 15%, or 3,000 if fewer.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns
    gate_ : the entropy of round one's answer, in nats, above which a row goes to round two
    history_ : the DFT losses of raw and generated features, and the validation error against the trees
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        rounds: int = 2,
        lnt: LntKind = "low-rank",
        *,
        c1: float = 0.8,
        c2: float = 0.3,
        max_depth: int | tuple[int, int] = 3,
        n_estimators: int | tuple[int, int] = 300,
        learning_rate: float = 0.3,
        validation_fraction: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rounds = rounds
        self.lnt = lnt
        self.c1 = c1
        self.c2 = c2
        self.max_depth = max_depth
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        require(getattr(X, "ndim", 2) <= 2, 'X is a table: for pictures, put PixelHop first or use preset="paper"')
        plan, seed = self._plan(), seed_of(self.random_state)
        table, y = validate_data(self, X, y, dtype=np.float32, order="C")
        if self.lnt != "none":
            check_width(table)
        classes, labels = numbered(y)
        held = held_out(labels, None, self.validation_fraction or paper.held_share(len(labels)), seed)
        rows = Source.of(table, labels)
        with threads.limited(self.n_jobs), threads.serial_blas():
            head, history, _ = plan.fit(rows.where(~held), rows.where(held) or None, tuple(classes.tolist()), seed)
        self.model_ = Model(table_width=table.shape[1], head=head)
        self.classes_, self.gate_, self.history_ = classes, head.gate, history
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._probabilities(self.model_, X)

    def predict(self, X: Any) -> Array:
        numbers = self.predict_proba(X).argmax(axis=1)
        return self.classes_[numbers]

    def is_hard(self, X: Any) -> Array:
        """For each row, whether it goes to round two."""
        check_is_fitted(self)
        head = self.model_.head
        first = self._probabilities(replace(self.model_, head=replace(head, rounds=head.rounds[:1])), X)
        return (entropy(first) > self.gate_) & (len(head.rounds) == 2)

    def _probabilities(self, model: Model, X: Any) -> Floats:
        with threads.limited(self.n_jobs):
            return model(validate_data(self, X, dtype=np.float32, reset=False))

    def _plan(self) -> CascadePlan:
        require(self.rounds in (1, 2), f"rounds must be 1 or 2, not {self.rounds!r}")
        check_choice(self.lnt, LntKind, "lnt")
        require(0 < self.c1 <= 1 and 0 <= self.c2 <= 1, "c1 and c2 are fractions: 20% is 0.2")
        require(self.validation_fraction is None or 0 < self.validation_fraction < 1, "validation_fraction is 0 to 1")
        require(0 < self.learning_rate <= 1, "learning_rate must be above 0 and up to 1")
        if self.rounds == 1:
            return CascadePlan(first=paper.round_plan(self.lnt, self._trees(0)))
        first, second = RoundPlan(trees=self._trees(0)), paper.round_plan(self.lnt, self._trees(1))
        return CascadePlan(first=first, second=second, hard_share=self.c1, gate_share=self.c2)

    def _trees(self, number: int) -> TreePlan:
        def own(name: str) -> int:
            value = getattr(self, name)
            value = value[number] if np.shape(value) == (2,) else value
            check_count(value, name)
            return int(value)

        return replace(paper.TREES, depth=own("max_depth"), iterations=own("n_estimators"), eta=self.learning_rate)
