"""The auto-encoder, as scikit-learn expects one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixhop.estimators.reducer import BaseReducer
from pixhop.reduce.plan import Kind, Plan


class AutoEncoder(BaseReducer):
    """Learn codes from which pictures, or the rows of a table, can be rebuilt.

    `fit` needs the `autoencoder` extra. A fitted one is plain arrays, and runs without it.

    Parameters
    ----------
    kind : "vanilla", "multilayer", "convolutional", "sparse", "denoising" or "neighbour"
        "neighbour" learns to rebuild a similar input in the place of the given one, so its codes cluster best.
    dims : int, optional
        The length of a code. By default 10, or the number of columns if that is less.
    epochs : int, optional
        Passes over the data. By default it trains for 2,000 batches, however much data there is.
    widths : sequence of int, optional
        The encoder's hidden layers, which the decoder mirrors. By default (256, 128). "vanilla" has none, and in the
        encoder of "convolutional" the convolutions take the place of the first.
    size : int or (height, width), optional
        The size that pictures are brought to. By default their own, up to 64 pixels.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows of pixels.
    n_jobs : int, optional
        Threads for `transform`. JAX trains on every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        kind: Kind = "multilayer",
        dims: int | None = None,
        *,
        epochs: int | None = None,
        widths: Sequence[int] | None = None,
        size: int | tuple[int, int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kind = kind
        self.dims = dims
        self.epochs = epochs
        self.widths = widths
        self.size = size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _plan(self, **common: Any) -> Plan:
        widths = None if self.widths is None else tuple(np.ravel(self.widths).tolist())
        return Plan(method="autoencoder", kind=self.kind, dims=self.dims, epochs=self.epochs, widths=widths, **common)
