"""The shipped model's accuracy, beside the same encoder in transformers."""

import csv
import gzip
from functools import partial
from itertools import chain

import classification_peer as peer
import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from timing import race, show, stored

import sszsl
from sszsl.embedding import stream_vectors, thread_count
from sszsl.models import open_model
from sszsl.names import label_text, read_labels
from sszsl.training.data import class_items
from sszsl.training.evaluation import ranks_of

# The classes of Sketchy that have no name or synonym among those that the model trained on.
NEW_IN_SKETCHY = [
    "ape", "armor", "beetle", "bell", "blimp", "chicken", "deer", "geyser", "jack-o-lantern", "jellyfish",
    "lizard", "pistol", "pretzel", "ray", "rocket", "seal", "starfish", "tank", "turtle", "volcano",
]  # fmt: skip


def _flat(classes):
    return list(chain(*classes.values())), np.repeat(np.arange(len(classes)), [len(one) for one in classes.values()])


def _vectors(sketches):
    return stored((open_model(None).fingerprint, sketches), partial(sszsl.embed, sketches))


def _unseen(options, first=0, last=10):
    return {label: found[first:] for label, found in class_items(options.data / "quickdraw" / "unseen", last).items()}


def _sketchy(options, kind):
    found = class_items(options.data / "sketchy" / kind)
    return {label: found[label] for label in NEW_IN_SKETCHY}


def _ranks(sketches, truth, labels):
    """Ours, and the peer's."""
    ours = sszsl.ec_distance(_vectors(sketches), sszsl.embed(labels, kind="label"))
    theirs = -peer.picture_vectors(sketches) @ peer.label_vectors([label_text(label) for label in labels]).T
    return np.array([ranks_of(distances, truth) for distances in (ours, theirs)])


def _named(classifier, vectors, k=1, none=None):
    return [classifier._rank(vector, k, None, none) for vector in vectors]


def _compare(name, classes):
    (sketches, truth), labels = _flat(classes), list(classes)
    ranks = _ranks(sketches, truth, labels)
    first, five, gain = (ranks == 1).mean(axis=1), (ranks <= 5).mean(axis=1), [100, -100] @ (ranks == 1)
    scores = np.array([best.score for (best,) in _named(sszsl.Classifier(labels), _vectors(sketches))])
    # The expected gap between the best label's score and its accuracy, over ten bins of equal width.
    error = np.abs(np.bincount(np.minimum(scores * 10, 9).astype(int), scores - (ranks[0] == 1))).sum() / len(scores)
    print(
        f"{name}, {len(sketches)} sketches, {len(labels)} labels: top-1 {first[0]:.1%} against {first[1]:.1%}"
        f" ({gain.mean():+.1f} +- {1.96 * gain.std() / len(gain) ** 0.5:.1f} points, paired 95% interval);"
        f" top-5 {five[0]:.1%} against {five[1]:.1%}; calibration error {error:.3f}",
        flush=True,
    )


def accuracy(options):
    _compare("quickdraw/unseen", unseen := _unseen(options))
    scenes = {}
    with open(options.data / "scenes" / "labels.csv", newline="") as file:
        for row in csv.DictReader(file):
            scenes.setdefault(row["scene"], []).append(options.data / "scenes" / "sketch" / f"{row['id']}-1.jpg")
    _compare("scenes", {label: found for label, found in sorted(scenes.items()) if label})
    _compare("New classes of Sketchy", _sketchy(options, "sketch"))

    # Training leaves out the last drawings of each seen class.
    seen = {label: found[-1:] for label, found in class_items(options.data / "quickdraw" / "seen").items()}
    labels = [*unseen, *seen]
    shares = np.array(
        [
            (_ranks(sketches, truth + first, labels) == 1).mean(axis=1)
            for (sketches, truth), first in ((_flat(seen), len(unseen)), (_flat(unseen), 0))
        ]
    )
    for name, (old, new) in zip(("sszsl", "peer"), shares.T, strict=True):
        print(f"{len(labels)} labels, {name}: seen {old:.1%}, unseen {new:.1%}, harmonic {2 / (1 / old + 1 / new):.1%}")


