"""One drawing, in the forms that people have it."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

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
