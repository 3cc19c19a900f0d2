"""From an architecture to the layers of its hops, for pictures of any shape."""

from pixhop.arrays import Shape
from pixhop.learn.filters.training import Layer
from pixhop.learn.presets import settings
from pixhop.learn.presets.geometry import first_stride, grid
from pixhop.learn.presets.settings import Architecture

_POOLED = 2  # hops; a third halving leaves too little of where things are


def layers(architecture: Architecture, shape: Shape, samples: float) -> tuple[Layer, ...]:
    """`samples` is how many pictures the last hop trains on."""
    (height, width), made = shape[:2], []
    trainings = settings.FIRST_HOP, *[settings.MIDDLE_HOP] * (len(architecture.filters) - 2), settings.LAST_HOP
    rows = zip(
        architecture.filters,
        (*architecture.projected, 0),
        architecture.cells,
        architecture.head_cells,
        trainings,
        strict=True,
    )
    for depth, (filters, projected, cells, head_side, training) in enumerate(rows):
        stride = 1 if depth else first_stride(height, width)
        overlap = 1 if depth else architecture.overlap
        window = stride + 2 * overlap
        pad = overlap * (not depth or architecture.padded or min(height, width) < architecture.least_unpadded)
        height, width = ((side + 2 * pad - window) // stride + 1 for side in (height, width))
        head_cells = grid(height, width, head_side)
        pool = 2 if depth < _POOLED and min(height, width) >= 2 else 1
        height, width = height // pool, width // pool
        batch = 128 if training.share * samples >= settings.LARGE_BATCH_SAMPLES else 64
        steps = max(round(training.share * samples / batch), 8)
        rate, head_rate = settings.learning_rates(steps)
        layer = Layer(
            filters=filters,
            window=window,
            pad=pad,
            stride=stride,
            pool=pool,
            cells=grid(height, width, cells) if cells else None,
            projected=projected if projected < filters else 0,
            whitening=training.whitening,
            floor=training.floor,
            threshold=training.threshold,
            coefficients=min(256, max(160, filters // 2)),
            run=training.run,
            steps=steps,
            batch=batch,
            positions=training.positions,
            head_cells=head_cells,
            rate=rate,
            head_rate=head_rate,
        )
        made.append(layer)
    return tuple(made)
