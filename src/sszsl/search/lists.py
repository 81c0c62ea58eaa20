"""A FAISS inverted index over an Index's rows: its choice, its training and its tuning."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from sszsl import _core
from sszsl.search.arguments import Floats, Ids

try:
    import faiss
except ImportError as error:
    raise ImportError(
        "prefilter='faiss' needs FAISS. Install sszsl's `faiss` extra, or: pip install faiss-cpu"
    ) from error

FEWEST_ROWS = 20_000  # below which the exact scan always wins
DEPTHS = (10, 100)  # the values of k that are tuned; a search uses the next one up
MOST = 2048  # probes or candidates, which is the limit of FAISS on a GPU
STEPS = sorted({round(2 ** (step / 3)) for step in range(34)})
BUDGET = 1 / 12  # of the rows; FAISS cannot beat the exact scan if it must touch more
RERANK_COST = 6  # of a candidate, in rows of a list
KEPT_VARIANCE = 0.85
TUNING_QUERIES, ROWS_TO_TRAIN_A_LIST, BATCH = 1000, 48, 16384

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


os.register_at_fork(after_in_child=_note_fork)


@contextmanager
def faiss_threads(threads: int) -> Iterator[None]:
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1 if _forked else threads or _core.default_threads())  # OpenMP hangs after a fork.
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@cache
def _probing(probes: int) -> Any:
    return faiss.SearchParametersIVF(nprobe=probes)


@dataclass(frozen=True)
class Lists:
    """Never changed once built, so any thread may search it.

    FAISS measures Euclidean distance between vectors whose norms are raised to `power`: 1 leaves them, and 0 compares
    directions only. `settings` gives the lists to probe and the candidates to return, for each tuned k.
    """

    index: Any
    kind: str
    power: float
    scale: float  # the typical norm; FAISS works in float32, and would overflow or underflow far from 1
    settings: dict[int, tuple[int, int]]

    def place(self, vectors: Floats) -> Floats:
        scaled = vectors * np.float32(1 / self.scale)
        if self.power != 1:
            squares = np.einsum("ij,ij->i", scaled, scaled)
            scaled *= (np.maximum(squares, np.float32(1e-20)) ** np.float32((self.power - 1) / 2))[:, None]
        return scaled

    def search(self, queries: Floats, probes: int, count: int) -> Ids:
        found: Ids = self.index.search(self.place(queries), count, params=_probing(probes))[1]
        return found

    def edited(self, rows: _core.Index, stale: Ids, fresh: Ids) -> Lists:
        """A copy without the ids in `stale`, and with the rows that `fresh` names."""
        index = faiss.clone_index(self.index)
        index.remove_ids(faiss.IDSelectorBatch(stale))
        for start in range(0, len(fresh), BATCH):
            ids = fresh[start : start + BATCH]
            index.add_with_ids(self.place(rows.get(ids)), ids)
        return replace(self, index=index)

    def stored(self) -> tuple[list[Any], Any]:
        """What JSON can hold, and the bytes of the FAISS index."""
        return [self.kind, self.power, self.scale, list(self.settings.items())], faiss.serialize_index(self.index)

    @classmethod
    def restored(cls, about: list[Any], index: Any) -> Lists:
        kind, power, scale, settings = about
        return cls(faiss.deserialize_index(index), kind, power, scale, dict(settings))


class FaissGpu:
    """Searches a copy of the lists on a GPU. FAISS can neither edit nor save that copy, and it is not thread-safe."""

    def __init__(self, device: int) -> None:
        if not hasattr(faiss, "StandardGpuResources"):
            raise ImportError(
                "prefilter='faiss' on a GPU needs faiss-gpu. Uninstall faiss-cpu, and install the `gpu` extra."
            )
        self._device, self._lock, self._resources = device, threading.Lock(), faiss.StandardGpuResources()
        self._copied: tuple[Lists, Lists] | None = None

    def search(self, lists: Lists, queries: Floats, probes: int, count: int) -> Ids:
        """Queries and ids are on the host, so FAISS's own stream has finished when this returns."""
        with self._lock:
            if self._copied is None or self._copied[0] is not lists:
                self._copied = None  # frees the old copy first
                self._copied = (
                    lists,
                    replace(lists, index=faiss.index_cpu_to_gpu(self._resources, self._device, lists.index)),
                )
            return self._copied[1].search(queries, probes, count)


