"""Where sszsl keeps what it can compute again."""

import os
import uuid
from contextlib import suppress
from pathlib import Path


def folder() -> Path:
    """`$SSZSL_CACHE`, or `sszsl` in the user's cache folder."""
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(os.environ.get("SSZSL_CACHE") or f"{base}/sszsl"))


def store(name: str, data: bytes) -> None:
    """Writes a cache file whole or not at all. A read-only or full disk costs only the time to compute it again."""
    partial = folder() / f".{uuid.uuid4().hex}.partial"
    with suppress(OSError):
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(data)
            partial.replace(folder() / name)
        finally:
            partial.unlink(missing_ok=True)
