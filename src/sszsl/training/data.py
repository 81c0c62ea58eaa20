"""Reads sketch data sets, one class at a time."""

from __future__ import annotations

import gzip
import json
from itertools import islice
from pathlib import Path

from sszsl.sketch import Sketch


def quickdraw(folder: Path, per_class: int | None = None) -> dict[str, list[Sketch]]:
    """The first drawings of each `<class>.ndjson.gz`, as strokes."""
    classes = {}
    for path in sorted(folder.glob("*.ndjson.gz")):
        with gzip.open(path) as lines:
            classes[path.name.removesuffix(".ndjson.gz")] = [
                json.loads(line)["drawing"] for line in islice(lines, per_class)
            ]
    if not classes:
        raise FileNotFoundError(f"{folder} holds no .ndjson.gz files.")
    return classes


def class_folders(folder: Path, per_class: int | None = None) -> dict[str, list[Sketch]]:
    """The first files of each `<class>/`."""
    return {path.name: sorted(path.iterdir())[:per_class] for path in sorted(folder.iterdir())}
