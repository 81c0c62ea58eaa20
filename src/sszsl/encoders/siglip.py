"""Pixels and text to vectors, with a SigLIP checkpoint on ONNX Runtime."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders import runtime
from sszsl.encoders.adapter import POSITIONS
from sszsl.encoders.checkpoint import TOKENIZER, Checkpoint

PATCH, NATIVE_SIZE = 16, 224
TEXT_TOKENS, END, PAD = 64, 1, 0  # the model reads its last position, so every text is padded to this length
GRAPH_VERSION = 2  # names the cached graphs; raise it with any change to them

_log = logging.getLogger("sszsl")


class Siglip:
    """Each tower loads when it is first used."""

    batch = 1  # pictures that are best encoded together

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key, self.size = f"{checkpoint.sha256[:12]}-v{GRAPH_VERSION}", NATIVE_SIZE
        if adapter := checkpoint.adapter:
            self.key, self.size = f"{adapter.digest[:12]}-{self.key}", PATCH * isqrt(len(adapter.tensors[POSITIONS]))

    def pictures(self, pixels: NDArray[np.uint8], threads: int) -> NDArray[np.float32]:
        """Square pictures, grey (n, size, size) or RGB (n, size, size, 3) -> (n, width)."""
        return runtime.run(f"vision-{self.key}", self._compile_vision, threads, {"x": _patches(pixels)})

    def tokens(self, text: str) -> list[int]:
        """The model knows lower case only."""
        ids: list[int] = self._tokenizer.encode(text.lower())
        return [*ids, END]

    def texts(self, texts: Sequence[list[int]], threads: int) -> NDArray[np.float32]:
        """Texts of up to `TEXT_TOKENS` tokens -> (n, width)."""
        padded = np.array([ids + [PAD] * (TEXT_TOKENS - len(ids)) for ids in texts])
        distinct, where = np.unique(padded, return_inverse=True)
        table = self.checkpoint.rows("text_model.embeddings.token_embedding.weight", distinct.tolist())
        return runtime.run(f"text-{self.key}", self._compile_text, threads, {"x": table[where.reshape(padded.shape)]})

    @cached_property
    def _tokenizer(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=self.checkpoint.file(TOKENIZER).read_bytes())

    def _compile_vision(self) -> bytes:
        from sszsl.encoders.graph import vision_graph

        self.checkpoint.verify()
        _log.info("Compiling the %d px image encoder. This happens once.", self.size)
        return vision_graph(self.checkpoint)

    def _compile_text(self) -> bytes:
        from sszsl.encoders.graph import text_graph

        self.checkpoint.verify()
        _log.info("Compiling the text encoder. This happens once.")
        return text_graph(self.checkpoint)


def _patches(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    count, side = len(pixels), pixels.shape[1] // PATCH
    grid = pixels.reshape(count, side, PATCH, side, PATCH, -1).transpose(0, 1, 3, 5, 2, 4)
    patches = np.empty((count, side, side, 3, PATCH, PATCH), np.float32)
    patches[:] = grid / np.float32(127.5) - 1
    return patches.reshape(count, side * side, -1)
