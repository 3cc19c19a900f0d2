"""What the estimators that train a model on pictures share."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pixhop import dask_cluster, dask_connection, inference, threads
from pixhop.arrays import Array, Integers
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split, split_of
from pixhop.data.given import as_pictures, red_first
from pixhop.data.lazy import computed
from pixhop.errors import require
from pixhop.estimators.inputs import pictures_for
from pixhop.estimators.parameters import remembered, seed_of, size_of, with_image_shape
from pixhop.export.names import DEFAULT_NAME, Target
from pixhop.model import file
from pixhop.model.model import Model
from pixhop.options import ChannelOrder, Options, Preset, Pretrained, Roi, roi_of, variations


class PixHopEstimator(BaseEstimator):
    """A subclass names these parameters in its own `__init__`, where scikit-learn looks for them."""

    preset: Preset
    pretrained: Pretrained = False
    size: int | tuple[int, int] | None
    crop: bool
    roi: Roi | None = None
    image_shape: tuple[int, ...] | None
    channel_order: ChannelOrder = "rgb"
    max_flash: int | None
    max_ram: int | None
    max_instructions: int | None
    vary: str | Sequence[str] | None
    memory: int | None
    client: Any
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    model_: Model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `pixhop.load` and the command line."""
        check_is_fitted(self)
        file.save(self.model_, path)

    def export(self, path: str | os.PathLike[str], to: Target = "c", name: str = DEFAULT_NAME) -> None:
        """Write a folder of "c", an "arduino" library or an "onnx" file, as `pixhop export` does."""
        from pixhop.export.writing import write

        check_is_fitted(self)
        write(self.model_, to, Path(path), name)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator, with the parameters that the model remembers."""
        assert model.preparation
        estimator: Self = remembered(cls, model, crop=model.preparation.crop, roi=model.preparation.roi)
        return estimator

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

    def _options(self, **own: Any) -> Options:
        return Options(
            preset=self.preset,
            pretrained=self.pretrained,
            size=size_of(self.size),
            crop=bool(self.crop),
            roi=roi_of(self.roi),
            seed=seed_of(self.random_state),
            max_flash=self.max_flash,
            max_ram=self.max_ram,
            max_instructions=self.max_instructions,
            vary=variations(self.vary),
            memory=self.memory,
            **own,
        )

    @contextmanager
    def _fitting(self) -> Iterator[Cluster | None]:
        with threads.limited(self.n_jobs), dask_connection.connected(self.client, self.memory) as cluster:
            yield cluster

    def _target(self, y: Any, cluster: Cluster | None) -> Array:
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None")
        return column_or_1d(computed(y, cluster), warn=True)

    def _split(
        self, X: Any, labels: Integers | None, groups: Any, cluster: Cluster | None, values: Array | None = None
    ) -> Split:
        pictures = as_pictures(X, self.image_shape, cluster, self._is_bgr())
        return split_of(pictures, labels, computed(groups, cluster), cluster, values)

    def _keep(self, model: Model) -> None:
        if self._is_bgr():
            model = replace(model, settings={**model.settings, "channel_order": "bgr"})
        self.model_ = with_image_shape(model, self.image_shape)

    def _is_bgr(self) -> bool:
        require(self.channel_order in ("rgb", "bgr"), 'channel_order is "rgb" or "bgr"')
        return self.channel_order == "bgr"

    def _outputs(self, X: Any, function: Callable[[Model, Array], Array] = Model.__call__) -> Array:
        """`function` of the model and the prepared pictures."""
        if not hasattr(self, "model_"):  # asked first, as scikit-learn's check costs as much as a small model
            check_is_fitted(self)
        preparation = self.model_.preparation
        assert preparation
        # One frame that has the working size already, as in a camera's loop, goes straight to the model.
        if type(X) is np.ndarray and X.dtype == np.uint8 and preparation.white == 255:
            pixels = X[..., None] if X.ndim == 3 else X
            if pixels.shape[:1] == (1,) and preparation.leaves_alone(pixels.shape[1:]):
                return function(self.model_, red_first(pixels) if self._is_bgr() else pixels)
        client = self.client if dask_cluster.is_dask_array(X) else None
        with threads.limited(self.n_jobs), dask_connection.connected(client) as cluster:
            pictures = pictures_for(preparation, X, self.image_shape, cluster, self._is_bgr())
            return inference.outputs(self.model_, pictures, cluster, function)
