"""The files below a folder."""

import errno
import os
from collections.abc import Callable, Iterator


def files_below(folder: str, suffixes: tuple[str, ...], on_error: Callable[[OSError], object]) -> Iterator[str]:
    """In order, through links, and without hidden files and folders. What cannot be reached goes to `on_error`."""
    visited = set()
    for parent, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        for path in (os.path.join(parent, name) for name in sorted(names) if not is_hidden(name)):
            if path.lower().endswith(suffixes):
                yield path
            elif os.path.islink(path) and not os.path.exists(path):
                on_error(OSError(errno.ENOENT, "it is a link to nothing", path))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")
