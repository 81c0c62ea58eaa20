"""Files of many drawings."""

import gzip
import io
import json
import os
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import HOUSE, encoded, house, mismatch, offsets, svg

from sszsl import SketchError
from sszsl.sketch import each_sketch, read_sketch

MIRRORED = [[[100 - x for x in xs], ys] for xs, ys in HOUSE]
BOTH = [HOUSE, MIRRORED]


def ndjson(drawings=BOTH, end="\n"):
    return "".join(json.dumps({"word": "house", "drawing": strokes}) + end for strokes in drawings).encode()


def binary():
    return b"".join(
        struct.pack("<Q2sbIH", 7, b"NZ", 1, 0, len(strokes))
        + b"".join(struct.pack("<H", len(xs)) + bytes(xs) + bytes(ys) for xs, ys in strokes)
        for strokes in BOTH
    )


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def objects(*items):
    array = np.empty(len(items), object)
    array[:] = list(items)
    return array


def pickled(array, protocol):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "|O", "fortran_order": False, "shape": array.shape}
    )
    return file.getvalue() + pickle.dumps(array, protocol)


def python_2():
    """Python 2 pickled an array's bytes as a string."""
    return pickled(objects(*map(offsets, BOTH)), 3).replace(b"C\x01b", b"U\x01b").replace(b"\x89Cx", b"\x89Ux")


FILES = {
    "simplified.ndjson": ndjson,
    "raw.NDJSON": lambda: ndjson(
        [[[*(np.array(s) * 3.7).tolist(), list(range(len(s[0])))] for s in one] for one in BOTH]
    ),
    "windows.ndjson": lambda: b"\xef\xbb\xbf" + ndjson(end="\r\n\r\n"),
    "packed.ndjson.gz": lambda: gzip.compress(ndjson()),
    "house.bin": binary,
    "sketch-rnn.npz": lambda: saved(np.savez_compressed, train=objects(*map(offsets, BOTH))),
    "parts.npz": lambda: saved(
        np.savez, train=objects(offsets(HOUSE)), test=objects(offsets(MIRRORED).astype(np.float32))
    ),
    "old.npy": python_2,
    "pictures.npy": lambda: saved(np.save, np.array([read_sketch(one).render(200, pen=3, fill=0.9) for one in BOTH])),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_drawings_in_order(name, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name]())
    assert [mismatch(found, expected) < 0.03 for found, expected in zip(each_sketch(path), BOTH, strict=True)] == [
        True
    ] * 2


def test_bitmaps_come_as_near_as_their_size_allows(tmp_path):
    np.save(
        path := tmp_path / "house.npy", [255 - read_sketch(one).render(28, pen=1.5, fill=0.87).ravel() for one in BOTH]
    )
    for found, own, other in zip(each_sketch(path), BOTH, BOTH[::-1], strict=True):
        assert mismatch(found, own) < min(0.3, mismatch(found, other))


def test_a_pickles_code_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(path := tmp_path / "trap.npz", train=objects(Trap(), offsets()))
    assert [mismatch(found, HOUSE) for found in each_sketch(path)] == [0]
    assert not (tmp_path / "ran").exists()


def test_a_bad_line_keeps_its_place_and_names_no_file_to_open(tmp_path):
    house().save(picture := tmp_path / "house.png")
    (path := tmp_path / "a.ndjson").write_bytes(b"{oops\n" + ndjson([str(picture), HOUSE]))
    assert [type(found) for found in each_sketch(path)] == [SketchError, SketchError, list]


def test_a_truncated_file_gives_what_it_has_and_then_says_so(tmp_path):
    (path := tmp_path / "a.bin").write_bytes(binary()[:-5])
    first, error = each_sketch(path)
    assert (mismatch(first, HOUSE), "truncated" in str(error)) == (0, True)


def test_one_sketch_is_read_only_from_a_file_of_one(tmp_path):
    (path := tmp_path / "a.ndjson").write_bytes(ndjson([HOUSE]))
    assert mismatch(path, HOUSE) == 0
    path.write_bytes(ndjson())
    with pytest.raises(SketchError, match="classify_many"):
        read_sketch(path)


SAMPLES = {name: make() for name, make in FILES.items() if name != "pictures.npy"}
SAMPLES |= {"a.svg": svg().encode(), "a.png": encoded(house(size=(60, 60), scale=0.5, at=(5, 5)))}


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4)), min_size=1, max_size=4))
def test_any_damage_is_drawn_or_refused(name, edits, tmp_path):
    data = bytearray(SAMPLES[name])
    for share, length, new in edits:
        data[(at := int(share * len(data))) : at + (len(new) if length < 7 else length)] = new
    (path := tmp_path / name).write_bytes(data)
    for sketch in [path] if name.startswith("a.") else each_sketch(path):
        try:
            drawing = read_sketch(sketch)
        except SketchError:
            continue
        assert np.abs(drawing.segments).max() <= 0.51
