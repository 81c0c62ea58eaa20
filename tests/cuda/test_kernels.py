"""The EC contract on a GPU, or on the emulator."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_exact, dimensions, etas, generators, kinds, make

from sszsl import Index, ec_distance

pytestmark = pytest.mark.usefixtures("gpu")


@given(generators, kinds, st.none() | kinds, st.integers(1, 80), st.integers(1, 300), dimensions, etas)
def test_distances_match_a_float64_loop(rng, kind, other, n, m, d, eta):
    a, b = make(kind, rng, n, d), make(other or kind, rng, m, d)
    found, expected = ec_distance(a, b, eta=eta, device="cuda"), reference.distances(a, b, eta)
    assert (found.dtype, found.shape, bool((found >= 0).all())) == (np.float32, (n, m), True)
    assert (np.abs(found - expected) <= 1e-4 * expected + 1e-14 * reference.distances(a, b, 0) + 1e-44).all()


@given(
    generators,
    kinds,
    st.none() | kinds,
    st.integers(1, 1500),
    st.sampled_from([1, 3, 9, 33]),
    dimensions,
    st.sampled_from([1, 5, 100, 600]),
    etas,
)
def test_search_matches_a_float64_loop(rng, kind, other, n, m, d, k, eta):
    rows, queries, ids = make(kind, rng, n, d), make(other or kind, rng, m, d), rng.permutation(n) - 5
    queries[0] = rows[-1]
    assert_exact(Index(rows, ids=ids, eta=eta, device="cuda").search(queries, k), queries, rows, k, eta, ids)


@pytest.mark.parametrize("kind", ["noise", "clustered", "norms over decades", "duplicates", "tight clusters"])
@pytest.mark.parametrize("k", [10, 300])
def test_many_stages_and_lists_that_overflow(rng, kind, k):
    rows, queries = make(kind, rng, 50_000, 40), make(kind, rng, 2, 40)
    assert_exact(Index(rows, device="cuda").search(queries, k), queries, rows, k)


def test_several_waves_of_queries_agree_with_the_cpu(rng):
    rows, queries = make("clustered", rng, 200, 70), make("clustered", rng, 1100, 70)
    np.testing.assert_array_equal(Index(rows, device="cuda").search(queries, 3), Index(rows).search(queries, 3))


def test_edits_filters_and_files_follow_the_cpu(rng, tmp_path):
    rows, queries = make("outlying columns", rng, 3000, 100), make("outlying columns", rng, 3, 100)
    cpu, gpu = Index(rows[:0]), Index(rows[:0], device="cuda")
    for edit in (
        lambda index: None,
        lambda index: index.add(rows[:1000]),
        lambda index: index.add(rows[1000:1100]),
        lambda index: index.add(queries),
        lambda index: index.remove([1100, 1101]),
        lambda index: index.add(queries[:1] + 1, ids=[1102], replace=True),
        lambda index: index.add(rows[1100:]),
        lambda index: index.remove(range(2000)),
        lambda index: index.remove(index.ids),
        lambda index: index.add(rows[:500]),
    ):
        edit(cpu), edit(gpu)
        for allow in (None, [], range(0, 4000, 7)):
            np.testing.assert_array_equal(gpu.search(queries, 6, allow=allow), cpu.search(queries, 6, allow=allow))
    gpu.save(tmp_path / "index")
    copies = [Index.load(tmp_path / "index", mmap=True, device=device) for device in ("cpu", "cuda")]
    assert [copy.device for copy in (*copies, pickle.loads(pickle.dumps(gpu)))] == ["cpu", "cuda:0", "cuda:0"]
    for copy in copies:
        np.testing.assert_array_equal(copy.search(queries, 6), cpu.search(queries, 6))


@pytest.mark.parametrize("width", [0, 4, 700])
def test_candidates_are_ranked_as_on_the_cpu(rng, width):
    rows, queries = make("noise", rng, 900, 33), make("noise", rng, 5, 33)
    candidates = rng.integers(-100, 1000, (5, width))
    candidates[1] = -1
    for allow in (None, range(0, 900, 2)):
        found, expected = (
            Index(rows, device=d).search(queries, 3, candidates=candidates, allow=allow) for d in ("cuda", "cpu")
        )
        np.testing.assert_array_equal(found, expected)


def test_threads_take_turns(rng):
    rows = make("noise", rng, 600, 20)
    index = Index(rows, device="cuda")

    def work(row):
        index.add(rows[row] + 50)
        return index.search(rows[row], 1)[1].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(24))) == list(range(24))


def test_bad_input_is_named_and_the_index_goes_on(rng):
    rows, bad = make("noise", rng, 300, 20), make("noise", rng, 9, 20)
    bad[[4, 7], 19] = np.nan, np.inf
    index = Index(rows, device="cuda")
    for call, message in (
        (lambda: index.search(bad, 3), "row 4 of queries holds NaN"),
        (lambda: index.search(bad[5:], 3, allow=[]), "row 2 of queries holds infinity"),
        (lambda: index.search(np.ones(3), 3), "3 dimensions, but the index holds 20"),
        (lambda: ec_distance(bad, rows, device="cuda"), "row 4 of a holds NaN"),
        (lambda: ec_distance(rows[:0], bad, device="cuda"), "row 4 of b holds NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert index.search(rows[5], 1)[1].item() == 5
    assert index.search(rows[:0], 2)[1].shape == (0, 2)


def test_a_result_too_large_for_the_gpu_raises_memory_error():
    rows = np.ones((400_000, 1))
    with pytest.raises(MemoryError, match="out of memory"):
        ec_distance(rows, rows, device="cuda")
    assert ec_distance([1], [3], device="cuda") == pytest.approx(0.4)


def test_running_out_of_memory_at_any_point_leaves_the_index_usable(gpu, rng, monkeypatch):
    if gpu != "emulator":
        pytest.skip("Only the emulator can ration its memory.")
    rows, failures = make("noise", rng, 400, 16), 0
    for limit in range(0, 90_000, 1500):
        index = Index(rows[:100], device="cuda")
        index.add(rows[100:])
        index.remove([3])
        monkeypatch.setenv("SSZSL_EMULATED_MEMORY", str(limit))
        try:
            index.search(rows[:6], 2)
        except MemoryError:
            failures += 1
        monkeypatch.delenv("SSZSL_EMULATED_MEMORY")
        assert index.search(rows[[0, 399]], 1)[1].ravel().tolist() == [0, 399]
    assert failures > 30
