"""Accuracy, warm speed and start-up, beside the same encoder in transformers."""

import csv
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import race, report, show

import sszsl
from sszsl.training import data

ROOT = Path(__file__).parents[1]
EXAMPLES = {"doodle": ROOT / "examples" / "bicycle.png", "scene": ROOT / "examples" / "beach.png"}
LABELS = ["bicycle", "beach", "cat", "tree", "house"]
PIPELINE = """
import sys, transformers
classify = transformers.pipeline("zero-shot-image-classification", "google/siglip2-base-patch16-224")
print(classify(sys.argv[1], candidate_labels=sys.argv[2:], hypothesis_template="a sketch of a {}."))
"""


def _compare_accuracy(name, pairs):
    from classification_peer import Peer

    sketches, truth = [sketch for sketch, _ in pairs], [label for _, label in pairs]
    results = sszsl.Classifier(sorted(set(truth))).classify_many(sketches)
    ours = [[p.label for p in result] for result in results]
    theirs = Peer(sorted(set(truth))).classify_many(sketches)
    first, five = (
        np.array([[label in r[:k] for r, label in zip(side, truth, strict=True)] for side in (ours, theirs)])
        for k in (1, 5)
    )
    gain = 100.0 * first[0] - 100.0 * first[1]
    print(
        f"{name}, {len(pairs)} sketches, {len(set(truth))} labels:"
        f" top-1 {first[0].mean():.1%} against {first[1].mean():.1%}"
        f" ({gain.mean():+.1f} +- {1.96 * gain.std() / len(gain) ** 0.5:.1f} points, paired 95% interval);"
        f" top-5 {five[0].mean():.1%} against {five[1].mean():.1%};"
        f" calibration error {_calibration_error(np.array([result[0].score for result in results]), first[0]):.3f}"
    )


def _calibration_error(scores, right):
    """The expected gap between the best label's score and its accuracy, over ten bins of equal width."""
    return np.abs(np.bincount(np.minimum(scores * 10, 9).astype(int), scores - right)).sum() / len(scores)


def teaching(options):
    """Each way to name the unseen classes, on the same sketches as `accuracy`."""
    if not options.data:
        return print("Needs --data.")
    unseen, side = data.quickdraw(options.data / "quickdraw" / "unseen", 15), options.data / "side"
    texts, cartoons = json.loads((side / "text.json").read_bytes()), data.class_folders(side / "cartoon")
    vectors = sszsl.embed(strokes for drawings in unseen.values() for strokes in drawings[:10])

    def top_1(title, classifier):
        named = [classifier._rank(vector, 1, None)[0].label for vector in vectors]
        print(f"{title}: top-1 {np.mean(np.array(named) == np.repeat(list(unseen), 10)):.1%}", flush=True)

    top_1("Among all built-in labels", sszsl.Classifier())
    top_1("Names alone", sszsl.Classifier(unseen))
    described, shown = sszsl.Classifier(unseen), sszsl.Classifier(unseen)
    for label, drawings in unseen.items():
        described.add(label, text=texts[label.lower()], cartoons=cartoons.get(label.lower(), []))
        shown.add(label, sketches=drawings[10:])
    top_1("With a definition, and cartoons where there are any", described)
    top_1("With 5 sketches", shown)


def accuracy(options):
    if not options.data:
        return print("Needs --data.")
    unseen = data.quickdraw(options.data / "quickdraw" / "unseen", 10)
    _compare_accuracy(
        "quickdraw/unseen", [(strokes, label) for label, drawings in unseen.items() for strokes in drawings]
    )
    with open(options.data / "scenes" / "labels.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["scene"]]
    _compare_accuracy(
        "scenes", [(options.data / "scenes" / "sketch" / f"{row['id']}-1.jpg", row["scene"]) for row in rows]
    )


def classify(options):
    from classification_peer import Peer

    ours, peer = sszsl.Classifier(LABELS), Peer(LABELS)
    for kind, path in EXAMPLES.items():
        ours.classify_many([path] * 8)
        one = {"sszsl": partial(sszsl.classify, path), "transformers": partial(peer.classify_many, [path])}
        report(f"one {kind}", race(one, seconds=1))
        many = {"sszsl": ours.classify_many, "transformers": peer.classify_many}
        report(f"64 {kind}s", race({name: partial(call, [path] * 64) for name, call in many.items()}, rounds=2))


def startup(options):
    peaks = {}

    def process(name, *command):
        def call():
            # A small parent stands between, since a child's peak starts at its parent's size.
            watcher = (
                "import os, sys; _, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
                "print(used.ru_maxrss); sys.exit(status > 0)"
            )
            output = subprocess.run(
                [sys.executable, "-S", "-c", watcher, *command], capture_output=True, check=True
            ).stdout
            peaks[name] = int(output.split()[-1]) / 1e6 * 1.024

        call()
        return call

    command, picture = shutil.which("sszsl", path=os.path.dirname(sys.executable)), str(EXAMPLES["scene"])
    calls = {"sszsl": process("sszsl", command, "classify", picture)}
    calls["pipeline"] = process("pipeline", sys.executable, "-c", PIPELINE, picture, *LABELS)
    report("sszsl classify, from a new process", race(calls))
    print("Peak resident:", ", ".join(f"{name} {peak:.2f} GB" for name, peak in peaks.items()))

    search = "import sys, numpy, sszsl\nsszsl.Index(numpy.eye(256)).search(numpy.ones(256), 5)"
    search += "\nassert 'torch' not in sys.modules"
    scripts = {"sszsl": search, "numpy": "import numpy"}
    times = race({name: process(name, sys.executable, "-c", script) for name, script in scripts.items()}, rounds=8)
    print(f"import sszsl and a first search: {show(max(times['sszsl'] - times['numpy'], 0))} more than import numpy")
