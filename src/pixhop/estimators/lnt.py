"""The least-squares normal transform, as a scikit-learn transformer."""

from functools import partial
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pixhop import threads
from pixhop.arrays import Array
from pixhop.errors import check_choice, require
from pixhop.estimators.parameters import check_count, seed_of
from pixhop.estimators.tables import FLOATS, measurements, numbered, precise_rows
from pixhop.learn.features.lnt import NormalEquations, Regression, SplitLnt, class_splits
from pixhop.learn.features.subclasses import Subclasses
from pixhop.learn.ridge import GroupSums

Target: TypeAlias = Literal["auto", "classes", "continuous"]


class LNT(TransformerMixin, BaseEstimator):
    """Generate one feature for each split of the classes in two: the least-squares estimate of a row's side.

    Continuous targets get one feature each: their least-squares estimate.

    Parameters
    ----------
    rank : int, optional
        Truncate the filters' SVD to this rank. Without sub-classes they have a rank of classes - 1 at most.
    max_splits : int
        Of more splits than this, a seeded sample is taken. Ten classes have 511.
    max_inputs : int, optional
        Read only this many columns, those that matter most.
    subclasses : int
        Also cut each class into up to this many sub-classes by k-means, and generate a feature for each.
    alpha : float, optional
        The ridge penalty, on standardised columns and the mean squared error. By default generalised cross-validation
        chooses it.
    target : "auto", "classes" or "continuous"
        What y holds. "auto" takes it for classes unless it has fractions, so whole measurements need "continuous".
    passthrough : bool
        Put the given columns before the generated ones.
    random_state : int, RandomState or None

    Attributes
    ----------
    alpha_ : the penalty that was used
    continuous_ : whether y was taken for continuous targets; if so, the next three are empty
    classes_ : the labels
    splits_ : splits x classes, true for the classes whose target is 1
    subclass_owners_ : each sub-class's place in `classes_`
    factors_ : what is stored and applied: (X[:, columns] - mean) @ projection @ mixing + shares
    components_, intercept_ : the same as a dense features x columns matrix and a bias, worked out when asked for
    """

    continuous_: bool
    equations_: Any  # the running sums: NormalEquations, or the Moments of columns and continuous targets together

    def __init__(
        self,
        rank: int | None = None,
        *,
        max_splits: int = 512,
        max_inputs: int | None = None,
        subclasses: int = 0,
        alpha: float | None = None,
        target: Target = "auto",
        passthrough: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rank = rank
        self.max_splits = max_splits
        self.max_inputs = max_inputs
        self.subclasses = subclasses
        self.alpha = alpha
        self.target = target
        self.passthrough = passthrough
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        table, y = self._checked(X, y, first=True)
        if self.continuous_:
            return self._with_values(table, y, first=True)
        self.classes_, labels = numbered(y)
        rows, groups = precise_rows(table, labels), len(self.classes_)
        with threads.serial_blas():
            if self.subclasses:
                deviations = table.std(axis=0, dtype=np.float64)
                found = Subclasses.fit(rows, self.subclasses, self._seed, 1 / np.where(deviations, deviations, 1))
                rows, groups = precise_rows(table, np.concatenate(list(rows.each(found.assign)))), len(found)
                self.subclass_owners_ = found.owners
            self.equations_ = rows.reduce(partial(NormalEquations.of, groups))
            return self._solved_for_classes()

    @available_if(lambda self: not self.subclasses)
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add a batch. The result is that of one `fit` on all the batches so far; new classes may come at any time."""
        first = not hasattr(self, "equations_")
        table, y = self._checked(X, y, first)
        if self.continuous_:
            return self._with_values(table, y, first)
        named = [y] + ([] if classes is None else [classes]) + ([] if first else [self.classes_])
        known, _ = numbered(np.concatenate([y[:1], unique_labels(*named)]), least=1)
        with threads.serial_blas():
            equations = precise_rows(table, np.searchsorted(known, y)).reduce(partial(NormalEquations.of, len(known)))
            if not first:
                places = (known[:, None] == self.classes_).astype(np.intp)
                groups = GroupSums(places @ self.equations_.groups.counts, places @ self.equations_.groups.sums)
                equations += NormalEquations(self.equations_.moments, groups)
            self.classes_, self.equations_ = known, equations
            return self._solved_for_classes() if len(known) > 1 else self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self, "factors_")
        table = validate_data(self, X, dtype=FLOATS, reset=False)
        columns, mean, projection, mixing, shares = self.factors_
        given = table.shape[1] if self.passthrough else 0
        out = np.empty((len(table), given + len(shares)), table.dtype)
        out[:, :given] = table[:, :given]
        for span in threads.spans(len(table), 256):
            out[span, given:] = (table[span].take(columns, axis=1) - mean) @ projection @ mixing + shares
        return out

    @property
    def components_(self) -> Array:
        dense = np.zeros((len(self.factors_.shares), self.n_features_in_))
        dense[:, self.factors_.columns] = (self.factors_.projection @ self.factors_.mixing).T
        return dense

    @property
    def intercept_(self) -> Array:
        return self.factors_.shares - self.factors_.mean @ self.factors_.projection @ self.factors_.mixing

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """lnt_cat+dog sets those classes against the rest, and lnt_cat#2 one sub-class. lnt_y0 estimates a target."""
        check_is_fitted(self, "factors_")
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        owners = self.subclass_owners_
        names = ["+".join(map(str, self.classes_[split])) for split in self.splits_]
        names += [f"{self.classes_[owner]}#{place - owners.searchsorted(owner)}" for place, owner in enumerate(owners)]
        if self.continuous_:
            names = [f"y{number}" for number in range(len(self.factors_.shares))]
        return np.array([*(given if self.passthrough else ()), *(f"lnt_{name}" for name in names)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any, y: Any, first: bool) -> tuple[Array, Array]:
        check_count(self.rank, "rank", optional=True)
        check_count(self.max_splits, "max_splits")
        check_count(self.max_inputs, "max_inputs", optional=True)
        check_count(self.subclasses, "subclasses", 0)
        require(self.alpha is None or 0 < self.alpha < np.inf, f"alpha must be above 0, not {self.alpha!r}")
        check_choice(self.target, Target, "target")
        table, y = validate_data(self, X, y, dtype=FLOATS, reset=first, multi_output=True)
        fractions = self.target == "auto" and type_of_target(y).startswith("continuous")
        if first:
            self._seed, self.subclass_owners_ = seed_of(self.random_state), np.zeros(0, np.intp)
            self.continuous_ = fractions or self.target == "continuous"
        if self.continuous_:
            require(not self.subclasses, "subclasses needs classes, and y is continuous")
            return table, measurements(y).reshape(len(y), -1)
        require(not fractions, 'y has fractions, but an earlier batch was taken for classes: set target="continuous"')
        return table, column_or_1d(y, warn=True)

    def _with_values(self, table: Array, values: Array, first: bool) -> Self:
        """Add rows that have continuous targets to the sums, and solve."""
        width, count = table.shape[1], values.shape[1]
        require(first or width + count == len(self.equations_.mean), "y has another width than in earlier batches")
        with threads.serial_blas():
            joint = precise_rows(table).map(lambda batch: np.hstack([batch.x, values[batch.ids]])).moments()
            self.equations_ = joint if first else self.equations_ + joint
            self.classes_, self.splits_ = np.zeros(0), np.zeros((0, 0), bool)
            return self._solved(Regression.of(self.equations_, width), np.eye(count))

    def _solved_for_classes(self) -> Self:
        self.splits_, owners = class_splits(len(self.classes_), self.max_splits, self._seed), self.subclass_owners_
        targets = np.vstack([self.splits_[:, owners], np.eye(len(owners))]) if len(owners) else self.splits_
        return self._solved(self.equations_.regression(), targets)

    def _solved(self, regression: Regression, targets: Array) -> Self:
        plan = SplitLnt(penalty=self.alpha, rank=self.rank, inputs=self.max_inputs)
        self.factors_, self.alpha_ = plan.solve(regression, targets)
        return self
