"""Every recipe, from data to a model that works, at a tiny size."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from data_sets import SHAPES, features, pairs, polygon, quickdraw, save_sketch
from pictures import HOUSE, painted, shape

import sszsl
from sszsl import Classifier, Gallery, cache, evaluate, train
from sszsl.cli import main

torch = pytest.importorskip("torch")
pytest.importorskip("timm")
loop = pytest.importorskip("sszsl.training.loop")


def small_network():
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(
        nn.Conv2d(3, 16, 5, 4), nn.BatchNorm2d(16), nn.ReLU(), nn.Dropout(0.1), nn.Flatten(), nn.Linear(784, 32)
    )


@pytest.mark.parametrize("direction", ["S->V", "V->S"])
def test_features_of_unseen_classes_are_named(direction, tmp_path):
    seen, unseen = features()
    seen["W"][::3] = seen["C"][1::3] = np.nan
    np.savez(tmp_path / "seen.npz", **seen)
    model = train(tmp_path / "seen.npz", direction=direction, branch_steps=120, output=tmp_path / "model")
    figures = evaluate(tmp_path / "model", unseen, seen=seen, plot=tmp_path / "plot.png")
    general = figures["generalised"]
    assert (figures["top1"] > 0.5, figures["top5"] > 0.9, len(figures["per_class"])) == (True, True, 10)
    assert general["harmonic"] == pytest.approx(2 / (1 / general["seen"] + 1 / general["unseen"]))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    found = Classifier(seen["classes"][30:], model=model).classify_many(unseen["features"], 1)
    assert (
        np.mean([best[0].label == f"Class {n}" for best, n in zip(found, unseen["labels"], strict=True)])
        == figures["top1"]
    )
    with pytest.raises(ValueError, match="no vectors for photos"):
        Gallery(model=model)
    with pytest.raises(ValueError, match="knows nothing of 'okapi'"):
        Classifier(["okapi"], model=model)


def test_a_killed_run_resumes_to_the_model_of_a_whole_one(tmp_path, monkeypatch):
    def run(**options):
        texts = {name: f"shaped like a {name}" for name in SHAPES}
        return train(
            quickdraw(tmp_path / "data"),
            encoder=small_network(),
            size=32,
            epochs=40,
            branch_steps=40,
            texts=texts,
            **options,
        )

    steps, real = [], loop._Steps.__getitem__

    def counted(self, step):
        steps.append(step)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return real(self, step)

    whole = run()
    with monkeypatch.context() as patch:
        patch.setattr(loop._Steps, "__getitem__", counted)
        patch.setattr(loop, "SECONDS_TO_SAVE", 0)
        with pytest.raises(KeyboardInterrupt):
            run(output=tmp_path / "model")
        assert [path.name for path in tmp_path.iterdir()] == ["data"]
        patch.setattr(loop, "SECONDS_TO_SAVE", 99)
        assert run(output=tmp_path / "model").fingerprint == whole.fingerprint
    assert steps[6:10] == [6, 7, 7, 8]
    assert not list(cache.folder().glob("training-*"))
    assert evaluate(whole, tmp_path / "data")["top1"] > 0.9
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == ["head.safetensors", "model.json"]
    assert "test_train" not in (tmp_path / "model" / "model.json").read_text()
    script = f"import sys, sszsl; best = sszsl.classify({shape('square')}, model=sys.argv[1])[0]"
    script += "; print(best.label, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True).split() == [
        "square",
        "False",
    ]


def test_the_command_trains_the_papers_recipe_on_cmplaces(tmp_path, capsys):
    places = {"a/abbey": "square", "a/arena/hockey": "circle", "t/tent": "triangle"}
    for place, name in places.items():
        save_sketch(shape(name), tmp_path / "data" / "line_drawings" / place / "1.png")
        save_sketch(shape(name), tmp_path / "data" / "clipart" / place / "1.png")
        (texts := tmp_path / "data" / "text" / place[2:].replace("/", "_")).mkdir(parents=True)
        (texts / "1.txt").write_text(f"A place like a {name}.")
    (tmp_path / "words.txt").write_text("abbey 1 0 2\narena 0 1 2\nhockey 1 1 0\nchurch 1 0 3\n")
    command = ["train", tmp_path, "-o", tmp_path / "model", "--recipe", "paper", "--encoder", "resnet18", "--size", 32]
    command += ["--epochs", 1, "--branch-steps", 5, "--words", tmp_path / "words.txt", "--unseen", "/t/tent"]
    assert (main(list(map(str, command))), "overlap" in capsys.readouterr().err) == (2, True)
    assert main([*map(str, command), "--seen", "abbey", "arena/hockey"]) == 0
    classifier = Classifier(model=tmp_path / "model")
    assert {kind: len(known) for kind, known in classifier.model.described.items()} == {
        "word": 2,
        "cartoon": 3,
        "text": 3,
    }
    classifier.add("church")
    classifier.add("hut", text="a small house", sketches=[HOUSE])
    assert {p.label for p in classifier.classify(HOUSE)} == {"abbey", "arena/hockey", "/t/tent", "church", "hut"}
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "model"), str(tmp_path), "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["generalised"]) == {"seen", "unseen", "harmonic"}


def test_the_default_recipe_learns_made_up_names_and_keeps_the_rest():
    made_up = {f"kind {number}": [shape(name, seed) for seed in range(4)] for number, name in enumerate(SHAPES[:2])}
    model = train(made_up, unseen=["zorb"], texts={"zorb": "a house with a roof and a door"}, epochs=4)
    found = pickle.loads(pickle.dumps(Classifier(model=model))).classify_many(
        [shape("circle", 9), shape("square", 9), HOUSE]
    )
    assert [best[0].label for best in found] == ["kind 0", "kind 1", "zorb"]
    assert 0.8 < (sszsl.embed([HOUSE], model=model) @ sszsl.embed([HOUSE]).T).item() < 0.99999


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"unseen": ["CIRCLE"]}, ValueError, "overlap"),
        ({"seen": ["circle"]}, ValueError, "two classes"),
        ({"seen": ["circle", "okapi"]}, ValueError, "no sketches of 'okapi'"),
        ({"recipe": "best"}, ValueError, "recipe"),
        ({"encoder": "no_such_net"}, ValueError, "timm has no"),
        ({"direction": "V->S"}, ValueError, "cannot be used"),
        ({"texts": {"okapi": "striped"}}, ValueError, "describe none"),
        ({"texts": {"circle": "round"}, "encoder": "resnet18"}, ValueError, "Nothing describes 'square'"),
        ({"output": "data"}, FileExistsError, "exists"),
    ],
)
def test_a_doubtful_request_is_refused_before_training(options, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(loop, "DataLoader")
    with pytest.raises(error, match=message):
        train(quickdraw(tmp_path / "data"), **options)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_pairs_train_a_model_for_a_gallery(recipe, tmp_path, monkeypatch):
    from sszsl.training.pairs import recipe as settings

    monkeypatch.setattr(settings, "PRETRAINING", replace(settings.PRETRAINING, epochs=1, batch=8))
    options = {"size": 56} if recipe == "default" else {"pretrain": quickdraw(tmp_path / "classes", count=2)}
    model = train(pairs(tmp_path / "data"), recipe=recipe, epochs=3, output=tmp_path / "home" / "model", **options)
    assert evaluate(model, tmp_path / "data")["map"] > 0.7
    Gallery(model=model).add(tmp_path / "data" / "photo", checkpoint=tmp_path / "home" / "gallery")
    shutil.move(tmp_path / "home", tmp_path / "moved")
    moved = Gallery.load(tmp_path / "moved" / "gallery")
    assert any(match.key.endswith("item-2.jpg") for match in moved.search(polygon(2), 2))
    with pytest.raises(ValueError, match="different models"):
        Gallery().merge(moved)
    with pytest.raises(ValueError, match="knows no labels"):
        Classifier(model=model)


def test_the_pair_loss_teaches_a_mapping_that_likeness_cannot_give(monkeypatch):
    from sszsl.training.pairs import recipe

    monkeypatch.setattr(recipe, "DEFAULT", replace(recipe.DEFAULT, whitening=0))  # which would learn them by heart
    wrong = [(polygon(seed), painted(polygon(seed + 1))) for seed in range(5)]
    before, after = (
        evaluate(train(wrong, encoder=small_network(), size=32, epochs=epochs), wrong)["acc1"] for epochs in (0, 150)
    )
    assert before < 0.7 < after


def test_the_shipped_recipe_builds_a_model_that_classifies(monkeypatch, tmp_path):
    from sszsl.training.run import Run
    from sszsl.training.tuning import layout, shipped
    from sszsl.training.tuning.corpus import Corpus

    small = {
        "MIX": shipped.Mix(2, 1, 1, 1),
        "LAYOUT_MIX": shipped.Mix(0, 0, 2, 1, 1),
        "SETTINGS": replace(shipped.SETTINGS, steps=1),
        "EMBEDDED": 2,
    }
    for name, value in (small | {"BUILT_IN": (*SHAPES, "beach"), "LEAST_DOTS": 0}).items():
        monkeypatch.setattr(shipped, name, value)
    monkeypatch.setattr(layout, "ROUNDS", 1)
    quickdraw(tmp_path / "quickdraw" / "seen", count=2)
    for name in SHAPES:
        save_sketch(shape(name), tmp_path / "sketchy" / "sketch" / name / "a-1.png")
        for folder in ("sketchy/photo", "side/photo", "side/cartoon"):
            (tmp_path / folder / name).mkdir(parents=True)
            painted(shape(name)).save(tmp_path / folder / name / "a.jpg")
    (tmp_path / "side" / "text.json").write_text(json.dumps({name: f"shaped like a {name}" for name in SHAPES}))
    run = Run()
    (model := shipped.build(Corpus.read(tmp_path), run)).save(tmp_path / "model")
    run.finish()
    assert (len(model.trained_labels & set(SHAPES)), model.hints.any(axis=1).tolist()) == (2, [False] * 4 + [True])
    before, after = (sszsl.classify(HOUSE, model=which) for which in (model, tmp_path / "model"))
    np.testing.assert_allclose([p.distance for p in before], [p.distance for p in after], atol=0.01)
