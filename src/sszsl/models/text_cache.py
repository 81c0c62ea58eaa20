"""The features of labels and descriptions, computed once and kept on disk."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import batched

import numpy as np

from sszsl import cache
from sszsl.encoders.siglip import TEXT_TOKENS, Siglip
from sszsl.models.features import Vectors, unit

FILE, PROMPT = "labels.sqlite", "a sketch of a {}."
BATCH, CHECKPOINT = 8, 64  # texts encoded together, and stored together


def label_features(encoder: Siglip, texts: Sequence[str], threads: int) -> Vectors:
    return text_features(encoder, [PROMPT.format(text) for text in texts], threads, labels=texts)


def text_features(encoder: Siglip, texts: Sequence[str], threads: int, *, labels: Sequence[str] = ()) -> Vectors:
    """A text that is longer than the encoder reads is the mean of its pieces, unless it prompts one of `labels`.

    An interrupted call loses at most a checkpoint for each thread. The cache holds hashes of the texts, not the texts.
    """
    keys = {text: hashlib.sha256(ascii((encoder.key, text)).encode()).digest() for text in texts}
    found = _read(keys) if keys else {}
    pieces = {text: _pieces(encoder, text) for text in keys if text not in found}
    for label, text in zip(labels, texts, strict=False):
        if len(pieces.get(text, [])) > 1:
            raise ValueError(f"The label {label[:60]!r}... is longer than the encoder reads. Shorten it.")
    if missing := list(pieces):
        from tqdm import tqdm

        # A checkpoint for each thread is faster than all threads on each.
        parts = list(batched(missing, CHECKPOINT, strict=False))
        workers = threads if len(parts) >= 2 * threads else 1

        def embed(part: Sequence[str]) -> Vectors:
            vectors = _encode(encoder, [pieces[text] for text in part], threads // workers)
            _write({keys[text]: vector.tobytes() for text, vector in zip(part, vectors, strict=True)})
            return vectors

        bar = tqdm(desc="Embedding text", total=len(missing), delay=2, disable=None, leave=False)
        with bar, ThreadPoolExecutor(workers) as pool:
            for part, vectors in zip(parts, pool.map(embed, parts, buffersize=workers), strict=True):
                found.update(zip(part, vectors, strict=True))
                bar.update(len(part))
    return np.array([found[text] for text in texts], np.float32)


def _pieces(encoder: Siglip, text: str) -> list[list[int]]:
    *tokens, end = encoder.tokens(" ".join(text.split()))
    return [[*piece.tolist(), end] for piece in np.array_split(tokens, max(1, -(-len(tokens) // (TEXT_TOKENS - 1))))]


def _encode(encoder: Siglip, texts: list[list[list[int]]], threads: int) -> Vectors:
    flat = [piece for pieces in texts for piece in pieces]
    vectors = np.concatenate([encoder.texts(flat[at : at + BATCH], threads) for at in range(0, len(flat), BATCH)])
    return unit(np.add.reduceat(unit(vectors), np.cumsum([0, *map(len, texts[:-1])])))


def _read(keys: dict[str, bytes]) -> dict[str, Vectors]:
    found = {}
    with suppress(OSError, sqlite3.Error), _database() as database:
        for text, key in keys.items():
            row = database.execute("SELECT vector, checksum FROM features WHERE key = ?", [key]).fetchone()
            if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                found[text] = np.frombuffer(row[0], np.float32)
    return found


def _write(vectors: dict[bytes, bytes]) -> None:
    rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in vectors.items()]
    with suppress(OSError, sqlite3.Error), _database() as database:
        database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache.folder() / FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, vector BLOB, checksum INT)")
            yield database
    except sqlite3.DatabaseError as error:
        if type(error) is sqlite3.DatabaseError:  # Corrupt; a busy or read-only file raises a subclass.
            path.unlink(missing_ok=True)
        raise
