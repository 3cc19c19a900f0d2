"""Small sets like the ones that users bring, drawn at random."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

ARROW = np.array([(-9, -2), (1, -2), (1, -7), (10, 0), (1, 7), (1, 2), (-9, 2)])
SHAPES = {
    "right": ARROW,
    "left": ARROW * (-1, 1),
    "up": ARROW[:, ::-1] * (1, -1),
    "square": np.array([(-7, -7), (7, -7), (7, 7), (-7, 7)]),
    "diamond": np.array([(-9, 0), (0, -9), (9, 0), (0, 9)]),
    "bar": np.array([(-10, -2), (10, -2), (10, 2), (-10, 2)]),
    "post": np.array([(-2, -10), (2, -10), (2, 10), (-2, 10)]),
    "roof": np.array([(-9, 7), (0, -9), (9, 7)]),
    "funnel": np.array([(-9, -7), (0, 9), (9, -7)]),
}


def signs(names, each, seed=0, noise=40):
    rng, labels, pictures = np.random.default_rng(seed), np.repeat(np.arange(len(names)), each), []
    for label in labels:
        picture = Image.new("L", (32, 32), 70)
        points = SHAPES[names[label]] * rng.uniform(0.8, 1.2) + 16 + rng.uniform(-3, 3, 2)
        ImageDraw.Draw(picture).polygon(points.ravel().tolist(), fill=170)
        pictures.append(picture)
    return _bytes(np.array(pictures) + rng.normal(0, noise, (len(labels), 32, 32))), labels


def weaves(each, seed=0):
    """64-pixel surfaces that differ only in a grain which vanishes at 32 pixels."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(3), each)
    y, x = np.indices((64, 64))
    grains = np.array([(-1.0) ** x, (-1.0) ** y, (-1.0) ** (x + y)])[labels] * rng.choice([-6, 6], (len(labels), 1, 1))
    return _bytes(128 + gaussian_filter(rng.normal(0, 60, grains.shape), (0, 1, 1)) + grains), labels


def scratched(good, bad, seed=0):
    """Surfaces, of which a few have a scratch anywhere."""
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1], [good, bad])
    pictures = 128 + gaussian_filter(rng.normal(0, 30, (len(labels), 32, 32)), (0, 1, 1))
    for picture in pictures[good:]:
        angle, middle, along = rng.uniform(0, np.pi), rng.uniform(8, 24, 2), np.linspace(-6, 6, 13)
        picture[tuple((middle + np.outer(along, (np.sin(angle), np.cos(angle)))).astype(int).T)] -= 45
    return _bytes(pictures), labels


def lamps(each, seed=0):
    """Scenes that differ only in brightness: a lamp is on or off."""
    return _scenes(np.repeat([[0.55] * 3, [1.0] * 3], each, axis=0), seed), np.repeat([0, 1], each)


def fruit(each, seed=0):
    """Scenes that differ only in colour: green, yellow or red."""
    return _scenes(np.repeat([[0.7, 1, 0.5], [1, 1, 0.5], [1, 0.7, 0.5]], each, axis=0), seed), np.repeat(
        [0, 1, 2], each
    )


def _scenes(gains, seed):
    """Grey blotches under a light of these gains, with a camera's noise."""
    rng = np.random.default_rng(seed)
    blotches = 150 + gaussian_filter(rng.normal(0, 200, (len(gains), 32, 32, 1)), (0, 2, 2, 0))
    lit = blotches * (gains * rng.uniform(0.93, 1.07, (len(gains), 1)))[:, None, None]
    return _bytes(lit + rng.normal(0, 2, lit.shape))


def _bytes(pictures):
    return pictures.clip(0, 255).astype(np.uint8)
