"""Limits that few new scores will pass, from samples that are too small to show them."""

import numpy as np

from pixhop.arrays import Array


def upper_limit(seen: Array, unseen: Array, share: float) -> float:
    """The score that this share of new pictures would pass, from scores above zero.

    Held-out pictures are too few to show a tail. They set the level and the spread, and the pictures that were `seen`
    in fitting lend the shape, which is extended as a power law (Hill, 1975; Weissman, 1978).
    """
    if not len(seen) or not len(unseen):
        return np.inf
    seen, unseen = np.log(seen), np.log(unseen)
    deviation = max(seen.std(), unseen.std() * (1 - 1 / np.sqrt(len(unseen))))  # wider only by more than chance
    level = max(unseen.mean() + deviation / np.sqrt(len(unseen)), seen.mean())
    logs = np.sort(np.r_[level + (seen - seen.mean()) * deviation / (seen.std() + 1e-9), unseen])
    count = max(len(logs) // 50, min(len(logs) // 2, 15))
    start = logs[-count - 1]
    tail_index = (logs[-count:].mean() - start) * (1 + 0.5 / np.sqrt(count))
    return float(np.exp(start + tail_index * np.log(count / len(logs) / share)))
