"""The linear classifier that judges a hop while its filters move."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.model.heads.classifier import softmax

_SMOOTHING = 0.05  # of the targets, so that pictures which are already right still teach something


class AuxiliaryHead:
    """A softmax over features that keep changing. It follows their mean and spread, and takes small steps."""

    def __init__(self, table: Floats, classes: int) -> None:
        self.mean, self._variance = table.mean(axis=0), table.var(axis=0)
        self.weights = np.zeros((table.shape[1], classes), np.float32)  # in the features' own units
        self._standard, self._velocity = np.zeros_like(self.weights), np.zeros_like(self.weights)
        self._prior, self._bias = np.zeros(classes, np.float32), np.zeros(classes, np.float32)
        self._power, self._steps = 0.0, 0

    def errors(self, table: Floats, labels: Integers) -> Floats:
        errors = softmax(table @ self.weights + self._bias) - _SMOOTHING / len(self._bias)
        errors[np.arange(len(labels)), labels] -= 1 - _SMOOTHING
        return errors

    def learn(self, table: Floats, errors: Floats, rate: float) -> None:
        self._steps += 1
        mean = table.mean(axis=0)
        table = table - mean
        self.mean += 0.3 * (mean - self.mean)
        self._variance += 0.1 * (np.einsum("ij,ij->j", table, table) / len(table) - self._variance)
        gains = 1 / np.sqrt(self._variance + 0.1 * self._variance.mean() + 1e-8)[:, None]
        gradient = table.T @ errors * gains
        self._velocity += 0.2 * (gradient - self._velocity)
        self._power += max(0.05, 1 / self._steps) * (float(np.vdot(gradient, gradient)) / gradient.size - self._power)
        self._standard -= rate / (len(gradient) * self._power + 1e-20) ** 0.5 * self._velocity
        self._prior -= 2 * rate * errors.mean(axis=0)
        self.weights = self._standard * gains
        self._bias = self._prior - self.mean @ self.weights
