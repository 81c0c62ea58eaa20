"""The sketch tower while it learns, with low-rank updates (LoRA, Hu et al. 2021)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from sszsl.encoders.adapter import Adapter
from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.patches import Patches
from sszsl.encoders.siglip import Siglip
from sszsl.encoders.siglip_torch import Padded, Tower
from sszsl.models.features import Framed, Vectors, picture_features
from sszsl.training.loop import Schedule, fit, has_bfloat16
from sszsl.training.run import Run
from sszsl.training.tuning.batches import Batches, with_blanks

ADAPTED = ("q_proj.weight", "k_proj.weight", "v_proj.weight", "attn.out_proj.weight", "fc1.weight", "fc2.weight")
SMOOTHING = 0.05
MATCH_SHARPNESS = 20.0


@dataclass(frozen=True)
class Settings:
    steps: int
    rate: float
    sharpness: float  # of the logits, for a sketch's vector of usual length
    distillation: tuple[float, float]  # its weight on single drawings, and on all others
    matching: float = 0  # the weight of finding each sketch's photo


def new_adapter(checkpoint: Checkpoint, rank: int, seed: int) -> Adapter:
    """One that changes nothing yet."""
    random, tensors = np.random.default_rng(seed), {}
    for name in checkpoint.names("vision_model."):
        if "norm" in name or "position_embedding" in name:
            tensors[name] = checkpoint.tensor(name)
        elif name.endswith(ADAPTED):
            outputs, inputs = checkpoint.tensor(name).shape
            tensors[f"{name}.down"] = random.standard_normal((rank, inputs), np.float32) / np.float32(inputs**0.5)
            tensors[f"{name}.up"] = np.zeros((outputs, rank), np.float32)
    return Adapter({name: tensor.astype(np.float16) for name, tensor in tensors.items()})


def _finding(cosines: Any) -> Any:
    """Each side is to pick its partner out of the other (InfoNCE)."""
    rows = torch.arange(len(cosines), device=cosines.device)
    return sum(functional.cross_entropy(MATCH_SHARPNESS * side, rows) for side in (cosines, cosines.T)) / 2


def _teacher(tower: Tower, checkpoint: Checkpoint) -> Callable[[Padded], Any]:
    """Unit features from a tower that does not learn. On a CPU, the int8 one is three times as fast."""
    encoder, changes = Siglip(checkpoint), _on(tower.device, checkpoint.adapter.tensors if checkpoint.adapter else {})

    def features(pictures: Padded) -> Any:
        if tower.device != "cpu":
            with torch.no_grad():
                return functional.normalize(tower(pictures, changes)[0])
        views = [
            Framed(Patches(pixels[places >= 0].numpy(), places[places >= 0].numpy()))
            for pixels, places in zip(*pictures, strict=True)
        ]
        return torch.from_numpy(picture_features(encoder, views, torch.get_num_threads()))

    return features


def _on(device: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in arrays.items()}


def fine_tune(
    start: Adapter,
    teacher: Checkpoint,
    means: Mapping[str, Vectors],
    labels: Vectors,
    batches: Batches,
    settings: Settings,
    run: Run,
) -> Adapter:
    """Sketches learn to point at fixed `labels` and at their photos, while they keep what `teacher` makes of them.

    `means` has "photo.mean" if there are photos, and "sketch.mean" if `start` is trained already.

    The logits are not normalised. That would reward dropping whatever the training labels do not span, which is what
    new labels need.
    """
    tower = Tower(
        replace(teacher, adapter=None), run.device, torch.bfloat16 if has_bfloat16(run.device) else torch.float32
    )
    taught, fixed, learning = (
        _teacher(tower, teacher),
        _on(run.device, {"labels": labels, **means}),
        _on(run.device, start.tensors),
    )
    with torch.no_grad():
        first = functional.normalize(tower(batches(np.random.default_rng(run.seed))["sketches"], learning)[0])
    learning["mean"] = fixed.get("sketch.mean", first.mean(0)).clone()
    learning["log_sharpness"] = (settings.sharpness / (first - learning["mean"]).norm(dim=1).mean()).log()
    parameters = torch.nn.ParameterList(learning.values())
    own, singles = dict(zip(learning, parameters, strict=True)), batches.mix.singles

    def centred(features: Any) -> Any:
        """A tower that has no mean yet takes the batch's, and its teacher takes its own."""
        return functional.normalize(features - fixed.get("sketch.mean", features.mean(0)))

    def loss(batch: dict[str, Any]) -> Any:
        features, shares = functional.normalize(tower(batch["sketches"], own)[0]), batch["shares"].to(run.device)
        logits = own["log_sharpness"].exp() * (features[: len(shares)] - own["mean"]) @ fixed["labels"].T
        total = functional.cross_entropy(logits, shares, label_smoothing=SMOOTHING)
        for weight, rows in zip(settings.distillation, (slice(singles), slice(singles, None)), strict=True):
            if weight and len(features[rows]) > 1:
                pixels, places = (part[rows] for part in batch["sketches"])
                wanted = taught((pixels, places) if teacher.adapter else with_blanks(pixels, places))
                total += weight * (1 - (centred(features[rows]) * centred(wanted)).sum(1)).mean()
        if settings.matching:
            photos = functional.normalize(taught(batch["photos"]) - fixed["photo.mean"])
            total += settings.matching * _finding(centred(features)[-len(photos) :] @ photos.T)
        return total

    optimiser = torch.optim.Adam(parameters, settings.rate, (0.9, 0.98), fused=True)
    inputs = (labels, means, batches, settings, Siglip(teacher).key)
    fit("Sketch tower", parameters, optimiser, Schedule(settings.steps, 0.05, 0.6, clip=1), batches, loss, run, inputs)
    return Adapter({name: own[name].detach().half().cpu().numpy() for name in start.tensors})
