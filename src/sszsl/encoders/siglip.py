"""Pixels and text to vectors, with a SigLIP checkpoint on ONNX Runtime."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders import runtime
from sszsl.encoders.checkpoint import TOKENIZER, Checkpoint
from sszsl.encoders.patches import PATCH, Patches

SIGLIP2 = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
TEXT_TOKENS, END, PAD = 64, 1, 0  # the model reads its last position, so every text is padded to this length
GRAPH_VERSION = 3  # names the cached graphs; raise it with any change to them

Floats = NDArray[np.float32]
_log = logging.getLogger("sszsl")


class Siglip:
    """Each tower loads when it is first used."""

    batch = 1  # pictures that are best encoded together

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key = f"{checkpoint.sha256[:12]}-v{GRAPH_VERSION}"
        if checkpoint.adapter:
            self.key = f"{checkpoint.adapter.digest[:12]}-{self.key}"

    def pictures(self, pictures: Sequence[Patches], threads: int) -> list[tuple[Floats, Floats]]:
        """For each, its features (width,) and those of its patches (tokens, width)."""
        found = []
        for pixels, places in pictures:
            x = np.empty((len(places), 3, PATCH * PATCH), np.float32)
            x[:] = pixels / np.float32(127.5) - 1
            inputs: dict[str, Any] = {"x": x.reshape(1, len(places), -1), "places": places[None]}
            pooled, tokens = runtime.run(f"vision-{self.key}", self._compile_vision, threads, inputs)
            found.append((pooled[0], tokens[0]))
        return found

    def tokens(self, text: str) -> list[int]:
        """The model knows lower case only."""
        ids: list[int] = self._tokenizer.encode(text.lower())
        return [*ids, END]

    def texts(self, texts: Sequence[list[int]], threads: int) -> Floats:
        """Texts of up to `TEXT_TOKENS` tokens -> (n, width)."""
        padded = np.array([ids + [PAD] * (TEXT_TOKENS - len(ids)) for ids in texts])
        distinct, where = np.unique(padded, return_inverse=True)
        table = self.checkpoint.rows("text_model.embeddings.token_embedding.weight", distinct.tolist())
        inputs = {"x": table[where.reshape(padded.shape)]}
        return runtime.run(f"text-{self.key}", self._compile_text, threads, inputs)[0]

    @cached_property
    def _tokenizer(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=self.checkpoint.file(TOKENIZER).read_bytes())

    def _compile_vision(self) -> bytes:
        from sszsl.encoders.graph import vision_graph

        self.checkpoint.verify()
        _log.info("Compiling the %s encoder. This happens once.", "sketch" if self.checkpoint.adapter else "photo")
        return vision_graph(self.checkpoint)

    def _compile_text(self) -> bytes:
        from sszsl.encoders.graph import text_graph

        self.checkpoint.verify()
        _log.info("Compiling the text encoder. This happens once.")
        return text_graph(self.checkpoint)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tokenizer"}
