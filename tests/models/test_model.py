import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pictures import EXAMPLES, HOUSE

from sszsl import cache, classify, embed
from sszsl.encoders import runtime
from sszsl.encoders.checkpoint import TOKENIZER, WEIGHTS
from sszsl.encoders.siglip import Siglip
from sszsl.models import DEFAULT, features, label_cache, open_model
from sszsl.models import model as model_module
from sszsl.models.folder import SHIPPED, write_model
from sszsl.sketch import read_sketch


@pytest.fixture
def no_text_encoder(monkeypatch):
    return lambda: monkeypatch.delattr(Siglip, "texts")


def test_the_int8_encoder_agrees_with_transformers():
    """golden.npy holds float32 transformers' vectors for the two examples as rendered, and for two texts."""
    encoder, golden = open_model(None).encoder, np.load(os.path.join(os.path.dirname(__file__), "golden.npy"))
    pictures = [features.render(read_sketch(EXAMPLES / name), 224) for name in ("bicycle.png", "beach.png")]
    texts = encoder.texts([encoder.tokens(text) for text in ("a sketch of a fire truck.", "ein straßencafé, 猫")], 2)
    found = np.vstack([features.picture_features(encoder, pictures, 2), features.unit(texts)])
    assert (found * features.unit(golden.astype(np.float32))).sum(axis=1).min() > 0.99


def test_shipped_label_features_are_what_the_encoder_gives():
    model, texts = open_model(None), ["hot dog", "the eiffel tower", "hockey arena"]
    fresh = features.label_features(model.encoder, texts, 2)
    assert (fresh * [model.known_labels[text] for text in texts]).sum(axis=1).min() > 0.999


def test_a_labels_vector_does_not_depend_on_its_company():
    encoder = open_model(None).encoder
    together = features.label_features(encoder, ["okapi", "a very long label about a lighthouse", "ö"], 2)
    np.testing.assert_allclose(features.label_features(encoder, ["okapi"], 1)[0], together[0], atol=1e-6)


def test_built_in_and_cached_labels_need_no_text_encoder(no_text_encoder):
    first = embed(["tapir", "Fire_Hydrant"], kind="label")
    no_text_encoder()
    np.testing.assert_array_equal(embed([" TAPIR", "fire hydrant"], kind="label"), first)
    assert b"tapir" not in (cache.folder() / label_cache.FILE).read_bytes()


def test_a_corrupt_label_cache_heals(no_text_encoder):
    first = embed(["wombat"], kind="label")
    (cache.folder() / label_cache.FILE).write_bytes(b"rubbish" * 999)
    np.testing.assert_array_equal(embed(["wombat"], kind="label"), first)
    no_text_encoder()
    np.testing.assert_array_equal(embed(["wombat"], kind="label"), first)


def test_an_unwritable_cache_costs_only_time(monkeypatch, tmp_path):
    expected = embed(["quokka"], kind="label")
    (tmp_path / "file").touch()
    monkeypatch.setenv("SSZSL_CACHE", str(tmp_path / "file" / "cache"))
    np.testing.assert_array_equal(embed(["quokka"], kind="label"), expected)
    assert runtime._cached("graph", lambda: b"built") == b"built"


def test_a_corrupt_graph_is_built_again(monkeypatch, tmp_path):
    monkeypatch.setenv("SSZSL_CACHE", str(tmp_path))
    assert [runtime._cached("graph", lambda text=text: text) for text in (b"one", b"two")] == [b"one", b"one"]
    next(tmp_path.iterdir()).write_bytes(b"onx")
    assert [runtime._cached("graph", lambda text=text: text) for text in (b"two", b"six")] == [b"two", b"two"]


def test_offline_needs_a_folder_and_says_so(tmp_path):
    def run(*options):
        offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "SSZSL_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "sszsl", "classify", EXAMPLES / "beach.png", *options]
        return subprocess.run(command, env={**os.environ, **offline}, capture_output=True, text=True)

    refused = run()
    assert (refused.returncode, "hf download google/siglip2" in refused.stderr) == (2, True)
    for name in (WEIGHTS, TOKENIZER):
        (tmp_path / name).symlink_to(open_model(None).encoder.checkpoint.file(name))
    assert "seaside" in run("--model", tmp_path, "-k", "1", "--labels", "seaside", "cat").stdout


def test_the_runtime_keeps_no_telemetry(tmp_path):
    """With telemetry on, ONNX Runtime writes a device's id under the home folder."""
    classify(EXAMPLES / "beach.png")
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    del environment["ORT_DISABLE_TELEMETRY"]
    subprocess.run([sys.executable, "-m", "sszsl", "classify", EXAMPLES / "beach.png"], env=environment, check=True)
    assert not list(tmp_path.iterdir())


def test_other_weights_are_refused(tmp_path):
    (tmp_path / WEIGHTS).write_bytes(b"other")
    with pytest.raises(ValueError, match="is not the weights of google/siglip2"):
        open_model(tmp_path)


def test_a_model_folder_round_trips_and_a_newer_one_is_refused(tmp_path):
    write_model(open_model(DEFAULT), tmp_path)
    assert classify(EXAMPLES / "beach.png", model=tmp_path) == classify(EXAMPLES / "beach.png")
    (tmp_path / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="newer"):
        open_model(tmp_path)


def test_shipped_files_stay_under_15_mb():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6


def test_a_sketchs_vector_moves_smoothly_from_one_encoder_to_the_other(monkeypatch):
    drawing, vectors = read_sketch(HOUSE), []
    for offset in np.linspace(0.1, -1.1, 13):
        monkeypatch.setattr(model_module, "DOODLE_DETAIL", drawing.detail + offset)
        monkeypatch.setattr(model_module, "SCENE_DETAIL", drawing.detail + offset + 1)
        vectors.append(embed([drawing])[0])
    assert vectors[0] @ vectors[-1] < 0.9
    assert np.einsum("ij,ij->i", vectors[1:], vectors[:-1]).min() > 0.98
