"""The linear head that a hop is trained against."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.model.heads.classifier import softmax

_DECAY = 0.09  # of the weights, which otherwise gather noise that misleads the filters and the projection
_SMOOTHING = 0.005  # of the targets, so that a step has a direction when every picture is right; more blunts filters
# How far each running mean moves toward a step's own value. They are quick, as the filters move under them.
_MEAN_RATE, _VARIANCE_RATE, _VELOCITY_RATE, _POWER_RATE = 0.3, 0.1, 0.2, 0.05
_FLOOR = 0.1  # of the mean variance, so that a feature that hardly varies is not magnified


class AuxiliaryHead:
    """A linear map of features that keep changing. It follows their mean and spread, and takes normalised steps.

    Features come as pictures x rows x columns x channels.
    """

    def __init__(self, grids: Floats, classes: int, targets: Floats | None = None) -> None:
        """With `targets`, which have a row of scores for each label, it is a regression and not a softmax."""
        self._targets, classes = targets, classes if targets is None else targets.shape[1]
        table, self._shape = grids.reshape(len(grids), -1), grids.shape[1:]
        self._mean, self._variance = table.mean(axis=0), table.var(axis=0)
        self._weights = np.zeros((classes, table.shape[1]), np.float32)  # in the features' own units
        self._standard = np.zeros_like(self._weights)  # the same for standardised features, which is what steps move
        self._velocity = np.zeros_like(self._weights)
        self._prior, self._bias = np.zeros(classes, np.float32), np.zeros(classes, np.float32)
        self._power, self._steps = 0.0, 0

    def errors(self, grids: Floats, labels: Integers) -> Floats:
        """The gradient of the log loss, or of the squared error, for the scores."""
        scores = grids.reshape(len(grids), -1) @ self._weights.T + self._bias
        if self._targets is not None:
            return scores - self._targets[labels]
        errors = softmax(scores) - _SMOOTHING / len(self._bias)
        errors[np.arange(len(labels)), labels] -= 1 - _SMOOTHING
        return errors

    def backward(self, errors: Floats) -> Floats:
        return (errors @ self._weights).reshape(-1, *self._shape)

    def sensitivities(self) -> Floats:
        """Classes x rows x columns x channels: the scores' gradient for the features before their square root."""
        return (self._weights / self._mean).reshape(-1, *self._shape)

    def step(self, grids: Floats, errors: Floats, rate: float) -> None:
        self._steps += 1
        table = grids.reshape(len(grids), -1)
        mean = table.mean(axis=0)
        table -= mean
        self._mean += _MEAN_RATE * (mean - self._mean)
        self._variance += _VARIANCE_RATE * (np.einsum("ij,ij->j", table, table) / len(table) - self._variance)
        gains = 1 / np.sqrt(self._variance + _FLOOR * self._variance.mean() + 1e-8)
        gradient = errors.T @ table * gains
        self._velocity += _VELOCITY_RATE * (gradient - self._velocity)
        power = float(np.vdot(gradient, gradient)) / len(gradient)
        self._power += max(_POWER_RATE, 1 / self._steps) * (power - self._power)
        self._standard *= 1 - _DECAY * rate
        self._standard -= rate / (self._power + 1e-20) ** 0.5 * self._velocity
        self._prior -= 2 * rate * errors.mean(axis=0)
        self._weights = self._standard * gains
        self._bias = self._prior - self._weights @ self._mean
