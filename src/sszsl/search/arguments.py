"""Whatever callers pass, as the plain arrays and counts that the native code takes."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float32]
type Ids = NDArray[np.int64]
type IdsLike = ArrayLike | Iterable[int]
DLPACK_CUDA = 2
_FLOAT32 = np.dtype(np.float32)


def gpu_of(values: Any) -> int | None:
    """The GPU that an array is on, if any."""
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__"):
        return None
    kind, number = values.__dlpack_device__()
    return int(number) if kind == DLPACK_CUDA else None


def _on_host(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):  # a torch tensor; NumPy reads neither its gradients nor bfloat16
        return np.asarray(values.detach().cpu().float() if values.is_floating_point() else values.cpu())
    return np.asarray(values) if gpu_of(values) is None else np.from_dlpack(values, device="cpu")


def as_vectors(values: Any, name: str) -> Floats:
    """(n, d) or (d,), as float32 in C order. An array that is so already is not copied."""
    if type(values) is np.ndarray and values.dtype is _FLOAT32 and 0 < values.ndim < 3 and values.flags.carray:
        return values
    array = _on_host(values)
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise TypeError(f"{name} must be real numbers, not {array.dtype}.")
    if not 0 < array.ndim < 3:
        raise ValueError(f"{name} must have shape (n, d) or (d,), not {array.shape}.")
    with np.errstate(over="ignore"):  # The native code refuses the infinity, and names its row.
        return np.require(array, np.float32, ["C", "A", "E"])


def as_ids(values: Any, name: str, *, rank: int = 1) -> Ids:
    """Integers as int64 in C order. One integer counts as a list of one, and one list as a table of one row."""
    if isinstance(values, Iterable) and not hasattr(values, "__array__"):
        values = list(values) if not isinstance(values, bytes) else values
    array = _on_host(values)
    if array.size and array.dtype.kind not in "iu":
        hint = " Pass the ids that the mask selects." if array.dtype.kind == "b" else ""
        raise TypeError(f"{name} must be 64-bit integers, not {array.dtype}.{hint}")
    if array.size and array.dtype.kind == "u" and array.max() >= 2**63:
        raise ValueError(f"{name} must fit in int64, and {array.max()} does not.")
    if array.ndim > rank:
        raise ValueError(f"{name} must have at most {rank} {'axis' if rank == 1 else 'axes'}, not shape {array.shape}.")
    return np.require(array.reshape((1,) * (rank - array.ndim) + array.shape), np.int64, ["C", "A", "E"])


def as_count(value: Any, name: str, *, least: int = 0) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}.") from None
    if count < least:
        raise ValueError(f"{name} is {count}, but must be at least {least}.")
    return count if count < 2**31 else 2**31


def as_threads(threads: int | None) -> int:
    """0 stands for the cores that the process may use."""
    return 0 if threads is None else as_count(threads, "threads", least=1)


def parse_device(device: object) -> tuple[str, int]:
    """The kind of device, and a GPU's number."""
    kind, colon, number = str(device).partition(":")
    if kind in ("cpu", "auto", "cuda") and (not colon or (kind == "cuda" and number.isdecimal())):
        return kind, int(number or 0)
    raise ValueError(f"device is {device!r}, but must be 'cpu', 'cuda', 'cuda:N' or 'auto'.")
