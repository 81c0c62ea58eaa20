"""The two recipes for pairs. They differ in their network and their settings alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from sszsl.models.features import Vectors, unit
from sszsl.models.pairs import Framing, PairModel
from sszsl.training.data import Classes
from sszsl.training.loop import Schedule, fast_arithmetic, features_of, fit, seeded
from sszsl.training.networks import exported
from sszsl.training.pairs import losses
from sszsl.training.pairs.batches import Batches, Variation
from sszsl.training.pairs.networks import Attention, Gridded, SketchANet
from sszsl.training.run import Run
from sszsl.training.zero_shot import visual

PRETRAINING = visual.Settings(epochs=4, batch=128, rate=5e-4, adam=True)
AVERAGED, WHITENED = 512, 256  # pairs that give the head, and its axes


@dataclass(frozen=True)
class Settings:
    framing: Framing
    variation: Variation
    epochs: float  # over the photos
    batch: int
    rate: float
    margin: float
    softness: float
    alpha: float  # of the contrastive loss beside the triplet loss
    l1: float
    l2: float
    # A pretrained encoder keeps sketches and photos apart, so each side is centred on its own mean. And its elastic
    # net is on the change of the weights.
    pretrained: bool
    whitening: float = 0  # shrinks the axes on which sketches differ most from their photos
    least_steps: int = 0
    most_steps: int | None = None
    holef: bool = False
    grid: int = 6
    matrix_share: float = 0  # of the rate, for a pretrained encoder's matrices


DEFAULT = Settings(
    Framing(size=168, fill=0.9, pen=2, stretch=0.5, edges=False),
    Variation(removal=0.3, deformation=0.7, shift=0.02, stretch=0.05, grey=0.2),
    epochs=10,
    batch=32,
    rate=1e-3,
    margin=0.1,
    softness=0.1,
    alpha=0.05,
    l1=1e-7,
    l2=1e-5,
    pretrained=True,
    whitening=1,
    matrix_share=0.1,
    least_steps=60,
    most_steps=2000,
)
PAPER = Settings(
    Framing(size=225, fill=0.88, pen=2.2, stretch=0, edges=True),
    Variation(removal=0.75, deformation=1, shift=0.06),
    epochs=100,
    batch=64,
    rate=1e-4,
    margin=0.3,
    softness=0,
    alpha=0.02,
    l1=1e-7,
    l2=1e-5,
    pretrained=False,
)


def sketch_a_net(classes: Classes | None, settings: visual.Settings, run: Run, *, attention: bool = True) -> Any:
    with seeded(run.seed):
        network = SketchANet()
    if classes:
        visual.fit_classifier(network.classifying(), classes, PAPER.framing.sketch, settings, run)
    with seeded(run.seed):
        network.attention = Attention(256) if attention else None
    return network


def gridded(encoder: Any, settings: Settings, run: Run) -> Any:
    with seeded(run.seed):
        return Gridded(encoder, settings.framing.size, settings.grid)


def fit_pairs(network: Any, batches: Batches, settings: Settings, run: Run) -> Any:
    """Trains `network` in place. Returns HOLEF's matrix, if that is the distance."""
    network.to(run.device)
    count = min(settings.batch, len(batches.photos))
    steps = int(np.ceil(settings.epochs * len(batches.photos) / count))
    steps = int(np.clip(steps, settings.least_steps, settings.most_steps))
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    origins = [parameter.detach().clone() if settings.pretrained else 0 for parameter in learning]
    identity = torch.eye(
        features_of(network, batches.photos[:1], np.asarray, run.device).shape[1] * settings.holef, device=run.device
    )
    holef = torch.nn.Parameter(identity.clone()) if settings.holef else None

    def loss(pictures: Any) -> Any:
        with fast_arithmetic(run.device):
            sides = network(pictures.to(run.device)).chunk(2)
        if settings.pretrained:
            sides = [functional.normalize(side - side.mean(0)) for side in sides]
        distances = losses.squared_distances(sides[0], sides[1], holef)
        total = losses.triplet(distances, settings.margin, settings.softness)
        total += settings.alpha * losses.contrastive(distances, 1)
        if holef is not None:
            total += losses.elastic_net([holef - identity], 5e-4, 5e-4)
        changes = (parameter - origin for parameter, origin in zip(learning, origins, strict=True))
        return total + losses.elastic_net(changes, settings.l1, settings.l2)

    slow = {one for one in network.encoder.parameters() if one.ndim > 1} if settings.pretrained else set()
    groups = [
        {"params": [one for one in learning if one not in slow] + [holef] * settings.holef},
        {"params": [one for one in learning if one in slow], "lr": settings.rate * settings.matrix_share},
    ]
    optimiser = torch.optim.Adam(groups, settings.rate, (0.9, 0.98), fused=True)
    schedule = Schedule(steps, 0.08, 0.7, clip=1)
    fit(
        "Pairs",
        network,
        optimiser,
        schedule,
        lambda random: batches.draw(count, settings.variation, random),
        loss,
        run,
        (batches, settings),
    )
    return holef


def fit_head(network: Any, batches: Batches, settings: Settings, run: Run) -> dict[str, Vectors]:
    """What `placed` needs, from some of the photos and a sketch of each."""
    wanted = AVERAGED if settings.pretrained or settings.whitening else 2  # or else it needs only their shape
    rows = range(0, len(batches.photos), -(-len(batches.photos) // wanted))
    sketches = features_of(
        network, [batches.sketches[row][0].drawing for row in rows], settings.framing.sketch, run.device
    )
    photos = features_of(network, [batches.photos[row] for row in rows], np.asarray, run.device)
    means = [side.mean(axis=0) * np.float32(settings.pretrained) for side in (sketches, photos)]
    _, spreads, axes = np.linalg.svd(unit(sketches - means[0]) - unit(photos - means[1]), full_matrices=False)
    shrinking = 1 - (1 + settings.whitening * spreads**2 / (np.mean(spreads**2) + 1e-12)) ** -0.5
    kept = WHITENED if settings.whitening else 0
    return {"sketch.mean": means[0], "photo.mean": means[1], "axes": axes[:kept], "shrinking": shrinking[:kept]}


def pair_model(name: str, network: Any, batches: Batches, settings: Settings, run: Run) -> PairModel:
    fit_pairs(network, batches, settings, run)
    head = fit_head(network, batches, settings, run)
    return PairModel(name=name, network=exported(network, settings.framing.size), framing=settings.framing, head=head)
