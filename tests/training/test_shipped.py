import gzip
import json

import numpy as np
import pytest
from pictures import HOUSE, house

import sszsl
from sszsl.models import features
from sszsl.models.folder import write_model
from sszsl.training import calibration
from sszsl.training.batches import Batches
from sszsl.training.linear import fit_map

SHAPES = {
    "house": HOUSE,
    "line": [[[0, 90], [0, 10]]],
    "square": [[[0, 9, 9, 0, 0], [0, 0, 9, 9, 0]]],
    "triangle": [[[0, 5, 10, 0], [9, 0, 9, 9]]],
    "zigzag": [[[0, 2, 4, 6, 8], [0, 3, 0, 3, 0]]],
}


@pytest.fixture
def lora():
    pytest.importorskip("transformers")
    return pytest.importorskip("sszsl.training.lora")


def test_the_map_learns_to_ignore_a_direction_that_only_misleads(rng):
    labels, classes = features.unit(rng.normal(size=(40, 16))), rng.integers(40, size=2000)
    sketches = features.unit(labels[classes] + rng.normal(size=(2000, 1)) * 1.5 * np.eye(16)[0])
    mapped = sketches @ fit_map(sketches[:1000], classes[:1000], labels).T
    right = [np.mean((found @ labels.T).argmax(axis=1)[1000:] == classes[1000:]) for found in (sketches, mapped)]
    assert right[0] < 0.85 < right[1]


def test_calibration_finds_a_planted_bias_and_temperature(rng):
    labels, trained, classes = np.eye(40, dtype=np.float32), np.arange(40) < 20, rng.integers(40, size=4000)
    fair = features.unit(labels[classes] + 0.4 * rng.normal(size=(4000, 40)))
    assert calibration.best_reach(fair / np.where(trained, 0.7, 1), classes, labels, trained) == pytest.approx(
        0.7, abs=0.1
    )
    drawn = (rng.gumbel(size=fair.shape) - sszsl.ec_distance(fair, labels) / 0.2).argmax(axis=1)
    assert calibration.best_temperature(fair, drawn, labels) == pytest.approx(0.2, rel=0.1)


def test_fine_tuning_learns_resumes_and_survives_int8(lora, monkeypatch):
    from dataclasses import replace

    from sszsl.encoders.siglip import Siglip

    for name, value in {"WARM_STEPS": 1, "STEPS_TO_CENTRE": 1, "STEPS_TO_SAVE": 2}.items():
        monkeypatch.setattr(lora, name, value)
    classes = {name: [strokes] for name, strokes in SHAPES.items()}
    pictures, shares = (part[:5] for part in Batches(classes, classes, 48)(0))
    start = lora.resized(sszsl.Classifier().model.encoder.checkpoint, 48)
    labels = np.roll(sszsl.embed(SHAPES, kind="label"), 1, axis=0)  # wrong ones, which only training can teach

    def killed(step):
        if step == 3:
            raise KeyboardInterrupt
        return pictures, shares

    with pytest.raises(KeyboardInterrupt):
        lora.fine_tune(start, labels, killed, 8, "resumed")
    steps = []
    adapter, mean = lora.fine_tune(start, labels, lambda step: steps.append(step) or (pictures, shares), 8, "resumed")
    assert steps[:6] == [2, 3, 4, 5, 6, 7]
    assert adapter.digest == lora.fine_tune(start, labels, lambda _: (pictures, shares), 8, "whole")[0].digest
    found = features.picture_features(Siglip(replace(start, adapter=adapter)), pictures, 2) - mean
    assert ((found @ labels.T).argmax(axis=1) == shares.argmax(axis=1)).all()


def test_the_recipe_builds_a_folder_that_classifies(lora, monkeypatch, tmp_path):
    from sszsl.training import shipped

    for name, value in {"STEPS": 1, "DOODLE_SIZE": 48, "BUILT_IN": tuple(SHAPES)}.items():
        monkeypatch.setattr(shipped, name, value)
    monkeypatch.setattr(lora, "STEPS_TO_CENTRE", 1)
    (tmp_path / "quickdraw" / "seen").mkdir(parents=True)
    for name, strokes in SHAPES.items():
        line = json.dumps({"drawing": strokes}).encode()
        (tmp_path / "quickdraw" / "seen" / f"{name}.ndjson.gz").write_bytes(gzip.compress(line))
    for folder in ("sketchy/sketch", "sketchy/photo", "side/cartoon"):
        (tmp_path / folder / "house").mkdir(parents=True)
        house().save(tmp_path / folder / "house" / "1.png")
    (tmp_path / "side" / "text.json").write_text(json.dumps({name: f"shaped like a {name}" for name in SHAPES}))

    model = shipped.build(tmp_path)
    write_model(model, tmp_path / "model")
    assert len(model.trained_labels) == 4
    before, after = (sszsl.classify(HOUSE, list(SHAPES), model=which) for which in (model, tmp_path / "model"))
    np.testing.assert_allclose([p.distance for p in before], [p.distance for p in after], atol=0.01)
