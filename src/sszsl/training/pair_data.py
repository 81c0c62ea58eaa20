"""Sketches with the photos that they show."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sszsl.sketch import Drawing, Sketch, is_collection
from sszsl.sketch.files import COLLECTIONS, each_record
from sszsl.sketch.picture import SUFFIXES
from sszsl.training.data import existing, files_in, is_path, log, part_of, readable


@dataclass(frozen=True)
class Pairs:
    sketches: list[Drawing]
    shown: list[int]  # each sketch's photo
    photos: list[Sketch]  # some may have no sketch
    edges: list[Sketch]  # the data's own edge map of each photo, or else the photo


def is_pair_task(source: Any, task: str | None) -> bool:
    """By default, if it is a list, or has `sketch` beside `photo` or `edge`, with no folders of classes in them."""
    if task not in (None, "classes", "pairs"):
        raise ValueError(f"task is {task!r}, but must be 'classes' or 'pairs'.")
    if task:
        return task == "pairs"
    if not is_path(source):
        return isinstance(source, list | tuple | Pairs)
    photos = part_of(source, "photo") or part_of(source, "edge")
    return bool(
        part_of(source, "sketch") and photos and any(path.suffix.lower() in SUFFIXES for path in photos.iterdir())
    )


def read_pairs(source: Any) -> Pairs:
    """From a folder, or from (sketch, photo) tuples, in which a photo may repeat."""
    if isinstance(source, Pairs):
        return source
    if is_path(source):
        sketches, shown, photos, edges = _in_folder(existing(source))
    else:
        listed = list(source)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
            raise TypeError("A list of data must hold (sketch, photo) pairs.")
        keys = [
            str(photo) if is_path(photo) else photo if isinstance(photo, bytes) else id(photo) for _, photo in listed
        ]
        distinct = {key: photo for key, (_, photo) in zip(keys, listed, strict=True)}
        rows = {key: row for row, key in enumerate(distinct)}
        sketches, shown = [sketch for sketch, _ in listed], [rows[key] for key in keys]
        photos = edges = list(distinct.values())
    read = [(drawing, row) for drawing, row in zip(readable(sketches, "the pairs"), shown, strict=True) if drawing]
    if not read:
        raise ValueError("The data holds no pairs. The sketch of photo/ID.jpg is sketch/ID.png or sketch/ID-1.png.")
    return Pairs([drawing for drawing, _ in read], [row for _, row in read], photos, edges)


def _in_folder(root: Path) -> tuple[list[Sketch], list[int], list[Sketch], list[Sketch]]:
    drawn, edges = part_of(root, "sketch"), _by_name(part_of(root, "edge"))
    photos = _by_name(part_of(root, "photo")) or edges
    if not drawn or not photos:
        raise ValueError(f"{root} holds no pairs: it needs `sketch` beside `photo` or `edge`.")
    rows = {name: row for row, name in enumerate(photos)}
    sketches, shown = [], []
    for path in files_in(drawn, SUFFIXES + COLLECTIONS) if drawn.is_dir() else [drawn]:
        own = [(path, {"photo": path.relative_to(drawn).with_suffix("").as_posix()})] if drawn.is_dir() else []
        for sketch, fields in each_record(path) if is_collection(path) else own:
            name = str(fields.get("photo", ""))
            names = (name, re.sub(r"[-_]\d+$", "", name), name.rpartition(".")[0])
            if (row := next((rows[one] for one in names if one in rows), None)) is None:
                log.warning("Skipped: %s has a sketch of %r, and there is no such photo.", path, name)
            else:
                sketches.append(sketch)
                shown.append(row)
    return sketches, shown, list(photos.values()), [edges.get(name, path) for name, path in photos.items()]


def _by_name(folder: Path | None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in files_in(folder, SUFFIXES) if folder else []:
        name = path.relative_to(str(folder)).with_suffix("").as_posix()
        if found.setdefault(name, path) != path:
            raise ValueError(f"{found[name]} and {path} have one name, so a sketch could show either. Rename one.")
    return found
