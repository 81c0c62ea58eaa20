"""The drawings in a NumPy file. sketch-rnn's are pickled, and nothing that a pickle names is ever called."""

import io
import math
import pickletools
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sszsl.errors import SketchError
from sszsl.sketch.strokes import offset_strokes

MAX_BYTES = 128 << 20  # of one picture, or of one pickled array; sketch-rnn's largest have about 80 MB
BITMAP = 28  # Quick, Draw!'s .npy has a flat bitmap of this side in each row


def array_drawings(file: IO[bytes], name: str) -> Iterator[Any]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about headers from Python 2
            shape, fortran, dtype = read_header(file)
    except Exception as error:  # Its tokenizer and parser raise many types.
        raise ValueError(error) from error
    if dtype.hasobject:
        yield from (array if array.ndim != 2 or array.shape[1] > 5 else _lines(array) for array in _pickled(file, name))
        return
    if not shape or min(shape) <= 0 or dtype.kind not in "buif":
        raise SketchError(f"{name} has shape {shape} and type {dtype}, which are not those of drawings.")
    flat = len(shape) == 2 and shape[1] == BITMAP * BITMAP != shape[0]
    flat |= shape == (BITMAP * BITMAP,) * 2 and dtype == np.uint8
    many = flat or len(shape) == 4 or (len(shape) == 3 and shape[2] > 4 and shape[0] != 3)
    whole = fortran or not many
    block = shape if whole else (1, *shape[1:])
    if math.prod(block) * dtype.itemsize > MAX_BYTES:
        raise _too_large(name)
    for _ in range(1 if whole else shape[0]):
        data = file.read(math.prod(block) * dtype.itemsize)
        array = np.frombuffer(data, dtype).reshape(block, order="F" if fortran else "C")
        for one in array if many else [array]:
            yield one.reshape(BITMAP, BITMAP) if flat or one.shape == (BITMAP * BITMAP,) else one


def _lines(array: NDArray[Any]) -> Any:
    return offset_strokes(array) or [array]


def _too_large(name: str) -> SketchError:
    return SketchError(f"{name} has an array of over {MAX_BYTES >> 20} MB, which is the limit.", "limit")


def _pickled(file: IO[bytes], name: str) -> Iterator[NDArray[Any]]:
    """The numeric arrays in a pickled array of objects, picked out of the pickle's opcodes.

    NumPy pickles each as its shape, its type (or a reference to an earlier one), its order and its bytes.
    """
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(name)
    numbers: list[int] = []
    memo: dict[Any, Any] = {}
    dtype, shape, fortran, fresh, stored = None, (), False, False, 0
    for opcode, value, _ in pickletools.genops(io.BytesIO(data)):
        kind = opcode.name
        if kind.endswith("GET"):
            value = memo.get(value)
            dtype = value if isinstance(value, np.dtype) else dtype
        elif kind.endswith("PUT") or kind == "MEMOIZE":
            if fresh:
                memo[stored if value is None else value] = dtype
            stored += 1
        elif isinstance(value, int):
            numbers = [*numbers[-1:], value]
        elif kind == "TUPLE2" and len(numbers) == 2:
            shape = tuple(numbers)  # type: ignore[assignment]
        elif kind in ("NEWTRUE", "NEWFALSE"):
            fortran = kind == "NEWTRUE"
        elif isinstance(value, str) and re.fullmatch(r"[iuf][1248]", value) and value != "f1":
            dtype = np.dtype(value)
        elif value == ">" and dtype:
            raise SketchError(f"{name} was pickled on a big-endian machine.")
        elif ("BYTES" in kind or "BINSTRING" in kind) and dtype and shape and len(value) > 1:
            raw = value.encode("latin1") if isinstance(value, str) else value
            if len(raw) == math.prod(shape) * dtype.itemsize:
                yield np.frombuffer(raw, dtype).reshape(shape, order="F" if fortran else "C")
        fresh = kind == "REDUCE"
