"""A saved classifier: one safetensors file, alone or in a folder with its model."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sszsl import _core
from sszsl.models import folder
from sszsl.models.base import LabelModel
from sszsl.models.checksum import checksum_of
from sszsl.models.examples import Examples
from sszsl.models.features import Vectors

FORMAT = 1
FILE = "classifier.safetensors"  # in a folder


@dataclass(frozen=True, eq=False)
class Classes:
    model: LabelModel
    labels: list[str]
    vectors: Vectors
    examples: dict[int, Examples]  # by row, for the classes that were taught
    prefilter: str | None


def write_classes(classes: Classes, path: Path, with_model: bool) -> None:
    """Whatever goes wrong, what was at `path` stays whole."""
    if path.is_dir() and (path / FILE).exists():
        if folder.open_model(path).fingerprint != classes.model.fingerprint:
            raise FileExistsError(f"{path} holds a classifier with another model. Save to a new path.")
        path /= FILE
    elif with_model:
        with folder.new_folder(path) as partial:
            folder.write_model(classes.model, partial, with_encoder=True)
            return write_classes(classes, partial / FILE, False)
    _core.replace_file(os.fsencode(path), _as_bytes(classes, path.absolute().parent))


def _as_bytes(classes: Classes, beside: Path) -> bytes:
    about = {
        "format": FORMAT,
        "model": folder.reference_to(classes.model, beside),
        "prefilter": classes.prefilter,
        "labels": classes.labels,
        "taught": [[row, dict(found.counts)] for row, found in classes.examples.items()],
    }
    tensors: dict[str, Any] = {"about": np.frombuffer(json.dumps(about).encode(), np.uint8), "vectors": classes.vectors}
    for row, found in classes.examples.items():
        tensors |= {f"{row}.{kind}": total for kind, total in found.sums.items()}
    return bytes(save({**tensors, "checksum": np.array([checksum_of(tensors)], np.int64)}))


def read_classes(path: Path, model: folder.ModelLike) -> Classes:
    """`model`, if given, is where to find the model that the file names."""
    data = (path / FILE if path.is_dir() else path).read_bytes()
    try:
        tensors = load(data)
        checksum, about = tensors.pop("checksum"), json.loads(tensors["about"].tobytes())
        newer, sound = about["format"] > FORMAT, checksum.tolist() == [checksum_of(tensors)]
    except KeyError, TypeError, ValueError, SafetensorError:
        newer = sound = False
    if newer:
        raise ValueError(f"{path} has format {about['format']}, which is newer than this release reads. Upgrade sszsl.")
    if not sound:
        raise ValueError(f"{path} is not a saved classifier, or it is truncated or damaged.")

    place = path if model is None and (path / folder.ABOUT).exists() else model
    opened = folder.open_label_model(folder.referred_model(about["model"], place, path.absolute().parent, path))
    taught = {
        row: Examples({kind: tensors[f"{row}.{kind}"] for kind in counts}, counts) for row, counts in about["taught"]
    }
    return Classes(opened, about["labels"], tensors["vectors"], taught, about["prefilter"])
