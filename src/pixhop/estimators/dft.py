"""The discriminant feature test, as a scikit-learn selector."""

from pixhop.arrays import Array
from pixhop.estimators.selector import LossSelector
from pixhop.estimators.tables import numbered
from pixhop.learn.features.dft import dft_losses
from pixhop.sources.source import Source


class DFT(LossSelector):
    """Keep the columns through which one cut parts the classes best (Yang et al., 2022).

    A column's loss is the least weighted entropy that a cut between uniform bins leaves, with all classes weighted
    equally, divided by log(classes). It runs from 0 to 1, and a constant column scores 1.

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
        classes, labels = numbered(y)
        return dft_losses(Source.of(table, labels), len(classes), bins)
