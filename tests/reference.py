"""The EC contract as a float64 loop, and data that tries to break it."""

import numpy as np
from hypothesis import strategies as st


def distances(a, b, eta=0.9):
    a, b = (np.atleast_2d(np.asarray(x, np.float32)).astype(np.float64) for x in (a, b))
    result, norms = np.empty((len(a), len(b))), np.sqrt((b * b).sum(axis=1))
    for i, query in enumerate(a):
        product = norms * np.sqrt(query @ query)
        cosine = np.divide(b @ query, product, out=np.zeros(len(b)), where=product > 0)
        result[i] = (1 - eta * np.minimum(cosine, 1)) * ((b - query) ** 2).sum(axis=1)
    return result


def nearest(queries, rows, k, eta=0.9, ids=None):
    ids = np.arange(len(rows)) if ids is None else np.asarray(ids)
    rounded = distances(queries, rows, eta).astype(np.float32)
    order = np.array([np.lexsort((ids, row))[:k] for row in rounded]).reshape(len(rounded), min(k, len(rows)))
    return np.take_along_axis(rounded, order, axis=1), ids[order]


def assert_exact(found, queries, rows, k, eta=0.9, ids=None):
    """The reference's answer, but for what the last bits of its own float64 sums can change."""
    ids = np.arange(len(rows)) if ids is None else np.asarray(ids)
    expected = nearest(queries, rows, k, eta, ids)
    assert (found[0].dtype, found[1].dtype, found[1].shape) == (np.float32, np.int64, expected[1].shape)
    if np.array_equal(found[0], expected[0]):
        np.testing.assert_array_equal(found[1], expected[1])
        return
    places = {id_: place for place, id_ in enumerate(ids.tolist())}
    for query, got, got_ids, wanted in zip(np.atleast_2d(queries), *found, expected[0], strict=True):
        chosen = np.asarray(rows)[[places[id_] for id_ in got_ids]]
        noise = 1e-14 * distances(query, chosen, 0).max() + 1e-45
        np.testing.assert_allclose(got, wanted, rtol=1.2e-7, atol=noise)
        np.testing.assert_allclose(got, distances(query, chosen, eta)[0], rtol=1.2e-7, atol=noise)
        assert list(zip(got, got_ids, strict=True)) == sorted(set(zip(got, got_ids, strict=True)))


def clustered(rng, n, d, clusters=20, spread=0.3):
    spectrum = 1 / np.arange(1, d + 1)
    centres = np.random.default_rng(d).normal(size=(clusters, d))
    return (centres[rng.integers(clusters, size=n)] + spread * rng.normal(size=(n, d))) * spectrum


def outlying_columns(rng, n, d):
    return rng.normal(size=(n, d)) * np.where(np.arange(d) % 97 == 0, 1e4, 1)


def with_zeros(rng, n, d):
    return rng.normal(size=(n, d)) * (rng.random((n, 1)) < 0.7)


KINDS = {
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "clustered": clustered,
    "tight clusters": lambda rng, n, d: clustered(rng, n, d, 3, 1e-4),
    "duplicates": lambda rng, n, d: clustered(rng, n, d, 4, 0),
    "near ties": lambda rng, n, d: clustered(rng, n, d, 2, 2e-7),
    "far from the origin": lambda rng, n, d: 1e4 + rng.normal(size=(n, d)),
    "outlying columns": outlying_columns,
    "norms over decades": lambda rng, n, d: clustered(rng, n, d) * 10 ** rng.uniform(-8, 8, (n, 1)),
    "parallel": lambda rng, n, d: clustered(rng, n, d, 1, 0) * rng.normal(size=(n, 1)),
    "small integers": lambda rng, n, d: rng.integers(-1, 2, (n, d)),
    "signs": lambda rng, n, d: np.ones((n, d)) * rng.choice([-1, 1], (n, 1)) * rng.uniform(0.99, 1, (n, d)),
    "one-hot": lambda rng, n, d: np.arange(d) == rng.integers(d, size=(n, 1)),
    "zero rows": with_zeros,
    "tiny": lambda rng, n, d: rng.normal(size=(n, d)) * 10 ** rng.uniform(-44, -14, (n, 1)),
    "huge": lambda rng, n, d: rng.uniform(-1, 1, (n, d)) * 3.9e18 / d**0.5,
}


def make(kind, rng, n, d):
    return KINDS[kind](rng, n, d).astype(np.float32)


kinds = st.sampled_from(sorted(KINDS))
dimensions = st.sampled_from([1, 2, 3, 7, 16, 17, 63, 64, 65, 130, 384, 1100])
etas = st.sampled_from([0.9, 0.9, 0, 0.3, 0.999, 1])
generators = st.integers(0, 2**32).map(np.random.default_rng)
