"""The classifier, as scikit-learn expects one."""

import copy
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pixhop import dask_cluster, dask_connection, inference, threads
from pixhop.arrays import Array, Floats
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.data.lazy import computed
from pixhop.errors import require
from pixhop.estimators.inputs import pictures_for
from pixhop.estimators.parameters import remembered, seed_of, size_of, with_image_shape
from pixhop.estimators.tables import numbered
from pixhop.model import file
from pixhop.model.heads.classifier import Classifier
from pixhop.model.model import Model
from pixhop.options import LntKind, Options, PaperSet, Preset, variations


class PixHopClassifier(ClassifierMixin, BaseEstimator):
    """Classify pictures with a small convolutional network that is trained one layer at a time.

    X is a NumPy or Dask array of count x height x width [x channels], or a list of paths, PIL images or arrays of
    any sizes.

    Parameters
    ----------
    preset : "fast", "default", "accurate", "tiny" or "paper"
    size : int or (height, width), optional
        The size that pictures are brought to. By default it follows from the data.
    crop : bool
        Cut each picture's middle to that shape, where the default stretches the whole picture.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows.
    rounds, lnt : optional
        For the paper preset: 1 or 2 rounds, and an LNT of "none", "basic" or "low-rank".
    paper_set : "mnist", "fashion-mnist", "cifar-10" or "other", optional
        For the paper preset: whose settings to take from the paper's tables. By default, those for other data.
    max_flash, max_ram : int, optional
        Bytes that the exported C may take.
    max_instructions : int, optional
        Instructions that it may take for a picture on a Cortex-M4.
    vary : str or list of str, optional
        What may vary without changing the class: any of "exposure", "colour", "mirror" and "rotation", or "nothing".
        By default the data decides.
    memory : int, optional
        Bytes that `fit` may add to the process. Features that don't fit go to a temporary folder.
    client : distributed.Client, a scheduler's address or "local", optional
        The Dask cluster that fits, and that predicts for Dask arrays. A pickle leaves a Client out.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        preset: Preset = "default",
        *,
        size: int | tuple[int, int] | None = None,
        crop: bool = False,
        image_shape: tuple[int, ...] | None = None,
        rounds: int | None = None,
        lnt: LntKind | None = None,
        paper_set: PaperSet | None = None,
        max_flash: int | None = None,
        max_ram: int | None = None,
        max_instructions: int | None = None,
        vary: str | Sequence[str] | None = None,
        memory: int | None = None,
        client: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.size = size
        self.crop = crop
        self.image_shape = image_shape
        self.rounds = rounds
        self.lnt = lnt
        self.paper_set = paper_set
        self.max_flash = max_flash
        self.max_ram = max_ram
        self.max_instructions = max_instructions
        self.vary = vary
        self.memory = memory
        self.client = client
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Pictures with the same entry in `groups`, such as one video's frames, are validated on together."""
        from pixhop.learn.pipeline import train

        options = self._options()
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None")
        with threads.limited(self.n_jobs), dask_connection.connected(self.client, self.memory) as cluster:
            y, groups = (computed(column, cluster) for column in (y, groups))
            classes, labels = numbered(column_or_1d(y, warn=True))
            split = split_of(as_pictures(X, self.image_shape, cluster=cluster), labels, groups, cluster)
            model = train(split, tuple(classes.tolist()), options, cluster=cluster).model
        self.model_, self.classes_ = with_image_shape(model, self.image_shape), classes
        self._columns = np.arange(len(classes))
        return self

    def predict_proba(self, X: Any) -> Floats:
        if not hasattr(self, "model_"):  # asked first, as scikit-learn's check costs as much as a small model
            check_is_fitted(self)
        preparation = self.model_.preparation
        assert preparation
        if type(X) is np.ndarray and X.dtype == np.uint8 and preparation.white == 255:
            pixels = X[..., None] if X.ndim == 3 else X
            if pixels.shape == (1, *preparation.shape):
                return self.model_(pixels).take(self._columns, axis=1)
        client = self.client if dask_cluster.is_dask_array(X) else None
        with threads.limited(self.n_jobs), dask_connection.connected(client) as cluster:
            pictures = pictures_for(preparation, X, self.image_shape, cluster)
            return inference.outputs(self.model_, pictures, cluster).take(self._columns, axis=1)

    def predict(self, X: Any) -> Array:
        numbers = self.predict_proba(X).argmax(axis=1)
        return self.classes_[numbers]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `pixhop.load` and the command line."""
        check_is_fitted(self)
        file.save(self.model_, path)

    @classmethod
    def from_model(cls, model: Model[Classifier]) -> Self:
        """A fitted classifier, with the parameters that the model remembers."""
        assert model.preparation
        classifier = remembered(cls, model, crop=model.preparation.crop)
        # A model may list 2mm before 10mm, and scikit-learn's metrics assume that the columns are in sorted order.
        classifier.classes_, classifier._columns = np.unique(np.array(model.head.classes), return_index=True)
        return classifier

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": self.client if isinstance(self.client, str) else None}

    def __sklearn_clone__(self) -> Self:
        """A clone shares the client, as a connection cannot be copied."""
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(client=self.client)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.positive_only = True
        tags.input_tags.two_d_array = self.image_shape is not None
        return tags

    def _options(self) -> Options:
        return Options(
            preset=self.preset,
            size=size_of(self.size),
            crop=bool(self.crop),
            seed=seed_of(self.random_state),
            max_flash=self.max_flash,
            max_ram=self.max_ram,
            max_instructions=self.max_instructions,
            vary=variations(self.vary),
            memory=self.memory,
            rounds=self.rounds,
            lnt=self.lnt,
            paper_set=self.paper_set,
        )
