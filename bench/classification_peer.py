"""The same encoder through transformers, at 224 px in float32."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from transformers import AutoModel, AutoProcessor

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
    @torch.inference_mode()
    def __init__(self, labels):
        self.labels = list(labels)
        self.model = AutoModel.from_pretrained(REPOSITORY, dtype=torch.float32)
        self.processor = AutoProcessor.from_pretrained(REPOSITORY)
        vectors = []
        for label in self.labels:
            texts = [prompt.format(label.lower()) for prompt in PROMPTS]
            tokens = self.processor(text=texts, padding="max_length", max_length=64, return_tensors="pt")
            vectors.append(torch.nn.functional.normalize(self.model.text_model(**tokens).pooler_output).mean(0))
        self.vectors = torch.nn.functional.normalize(torch.stack(vectors))

    @torch.inference_mode()
    def classify_many(self, sketches, k=5):
        results = []
        for start in range(0, len(sketches), 16):
            pixels = self.processor(images=[picture(s) for s in sketches[start : start + 16]], return_tensors="pt")
            scores = self.model.vision_model(**pixels).pooler_output @ self.vectors.T
            results += [[self.labels[i] for i in row] for row in scores.topk(k).indices.tolist()]
        return results
