"""SigLIP with a tower that is fine-tuned on sketches: the shipped model, and what the default recipe makes of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sszsl.encoders.adapter import Adapter
from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.devices import encoder_on
from sszsl.encoders.siglip import Siglip
from sszsl.models import fusion, handicaps
from sszsl.models.base import LabelModel, Tensors, prefixed, under
from sszsl.models.examples import Examples
from sszsl.models.features import Framed, Vectors, framed, framed_photo, framed_scene, unit
from sszsl.models.head import Head
from sszsl.models.text_cache import label_features, text_features
from sszsl.sketch import Sketch, read_sketch

# Up to the first detail a drawing goes to the fine-tuned tower. From the second it goes to the frozen one, which has
# forgotten nothing about scenes. Between them it is a blend, so that its vector never jumps.
SCENE_DETAIL = 7.0, 8.0

type Placing = Callable[[str, Framed, Vectors, Vectors], Vectors]


class Look(NamedTuple):
    role: str  # a kind of picture, or "scene"
    weight: float
    framed: Framed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TunedModel(LabelModel):
    kind = "siglip"
    encoder: Siglip  # frozen
    sketch_encoder: Siglip
    head: Head
    trained_handicap: float  # offsets the pull that training gave its labels
    taught_labels: frozenset[str] = frozenset()  # those whose hints hold sketches too, which pull harder
    known: Mapping[str, int]  # rows of the next two, by label text
    names: Vectors
    hints: Vectors  # what descriptions and pictures add to a name

    @property
    def dimensions(self) -> int:
        return len(self.head.tensors["branch"])

    @property
    def match_dimensions(self) -> int:
        return int(self.head.tensors["match_axes"].shape[1] + self.head.tensors["sketch.layout_bias"].size)

    @property
    def batch(self) -> int:
        return self.encoder.batch

    @property
    def checkpoint(self) -> Checkpoint:
        return self.encoder.checkpoint

    def on(self, device: str) -> TunedModel:
        frozen, tuned = (encoder_on(encoder.checkpoint, device) for encoder in (self.encoder, self.sketch_encoder))
        return replace(self, encoder=frozen, sketch_encoder=tuned, device=device)

    def view(self, kind: str, item: Sketch, *, paths: bool, name: str) -> list[Look]:
        if kind != "sketch":
            return [Look(kind, 1, framed_photo(item, paths=paths, name=name))]
        drawing = read_sketch(item, paths=paths, name=name)
        share = float(np.interp(drawing.detail, SCENE_DETAIL, (0, 1)))
        ways = ("sketch", 1 - share, framed), ("scene", share, framed_scene)
        return [Look(role, weight, frame(drawing)) for role, weight, frame in ways if weight]

    def _blended(self, views: Sequence[list[Look]], threads: int, *heads: Placing) -> list[Vectors]:
        """What each of `heads` makes of each view, from one pass of the encoders."""
        sums: list[list[Any]] = [[0] * len(views) for _ in heads]
        for role in dict.fromkeys(look.role for view in views for look in view):
            looks = {row: look for row, view in enumerate(views) for look in view if look.role == role}
            encoder = self.sketch_encoder if role == "sketch" else self.encoder
            found = encoder.pictures([look.framed.patches for look in looks.values()], threads)
            for (row, look), features in zip(looks.items(), found, strict=True):
                for rows, head in zip(sums, heads, strict=True):
                    rows[row] += look.weight * head(role, look.framed, *features)
        return [unit(np.array(rows)) for rows in sums]

    def vectors(self, kind: str, views: Sequence[list[Look]], threads: int) -> Vectors:
        return self._blended(views, threads, self.head.content)[0]

    def match_vectors(self, kind: str, views: Sequence[list[Look]], threads: int) -> Vectors:
        return self._blended(views, threads, self.head.match)[0]

    def both_vectors(self, sketch: list[Look], threads: int) -> tuple[Vectors, Vectors]:
        """What `vectors` and `match_vectors` give for a sketch."""
        (content,), (match,) = self._blended([sketch], threads, self.head.content, self.head.match)
        return content, match

    def example_vectors(self, kind: str, views: Sequence[Any], threads: int) -> Vectors:
        if kind == "text":
            return self.head.place(kind, text_features(self.encoder, views, threads))
        return self.head.upright(self.vectors(kind, views, threads))

    def name_parts(self, texts: Sequence[str], threads: int) -> tuple[Vectors, Vectors]:
        """Names and hints. The text encoder loads only if a label is neither known nor cached."""
        rows = [self.known.get(text, -1) for text in texts]
        names, hints = self.names[rows], self.hints[rows]
        if new := [at for at, row in enumerate(rows) if row < 0]:
            names[new] = self.head.place("label", label_features(self.encoder, [texts[at] for at in new], threads))
            hints[new] = fusion.borrowed(names[new], self.names, self.hints)
        return names, hints

    def label_vectors(self, texts: Sequence[str], threads: int) -> Vectors:
        semantic = np.add(*self.name_parts(texts, threads))
        reaches = [fusion.reach(fusion.HALF["sketch"] * (text in self.taught_labels)) for text in texts]
        return self._fair(texts, semantic, self.head.visual(semantic), reaches)

    def _fair(self, texts: Sequence[str], semantic: Vectors, classes: Vectors, reaches: list[float]) -> Vectors:
        shrunk = classes * np.array(reaches, np.float32)[:, None]
        trained = [self.trained_handicap * (text in self.trained_labels) for text in texts]
        handicap = handicaps.of_hubs(shrunk, self.head.upright(self.sample_sketches))
        handicap += np.maximum(trained, handicaps.of_places(semantic))  # "house" is both, and pays once
        return self.head.leaning(classes, handicap, reaches)

    def named(self, text: str, threads: int) -> Examples:
        name, hint = self.name_parts([text], threads)
        return Examples().plus({"label": name + hint})

    def fused(self, text: str, examples: Examples) -> Vectors:
        sketches = examples.counts.get("sketch", 0) + fusion.HALF["sketch"] * (text in self.taught_labels)
        vector = fusion.fuse(self.head, examples)
        return np.asarray(self._fair([text], examples.sums["label"][None], vector[None], [fusion.reach(sketches)])[0])

    def parts(self) -> tuple[dict[str, Any], Tensors]:
        """As float16, whose rounding is far below the encoder's own."""
        (about, tensors), adapter = super().parts(), self.sketch_encoder.checkpoint.adapter
        assert adapter
        own = {**adapter.tensors, **prefixed("head.", self.head.tensors), "names": self.names, "hints": self.hints}
        about |= {
            "trained_handicap": self.trained_handicap,
            "taught": sorted(self.taught_labels),
            "known": list(self.known),
        }
        return about, {**tensors, **{name: tensor.astype(np.float16, copy=False) for name, tensor in own.items()}}

    @classmethod
    def from_parts(
        cls, about: Mapping[str, Any], tensors: Tensors, checkpoint: Checkpoint, **identity: Any
    ) -> TunedModel:
        adapter = Adapter({name: tensor for name, tensor in tensors.items() if name.startswith("vision_model.")})
        return cls(
            **identity,
            **cls._label_fields(about, tensors),
            encoder=Siglip(checkpoint),
            sketch_encoder=Siglip(replace(checkpoint, adapter=adapter)),
            head=Head({name: tensor.astype(np.float32) for name, tensor in under("head.", tensors).items()}),
            trained_handicap=about["trained_handicap"],
            taught_labels=frozenset(about["taught"]),
            known={text: row for row, text in enumerate(about["known"])},
            names=tensors["names"].astype(np.float32),
            hints=tensors["hints"].astype(np.float32),
        )
