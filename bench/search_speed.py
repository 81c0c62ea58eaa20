"""Exact search and all-pairs distances, beside their peers."""

import ctypes
import json
import platform
from functools import partial
from itertools import count, product

import numpy as np
import search_peers as peers
import vectors
from timing import STORE, race, report, summarise

import sszsl

BATCHES = (1, 16, 256)
SMALL = list(product((30, 345, 1000, 10_000), (256, 768, 2048)))
LARGE = ((100_000, 384), (100_000, 2048), (1_000_000, 384), (1_000_000, 768))
PEERS = {"numpy": peers.numpy_tuned, "torch": peers.torch_tuned, "faiss": peers.faiss_flat}


def _keep_freed_memory():
    """Spares NumPy and torch the page faults of their large temporaries, which cost them up to half of their time."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).malloc_trim(0)  # what the last case left


def _in_turn(search, queries, size, k):
    """A call that takes the next queries each time, so that no one query's luck decides."""
    batches, turn = np.split(queries, len(queries) // size), count()
    return lambda: search(batches[next(turn) % len(batches)], k)


def _compare(name, rows, queries, makers, ks=(5,), **timing):
    _keep_freed_memory()
    index = sszsl.Index(rows)
    searches = {"sszsl": index.search, **{peer: make(rows) for peer, make in makers.items()}}
    _check(index, rows, queries[0], ks[-1])
    ratios, hopeless = {}, set()
    for k, size in product(ks, BATCHES):
        calls = {
            peer: _in_turn(search, queries, size, k)
            for peer, search in searches.items()
            if (peer, size) not in hopeless
        }
        times = race(calls, **timing)
        best = min(taken for peer, taken in times.items() if peer != "sszsl")
        hopeless |= {(peer, size) for peer, taken in times.items() if peer != "sszsl" and taken > max(2, 2 * best)}
        ratios[k, size] = report(f"{name} {len(rows)} x {rows.shape[1]}, {size} queries, k={k}", times)
    return ratios


def _check(index, rows, query, k):
    exact, query = [], query.astype(np.float64)
    for part in np.array_split(rows, len(rows) // 1000 + 1):
        part = part.astype(np.float64)
        cosines = part @ query / np.sqrt(np.einsum("ij,ij->i", part, part) * (query @ query))
        part -= query
        exact.append((1 - peers.ETA * cosines) * np.einsum("ij,ij->i", part, part))
    assert (index.search(query, k)[1][0] == np.concatenate(exact).astype(np.float32).argsort(kind="stable")[:k]).all()


def small(options):
    makers = {"naive": peers.numpy_naive, **PEERS}
    found = [_compare("noise", *vectors.synthetic(vectors.noise, n, d), makers) for n, d in SMALL]
    summarise("Over the fastest peer", [ratio for ratios in found for ratio in ratios.values()])


def distance(options):
    _keep_freed_memory()
    over_naive, over_tuned = [], []
    for (n, d), size in product(SMALL, BATCHES):
        rows, queries = vectors.synthetic(vectors.noise, n, d, size)
        calls = {
            "sszsl": partial(sszsl.ec_distance, queries, rows),
            "naive": partial(peers.naive_distances, queries, rows),
        }
        times = race({**calls, "tuned": partial(peers.tuned_distances(rows), queries)})
        report(f"{size} x {n} x {d}", times)
        over_naive.append(times["naive"] / times["sszsl"])
        over_tuned.append(times["tuned"] / times["sszsl"])
    summarise("Over naive NumPy", over_naive)
    summarise("Over tuned NumPy", over_tuned)


def scale(options):
    sets = [
        (make, partial(vectors.real, make, options.data)) for make in (vectors.minilm, vectors.resnet) if options.data
    ]
    sets += [
        (make, partial(vectors.synthetic, make, *shape))
        for make in (vectors.clustered, vectors.noise)
        for shape in LARGE
    ]
    results = []
    for make, load in sets:
        if options.only in make.__name__:
            rows, queries = load()
            ratios = _compare(
                make.__name__, rows, queries, {**PEERS, "usearch": peers.usearch_exact}, (5, 100), rounds=2
            )
            results += [[make.__name__, *rows.shape, k, size, ratio] for (k, size), ratio in ratios.items()]
    summarise("Real and clustered", [row[-1] for row in results if row[0] != "noise"])
    summarise("Noise, one query", [row[-1] for row in results if row[0] == "noise" and row[-2] == 1])
    summarise("Noise, batches", [row[-1] for row in results if row[0] == "noise" and row[-2] > 1])
    STORE.mkdir(parents=True, exist_ok=True)
    (STORE / f"scale-{sszsl._core.instruction_set()}.json").write_text(json.dumps(results))


def defeat(options):
    makes = (vectors.far_clusters, vectors.outlying_columns, vectors.decades, vectors.duplicates, vectors.near_ties)
    for make in (make for make in makes if options.only in make.__name__):
        found = [
            _compare(make.__name__, *vectors.synthetic(make, 100_000, d), {"numpy": peers.numpy_tuned}, rounds=2)
            for d in (384, 2048)
        ]
        summarise(f"Over tuned NumPy, {make.__name__}", [ratio for ratios in found for ratio in ratios.values()])
