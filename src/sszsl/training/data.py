"""Finds the classes, side pictures and pairs in a data set as it was distributed."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sszsl.errors import SketchError
from sszsl.names import label_text
from sszsl.sketch import Drawing, Sketch, each_sketch, is_collection, is_single, read_sketch
from sszsl.sketch.files import COLLECTIONS, each_record
from sszsl.sketch.folders import files_below, is_hidden
from sszsl.sketch.picture import SUFFIXES

FOLDER_NAMES = {
    "sketch": ("sketch", "sketches", "line_drawings", "line_drawing", "linedrawings"),
    "cartoon": ("cartoon", "cartoons", "clipart", "clip_art", "cliparts"),
    "photo": ("photo", "photos", "natural", "natural_images"),
    "text": ("text", "texts", "descriptions"),
    "edge": ("edge", "edges"),
}
_DOWNLOAD = re.compile(r"^(full_(raw|simplified|binary|numpy_bitmap)_|sketchrnn_)|(\.full)?\.\w+(\.gz)?$")

Items = dict[str, list[Any]]  # by label, as it is spelled
Classes = dict[str, list[Drawing]]
log = logging.getLogger("sszsl")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    if not (path := Path(source).expanduser()).exists():
        raise FileNotFoundError(f"{path} does not exist.")
    return path


def part_of(root: Any, kind: str) -> Path | None:
    """The folder of one modality, if `root` has one for each."""
    if not is_path(root):
        return None
    for parent in (Path(root).expanduser() / place for place in ("", "data", "images", "data/images")):
        for path in sorted(parent.iterdir()) if parent.is_dir() else ():
            name = path.name.lower().partition(".")[0].replace(" ", "_")
            if name in FOLDER_NAMES[kind] and (path.is_dir() or kind == "text" or is_collection(path)):
                return path
    return None


def split_of(source: Any, *names: str) -> Any:
    """The subfolder of one of these names, where a data set is split into `train` and `test` or `seen` and `unseen`."""
    if is_path(source):
        root = existing(source)
        # A lone "train" is the vehicle.
        if any((root / other).is_dir() for other in ("test", "val", "seen", "unseen")) or part_of(
            root / "train", "sketch"
        ):
            return next((root / name for name in names if (root / name).is_dir()), root)
    return source


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    return [Path(path) for path in files_below(str(folder), suffixes, fail)]


def class_files(folder: Path, suffixes: tuple[str, ...]) -> dict[str, list[Path]]:
    """By the folder that they are in, or by `letter/class[/sub]` as in Places. A loose file is a class of its own."""
    paths = [folder] if folder.is_file() else files_in(folder, suffixes)
    routes = [path.relative_to(folder).parts[:-1] for path in paths]
    lettered = all(len(route) > 1 and route[0] == route[1][0] for route in routes if route)
    classes: dict[str, list[Path]] = {}
    for path, route in zip(paths, routes, strict=True):
        if not route and path.suffix.lower() in SUFFIXES:
            continue
        label = _DOWNLOAD.sub("", path.name) if not route else "/".join(route[1:]) if lettered else route[0]
        if lettered and route and label_text(label) != label_text("/".join(route)):
            label = "/".join(route)
        classes.setdefault(label, []).append(path)
    return classes


def class_items(source: Any, per_class: int | None = None) -> Items:
    """The first pictures of each class, unread, from a folder, a file of drawings or a mapping from labels."""
    classes: Items = {}
    spellings: dict[str, str] = {}
    for label, item in _labelled(source, per_class):
        found = classes.setdefault(spellings.setdefault(label_text(label), label), [])
        if per_class is None or len(found) < per_class:
            found.append(item)
    if not classes:
        where = source if is_path(source) else "The data"
        raise ValueError(f"{where} holds no classes: no folders of pictures, and no Quick, Draw! files.")
    return classes


def _labelled(source: Any, per_class: int | None) -> Iterator[tuple[str, Sketch]]:
    if isinstance(source, Mapping):
        for label, items in source.items():
            listed = (
                files_in(existing(items), SUFFIXES + COLLECTIONS) if is_path(items) and os.path.isdir(items) else items
            )
            for item in [listed] if is_single(listed) else listed:
                yield from (
                    (label, one) for one in islice(each_sketch(item) if is_collection(item) else [item], per_class)
                )
        return
    if not is_path(source):
        raise TypeError(f"Expected a folder or a mapping from labels to pictures, and got {type(source).__name__}.")
    for label, paths in class_files(root := existing(source), SUFFIXES + COLLECTIONS).items():
        for path in paths:
            if not is_collection(path):
                yield label, path
                continue
            words: set[str] = set()
            for number, (sketch, fields) in enumerate(each_record(path)):
                word = fields["word"] if root in (path, path.parent) and isinstance(fields.get("word"), str) else label
                words.add(label_text(word))
                if number == per_class and words == {label_text(label)}:  # The rest is of the same class.
                    break
                yield word, sketch


def readable(sketches: Iterable[Sketch], name: str) -> Iterator[Drawing | None]:
    """None, and a warning, for each that cannot be read."""
    for at, sketch in enumerate(sketches):
        try:
            if isinstance(sketch, SketchError):
                raise sketch
            yield read_sketch(sketch, name=f"Sketch {at} of {name}")
        except SketchError as error:
            log.warning("Skipped: %s", error)
            yield None


def read_classes(items: Items) -> Classes:
    classes = {}
    for label, sketches in tqdm(items.items(), "Reading sketches", unit="class", delay=1, disable=None, leave=False):
        classes[label] = [drawing for drawing in readable(sketches, label) if drawing]
        if not classes[label]:
            raise ValueError(f"None of the sketches of {label!r} can be read.")
    return classes


def class_names(folder: Path) -> list[str]:
    """Without reading any picture."""
    found = list(class_items(folder, 1)) if files_in(folder, SUFFIXES + COLLECTIONS) else []
    return found or sorted(path.name for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))
