"""Tables of integer weights, as the runtime reads them."""

import numpy as np

from pixhop.arrays import Array
from pixhop.export.pieces import rounded_up
from pixhop.kernels.integer import longest_run


def in_words(rows: Array) -> Array:
    """Rows of int8, four to a word, as an ESP8266 can read only whole words from its flash."""
    filled = np.zeros((len(rows), rounded_up(rows.shape[1], 4)), np.int8)
    filled[:, : rows.shape[1]] = rows
    return filled.view("<i4")


def filter_words(weights: Array, bias: Array) -> Array:
    """From filters x taps. A row is a filter's bias, and then its weights."""
    return np.column_stack([bias.astype(np.int32), in_words(weights)])


def interleaved(words: Array) -> Array:
    """The same for AVX2: eights of filters x words x 8, with the longest run in six bits below each bias."""
    words = np.pad(words, [(0, -len(words) % 8), (0, 0)])
    for block in np.split(words, range(16, len(words), 16)):  # the loop takes two eights at a time
        run = longest_run(block.view(np.int8)[:, 4:].T[None, None])
        assert run < 64
        block[:, 0] = 64 * block[:, 0] + run  # a bias is below 2 ** 24
    return words.reshape(-1, 8, words.shape[1]).transpose(0, 2, 1)
