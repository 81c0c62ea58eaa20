"""The image tower in torch, for a GPU. Texts stay with the int8 tower, so that a label has one vector everywhere."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import SiglipVisionConfig, SiglipVisionModel

from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.siglip import Siglip


class TorchSiglip(Siglip):
    batch = 64

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        super().__init__(checkpoint)
        self.device = device

    def pictures(self, pixels: NDArray[np.uint8], threads: int) -> NDArray[np.float32]:
        tower = _tower_on(self.checkpoint, self.device)
        with torch.inference_mode():
            return np.asarray(pooled(tower, pixels).float().cpu())


def load_tower(checkpoint: Checkpoint) -> Any:
    checkpoint.verify()
    weights = {name: torch.from_numpy(checkpoint.tensor(name)) for name in checkpoint.names("vision_model")}
    config = SiglipVisionConfig(image_size=Siglip(checkpoint).size)  # The defaults are those of the base model.
    return SiglipVisionModel.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)


def pooled(tower: Any, pixels: NDArray[np.uint8]) -> Any:
    batch = torch.tensor(pixels, device=tower.device).reshape(*pixels.shape[:3], -1).permute(0, 3, 1, 2)
    return tower((batch / 127.5 - 1).to(tower.dtype).expand(-1, 3, -1, -1)).pooler_output


@lru_cache(maxsize=4)
def _tower_on(checkpoint: Checkpoint, device: str) -> Any:
    return load_tower(checkpoint).to(device, torch.float32 if device == "cpu" else torch.float16)
