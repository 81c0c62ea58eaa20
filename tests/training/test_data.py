import gzip
import json

import numpy as np
import pytest
from data_sets import SHAPES, features, pairs, polygon, quickdraw, save_sketch
from pictures import HOUSE, painted

from sszsl.training.data import class_items, part_of, split_of
from sszsl.training.feature_data import read_features
from sszsl.training.pair_data import is_pair_task, read_pairs


def sizes(items):
    return {label: len(found) for label, found in items.items()}


def test_folders_name_their_classes_at_any_depth(tmp_path):
    for path in ("Hot_Dog/1.png", "Hot_Dog/more/2.PNG", "train/1.png", "a/1.png", ".cache/1.png", "cover.png"):
        save_sketch(HOUSE, tmp_path / path)
    assert sizes(class_items(split_of(tmp_path, "train"))) == {"Hot_Dog": 2, "a": 1, "train": 1}


def test_quickdraw_files_name_their_classes(tmp_path):
    np.save(quickdraw(tmp_path) / "full_numpy_bitmap_The Mona Lisa.npy", np.eye(784, dtype=np.uint8)[:5])
    assert sizes(class_items(tmp_path, 3)) == dict.fromkeys(("The Mona Lisa", *SHAPES), 3)
    joined = b"".join(path.read_bytes() for path in sorted(tmp_path.glob("*.ndjson")))
    (mixed := tmp_path / "mixed.ndjson").write_bytes(joined)
    assert sizes(class_items(mixed, 2)) == dict.fromkeys(SHAPES, 2)


def test_cmplaces_keeps_its_subclasses_apart(tmp_path):
    for path in ("a/abbey", "c/church/indoor", "c/church/outdoor", "t/temple/east_asia"):
        save_sketch(HOUSE, tmp_path / "data" / "images" / "line_drawings" / path / "1.png")
    assert list(class_items(part_of(tmp_path, "sketch"))) == [
        "abbey",
        "church/indoor",
        "church/outdoor",
        "t/temple/east_asia",
    ]


def test_pairs_match_by_name_or_by_field(tmp_path, caplog):
    save_sketch(HOUSE, pairs(tmp_path / "train", 3) / "sketch" / "stray.png")
    source = split_of(tmp_path, "train")
    found = read_pairs(source)
    assert is_pair_task(source, None)
    assert [found.photos[row].stem for row in found.shown] == ["item-0", "item-1", "item-2"]
    assert "stray" in caplog.text
    (source / "sketch").rename(tmp_path / "old")
    (source / "sketch.ndjson.gz").write_bytes(gzip.compress(json.dumps({"photo": "item-2", "drawing": HOUSE}).encode()))
    assert read_pairs(source).shown == [2]


def test_a_photo_that_repeats_in_a_list_is_one_photo():
    photos = [painted(polygon(seed)) for seed in range(2)]
    assert read_pairs([(HOUSE, photos[0]), (HOUSE, photos[1]), (HOUSE, photos[0])]).shown == [0, 1, 0]


def test_a_row_of_nan_is_a_missing_modality_and_other_flaws_are_refused():
    given, _ = features()
    given["W"][3] = np.nan
    described = read_features(given).described
    assert ("class 3" in described["word"], "class 3" in described["text"]) == (False, True)
    for change, message in [
        ({"T": given["T"][:5]}, "a row for each"),
        ({"labels": given["labels"] + 20}, "not one of"),
        ({"labels": [1]}, "one for each row"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_features(given | change)
