"""Search on a GPU. Arrays that are there already pass in and out through DLPack."""

import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sszsl import _core
from sszsl.search.arguments import DLPACK_CUDA, Ids, as_count, as_vectors, gpu_of, parse_device

if TYPE_CHECKING:
    from sszsl import _cuda

PROVEN = False  # whether the kernels have passed tests/cuda/run on a real GPU; until then, "auto" leaves them alone
DEFAULT_STREAM = 1  # to CUDA and to DLPack alike


def _extension() -> Any:
    try:
        return import_module("sszsl._cuda")
    except ModuleNotFoundError:
        raise RuntimeError(
            "This install of sszsl has no CUDA extension. Install it again with nvcc on the PATH and SSZSL_CUDA=ON."
        ) from None


@cache
def device_names() -> list[str]:
    """Raises `RuntimeError` with what is missing, the extension or the GPU."""
    extension = _extension()
    try:
        return list(extension.device_names())
    except RuntimeError as error:
        raise RuntimeError(f"No GPU was found, or its driver is too old. {error}") from None


def device_number(device: str) -> int | None:
    """The GPU that "cuda", "cuda:N" or "auto" stands for, or None for the CPU."""
    kind, number = parse_device(device)
    if kind == "cpu" or (kind == "auto" and not PROVEN):
        return None
    try:
        if number >= len(device_names()):
            raise RuntimeError(f"No GPU has the number {number}: this machine has {len(device_names())}.")
    except RuntimeError:
        if kind == "auto":
            return None
        raise
    return number


def ec_distance(a: Any, b: Any, eta: float, device: int, stream: int | None) -> Any:
    caller = _Caller(b if gpu_of(a) is None else a, device, stream)
    return caller.result(
        _extension().ec_distance(caller.input(a, "a"), caller.input(b, "b"), eta, device, caller.stream)
    )


class Searcher:
    def __init__(self, rows: _core.Index, device: int) -> None:
        self._device = device
        self._native: _cuda.Searcher = _extension().Searcher(rows, device)

    def search(
        self, queries: Any, k: int, allow: Ids | None, candidates: Ids | None, stream: int | None
    ) -> tuple[Any, Any]:
        caller = _Caller(queries, self._device, stream)
        distances, ids = self._native.search(caller.input(queries, "queries"), k, allow, candidates, caller.stream)
        return caller.result(distances), caller.result(ids)


class _Caller:
    """The library that an input on the GPU comes from. Work goes on its current stream, and results in its arrays."""

    def __init__(self, array: Any, device: int, stream: int | None) -> None:
        self._device, self._on_gpu = device, gpu_of(array) is not None
        packages = (kind.__module__.partition(".")[0] for kind in type(array).__mro__) if self._on_gpu else ()
        name = next((package for package in packages if package in ("torch", "cupy")), "")
        self._library = sys.modules.get(name)
        if stream is None and self._library:
            cuda = self._library.cuda
            stream = cuda.current_stream(device).cuda_stream if name == "torch" else cuda.get_current_stream(device).ptr
        elif stream is not None:
            as_count(stream, "stream")
        if self._on_gpu and not self._library and hasattr(array, "__array_namespace__"):
            self._library = array.__array_namespace__()
        self.stream = stream or DEFAULT_STREAM

    def input(self, array: Any, name: str) -> object:
        if (device := gpu_of(array)) is None:
            return as_vectors(array, name)
        if device != self._device:
            raise ValueError(f"{name} is on cuda:{device}, but the work is on cuda:{self._device}.")
        return (array.detach() if hasattr(array, "detach") else array).__dlpack__(stream=self.stream)

    def result(self, array: _cuda.Array) -> Any:
        if not self._on_gpu:
            return array.to_numpy()
        return self._library.from_dlpack(DeviceArray(array)) if self._library else DeviceArray(array)


class DeviceArray:
    """A result on a GPU, for any library's `from_dlpack`. `numpy.asarray` copies it to the host."""

    def __init__(self, array: _cuda.Array) -> None:
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._array.device

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> object:
        """The values are ready, so any stream may read them at once."""
        if dl_device is not None and tuple(dl_device) == (1, 0) and copy is not False:
            return self._array.to_numpy().__dlpack__(max_version=max_version)
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("A result can be shared on its own GPU, or copied to the host.")
        return self._array.to_capsule()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self._array.to_numpy()
