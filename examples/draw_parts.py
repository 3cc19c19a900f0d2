"""Draws bolts, nuts and washers into a folder for each, to try pixhop without pictures of your own.

python examples/draw_parts.py parts
"""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

PARTS = ("bolt", "nut", "washer")
PICTURES_A_PART = 60


def drawn(part: str) -> Image.Image:
    """One part of any size and angle, near the middle of a 160 x 120 frame."""
    belt, metal, radius = random.randint(20, 70), random.randint(150, 240), random.randint(30, 42)
    picture = Image.new("L", (160, 120), belt)
    pen, x, y = ImageDraw.Draw(picture), 80, 60
    if part == "bolt":
        pen.rectangle((x - radius, y - 8, x + radius, y + 8), metal)
        pen.rectangle((x - radius, y - 18, x - radius + 14, y + 18), metal)
    elif part == "nut":
        pen.regular_polygon((x, y, radius), 6, fill=metal)
        pen.circle((x, y), 0.4 * radius, belt)
    else:
        pen.circle((x, y), radius, metal)
        pen.circle((x, y), 0.6 * radius, belt)
    shift = random.randint(-12, 12), random.randint(-8, 8)
    return picture.rotate(random.uniform(0, 360), Image.Resampling.BILINEAR, translate=shift, fillcolor=belt)


if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
    sys.exit("Give the name of a new folder to draw into.")
random.seed(0)
for part in PARTS:
    folder = Path(sys.argv[1], part)
    folder.mkdir(parents=True)
    for number in range(PICTURES_A_PART):
        drawn(part).save(folder / f"{number:04}.png")
