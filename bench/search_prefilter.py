"""The FAISS pre-filter beside the exact scan, and beside FAISS indexes tuned on the very queries that they answer."""

import time
from itertools import product

import faiss
import numpy as np
import vectors
from timing import race, show

import sszsl

K, RECALL = 10, 0.99
# Each kind, with the numbers of candidates to try where it re-ranks them in full.
KINDS = {
    "IVF1024,Flat": [None],
    "IVF1024,SQ8": [None],
    "IVF1024,PQ96x4fsr,RFlat": [2, 4, 8, 16, 32, 64],
    "PCA192,IVF1024,SQ8,RFlat": [1.5, 2, 3, 4, 8],
    "PCA128,IVF1024,SQ8,RFlat": [1.5, 2, 3, 4, 8],
}


def _recall(found, truth):
    return np.mean([len(np.intersect1d(a, b)) / K for a, b in zip(found, truth, strict=True)])


def _times(searches, queries):
    """Seconds a query, one at a time and in a batch."""
    single = race({name: lambda s=s: [s(query[None], K) for query in queries[:100]] for name, s in searches.items()})
    batch = race({name: lambda s=s: s(queries[:256], K) for name, s in searches.items()})
    return {name: (single[name] / 100, batch[name] / 256) for name in searches}


def _tuned(kind, rows, queries, truth):
    index = faiss.index_factory(rows.shape[1], kind)
    index.train(rows[:50_000])
    index.add(rows)
    reached = {}

    def set_to(probes, factor):
        faiss.extract_index_ivf(index).nprobe = probes
        if factor:
            index.k_factor = factor

    for factor, probes in product(KINDS[kind], (1, 2, 3, 4, 6, 8, 12, 16)):
        set_to(probes, factor)
        if all(factor != done for _, done in reached) and _recall(index.search(queries, K)[1], truth) >= RECALL:
            reached[probes, factor] = race({kind: lambda: index.search(queries[:256], K)})[kind]
    if not reached:
        print(f"{kind} does not reach the recall")
        return {}
    set_to(*(best := min(reached, key=reached.get)))
    return {f"{kind}, probes and factor {best}": index.search}


def prefilter(options):
    rows, queries = vectors.synthetic(vectors.clustered, 1_000_000, 384, 1000)
    start = time.perf_counter()
    filtered = sszsl.Index(rows, prefilter="faiss")
    print(f"{filtered}, built in {show(time.perf_counter() - start)}")
    exact = sszsl.Index(rows)
    print(f"EC recall@10 on fresh queries: {_recall(filtered.search(queries, K)[1], exact.search(queries, K)[1]):.4f}")
    truth = sszsl.Index(rows, eta=0).search(queries, K)[1]
    searches = {"sszsl": filtered.search, "sszsl, exact": exact.search}
    for kind in KINDS:
        searches |= _tuned(kind, rows, queries, truth)
    times = _times(searches, queries)
    for name, (single, batch) in times.items():
        print(f"{name:<56}{show(single):>8} alone, {show(batch):>8} in a batch of 256")
    best = np.min([taken for name, taken in times.items() if "sszsl" not in name], axis=0)
    print("Time over the best FAISS index: {:.2f}x alone, {:.2f}x in a batch".format(*(times["sszsl"] / best)))
