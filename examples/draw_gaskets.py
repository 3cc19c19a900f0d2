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
FINE = 4  # drawn this much larger and shrunk, so that no two lie on the very same pixels


def drawn(kind: str) -> Image.Image:
    """A ring with four holes, a little off the middle, in light that changes."""
    light = random.uniform(0.85, 1.1)
    belt, rubber = round(50 * light), round(190 * light)
    picture = Image.new("L", (FINE * SIDE, FINE * SIDE), belt)
    pen, x, y = ImageDraw.Draw(picture), 64 + random.uniform(-2, 2), 64 + random.uniform(-2, 2)

    def around(degrees: float, radius: float) -> tuple[float, float]:
        angle = math.radians(degrees)
        return FINE * (x + radius * math.cos(angle)), FINE * (y + radius * math.sin(angle))

    pen.circle(around(0, 0), FINE * 50, rubber)
    pen.circle(around(0, 0), FINE * 24, belt)
    turn = random.uniform(-3, 3)
    for degrees in 45, 135, 225, 315:
        pen.circle(around(degrees + turn, 37), FINE * 5, belt)
    degrees = random.choice([0, 90, 180, 270]) + random.uniform(-20, 20)
    if kind == "crack":
        pen.line([around(degrees, 24), around(degrees + 8, 42)], belt, FINE)
    elif kind == "chip":
        pen.circle(around(degrees, 50), FINE * 5, belt)
    grain = Image.frombytes("L", (SIDE, SIDE), random.randbytes(SIDE * SIDE)).point(lambda value: value // 20)
    return ImageChops.add(picture.reduce(FINE), grain)


if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
    sys.exit("Give the name of a new folder to draw into.")
random.seed(0)
for name, count in FOLDERS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True)
    for number in range(count):
        drawn(folder.name).save(folder / f"{number:03}.png")
