"""A lock for each object, which neither `fork` nor `pickle` ever finds held."""

import os
import threading
from typing import Any, Self
from weakref import WeakSet

_owners: WeakSet[Locked] = WeakSet()
_held: list[Locked] = []
_registry = threading.RLock()


class Locked:
    _lock: threading.RLock

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        self._lock = threading.RLock()
        with _registry:
            _owners.add(self)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """One state, even beside edits: a search index is taken apart here, and not later by the pickler."""
        with self._lock:
            state = {name: _snapshot(value) for name, value in vars(self).items()}
            state["_index"] = type(state["_index"]), state["_index"].__getstate__()
        del state["_lock"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        kind, parts = state["_index"]
        index = kind.__new__(kind)
        index.__setstate__(parts)
        vars(self).update(state, _index=index)


def _snapshot(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    return list(value) if isinstance(value, list) else value


def _acquire_all() -> None:
    _registry.acquire()
    for owner in list(_owners):
        owner._lock.acquire()
        _held.append(owner)


def _release_all() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry.release()


os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
