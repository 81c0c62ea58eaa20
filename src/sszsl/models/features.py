"""What an encoder makes of pictures and text, as unit vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders.siglip import NATIVE_SIZE, TEXT_TOKENS, Siglip
from sszsl.sketch import Drawing

Vectors = NDArray[np.float32]
PROMPTS = ("a doodle of a {}.", "a sketch of a {}.", "a simple line drawing of a {}.")
FILL = 0.85
# At 224 px, the pen is INK / detail pixels wide: bold for doodles, fine for scenes.
THINNEST, THICKEST, INK = 2.5, 4.0, 16.0


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)), np.float32)


def render(drawing: Drawing, size: int) -> NDArray[np.uint8]:
    """The picture that the encoder sees."""
    pen = max(THINNEST, INK / max(drawing.detail, INK / THICKEST))
    return drawing.render(size, pen=pen * (size / NATIVE_SIZE) ** 0.5, fill=FILL)


def picture_features(encoder: Siglip, pictures: Sequence[NDArray[np.uint8]], threads: int) -> Vectors:
    return unit(encoder.pictures(np.stack(pictures), threads))


def label_tokens(encoder: Siglip, text: str) -> list[list[int]]:
    prompts = [encoder.tokens(prompt.format(text)) for prompt in PROMPTS]
    if (excess := max(map(len, prompts)) - TEXT_TOKENS) > 0:
        raise ValueError(f"The label {text[:60]!r}... is {excess} tokens longer than the encoder reads. Shorten it.")
    return prompts


def label_features(encoder: Siglip, texts: Sequence[str], threads: int) -> Vectors:
    vectors = unit(encoder.texts([tokens for text in texts for tokens in label_tokens(encoder, text)], threads))
    return unit(vectors.reshape(len(texts), len(PROMPTS), -1).mean(axis=1))


def text_features(encoder: Siglip, text: str, threads: int) -> Vectors:
    """A text that is longer than the encoder reads is the mean of its pieces."""
    *tokens, end = encoder.tokens(" ".join(text.split()))
    pieces = np.array_split(tokens, 1 + len(tokens) // (TEXT_TOKENS - 1))
    return unit(np.sum([unit(encoder.texts([[*piece.tolist(), end]], threads))[0] for piece in pieces], axis=0))
