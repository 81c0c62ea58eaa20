"""Finds photos by sketch."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from sszsl import indexing
from sszsl.embedding import as_asked, encode_views, search_device, stream_vectors, thread_count, view_of
from sszsl.errors import SketchError
from sszsl.locks import Locked
from sszsl.models import Model, ModelLike, open_model
from sszsl.models.base import View
from sszsl.models.features import Vectors
from sszsl.models.photos import Photo, Photos, read_photos, write_photos
from sszsl.search import Index
from sszsl.search.arguments import as_count
from sszsl.sketch import Sketch

type Keys = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
FIRST_SAVE, SAVING_SHARE = 2.0, 0.03  # seconds to the first checkpoint, and the share of the time that later ones take

_log = logging.getLogger("sszsl")


@dataclass(frozen=True)
class Match:
    """`path` is None for a photo that did not come from a file. `distance` is EC."""

    key: str
    path: str | None
    distance: float


class Gallery(Locked):
    """Vectors of photos, and none of their pixels. Any thread may call it."""

    def __init__(self, *, model: ModelLike = None, device: str = "auto", threads: int | None = None) -> None:
        self._start(open_model(model), str(device), threads)
        if not self.model.match_dimensions:
            raise ValueError(
                f"{self.model.name} names sketches, and has no vectors for photos. Train on pairs for those."
            )
        empty = np.empty((0, self.model.match_dimensions))
        self._index = Index(empty, device=search_device(self.model, str(device)), threads=threads)

    def _start(self, model: Model, device: str, threads: int | None) -> None:
        self.model, self._threads = model.on(device), threads
        self._photos: dict[int, Photo] = {}
        self._by_key: dict[str, dict[tuple[str | None, str], int]] = {}

    def add(
        self,
        photos: str | os.PathLike[str] | Iterable[Sketch],
        *,
        keys: Iterable[str] | None = None,
        prune: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        paths: bool = True,
    ) -> indexing.Report:
        """Embeds the new and changed photos of a folder, or of a lazy iterable. One that cannot be read is skipped.

        `prune` also drops those that were deleted from the folder. `checkpoint` is a file to save to along the way and
        at the end, however that comes.
        """
        report, listing = indexing.Report(), None
        if paths and isinstance(photos, str | os.PathLike):
            listing = indexing.Listing.of(photos)
            for error in listing.unreachable:
                self._skip(report, SketchError(f"{error.filename} cannot be read: {error.strerror}."))
        elif prune:
            raise ValueError("prune needs a folder.")
        items = listing.files if listing else photos
        pairs, due = indexing.keyed(items, keys), time.monotonic() + FIRST_SAVE
        if checkpoint is not None and not os.path.exists(checkpoint):
            self.save(checkpoint)  # A place that cannot be written fails before the work.
        bar = tqdm(
            pairs, "Indexing", len(items) if isinstance(items, Sized) else None, unit="photo", delay=1, disable=None
        )
        try:
            for photo, vector in self._embedded(bar, paths, report):
                self._put([photo], vector[None])
                if checkpoint is not None and (start := time.monotonic()) > due:
                    self.save(checkpoint)
                    due = start + max(FIRST_SAVE, (time.monotonic() - start) / SAVING_SHARE)
            if listing and prune:
                report.removed = self._prune(listing)
        finally:
            bar.close()
            if checkpoint is not None:
                self.save(checkpoint)
        return report

    def _embedded(
        self, items: Iterable[tuple[Sketch, str | None]], paths: bool, report: indexing.Report
    ) -> Iterator[tuple[Photo, Vectors]]:
        waiting: deque[Photo] = deque()
        with self._lock:
            by_digest = {photo.digest: id_ for id_, photo in self._photos.items()}

        def views() -> Iterator[View]:
            for at, (item, key) in enumerate(items):
                photo = indexing.stamped(item, key, paths)
                known = self._photos.get(self._id_of(photo))
                try:
                    if not (known and known.stamp == photo.stamp):
                        item, photo = indexing.loaded(item, photo)
                except SketchError as error:
                    self._skip(report, error)
                    continue
                if not photo.digest or self._copy(by_digest.get(photo.digest, -1), photo):
                    report.unchanged += 1
                    continue
                waiting.append(photo)
                name = photo.path or (f"The photo at index {at}" if key is None else f"The photo of {key!r}")
                yield view_of(self.model, "photo", item, False, name)

        for found in encode_views(
            views(), partial(self.model.match_vectors, "photo"), self.model.batch, thread_count(self._threads)
        ):
            photo = waiting.popleft()
            if isinstance(found, SketchError):
                self._skip(report, found)
            else:
                report.added += 1
                yield photo, found

    @staticmethod
    def _skip(report: indexing.Report, error: SketchError) -> None:
        report.skipped.append(SketchError(str(error), error.reason))  # Its traceback would keep the file's bytes alive.
        _log.warning("Skipped: %s", error)

    def _id_of(self, photo: Photo) -> int:
        return self._by_key.get(photo.key, {}).get(photo.identity, -1)

    def _copy(self, id_: int, photo: Photo) -> bool:
        """A photo that was only touched, renamed or copied takes the vector that it already has."""
        with self._lock:
            if found := id_ in self._photos:
                self._put([photo], self._index.get([id_]))
            return found

    def _put(self, photos: list[Photo], vectors: Vectors) -> None:
        with self._lock:
            ids, replaced = self._index.add(vectors).tolist(), [self._id_of(photo) for photo in photos]
            self._drop([id_ for id_ in replaced if id_ >= 0])
            self._register(zip(ids, photos, strict=True))

    def _register(self, photos: Iterable[tuple[int, Photo]]) -> None:
        for id_, photo in photos:
            self._photos[id_] = photo
            self._by_key.setdefault(photo.key, {})[photo.identity] = id_

    def _drop(self, ids: list[int]) -> int:
        for photo in map(self._photos.pop, ids):
            self._by_key[photo.key].pop(photo.identity, None)
            if not self._by_key[photo.key]:
                del self._by_key[photo.key]
        return self._index.remove(ids) if ids else 0

    def _prune(self, listing: indexing.Listing) -> int:
        """Also drops the old entries of photos that have moved into the folder."""
        with self._lock:
            listed = set(listing.files)
            digests = {photo.digest for photo in self._photos.values() if photo.path in listed}
            twins = [photo for photo in self._photos.values() if photo.digest in digests and photo.path not in listed]
            moved = [photo for photo in twins if photo.own_key is None and photo.path and indexing.is_gone(photo.path)]
            return self._drop(list({self._id_of(photo) for photo in (*listing.lost(self._photos.values()), *moved)}))

    def remove(self, keys: Keys) -> int:
        """Removes every photo under these keys, and returns how many there were."""
        with self._lock:
            return self._drop(self._ids_of(indexing.key_list(keys)))

    def _ids_of(self, keys: list[str]) -> list[int]:
        """A photo whose key is its path also answers to a relative one."""
        found = (self._by_key.get(key) or self._by_key.get(os.path.abspath(key), {}) for key in keys)
        return list({id_ for ids in found for id_ in ids.values()})

    def merge(self, other: Gallery) -> None:
        """Takes in the photos of a gallery with the same model, as `add` would, but without embedding them."""
        if other.model.fingerprint != self.model.fingerprint:
            raise ValueError(f"The galleries have different models, {self.model.name} and {other.model.name}.")
        with other._lock:
            photos, vectors = list(other._photos.values()), other._index.get(list(other._photos))
        self._put(photos, vectors)

    def search(self, sketch: Sketch, k: int = 10, *, allow: Keys | None = None, paths: bool = True) -> list[Match]:
        """The `k` best keys, among those in `allow` if given, each with its best photo."""
        k, allowed = as_count(k, "k"), None if allow is None else indexing.key_list(allow)
        view = self.model.view("sketch", sketch, paths=paths, name="The sketch")
        return self._rank(self.model.match_vectors("sketch", [view], thread_count(self._threads)), k, allowed)

    def search_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 10,
        *,
        allow: Keys | None = None,
        errors: str = "raise",
        paths: bool = True,
    ) -> list[Any]:
        """What `search` gives for each sketch. `errors="return"` puts a `SketchError` in a bad sketch's place."""
        return as_asked(self._stream(sketches, k, allow, paths), errors)

    def _stream(
        self, sketches: Iterable[Sketch], k: int, allow: Keys | None, paths: bool
    ) -> Iterator[list[Match] | SketchError]:
        k, allowed = as_count(k, "k"), None if allow is None else indexing.key_list(allow)
        for found in stream_vectors(
            self.model, "sketch", sketches, paths, thread_count(self._threads), self.model.match_vectors
        ):
            yield found if isinstance(found, SketchError) else self._rank(found, k, allowed)

    def _rank(self, vector: Vectors, k: int, allowed: list[str] | None) -> list[Match]:
        with self._lock:
            ids, wanted = None if allowed is None else self._ids_of(allowed), min(k, len(self._photos))
            while True:
                (distances,), (found,) = self._index.search(vector, wanted, allow=ids)
                matches: dict[str, Match] = {}
                for photo, distance in zip(
                    map(self._photos.__getitem__, found.tolist()), distances.tolist(), strict=True
                ):
                    matches.setdefault(photo.key, Match(photo.key, photo.path, distance))
                if len(matches) >= k or len(found) < wanted or wanted >= len(self._photos):
                    return list(matches.values())[:k]
                wanted *= 4

    @property
    def keys(self) -> tuple[str, ...]:
        with self._lock:
            return tuple(self._by_key)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, which names the model. Whatever goes wrong, a file that was there stays whole."""
        with self._lock:
            write_photos(Photos(self.model, self._index._rows, self._photos), Path(path))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        model: ModelLike = None,
        device: str = "auto",
        mmap: bool = False,
        threads: int | None = None,
    ) -> Gallery:
        """Opens what `save` wrote. `model` is needed only if the model's folder has moved."""
        saved, gallery = read_photos(Path(path), model, bool(mmap)), cls.__new__(cls)
        gallery._start(saved.model, str(device), threads)
        gallery._index = Index._of(saved.rows, b"", search_device(gallery.model, str(device)), threads)
        gallery._register(saved.photos.items())
        return gallery

    def __len__(self) -> int:
        return len(self._photos)

    def __contains__(self, key: str | os.PathLike[str]) -> bool:
        with self._lock:
            return bool(self._ids_of(indexing.key_list(key)))

    def __repr__(self) -> str:
        return f"<sszsl.Gallery of {len(self):,} photos, on {self.model.name}>"
