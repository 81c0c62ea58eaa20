"""The two tables of "Deep Zero-Shot Learning for Scene Sketch", on the classes that have all four modalities."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import zero_shot_competitors as competitors
from timing import training_pool

from sszsl.encoders.devices import torch_device
from sszsl.models.features import unit
from sszsl.names import label_text
from sszsl.semantic import branch
from sszsl.training import networks
from sszsl.training.data import class_items, read_classes
from sszsl.training.evaluation import ranks_of
from sszsl.training.run import Run
from sszsl.training.side import read_side
from sszsl.training.zero_shot import recipe, semantic, visual

SPLITS, UNSEEN, PER_CLASS, SIZE, EPOCHS = 3, 20, 60, 64, 1
SETS = ["".join(letters) for count in range(1, 5) for letters in combinations("WCIT", count)]
DIRECTIONS = {"S->V": "s2v", "V->S": "v2s"}
PUBLISHED = {
    **dict(
        zip(
            [("W", "S->V", "EC"), ("C", "S->V", "EC"), ("I", "S->V", "EC"), ("T", "S->V", "EC")],
            [35.6, 46.9, 40.1, 45.2],
            strict=True,
        )
    ),
    ("WCIT", "S->V", "EC"): 54.0,
    ("WCIT", "S->V", "Euclidean"): 52.1,
    ("WCIT", "V->S", "EC"): 43.6,
    ("WCIT", "V->S", "Euclidean"): 42.4,
    ("DEM", "S->V", "Euclidean"): 47.7,
    ("DEM", "S->V", "EC"): 48.1,
    ("DEM", "V->S", "Euclidean"): 38.8,
    ("DEM", "V->S", "EC"): 40.4,
    ("SAE", "S->V", "cosine"): 45.5,
    ("SAE", "S->V", "EC"): 48.7,
    ("f-CLSWGAN", "", "softmax"): 48.7,
    ("Relation Net", "", "relation"): 47.6,
}
COMPETITORS = {
    ("DEM", "S->V"): competitors.dem,
    ("DEM", "V->S"): partial(competitors.dem, direction="V->S"),
    ("SAE", "S->V"): competitors.sae,
    ("f-CLSWGAN", ""): competitors.f_clswgan,
    ("Relation Net", ""): competitors.relation_net,
}


def split_features(data, split):
    """The features of the seen and of the unseen classes, and what describes them."""
    run, items = Run(split, torch_device("auto")), class_items(data / "quickdraw" / "seen", PER_CLASS)
    sources = {kind: data / "side" / kind for kind in ("cartoon", "photo")}
    sources |= {"text": data / "side" / "text.json", "word": data / "words" / "word2vec-quickdraw.txt"}
    pictured = [set(map(label_text, class_items(sources[kind]))) for kind in ("cartoon", "photo")]
    items = {label: found for label, found in items.items() if all(label_text(label) in one for one in pictured)}
    side = read_side(list(items), sources, Run(0, run.device))
    complete = {
        text: found
        for label, found in items.items()
        if all((text := label_text(label)) in known for known in side.features.values())
    }
    classes, held = (
        read_classes(complete),
        np.random.default_rng(0).permutation(list(complete))[split * UNSEEN :][:UNSEEN],
    )
    seen = {text: found for text, found in classes.items() if text not in held}
    network, _ = recipe.visual_branch(seen, networks.STAND_IN, SIZE, replace(visual.DEFAULT, epochs=EPOCHS), run)
    features = recipe.class_features(network, SIZE, classes, run)
    described = {kind: {text: known[text].mean(axis=0) for text in classes} for kind, known in side.features.items()}
    return {text: features[text] for text in seen}, {str(text): features[text] for text in held}, described


def _flat(features):
    return np.concatenate(list(features.values())), np.repeat(
        np.arange(len(features)), [len(f) for f in features.values()]
    )


def _one_split(data, split):
    """The unseen sketches' ranks, by method, direction and measure."""
    run, ranks = Run(split, torch_device("auto")), {}
    seen, unseen, described = split_features(data, split)
    test, truth = _flat(unseen)
    for letters in SETS:
        chosen = {branch.MODALITIES[letter]: described[branch.MODALITIES[letter]] for letter in letters}
        for direction, code in DIRECTIONS.items():
            weights = semantic.fit_branch(seen, chosen, semantic.Settings(code, competitors.STEPS), run)
            pair = branch.sketch_side(weights, test), semantic.class_vectors(weights, chosen, list(unseen))
            for name, measure in competitors.MEASURES.items():
                ranks[letters, direction, name] = ranks_of(measure(*pair), truth)
        run.finish()

    def side_by_side(texts):
        return np.hstack(
            [
                unit(np.array([known[text] for text in texts]) - np.mean([known[text] for text in seen], axis=0))
                for known in described.values()
            ]
        )

    features, classes = _flat(seen)
    scale = np.float32(semantic.Settings().length / np.linalg.norm(features - features.mean(axis=0), axis=1).mean())
    for key, method in COMPETITORS.items():
        distances = method(features * scale, classes, side_by_side(seen), side_by_side(unseen), run.device)(
            test * scale
        )
        ranks |= {(*key, name): ranks_of(found, truth) for name, found in distances.items()}
    return len(seen), ranks


