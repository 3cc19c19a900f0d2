"""Drawn pictures to read a number from. Each function takes a random generator, and gives a picture and its value."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

CANVAS = 192  # pixels a side that are drawn, before the camera shrinks them

_font = cache(ImageFont.load_default)


def dial(random):
    """A pressure gauge whose needle runs round from 0 to 10, with a tail, a shadow and a pivot off the centre."""
    value, canvas = random.uniform(0, 10), _background(random)
    pen, dark = ImageDraw.Draw(canvas, "RGBA"), random.random() < 0.25
    centre, radius = CANVAS * random.uniform(0.42, 0.58, 2), CANVAS * random.uniform(0.36, 0.48)
    face, ink = _colour(random, 10, 60), _colour(random, 190, 250)
    face, ink = (face, ink) if dark else (ink, face)
    pen.circle(tuple(centre), radius, face, _colour(random, 60, 180), 5)
    _scale(pen, centre, radius, ink, random.uniform(10, 15))
    pivot, length = centre + radius * random.uniform(-0.1, 0.1, 2), radius * random.uniform(0.65, 0.9)
    shape = length, length * random.uniform(0.1, 0.3), random.uniform(2.5, 5), random.uniform(0.5, 2)
    _needle(pen, pivot + random.uniform(-6, 6, 2), value, *shape, (0, 0, 0, 60))
    _needle(pen, pivot, value, *shape, ink if random.random() < 0.5 else (200, *_colour(random, 10, 70)[1:]))
    pen.circle(tuple(pivot), random.uniform(5, 10), _colour(random, 30, 150))
    pen.line(tuple(CANVAS * random.random(4)), (*_colour(random, 60, 255), 70), 2)  # a scratch on the glass
    return _photographed(canvas, random, (64, 64), blur=1.2), value


def meter(random):
    """A water meter's stubby red pointer, on one of 25 makes of meter, cropped to any size."""
    make = np.random.default_rng(int(25 * random.random() ** 2))  # a few makes are common
    value, canvas = random.uniform(0, 10), Image.new("RGB", (CANVAS, CANVAS), _colour(make, 130, 240))
    pen = ImageDraw.Draw(canvas, "RGBA")
    centre = CANVAS * (make.uniform(0.47, 0.53, 2) + random.normal(0, 0.015, 2))
    radius = CANVAS * make.uniform(0.44, 0.54) * random.uniform(0.95, 1.05)
    ink = (170, 50, 50) if make.random() < 0.4 else _colour(make, 10, 90)
    _scale(pen, centre, radius, ink, make.uniform(18, 28))
    pen.circle(tuple(CANVAS * make.choice([-0.1, 1.1], 2)), 55, None, ink, 4)  # a neighbouring dial
    red, hub = (int(make.uniform(140, 240)), *_colour(make, 10, 90)[1:]), radius * make.uniform(0.2, 0.42)
    shape = radius * make.uniform(0.6, 0.92), 0, hub * make.uniform(0.45, 0.95), make.uniform(0.5, 4)
    pivot = centre + make.uniform(-6, 6, 2)  # parallax
    for place, colour in (pivot + make.uniform(-12, 12, 2), (0, 0, 0, 70)), (pivot, red):
        _needle(pen, place, value, *shape, colour)
        pen.circle(tuple(place), hub, colour)
    pen.circle(tuple(pivot), hub * make.uniform(0, 0.6), _colour(make, 60, 220))
    side = int(make.uniform(32, 140))
    return _photographed(canvas, random, (side, side + int(make.uniform(0, 5))), blur=side / 45), value


