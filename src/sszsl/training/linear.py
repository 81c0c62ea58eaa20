"""Rebuilds the shipped model, a linear head on the frozen encoder.

    python -m sszsl.training.linear DATA FOLDER

DATA holds quickdraw/seen and sketchy. Features are cached for each class, so a second run resumes.
"""

from __future__ import annotations

import argparse
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sszsl import _core, cache, ec_distance
from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.siglip import NATIVE_SIZE, Siglip
from sszsl.labels import BUILT_IN
from sszsl.models.features import Vectors, picture_features, render, unit
from sszsl.models.folder import DEFAULT, write_model
from sszsl.models.label_cache import cached_label_features
from sszsl.models.model import Head, Model, Pixels, label_text
from sszsl.sketch import Sketch, read_photo, read_sketch
from sszsl.training import data

SIGLIP2 = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
DOODLES, PHOTOS = 40, 4  # of each class
SHARPNESS, DECAY = 60.0, 0.05  # the scale of the logits, and the pull of the map toward the identity
STEPS, RATE, MOMENTUM = 60, 0.5, 0.8
FOLDS, SAMPLES = 4, 600

Classes = NDArray[np.intp]


def fit_head(sketches: Vectors, classes: Classes, labels: Vectors, photo_mean: Vectors) -> Head:
    """Cross-entropy against the fixed label vectors. Only the sketches' side moves, so new labels lose nothing."""
    centred = Head(sketches.mean(axis=0), np.eye(labels.shape[1], dtype=np.float32), photo_mean, labels.mean(axis=0))
    inputs, targets = unit(sketches - centred.sketch_mean), centred.labels(labels)
    change, velocity = np.zeros_like(centred.sketch_map), np.zeros_like(centred.sketch_map)
    for _ in range(STEPS):
        errors = _softmax(SHARPNESS * inputs @ (targets + targets @ change).T)
        errors[np.arange(len(inputs)), classes] -= 1
        gradient = SHARPNESS / len(inputs) * targets.T @ (errors.T @ inputs) + 2 * DECAY * change
        velocity = MOMENTUM * velocity - RATE * gradient
        change += velocity
    return Head(centred.sketch_mean, centred.sketch_map + change, photo_mean, centred.label_mean)


def cross_validate(sketches: Vectors, classes: Classes, labels: Vectors) -> tuple[float, float]:
    """Top-1 among classes that a head was not fitted to, and the temperature that calibrates its scores there."""
    folds = np.random.default_rng(0).permutation(len(labels)) % FOLDS
    temperatures = np.geomspace(0.01, 1, 200)
    right, losses = 0, np.zeros(len(temperatures))
    for fold in range(FOLDS):
        held = folds == fold
        out = held[classes]
        head = fit_head(sketches[~out], np.cumsum(~held)[classes[~out]] - 1, labels[~held], labels[0])
        distances = ec_distance(head.sketches(sketches[out]), head.labels(labels[held])).astype(np.float64)
        truth = np.cumsum(held)[classes[out]] - 1
        right += int((distances.argmin(axis=1) == truth).sum())
        losses -= [np.log(_softmax(-distances / t)[np.arange(len(truth)), truth]).sum() for t in temperatures]
    return right / len(sketches), float(temperatures[losses.argmin()])


def _softmax(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _features(
    encoder: Siglip, name: str, classes: dict[str, list[Sketch]], pixels: Callable[[Sketch], Pixels]
) -> dict[str, Vectors]:
    found = {}
    for label, items in tqdm(classes.items(), name, disable=None):
        file = f"training-{encoder.key}-{name}-{label}-{len(items)}.npy"
        if (cache.folder() / file).exists():
            found[label] = np.load(cache.folder() / file)
            continue
        found[label] = picture_features(encoder, [pixels(item) for item in items], _core.default_threads())
        np.save(buffer := io.BytesIO(), found[label])
        cache.store(file, buffer.getvalue())
    return found


def build(root: Path) -> Model:
    encoder = Siglip(SIGLIP2)
    sets = {
        "quickdraw": data.quickdraw(root / "quickdraw" / "seen", DOODLES),
        "sketchy": data.class_folders(root / "sketchy" / "sketch"),
    }
    groups = [
        (label_text(label), found)
        for name, classes in sets.items()
        for label, found in _features(encoder, name, classes, lambda item: render(read_sketch(item))).items()
    ]
    photos = data.class_folders(root / "sketchy" / "photo", PHOTOS)
    photo_features = _features(encoder, "photos", photos, lambda item: np.asarray(read_photo(item, NATIVE_SIZE)))

    names, built_in = sorted({text for text, _ in groups}), [label_text(label) for label in BUILT_IN]
    texts = cached_label_features(encoder, list(dict.fromkeys(names + built_in)), _core.default_threads())
    sketches, labels = np.concatenate([found for _, found in groups]), np.array([texts[name] for name in names])
    classes = np.array([names.index(text) for text, found in groups for _ in found])

    accuracy, temperature = cross_validate(sketches, classes, labels)
    print(f"Top-1 among held-out classes: {accuracy:.1%}. Temperature: {temperature:.4f}.")
    head = fit_head(sketches, classes, labels, np.concatenate(list(photo_features.values())).mean(axis=0))
    samples = head.sketches(sketches[:: len(sketches) // SAMPLES])
    return Model(DEFAULT, encoder, head, round(temperature, 4), {text: texts[text] for text in built_in}, samples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuilds the shipped model.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write_model(build(arguments.data), arguments.folder)
