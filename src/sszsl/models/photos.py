"""A saved gallery: an index file, with JSON attached that names the model and each row's photo."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sszsl import _core
from sszsl.models import folder
from sszsl.models.base import Model
from sszsl.search.index import GALLERY

FORMAT = 1


class Photo(NamedTuple):
    own_key: str | None
    path: str | None  # absolute
    stamp: str  # a file's size and time, which spare reading it again
    digest: str  # of its content

    @property
    def key(self) -> str:
        return self.own_key if self.own_key is not None else self.path or self.digest

    @property
    def identity(self) -> tuple[str | None, str]:
        """A photo replaces one of the same identity."""
        return self.own_key, self.path or self.digest


@dataclass(frozen=True, eq=False)
class Photos:
    model: Model
    rows: _core.Index
    photos: Mapping[int, Photo]


def write_photos(saved: Photos, path: Path) -> None:
    beside = Path(os.path.abspath(path)).parent
    about = {
        "format": FORMAT,
        "model": folder.reference_to(saved.model, beside),
        "folder": str(beside),
        "photos": [[id_, *photo] for id_, photo in saved.photos.items()],
    }
    saved.rows.save(os.fsencode(path), GALLERY + json.dumps(about).encode())


def read_photos(path: Path, model: folder.ModelLike, mmap: bool) -> Photos:
    """`model`, if given, is where to find the model that the file names."""
    rows, attachment = _core.load(os.fsencode(path), mmap)
    if not attachment.startswith(GALLERY):
        raise ValueError(f"{path} is an index of vectors, and not a gallery. Open it with Index.load.")
    about, beside = json.loads(attachment[len(GALLERY) :]), Path(os.path.abspath(path)).parent
    if about["format"] > FORMAT:
        raise ValueError(f"{path} has format {about['format']}, which is newer than this release reads. Upgrade sszsl.")
    photos = {id_: Photo(*fields) for id_, *fields in about["photos"]}
    if about["folder"] != str(beside):
        photos = _moved(photos, about["folder"], str(beside))
    return Photos(folder.referred_model(about["model"], model, beside, path), rows, photos)


def _moved(photos: dict[int, Photo], before: str, now: str) -> dict[int, Photo]:
    """A folder of photos has moved along with the gallery if one of them lies where that would have put it."""
    folders: dict[str, list[tuple[int, str]]] = {}
    for id_, photo in photos.items():
        if photo.path:
            parent, name = os.path.split(photo.path)
            folders.setdefault(parent, []).append((id_, name))
    places = {parent: os.path.normpath(os.path.join(now, os.path.relpath(parent, before))) for parent in folders}

    def holds(place: str, parent: str) -> bool:
        return any(os.path.exists(os.path.join(place, name)) for _, name in folders[parent])

    along = {parent for parent, place in places.items() if holds(place, parent)}
    for parent, files in folders.items():
        if parent in along or (along and not holds(parent, parent)):  # Deleted photos go where the others went.
            photos |= {id_: photos[id_]._replace(path=os.path.join(places[parent], name)) for id_, name in files}
    return photos
