"""Keeps a FAISS index in step with an Index, and asks it for candidates."""

import io
import json
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sszsl import _core
from sszsl.search.arguments import Floats, Ids, as_vectors
from sszsl.search.lists import FEWEST_ROWS, TUNING_QUERIES, FaissGpu, Lists, build_lists, faiss_threads

LAG = 1 / 64  # the share of the rows that may be edited before the lists catch up
_instances: weakref.WeakSet[Prefilter] = weakref.WeakSet()


class _State(NamedTuple):
    lists: Lists | None
    edited: Ids  # the ids added or removed since the lists last caught up


class Prefilter:
    """The lists lag behind the edits. Meanwhile new rows are scanned exactly, and the ranking drops removed ones."""

    def __init__(
        self, rows: _core.Index, recall: float, sample_queries: ArrayLike | None, threads: int, gpu: int | None
    ) -> None:
        if not 0 < recall <= 1:
            raise ValueError(f"recall is {recall}, but must be above 0 and at most 1.")
        self._rows, self._recall, self._threads = rows, float(recall), threads
        self._gpu = None if gpu is None else FaissGpu(gpu)
        self._samples = None if sample_queries is None else self._checked(sample_queries)
        self._state = _State(None, np.empty(0, np.int64))
        self._log = self._state.edited  # `edited` is the start of this buffer
        self._until_rebuild = FEWEST_ROWS
        self._lock = threading.Lock()  # for edits and saves; a search only reads `_state`, once
        _instances.add(self)

    def _checked(self, sample_queries: ArrayLike) -> Floats:
        samples = np.atleast_2d(as_vectors(sample_queries, "sample_queries"))
        if not len(samples):
            raise ValueError("sample_queries is empty. Pass a few hundred typical queries, or None.")
        try:
            self._rows.search(samples, 0, None, None, 1)
        except ValueError as error:
            raise ValueError(str(error).replace("queries", "sample_queries")) from None
        return samples[np.random.default_rng(0).permutation(len(samples))[: 2 * TUNING_QUERIES]]

    def propose(self, given: ArrayLike, k: int, threads: int) -> Ids | None:
        """Ids for each query to rank, or None where the exact scan is to run."""
        lists, edited = self._state
        setting = next((setting for depth, setting in lists.settings.items() if k <= depth), None) if lists else None
        if lists is None or setting is None or not k:
            return None
        queries = np.atleast_2d(as_vectors(given, "queries"))
        if not queries.size:
            return None
        # Even with nothing edited, this refuses bad queries before FAISS meets them.
        recent = self._rows.search(queries, k, edited, None, threads)[1]
        with faiss_threads(threads if len(recent) > 1 else 1), np.errstate(all="ignore"):
            found = self._gpu.search(lists, queries, *setting) if self._gpu else lists.search(queries, *setting)
        # Where many of a query's candidates are missing or out of date, the tuning no longer holds.
        if not len(edited) and found.min() >= 0:
            return found
        lost = (found == -1) | np.isin(found, edited)
        if lost.any() and len(thin := np.flatnonzero(lost.mean(axis=1) > 0.1)):
            exact = self._rows.search(queries[thin], k, None, None, threads)[1]
            found[thin, : exact.shape[1]] = exact
        return np.hstack([found, recent]) if recent.size else found

    def add(self, vectors: Floats, ids: Ids | None, replace: bool, threads: int) -> Ids:
        with self._lock:
            added = self._rows.add(vectors, ids, replace, threads)
            self._record(added, len(added))
        return added

    def remove(self, ids: Ids) -> int:
        with self._lock:
            found = self._rows.remove(ids)
            self._record(ids if found else ids[:0], found)
        return found

    def _record(self, ids: Ids, changes: int) -> None:
        lists, edited = self._state
        if lists is not None:
            size = len(edited) + len(ids)
            if size > len(self._log):
                self._log = np.resize(edited, 2 * size)
            self._log[len(edited) : size] = ids
            edited = self._log[:size]
            self._state = _State(lists, edited)
        self._until_rebuild -= changes
        with faiss_threads(self._threads):
            if self._until_rebuild <= 0:
                self._catch_up(build_lists(self._rows, self._recall, self._samples, self._threads))
                self._until_rebuild = max(len(self._rows) // 2, FEWEST_ROWS - len(self._rows))
            elif lists is not None and len(edited) > LAG * len(self._rows):
                self._catch_up(lists.edited(self._rows, edited, np.intersect1d(edited, self._rows.ids())))

    def _catch_up(self, lists: Lists | None) -> None:
        self._log = np.empty(0, np.int64)
        self._state = _State(lists, self._log)

    @contextmanager
    def as_bytes(self) -> Iterator[bytes]:
        """The pre-filter as an .npz file. No edit happens within the block, so the rows saved there match it."""
        with self._lock:
            lists, edited = self._state
            about: dict[str, object] = {"recall": self._recall, "until_rebuild": self._until_rebuild}
            arrays: dict[str, Any] = {"edited": edited}
            if self._samples is not None:
                arrays["samples"] = self._samples
            if lists is not None:
                about["lists"], arrays["faiss"] = lists.stored()
            file = io.BytesIO()
            np.savez(file, about=json.dumps(about), **arrays)
            yield file.getvalue()

    @classmethod
    def from_bytes(cls, rows: _core.Index, data: bytes, threads: int, gpu: int | None) -> Prefilter:
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        about = json.loads(arrays["about"].item())
        prefilter = cls(rows, about["recall"], None, threads, gpu)
        prefilter._samples, prefilter._until_rebuild = arrays.get("samples"), about["until_rebuild"]
        if "lists" in about:
            prefilter._state = _State(Lists.restored(about["lists"], arrays["faiss"]), arrays["edited"])
        return prefilter

    def __str__(self) -> str:
        lists = self._state.lists
        return f"FAISS {lists.kind}" if lists else "idle, as the exact scan is faster"


def _free_locks() -> None:
    for prefilter in _instances:
        prefilter._lock = threading.Lock()


os.register_at_fork(after_in_child=_free_locks)
