"""Writes the small data sets that the docs use: python examples/toy_data.py FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CORNERS = {"triangle": 3, "square": 4, "hexagon": 6, "circle": 24}


def outline(corners, wobble, random):
    turns = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    points = 100 + 80 * np.column_stack([np.sin(turns), np.cos(turns)]) + random.normal(0, wobble, (corners, 2))
    return np.vstack([points, points[:1]])


def picture(points, fill, path):
    image = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(image).polygon(points.ravel().tolist(), fill, "black", 3)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def main(root):
    random = np.random.default_rng(0)
    for name, corners in CORNERS.items():
        picture(outline(corners, 0, random), "steelblue", root / "photos" / f"{name}.jpg")
        path = root / "shapes" / ("unseen" if name == "hexagon" else "seen") / f"{name}.ndjson"
        path.parent.mkdir(parents=True, exist_ok=True)
        records = ({"word": name, "drawing": [outline(corners, 2, random).T.tolist()]} for _ in range(5))
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    picture(outline(3, 4, random), None, root / "triangle.png")
    for number in range(12):
        points, folder = outline(7, 14, random), root / "pairs" / ("train" if number < 8 else "test")
        picture(points, "firebrick", folder / "photo" / f"{number}.jpg")
        picture(points + random.normal(0, 2, points.shape), None, folder / "sketch" / f"{number}-1.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
