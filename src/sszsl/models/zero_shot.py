"""The zero-shot paper's model: a visual branch, and a semantic branch on up to four modalities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sszsl.encoders.checkpoint import Checkpoint
from sszsl.encoders.exported import Exported
from sszsl.encoders.siglip import Siglip
from sszsl.errors import SketchError
from sszsl.models.base import LabelModel, Tensors, View, prefixed, under
from sszsl.models.examples import Examples
from sszsl.models.features import Vectors, framed_photo, picture_features, render
from sszsl.models.text_cache import label_features, text_features
from sszsl.semantic import branch
from sszsl.semantic.words import Words, word_vector
from sszsl.sketch import Sketch, is_single, read_sketch

HALF = 2  # this many sketches of a class weigh as much as all that describes it


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ZeroShotModel(LabelModel):
    kind = "zero-shot"
    network: Exported | None  # None where the caller brings features
    weights: Mapping[str, Vectors]  # of the semantic branch
    described: Mapping[str, Mapping[str, Vectors]]  # by modality, and then by label text
    words: Words
    encoder: Siglip  # frozen; it reads the modalities in `encoded`
    encoded: tuple[str, ...]
    names_describe: bool  # whether a class's name stands in for its description

    @property
    def dimensions(self) -> int:
        return len(self.weights["s2v.bias" if "s2v.bias" in self.weights else "v2s.bias"])

    @property
    def match_dimensions(self) -> int:
        return 0

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.encoder.checkpoint if self.encoded else None

    def is_single(self, items: object) -> bool:
        return is_single(items) if self.network else getattr(items, "ndim", 0) == 1

    def view(self, kind: str, item: Sketch, *, paths: bool, name: str) -> View:
        if kind != "sketch":
            return framed_photo(item, paths=paths, name=name)
        if self.network:
            return render(read_sketch(item, paths=paths, name=name), self.network.size)
        shape = self.weights["visual.floor"].shape
        features = np.asarray(item.detach().cpu().float() if hasattr(item, "detach") else item)
        if features.shape != shape or features.dtype.kind not in "buif" or not np.isfinite(features).all():
            raise SketchError(f"{name} must be {shape[0]} finite numbers: {self.name} was trained on features.")
        return features.astype(np.float32)

    def vectors(self, kind: str, views: Sequence[View], threads: int) -> Vectors:
        if kind != "sketch":
            raise ValueError(f"{self.name} names sketches, and has no vectors for photos. Train on pairs for those.")
        features = [self.network(view, threads) for view in views] if self.network else views
        return np.array([branch.sketch_side(self.weights, one) for one in features], np.float32)

    def example_vectors(self, kind: str, views: Sequence[View], threads: int) -> Vectors:
        if kind == "sketch":
            return self.vectors(kind, views, threads)
        if kind not in self.encoded:
            raise ValueError(f"{self.name} was trained with no {kind} files, so it cannot learn from a {kind}.")
        return (text_features if kind == "text" else picture_features)(self.encoder, views, threads)

    def named(self, text: str, threads: int) -> Examples:
        found = {kind: known[text] for kind, known in self.described.items() if text in known}
        if not found and (vector := word_vector(self.words, text)) is not None:
            found["word"] = vector
        if not found and self.names_describe:
            found["text"] = label_features(self.encoder, [text], threads)[0]
        return Examples().plus({kind: vector[None] for kind, vector in found.items()})

    def label_vectors(self, texts: Sequence[str], threads: int) -> Vectors:
        if self.names_describe:  # in batches, into the cache
            label_features(self.encoder, [text for text in texts if text not in self.described["text"]], threads)
        vectors = [self.fused(text, self.named(text, threads)) for text in texts]
        return np.array(vectors, np.float32).reshape(-1, self.dimensions)

    def fused(self, text: str, examples: Examples) -> Vectors:
        means = {kind: examples.mean(kind) for kind in self.described if kind in examples.sums}
        if not means and "sketch" in examples.sums:
            return examples.mean("sketch")
        if not means:
            raise ValueError(
                f"{self.name} knows nothing of {text!r}: it has no word vector, description or picture for it. "
                "Teach it with Classifier.add, or name it in `unseen` when you train."
            )
        shares = branch.shares_of(dict.fromkeys(means, 1), len(self.described))
        vector = branch.class_side(self.weights, branch.augmented(self.weights, means, shares))
        count = examples.counts.get("sketch", 0)
        return np.asarray(vector + (examples.sums.get("sketch", 0) - count * vector) / (count + HALF), np.float32)

    def parts(self) -> tuple[dict[str, Any], Tensors]:
        about, tensors = super().parts()
        about |= {
            "network": self.network and {"graph": self.network.graph, "size": self.network.size},
            "described": {kind: list(known) for kind, known in self.described.items()},
            "words": list(self.words),
            "encoded": list(self.encoded),
            "names_describe": self.names_describe,
        }
        return about, {
            **tensors,
            **prefixed("network.", self.network.weights if self.network else {}),
            **prefixed("branch.", self.weights),
            **{f"described.{kind}": np.array(list(known.values())) for kind, known in self.described.items()},
            "words": np.array(list(self.words.values()), np.float16),
        }

    @classmethod
    def from_parts(
        cls, about: Mapping[str, Any], tensors: Tensors, checkpoint: Checkpoint, **identity: Any
    ) -> ZeroShotModel:
        network, described = about["network"], about["described"].items()
        return cls(
            **identity,
            **cls._label_fields(about, tensors),
            network=network and Exported(network["graph"], under("network.", tensors), network["size"]),
            weights=under("branch.", tensors),
            described={kind: dict(zip(texts, tensors[f"described.{kind}"], strict=True)) for kind, texts in described},
            words=dict(zip(about["words"], tensors["words"], strict=True)),
            encoder=Siglip(checkpoint),
            encoded=tuple(about["encoded"]),
            names_describe=about["names_describe"],
        )
