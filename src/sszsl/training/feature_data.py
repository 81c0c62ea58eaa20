"""Precomputed features, with a matrix for each modality."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sszsl.models.features import Vectors
from sszsl.names import label_text
from sszsl.semantic.branch import MODALITIES
from sszsl.training.data import existing, is_path

Described = dict[str, dict[str, Vectors]]  # a class's vector, by modality and then by label text


@dataclass(frozen=True)
class Features:
    classes: dict[str, Vectors]  # (n, d), by label as it is spelled; only those that have rows
    names: list[str]  # all of them
    described: Described


def holds_features(source: Any) -> bool:
    if is_path(source) and os.fspath(source).lower().endswith(".npz"):
        with np.load(existing(source)) as archive:
            return "features" in archive
    return isinstance(source, Mapping) and "features" in source and "labels" in source


def read_features(source: Any) -> Features:
    """`features` (n, d); `labels` (n,), as names or rows of `classes`; W, C, I and T, with NaN rows where missing."""
    if is_path(source):
        with np.load(existing(source)) as archive:
            source = dict(archive)
    features, labels = _matrix(source["features"], "features"), np.asarray(source.get("labels", []))
    if labels.shape != features.shape[:1] or not len(labels) or not np.isfinite(features).all():
        raise ValueError(
            f"features {features.shape} must be finite, and labels {labels.shape} must have one for each row."
        )
    matrices = {letter: _matrix(source[letter], letter) for letter in MODALITIES if source.get(letter) is not None}
    numbered = labels.dtype.kind in "iu"
    if "classes" in source:
        names = [str(name) for name in source["classes"]]
    elif numbered:
        names = [str(number) for number in range(max([labels.max() + 1, *map(len, matrices.values())]))]
    elif matrices:
        raise ValueError("`classes` must name the class of each row of W, C, I and T.")
    else:
        names = list(dict.fromkeys(map(str, labels)))
    rows = {label_text(name): row for row, name in enumerate(names)}
    if len(rows) < len(names):
        raise ValueError("`classes` names a class twice.")
    numbers = labels if numbered else np.array([rows.get(label_text(str(label)), -1) for label in labels])
    if (wrong := (numbers < 0) | (numbers >= len(names))).any():
        raise ValueError(f"labels holds {labels[wrong][0]}, which is not one of the {len(names)} classes.")

    described: Described = {}
    for letter, matrix in matrices.items():
        absent: Any = np.isnan(matrix).all(axis=1) | ~matrix.any(axis=1)
        if len(matrix) != len(names) or not np.isfinite(matrix[~absent]).all():
            raise ValueError(f"{letter} must have a row for each of the {len(names)} classes, all finite or all NaN.")
        described[MODALITIES[letter]] = {text: matrix[row] for text, row in rows.items() if not absent[row]}
    return Features({names[row]: features[numbers == row] for row in np.unique(numbers)}, names, described)


def _matrix(value: Any, name: str) -> Vectors:
    matrix = np.asarray(value.detach().cpu().float() if hasattr(value, "detach") else value, np.float32)
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {matrix.shape}, and must be a matrix.")
    return matrix
