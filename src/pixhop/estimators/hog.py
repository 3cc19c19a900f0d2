"""Histograms of oriented gradients, as a scikit-learn transformer."""

from itertools import product
from typing import Any, Self

import numpy as np

from pixhop.arrays import Array
from pixhop.estimators.extracting import PictureTransformer
from pixhop.estimators.parameters import check_count
from pixhop.model.stages.hog import Hog


class HOG(PictureTransformer):
    """The features of scikit-image's `hog` with L2-Hys blocks, in its order.

    X is an array of count x height x width [x channels], or a list of paths, PIL images or arrays.

    Parameters
    ----------
    orientations : int
    cell : int
        Pixels a side.
    block : int
        Cells a side.
    size : int or (height, width), optional
        The size that pictures are brought to. By default, that of the training pictures.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    """

    def __init__(
        self,
        orientations: int = 9,
        cell: int = 8,
        block: int = 2,
        *,
        size: int | tuple[int, int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.orientations = orientations
        self.cell = cell
        self.block = block
        self.size = size
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns only the pictures' size and range."""
        for name in "orientations", "cell", "block":
            check_count(getattr(self, name), name)
        hog = Hog(orientations=int(self.orientations), cell=int(self.cell), block=int(self.block))
        self._keep(self._training_pictures(X)[1], hog)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """hog_block1,2_cell0,1_bin4: a block's row and column, those of the cell within it, and the orientation."""
        shape, hog = self._preparation.shape, self.model_.stages[0]
        assert isinstance(hog, Hog)
        blocks = [side // hog.cell - hog.block + 1 for side in shape[:2]]
        places = product(*map(range, (*blocks, hog.block, hog.block, hog.orientations)))
        return np.array(["hog_block{},{}_cell{},{}_bin{}".format(*place) for place in places], object)
