"""The relevant feature test, as a scikit-learn selector."""

from pixhop.arrays import Array
from pixhop.estimators.selector import LossSelector
from pixhop.estimators.tables import measurements
from pixhop.learn.features.dft import rft_losses
from pixhop.sources.source import Source


class RFT(LossSelector):
    """Keep the columns through which one cut explains most of a continuous target (Yang et al., 2022).

    A column's loss is the least variance of y that a cut between uniform bins leaves, with the two sides weighted by
    their sizes. It runs from 0 to the variance of y, which is what a constant column scores.

    Parameters
    ----------
    keep : "elbow", int or float
        The columns up to the elbow of the loss curve, this many (or all, if there are fewer), or this fraction.
    bins : int

    Attributes
    ----------
    losses_ : one for each column
    order_ : the columns by rising loss
    loss_curve_ : the losses in that order
    elbow_ : how many columns come before the curve's elbow
    n_kept_ : how many are kept
    """

    def _losses(self, table: Array, y: Array, bins: int) -> Array:
        return rft_losses(Source.of(table), measurements(y), bins)
