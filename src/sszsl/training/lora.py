"""Fine-tunes the image tower at a lower resolution, with low-rank updates (LoRA, Hu et al. 2021)."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from tqdm import tqdm

from sszsl import cache
from sszsl.encoders.adapter import POSITIONS, Adapter
from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.devices import gpu_obstacle
from sszsl.encoders.siglip import NATIVE_SIZE, PATCH
from sszsl.encoders.siglip_torch import load_tower, pooled
from sszsl.models.features import Vectors

RANK, GAIN = 8, 2.0
ADAPTED = ("q_proj", "v_proj", "attn.out_proj", "fc1", "fc2")
RATE, WARM_STEPS, COOLING = 4e-4, 25, 0.4  # the rate falls to 0 over the last share `COOLING` of the steps
SHARPNESS, SMOOTHING = 22.0, 0.05  # of the logits at first, and of their targets
STEPS_TO_CENTRE, STEPS_TO_SAVE = 8, 25  # the final mean takes three times as many batches as the first

Batch = tuple[NDArray[np.uint8], Vectors]  # pictures, and each one's share of each label


def resized(checkpoint: Checkpoint, size: int) -> Checkpoint:
    """The checkpoint with its grid of positions interpolated for pictures of another size."""
    side = NATIVE_SIZE // PATCH
    grid = torch.from_numpy(checkpoint.tensor(POSITIONS)).T.reshape(1, -1, side, side)
    table = functional.interpolate(grid, size // PATCH, mode="bicubic")[0].flatten(1).T
    return replace(checkpoint, adapter=Adapter({POSITIONS: table.half().numpy()}))


class Student:
    """A tower whose vectors, less `mean`, learn to point at fixed label vectors."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.device, self.tower = device, load_tower(checkpoint).requires_grad_(False).to(device)
        self.tensors: dict[str, Any] = {}  # those that train, by their names in an adapter
        random = torch.Generator().manual_seed(0)
        for name, layer in self.tower.named_modules():
            name = "vision_model." + name.removeprefix("vision_model.")
            if isinstance(layer, torch.nn.LayerNorm | torch.nn.Embedding):
                self.tensors.update(layer.named_parameters(name))
            elif name.endswith(ADAPTED):
                outputs, inputs = layer.weight.shape
                down = (torch.randn(RANK, inputs, generator=random) / (3 * inputs) ** 0.5).to(device)
                up = torch.zeros(outputs, RANK, device=device)
                self.tensors |= {f"{name}.weight.down": down, f"{name}.weight.up": up}
                layer.register_forward_hook(_adding(down, up))
        self.mean = torch.zeros(self.tower.config.hidden_size, device=device)
        self.log_sharpness = torch.zeros((), device=device)
        self.state = [tensor.requires_grad_() for tensor in (*self.tensors.values(), self.mean, self.log_sharpness)]

    def vectors(self, pictures: NDArray[np.uint8]) -> Any:
        return functional.normalize(pooled(self.tower, pictures)) - self.mean

    def centre(self, pictures: list[NDArray[np.uint8]]) -> None:
        with torch.no_grad():
            found = torch.cat([self.vectors(part) for part in pictures])
            self.mean += found.mean(0)
            self.log_sharpness.copy_((SHARPNESS / (found - found.mean(0)).norm(dim=1).mean()).log())

    def adapter(self) -> Adapter:
        gained = {name: tensor * GAIN if name.endswith(".up") else tensor for name, tensor in self.tensors.items()}
        return Adapter({name: tensor.detach().half().cpu().numpy() for name, tensor in gained.items()})


def _adding(down: Any, up: Any) -> Callable[[Any, Any, Any], Any]:
    return lambda _, inputs, output: output + inputs[0] @ (GAIN * down).T @ up.T


def fine_tune(
    start: Checkpoint, labels: Vectors, batch: Callable[[int], Batch], steps: int, name: str
) -> tuple[Adapter, Vectors]:
    """The adapter and the mean, after cross-entropy against `labels`. A run of the same `name` resumes.

    The logits are not normalised. That would reward dropping whatever the training labels do not span, which is what
    new labels need.
    """
    student = Student(start, "cpu" if gpu_obstacle() else "cuda")
    targets = torch.from_numpy(labels).to(student.device)
    optimiser = torch.optim.Adam(student.state, RATE, (0.9, 0.98))
    done = 0
    if (path := cache.folder() / f"{name}.pt").exists():
        done, state, moments = torch.load(path, student.device, weights_only=True)
        optimiser.load_state_dict(moments)
        for tensor, saved in zip(student.state, state, strict=True):
            tensor.data.copy_(saved)
    else:
        student.centre([batch(step)[0] for step in range(STEPS_TO_CENTRE)])

    for step in (bar := tqdm(range(done, steps), "Fine-tuning", initial=done, total=steps, disable=None)):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / WARM_STEPS, 1, (steps - step) / (COOLING * steps))
        pictures, shares = batch(step)
        logits = student.log_sharpness.exp() * student.vectors(pictures) @ targets.T
        loss = functional.cross_entropy(logits, torch.tensor(shares, device=student.device), label_smoothing=SMOOTHING)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(student.state, 1.0)
        optimiser.step()
        bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % STEPS_TO_SAVE == 0 or step + 1 == steps:
            torch.save(
                (step + 1, [tensor.data for tensor in student.state], optimiser.state_dict()), file := io.BytesIO()
            )
            cache.store(path.name, file.getvalue())
    # The learned mean drifts where no training label looks, which would make all sketches resemble each other.
    student.centre([batch(steps + step)[0] for step in range(3 * STEPS_TO_CENTRE)])
    return student.adapter(), student.mean.detach().cpu().numpy()
