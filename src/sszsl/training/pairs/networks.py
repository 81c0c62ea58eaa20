"""Networks that sketches and photos share. Each gives unit vectors."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from sszsl.encoders.hub import prepare_hub
from sszsl.training.networks import Pixels, backbone

DINO = "facebook/dinov2-small"
BLOCKS, FROZEN = 8, 4  # of its 12. The last ones keep less of the shape, and the first need not learn.


class Attention(nn.Module):  # type: ignore[misc]
    """A softmax over the places of a map (n, channels, h, w), as in Song et al. 2017."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.logits = nn.Sequential(nn.Conv2d(channels, 256, 1), nn.ReLU(), nn.Conv2d(256, 1, 1))

    def forward(self, x: Any) -> Any:
        return self.logits(x).flatten(2).softmax(2).view(-1, 1, *x.shape[2:])


class SketchANet(nn.Module):  # type: ignore[misc]
    """Takes bytes of 225 x 225."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels = Pixels((1.0,) * 3, (-1.0,) * 3)  # Paper is 0 and ink is 1.
        pool, relu = nn.MaxPool2d(3, 2), nn.ReLU()
        self.trunk = nn.Sequential(
            *(nn.Conv2d(1, 64, 15, 3), relu, pool, nn.Conv2d(64, 128, 5), relu, pool),
            *(layer for inputs in (128, 256, 256) for layer in (nn.Conv2d(inputs, 256, 3, padding=1), relu)),
            pool,
        )
        self.top = nn.Sequential(nn.Conv2d(256, 512, 7), relu, nn.Dropout(0.55), nn.Conv2d(512, 256, 1), nn.Flatten())
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.attention: Attention | None = None

    def classifying(self) -> Any:
        """All its layers, for pre-training."""
        return nn.Sequential(self.pixels, _Grey(), self.trunk, self.top, nn.ReLU(), nn.Dropout(0.55))

    def forward(self, x: Any) -> Any:
        x = self.trunk(_Grey()(self.pixels(x)))
        if self.attention is None:
            return functional.normalize(self.top(x).float())
        attended = self.attention(x) * x
        parts = self.top(x + attended), attended.sum((2, 3))
        return functional.normalize(torch.cat([functional.normalize(part.float()) for part in parts], 1))


class _Grey(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return x.mean(1, keepdim=True)


class Gridded(nn.Module):  # type: ignore[misc]
    """A pretrained encoder's patch features, under attention and pooled to a grid, which keeps the layout."""

    def __init__(self, encoder: Any, size: int, grid: int) -> None:
        super().__init__()
        self.encoder: Any
        self.pixels, self.encoder = (Pixels(), _Dino(size)) if encoder == DINO else backbone(encoder, size)[:2]
        with torch.no_grad():
            _, channels, height, width = self.eval()._map(torch.zeros(1, size, size)).shape
        self.attention = Attention(channels)
        nn.init.zeros_(self.attention.logits[-1].weight)
        down, across = (functional.adaptive_avg_pool1d(torch.eye(side), min(grid, side)) for side in (height, width))
        self.register_buffer("cells", torch.kron(down, across))

    def _map(self, x: Any) -> Any:
        x = getattr(self.encoder, "forward_features", self.encoder)(self.pixels(x))
        if x.ndim == 2:
            return x[..., None, None]
        if x.ndim == 3:  # tokens, after any that stand for no patch
            side = int(x.shape[1] ** 0.5)
            return x[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
        return x.permute(0, 3, 1, 2) if x.shape[1] == x.shape[2] != x.shape[3] else x

    def forward(self, x: Any) -> Any:
        x = self._map(x)
        attended = (self.attention(x) * x).flatten(2)
        cells = (x.flatten(2) + len(self.cells) * attended) @ self.cells / 2
        return functional.normalize(torch.cat([cells.flatten(1), attended.sum(2)], 1).float())


class _Dino(nn.Module):  # type: ignore[misc]
    """The first blocks of DINOv2, with its positions resized once."""

    def __init__(self, size: int) -> None:
        from transformers import AutoModel

        super().__init__()
        prepare_hub()
        model = AutoModel.from_pretrained(DINO)
        self.patches, self.norm = model.embeddings.patch_embeddings.projection, model.layernorm
        self.blocks = model.encoder.layer[:BLOCKS]
        with torch.no_grad():
            tokens = torch.zeros(1, (size // model.config.patch_size) ** 2 + 1, model.config.hidden_size)
            positions = model.embeddings.interpolate_pos_encoding(tokens, size, size)
        self.first = nn.Parameter(model.embeddings.cls_token.data + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].clone())
        for part in (self.patches, self.first, self.positions, self.blocks[:FROZEN]):
            part.requires_grad_(False)

    def forward(self, x: Any) -> Any:
        x = torch.cat(
            [self.first.expand(len(x), -1, -1), self.patches(x).flatten(2).transpose(1, 2) + self.positions], 1
        )
        for block in self.blocks:
            x = block(x)
        return self.norm(x)
