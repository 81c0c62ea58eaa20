import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import KINDS, assert_exact, dimensions, etas, generators, kinds, make

from sszsl import Index, _core

ks = st.sampled_from([1, 2, 5, 17, 100, 300])


@given(generators, kinds, st.none() | kinds, st.integers(1, 2500), st.integers(1, 20), dimensions, ks, etas)
def test_matches_a_float64_loop(isa, rng, kind, other, n, m, d, k, eta):
    rows, queries = make(kind, rng, n, d), make(other or kind, rng, m, d)
    queries[0] = rows[-1]
    ids = rng.permutation(n) - 5
    assert_exact(Index(rows, ids=ids, eta=eta).search(queries, k), queries, rows, k, eta, ids)


@given(generators, kinds, kinds, dimensions, ks)
def test_rows_from_another_distribution_are_found(isa, rng, first, second, d, k):
    rows = np.vstack([make(first, rng, 600, d), make(second, rng, 500, d)])
    index = Index(rows[:600])
    index.add(rows[600:])
    queries = np.vstack([make(first, rng, 3, d), make(second, rng, 3, d)])
    assert_exact(index.search(queries, k), queries, rows, k)


@pytest.mark.parametrize("kind", KINDS)
def test_the_prefix_never_drops_a_winner(rng, kind):
    """Enough rows for principal axes, then rows and queries that the axes know nothing of."""
    rows = np.vstack([make("clustered", rng, 17000, 330), make(kind, rng, 3000, 330)])
    index = Index(rows[:17000])
    index.add(rows[17000:])
    queries = np.vstack([make("clustered", rng, 2, 330), make(kind, rng, 2, 330), rows[-1:] * np.float32(0.99999)])
    found = index.search(queries, 20)
    assert_exact(found, queries, rows, 20)
    before = _core.instruction_set()
    for name in [*_core.instruction_sets(), before]:
        _core.use_instruction_set(name)
        np.testing.assert_array_equal(index.search(queries, 20)[1], found[1])


@pytest.mark.parametrize("kind", KINDS)
def test_axes_fitted_to_any_data_are_sound(rng, kind):
    rows, queries = make(kind, rng, 16500, 330), make(kind, rng, 4, 330)
    assert_exact(Index(rows).search(queries, 7), queries, rows, 7)


def test_rounding_errors_that_all_point_at_the_query(isa, rng):
    """Each row sits half a step from its codes, toward the query or away, so the bound's worst case is met."""
    codes, lean = rng.integers(-100, 100, 256), rng.choice([-1, 1], 256)
    rows = codes + lean * rng.uniform(0.45, 0.5, (1500, 1)) * rng.choice([-1, 1], (1500, 1))
    rows += lean * (rng.random(rows.shape) < 0.45) * (rows - codes < 0 * lean) * rng.integers(0, 2, (1500, 1))
    rows[:, 0] = 127
    rows = np.vstack([rows, -rows]).astype(np.float32)
    queries = np.array([codes + reach * lean for reach in (1, 3.5, 30, 1000)], np.float32)
    assert_exact(Index(rows).search(queries, 5), queries, rows, 5)


def test_winners_whose_codes_look_worse_than_their_rivals_survive_refinement(isa, rng):
    """Winners lean 0.49 of a step toward the query, which rounds to 0. Rivals lean 0.48, which rounds to 0.5."""
    lean = rng.choice([-1, 1], 256)
    codes = lean * rng.integers(-70, 100, 256)
    leans = [np.full((12, 256), 0.49), np.tile([0.96, 0], (12, 128)), rng.integers(-25, -5, (300, 256))]
    rows = codes + lean * np.vstack(leans)
    rows[:, 0] = 127
    rows, query = np.vstack([rows, -rows]).astype(np.float32), (codes + 1000 * lean).astype(np.float32)
    assert Index(rows, eta=0).search(query, 5)[1].tolist() == [[0, 1, 2, 3, 4]]


def test_the_most_dimensions(isa, rng):
    rows = np.vstack([make("signs", rng, 30, 65536), make("one-hot", rng, 10, 65536)])
    assert_exact(Index(rows).search(rows[::13], 3), rows[::13], rows, 3)
    with pytest.raises(ValueError, match="65536"):
        Index(np.empty((0, 65537)))


