"""Labels' features, computed once and kept on disk."""

from __future__ import annotations

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from sszsl import cache
from sszsl.encoders.siglip import Siglip
from sszsl.models.features import PROMPTS, Vectors, label_features, label_tokens

FILE = "labels.sqlite"
BATCH, CHECKPOINT = 4, 32  # labels encoded together, and stored together


def cached_label_features(encoder: Siglip, texts: Sequence[str], threads: int) -> dict[str, Vectors]:
    """An interrupted call loses at most a checkpoint. The cache holds hashes of the labels, not their text."""
    keys = {text: hashlib.sha256(ascii((encoder.key, PROMPTS, text)).encode()).digest() for text in texts}
    found = _read(keys) if keys else {}
    missing = [text for text in texts if text not in found]
    if not missing:
        return found
    for text in missing:  # A label that is too long is refused before the slow part.
        label_tokens(encoder, text)

    from tqdm import tqdm

    with tqdm(desc="Embedding labels", total=len(missing), unit=" labels", delay=2, disable=None, leave=False) as bar:
        for start in range(0, len(missing), CHECKPOINT):
            part = missing[start : start + CHECKPOINT]
            batches = [label_features(encoder, part[at : at + BATCH], threads) for at in range(0, len(part), BATCH)]
            found.update(zip(part, np.concatenate(batches), strict=True))
            _write({keys[text]: found[text].tobytes() for text in part})
            bar.update(len(part))
    return found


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
            path.unlink()
        raise
