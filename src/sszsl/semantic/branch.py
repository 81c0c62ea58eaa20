"""The semantic branch of "Deep Zero-Shot Learning for Scene Sketch".

It is written on operators that NumPy and torch share, so that the same lines train and run.
"""

from collections.abc import Mapping
from typing import Any

MODALITIES = {"W": "word", "C": "cartoon", "I": "photo", "T": "text"}
HIDDEN, AUGMENTED = 512, 1024

Weights = Mapping[str, Any]  # "NAME.weight" is (inputs, outputs)


def dense(weights: Weights, name: str, x: Any) -> Any:
    return (x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]).clip(0)


def augmented(weights: Weights, vectors: Mapping[str, Any], shares: Mapping[str, Any]) -> Any:
    """The sum over modalities of FC 512, ReLU, FC 1024, ReLU: each (classes, d) -> (classes, 1024).

    `shares`, each (classes, 1), are 1 where a class has every modality. See `shares_of`.
    """
    inputs = {kind: (x - weights[f"{kind}.mean"]) * weights[f"{kind}.scale"] for kind, x in vectors.items()}
    return sum(shares[kind] * dense(weights, f"{kind}.2", dense(weights, f"{kind}.1", x)) for kind, x in inputs.items())


def shares_of(present: Mapping[str, Any], modalities: int) -> dict[str, Any]:
    """The modalities that a class has (1, and otherwise 0) make up for those that it lacks."""
    count = sum(present.values())
    return {kind: has * modalities / count for kind, has in present.items()}


def class_side(weights: Weights, semantic: Any) -> Any:
    """S->V takes the augmented vector into the visual space. V->S leaves it where it is."""
    return dense(weights, "s2v", semantic) if "s2v.weight" in weights else semantic


def sketch_side(weights: Weights, features: Any) -> Any:
    visual = (features - weights["visual.floor"]) * weights["visual.scale"]
    return dense(weights, "v2s", visual) if "v2s.weight" in weights else visual
