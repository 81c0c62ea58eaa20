"""Rebuilds the shipped model, as its card describes: python -m sszsl.training.tuning.shipped DATA FOLDER

A run that was stopped resumes.
"""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sszsl.embedding import encode_views, thread_count, without_errors
from sszsl.encoders.adapter import Adapter
from sszsl.encoders.devices import encoder_on, torch_device
from sszsl.encoders.siglip import SIGLIP2, Siglip
from sszsl.labels import BUILT_IN
from sszsl.models.features import Framed, Vectors, framed, framed_photo, framed_scene, picture_features, unit
from sszsl.models.folder import DEFAULT
from sszsl.models.head import TILT, Head
from sszsl.models.scoring import Scoring
from sszsl.models.text_cache import label_features, text_features
from sszsl.models.tuned import TunedModel
from sszsl.names import label_text, read_labels
from sszsl.training import calibration
from sszsl.training.run import Run
from sszsl.training.tuning import student
from sszsl.training.tuning.batches import Batches, Mix, Shown
from sszsl.training.tuning.corpus import Corpus
from sszsl.training.tuning.layout import cells_of, fit_layouts
from sszsl.training.tuning.recipe import ridge

RANK, MIX = 16, Mix(singles=20, scenes=4, pairs=2, collages=1, traced=1)
SETTINGS = student.Settings(steps=480, rate=5e-4, sharpness=20, distillation=(0, 0.7), matching=0.2)
LAYOUT_MIX = Mix(0, pairs=6, collages=6, traced=4)
HELD_OUT = 1 / 6  # of the classes, to calibrate on
EMBEDDED, BRANCH_RIDGE, BRANCH_WEIGHT = 12, 4.0, 0.25
PLACE_HINT, MATCH_AXES = 0.8, 384
LEAST_DOTS = 300  # of a traced picture that is worth training on
THREADS = thread_count(None)


def embedded(encoder: Siglip, views: Sequence[Framed], run: Run) -> Vectors:
    def compute() -> Vectors:
        return np.array(
            without_errors(encode_views(iter(views), partial(picture_features, encoder), encoder.batch, THREADS))
        )

    return run.remember((encoder.key, views), compute)


def frozen_means(corpus: Corpus, run: Run) -> dict[str, Vectors]:
    encoder, pictures = encoder_on(SIGLIP2, run.device), {"photo": corpus.photos, "cartoon": corpus.cartoons}
    features = {
        kind: embedded(encoder, [framed_photo(one.picture) for found in classes.values() for one in found[::3]], run)
        for kind, classes in pictures.items()
    }
    features["label"] = label_features(encoder, list(corpus.doodles), THREADS)
    features["text"] = text_features(encoder, [found[0] for found in corpus.texts.values()], THREADS)
    return {f"{kind}.mean": found.mean(axis=0) for kind, found in features.items()}


def batches_of(corpus: Corpus, mix: Mix) -> Batches:
    numbers = {text: number for number, text in enumerate(corpus.doodles)}
    pairs = [Shown(*pair, numbers[text]) for text, found in corpus.pairs.items() for pair in found]
    traced = [one for found in (*corpus.photos.values(), *corpus.cartoons.values()) for one in found]
    return Batches(mix, list(corpus.doodles.values()), pairs, [one for one in traced if len(one.dots) > LEAST_DOTS])


def tune(corpus: Corpus, run: Run) -> Adapter:
    means = frozen_means(corpus, run)
    labels = Head(means).place("label", label_features(Siglip(SIGLIP2), list(corpus.doodles), THREADS))
    start = student.new_adapter(SIGLIP2, RANK, run.seed)
    return student.fine_tune(start, SIGLIP2, means, labels, batches_of(corpus, MIX), SETTINGS, run)


def place_hints(head: Head, texts: Sequence[str]) -> Vectors:
    """A place is described by the things that a sketch of it has, of which the first count most."""
    places = {
        label_text(place): things[0].split(", ")
        for place, things in read_labels(Path(__file__).with_name("places.txt")).items()
    }
    hints = np.zeros((len(texts), len(head.tensors["label.mean"])), np.float32)
    label_features(Siglip(SIGLIP2), [thing for text in texts for thing in places.get(text, [])], THREADS)
    for row, text in enumerate(texts):
        if things := places.get(text):
            vectors = head.place("label", label_features(Siglip(SIGLIP2), things, THREADS))
            hints[row] = PLACE_HINT * unit(0.85 ** np.arange(len(things), dtype=np.float32) @ vectors)
    return hints


