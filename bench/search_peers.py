"""What an application would use in place of sszsl's search. Each takes rows, and returns search(queries, k)."""

import numpy as np

ETA = 0.9


def naive_distances(a, b):
    """The formula as it is written, with one matrix product."""
    dots, a2, b2 = a @ b.T, (a * a).sum(axis=1)[:, None], (b * b).sum(axis=1)
    return (1 - ETA * dots / (np.sqrt(a2) * np.sqrt(b2))) * (a2 + b2 - 2 * dots)


def tuned_distances(rows):
    """One matrix product, cached norms and arithmetic in place."""
    squares = np.einsum("ij,ij->i", rows, rows)
    inverses = 1 / np.sqrt(squares)

    def distances(queries):
        own = np.einsum("ij,ij->i", queries, queries)[:, None]
        gaps = (-2 * queries) @ rows.T
        factors = gaps * inverses
        factors *= ETA / 2 / np.sqrt(own)
        factors += 1
        gaps += squares
        gaps += own
        gaps *= factors
        return gaps

    return distances


def numpy_naive(rows):
    return lambda queries, k: np.argsort(naive_distances(queries, rows), axis=1)[:, :k]


def numpy_tuned(rows):
    distances = tuned_distances(rows)

    def search(queries, k):
        found = distances(queries)
        best, each = np.argpartition(found, k - 1, axis=1)[:, :k], np.arange(len(found))[:, None]
        return best[each, found[each, best].argsort(axis=1)]

    return search


def torch_tuned(rows, device="cpu"):
    import torch

    table = torch.as_tensor(rows, device=device)
    squares = torch.linalg.vector_norm(table, dim=1).square()
    inverses = squares.rsqrt()

    def search(queries, k=None):
        queries = torch.as_tensor(queries, device=device)
        own = torch.linalg.vector_norm(queries, dim=1, keepdim=True)
        gaps = (-2 * queries) @ table.T
        factors = (gaps * inverses).mul_(ETA / 2 / own).add_(1)
        gaps.add_(squares).add_(own.square()).mul_(factors)
        return gaps if k is None else gaps.topk(k, largest=False)[1]

    return torch.inference_mode()(search)


def faiss_flat(rows):
    """Plain L2, which is less work than EC."""
    import faiss

    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(rows)
    return lambda queries, k: index.search(queries, k)[1]


def usearch_exact(rows):
    """Plain L2 too."""
    from usearch.index import MetricKind, search

    return lambda queries, k: search(rows, queries, k, MetricKind.L2sq, exact=True).keys
