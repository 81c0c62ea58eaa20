"""Trains the semantic branch: squared error between a sketch's features and its class's embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sszsl.models.features import Vectors
from sszsl.semantic import branch
from sszsl.training.feature_data import Described
from sszsl.training.loop import Random, Schedule, fit
from sszsl.training.run import Run

DIRECTIONS = ("s2v", "v2s")
DROPPED = 0.3  # how often a modality is hidden, where some class has to do without it


@dataclass(frozen=True)
class Settings:
    direction: str = "s2v"
    steps: int = 1000
    batch: int = 256
    rate: float = 1e-4
    decay: float = 5e-4  # times the squared weights
    length: float = 10  # of the visual features, whose scale sets the error's weight beside the decay


def stacked(described: Described, texts: Sequence[str]) -> tuple[dict[str, Vectors], dict[str, Vectors]]:
    """For each modality, the classes' vectors (classes, d), and whether each has one (classes, 1)."""
    vectors, present = {}, {}
    for kind, known in described.items():
        filler = np.zeros_like(next(iter(known.values())))
        vectors[kind] = np.array([known.get(text, filler) for text in texts], np.float32)
        present[kind] = np.array([[text in known] for text in texts], np.float32)
    return vectors, present


def class_vectors(weights: branch.Weights, described: Described, texts: Sequence[str]) -> Vectors:
    vectors, present = stacked(described, texts)
    shares = branch.shares_of(present, len(present))
    return np.asarray(branch.class_side(weights, branch.augmented(weights, vectors, shares)), np.float32)


def _scale(centred: Vectors, length: float) -> Vectors:
    return np.array([length / (np.sqrt(np.mean(np.sum(centred * centred, axis=1))) or 1)], np.float32)


def _layer(name: str, inputs: int, outputs: int, random: Random) -> dict[str, Vectors]:
    weight = random.standard_normal((inputs, outputs), np.float32) / np.float32(4 * inputs) ** 0.5
    return {f"{name}.weight": weight, f"{name}.bias": np.full(outputs, 0.1, np.float32)}


def fit_branch(
    features: Mapping[str, Vectors], described: Described, settings: Settings, run: Run
) -> dict[str, Vectors]:
    """`features` are those of each seen class's sketches, by label text.

    V->S first learns the augmented vector as S->V does, and then holds it still. If both sides of a squared error could
    move, they would meet at zero.
    """
    random = np.random.default_rng(run.seed)
    sketches = np.concatenate(list(features.values()))
    classes = np.repeat(np.arange(len(features)), [len(found) for found in features.values()])
    vectors, present = stacked(described, list(features))
    floor = np.minimum(sketches.min(axis=0), 0)  # The branch ends in a ReLU, which cannot reach below zero.
    fixed = {"visual.floor": floor, "visual.scale": _scale(sketches - sketches.mean(axis=0), settings.length)}
    learning = _layer("s2v", branch.AUGMENTED, sketches.shape[1], random)
    learning["s2v.bias"] = (sketches.mean(axis=0) - floor) * fixed["visual.scale"]
    for kind, matrix in vectors.items():
        known = np.array(list(described[kind].values())) if not present[kind].any() else matrix[present[kind][:, 0] > 0]
        fixed[f"{kind}.mean"] = known.mean(axis=0)
        fixed[f"{kind}.scale"] = _scale(known - known.mean(axis=0), matrix.shape[1] ** 0.5)
        learning |= _layer(f"{kind}.1", matrix.shape[1], branch.HIDDEN, random)
        learning |= _layer(f"{kind}.2", branch.HIDDEN, branch.AUGMENTED, random)

    def on_device(arrays: Mapping[str, Any]) -> dict[str, Any]:
        return {name: torch.tensor(array, device=run.device) for name, array in arrays.items()}

    inputs, table = on_device(vectors), on_device({"sketches": sketches, "classes": classes})
    partial = len({frozenset(known) for known in described.values()}) > 1

    def batch(random: Random) -> tuple[Any, dict[str, Vectors]]:
        kept = {kind: has * (random.random(has.shape) >= DROPPED * partial) for kind, has in present.items()}
        kept = {kind: np.where(sum(kept.values()), has, present[kind]) for kind, has in kept.items()}
        return random.integers(len(sketches), size=settings.batch), branch.shares_of(kept, len(kept))

    def stage(title: str, fixed: dict[str, Vectors], learning: dict[str, Vectors]) -> dict[str, Vectors]:
        parameters = torch.nn.ParameterList(on_device(learning).values())
        weights = on_device(fixed) | dict(zip(learning, parameters, strict=True))

        def loss(examples: Any) -> Any:
            rows, shares = (
                examples[0].to(run.device),
                {kind: share.to(run.device) for kind, share in examples[1].items()},
            )
            embedded = branch.class_side(weights, branch.augmented(weights, inputs, shares))
            wanted = torch.nn.functional.embedding(table["classes"][rows], embedded)
            return (branch.sketch_side(weights, table["sketches"][rows]) - wanted).square().sum(1).mean()

        # Adam's weight_decay adds the gradient of half as much of the squared weights.
        groups = [
            {"params": [p for p in parameters if p.ndim == rank], "weight_decay": 2 * settings.decay * (rank - 1)}
            for rank in (1, 2)
        ]
        optimiser = torch.optim.Adam(groups, settings.rate, fused=True)
        depends = (sketches, classes, vectors, present, partial, fixed, settings.batch, settings.decay)
        fit(title, parameters, optimiser, Schedule(settings.steps), batch, loss, run, depends, draws_pictures=False)
        return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}

    weights = stage("Semantic branch", fixed, learning)
    if settings.direction == "s2v":
        return weights
    kept = {name: weight for name, weight in weights.items() if not name.startswith("s2v")}
    kept["visual.floor"] = sketches.mean(axis=0)
    # It starts at the best linear map, which the paper's small rate would take thousands of steps to reach.
    x, wanted = branch.sketch_side(kept, sketches), class_vectors(kept, described, list(features))[classes]
    gram = x.T @ x + settings.decay * len(x) * np.eye(x.shape[1])
    start = {"v2s.weight": np.linalg.solve(gram, x.T @ wanted).astype(np.float32), "v2s.bias": wanted.mean(axis=0)}
    return stage("V->S map", kept, start)
