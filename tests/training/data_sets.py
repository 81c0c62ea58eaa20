"""Tiny data sets of shapes."""

import json

import numpy as np
from pictures import painted, shape
from PIL import Image

from sszsl.sketch import read_sketch

SHAPES = ("circle", "square", "triangle", "zigzag")


def save_sketch(strokes, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(read_sketch(strokes).render(128, pen=2, fill=0.8)).save(path)


def quickdraw(folder, names=SHAPES, count=4):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        lines = (json.dumps({"word": name, "drawing": shape(name, seed)}) + "\n" for seed in range(count))
        (folder / f"full_simplified_{name}.ndjson").write_text("".join(lines))
    return folder


def polygon(seed):
    random = np.random.default_rng(seed)
    turns, radii = np.linspace(0, 2 * np.pi, 8), random.uniform(0.3, 1, 7)[[*range(7), 0]]
    return [[(radii * np.sin(turns)).tolist(), (radii * np.cos(turns)).tolist()]]


def pairs(folder, count=6):
    (folder / "photo").mkdir(parents=True)
    for seed in range(count):
        save_sketch(polygon(seed), folder / "sketch" / f"item-{seed}-1.png")
        painted(polygon(seed)).save(folder / "photo" / f"item-{seed}.jpg")
    return folder


def features(classes=40, seen=30, per_class=10):
    """Sketches' features and each modality are noisy views of a class's five hidden traits."""
    random = np.random.default_rng(0)
    traits, labels = random.normal(size=(classes, 5)), np.repeat(np.arange(classes), per_class)
    rows = traits[labels] @ random.normal(size=(5, 24)) + 0.3 * random.normal(size=(len(labels), 24))
    sides = {letter: traits @ random.normal(size=(5, 8)) + 0.1 * random.normal(size=(classes, 8)) for letter in "WCIT"}
    names = [f"Class {number}" for number in range(classes)]
    return [
        {"features": rows[part], "labels": labels[part], "classes": names, **sides}
        for part in (labels < seen, labels >= seen)
    ]
