"""From sketches or their features, and from what describes the classes, to a model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from sszsl.embedding import thread_count
from sszsl.encoders.exported import Exported
from sszsl.encoders.siglip import SIGLIP2, Siglip
from sszsl.models.features import Vectors, render
from sszsl.models.scoring import Scoring
from sszsl.models.text_cache import label_features
from sszsl.models.zero_shot import ZeroShotModel
from sszsl.names import label_text, listing
from sszsl.semantic import branch
from sszsl.training import calibration, networks
from sszsl.training.data import Classes
from sszsl.training.feature_data import Described
from sszsl.training.loop import features_of
from sszsl.training.run import Run
from sszsl.training.side import Side
from sszsl.training.zero_shot import semantic, visual

EMBEDDED = 200  # sketches of each class that the semantic branch learns from
HELD_OUT, FEWEST_TO_HOLD_OUT = 0.2, 15  # classes, for calibration


def visual_branch(
    classes: Classes, encoder: Any, size: int | None, settings: visual.Settings, run: Run
) -> tuple[Any, int]:
    pixels, module, size = networks.backbone(encoder, size)
    network = nn.Sequential(pixels, module, visual.Pooled())
    if not isinstance(encoder, str):
        networks.exported(network, size)  # If this is to fail, it should before the training.
    visual.fit_classifier(network, classes, partial(render, size=size), settings, run)
    return network, size


def class_features(network: Any, size: int, classes: Classes, run: Run) -> dict[str, Vectors]:
    kept = [found[:EMBEDDED] for found in classes.values()]
    flat = [drawing for found in kept for drawing in found]
    compute = partial(features_of, network, flat, partial(render, size=size), run.device)
    features = run.remember((list(network.state_dict().values()), size, flat), compute)
    return dict(zip(classes, np.split(features, np.cumsum([len(found) for found in kept[:-1]])), strict=True))


def describe(labels: Sequence[str], side: Side, given: Described, seen: Sequence[str]) -> tuple[Described, bool]:
    """Each class's vector in each modality, and whether names stand in for descriptions, as they do with no other."""
    means = {kind: {text: found.mean(axis=0) for text, found in known.items()} for kind, known in side.features.items()}
    texts, taught = [label_text(label) for label in labels], {label_text(label) for label in seen}
    described = {kind: known for kind, known in (means | given).items() if known}
    if not described:
        return {"text": dict(zip(texts, label_features(Siglip(SIGLIP2), texts, thread_count(None)), strict=True))}, True
    if unlearnable := [kind for kind, known in described.items() if taught.isdisjoint(known)]:
        raise ValueError(f"No seen class has a {unlearnable[0]}, so the model cannot learn what to make of one.")
    if bare := [label for label in labels if not any(label_text(label) in known for known in described.values())]:
        raise ValueError(f"Nothing describes {listing(bare)}: each class needs a word vector, cartoon, photo or text.")
    return described, False


def zero_shot_model(
    features: Mapping[str, Vectors],
    labels: Sequence[str],
    described: Described,
    settings: semantic.Settings,
    run: Run,
    *,
    network: Exported | None,
    **fields: Any,
) -> ZeroShotModel:
    by_text = {label_text(label): found for label, found in features.items()}
    weights = semantic.fit_branch(by_text, described, settings, run)
    samples = np.concatenate([found[: max(1, 256 // len(by_text))] for found in by_text.values()])
    return ZeroShotModel(
        labels=tuple(labels),
        trained_labels=frozenset(by_text),
        scoring=_scoring(by_text, described, weights, settings, run),
        sample_sketches=branch.sketch_side(weights, samples),
        network=network,
        weights=weights,
        described=described,
        encoder=Siglip(SIGLIP2),
        **fields,
    )


def _scoring(
    features: dict[str, Vectors], described: Described, weights: branch.Weights, settings: semantic.Settings, run: Run
) -> Scoring:
    """From classes that a second branch does not train on, if there are enough."""
    texts = list(features)
    if len(texts) >= FEWEST_TO_HOLD_OUT:
        texts = np.random.default_rng(run.seed).permutation(texts)[: round(HELD_OUT * len(texts))].tolist()
        weights = semantic.fit_branch(
            {text: found for text, found in features.items() if text not in texts}, described, settings, run
        )
    sketches = branch.sketch_side(weights, np.concatenate([features[text] for text in texts]))
    classes = np.repeat(np.arange(len(texts)), [len(features[text]) for text in texts])
    return calibration.best_scoring(sketches, classes, semantic.class_vectors(weights, described, texts))
