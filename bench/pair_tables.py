"""The retrieval paper's tables on the QMUL splits, and the default recipe beside them."""

import time
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from skimage.feature import hog
from sklearn.cluster import MiniBatchKMeans
from sklearn.svm import LinearSVC
from timing import stored, training_pool

import sszsl
from sszsl.encoders.devices import torch_device
from sszsl.models.features import unit
from sszsl.models.pairs import placed
from sszsl.sketch import read_picture
from sszsl.training.data import class_items, read_classes
from sszsl.training.evaluation import ranks_of, retrieval_figures
from sszsl.training.loop import features_of
from sszsl.training.pair_data import read_pairs
from sszsl.training.pairs import losses, recipe
from sszsl.training.pairs.batches import Batches
from sszsl.training.pairs.networks import Attention
from sszsl.training.run import Run

SETS = ("shoe", "chair", "handbag")
TRIPLET = {"alpha": 0, "l1": 0}
PLAIN = replace(recipe.PAPER.variation, removal=0, deformation=0)
# Whether it has attention, its changes to the paper's recipe, and its published Acc@1/Acc@10 on each set.
METHODS = {
    "HOG + BoW + RankSVM": (False, None, "17.39/67.83 28.87/67.01 2.38/10.71"),
    "Deep ISN": (False, None, "20.00/62.61 47.42/82.47 9.52/44.05"),
    "Triplet SN": (False, TRIPLET, "52.17/92.17 72.16/98.96 39.88/82.14"),
    "Triplet DSSA": (True, {**TRIPLET, "holef": True}, "61.74/94.78 81.44/95.88 49.40/82.74"),
    "CAT, elastic net": (True, {}, "56.52/96.52 81.44/98.97 54.76/88.69"),
    "CAT, L2": (True, {"l1": 0}, "54.78/96.52 81.44/98.97 54.76/88.69"),
    "Triplet, L2": (True, TRIPLET, "50.43/93.91 78.35/97.94 51.19/86.31"),
    "CAT, L2, not augmented": (True, {"l1": 0, "variation": PLAIN}, "49.57/94.78 76.29/96.91 51.79/86.90"),
}
NEAR_ZERO = 1e-4


def _budget(options):
    """The recipe's epochs take a CPU many hours. `--quick` trains on about a fifteenth as many pictures."""
    if options.quick:
        return replace(recipe.PRETRAINING, epochs=0.3, batch=32), replace(recipe.PAPER, epochs=6, batch=16)
    return recipe.PRETRAINING, recipe.PAPER


def _pictures(pairs, framing):
    photos = pairs.edges if framing.edges else pairs.photos
    return [framing.sketch(drawing) for drawing in pairs.sketches], [
        framing.photo(read_picture(photo, 2 * framing.size)) for photo in photos
    ]


def trained_ranks(network, batches, test, settings, run):
    holef = recipe.fit_pairs(network, batches, settings, run)
    head, pictures = recipe.fit_head(network, batches, settings, run), _pictures(test, settings.framing)
    sides = [
        torch.tensor(placed(head, kind, features_of(network, side, np.asarray, run.device)))
        for kind, side in zip(("sketch", "photo"), pictures, strict=True)
    ]
    distances = losses.squared_distances(*sides, None if holef is None else holef.detach().cpu())
    return ranks_of(distances.numpy(), np.array(test.shown))


def _bag_of_words(pictures):
    def describe(picture):
        blocks = hog(
            np.atleast_3d(picture)[..., 0], pixels_per_cell=(12, 12), cells_per_block=(4, 4), feature_vector=False
        )
        return blocks.reshape(-1, blocks[0, 0].size).astype(np.float32)

    words = MiniBatchKMeans(500, random_state=0, n_init=1).fit(
        np.concatenate([describe(picture) for picture in pictures[::2]])
    )
    return lambda side: (
        np.array([np.bincount(words.predict(describe(picture)), minlength=500) for picture in side], np.float32) ** 0.5
    )


