"""A model's folder, which holds model.json and head.safetensors, and the folders that ship."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sszsl.encoders.adapter import Adapter
from sszsl.encoders.checkpoint import TOKENIZER, WEIGHTS, Checkpoint
from sszsl.encoders.siglip import Siglip
from sszsl.models.head import KINDS, Head
from sszsl.models.model import Model

FORMAT = 1
DEFAULT = "siglip2-sketch-v1"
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
    if (folder / WEIGHTS).is_file():
        frozen, tuned = (
            Siglip(replace(old.checkpoint, folder=folder)) for old in (found.encoder, found.doodle_encoder)
        )
        frozen.checkpoint.verify()
        found = replace(found, encoder=frozen, doodle_encoder=tuned)
    return replace(found, folder=str(folder))


@cache
def _shipped(name: str) -> Model:
    return _read(SHIPPED / name)


def _read(folder: Path) -> Model:
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        if about["format"] <= FORMAT:
            tensors = load((folder / TENSORS).read_bytes())
            adapter = Adapter({name: value for name, value in tensors.items() if name.startswith("vision_model.")})
            own = {name: value.astype(np.float32) for name, value in tensors.items() if name not in adapter.tensors}
            frozen = Checkpoint(*(about["encoder"][key] for key in ("repository", "revision", "sha256")))
            return Model(
                about["name"],
                Siglip(frozen),
                Siglip(replace(frozen, adapter=adapter)),
                Head(dict(zip(KINDS, own["means"], strict=True)), own["scene_map"]),
                about["temperature"],
                frozenset(about["trained_labels"]),
                about["trained_reach"],
                dict(zip(about["labels"], own["labels"], strict=True)),
                own["sample_sketches"],
            )
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(f"{folder} is not a sound sszsl model: {error!r}") from error
    raise ValueError(f"{folder} has format {about['format']}, which is newer than this release reads. Upgrade sszsl.")


def write_model(model: Model, folder: Path, *, with_encoder: bool = False) -> None:
    """Stores tensors as float16, whose rounding is far below the encoder's own."""
    checkpoint = model.doodle_encoder.checkpoint
    assert checkpoint.adapter
    tensors = {
        **checkpoint.adapter.tensors,
        "means": np.array([model.head.means[kind] for kind in KINDS]),
        "scene_map": model.head.scene_map,
        "labels": np.array(list(model.known_labels.values())),
        "sample_sketches": model.sample_sketches,
    }
    about = {
        "format": FORMAT,
        "name": model.name,
        "encoder": {"repository": checkpoint.repository, "revision": checkpoint.revision, "sha256": checkpoint.sha256},
        "temperature": model.temperature,
        "trained_reach": model.trained_reach,
        "trained_labels": sorted(model.trained_labels),
        "labels": list(model.known_labels),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TENSORS).write_bytes(
        save({name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()})
    )
    (folder / ABOUT).write_text(json.dumps(about) + "\n")
    for name in (WEIGHTS, TOKENIZER) if with_encoder else ():
        shutil.copyfile(checkpoint.file(name), folder / name)


def fingerprint(model: Model) -> str:
    """Equal for models whose vectors are comparable."""
    checkpoint = model.doodle_encoder.checkpoint
    digest = hashlib.sha256(f"{checkpoint.sha256}{checkpoint.adapter and checkpoint.adapter.digest}".encode())
    for tensor in (*(model.head.means[kind] for kind in KINDS), model.head.scene_map):
        digest.update(tensor.astype(np.float16).tobytes())
    return digest.hexdigest()