def scene_tensors(corpus: Corpus, layout: Vectors, run: Run) -> dict[str, Vectors]:
    """Detailed sketches share the photos' tower and layout axes, and have means of their own."""
    encoder = encoder_on(SIGLIP2, run.device)
    views = [framed_scene(drawing) for found in corpus.pairs.values() for drawing, _ in found[::4]]
    cells = run.remember((encoder.key, views, "cells"), lambda: cells_of(encoder, views[::3]).mean(axis=0))
    mean = embedded(encoder, views, run).mean(axis=0)
    return {"scene.mean": mean, "scene.layout": layout, "scene.layout_bias": -cells @ layout}


def assemble(corpus: Corpus, adapter: Adapter, run: Run) -> TunedModel:
    """With no calibration yet."""
    frozen, checkpoint = Siglip(SIGLIP2), replace(SIGLIP2, adapter=adapter)
    encoder = encoder_on(checkpoint, run.device)
    doodles = embedded(
        encoder, [framed(found[at % len(found)]) for found in corpus.doodles.values() for at in range(EMBEDDED)], run
    )
    detailed = embedded(encoder, [framed(drawing) for found in corpus.pairs.values() for drawing, _ in found[::2]], run)
    head = Head({**frozen_means(corpus, run), "sketch.mean": (doodles.mean(axis=0) + detailed.mean(axis=0)) / 2})

    sketches = head.place("sketch", doodles).reshape(len(corpus.doodles), EMBEDDED, -1)
    trained = head.place("label", label_features(frozen, list(corpus.doodles), THREADS))
    branch = BRANCH_WEIGHT * ridge(trained, unit(sketches.mean(axis=1)) - trained, BRANCH_RIDGE)
    photos = [framed_photo(one.picture) for found in corpus.photos.values() for one in found[::3]]
    shown = (
        head.place("photo", embedded(encoder_on(SIGLIP2, run.device), photos, run)),
        head.place("sketch", detailed),
        *sketches[:, ::3],
    )
    both = np.concatenate(shown)
    axes = np.linalg.eigh(both.T @ both)[1][:, ::-1][:, :MATCH_AXES]

    layouts = fit_layouts(batches_of(corpus, LAYOUT_MIX), encoder, encoder_on(SIGLIP2, run.device), run)
    layouts |= scene_tensors(corpus, layouts["photo.layout"], run)

    texts = list(dict.fromkeys(label_text(label) for label in BUILT_IN))
    return TunedModel(
        name=DEFAULT,
        labels=BUILT_IN,
        trained_labels=frozenset(corpus.doodles),
        scoring=Scoring(1, 0, 0, 0),
        sample_sketches=head.tilted(sketches[:, -2:].reshape(-1, sketches.shape[2])),
        encoder=frozen,
        sketch_encoder=Siglip(checkpoint),
        head=Head({**head.tensors, "branch": branch, "match_axes": axes, **layouts}),
        trained_handicap=0,
        known={text: row for row, text in enumerate(texts)},
        names=head.place("label", label_features(frozen, texts, THREADS)),
        hints=place_hints(head, texts),
    )


def calibrated(trial: TunedModel, corpus: Corpus, run: Run) -> tuple[Scoring, float]:
    """The scoring and the trained labels' handicap, from the classes that `trial` did not train on."""
    probes = {
        text: found[-EMBEDDED // 3 :] if text in trial.trained_labels else found[-4 * EMBEDDED :]
        for text, found in corpus.doodles.items()
    }
    views = [framed(drawing) for found in probes.values() for drawing in found]
    sketches = trial.head.tilted(trial.head.place("sketch", embedded(trial.on(run.device).sketch_encoder, views, run)))
    classes = np.repeat(np.arange(len(probes)), [len(found) for found in probes.values()])
    texts = list(dict.fromkeys([*probes, *trial.known]))  # The built-in labels compete too, as they do by default.
    labels, trained = trial.label_vectors(texts, THREADS), np.isin(texts, list(trial.trained_labels))
    held = ~trained[classes]
    new, numbers = np.unique(classes[held], return_inverse=True)
    scoring = calibration.best_scoring(sketches[held], numbers, labels[new])
    return scoring, calibration.best_handicap(np.hypot(1, TILT) * sketches @ labels.T, classes, trained)


def trial_classes(corpus: Corpus) -> set[str]:
    texts = np.random.default_rng(0).permutation(list(corpus.doodles)).tolist()
    return set(texts[max(2, round(HELD_OUT * len(texts))) :])


def build(corpus: Corpus, run: Run) -> TunedModel:
    part = corpus.only(trial_classes(corpus))
    model = assemble(part, tune(part, run), run)
    scoring, handicap = calibrated(model, corpus, run)
    return replace(model, scoring=scoring, trained_handicap=handicap)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuilds the shipped model.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sszsl").setLevel(logging.INFO)
    build(Corpus.read(arguments.data), Run(0, torch_device("auto"))).save(arguments.folder)
