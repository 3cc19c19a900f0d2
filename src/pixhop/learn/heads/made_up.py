"""Pictures of none of the classes, which a model learns to call unknown."""

import numpy as np
from PIL import Image, ImageDraw

from pixhop.arrays import Pixels

_CIRCLE = np.exp(2j * np.pi * np.arange(10) / 10)[:, None].view(float)


def blank_frame(shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    """What a covered lens or a loose cable gives: any level and tint, darker corners, and any amount of noise."""
    height, width, channels = shape
    if random.random() < 0.1:
        swing = random.integers(8, 129)
        return random.integers(128 - swing, 128 + swing, shape, np.uint8)
    level = 255 * random.random() ** 2 * np.exp(random.normal(0, random.choice([0, 0.2, 0.5]), channels))
    down, across = np.linspace(-1, 1, height)[:, None, None], np.linspace(-1, 1, width)[:, None]
    shading = 1 - max(random.uniform(-0.15, 0.15), 0) * (down**2 + across**2)
    noise = random.standard_normal((height, width, random.choice([1, channels])), np.float32)
    frame = level * shading + np.exp(random.uniform(np.log(0.1), np.log(80))) * noise
    return np.rint(frame).clip(0, 255).astype(np.uint8)


def dead_leaves(shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    """Plain shapes of all sizes that hide each other, which have the statistics of photographs (Lee et al., 2001)."""
    (height, width, channels), count = shape, int(np.exp(random.uniform(0.7, 3.7)))
    contrast, saturation = random.uniform(0.3, 2), random.uniform(0, 0.5)
    colours = np.exp(random.normal(0, saturation, (count + 1, 3)) - contrast * random.random((count + 1, 1)))
    ground, *leaves = map(tuple, (colours / colours.max() * random.uniform(120, 255)).astype(int).tolist())
    radii = np.sqrt(height * width) * np.sort(np.exp(random.uniform(-3.2, -0.7, count)))[::-1]
    outlines = radii[:, None, None] * _CIRCLE @ random.standard_normal((count, 2, 2))
    outlines += random.random((count, 1, 2)) * (width, height)
    canvas = Image.new("RGB", (2 * width, 2 * height), ground)  # twice the size, for soft edges
    draw = ImageDraw.Draw(canvas)
    for outline, colour in zip(2 * outlines, leaves, strict=True):
        draw.polygon(outline.ravel().tolist(), colour)
    noise = random.uniform(0, 2) * random.standard_normal((height, width, 1), np.float32)
    return (np.asarray(canvas.reduce(2))[..., :channels] + noise).clip(0, 255).astype(np.uint8)
