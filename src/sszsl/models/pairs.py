"""A network that was trained on sketch-photo pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.exported import Exported
from sszsl.models.base import Model, Tensors, prefixed, under
from sszsl.models.features import Vectors, product, unit
from sszsl.sketch import Drawing, Sketch, read_picture, read_sketch
from sszsl.sketch.edges import edge_map
from sszsl.sketch.picture import trimmed

EDGE_SIZE = 256


@dataclass(frozen=True)
class Framing:
    """Puts a sketch and the subject of its photo in the same place."""

    size: int
    fill: float
    pen: float
    stretch: float  # toward a square, from 0 to 1; people misjudge proportions
    edges: bool  # whether photos enter as edge maps

    def _sides(self, width: float, height: float) -> NDArray[np.float64]:
        return np.asarray((np.maximum((width, height), 1e-3) / max(width, height, 1e-3)) ** (1 - self.stretch))

    def sketch(self, drawing: Drawing) -> NDArray[np.uint8]:
        scale = self._sides(*drawing.extent) / np.maximum(drawing.extent, 1e-3)
        return Drawing(drawing.segments * scale.astype(np.float32)).render(self.size, pen=self.pen, fill=self.fill)

    def photo(self, image: Image.Image) -> NDArray[np.uint8]:
        if self.edges:
            image = image.copy()
            image.thumbnail((EDGE_SIZE, EDGE_SIZE))
            image = edge_map(image)
        subject, background = trimmed(image.convert("RGB"))
        width, height = np.ceil(self._sides(*subject.size) * self.size * self.fill).astype(int).tolist()
        page = Image.new("RGB", (self.size, self.size), background)
        corner = (self.size - width) // 2, (self.size - height) // 2
        page.paste(subject.resize((width, height), Image.Resampling.BILINEAR), corner)
        return np.asarray(page)


def placed(head: Mapping[str, Vectors], kind: str, features: Vectors) -> Vectors:
    """Centred on its side's mean, and shrunk along the axes on which sketches differ most from their own photos."""
    centred = unit(features - head[f"{kind}.mean"])
    along = np.einsum("...i,ji->...j", centred, head["axes"])
    return unit(centred - product(along * head["shrinking"], head["axes"]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairModel(Model):
    kind = "pairs"
    network: Exported
    framing: Framing
    head: Mapping[str, Vectors]

    @property
    def dimensions(self) -> int:
        return len(self.head["sketch.mean"])

    def view(self, kind: str, item: Sketch, *, paths: bool, name: str) -> NDArray[np.uint8]:
        if kind == "sketch":
            return self.framing.sketch(read_sketch(item, paths=paths, name=name))
        return self.framing.photo(read_picture(item, 2 * self.framing.size, paths=paths, name=name))

    def vectors(self, kind: str, views: Sequence[NDArray[np.uint8]], threads: int) -> Vectors:
        return placed(self.head, kind, np.array([self.network(view, threads) for view in views]))

    def parts(self) -> tuple[dict[str, Any], Tensors]:
        about = {"framing": asdict(self.framing), "network": self.network.graph}
        return about, {**prefixed("network.", self.network.weights), **prefixed("head.", self.head)}

    @classmethod
    def from_parts(
        cls, about: Mapping[str, Any], tensors: Tensors, checkpoint: Checkpoint, **identity: Any
    ) -> PairModel:
        framing = Framing(**about["framing"])
        network = Exported(about["network"], under("network.", tensors), framing.size)
        return cls(**identity, network=network, framing=framing, head=under("head.", tensors))
