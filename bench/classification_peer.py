"""The same encoder through transformers, at 224 px in float32."""

import functools
from itertools import batched

import numpy as np
import torch
from PIL import Image, ImageDraw
from timing import stored
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor

from sszsl.encoders.hub import prepare_hub

REPOSITORY = "google/siglip2-base-patch16-224"
PROMPTS = ("a doodle of a {}.", "a sketch of a {}.", "a simple line drawing of a {}.")


def picture(sketch):
    """A file as it is, or strokes centred on 80% of the canvas, 4 px wide and smoothed."""
    if not isinstance(sketch, list):
        return Image.open(sketch).convert("RGB")
    strokes = [np.array(stroke, float).T for stroke in sketch]
    low, high = np.vstack(strokes).min(axis=0), np.vstack(strokes).max(axis=0)
    image = Image.new("RGB", (448, 448), "white")
    for stroke in strokes:
        points = (stroke - (low + high) / 2) * (0.8 * 448 / max((high - low).max(), 1)) + 224
        ImageDraw.Draw(image).line(points.ravel().tolist(), "black", 8, "curve")
    return image.reduce(2)


class Peer:
    def __init__(self, labels=()):
        prepare_hub()
        self.model = AutoModel.from_pretrained(REPOSITORY, dtype=torch.float32)
        self.processor = AutoProcessor.from_pretrained(REPOSITORY)
        self.labels = list(labels)
        self.vectors = self.label_vectors(self.labels) if labels else None

    @torch.inference_mode()
    def label_vectors(self, labels, prompts=PROMPTS):
        texts, parts = [prompt.format(label.lower()) for label in labels for prompt in prompts], []
        for batch in batched(texts, 16, strict=False):
            tokens = self.processor(text=list(batch), padding="max_length", max_length=64, return_tensors="pt")
            parts.append(normalize(self.model.text_model(**tokens).pooler_output))
        return normalize(torch.cat(parts).unflatten(0, (len(labels), -1)).mean(1))

    @torch.inference_mode()
    def picture_vectors(self, pictures):
        parts = []
        for batch in batched(pictures, 16, strict=False):
            pixels = self.processor(images=[picture(one) for one in batch], return_tensors="pt")
            parts.append(normalize(self.model.vision_model(**pixels).pooler_output))
        return torch.cat(parts)

    def classify_many(self, sketches, k=5):
        best = (self.picture_vectors(sketches) @ self.vectors.T).topk(k).indices
        return [[self.labels[i] for i in row] for row in best.tolist()]


@functools.cache
def shared():
    return Peer()


def label_vectors(labels):
    return stored(("peer labels", labels), lambda: shared().label_vectors(labels).numpy())


def picture_vectors(pictures):
    return stored(("peer pictures", pictures), lambda: shared().picture_vectors(pictures).numpy())
