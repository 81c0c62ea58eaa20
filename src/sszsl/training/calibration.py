"""Settings that only classes outside the training can show. Each maximises the likelihood of the true classes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sszsl import ec_distance
from sszsl.models.features import Vectors
from sszsl.training.linear import softmax


def best_reach(sketches: Vectors, classes: NDArray[np.intp], labels: Vectors, trained: NDArray[np.bool_]) -> float:
    """The factor on trained labels' cosines that leaves them no likelier to win than new ones."""
    cosines, reaches = sketches @ labels.T, np.linspace(1, 0.5, 51)
    likelihoods = [
        max(
            _likelihood(sharpness * cosines * np.where(trained, reach, 1), classes)
            for sharpness in np.geomspace(5, 80, 25)
        )
        for reach in reaches
    ]
    return round(float(reaches[np.argmax(likelihoods)]), 2)


def best_temperature(sketches: Vectors, classes: NDArray[np.intp], labels: Vectors) -> float:
    distances, temperatures = ec_distance(sketches, labels).astype(np.float64), np.geomspace(0.02, 1, 200)
    return round(float(max(temperatures, key=lambda t: _likelihood(-distances / t, classes))), 4)


def _likelihood(logits: NDArray[np.floating], classes: NDArray[np.intp]) -> float:
    """Every class counts alike, however many sketches it has."""
    return float((np.log(softmax(logits)[np.arange(len(classes)), classes]) / np.bincount(classes)[classes]).sum())
