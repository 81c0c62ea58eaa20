"""Chooses where the image encoder runs."""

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
    if not find_spec("torch"):
        return "it needs torch, which the `gpu` extra installs"
    import torch

    return None if torch.cuda.is_available() else "this build of torch finds no GPU"


def torch_device(device: str) -> str:
    """ "auto" takes a GPU if torch can use one."""
    if parse_device(device)[0] == "cpu":
        return "cpu"
    if obstacle := gpu_obstacle():
        if device == "auto":
            return "cpu"
        raise RuntimeError(f"The encoder cannot run on {device}: {obstacle}.")
    return "cuda" if device == "auto" else device


def encoder_on(checkpoint: Checkpoint, device: str) -> Siglip:
    if (chosen := torch_device(device)) == "cpu":
        return Siglip(checkpoint)
    from sszsl.encoders.siglip_torch import TorchSiglip

    return TorchSiglip(checkpoint, chosen)
