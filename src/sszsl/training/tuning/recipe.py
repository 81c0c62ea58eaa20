"""The default recipe for classes: the shipped model goes on learning, from the user's sketches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sszsl.embedding import stream_vectors, thread_count, without_errors
from sszsl.encoders.siglip import Siglip
from sszsl.models import fusion, open_model
from sszsl.models.examples import Examples
from sszsl.models.features import Vectors, unit
from sszsl.models.tuned import TunedModel
from sszsl.names import label_text
from sszsl.training.data import Classes
from sszsl.training.run import Run
from sszsl.training.side import Side
from sszsl.training.tuning import student
from sszsl.training.tuning.batches import Batches, Mix

BATCH, EPOCHS, MOST_DEFAULT_STEPS = 16, 3, 2000
SETTINGS = student.Settings(0, rate=1e-4, sharpness=20, distillation=(1, 1))
EMBEDDED = 12  # sketches of each class that place it
WORD_WEIGHT, WORD_RIDGE = 0.3, 1.0


def class_means(model: TunedModel, classes: Classes, count: int, run: Run) -> Vectors:
    """Of the first `count` sketches of each: (classes, d)."""
    model = model.on(run.device)
    kept = [found[:count] for found in classes.values()]

    def compute() -> Vectors:
        flat = [drawing for drawings in kept for drawing in drawings]
        found = stream_vectors(model, "sketch", flat, False, thread_count(None), model.example_vectors)
        vectors = np.array(without_errors(found))
        return np.array(
            [part.mean(axis=0) for part in np.split(vectors, np.cumsum([len(found) for found in kept[:-1]]))]
        )

    return run.remember((model.fingerprint, kept), compute)


def ridge(inputs: Vectors, targets: Vectors, strength: float) -> Vectors:
    """The map (d, e) from inputs (n, d) to targets (n, e), where n is small."""
    gram = inputs.astype(np.float64) @ inputs.T + strength * np.eye(len(inputs))
    return np.asarray(inputs.T @ np.linalg.solve(gram, targets), np.float32)


def _described(model: TunedModel, texts: list[str], side: Side, means: dict[str, Vectors]) -> dict[str, Examples]:
    """Word vectors lie in a space of their own, so the seen classes teach a map from there to the sketches."""
    names, hints = model.name_parts(texts, thread_count(None))
    labels, words = dict(zip(texts, names + hints, strict=True)), side.features.get("word", {})
    if seen := [text for text in means if text in words]:
        centre = np.concatenate([words[text] for text in seen]).mean(axis=0)
        inputs = {text: unit(vector[0] - centre) for text, vector in words.items()}
        mapping = ridge(np.array([inputs[text] for text in seen]), np.array([means[text] for text in seen]), WORD_RIDGE)
        labels |= {text: labels[text] + WORD_WEIGHT * vector @ mapping for text, vector in inputs.items()}
    kinds = {kind: known for kind, known in side.features.items() if kind != "word"}
    return {
        text: Examples({"label": labels[text]}, {"label": 1}).plus(
            {kind: model.head.place(kind, known[text]) for kind, known in kinds.items() if text in known}
        )
        for text in texts
    }


def _targets(model: TunedModel, classes: Classes, texts: list[str], side: Side, run: Run) -> Vectors:
    means = dict(zip(map(label_text, classes), class_means(model, classes, EMBEDDED, run), strict=True))
    counts = {label_text(label): min(len(found), fusion.HALF["sketch"]) for label, found in classes.items()}
    examples = _described(model, texts, side, means)
    examples |= {
        text: examples[text].plus({"sketch": np.tile(mean, (counts[text], 1))}) for text, mean in means.items()
    }
    return np.array([fusion.fuse(model.head, examples[text]) for text in texts])


def tuned_model(
    name: str, classes: Classes, unseen: Sequence[str], side: Side, epochs: float | None, run: Run
) -> TunedModel:
    start = open_model(None)
    assert isinstance(start, TunedModel)
    texts, count = [label_text(label) for label in (*classes, *unseen)], sum(map(len, classes.values()))
    steps = int(np.ceil(min(EPOCHS * count / BATCH, MOST_DEFAULT_STEPS) if epochs is None else epochs * count / BATCH))
    model = replace(start, name=name, source=None)
    teacher = start.sketch_encoder.checkpoint
    if steps and teacher.adapter:
        adapter = student.fine_tune(
            teacher.adapter,
            teacher,
            {"sketch.mean": start.head.tensors["sketch.mean"]},
            _targets(start, classes, texts, side, run)[: len(classes)],
            Batches(Mix(BATCH), list(classes.values())),
            replace(SETTINGS, steps=steps),
            run,
        )
        model = replace(model, sketch_encoder=Siglip(replace(start.checkpoint, adapter=adapter)))

    # Each class keeps its name, and takes the hint that the branch turns into its target.
    names, _ = model.name_parts(texts, thread_count(None))
    branch = np.eye(model.dimensions) + model.head.tensors["branch"]
    hints = np.linalg.solve(branch.T, _targets(model, classes, texts, side, run).T).T.astype(np.float32) - names
    others = [text for text in start.known if text not in set(texts)]
    rows = [start.known[text] for text in others]
    return replace(
        model,
        labels=(*classes, *unseen),
        trained_labels=start.trained_labels | set(texts[: len(classes)]),
        taught_labels=frozenset(texts[: len(classes)]),
        known={text: row for row, text in enumerate(texts + others)},
        names=np.concatenate([names, start.names[rows]]),
        hints=np.concatenate([hints, start.hints[rows]]),
    )
