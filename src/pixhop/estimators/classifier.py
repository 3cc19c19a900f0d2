"""The classifier, as scikit-learn expects one."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, TransformerTags

from pixhop.arrays import Array, Floats
from pixhop.estimators.base import PixHopEstimator
from pixhop.estimators.tables import numbered
from pixhop.inference import decisions
from pixhop.learn.heads.operating_point import too_few
from pixhop.model.heads.classifier import Classifier
from pixhop.model.model import Model
from pixhop.options import ChannelOrder, LntKind, PaperSet, Preset, Pretrained, Recall, Roi, recall_of


class PixHopClassifier(ClassifierMixin, TransformerMixin, PixHopEstimator):
    """Classify pictures with a small convolutional network that is trained one layer at a time.

    X is a NumPy or Dask array of count x height x width [x channels], or a list of paths, PIL images or arrays of
    any sizes.

    Parameters
    ----------
    preset : "fast", "default", "accurate", "tiny" or "paper"
    pretrained : bool or path
        Start from a network that was trained on photographs: downloaded once for True, or else read from this file.
    size : int or (height, width), optional
        The size that pictures are brought to. By default it follows from the data.
    crop : bool
        Cut each picture's middle to that shape, where the default stretches the whole picture.
    roi : (left, top, width, height), optional
        The only region of each picture to look at, in shares of its width and height from 0 to 1.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows.
    channel_order : "rgb" or "bgr"
        That of the arrays in X. OpenCV's frames are "bgr". It does not apply to paths and PIL images.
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
    unknown : bool
        Learn to tell pictures that are like none in training, for `is_unknown` and the exports.
    recall : (class, share), optional
        Have `predict` catch this share of one class's pictures, such as ("defect", 0.99).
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
        pretrained: Pretrained = False,
        size: int | tuple[int, int] | None = None,
        crop: bool = False,
        roi: Roi | None = None,
        image_shape: tuple[int, ...] | None = None,
        channel_order: ChannelOrder = "rgb",
        rounds: int | None = None,
        lnt: LntKind | None = None,
        paper_set: PaperSet | None = None,
        max_flash: int | None = None,
        max_ram: int | None = None,
        max_instructions: int | None = None,
        vary: str | Sequence[str] | None = None,
        unknown: bool = True,
        recall: Recall | str | None = None,
        memory: int | None = None,
        client: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.pretrained = pretrained
        self.size = size
        self.crop = crop
        self.roi = roi
        self.image_shape = image_shape
        self.channel_order = channel_order
        self.rounds = rounds
        self.lnt = lnt
        self.paper_set = paper_set
        self.max_flash = max_flash
        self.max_ram = max_ram
        self.max_instructions = max_instructions
        self.vary = vary
        self.unknown = unknown
        self.recall = recall
        self.memory = memory
        self.client = client
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Pictures with the same entry in `groups`, such as one video's frames, are validated on together."""
        from pixhop.learn.pipeline import train

        options = self._options(
            task="classify",
            rounds=self.rounds,
            lnt=self.lnt,
            paper_set=self.paper_set,
            unknown=bool(self.unknown),
            recall=recall_of(self.recall),
        )
        with self._fitting() as cluster:
            classes, labels = numbered(self._target(y, cluster))
            split = self._split(X, labels, groups, cluster)
            self._keep(train(split, tuple(classes.tolist()), options, cluster=cluster).model)
        self.classes_, self._columns = classes, np.arange(len(classes))
        if (point := self.model_.head.operating_point) and not point.is_promised:
            warnings.warn(too_few(point, classes[point.label]), stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X).take(self._columns, axis=1)

    def predict(self, X: Any) -> Array:
        """Always a class, even for a picture that `is_unknown`. With a `recall`, it may not be the likeliest."""
        guesses = self._outputs(X, _guesses)
        return self.classes_[self._columns.argsort()[guesses]]

    def is_unknown(self, X: Any) -> Array:
        """Whether each picture is like none in training. It is all False for a model that was not made to tell."""
        return self._outputs(X, _unknown)

    def transform(self, X: Any) -> Floats:
        """The features that the classifier decides from."""
        return self._outputs(X, Model.features).astype(np.float32, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    @classmethod
    def from_model(cls, model: Model[Classifier]) -> Self:
        classifier = super().from_model(model)
        # A model may list 2mm before 10mm, and scikit-learn's metrics assume that the columns are in sorted order.
        classifier.classes_, classifier._columns = np.unique(np.array(model.head.classes), return_index=True)
        return classifier


def _guesses(model: Model[Classifier], pixels: Array) -> Array:
    return model.through(lambda features: model.head.guesses(model.head.scored(features)[1]), pixels)


def _unknown(model: Model[Classifier], pixels: Array) -> Array:
    return decisions(model, pixels)["unknown"]
