"""A model's folder, which holds model.json and head.safetensors, and the folders that ship."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, fields, replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sszsl.encoders.checkpoint import WEIGHTS, Checkpoint
from sszsl.encoders.siglip import Siglip
from sszsl.models.model import Head, Model

FORMAT = 1
DEFAULT = "siglip2-linear-v1"
SHIPPED = Path(__file__).with_name("shipped")
ABOUT, TENSORS = "model.json", "head.safetensors"

ModelLike: TypeAlias = Model | str | os.PathLike[str] | None


def open_model(model: ModelLike) -> Model:
    """From a shipped model's name, a model's folder, or a folder with a copy of the default model's encoder."""
    if isinstance(model, Model):
        return model
    if model is None or model == DEFAULT:
        return _shipped(DEFAULT)
    folder = Path(model).expanduser().absolute()
    if (folder / ABOUT).is_file():
        found = _read(folder)
    elif (folder / WEIGHTS).is_file():
        found = _shipped(DEFAULT)
    else:
        raise FileNotFoundError(
            f"The model {os.fspath(model)!r} is neither {DEFAULT} nor a folder with {ABOUT} or {WEIGHTS}."
        )
    if not (folder / WEIGHTS).is_file():
        return found
    checkpoint = replace(found.encoder.checkpoint, folder=folder)
    checkpoint.verify()
    return replace(found, encoder=Siglip(checkpoint))


@cache
def _shipped(name: str) -> Model:
    return _read(SHIPPED / name)


def _read(folder: Path) -> Model:
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        if about["format"] <= FORMAT:
            tensors = {name: value.astype(np.float32) for name, value in load((folder / TENSORS).read_bytes()).items()}
            head = Head(**{part.name: tensors[part.name] for part in fields(Head)})
            labels = dict(zip(about["labels"], tensors["labels"], strict=True))
            encoder = Siglip(Checkpoint(**about["encoder"]))
            return Model(about["name"], encoder, head, about["temperature"], labels, tensors["sample_sketches"])
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(f"{folder} is not a sound sszsl model: {error!r}") from error
    raise ValueError(f"{folder} has format {about['format']}, which is newer than this release reads. Upgrade sszsl.")


def write_model(model: Model, folder: Path) -> None:
    """Stores tensors as float16, whose rounding is far below the encoder's own."""
    labels = np.array(list(model.known_labels.values()))
    tensors = {**asdict(model.head), "labels": labels, "sample_sketches": model.sample_sketches}
    encoder = {key: value for key, value in asdict(model.encoder.checkpoint).items() if key != "folder"}
    about = {"format": FORMAT, "name": model.name, "encoder": encoder, "temperature": model.temperature}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TENSORS).write_bytes(
        save({name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()})
    )
    (folder / ABOUT).write_text(json.dumps({**about, "labels": list(model.known_labels)}) + "\n")