def level(random):
    """A sight glass that is filled from 0 to 100%, between two marks, before a camera that shakes."""
    value, canvas = random.uniform(0, 100), _background(random)
    pen = ImageDraw.Draw(canvas, "RGBA")
    middle, half = CANVAS * random.uniform(0.35, 0.65), CANVAS * random.uniform(0.07, 0.12)
    height = CANVAS * random.uniform(0.68, 0.78)
    bottom = (CANVAS + height) / 2 + CANVAS * random.uniform(-0.05, 0.05)
    pen.rectangle((middle - half - 6, bottom - height - 8, middle + half + 6, bottom + 8), _colour(random, 20, 80))
    pen.rectangle((middle - half, bottom - height, middle + half, bottom), _colour(random, 190, 240))
    liquid = *random.integers(20, 160, 3).tolist(), int(random.uniform(130, 255))
    pen.rectangle((middle - half, bottom - height * value / 100, middle + half, bottom), liquid)
    for mark in np.linspace(bottom - height, bottom, 11):
        pen.line((middle - half, mark, middle - half / 2, mark), (20, 20, 20), 2)
    return _photographed(canvas, random, (64, 64), blur=1.2), value


def heap(random):
    """From 0 to 40 pills, which may hide each other, so that no picture tells its number exactly."""
    count, canvas = int(random.integers(41)), _background(random)
    pen = ImageDraw.Draw(canvas)
    for place in CANVAS * random.uniform(0.08, 0.92, (count, 2)):
        pen.circle(tuple(place), random.uniform(7, 11), _colour(random, 190, 255), (30, 30, 30), 2)
    return _photographed(canvas, random, (64, 64), blur=1), count


def drawn(draw, count, seed):
    random = np.random.default_rng(seed)
    pictures, values = zip(*(draw(random) for _ in range(count)), strict=True)
    return list(pictures), np.array(values, float)


def _colour(random, least, most):
    return tuple((random.uniform(least, most) + random.uniform(-15, 15, 3)).clip(0, 255).astype(int).tolist())


def _background(random):
    blotches = random.uniform(40, 160) + random.normal(0, 20, (5, 5, 3))
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize((CANVAS, CANVAS), Image.Resampling.BILINEAR)


def _toward(value):
    return np.array([np.sin(value * np.pi / 5), -np.cos(value * np.pi / 5)])


def _scale(pen, centre, radius, ink, numerals):
    for tick in range(50):
        way, inner = radius * _toward(tick / 5), 0.88 if tick % 5 else 0.8
        pen.line((*(centre + inner * way), *(centre + 0.95 * way)), ink, 1 if tick % 5 else 3)
        if tick % 5 == 0:
            pen.text(tuple(centre + 0.68 * way), str(tick // 5), ink, anchor="mm", font=_font(round(numerals)))


def _needle(pen, pivot, value, length, tail, base, tip, colour):
    along, across = _toward(value), _toward(value + 2.5)
    corners = (-tail, base), (length, tip), (length, -tip), (-tail, -base)
    pen.polygon([tuple(pivot + far * along + aside * across) for far, aside in corners], colour)


def _photographed(canvas, random, size, blur):
    """Out of focus by up to `blur` pixels, under uneven light, with up to two patches of glare, and with noise."""
    small = canvas.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(random.uniform(0, blur)))
    across, down = np.meshgrid(*(np.linspace(-0.5, 0.5, side) for side in size), sparse=True)
    light = random.uniform(0.55, 1.15) * (1 + random.uniform(-0.5, 0.5) * across + random.uniform(-0.5, 0.5) * down)
    pixels = np.asarray(small) * light[..., None] * random.uniform(0.88, 1.12, 3)
    for _ in range(random.integers(3)):
        (x, y), (wide, tall) = random.uniform(-0.35, 0.35, 2), random.uniform(0.06, 0.25, 2)
        glare = random.uniform(0.5, 1.1) * np.exp(-(((across - x) / wide) ** 2) - ((down - y) / tall) ** 2)
        pixels += (255 - pixels) * glare.clip(0, 1)[..., None]
    return (pixels + random.normal(0, random.uniform(1, 7), pixels.shape)).clip(0, 255).astype(np.uint8)
