"""A linear map on the frozen encoder's features, for sketches that are too detailed for the doodle tower."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sszsl.models.features import Vectors, unit

SHARPNESS, DECAY = 60.0, 0.05  # the scale of the logits, and the pull of the map toward the identity
STEPS, RATE, MOMENTUM = 60, 0.5, 0.8


def fit_map(sketches: Vectors, classes: NDArray[np.intp], labels: Vectors) -> Vectors:
    """Cross-entropy between centred features. Only the sketches' side moves, so new labels lose nothing."""
    inputs, targets = unit(sketches - sketches.mean(axis=0)), unit(labels - labels.mean(axis=0))
    identity = np.eye(labels.shape[1], dtype=np.float32)
    change, velocity = np.zeros_like(identity), np.zeros_like(identity)
    for _ in range(STEPS):
        errors = softmax(SHARPNESS * inputs @ (targets + targets @ change).T)
        errors[np.arange(len(inputs)), classes] -= 1
        gradient = SHARPNESS / len(inputs) * targets.T @ (errors.T @ inputs) + 2 * DECAY * change
        velocity = MOMENTUM * velocity - RATE * gradient
        change += velocity
    return identity + change


def softmax(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
