"""Tables of integer filters, as runtime/multiply.h reads them."""

import numpy as np

from pixhop.arrays import Array
from pixhop.export.pieces import rounded_up
from pixhop.kernels.integer import longest_run


def filter_words(weights: Array, bias: Array) -> Array:
    """From filters x taps. A row is a filter's bias, and then its weights, four to a word."""
    filters = np.zeros((len(bias), 4 + rounded_up(weights.shape[1], 4)), np.int8)
    filters[:, :4] = bias[:, None].astype("<i4").view(np.int8)
    filters[:, 4 : 4 + weights.shape[1]] = weights
    return filters.view("<i4")


def interleaved(words: Array) -> Array:
    """The same for AVX2: eights of filters x words x 8, with the longest run in six bits below each bias."""
    words = np.pad(words, [(0, -len(words) % 8), (0, 0)])
    run = longest_run(words.view(np.int8)[:, 4:].T[None, None])
    assert run < 64
    words[:, 0] = 64 * words[:, 0] + run  # a bias is below 2 ** 24
    return words.reshape(-1, 8, words.shape[1]).transpose(0, 2, 1)
