"""Settings that only classes outside the training can show."""

import statistics

import numpy as np
from numpy.typing import NDArray

from sszsl import ec_distance
from sszsl.models.features import Vectors
from sszsl.models.scoring import Doubles, Scoring

Numbers = NDArray[np.intp]
STRANGERS = 0.25  # the share of sketches that "none of these" expects to fit no label


def best_handicap(cosines: Vectors, classes: Numbers, trained: NDArray[np.bool_]) -> float:
    """What to take off trained labels' cosines, for the best harmonic mean of seen and unseen accuracy."""
    seen = trained[classes]

    def harmonic(handicap: float) -> float:
        right = (cosines - handicap * trained).argmax(axis=1) == classes
        return statistics.harmonic_mean([float(right[rows].mean()) for rows in (seen, ~seen)])

    return round(float(max(np.linspace(0, 0.2, 11), key=harmonic)), 2)


def best_scoring(sketches: Vectors, classes: Numbers, labels: Vectors) -> Scoring:
    distances = ec_distance(sketches, labels).astype(np.float64)
    temperatures = np.geomspace(0.01, 10, 200) * (distances.std(axis=1).mean() or 1)
    temperature = float(max(temperatures, key=lambda t: _likelihood(-distances / t, classes)))
    evidence, absent = _lists(Scoring(temperature, 0, 0, 0), distances, classes)
    weights = _logistic(evidence, absent) + np.array([0, 0, np.log(STRANGERS / (1 - STRANGERS))])
    return Scoring(*(float(f"{value:.4g}") for value in (temperature, *weights)))


def _lists(scoring: Scoring, distances: Doubles, classes: Numbers) -> tuple[Doubles, Doubles]:
    """Each sketch meets lists of several lengths, once with its own label and once with another in its place."""
    rows, count = np.arange(len(classes)), distances.shape[1]
    order = np.random.default_rng(0).random(distances.shape)
    order[rows, classes] = -1
    shuffled = np.take_along_axis(distances, order.argsort(axis=1), axis=1)
    evidence, absent = [], []
    for length in np.unique(np.geomspace(1, count - 1, 5).round().astype(int)):
        for missing in (0, 1):
            least = scoring.soft_least(np.sort(shuffled[:, missing : missing + length]))
            evidence.append(np.column_stack([least, np.full_like(least, np.log(length))]))
            absent.append(np.full_like(least, missing))
    return np.concatenate(evidence), np.concatenate(absent)


def _logistic(evidence: Doubles, truth: Doubles) -> Doubles:
    """The weights and then the offset, by Newton's method."""
    mean, deviation = evidence.mean(axis=0), evidence.std(axis=0) + 1e-9
    x, weights = np.column_stack([(evidence - mean) / deviation, np.ones(len(truth))]), np.zeros(len(mean) + 1)
    for _ in range(25):
        chances = 0.5 + 0.5 * np.tanh(x @ weights / 2)
        weights -= np.linalg.solve(
            x.T * (chances * (1 - chances)) @ x + np.eye(len(weights)), x.T @ (chances - truth) + weights
        )
    return np.append(weights[:-1] / deviation, weights[-1] - weights[:-1] @ (mean / deviation))


def _likelihood(logits: NDArray[np.floating], classes: Numbers) -> float:
    """Every class counts alike, however many sketches it has."""
    logits = logits - logits.max(axis=1, keepdims=True)
    logs = logits[np.arange(len(classes)), classes] - np.log(np.exp(logits).sum(axis=1))
    return float((logs / np.bincount(classes)[classes]).sum())
