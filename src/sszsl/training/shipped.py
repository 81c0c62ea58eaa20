"""Rebuilds the shipped model, as its model card describes: python -m sszsl.training.shipped DATA FOLDER

Features and the fine-tuning's progress are cached, so a second run resumes.
"""

from __future__ import annotations

import argparse
import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sszsl import _core, cache
from sszsl.embedding import all_vectors
from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.siglip import Siglip
from sszsl.labels import BUILT_IN
from sszsl.models.features import Vectors, picture_features, render, text_features
from sszsl.models.folder import DEFAULT, write_model
from sszsl.models.head import Head
from sszsl.models.label_cache import cached_label_features
from sszsl.models.model import Model, label_text
from sszsl.sketch import Sketch, read_photo, read_sketch
from sszsl.training import calibration, data, linear, lora
from sszsl.training.batches import Batches, Classes
from sszsl.training.split import Split

SIGLIP2 = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
DOODLE_SIZE, STEPS = 144, 900
MAPPED, PHOTOS, CALIBRATED = 40, 4, 16  # of each class
THREADS = _core.default_threads()


def _features(
    encoder: Siglip, name: str, classes: Classes, pixels: Callable[[Sketch], NDArray[np.uint8]]
) -> dict[str, Vectors]:
    found = {}
    for label, items in tqdm(classes.items(), name, disable=None):
        file = f"training-{encoder.key}-{_digest(items)}.npy"
        if not (cache.folder() / file).exists():
            found[label] = np.concatenate([picture_features(encoder, [pixels(item)], THREADS) for item in items])
            np.save(buffer := io.BytesIO(), found[label])
            cache.store(file, buffer.getvalue())
        else:
            found[label] = np.load(cache.folder() / file)
    return found


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def _mean_picture(encoder: Siglip, name: str, classes: Classes) -> Vectors:
    found = _features(encoder, name, classes, lambda item: np.asarray(read_photo(item, encoder.size)))
    return np.asarray(np.concatenate(list(found.values())).mean(axis=0))


def frozen_head(root: Path, encoder: Siglip) -> Head:
    """The map for scenes, and the means of scenes, photos and labels."""
    sets = {
        "doodles": data.quickdraw(root / "quickdraw" / "seen", MAPPED),
        "sketches": data.class_folders(root / "sketchy" / "sketch"),
    }
    groups = [
        (label_text(label), found)
        for name, classes in sets.items()
        for label, found in _features(
            encoder, name, classes, lambda item: render(read_sketch(item), encoder.size)
        ).items()
    ]
    names = sorted({text for text, _ in groups})
    texts = cached_label_features(encoder, names, THREADS)
    sketches, labels = np.concatenate([found for _, found in groups]), np.array([texts[name] for name in names])
    classes = np.array([names.index(text) for text, found in groups for _ in found])
    photos = _mean_picture(encoder, "photos", data.class_folders(root / "sketchy" / "photo", PHOTOS))
    means = {"scene": sketches.mean(axis=0), "photo": photos, "label": labels.mean(axis=0)}
    return Head(means, linear.fit_map(sketches, classes, labels))


def side_means(root: Path, encoder: Siglip, names: list[str]) -> dict[str, Vectors]:
    """Of cartoons and of descriptions. The classes take turns at the cartoons' styles."""
    folders = data.class_folders(root / "side" / "cartoon")
    cartoons = {name: [found[turn % len(found)]] for turn, name in enumerate(names) if (found := folders.get(name))}
    descriptions = json.loads((root / "side" / "text.json").read_bytes())
    texts = np.array([text_features(encoder, descriptions[name], THREADS) for name in names])
    return {"cartoon": _mean_picture(encoder, "cartoons", cartoons), "text": texts.mean(axis=0)}


def calibrated(model: Model, split: Split) -> Model:
    """On the held-out classes, and on the last drawings of the others, which a run never reaches as single doodles."""
    probes = {name: found[:CALIBRATED] for name, found in split.held_doodles.items()}
    probes |= {name: found[-2:] for name, found in split.doodles.items()}
    sketches = all_vectors(model, "sketch", [sketch for found in probes.values() for sketch in found], True, THREADS)
    classes = np.repeat(np.arange(len(probes)), [len(found) for found in probes.values()])
    labels, trained = model.label_vectors(list(probes), THREADS), np.isin(list(probes), list(split.doodles))
    held = ~trained[classes]
    return replace(
        model,
        temperature=calibration.best_temperature(sketches[held], classes[held], labels[~trained]),
        trained_reach=calibration.best_reach(sketches, classes, labels, trained),
        sample_sketches=sketches,
    )


def build(root: Path) -> Model:
    encoder, split = Siglip(SIGLIP2), Split.read(root)
    names, built_in = list(split.doodles), [label_text(label) for label in BUILT_IN]
    head = frozen_head(root, encoder)
    texts = cached_label_features(encoder, list(dict.fromkeys(built_in + names)), THREADS)
    adapter, mean = lora.fine_tune(
        lora.resized(SIGLIP2, DOODLE_SIZE),
        head.place("label", np.array([texts[name] for name in names])),
        Batches(split.doodles, split.sketches, DOODLE_SIZE),
        STEPS,
        f"training-{_digest((split, DOODLE_SIZE, STEPS))}",
    )
    head = replace(head, means={**head.means, **side_means(root, encoder, names), "doodle": mean})
    tuned, known = Siglip(replace(SIGLIP2, adapter=adapter)), {text: texts[text] for text in built_in}
    return calibrated(Model(DEFAULT, encoder, tuned, head, 1, frozenset(names), 1, known, mean[None]), split)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuilds the shipped model.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write_model(build(arguments.data), arguments.folder)
