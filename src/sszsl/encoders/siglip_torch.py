"""The image tower in torch, for a GPU. Texts stay with the int8 tower, so that a label has one vector everywhere."""

from __future__ import annotations

from functools import cache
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
        tower = _tower(self.checkpoint, self.device)
        with torch.inference_mode():
            batch = torch.tensor(pixels, device=self.device).reshape(*pixels.shape[:3], -1).permute(0, 3, 1, 2)
            found = tower((batch / 127.5 - 1).to(tower.dtype).expand(-1, 3, -1, -1)).pooler_output
        return np.asarray(found.float().cpu())


@cache
def _tower(checkpoint: Checkpoint, device: str) -> Any:
    checkpoint.verify()
    weights = {name: torch.from_numpy(checkpoint.tensor(name)) for name in checkpoint.names("vision_model")}
    precision = torch.float32 if device == "cpu" else torch.float16
    # The default configuration is that of the base model at 224 px.
    return SiglipVisionModel.from_pretrained(None, config=SiglipVisionConfig(), state_dict=weights, dtype=precision).to(
        device
    )
