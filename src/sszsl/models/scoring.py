"""Distances to chances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SCORED = 64  # the nearest labels, which share a score of 1

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Scoring:
    """Its methods take distances in rising order, along the last axis."""

    temperature: float
    # The log odds that no label is right are linear in the soft least distance and in the log of the labels' number.
    none_slope: float
    none_crowding: float
    none_offset: float

    def scores(self, distances: Doubles, scored: int = SCORED) -> Doubles:
        weights = np.exp((distances[..., :1] - distances) / self.temperature)
        weights[..., scored:] = 0
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def soft_least(self, distances: Doubles) -> Doubles:
        return np.asarray(distances[..., 0] + self.temperature * np.log(self.scores(distances)[..., 0]))

    def distance_of_none(self, distances: Doubles, labels: int) -> Doubles:
        """Where one more label would lie if its score were the chance that none of these is right."""
        least = self.soft_least(distances)
        log_odds = self.none_slope * least + self.none_crowding * np.log(max(labels, 1)) + self.none_offset
        return np.asarray(least - self.temperature * log_odds)