@pytest.mark.parametrize("kind", ["clustered", "near ties", "noise"])
def test_results_do_not_depend_on_batch_or_threads(rng, kind):
    index, queries = Index(make(kind, rng, 17000, 330)), make(kind, rng, 600, 330)
    whole = index.search(queries, 10, threads=1)
    for size, threads in ((1, 4), (7, 2), (280, 5), (600, 3)):
        for part, expected in zip(index.search(queries[:size], 10, threads=threads), whole, strict=True):
            np.testing.assert_array_equal(part, expected[:size])


def test_ties_go_to_the_lower_id(isa, rng):
    ids = rng.permutation(9000)
    assert Index(np.ones((9000, 8)), ids=ids).search(np.arange(8), 3)[1].tolist() == [[0, 1, 2]]


def test_fewer_rows_than_k_give_fewer_columns():
    assert Index(np.eye(3)).search(np.ones((2, 3)), 10**30)[1].tolist() == [[0, 1, 2]] * 2
    assert Index(np.empty((0, 3))).search(np.ones((2, 3)), 5)[0].shape == (2, 0)
    assert Index(np.eye(3)).search(np.empty((0, 3)), 2)[0].shape == (0, 2)
    assert Index(np.eye(3)).search(np.ones(3), 0)[0].shape == (1, 0)


@pytest.mark.parametrize("share", [0.001, 0.1, 0.9])
def test_allow_searches_only_those_ids(rng, share):
    rows, queries = make("clustered", rng, 17000, 330), make("clustered", rng, 5, 330)
    allowed = np.flatnonzero(rng.random(len(rows)) < share)
    found = Index(rows).search(queries, 30, allow=[*allowed[::-1], *allowed[:3], -1, 10**12])
    assert_exact(found, queries, rows[allowed], 30, ids=allowed)


def test_allow_takes_any_collection_of_integers():
    index = Index(np.eye(5))
    for allow in ({3, 1}, (1, 3), range(1, 5, 2), iter([3, 1]), np.array([1, 3], np.uint8), {1: "a", 3: "b"}.keys()):
        assert index.search(np.ones(5), 5, allow=allow)[1].tolist() == [[1, 3]]
    assert index.search(np.ones(5), 5, allow=[])[1].shape == (1, 0)
    for allow in (np.arange(5) > 2, [1.5], "13"):
        with pytest.raises(TypeError, match="allow"):
            index.search(np.ones(5), 5, allow=allow)


def test_candidates_are_ranked_and_a_query_with_too_few_is_searched_in_full(rng):
    rows, queries = make("noise", rng, 500, 20), make("noise", rng, 2, 20)
    candidates = np.array([[9, 400, 9, -1, 31, 77], [5, 5, -1, -1, -1, 900]])
    distances, ids = Index(rows).search(queries, 3, candidates=candidates)
    assert_exact((distances[:1], ids[:1]), queries[:1], rows[[9, 31, 77, 400]], 3, ids=[9, 31, 77, 400])
    assert_exact((distances[1:], ids[1:]), queries[1:], rows, 3)
    assert set(Index(rows).search(queries, 2, candidates=candidates, allow=[9, 31, 32])[1][0]) == {9, 31}
    with pytest.raises(ValueError, match="1 rows of candidates for 2 queries"):
        Index(rows).search(queries, 3, candidates=[1, 2, 3])


def test_bad_queries_are_named(rng):
    index, queries = Index(make("noise", rng, 2000, 64)), make("noise", rng, 400, 64)
    queries[[190, 201, 399]] = np.nan
    for allow in (None, []):
        with pytest.raises(ValueError, match="row 190 of queries holds NaN"):
            index.search(queries, 5, allow=allow)
    with pytest.raises(ValueError, match="queries have 3 dimensions, but the index holds 64"):
        index.search(np.ones(3), 5)
    with pytest.raises(ValueError, match="k is -1"):
        index.search(queries[0], -1)
    with pytest.raises(TypeError, match="k must be an integer"):
        index.search(queries[0], 2.5)