def teaching(options):
    """Each way to name the unseen classes, and "none of these", on the same sketches as `accuracy`."""
    unseen, side = _unseen(options), options.data / "side"
    texts, cartoons = read_labels(side / "text.json"), class_items(side / "cartoon")
    (sketches, truth), labels = _flat(unseen), list(unseen)
    vectors = _vectors(sketches)

    def top_1(title, classifier):
        named = [label_text(best.label) for (best,) in _named(classifier, vectors)]
        print(f"{title}: top-1 {np.mean(np.array(named) == np.array(list(map(label_text, labels)))[truth]):.1%}")

    top_1("Among all built-in labels", sszsl.Classifier())
    top_1("Names alone", sszsl.Classifier(labels))
    described, shown = sszsl.Classifier(labels), sszsl.Classifier(labels)
    for label, drawings in _unseen(options, 10, 15).items():
        described.add(label, text=texts[label.lower()], cartoons=cartoons.get(label.lower(), []))
        shown.add(label, sketches=drawings)
    top_1("With a definition, and cartoons where there are any", described)
    top_1("With 5 sketches", shown)

    for count in (5, 27):
        absent, chances = [], []
        for start in range(0, len(labels) - count + 1, count):
            results = _named(sszsl.Classifier(labels[start : start + count]), vectors, count + 1, "none")
            chances += [next(one.score for one in result if one.label == "none") for result in results]
            absent += list(truth // count != start // count)
        refused, absent = np.array(chances) > 0.5, np.array(absent)
        print(
            f"None of {count} labels: AUROC {roc_auc_score(absent, chances):.3f}; a score over 0.5 for"
            f" {refused[absent].mean():.0%} of strangers and {refused[~absent].mean():.0%} of the rest"
        )


def wordnet(options):
    """The first run embeds the labels, which takes about half an hour on two cores."""
    with gzip.open(options.data / "vocab" / "wordnet-things.tsv.gz", "rt") as lines:
        things = [label_text(line.split("\t")[1]) for line in lines if line[0].isdigit()]
    unseen = _unseen(options)
    sketches, truth = _flat(unseen)
    wanted, vectors = np.array([label_text(label) for label in unseen])[truth], _vectors(sketches)
    large, small = sszsl.Classifier(things), sszsl.Classifier(things[:100])
    named = np.array([[one.label for one in result] for result in _named(large, vectors, 5)])
    hits = (named == wanted[:, None])[np.isin(wanted, things)]
    print(
        f"{len(things):,} things, {len(large.labels):,} distinct names; on the {len(hits)} sketches whose label is one:"
        f" top-1 {hits[:, 0].mean():.1%}, top-5 {hits.any(axis=1).mean():.1%}"
    )
    filtered = _named(sszsl.Classifier(things, prefilter="faiss"), vectors, 5)
    found = [one.label in exact for result, exact in zip(filtered, named, strict=True) for one in result]
    print(f"Recall of the top 5 with the FAISS pre-filter: {np.mean(found):.3f}")
    calls = {"sszsl": large.classify, "100": small.classify}
    times = race({name: lambda call=call: list(map(call, sketches[::30])) for name, call in calls.items()}, rounds=8)
    print(f"classify: {show(times['sszsl'] / 18)}, {times['sszsl'] / times['100'] - 1:+.1%} on 100 labels")


def retrieval(options):
    """`Gallery`'s vectors, against the cosine of the frozen encoder's."""
    model = open_model(None)

    def distances(sketches, photos):
        def ours(kind, items):
            found = partial(stream_vectors, model, kind, items, True, thread_count(None), model.match_vectors)
            return stored((model.fingerprint, kind, items), lambda: np.array(list(found())))

        theirs = -peer.picture_vectors(sketches) @ peer.picture_vectors(photos).T
        return {"sszsl": sszsl.ec_distance(ours("sketch", sketches), ours("photo", photos)), "peer": theirs}

    photos = sorted((options.data / "scenes" / "photo").iterdir())
    sketches = [options.data / "scenes" / "sketch" / f"{photo.stem}-1.jpg" for photo in photos]
    for name, found in distances(sketches, photos).items():
        ranks = ranks_of(found, np.arange(len(photos)))
        print(f"{len(photos)} scenes, {name}: Acc@1 {np.mean(ranks == 1):.1%}, Acc@10 {np.mean(ranks <= 10):.1%}")
    (sketches, asked), (photos, shown) = (_flat(_sketchy(options, kind)) for kind in ("sketch", "photo"))
    for name, found in distances(sketches, photos).items():
        precisions = [average_precision_score(shown == own, -row) for own, row in zip(asked, found, strict=True)]
        print(f"New classes of Sketchy, {len(photos)} photos, {name}: mAP by class {np.mean(precisions):.1%}")
