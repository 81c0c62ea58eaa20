import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pictures import EXAMPLES

from sszsl import cache, classify, embed
from sszsl.encoders import runtime
from sszsl.encoders.checkpoint import TOKENIZER, WEIGHTS
from sszsl.encoders.patches import Patches
from sszsl.encoders.siglip import Siglip
from sszsl.models import DEFAULT, features, open_model, text_cache, tuned
from sszsl.models.folder import SHIPPED, write_model
from sszsl.models.head import TILT
from sszsl.sketch import read_sketch


@pytest.fixture
def no_text_encoder(monkeypatch):
    return lambda: monkeypatch.delattr(Siglip, "texts")


def test_the_int8_encoder_agrees_with_transformers():
    """golden.npy holds float32 transformers' vectors for the two examples as rendered, and for two texts."""
    encoder, golden = open_model(None).encoder, np.load(os.path.join(os.path.dirname(__file__), "golden.npy"))
    drawings = (read_sketch(EXAMPLES / name) for name in ("bicycle.png", "beach.png"))
    pictures = [features.Framed(Patches.of(features.render(drawing))) for drawing in drawings]
    texts = encoder.texts([encoder.tokens(text) for text in ("a sketch of a fire truck.", "ein straßencafé, 猫")], 2)
    found = np.vstack([features.picture_features(encoder, pictures, 2), features.unit(texts)])
    assert (found * features.unit(golden.astype(np.float32))).sum(axis=1).min() > 0.99


def test_shipped_label_features_are_what_the_encoder_gives():
    model, texts = open_model(None), ["hot dog", "the eiffel tower", "hockey arena"]
    fresh = model.head.place("label", text_cache.label_features(model.encoder, texts, 2))
    assert (fresh * [model.names[model.known[text]] for text in texts]).sum(axis=1).min() > 0.999


def test_a_labels_vector_does_not_depend_on_its_company():
    encoder = open_model(None).encoder
    texts = [encoder.tokens(text) for text in ("okapi", "a very long label about a lighthouse", "ö")]
    np.testing.assert_allclose(encoder.texts(texts[:1], 1)[0], encoder.texts(texts, 2)[0], atol=1e-5)


def test_built_in_and_cached_labels_need_no_text_encoder(no_text_encoder):
    first = embed(["tapir", "Fire_Hydrant"], kind="label")
    no_text_encoder()
    np.testing.assert_array_equal(embed([" TAPIR", "fire hydrant"], kind="label"), first)
    assert b"tapir" not in (cache.folder() / text_cache.FILE).read_bytes()


def test_a_corrupt_label_cache_heals(no_text_encoder):
    first = embed(["wombat"], kind="label")
    (cache.folder() / text_cache.FILE).write_bytes(b"rubbish" * 999)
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


def test_an_interrupted_vocabulary_resumes(monkeypatch):
    labels, encoded, real = [f"gadget {number}" for number in range(6)], [], Siglip.texts

    def texts(self, tokens, threads):
        encoded.append(len(tokens))
        if len(encoded) == 2:
            raise KeyboardInterrupt
        return real(self, tokens, threads)

    monkeypatch.setattr(text_cache, "CHECKPOINT", 4)
    monkeypatch.setattr(Siglip, "texts", texts)
    with pytest.raises(KeyboardInterrupt):
        embed(labels, kind="label")
    assert (len(embed(labels, kind="label")), encoded) == (6, [4, 2, 2])


def test_two_processes_fill_one_cache():
    script = (
        "import sszsl; print(sszsl.embed([f'gizmo {n}' for n in range(9)], kind='label', threads=1).tobytes().hex())"
    )
    children = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = {child.communicate()[0].strip() for child in children}
    assert outputs == {embed([f"gizmo {n}" for n in range(9)], kind="label").tobytes().hex()}


def test_a_handicap_lowers_a_label_for_doodles_and_not_for_scenes(rng):
    head = open_model(None).head
    label, noise = head.upright(rng.standard_normal((2, 768), np.float32))
    sketch = features.unit(0.4 * label + noise)
    plain, handicapped = head.leaning(np.array([label, label]), [0, 0.1])
    assert (plain - handicapped) @ head.tilted(sketch) * np.hypot(1, TILT) == pytest.approx(0.1, abs=0.01)
    assert abs((plain - handicapped) @ sketch) < 0.01


def test_a_vector_does_not_jump_between_the_towers(monkeypatch):
    drawing, found = read_sketch(EXAMPLES / "bicycle.png"), []
    for share in (0, 0.05, 0.5, 0.95, 1):
        monkeypatch.setattr(tuned, "SCENE_DETAIL", (drawing.detail - share, drawing.detail - share + 1))
        found.append(embed([drawing])[0])
    assert min(found[0] @ found[1], found[3] @ found[4]) > 0.99 > found[0] @ found[2] > found[0] @ found[4]