def build_lists(rows: _core.Index, recall: float, sample_queries: Floats | None, threads: int) -> Lists | None:
    """The cheapest lists that reach `recall`, or None where the exact scan is faster."""
    if len(rows) < FEWEST_ROWS or recall == 1:
        return None
    ids = np.random.default_rng(0).permutation(rows.ids())
    if (
        sample_queries is None
    ):  # Rows stand in for queries. They are kept out of the training, and never find themselves.
        own, queries = ids[-TUNING_QUERIES:, None], rows.get(ids[-TUNING_QUERIES:])
        nearest = rows.search(queries, DEPTHS[-1] + 1, None, None, threads)[1]
        truth = np.take_along_axis(nearest, np.argsort(nearest == own, axis=1, kind="stable")[:, :-1], axis=1)
    else:
        queries, truth = sample_queries, rows.search(sample_queries, DEPTHS[-1], None, None, threads)[1]

    list_count = round(len(rows) ** 0.5)
    training = rows.get(ids[: ROWS_TO_TRAIN_A_LIST * list_count])
    norms = np.sqrt(np.einsum("ij,ij->i", training, training, dtype=np.float64))
    low, scale, high = np.quantile(norms, [0.05, 0.5, 0.95])
    if not norms.max() < 1e12 * scale or scale < 1e-30:
        return None
    neighbours = rows.get(truth[:, : DEPTHS[0]].ravel())
    options: list[tuple[int, int, int, Lists]] = []
    for power in (1.0, 0.5, 0.0) if high > 1.2 * low else (1.0,):
        for lists in _trained(Lists(None, "", power, float(scale), {}), training, list_count):
            probes = _least_step(_list_ranks(lists, queries, neighbours), recall)
            if probes is not None and probes <= BUDGET * list_count:
                options.append((probes * faiss.extract_index_ivf(lists.index).d, len(options), probes, lists))
    for _, _, probes, empty in sorted(options)[:3]:
        filled = empty.edited(rows, ids[:0], rows.ids())
        if settings := _tune(filled, queries, truth, recall, probes):
            return replace(filled, settings=settings)
    return None


def _trained(blank: Lists, training: Floats, list_count: int) -> Iterator[Lists]:
    """Empty lists of each kind that may suit: on the principal axes if few hold most of the variance, and on all."""
    placed = blank.place(training)
    dimensions, prefixes = placed.shape[1], [""]
    if 128 <= dimensions <= 4096:
        axes = faiss.PCAMatrix(dimensions, 1)
        axes.train(placed[: 4 * dimensions + 2048])
        variance = np.cumsum(faiss.vector_to_array(axes.eigenvalues), dtype=np.float64)
        kept = -(-int(np.searchsorted(variance, KEPT_VARIANCE * variance[-1]) + 1) // 32) * 32
        prefixes = [f"PCA{kept},", ""] if kept <= dimensions // 2 else prefixes
    for prefix in prefixes:
        kind = f"{prefix}IVF{list_count},SQ8"
        index = faiss.index_factory(dimensions, kind)
        faiss.downcast_index(faiss.extract_index_ivf(index)).by_residual = False
        index.train(placed)
        yield replace(blank, index=index, kind=kind)


def _list_ranks(lists: Lists, queries: Floats, neighbours: Floats) -> Ids:
    """How many lists each query must probe to reach each of its true neighbours."""
    inverted = faiss.extract_index_ivf(lists.index)

    def nearest_lists(vectors: Floats, count: int) -> Any:
        placed = lists.place(vectors)
        if isinstance(lists.index, faiss.IndexPreTransform):
            placed = lists.index.chain.at(0).apply(placed)
        return inverted.quantizer.search(placed, count)[1]

    order = nearest_lists(queries, int(BUDGET * inverted.nlist) + 1)
    return _ranks(nearest_lists(neighbours, 1).reshape(len(queries), -1), order)


def _ranks(wanted: Ids, found: Ids) -> Ids:
    """The place, from 1, of each of a row's wanted values among its found ones; past `MOST` where it is missing."""
    places = [{value: place for place, value in enumerate(row.tolist(), 1)} for row in found]
    return np.array(
        [[row.get(value, MOST + 1) for value in values] for row, values in zip(places, wanted.tolist(), strict=True)]
    )


def _least_step(ranks: Ids, recall: float) -> int | None:
    """The least depth that reaches the recall, with a margin for queries that the sample lacks."""
    for step in STEPS:
        missed = (ranks > step).mean(axis=1)
        if 1.75 * missed.mean() + 3 * missed.std() / len(missed) ** 0.5 <= 1 - recall:
            return step
    return None


def _tune(lists: Lists, queries: Floats, truth: Ids, recall: float, least_probes: int) -> dict[int, tuple[int, int]]:
    inverted = faiss.extract_index_ivf(lists.index)
    list_rows, budget = (
        inverted.ntotal / inverted.nlist * inverted.invlists.imbalance_factor(),
        BUDGET * inverted.ntotal,
    )
    best: dict[int, tuple[float, int, int]] = {}
    for probes in STEPS[STEPS.index(least_probes) :]:
        scanned = probes * list_rows
        open_depths = [k for k in DEPTHS if scanned + RERANK_COST * k < best.get(k, (budget,))[0]]
        if not open_depths:
            break
        ranks = _ranks(truth, lists.search(queries, probes, min(MOST, 24 * open_depths[-1])))
        for k in open_depths:
            if (count := _least_step(ranks[:, :k], recall)) is not None:
                count = min(MOST, max(count, k + k // 2))
                if (cost := scanned + RERANK_COST * count) < best.get(k, (budget,))[0]:
                    best[k] = (cost, probes, count)
    return {k: best[k][1:] for k in sorted(best)}
