"""What the transformers from pictures to features share."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pixhop import inference, threads
from pixhop.arrays import Floats
from pixhop.data.given import as_pictures
from pixhop.data.pictures import Pictures
from pixhop.errors import require
from pixhop.estimators.inputs import pictures_for
from pixhop.estimators.parameters import size_of
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation

MAX_FEATURES = 1 << 22


class PictureTransformer(TransformerMixin, BaseEstimator):
    """A subclass fits `model_`, whose features these are."""

    size: int | tuple[int, int] | None
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    model_: Model

    def transform(self, X: Any) -> Floats:
        with threads.limited(self.n_jobs):
            pictures = self._pictures(X)
            return inference.features(self.model_, pictures)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.positive_only = True
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _preparation(self) -> Preparation:
        check_is_fitted(self)
        assert self.model_.preparation
        return self.model_.preparation

    def _pictures(self, X: Any) -> Pictures:
        return pictures_for(self._preparation, X, self.image_shape)

    def _training_pictures(self, X: Any) -> tuple[Pictures, Preparation]:
        pictures = as_pictures(X, self.image_shape)
        require(len(pictures), "there are no pictures")
        preparation = pictures.preparation(*(size_of(self.size) or pictures.shape[:2]))
        preparation.check()
        return pictures, preparation

    def _keep(self, preparation: Preparation, *stages: Stage) -> None:
        model = Model(preparation=preparation, stages=stages, head=Encoder())
        require(model.n_features <= MAX_FEATURES, f"a picture would have {model.n_features:,} features: set a size")
        self.model_ = model
