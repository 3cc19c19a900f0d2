"""PixelHop++, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pixhop import threads
from pixhop.arrays import Array, Floats
from pixhop.errors import require
from pixhop.estimators.extracting import PictureTransformer
from pixhop.estimators.parameters import check_count, seed_of
from pixhop.learn.filters.channelwise import ChannelwisePlan
from pixhop.learn.filters.saab import kernel_name
from pixhop.model import extraction
from pixhop.model.stages.hop import Hop
from pixhop.sources.source import Source

MAX_WINDOW = 15


class PixelHop(PictureTransformer):
    """Hops of channel-wise Saab transforms, with 2x2 pooling of the largest magnitude between them.

    X is an array of count x height x width [x channels], or a list of paths, PIL images or arrays.

    Parameters
    ----------
    windows : sequence of int
        Each hop's window. They shrink to fit small maps, and the hops stop when a map cannot be pooled any further.
    channels : sequence of int, optional
        How many channels each hop keeps, those of most energy. It takes the place of `threshold`.
    threshold : float
        The least energy of a kept channel: its share of its parent's variance, times its parent's energy.
    output : "last" or "all"
        The hops whose maps are the features.
    yuv : bool
        Turn colour into Y, U and V first.
    pad : int, optional
        Zeros around the pictures. By default, those that are a little too small get what the windows need: 28 to 32.
    max_pictures : int
        The size of the sample that fits the kernels.
    size : int or (height, width), optional
        The size that pictures are brought to. By default, that of the training pictures.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    Each is a list with an entry for every hop.

    kernels_ : channels x window x window
    biases_, energies_ : one for each channel
    parents_ : the channel of the hop before, or the colour plane, that each channel reads
    paths_ : each channel's name, such as "u.dc.ac3": its colour plane and then its kernel in every hop
    """

    def __init__(
        self,
        windows: Sequence[int] = (5, 5, 5),
        *,
        channels: Sequence[int] | None = None,
        threshold: float = 1e-4,
        output: Literal["last", "all"] = "last",
        yuv: bool = True,
        pad: int | None = None,
        max_pictures: int = 4000,
        size: int | tuple[int, int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.windows = windows
        self.channels = channels
        self.threshold = threshold
        self.output = output
        self.yuv = yuv
        self.pad = pad
        self.max_pictures = max_pictures
        self.size = size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        plan, seed = self._plan(), seed_of(self.random_state)
        with threads.limited(self.n_jobs), threads.serial_blas():
            pictures, preparation = self._training_pictures(X)
            rows = Source.of(np.arange(len(pictures))).sample(plan.pictures, seed).x  # only these are decoded
            colour, levels = plan.grow(Source.of(pictures.take(rows).prepared(preparation)), seed)
        hops = [level.hop for level in levels]
        self._keep(preparation, *colour, *hops)
        planes = ["grey"] if preparation.channels == 1 else "yuv" if colour else "rgb"
        self.kernels_ = [hop.weights[:, :, 0].transpose(2, 0, 1) for hop in hops]
        self.biases_, self.parents_ = [hop.bias for hop in hops], [hop.parents for hop in hops]
        self.energies_ = [level.energies for level in levels]
        self.paths_ = [
            [".".join([planes[plane], *map(kernel_name, kernels)]) for plane, *kernels in level.paths.tolist()]
            for level in levels
        ]
        return self

    def maps(self, X: Any) -> list[Floats]:
        """Every hop's output, count x height x width x channels. All but the last are pooled magnitudes."""
        pixels = self._pictures(X).prepared(self._preparation)
        return extraction.maps(self.model_.stages, pixels)[-len(self.kernels_) :]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A channel's path and, if its map has more than one pixel, the row and column: y.dc.ac3@0,4."""
        check_is_fitted(self)
        names = []
        for hop, paths in zip(self.model_.stages[-len(self.paths_) :], self.paths_, strict=True):
            assert isinstance(hop, Hop)
            places = [f"@{row},{column}" for row, column in np.ndindex(hop.cells or (0, 0))]
            names += [path + place if len(places) > 1 else path for place in places for path in paths]
        return np.array(names, object)

    def _plan(self) -> ChannelwisePlan:
        require(np.ndim(self.windows) == 1 and len(self.windows), "windows needs a size for each hop, as in (5, 5, 5)")
        counts = () if self.channels is None else self.channels
        require(self.channels is None or np.shape(counts) == np.shape(self.windows), "channels needs a count a window")
        for value in (*self.windows, *counts):
            check_count(value, "a window or a count of channels")
        require(max(self.windows) <= MAX_WINDOW, f"a window can be {MAX_WINDOW} pixels a side at most")
        require(0 <= self.threshold <= 1, f"threshold must be from 0 to 1, not {self.threshold!r}")
        require(self.output in ("last", "all"), f'output must be "last" or "all", not {self.output!r}')
        check_count(self.pad, "pad", 0, optional=True)
        require((self.pad or 0) <= self.windows[0], "pad cannot be wider than the first window")
        check_count(self.max_pictures, "max_pictures")
        return ChannelwisePlan(
            windows=tuple(map(int, self.windows)),
            counts=tuple(map(int, counts)) or None,
            threshold=self.threshold if self.channels is None else 0.0,
            pad=self.pad,
            yuv=self.yuv,
            all_hops=self.output == "all",
            pictures=self.max_pictures,
        )