def zero_shot(options):
    with training_pool() as pool:
        results = list(pool.map(partial(_one_split, options.data), range(SPLITS)))
    tops = defaultdict(list)
    for _, ranks in results:
        for key, found in ranks.items():
            tops[key].append([100 * np.mean(found <= k) for k in (1, 5)])
    print(
        f"{results[0][0]} seen and {UNSEEN} unseen classes, {SPLITS} splits, {PER_CLASS} drawings of each."
        f" SE-ResNet-50 from ResNet-50's weights, at {SIZE} px for {EPOCHS} epochs; branches for"
        f" {competitors.STEPS} steps."
        " Top-1/top-5, and the paper's top-1 on CMPlaces in brackets."
    )

    def cell(*key):
        return "{:.1f}/{:.1f}".format(*np.mean(tops[key], axis=0)) + (
            f" ({PUBLISHED[key]})" if key in PUBLISHED else ""
        )

    columns = [(direction, name) for direction in DIRECTIONS for name in competitors.MEASURES]
    print("\n| Modalities |", " | ".join(map(", ".join, columns)), "|\n" + "|---" * (len(columns) + 1) + "|")
    for letters in SETS:
        print(f"| {'+'.join(letters)} |", " | ".join(cell(letters, *column) for column in columns), "|")
    print("\n| Method | Measure | Top-1/top-5 |\n|---|---|---|")
    for key in [key for key in tops if key[0] not in SETS] + [("WCIT", "S->V", "EC")]:
        print(f"| {key[0].replace('WCIT', 'The augmented vector')} {key[1]} | {key[2]} | {cell(*key)} |")

    def first(letters=SETS, direction="S->V", measure="EC"):
        return np.mean([np.array(tops[one, direction, measure])[:, 0] for one in letters], axis=0)

    best = max("WCIT", key=lambda letter: first([letter]).mean())
    findings = {
        f"Fusion helps: all four against the best one, {best}": first(["WCIT"]) - first([best]),
        "S->V beats V->S, over all sets": first() - first(direction="V->S"),
        "EC beats Euclidean, over all sets": first() - first(measure="Euclidean"),
        "EC beats cosine, over all sets": first() - first(measure="cosine"),
        "Cartoons beat words": first(["C"]) - first(["W"]),
    }
    print("\n| Finding | Points of top-1 in each split | Holds |\n|---|---|---|")
    for finding, gains in findings.items():
        print(f"| {finding} | {', '.join(f'{gain:+.1f}' for gain in gains)} | in {np.sum(gains > 0)} of {SPLITS} |")
