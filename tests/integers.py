"""The integer stages and head in plain NumPy, as the tests' oracle, and models of them with random weights."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixhop.model import extraction
from pixhop.model.heads.linear import IntegerAffine, Linear
from pixhop.model.heads.quadratic import Quadratic
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser


def isqrt(values):
    return np.sqrt(values).astype(np.int64)


def normalised(stage, pixels):
    pixels, axes = pixels.astype(np.int64), (1, 2) if stage.ignores == "colour" else (1, 2, 3)
    level = 16 * (pixels**2).sum(axes, keepdims=True) // pixels.sum(axes, keepdims=True).clip(1)
    level = 16 * 255 if stage.ignores == "nothing" else level.clip(128)
    return (((pixels * ((stage.gain << 16) // level) + 2048) >> 12) - stage.offset).clip(0, 127)


def convolved(hop, earlier):
    maps = np.pad(earlier[-1].astype(np.int64), [(0, 0), *[(hop.pad, hop.pad)] * 2, (0, 0)], constant_values=hop.fill)
    windows = sliding_window_view(maps, hop.weights.shape[:2], (1, 2))[:, :: hop.stride, :: hop.stride]
    if hop.depthwise:
        sums = np.einsum("nhwcyx,yxc->nhwc", windows, hop.weights[:, :, 0].astype(np.int64))
    else:
        sums = np.tensordot(windows, hop.weights.astype(float), [(4, 5, 3), (0, 1, 2)]).astype(np.int64)
    sums = sums + hop.bias + (earlier[-hop.skip].astype(np.int64) * hop.skip_weights if hop.skip else 0)
    if hop.pool == 1:
        return (sums >> hop.shifts).clip(0, 127)
    count, height, width, channels = sums.shape
    squares = sums[:, : height // 2 * 2, : width // 2 * 2].reshape(count, height // 2, 2, width // 2, 2, channels)
    return isqrt((squares.clip(0).sum((2, 4)) >> hop.shifts).clip(0, 16383))


def grid_features(hop, maps):
    def spans(cells, length):
        return [slice(cell * length // cells, -(-(cell + 1) * length // cells)) for cell in range(cells)]

    maps, half = maps.astype(np.int64), hop.outputs // 2
    maps = np.stack([maps[..., :half], maps[:, :, ::-1, half:]], 1) if hop.mirrored else maps[:, None]
    cells = [maps[:, :, r, c] for r in spans(hop.cells[0], maps.shape[2]) for c in spans(hop.cells[1], maps.shape[3])]
    return np.hstack([isqrt(128 * cell.sum((1, 2, 3)) // np.prod(cell.shape[1:4])) for cell in cells])


def naive_features(stages, pixels):
    maps, parts = [pixels, normalised(stages[0], pixels)], []
    for hop in stages[1:]:
        maps.append(convolved(hop, maps))
        parts += [grid_features(hop, maps[-1])] if hop.cells else []
    return np.hstack(parts)


def naive_components(head, features):
    return ((features @ head.projection.weights + head.projection.bias) // 2 ** head.shifts.astype(int)).clip(0, 127)


def naive_totals(head, features):
    totals = features @ head.scores.weights + head.scores.bias
    if not isinstance(head, Quadratic):
        return totals
    components = naive_components(head, features)
    sums = (components @ head.forms.weights + head.forms.bias) // 2**head.shift
    return totals + np.einsum("ncj,nj->nc", sums.reshape(*totals.shape, -1), components - 64)


def naive_distances(novelty, features):
    means = [
        features[:, start + at * (channels // taken) :: channels][:, :cells].sum(axis=1, dtype=np.int64) // cells
        for start, cells, channels, taken in novelty.grids
        for at in range(taken)
    ]
    sums = np.column_stack(means) @ novelty.weights + novelty.bias
    distances = ((abs(sums[:, : len(means)]) // 2 ** novelty.shifts.astype(int)).clip(0, 255) ** 2).sum(axis=1)
    return np.where((sums[:, len(means) :] > 0).any(axis=1), 2**24, distances)


def random_hop(rng, window, inputs, outputs, **more):
    """Scaled so that its outputs neither all vanish nor all saturate."""
    weights = rng.normal(0, 45, (window, window, inputs, outputs)).clip(-127, 127).astype(np.int8)
    spread = 45 * 30 * window * inputs**0.5
    bias = rng.normal(0, spread / 2, outputs) - 50 * weights.sum((0, 1, 2))
    shifts = np.log2(spread / (1500 if more.get("pool") == 2 else 50)) + rng.integers(2, size=outputs)
    if more.get("skip"):
        more["skip_weights"] = (rng.uniform(0.2, 1, outputs) * spread / 50).astype(np.int32)
    return IntegerHop(weights=weights, bias=bias.astype(np.int32), shifts=shifts.clip(0).astype(np.uint8), **more)


def _classifier(shape, stages, classes, crop=False):
    rng, width = np.random.default_rng(0), sum(extraction.feature_counts(stages, shape))
    weights = rng.integers(-127, 128, (width, classes)).astype(np.int8)
    typical = naive_features(stages, rng.integers(256, size=(4, *shape))).mean(axis=0)
    scores = IntegerAffine(weights=weights, bias=(-typical @ weights).astype(np.int32))
    return Model(
        preparation=Preparation(height=shape[0], width=shape[1], channels=shape[2], crop=crop),
        stages=stages,
        head=Linear(classes=tuple(range(classes)), scores=scores, scale=0.001 / width**0.5),
    )


def _usual(rng):
    """What the presets make."""
    stages = (
        Normaliser(ignores="exposure", gain=80, offset=3),
        random_hop(rng, 3, 3, 32, pad=1, fill=70, pool=2, cells=(1, 1), mirrored=True),
        random_hop(rng, 1, 32, 16),
        random_hop(rng, 3, 16, 64, pool=2, cells=(3, 3), mirrored=True),
        random_hop(rng, 1, 64, 24),
        random_hop(rng, 3, 24, 128, pad=1, fill=64, cells=(2, 2), mirrored=True),
    )
    return _classifier((32, 32, 3), stages, 10)


def _odd(rng):
    """Sizes that fill no vector and no word, and everything that a pretrained network needs."""
    stages = (
        Normaliser(ignores="colour", gain=200, offset=120),
        random_hop(rng, 4, 3, 19, pad=1, fill=9, stride=2, cells=(5, 3)),
        random_hop(rng, 1, 19, 7),
        random_hop(rng, 5, 1, 7, depthwise=True, pad=2, fill=64),
        random_hop(rng, 1, 7, 37, cells=(1, 1)),
        random_hop(rng, 3, 1, 37, depthwise=True, pad=1),
        random_hop(rng, 1, 37, 7, skip=4),
        random_hop(rng, 3, 7, 7, pad=1, skip=1),
        random_hop(rng, 3, 1, 7, depthwise=True, pad=1, stride=2),
        random_hop(rng, 2, 7, 6, pad=2, fill=127, pool=2, cells=(3, 4), mirrored=True),
    )
    return _classifier((23, 38, 3), stages, 3, crop=True)


def _grey(rng):
    stages = (Normaliser(ignores="nothing", gain=127), random_hop(rng, 5, 1, 8, stride=3, pool=2, cells=(2, 2)))
    return _classifier((28, 28, 1), stages, 300)


def _quadratic(rng):
    """What a pretrained network gets, on more features than ONNX multiplies at a time."""
    stages = (Normaliser(ignores="nothing", gain=127), random_hop(rng, 3, 3, 44, stride=2, cells=(5, 5)))
    model, count = _classifier((12, 12, 3), stages, 3), 21
    weights = rng.integers(-127, 128, (model.n_features, count)).astype(np.int8)
    typical = naive_features(stages, rng.integers(256, size=(4, 12, 12, 3))).mean(axis=0)
    shifts, forms = rng.integers(10, 13, count), rng.integers(-127, 128, (3, count, count))
    forms = np.hstack((forms + forms.mT) // 2).astype(np.int8)
    head = Quadratic(
        **{name: getattr(model.head, name) for name in ("classes", "scores", "scale")},
        projection=IntegerAffine(weights=weights, bias=((64 << shifts) - typical @ weights).astype(np.int32)),
        shifts=shifts.astype(np.uint8),
        forms=IntegerAffine(weights=forms, bias=-64 * forms.sum(axis=0, dtype=np.int32)),
        shift=5,
    )
    return replace(model, head=head)


_MAKERS = {"integer": _usual, "integer-odd": _odd, "integer-grey": _grey, "integer-quadratic": _quadratic}
INTEGER_KINDS = tuple(_MAKERS)


@cache
def integer_model(kind):
    return _MAKERS[kind](np.random.default_rng(0))
