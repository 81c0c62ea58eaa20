"""The visual branch: a backbone that is fine-tuned as a classifier of the seen classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from sszsl.sketch import Drawing
from sszsl.training.augment import deformed, mirrored
from sszsl.training.data import Classes
from sszsl.training.loop import Random, Schedule, fast_arithmetic, fit, seeded
from sszsl.training.run import Run


@dataclass(frozen=True)
class Settings:
    epochs: float
    batch: int
    rate: float
    adam: bool  # with a rate that warms and cools; or else SGD with momentum 0.9, and a tenth off the rate each epoch


PAPER = Settings(epochs=30, batch=16, rate=1e-3, adam=False)
DEFAULT = Settings(epochs=3, batch=32, rate=3e-4, adam=True)


class Pooled(nn.Module):  # type: ignore[misc]
    """Averages a map (n, channels, h, w) or tokens (n, tokens, channels) to (n, channels)."""

    def forward(self, x: Any) -> Any:
        return x.mean((2, 3)) if x.ndim == 4 else x.mean(1) if x.ndim == 3 else x


def fit_classifier(
    network: Any, classes: Classes, picture: Callable[[Drawing], Any], settings: Settings, run: Run
) -> None:
    """Trains `network`, from bytes to features, under a linear layer that is then dropped."""
    drawings = [(drawing, number) for number, found in enumerate(classes.values()) for drawing in found]
    epoch = -(-len(drawings) // settings.batch)
    steps = int(np.ceil(settings.epochs * epoch))
    with torch.no_grad():
        width = (
            network.to(run.device)
            .eval()(torch.from_numpy(picture(drawings[0][0])[None].copy()).to(run.device))
            .shape[1]
        )
    if not steps:
        return
    with seeded(run.seed):
        whole = nn.Sequential(network, nn.Linear(width, len(classes))).to(run.device)
    learning = [parameter for parameter in whole.parameters() if parameter.requires_grad]
    if settings.adam:
        optimiser, schedule = torch.optim.Adam(learning, settings.rate, fused=True), Schedule(steps, 0.05, 0.6, clip=5)
    else:
        optimiser = torch.optim.SGD(learning, settings.rate, momentum=0.9, fused=True)
        schedule = Schedule(steps, decay=0.9, epoch=epoch)

    def batch(random: Random) -> tuple[Any, Any]:
        chosen = [drawings[at] for at in random.integers(len(drawings), size=settings.batch)]
        varied = [deformed(mirrored(drawing) if random.random() < 0.5 else drawing, random) for drawing, _ in chosen]
        return np.stack([picture(drawing) for drawing in varied]), np.array([number for _, number in chosen])

    def loss(examples: tuple[Any, Any]) -> Any:
        pixels, numbers = (part.to(run.device) for part in examples)
        with fast_arithmetic(run.device):
            return nn.functional.cross_entropy(whole(pixels), numbers)

    fit("Visual branch", whole, optimiser, schedule, batch, loss, run, (drawings, picture(drawings[0][0]), settings))
