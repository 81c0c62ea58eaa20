"""The image tower in torch, for training and for a GPU.

Texts stay with the int8 tower, so that a label has one vector everywhere.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from sszsl.encoders.checkpoint import EPSILON, HEAD_WIDTH, Checkpoint
from sszsl.encoders.patches import PATCH, Patches
from sszsl.encoders.siglip import Floats, Siglip

PREFIX = "vision_model."
Padded = tuple[Any, Any]  # pixels (n, tokens, channels, 256), and places (n, tokens), which are -1 past a picture's end


class TorchSiglip(Siglip):
    batch = 64

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        super().__init__(checkpoint)
        self.device = device

    def pictures(self, pictures: Sequence[Patches], threads: int) -> list[tuple[Floats, Floats]]:
        with torch.inference_mode():
            outputs = _tower_on(self.checkpoint, self.device)(padded(pictures))
            pooled, tokens = (output.cpu().float().numpy() for output in outputs)
        return [(pooled[row], tokens[row, : len(picture.places)]) for row, picture in enumerate(pictures)]


def padded(pictures: Sequence[Patches]) -> Padded:
    longest, channels = (max(picture.pixels.shape[axis] for picture in pictures) for axis in (0, 1))
    pixels = np.zeros((len(pictures), longest, channels, PATCH * PATCH), np.uint8)
    places = np.full((len(pictures), longest), -1)
    for row, picture in enumerate(pictures):
        pixels[row, : len(picture.places)], places[row, : len(picture.places)] = picture
    return torch.from_numpy(pixels), torch.from_numpy(places)


class Tower:
    """Unlike transformers' own, it reads any subset of a picture's patches."""

    def __init__(self, checkpoint: Checkpoint, device: str, dtype: Any) -> None:
        checkpoint.verify()
        self.device, self.dtype, self.depth = device, dtype, checkpoint.depth(PREFIX)
        tensors = {name: torch.from_numpy(checkpoint.tensor(name)) for name in checkpoint.names(PREFIX)}
        self.weights = {name: tensor.to(device, dtype if tensor.ndim > 1 else None) for name, tensor in tensors.items()}

    def __call__(self, pictures: Padded, changes: Mapping[str, Any] | None = None) -> tuple[Any, Any]:
        """Features (n, width) and those of the patches (n, tokens, width). `changes` are named as in an `Adapter`."""
        weights = {**self.weights, **(changes or {})}

        def get(name: str) -> Any:
            return weights[PREFIX + name].to(self.dtype)

        def dense(x: Any, name: str) -> Any:
            y = functional.linear(x, get(f"{name}.weight").flatten(1), get(f"{name}.bias"))
            if f"{PREFIX}{name}.weight.up" in weights:
                update = x.flatten(0, -2) @ get(f"{name}.weight.down").T, get(f"{name}.weight.up").T
                y = torch.addmm(y.flatten(0, -2), *update).view(y.shape)
            return y

        def norm(x: Any, name: str) -> Any:
            gain, bias = (weights[f"{PREFIX}{name}.{part}"] for part in ("weight", "bias"))
            return functional.layer_norm(x, gain.shape, gain, bias, EPSILON).to(self.dtype)

        def mlp(x: Any, name: str) -> Any:
            return dense(functional.gelu(dense(x, f"{name}.fc1"), approximate="tanh"), f"{name}.fc2")

        def attend(*parts: Any) -> Any:
            dtype = torch.float32 if self.device == "cpu" else self.dtype  # Its CPU kernel is slow in bfloat16.
            heads = (part.to(dtype).unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2) for part in parts)
            return functional.scaled_dot_product_attention(*heads, present).transpose(1, 2).flatten(2).to(self.dtype)

        # Only attention sees the padding. Between, all pictures' patches lie in one matrix.
        real = pictures[1] >= 0
        whole, shape = bool(real.all()), real.shape
        present: Any = None if whole else real[:, None, None].to(self.device)
        slots, sources = real.flatten().nonzero()[:, 0].to(self.device), (real.flatten().cumsum(0) - 1).to(self.device)

        def pack(x: Any) -> Any:
            return x.flatten(0, 1) if whole else _Rows.apply(x.flatten(0, 1), slots, sources, present.view(-1, 1))

        def unpack(x: Any) -> Any:
            return (x if whole else _Rows.apply(x, sources, slots, None)).unflatten(0, shape)

        pixels, places = (part.to(self.device).flatten(0, 1)[slots] for part in pictures)
        x = (pixels / 127.5 - 1).to(self.dtype).expand(-1, 3, -1).flatten(1)
        positions = functional.embedding(places, get("embeddings.position_embedding.weight"))
        x = dense(x, "embeddings.patch_embedding").float() + positions
        for layer in (f"encoder.layers.{number}" for number in range(self.depth)):
            h = norm(x, f"{layer}.layer_norm1")
            h = pack(attend(*(unpack(dense(h, f"{layer}.self_attn.{part}_proj")) for part in "qkv")))
            x = x + dense(h, f"{layer}.self_attn.out_proj")
            x = x + mlp(norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
        tokens = unpack(norm(x, "post_layernorm"))

        inputs = (get("head.probe").expand(len(tokens), -1, -1), tokens, tokens)
        projections = (get(f"head.attention.in_proj_{part}").chunk(3) for part in ("weight", "bias"))
        parts = (functional.linear(*part) for part in zip(inputs, *projections, strict=True))
        x = dense(attend(*parts), "head.attention.out_proj")[:, 0].float()
        return x + mlp(norm(x, "head.layernorm"), "head.mlp"), tokens


class _Rows(torch.autograd.Function):  # type: ignore[misc]
    """`x[rows]`, whose gradient is `gradient[back] * kept`: padding gets none, so nothing needs to be summed."""

    @staticmethod
    def forward(context: Any, x: Any, rows: Any, back: Any, kept: Any) -> Any:
        context.back, context.kept = back, kept
        return x.index_select(0, rows)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        gathered = gradient.index_select(0, context.back)
        return gathered if context.kept is None else gathered * context.kept, None, None, None


@lru_cache(maxsize=4)
def _tower_on(checkpoint: Checkpoint, device: str) -> Tower:
    return Tower(checkpoint, device, torch.float32 if device == "cpu" else torch.float16)
