import pickle
import subprocess
import sys

import numpy as np
import pytest
from reference import assert_exact, make

from sszsl import Index

N, D = 40_000, 128


def clusters(rng, n, *, decades=0.0):
    fixed = np.random.default_rng(1)
    rows = (fixed.normal(size=(100, D))[rng.integers(100, size=n)] + 0.5 * rng.normal(size=(n, D))) / np.arange(
        1, D + 1
    ) ** 0.7
    return (rows * 10 ** rng.uniform(0, decades, (n, 1))).astype(np.float32)


def recall(index, queries, k=10):
    found, truth = index.search(queries, k)[1], index.search(queries, k, allow=index.ids)[1]
    return np.mean([len(np.intersect1d(a, b)) / k for a, b in zip(found, truth, strict=True)])


@pytest.fixture(scope="module")
def pickled():
    return pickle.dumps(Index(clusters(np.random.default_rng(2), N), prefilter="faiss"))


@pytest.fixture
def index(pickled):
    index = pickle.loads(pickled)
    assert "FAISS" in repr(index)
    return index


@pytest.mark.parametrize("k", [1, 10, 100, 300])
def test_fresh_queries_reach_the_recall(index, rng, k):
    assert recall(index, clusters(rng, 1000), k) >= 0.99


def test_distances_are_exact_for_the_rows_found(index, rng):
    query = clusters(rng, 1)[0]
    found = index.search(query, 10)
    assert_exact(found, query, index.get(found[1][0]), 10, ids=found[1][0])


def test_recall_holds_where_norms_vary(rng):
    index = Index(clusters(rng, N, decades=0.5), prefilter="faiss")
    assert "FAISS" in repr(index)
    assert recall(index, clusters(rng, 1000, decades=0.5)) >= 0.99


def test_a_lower_target_is_met_by_approximate_search(rng):
    assert 0.7 <= recall(Index(clusters(rng, N), prefilter="faiss", recall=0.7), clusters(rng, 1000)) < 0.99


def test_sample_queries_tune_for_queries_unlike_the_rows(rng):
    rows, queries = clusters(rng, N), clusters(rng, 2000) + 0.25 * make("noise", rng, 2000, D)
    tuned = recall(Index(rows, prefilter="faiss", sample_queries=queries[:1000]), queries[1000:])
    assert recall(Index(rows, prefilter="faiss"), queries[1000:]) < 0.99 <= tuned


@pytest.mark.parametrize(
    ("kind", "n"), [("noise", 21_000), ("clustered", 500), ("duplicates", 21_000), ("tiny", 21_000)]
)
def test_the_exact_scan_runs_where_faiss_cannot_win(rng, kind, n):
    rows, queries = make(kind, rng, n, 64), make(kind, rng, 5, 64)
    assert_exact(Index(rows, prefilter="faiss").search(queries, 10), queries, rows, 10)


@pytest.mark.parametrize("count", [5, 2000, 25_000])
def test_edits_show_at_once_and_survive_saving(index, rng, tmp_path, count):
    """The counts leave the lists lagging, make them catch up, and rebuild them."""
    new = clusters(rng, count)
    ids = index.add(new)
    index.add(-9 * new[:1], ids=[7], replace=True)
    doomed = index.search(new[0], 200)[1][0]
    assert index.remove(doomed) == 200
    index.save(tmp_path / "index")
    for source in (index, Index.load(tmp_path / "index", mmap=True)):
        assert "FAISS" in repr(source)
        kept = ~np.isin(ids, doomed)
        assert np.mean(source.search(new[kept], 1)[1][:, 0] == ids[kept]) >= 0.99
        assert source.search(-9 * new[0], 1)[1].tolist() == [[7]]
        assert len(np.setdiff1d(source.search(new[0], 10)[1], doomed)) == 10
        assert recall(source, clusters(rng, 500)) >= 0.99
        assert source.add(9 * new[0]).tolist() == source.search(9 * new[0], 1)[1][0].tolist()


def test_allow_is_exact(index, rng):
    queries, allowed = clusters(rng, 3), np.arange(0, N, 500)
    assert_exact(index.search(queries, 10, allow=allowed), queries, index.get(allowed), 10, ids=allowed)


def test_an_index_that_grows_gains_its_lists(rng):
    index = Index(np.empty((0, D)), prefilter="faiss")
    for _ in range(8):
        index.add(clusters(rng, N // 4))
    assert "FAISS" in repr(index)


def test_a_forked_child_can_search(index, tmp_path):
    index.save(tmp_path / "index")
    script = """
import os, signal, sys, sszsl
index = sszsl.Index.load(sys.argv[1])
queries = index.get(range(200))
expected = index.search(queries, 5)[1]
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(int((index.search(queries, 5)[1] != expected).any()))
sys.exit(os.waitpid(child, 0)[1] != 0)"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "index"]).returncode == 0


def test_bad_arguments_are_named(index):
    with pytest.raises(ValueError, match="row 0 of queries holds NaN"):
        index.search(np.full(D, np.nan), 5)
    for options, message in (
        ({"prefilter": "hnsw"}, "prefilter"),
        ({"recall": 99}, "recall"),
        ({"sample_queries": np.ones((5, 4))}, "sample_queries have 4 dimensions"),
    ):
        with pytest.raises(ValueError, match=message):
            Index(np.eye(3), **{"prefilter": "faiss", **options})


def test_the_error_without_faiss_names_the_package():
    script = "import sys, sszsl; sys.modules['faiss'] = None; sszsl.Index([[1]], prefilter='faiss')"
    assert (
        "pip install faiss-cpu" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
