"""A saved classifier: one safetensors file, alone or in a folder with its model."""

from __future__ import annotations

import json
import os
import shutil
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sszsl import _core
from sszsl.models.features import Vectors
from sszsl.models.folder import ABOUT, ModelLike, fingerprint, open_model, write_model
from sszsl.models.fusion import KINDS, Examples
from sszsl.models.model import Model

FORMAT = 1
FILE = "classifier.safetensors"  # in a folder


@dataclass(frozen=True, eq=False)
class Classes:
    model: Model
    labels: list[str]
    vectors: Vectors
    examples: dict[int, Examples]  # by row, for the classes that were taught
    prefilter: str | None


def write_classes(classes: Classes, path: Path, with_model: bool) -> None:
    """Whatever goes wrong, what was at `path` stays whole."""
    if path.is_dir() and (path / FILE).exists():
        if fingerprint(open_model(path)) != fingerprint(classes.model):
            raise FileExistsError(f"{path} holds a classifier with another model. Save to a new path.")
        path /= FILE
    elif with_model:
        if path.exists() and not (path.is_dir() and not any(path.iterdir())):
            raise FileExistsError(f"{path} exists. With its model, a classifier needs a new or empty folder.")
        return _write_folder(classes, path.resolve())
    _core.replace_file(os.fsencode(path), _as_bytes(classes))


def _write_folder(classes: Classes, folder: Path) -> None:
    partial = folder.with_name(f".sszsl-{uuid.uuid4().hex}.partial")
    partial.mkdir()
    try:
        write_model(classes.model, partial, with_encoder=True)
        write_classes(classes, partial / FILE, False)
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _as_bytes(classes: Classes) -> bytes:
    model, taught = classes.model, classes.examples.values()
    about = {
        "format": FORMAT,
        "model": {"name": model.name, "folder": model.folder, "fingerprint": fingerprint(model)},
        "prefilter": classes.prefilter,
        "labels": classes.labels,
        "taught": list(classes.examples),
    }
    tensors = {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "vectors": classes.vectors,
        "sums": np.array([found.sums for found in taught], np.float32).reshape(-1, len(KINDS), model.dimensions),
        "counts": np.array([found.counts for found in taught], np.int64).reshape(-1, len(KINDS)),
    }
    return bytes(save({**tensors, "checksum": np.array([_checksum(tensors)], np.int64)}))


def _checksum(tensors: dict[str, Any]) -> int:
    checksum = 0
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor, zlib.crc32(f"{name}{tensor.dtype}{tensor.shape}".encode(), checksum))
    return checksum


def read_classes(path: Path, model: ModelLike) -> Classes:
    """`model`, if given, is where to find the model that the file names."""
    data = (path / FILE if path.is_dir() else path).read_bytes()
    try:
        tensors = load(data)
        checksum, about = tensors.pop("checksum"), json.loads(tensors["about"].tobytes())
        newer, sound = about["format"] > FORMAT, checksum.tolist() == [_checksum(tensors)]
    except (KeyError, TypeError, ValueError, SafetensorError):
        newer = sound = False
    if newer:
        raise ValueError(f"{path} has format {about['format']}, which is newer than this release reads. Upgrade sszsl.")
    if not sound:
        raise ValueError(f"{path} is not a saved classifier, or it is truncated or damaged.")

    named = about["model"]
    places = [model] if model is not None else [path] if (path / ABOUT).exists() else [named["folder"], named["name"]]
    for place in filter(None, places):
        try:
            opened = open_model(place)
        except FileNotFoundError:
            continue
        if fingerprint(opened) == named["fingerprint"]:
            examples = map(Examples, tensors["sums"], tensors["counts"])
            taught = dict(zip(about["taught"], examples, strict=True))
            return Classes(opened, about["labels"], tensors["vectors"], taught, about["prefilter"])
    tried = places[0] or "this release"
    raise ValueError(f"{path} needs the model {named['name']}, which is not in {tried}. Pass its folder as model=.")
