"""Adding, removing, saving and loading classes, on the real model."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pictures import EXAMPLES, HOUSE, house
from safetensors.numpy import load_file, save_file

from sszsl import Classifier, SketchError
from sszsl.encoders.siglip import Siglip
from sszsl.models import open_model

BICYCLE, LABELS = EXAMPLES / "bicycle.png", ["cat", "tree", "fish"]


@pytest.fixture
def taught():
    classifier = Classifier(LABELS)
    classifier.add("Zorb é", sketches=[HOUSE])
    classifier.remove("tree")
    return classifier


@pytest.mark.parametrize(
    "examples",
    [
        {"text": "a small building where a family lives, with a roof, a door and windows"},
        {"text": ["A house. " * 60, " "]},
        {"cartoons": [house()]},
        {"photos": [house()]},
        {"sketches": iter([house(pen=9)])},
    ],
    ids=lambda examples: next(iter(examples)),
)
def test_each_kind_of_example_brings_a_class_nearer(examples):
    classifier = Classifier([*LABELS, "zorb"])
    before = classifier.classify(HOUSE, allow=["zorb"])[0].distance
    classifier.add("ZORB", **examples)
    assert classifier.classify(HOUSE, allow=["zorb"])[0].distance < before - 0.05
    assert classifier.labels == (*LABELS, "zorb")


def test_a_name_alone_gets_the_vector_that_it_has_in_a_list():
    added = Classifier(["fish"])
    for label in ("cat", "okapi"):
        added.add(label)
    found, expected = added.classify(HOUSE), Classifier(added.labels).classify(HOUSE)
    np.testing.assert_allclose([p.distance for p in found], [p.distance for p in expected], atol=1e-4)


def test_examples_add_up_however_they_are_split():
    once, twice = Classifier(LABELS), Classifier(LABELS)
    once.add("zorb", sketches=[HOUSE, BICYCLE])
    for sketch in (HOUSE, BICYCLE):
        twice.add("zorb", sketches=[sketch])
    assert once.classify(HOUSE) == twice.classify(HOUSE)


def test_a_bad_example_adds_nothing(taught):
    before = taught.classify(HOUSE)
    for label in ("cat", "new"):
        with pytest.raises(SketchError, match="index 1"):
            taught.add(label, sketches=[HOUSE, []])
    with pytest.raises(TypeError, match="list"):
        taught.add("new", photos=BICYCLE)
    with pytest.raises(SketchError, match="paths=False"):
        taught.add("new", photos=[BICYCLE], paths=False)
    assert taught.classify(HOUSE) == before


def test_removing_forgets_the_examples(taught):
    assert taught.classify(HOUSE)[0].label == "Zorb é"
    taught.remove("zorb_É")
    with pytest.raises(KeyError, match="tree"):
        taught.remove("tree")
    taught.add("zorb é")
    assert taught.classify(HOUSE, allow=["zorb é"])[0].distance == pytest.approx(
        Classifier(["zorb é"]).classify(HOUSE)[0].distance
    )
    for label in taught.labels:
        taught.remove(label)
    assert taught.classify(HOUSE) == []


def test_edits_beside_classifying_give_whole_answers(taught):
    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(taught.classify, HOUSE) for _ in range(6)]
        while not results[-1].done():
            taught.add("dog")
            taught.remove("dog")
    assert {frozenset(p.label for p in result.result()) - {"dog"} for result in results} == {frozenset(taught.labels)}


def test_a_loaded_classifier_needs_no_text_encoder_and_keeps_learning(taught, tmp_path, monkeypatch):
    taught.save(tmp_path / "saved")
    with monkeypatch.context() as patch:
        patch.setenv("SSZSL_CACHE", str(tmp_path / "empty"))
        patch.delattr(Siglip, "texts")
        loaded = Classifier.load(tmp_path / "saved")
    assert (loaded.labels, loaded.classify(HOUSE)) == (taught.labels, taught.classify(HOUSE))
    for classifier in (taught, loaded):
        classifier.add("zorb é", sketches=[BICYCLE])
    assert loaded.classify(BICYCLE) == taught.classify(BICYCLE)


def test_format_1_opens():
    loaded = Classifier.load(os.path.join(os.path.dirname(__file__), "format-1.classifier"))
    assert (loaded.labels, loaded.classify(HOUSE)[0].label) == (("cat", "fish", "Zorb é"), "Zorb é")


def test_damaged_and_newer_files_are_refused(taught, tmp_path, rng):
    taught.save(path := tmp_path / "saved")
    whole, tensors = path.read_bytes(), load_file(path)
    flips = [
        whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]
        for at in [*range(0, 300, 7), *rng.integers(len(whole), size=50)]
    ]
    for data in (b"", whole[:-1], BICYCLE.read_bytes(), *flips):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="damaged"):
            Classifier.load(path)
    save_file({**tensors, "about": np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8)}, path)
    with pytest.raises(ValueError, match="newer"):
        Classifier.load(path)


def test_a_file_opens_with_its_own_model_only(tmp_path):
    default = open_model(None)
    replace(default, name="mine", trained_handicap=0.5).save(tmp_path / "a")
    Classifier(LABELS, model=tmp_path / "a").save(tmp_path / "saved")
    assert Classifier.load(tmp_path / "saved").model.name == "mine"
    (tmp_path / "a").rename(tmp_path / "b")
    for model in (None, default):
        with pytest.raises(ValueError, match="needs the model mine"):
            Classifier.load(tmp_path / "saved", model=model)
    assert Classifier.load(tmp_path / "saved", model=tmp_path / "b").labels == tuple(LABELS)


def test_with_its_model_it_moves_and_loads_offline_with_nowhere_to_write(taught, tmp_path):
    Classifier(LABELS).save(tmp_path / "first", with_model=True)
    taught.save(tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": f"{os.devnull}/hub", "SSZSL_CACHE": f"{os.devnull}/cache"}
    script = f"import sszsl; print(ascii(sszsl.Classifier.load('moved').classify({HOUSE})[0].label))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, **offline}, text=True
    )
    assert output.strip() == ascii("Zorb é")
    (tmp_path / "moved" / "model.safetensors").unlink()  # pytest keeps its folders


def test_saving_never_replaces_a_folder_of_other_things(taught, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for with_model in (False, True):
        with pytest.raises(OSError, match=tmp_path.name):
            taught.save(tmp_path, with_model=with_model)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
