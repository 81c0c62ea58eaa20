"""On the real model, which the first run downloads."""

import dataclasses
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pictures import EXAMPLES, HOUSE, encoded, house, offsets, svg

import sszsl
from sszsl import Classifier, SketchError, classify, embed
from sszsl.models import open_model
from sszsl.training.data import class_items

BICYCLE, BEACH = EXAMPLES / "bicycle.png", EXAMPLES / "beach.png"


def test_an_object_a_scene_and_strokes_get_their_names():
    assert [classify(sketch)[0].label for sketch in (BICYCLE, BEACH)] == ["bicycle", "beach"]
    assert classify(HOUSE, sszsl.THINGS)[0].label == "house"


def test_built_in_labels():
    assert (len(set(sszsl.THINGS)), len(set(sszsl.PLACES))) == (345, 365)
    assert set(Classifier().labels) == {*sszsl.THINGS, *sszsl.PLACES}


@pytest.mark.parametrize(
    "labels",
    [
        ("ein Fahrrad", "Strand am Meer", "Haus"),
        ("自転車", "砂浜", "家"),
        ("PEDAL_cycle", "sea {shore}", "a 100% 'cottage'"),
    ],
)
def test_any_labels_work_and_come_back_as_spelled(labels):
    assert tuple(best[0].label for best in Classifier(labels).classify_many([BICYCLE, BEACH, HOUSE])) == labels


def test_predictions_rank_by_the_ec_distance_of_the_embeddings():
    found = classify(BEACH, sszsl.PLACES, k=1000)
    distances = sszsl.ec_distance(embed([BEACH]), embed([p.label for p in found], kind="label"))[0]
    np.testing.assert_allclose([p.distance for p in found], distances, rtol=1e-5)
    assert [p.distance for p in found] == sorted(p.distance for p in found)
    assert sum(p.score for p in found[:64]) == pytest.approx(1)
    assert (len(found), {p.score for p in found[64:]}) == (365, {0})
    assert classify(BEACH, sszsl.PLACES, k=2) == found[:2]
    with pytest.raises(dataclasses.FrozenInstanceError):
        found[0].label = "other"


def test_forms_of_one_drawing_have_nearly_the_same_vector():
    vectors = embed([house(), house(pen=12), house("RGBA", (0, 0, 0, 0), "white"), encoded(house(), "JPEG"), BICYCLE])
    assert (vectors.dtype, vectors.shape) == (np.float32, (5, 768))
    vectors = open_model(None).head.upright(vectors)  # without the tilt that all doodles share
    assert (vectors[1:4] @ vectors[0]).min() > 0.85
    assert vectors[4] @ vectors[0] < 0.4


def test_strokes_svg_and_pictures_of_one_drawing_agree():
    forms = [
        HOUSE,
        offsets(),
        svg(),
        house(paper=(30, 70, 50), ink="white"),
        house("L", size=(4000, 4000), scale=38, pen=1),
    ]
    assert (embed(forms) @ embed([HOUSE]).T).min() > 0.95


def test_none_of_these_wins_where_no_label_fits():
    classifier = Classifier(["cat", "fish", "tree", "bicycle"])
    fitting, other = classifier.classify_many([BICYCLE, HOUSE], none="other")
    assert (fitting[0].label, other[0].label) == ("bicycle", "other")
    assert sum(p.score for p in other) == pytest.approx(1)
    assert [p.distance for p in other] == sorted(p.distance for p in other)


def test_a_file_gives_labels_and_teaches_their_descriptions(tmp_path):
    (path := tmp_path / "labels.csv").write_text(
        "label,description\nZorb,a house with a roof and a door\nBlip,a bicycle\n"
    )
    assert [classify(sketch, path)[0].label for sketch in (HOUSE, BICYCLE)] == ["Zorb", "Blip"]


def test_a_result_depends_on_neither_batch_nor_threads():
    sketches, classifier = [BICYCLE, HOUSE, BEACH] * 3, Classifier(threads=2)
    alone = [classifier.classify(sketch) for sketch in sketches[:3]] * 3
    assert classifier.classify_many(iter(sketches)) == alone
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(Classifier(threads=1).classify, sketches)) == alone


def test_allow_narrows_the_labels():
    classifier = Classifier()
    found = classifier.classify(BICYCLE, allow=["cat", "Motorbike"])
    assert ([p.label for p in found], sum(p.score for p in found)) == (["motorbike", "cat"], pytest.approx(1))
    assert classifier.classify(BICYCLE, allow=[]) == []
    with pytest.raises(ValueError, match="okapi"):
        classifier.classify(BICYCLE, allow=["okapi"])


def test_a_bad_sketch_raises_or_keeps_its_place():
    classifier, sketches = Classifier(sszsl.THINGS), [HOUSE, [], str(BEACH)]
    good, blank, path = classifier.classify_many(sketches, errors="return", paths=False)
    assert (good[0].label, blank.reason, path.reason) == ("house", "blank", "unreadable")
    assert pickle.loads(pickle.dumps(blank)).reason == "blank"
    with pytest.raises(SketchError, match="index 1 has no strokes"):
        classifier.classify_many(sketches)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: classify(HOUSE, "cat"), TypeError, "not one string"),
        (lambda: classify(HOUSE, []), ValueError, "empty"),
        (lambda: classify(HOUSE, ["cat", " "]), ValueError, "blank"),
        (lambda: classify(HOUSE, ["cat", 7]), TypeError, "must be a string"),
        (lambda: classify(HOUSE, ["very long " * 60]), ValueError, "Shorten"),
        (lambda: classify(HOUSE, k=-1), ValueError, "k is -1"),
        (lambda: classify(HOUSE, model="nowhere"), FileNotFoundError, "neither"),
        (lambda: Classifier().classify_many(str(BEACH)), TypeError, "list"),
        (lambda: Classifier().classify_many([], errors="skip"), ValueError, "errors"),
        (lambda: Classifier(device="tpu"), ValueError, "device"),
        (lambda: embed([], kind="sound"), ValueError, "kind"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_repeated_labels_count_once():
    assert Classifier(["Hot_Dog", "cat", "hot  dog", "cat"]).labels == ("Hot_Dog", "cat")


def test_a_pickled_or_prefiltered_classifier_agrees():
    assert len(pickle.dumps(Classifier(["cat"]))) < 20_000
    assert pickle.loads(pickle.dumps(Classifier(prefilter="faiss"))).classify(BEACH) == classify(BEACH)


def test_a_forked_child_can_classify_without_torch():
    script = """
import os, signal, sys, sszsl
expected = sszsl.classify(sys.argv[1])
if not (child := os.fork()):
    signal.alarm(60)
    sys.exit(sszsl.classify(sys.argv[1]) != expected)
sys.exit(os.waitpid(child, 0)[1] != 0 or "torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script, BEACH], env=os.environ, timeout=120).returncode == 0


def test_real_sketches_and_photos_are_named(data):
    """Far looser than the benchmark's figures, so that only a break fails it."""
    unseen = class_items(data / "quickdraw" / "unseen", 1)
    found = Classifier(unseen).classify_many(drawings[0] for drawings in unseen.values())
    assert np.mean([best[0].label == label for best, label in zip(found, unseen, strict=True)]) > 0.45

    names = ["cat", "banana", "guitar", "zebra", "castle"]
    for kind in ("sketch", "photo"):
        vectors = embed([min((data / "sketchy" / kind / name).iterdir()) for name in names], kind=kind)
        assert sszsl.Index(embed(names, kind="label")).search(vectors, 1)[1].ravel().tolist() == [0, 1, 2, 3, 4]