def _rank_svm(describe, train, test):
    """A linear SVM learns which of two photos is nearer to a sketch, from their features' absolute differences."""
    sketches, photos = (unit(describe(side)) for side in _pictures(train, recipe.PAPER.framing))
    shown = np.tile(train.shown, 20)
    wrong = (shown + np.random.default_rng(0).integers(1, len(photos), len(shown))) % len(photos)
    anchors, signs = np.tile(sketches, (20, 1)), np.arange(len(shown)) % 2 * 2 - 1
    svm = LinearSVC(C=0.1, fit_intercept=False).fit(
        (abs(anchors - photos[wrong]) - abs(anchors - photos[shown])) * signs[:, None], signs
    )
    sketches, photos = (unit(describe(side)) for side in _pictures(test, recipe.PAPER.framing))
    return ranks_of(abs(sketches[:, None] - photos) @ svm.coef_[0], np.array(test.shown))


def pretrained(data, settings):
    classes = read_classes(class_items(data / "quickdraw" / "seen"))
    return recipe.sketch_a_net(classes, settings, Run(0, torch_device("auto")), attention=False).cpu()


def _paper_cell(data, network, settings, case):
    (method, name), run = case, Run(0, torch_device("auto"))
    train, test = (read_pairs(data / "qmul" / name / part) for part in ("train", "test"))
    attention, changes, _ = METHODS[method]
    if method == "Deep ISN":
        return _rank_svm(
            partial(features_of, network.to(run.device), picture=np.asarray, device=run.device), train, test
        ), None
    if changes is None:
        return _rank_svm(
            _bag_of_words([picture for side in _pictures(train, recipe.PAPER.framing) for picture in side]), train, test
        ), None
    torch.manual_seed(0)
    network = deepcopy(network)
    network.attention = Attention(256) if attention else None
    ranks = trained_ranks(network, Batches.of(train, recipe.PAPER.framing), test, replace(settings, **changes), run)
    run.finish()
    return ranks, torch.cat(
        [weight.flatten().abs() < NEAR_ZERO for weight in network.parameters()]
    ).float().mean().item()


def _short(ranks):
    return "{acc1:.1%}/{acc10:.1%}".format(**retrieval_figures(ranks)).replace("%", "")


def paper_pairs(options):
    cases = [(method, name) for method in METHODS for name in SETS]
    first, then = _budget(options)
    with training_pool() as pool:
        network = pool.submit(pretrained, options.data, first).result()
        cells = dict(zip(cases, pool.map(partial(_paper_cell, options.data, network, then), cases), strict=True))
    print(
        f"Sketch-a-Net: {first.epochs} epochs on quickdraw/seen, and {then.epochs} on pairs."
        " Acc@1/Acc@10, and the published figure in brackets.\n"
    )
    print(f"| Method | {' | '.join(SETS)} | Weights under {NEAR_ZERO} |\n|---|---|---|---|---|")
    for method, (_, changes, published) in METHODS.items():
        row = [
            f"{_short(cells[method, name][0])} ({theirs})" for name, theirs in zip(SETS, published.split(), strict=True)
        ]
        share = "" if changes is None else f"{np.mean([cells[method, name][1] for name in SETS]):.1%}"
        print(f"| {method} | {' | '.join(row)} | {share} |")


def _default_cell(data, case):
    """Acc@1, Acc@10, mAP and the minutes that training took, through `train` and `evaluate`."""
    folder, seed = data / "qmul" / case[0], case[1]

    def compute():
        start = time.perf_counter()
        model = sszsl.train(folder, seed=seed)
        minutes, figures = (time.perf_counter() - start) / 60, sszsl.evaluate(model, folder)
        return [*(100 * figures[key] for key in ("acc1", "acc10", "map")), minutes]

    return stored((case, recipe.DEFAULT, torch_device("auto")), compute)


def default_pairs(options):
    """Each finished run is kept, so more seeds can follow later."""
    print("| Set | Acc@1 | Acc@1 by seed | Acc@10 | mAP | Minutes |\n|---|---|---|---|---|---|")
    with training_pool() as pool:
        runs = {
            name: pool.map(partial(_default_cell, options.data), [(name, seed) for seed in range(options.seeds)])
            for name in (*SETS, "chair-v2")
            if options.only in name
        }
        for name, found in runs.items():
            cells = np.array(list(found))
            first, *others = (f"{value:.1f}" for value in cells.mean(axis=0))
            seeds = ", ".join(f"{value:.1f}" for value in cells[:, 0])
            print(f"| {name} | {first} | {seeds} | {' | '.join(others)} |", flush=True)
