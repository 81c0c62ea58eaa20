"""Files of many drawings: Quick, Draw!'s ndjson, .bin and .npy, and sketch-rnn's .npz."""

import gzip
import json
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import count
from typing import IO, Any

import numpy as np

from sszsl.errors import SketchError
from sszsl.sketch.npy import array_drawings
from sszsl.sketch.strokes import MAX_STROKES

MAX_LINE = 16 << 20  # bytes of one drawing in ndjson
_BIN_HEADER = struct.Struct("<Q2sbIH")  # key, country, whether it was recognised, time, strokes

Record = tuple[Any, dict[str, Any]]  # a sketch or its error, and the fields that came with it


def _ndjson(file: IO[bytes], name: str) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
        if len(line) > MAX_LINE:
            raise SketchError(f"Line {number} of {name} is over {MAX_LINE >> 20} MB, which is the limit.", "limit")
        if line.count(b"[") + line.count(b"{") > 5 * MAX_STROKES:  # Each list would cost a hundred bytes.
            raise SketchError(f"Line {number} of {name} has over {5 * MAX_STROKES:,} lists, the limit.", "limit")
        if b"\0" in line:
            raise SketchError(f"{name} is not UTF-8 text. Save it again with the encoding UTF-8.")
        try:
            if line.strip(b"\xef\xbb\xbf \t\r\n"):
                yield drawing_record(json.loads(line), f"Line {number} of {name}")
        except (ValueError, RecursionError) as error:
            yield SketchError(f"Line {number} of {name} is not JSON: {error}."), {}


def drawing_record(value: object, name: str) -> Record:
    """Only a list counts as strokes: a string in a file must never be opened as a path."""
    fields = value if isinstance(value, dict) else {"drawing": value}
    if isinstance(strokes := fields.get("drawing", fields.get("strokes")), list):
        return strokes, fields
    return SketchError(f'{name} has no list of strokes under "drawing".'), fields


def _binary(file: IO[bytes], name: str) -> Iterator[Record]:
    while header := file.read(_BIN_HEADER.size):
        _, country, recognised, _, stroke_count = _BIN_HEADER.unpack(header)
        if recognised not in (0, 1) or not country.isascii() or not stroke_count:
            raise SketchError(f"{name} is not in Quick, Draw!'s binary format, or it is damaged.")
        strokes = []
        for _ in range(stroke_count):
            (points,) = struct.unpack("<H", file.read(2))
            strokes.append(np.frombuffer(file.read(2 * points), np.uint8).reshape(2, points))
        yield strokes, {}


def _npy(file: IO[bytes], name: str) -> Iterator[Record]:
    return ((drawing, {}) for drawing in array_drawings(file, name))


def _npz(file: IO[bytes], name: str) -> Iterator[Record]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.namelist():
            with archive.open(member) as array:
                yield from _npy(array, name)


_READERS: dict[str, Callable[[IO[bytes], str], Iterator[Record]]] = {
    ".ndjson": _ndjson,
    ".jsonl": _ndjson,
    ".ndjson.gz": _ndjson,
    ".bin": _binary,
    ".npy": _npy,
    ".npz": _npz,
}
COLLECTIONS = tuple(_READERS)


def is_collection(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and os.fsdecode(path).lower().endswith(COLLECTIONS)


def each_record(path: Any) -> Iterator[Record]:
    """Reads as it goes. A bad drawing gives its error, and damage that hides the rest gives a last one."""
    name = os.fsdecode(path)
    reader = next(reader for suffix, reader in _READERS.items() if name.lower().endswith(suffix))
    opener: Any = gzip.open if name.lower().endswith(".gz") else open
    numbers = count()
    try:
        with opener(path, "rb") as file:
            for record, _ in zip(reader(file, name), numbers, strict=False):
                yield record
        if not next(numbers):
            raise SketchError(f"{name} holds no drawings.", "blank")
    except SketchError as error:
        yield error, {}
    except (OSError, EOFError, RuntimeError, ValueError, struct.error, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
        yield SketchError(f"{name} cannot be read: {cause}."), {}


def each_sketch(path: Any) -> Iterator[Any]:
    return (sketch for sketch, _ in each_record(path))
