"""Photos on their way into a gallery: which there are, which have changed, and which are gone."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sszsl.errors import SketchError
from sszsl.models.photos import Photo
from sszsl.sketch import Sketch, is_single
from sszsl.sketch.folders import files_below
from sszsl.sketch.picture import SUFFIXES, file_bytes

LISTED = (*SUFFIXES, ".heic", ".heif")  # The last cannot be read, and a user should hear of that.


@dataclass
class Report:
    """What `Gallery.add` did. `added` counts new and changed photos."""

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[SketchError] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    folder: str
    files: list[str]
    unreachable: list[OSError]

    @classmethod
    def of(cls, folder: Any) -> Listing:
        root, errors = os.path.abspath(os.path.expanduser(folder)), list[OSError]()
        if os.path.isfile(root):
            raise TypeError(f"{folder} is one file, and not a folder. Pass a list: [{os.fspath(folder)!r}].")
        os.scandir(root).close()
        listing = cls(root, list(files_below(root, LISTED, errors.append)), errors)
        if not listing.files:  # as is the mount point of a drive that is not plugged in
            raise FileNotFoundError(f"{folder} holds no pictures.")
        return listing

    def lost(self, photos: Iterable[Photo]) -> Iterator[Photo]:
        """Those that were in this folder, and are surely deleted."""
        listed, hidden = set(self.files), tuple(os.path.join(error.filename, "") for error in self.unreachable)
        for photo in photos:
            path = photo.path or ""
            if path.startswith(os.path.join(self.folder, "")) and path not in listed and not path.startswith(hidden):
                yield from [photo] * is_gone(path)


def is_gone(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def key_list(keys: Any) -> list[str]:
    """One key, or several. A path is its absolute form."""
    listed = [keys] if isinstance(keys, str | os.PathLike) else keys
    return [os.path.abspath(key) if isinstance(key, os.PathLike) else _checked(key) for key in listed]


def _checked(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"A key must be a string, and {key!r} is of type {type(key).__name__}.")
    return str(key)


def keyed(photos: Any, keys: Any) -> Iterator[tuple[Sketch, str | None]]:
    if is_single(photos):
        raise TypeError("Expected a folder or a list, but got one photo. Wrap it: [photo].")
    if keys is None:
        return ((photo, None) for photo in photos)
    if isinstance(keys, str | bytes):
        raise TypeError(f"keys must be a list with one for each photo. Pass [{keys!r}].")
    if isinstance(keys, Sized):
        keys = [_checked(key) for key in keys]  # type: ignore[attr-defined]
        if isinstance(photos, Sized) and len(photos) != len(keys):
            raise ValueError(f"There are {len(photos)} photos and {len(keys)} keys.")
    return zip(photos, map(_checked, keys), strict=True)


def stamped(item: Sketch, key: str | None, paths: bool) -> Photo:
    """With no digest yet."""
    if not (paths and isinstance(item, str | os.PathLike)):
        return Photo(key, None, "", "")
    path = os.path.abspath(os.fsdecode(item))
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return Photo(key, path, "unknown", "")
    return Photo(key, path, f"{status.st_size}@{status.st_mtime_ns}", "")


def loaded(item: Sketch, photo: Photo) -> tuple[Sketch, Photo]:
    """A file is read once, for its digest and for its pixels."""
    item = file_bytes(photo.path, photo.path) if photo.path else item.read() if hasattr(item, "read") else item
    try:
        if isinstance(item, bytes | bytearray | memoryview | str):
            content = item.encode(errors="replace") if isinstance(item, str) else bytes(item)
        else:
            pixels = np.asarray(
                item.detach().cpu().float()
                if hasattr(item, "requires_grad")
                else item.convert("RGBA")
                if hasattr(item, "convert")
                else item
            )
            content = str(pixels.shape).encode() + pixels.tobytes()
    except (OSError, ValueError) as error:
        raise SketchError(f"The photo {photo.own_key or ''} cannot be read: {error}") from error
    return item, photo._replace(digest=hashlib.sha256(content).hexdigest()[:32])
