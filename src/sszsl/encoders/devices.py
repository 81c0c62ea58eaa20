"""Chooses where the image encoder runs."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.siglip import Siglip
from sszsl.search.arguments import parse_device

DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))  # on Linux, and under WSL


def gpu_obstacle() -> str | None:
    """What keeps the encoder off a GPU, if anything. It loads torch, which is slow, only where there is a driver."""
    if not any(path.exists() for path in DRIVER_FILES):
        return "no NVIDIA GPU was found"
    if not (find_spec("torch") and find_spec("transformers")):
        return "it needs torch and transformers, which the `gpu` extra installs"
    import torch

    return None if torch.cuda.is_available() else "this build of torch finds no GPU"


def encoder_on(checkpoint: Checkpoint, device: str) -> Siglip:
    if parse_device(device)[0] == "cpu":
        return Siglip(checkpoint)
    if obstacle := gpu_obstacle():
        if device == "auto":
            return Siglip(checkpoint)
        raise RuntimeError(f"The encoder cannot run on {device}: {obstacle}.")
    from sszsl.encoders.siglip_torch import TorchSiglip

    return TorchSiglip(checkpoint, "cuda" if device == "auto" else device)
