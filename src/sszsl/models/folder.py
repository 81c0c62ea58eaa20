"""A model's folder, which holds model.json and head.safetensors, and the folders that ship."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sszsl.encoders.checkpoint import TOKENIZER, WEIGHTS, Checkpoint
from sszsl.encoders.siglip import SIGLIP2
from sszsl.models.base import LabelModel, Model
from sszsl.models.checksum import checksum_of
from sszsl.models.pairs import PairModel
from sszsl.models.tuned import TunedModel
from sszsl.models.zero_shot import ZeroShotModel

FORMAT = 1
DEFAULT = "siglip2-sketch-v1"
SHIPPED = Path(__file__).with_name("shipped")
ABOUT, TENSORS = "model.json", "head.safetensors"
KINDS: dict[str, type[Model]] = {"siglip": TunedModel, "zero-shot": ZeroShotModel, "pairs": PairModel}

type ModelLike = Model | str | os.PathLike[str] | None


def open_model(model: ModelLike) -> Model:
    """From a shipped model's name, a model's folder, or a folder with a copy of the default model's encoder."""
    if isinstance(model, Model):
        return model
    if model is None or model == DEFAULT:
        return _shipped(DEFAULT)
    folder = Path(model).expanduser().absolute()
    files = [(path.name, path.stat()) for path in (folder / ABOUT, folder / WEIGHTS) if path.is_file()]
    if not files:
        raise FileNotFoundError(
            f"The model {os.fspath(model)!r} is neither {DEFAULT} nor a folder with {ABOUT} or {WEIGHTS}."
        )
    return _recent(folder, tuple((name, status.st_size, status.st_mtime_ns) for name, status in files))


def open_label_model(model: ModelLike) -> LabelModel:
    if isinstance(opened := open_model(model), LabelModel):
        return opened
    raise ValueError(f"{opened.name} was trained on sketch-photo pairs, and knows no labels. Use it in a Gallery.")


@cache
def _shipped(name: str) -> Model:
    return _read(SHIPPED / name, name, None)


@lru_cache(maxsize=4)
def _recent(folder: Path, state: object) -> Model:
    own = folder if (folder / ABOUT).is_file() else SHIPPED / DEFAULT
    return _read(own, str(folder), folder if (folder / WEIGHTS).is_file() else None)


def _read(folder: Path, source: str, encoder_folder: Path | None) -> Model:
    model = None
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        if about["format"] <= FORMAT:
            tensors = load((folder / TENSORS).read_bytes())
            if checksum_of(tensors) != about["checksum"]:
                raise ValueError(f"{TENSORS} is damaged")
            checkpoint = replace(Checkpoint(*about["encoder"]) if about["encoder"] else SIGLIP2, folder=encoder_folder)
            model = KINDS[about["kind"]].from_parts(about, tensors, checkpoint, name=about["name"], source=source)
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(f"{folder} is not a sound sszsl model: {error!r}") from error
    if model is None:
        raise ValueError(
            f"{folder} has format {about['format']}, which is newer than this release reads. Upgrade sszsl."
        )
    if encoder_folder:
        checkpoint.verify()
    return model


def write_model(model: Model, folder: Path, *, with_encoder: bool = False) -> None:
    (own, tensors), checkpoint = model.parts(), model.checkpoint
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    about = {
        "format": FORMAT,
        "name": model.name,
        "kind": model.kind,
        "encoder": checkpoint and [checkpoint.repository, checkpoint.revision, checkpoint.sha256],
        "checksum": checksum_of(tensors),
    }
    (folder / TENSORS).write_bytes(save(tensors))
    (folder / ABOUT).write_text(json.dumps(about | own) + "\n")
    if with_encoder and checkpoint:
        for name in (WEIGHTS, TOKENIZER):
            shutil.copyfile(checkpoint.file(name), folder / name)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `folder` once it is whole."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists. A model needs a new or empty folder.")
    folder = folder.resolve()
    partial = folder.with_name(f".sszsl-{uuid.uuid4().hex}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        if any(partial.iterdir()):
            partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def reference_to(model: Model, beside: Path | None = None) -> dict[str, Any]:
    """How a saved file names its model. The folder is also given from `beside`, so that the two can move together."""
    folder = model.source if model.source and os.path.isabs(model.source) else None
    relative = os.path.relpath(folder, beside) if folder and beside else None
    return {"name": model.name, "folder": folder, "relative": relative, "fingerprint": model.fingerprint}


def referred_model(reference: Mapping[str, Any], model: ModelLike, beside: Path, user: object) -> Model:
    """The model that `user` names. `model`, if given, is where to find it."""
    near = reference["relative"] and os.path.normpath(beside / reference["relative"])
    places = [model] if model is not None else [place for place in (near, reference["folder"], DEFAULT) if place]
    for place in places:
        with suppress(FileNotFoundError):
            if (opened := open_model(place)).fingerprint == reference["fingerprint"]:
                return opened
    tried = model or reference["folder"] or "this release"
    raise ValueError(f"{user} needs the model {reference['name']}, which is not in {tried}. Pass its folder as model=.")


def reopen(reference: Mapping[str, Any], device: str) -> Model:
    return referred_model(reference, None, Path(), "The pickle").on(device)
