import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_exact, generators, make

from sszsl import Index

edits = st.lists(st.sampled_from(["add", "add ids", "replace", "remove", "remove most", "pickle", "map"]), max_size=12)


@given(generators, edits)
def test_any_edits_match_a_dictionary(tmp_path, rng, steps):
    index, model, used = Index(np.empty((0, 20))), {}, set()
    for step in steps:
        rows = make("noise", rng, rng.integers(60), 20)
        if step == "add":
            ids = index.add(rows).tolist()
            assert used.isdisjoint(ids)
        elif step == "add ids":
            ids = index.add(rows, ids=rng.permutation(list(set(range(-50, 900)) - set(model)))[: len(rows)]).tolist()
        elif step == "replace":
            ids = index.add(rows, ids=rng.integers(-5, 80, len(rows)), replace=True).tolist()
        elif step.startswith("remove"):
            doomed = [id_ for id_ in model if rng.random() < (0.9 if step == "remove most" else 0.1)]
            assert index.remove([*doomed, *doomed, 10**15]) == len(doomed)
            model, ids = {id_: row for id_, row in model.items() if id_ not in doomed}, []
        elif step == "pickle":
            index, ids = pickle.loads(pickle.dumps(index)), []
        else:
            index.save(tmp_path / "index")
            index, ids = Index.load(tmp_path / "index", mmap=True), []
        for id_, row in zip(ids, rows, strict=False):
            model.pop(id_, None)
            model[id_] = row
        used.update(ids)

        kept, queries = np.array(list(model.values())).reshape(-1, 20), make("noise", rng, 2, 20)
        assert (len(index), index.ids.tolist()) == (len(model), list(model))
        np.testing.assert_array_equal(index.get(list(model)), kept)
        assert_exact(index.search(queries, 4), queries, kept, 4, ids=np.array(list(model), np.int64))


def test_rows_are_copied():
    rows = np.eye(3, dtype=np.float32)
    index = Index(rows)
    rows[:] = 7
    index.get([0])[:] = 9
    np.testing.assert_array_equal(index.get([0, 1, 2]), np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": [7, 1]}, "id 1 is a duplicate: it is in the index"),
        ({"ids": [7, 7]}, "id 7 is a duplicate: it is given twice"),
        ({"ids": [7]}, "1 ids for 2 vectors"),
        ({"ids": np.array([7, 2**63], np.uint64)}, "int64"),
        ({"vectors": [[1, 1, 1], [1, np.nan, 1]], "ids": [0, 1], "replace": True}, "row 1 of vectors holds NaN"),
        ({"vectors": np.ones((2, 4))}, "vectors have 4 dimensions, but the index holds 3"),
    ],
)
def test_a_refused_add_changes_nothing(arguments, message):
    index = Index(np.eye(3))
    before = pickle.dumps(index)
    with pytest.raises(ValueError, match=message):
        index.add(**{"vectors": np.ones((2, 3)), **arguments})
    assert pickle.dumps(index) == before
    assert index.add(np.ones(3)).tolist() == [3]


def test_the_ends_of_the_id_range():
    index = Index(np.eye(2), ids=[2**63 - 1, -(2**63)])
    assert index.search([1, 1], 2)[1].tolist() == [[-(2**63), 2**63 - 1]]
    with pytest.raises(ValueError, match="run out"):
        index.add([1, 1])


def test_get_names_an_unknown_id():
    index = Index(np.eye(9))
    index.remove(4)
    with pytest.raises(KeyError, match="id 4 is not in the index"):
        index.get([3, 4])


def test_an_index_grown_row_by_row_is_exact(rng):
    rows, queries = make("clustered", rng, 34000, 330), make("clustered", rng, 3, 330)
    index = Index(rows[:0])
    for row in rows:
        index.add(row)
    assert_exact(index.search(queries, 5), queries, rows, 5)
    index.remove(range(20000))
    assert_exact(index.search(queries, 5), queries, rows[20000:], 5, ids=range(20000, 34000))
