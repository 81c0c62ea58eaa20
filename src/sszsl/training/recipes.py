"""`train`: checks what was asked for, and picks the recipe."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sszsl.encoders.devices import torch_device
from sszsl.models import Model, open_model
from sszsl.models.folder import new_folder, write_model
from sszsl.names import label_list, label_text, listing
from sszsl.search.arguments import as_count
from sszsl.semantic.branch import MODALITIES
from sszsl.training import data as reading
from sszsl.training.feature_data import Features, holds_features, read_features
from sszsl.training.pair_data import is_pair_task, read_pairs

if TYPE_CHECKING:
    from sszsl.training.run import Run

PER_CLASS = 2000


def train(
    data: Any,
    *,
    recipe: str = "default",
    encoder: Any = None,
    output: str | os.PathLike[str] | None = None,
    task: str | None = None,
    seen: Iterable[str] | os.PathLike[str] | None = None,
    unseen: Iterable[str] | os.PathLike[str] | None = None,
    words: Any = None,
    cartoons: Any = None,
    photos: Any = None,
    texts: Any = None,
    modalities: str | None = None,
    direction: str | None = None,
    pretrain: Any = None,
    epochs: float | None = None,
    branch_steps: int | None = None,
    size: int | None = None,
    per_class: int = PER_CLASS,
    seed: int = 0,
    device: str = "auto",
) -> Model:
    """A model from classes of sketches, from their features, or from sketch-photo pairs. docs/train.md has the forms.

    It is also written to `output`, a new folder. The same call resumes a run that was stopped.
    """
    if recipe not in ("default", "paper"):
        raise ValueError(f"recipe is {recipe!r}, but must be 'default' or 'paper'.")
    if epochs is not None and not 0 <= epochs < float("inf"):
        raise ValueError(f"epochs is {epochs}, but must be 0 or more.")
    for option, value, least in (("size", size, 16), ("per_class", per_class, 1), ("branch_steps", branch_steps, 1)):
        if value is not None and as_count(value, option) < least:
            raise ValueError(f"{option} is {value}, but must be at least {least}.")
    if missing := [
        package for package in ("torch", "timm", "transformers", "scipy", "onnxscript") if not find_spec(package)
    ]:
        raise ImportError(f'Training needs {", ".join(missing)}. Install the `train` extra: pip install ".[train]"')
    from sszsl.training.loop import seeded
    from sszsl.training.run import Run

    run, name = (
        Run(as_count(seed, "seed"), torch_device(str(device))),
        Path(output).resolve().name if output else "trained",
    )
    sources = {"word": words, "cartoon": cartoons, "photo": photos, "text": texts}
    source = reading.split_of(data, "train", "seen")
    with new_folder(Path(output).expanduser()) if output else nullcontext() as folder, seeded(run.seed):
        if is_pair_task(source, task):
            side = {f"{kind}s": value for kind, value in sources.items()}
            _refuse(
                "pairs",
                seen=seen,
                unseen=unseen,
                modalities=modalities,
                direction=direction,
                branch_steps=branch_steps,
                **side,
            )
            model = _on_pairs(name, source, recipe, encoder, pretrain, epochs, size, per_class, run)
        else:
            _refuse("classes", pretrain=pretrain)
            if unseen is None and (beside := reading.split_of(data, "unseen")) is not data and beside.name == "unseen":
                unseen = beside
            branch = {"direction": direction and _direction(direction), "steps": branch_steps}
            options = {key: value for key, value in branch.items() if value}
            chosen = _chosen(source, sources, modalities)
            model = _on_classes(
                name, source, seen, unseen, chosen, recipe, encoder, options, epochs, size, per_class, run
            )
        if folder:
            write_model(model, folder)
    run.finish()
    if output:
        return open_model(output)
    return model.from_parts(*model.parts(), model.checkpoint or open_model(None).checkpoint, name=name)  # type: ignore[arg-type]


def _refuse(task: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"{', '.join(given)} cannot be used in training on {task}.")


def _direction(direction: str) -> str:
    if (letters := re.sub(r"[^sv]", "", direction.lower())) not in ("sv", "vs"):
        raise ValueError(f"direction is {direction!r}, but must be 'S->V' or 'V->S'.")
    return "2".join(letters)


def _chosen(source: Any, sources: Mapping[str, Any], modalities: str | None) -> dict[str, Any]:
    """Each wanted modality's source: the one that was given, or the data's own folder, or None."""
    letters = "".join(MODALITIES) if modalities is None else re.sub(r"[+, ]", "", modalities.upper())
    if not set(letters) <= set(MODALITIES):
        raise ValueError(f"modalities is {modalities!r}, but must be letters of {''.join(MODALITIES)}.")
    own = {
        kind: reading.part_of(source, kind)
        for kind in ("cartoon", "photo", "text")
        if reading.part_of(source, "sketch")
    }
    return {
        kind: own.get(kind) if sources[kind] is None else sources[kind]
        for letter, kind in MODALITIES.items()
        if letter in letters
    }


def _names(labels: Any, name: str) -> list[str]:
    if reading.is_path(labels):
        path = reading.existing(labels)
        labels = reading.class_names(reading.part_of(path, "sketch") or path) if path.is_dir() else path
    return list({label_text(label): label for label in reversed(label_list(labels, name))}.values())[::-1]


def _split(
    present: Mapping[str, Any], others: Sequence[str], seen: Any, unseen: Any
) -> tuple[dict[str, Any], list[str]]:
    """The seen classes with their items, and the names of the unseen ones."""
    if seen is not None:
        wanted = {label_text(label): label for label in _names(seen, "seen")}
        if absent := [label for text, label in wanted.items() if text not in set(map(label_text, present))]:
            raise ValueError(f"The data has no sketches of {listing(absent)}, which seen names.")
        present = {label: items for label, items in present.items() if label_text(label) in wanted}
    texts = set(map(label_text, present))
    names = (
        [label for label in others if label_text(label) not in texts] if unseen is None else _names(unseen, "unseen")
    )
    if both := [label for label in names if label_text(label) in texts]:
        raise ValueError(
            f"The seen and unseen classes overlap in {listing(both)}. Take those out of the data, or list the classes "
            "to train on as seen."
        )
    if len(present) < 2:
        raise ValueError(
            f"Training needs sketches of at least two classes, and found {listing(list(present)) or 'none'}."
        )
    return dict(present), names


def _on_classes(
    name: str,
    source: Any,
    seen: Any,
    unseen: Any,
    sources: Mapping[str, Any],
    recipe: str,
    encoder: Any,
    branch: Mapping[str, Any],
    epochs: float | None,
    size: int | None,
    per_class: int,
    run: Run,
) -> Model:
    from sszsl.training import networks
    from sszsl.training.side import read_side
    from sszsl.training.tuning.recipe import tuned_model
    from sszsl.training.zero_shot import recipe as paper
    from sszsl.training.zero_shot import semantic, visual

    given = read_features(source) if holds_features(source) else Features({}, [], {})
    tuning = not given.classes and recipe == "default" and encoder is None
    if given.classes:
        _refuse("features", encoder=encoder, epochs=epochs, size=size)
    elif tuning:
        _refuse(
            "the shipped encoder; name another encoder, or the paper's recipe",
            size=size,
            direction=None if branch.get("direction") != "v2s" else "",
            branch_steps=branch.get("steps"),
        )
    present = given.classes or reading.class_items(reading.part_of(source, "sketch") or source, per_class)
    items, others = _split(present, given.names, seen, unseen)
    if not given.classes and (full := sum(len(found) == per_class for found in items.values())):
        reading.log.info("Reading only the first %d sketches of %d classes; per_class sets that.", per_class, full)
    labels, classes = [*items, *others], {} if given.classes else reading.read_classes(items)
    side = read_side(labels, sources, run)
    if tuning:
        return tuned_model(name, classes, others, side, epochs, run)

    matrices = {kind: known for kind, known in given.described.items() if kind in sources and kind not in side.features}
    described, named = paper.describe(labels, side, matrices, list(items))
    features, exported = items, None
    if classes:
        settings = visual.PAPER if recipe == "paper" else visual.DEFAULT
        settings = replace(settings, epochs=settings.epochs if epochs is None else epochs)
        network, size = paper.visual_branch(
            classes, networks.PAPER_BACKBONE if encoder is None else encoder, size, settings, run
        )
        features, exported = paper.class_features(network, size, classes, run), networks.exported(network, size)
    encoded = ("text",) if named else tuple(kind for kind in side.features if kind != "word")
    fields = {"name": name, "words": side.words, "encoded": encoded, "names_describe": named}
    return paper.zero_shot_model(
        features, labels, described, semantic.Settings(**branch), run, network=exported, **fields
    )


def _on_pairs(
    name: str,
    source: Any,
    recipe: str,
    encoder: Any,
    pretrain: Any,
    epochs: float | None,
    size: int | None,
    per_class: int,
    run: Run,
) -> Model:
    from sszsl.training import networks
    from sszsl.training.pairs import recipe as pairs
    from sszsl.training.pairs.batches import Batches
    from sszsl.training.pairs.networks import DINO

    if recipe == "paper":
        _refuse("pairs with the paper's recipe, whose network is Sketch-a-Net", encoder=encoder, size=size)
    else:
        _refuse("pairs with a pretrained encoder", pretrain=pretrain)
    settings = pairs.PAPER if recipe == "paper" else pairs.DEFAULT
    settings = replace(settings, framing=replace(settings.framing, size=size or settings.framing.size))
    batches = Batches.of(read_pairs(source), settings.framing)
    settings = settings if epochs is None else replace(settings, epochs=epochs, least_steps=0, most_steps=None)
    if recipe == "default":
        network = pairs.gridded(DINO if encoder is None else encoder, settings, run)
        if encoder is not None:
            networks.exported(network, settings.framing.size)  # If this is to fail, it should before the training.
    else:
        if pretrain is None:
            reading.log.warning(
                "Sketch-a-Net starts from random weights. pretrain names classes of sketches to learn first."
            )
        classes = (
            None
            if pretrain is None
            else reading.read_classes(reading.class_items(reading.split_of(pretrain, "train", "seen"), per_class))
        )
        network = pairs.sketch_a_net(classes, pairs.PRETRAINING, run)
    return pairs.pair_model(name, network, batches, settings, run)
