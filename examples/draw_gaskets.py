"""Draws good gaskets, and a few with defects to test on, to try inspection without pictures of your own.

python examples/draw_gaskets.py gaskets
"""

import math
import random
import sys
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw

FOLDERS = {"train/good": 60, "test/good": 20, "test/crack": 8, "test/chip": 8}
SIDE = 128


def drawn(kind: str) -> Image.Image:
    """A ring with four holes, a little off the middle, in light that changes."""
    light = random.uniform(0.85, 1.1)
    belt, rubber = round(50 * light), round(190 * light)
    picture = Image.new("L", (SIDE, SIDE), belt)
    pen, x, y = ImageDraw.Draw(picture), 64 + random.randint(-2, 2), 64 + random.randint(-2, 2)

    def around(degrees: float, radius: float) -> tuple[float, float]:
        return x + radius * math.cos(math.radians(degrees)), y + radius * math.sin(math.radians(degrees))

    pen.circle((x, y), 50, rubber)
    pen.circle((x, y), 24, belt)
    for degrees in 45, 135, 225, 315:
        pen.circle(around(degrees, 37), 5, belt)
    degrees = random.choice([0, 90, 180, 270]) + random.uniform(-20, 20)
    if kind == "crack":
        pen.line([around(degrees, 24), around(degrees + 8, 42)], belt)
    elif kind == "chip":
        pen.circle(around(degrees, 50), 5, belt)
    grain = Image.frombytes("L", picture.size, random.randbytes(SIDE * SIDE)).point(lambda value: value // 20)
    return ImageChops.add(picture, grain)


random.seed(0)
for name, count in FOLDERS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True)
    for number in range(count):
        drawn(folder.name).save(folder / f"{number:03}.png")
