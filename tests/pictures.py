"""One drawing, in the forms that people have it."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from sszsl.sketch import read_sketch

EXAMPLES = Path(__file__).parents[1] / "examples"
# A house with a chimney, a door and a window. It has no symmetry, so a turn or a flip shows.
HOUSE = [
    [[10, 10, 90, 90, 10], [45, 100, 100, 45, 45]],
    [[0, 50, 100], [45, 5, 45]],
    [[70, 70, 80, 80], [21, 0, 0, 29]],
    [[22, 22, 42, 42], [100, 65, 65, 100]],
    [[58, 78, 78, 58, 58], [60, 60, 80, 80, 60]],
]


def house(mode="RGB", paper="white", ink="black", *, size=(400, 400), scale=3, at=(50, 50), pen=4):
    image = Image.new(mode, size, paper)
    draw_house(image, ink, scale=scale, at=at, pen=pen)
    return image


def draw_house(image, ink, *, scale=3, at=(50, 50), pen=4):
    for stroke in HOUSE:
        points = np.transpose(stroke) * scale + at
        ImageDraw.Draw(image).line(points.ravel().tolist(), ink, pen, "curve")
        for x, y in points[[0, -1]] if pen > 4 else []:
            ImageDraw.Draw(image).circle((x, y), pen / 2 - 1, ink)


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def offsets(strokes=HOUSE):
    """As sketch-rnn's stroke-3."""
    rows = [[x, y, at == len(xs) - 1] for xs, ys in strokes for at, (x, y) in enumerate(zip(xs, ys, strict=True))]
    table = np.array(rows, np.int16)
    table[1:, :2] = np.diff(table[:, :2], axis=0)
    return table


def svg(size='viewBox="-10 -10 120 120"', *, ink="black", more=""):
    lines = "".join(f'<polyline points="{" ".join(map(str, np.transpose(stroke).ravel()))}"/>' for stroke in HOUSE)
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {spaces} {size}>{more}<g fill="none" stroke="{ink}">{lines}</g></svg>'


def mismatch(a, b, **options):
    """The share of either drawing's ink that has none of the other's nearby."""
    pictures = [Image.fromarray(read_sketch(sketch, **options).render(160, pen=2, fill=0.9)) for sketch in (a, b)]
    ink = [np.asarray(picture) < 128 for picture in pictures]
    far = [np.asarray(picture.filter(ImageFilter.MinFilter(3))) >= 128 for picture in pictures]
    return max((ink[0] & far[1]).sum() / ink[0].sum(), (ink[1] & far[0]).sum() / ink[1].sum())


def shape(name, seed=0):
    """Strokes of a wobbly circle, square, triangle or zigzag."""
    corners = {"circle": 24, "square": 4, "triangle": 3}.get(name)
    turns = np.linspace(0, 2 * np.pi, (corners or 0) + 1) + np.pi / (corners or 1)
    points = np.array([np.sin(turns), np.cos(turns)] if corners else [np.arange(7) / 3, np.arange(7) % 2])
    return [(points + np.random.default_rng(seed).normal(0, 0.03, points.shape)).tolist()]


def painted(strokes, colour="firebrick", size=200):
    """A stand-in for a photo: the shapes, filled, on a plain ground."""
    image = Image.new("RGB", (size, size), (235, 240, 245))
    points = np.hstack(strokes)
    for stroke in strokes:
        placed = (np.array(stroke) - points.min(axis=1, keepdims=True)) / np.ptp(points, axis=1).max() * 0.8 + 0.1
        ImageDraw.Draw(image).polygon((placed.T * size).ravel().tolist(), colour, "black", 2)
    return image
