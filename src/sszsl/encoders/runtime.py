"""Runs a compiled graph, which is built once and kept in the cache."""

import os
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from sszsl import cache

OPEN_SESSIONS = 10  # the latest used; each holds its own copy of the weights

_lock = threading.Lock()
_sessions: dict[tuple[str, int], onnxruntime.InferenceSession] = {}


def run(
    name: str, build: Callable[[], bytes], threads: int, inputs: Mapping[str, NDArray[Any]], *, cached: bool = True
) -> list[NDArray[np.float32]]:
    """The outputs of the graph `name`, which `build` makes if the cache has no sound copy."""
    with _lock:
        session = _sessions.pop((name, threads), None) or _open(_cached(name, build) if cached else build(), threads)
        _sessions[name, threads] = session
        if len(_sessions) > OPEN_SESSIONS:
            del _sessions[next(iter(_sessions))]
    return list(session.run(None, inputs))


def _cached(name: str, build: Callable[[], bytes]) -> bytes:
    with suppress(OSError):
        for path in cache.folder().glob(f"{name}-*.onnx"):
            graph = path.read_bytes()
            if path.name == _file_name(name, graph):
                return graph
            path.unlink()
    graph = build()
    cache.store(_file_name(name, graph), graph)
    return graph


def _file_name(name: str, graph: bytes) -> str:
    return f"{name}-{zlib.crc32(graph):08x}.onnx"


def _open(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leaves the cores free between calls
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _forget_sessions() -> None:
    """A forked child lacks its parent's threads, so those sessions can neither run nor be destroyed."""
    import ctypes

    global _lock
    _lock = threading.Lock()
    for session in _sessions.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _sessions.clear()


os.register_at_fork(after_in_child=_forget_sessions)
