import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import dimensions, etas, generators, kinds, make

from sszsl import ec_distance


@given(generators, kinds, st.none() | kinds, st.integers(1, 60), st.integers(1, 300), dimensions, etas)
def test_matches_a_float64_loop(isa, rng, kind, other, n, m, d, eta):
    a, b = make(kind, rng, n, d), make(other or kind, rng, m, d)
    found, expected = ec_distance(a, b, eta=eta), reference.distances(a, b, eta)
    assert found.dtype == np.float32
    assert (found >= 0).all()
    assert (np.abs(found - expected) <= 1e-4 * expected + 1e-14 * reference.distances(a, b, 0) + 1e-44).all()


def test_known_values(isa):
    found = ec_distance([[1, 0]], [[1, 0], [0, 1], [-1, 0], [2, 0], [0, 0]])
    np.testing.assert_allclose(found, [[0, 2, 1.9 * 4, 0.1, 1]], rtol=1e-6)


@pytest.mark.parametrize("kind", ["noise", "tight clusters", "zero rows"])
def test_a_pair_does_not_depend_on_batch_side_or_threads(isa, rng, kind):
    a, b = make(kind, rng, 70, 1100), make(kind, rng, 333, 1100)
    whole = ec_distance(a, b, threads=3)
    np.testing.assert_array_equal(whole, np.vstack([ec_distance(row, b, threads=1) for row in a]))
    np.testing.assert_array_equal(whole, ec_distance(b, a).T)


def test_more_queries_than_one_task_takes(rng):
    a = make("noise", rng, 1100, 8)
    np.testing.assert_allclose(ec_distance(a, a), reference.distances(a, a), rtol=1e-4)


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e300, "float32"), (1e19, "large")]
)
@pytest.mark.parametrize("name", ["a", "b"])
def test_bad_values_are_refused_by_row(isa, name, value, cause):
    arrays = {"a": np.ones((9, 40)), "b": np.ones((700, 40))}
    arrays[name][7, 39] = value
    with pytest.raises(ValueError, match=f"row 7 of {name} .*{cause}"):
        ec_distance(**arrays)


def test_any_layout_gives_the_same_result(rng):
    a = rng.integers(-9, 9, (6, 20)).astype(np.float32)
    frozen = a.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"x" + a.tobytes(), np.float32, offset=1).reshape(a.shape)
    strided = np.repeat(a, 2, axis=1)[:, ::2]
    for form in (
        frozen,
        unaligned,
        strided,
        np.asfortranarray(a),
        a.tolist(),
        *map(a.astype, ("f2", ">f4", "f8", "i1")),
    ):
        np.testing.assert_array_equal(ec_distance(form, form), ec_distance(a, a))


def test_empty_and_one_dimensional_inputs():
    assert ec_distance(np.empty((0, 3)), np.ones((2, 3))).shape == (0, 2)
    assert ec_distance(np.ones((2, 3)), np.empty((0, 3))).shape == (2, 0)
    assert ec_distance(np.ones(3), np.ones((2, 3))).shape == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"b": np.ones((2, 4))}, ValueError, "a has 3 dimensions, but b has 4"),
        ({"b": np.ones((2, 2, 3))}, ValueError, "shape"),
        ({"b": np.ones((2, 3), complex)}, TypeError, "real numbers"),
        ({"b": [["1", "2", "3"]]}, TypeError, "real numbers"),
        ({"eta": 1.5}, ValueError, "eta"),
        ({"eta": np.nan}, ValueError, "eta"),
        ({"threads": 0}, ValueError, "threads"),
        ({"device": "tpu"}, ValueError, "device"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ec_distance(**{"a": np.ones((2, 3)), "b": np.ones((2, 3)), **arguments})
