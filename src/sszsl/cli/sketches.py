"""The sketches that a command was given, each with its result."""

import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from sszsl.cli.output import complain, plain
from sszsl.errors import SketchError

Place = dict[str, Any]  # "path", and "index" within a file of many drawings


def each_result(
    paths: list[str], stream: Callable[[Iterator[Any]], Iterator[Any]], as_json: bool
) -> Iterator[tuple[Place, Any]]:
    """In order, as they come. An error is reported, and its result is None."""
    places: deque[Place] = deque()

    def sketches() -> Iterator[Any]:
        for place, sketch in _expand(paths):
            places.append(place)
            yield sketch

    for result in stream(sketches()):
        place = places.popleft()
        if isinstance(result, SketchError):
            complain(f"{name_of(place)}: {result}" if "index" in place else result)
            if as_json:
                print(json.dumps({**place, "error": str(result), "reason": result.reason}))
        yield place, None if isinstance(result, SketchError) else result


def name_of(place: Place) -> str:
    return plain(f"{place['path']}[{place['index']}]" if "index" in place else place["path"])


def _expand(paths: list[str]) -> Iterator[tuple[Place, Any]]:
    from sszsl.sketch.files import COLLECTIONS, each_sketch, is_collection
    from sszsl.sketch.folders import files_below
    from sszsl.sketch.picture import SUFFIXES

    for path in paths:
        problems: list[OSError] = []
        files = list(files_below(path, SUFFIXES + COLLECTIONS, problems.append)) if os.path.isdir(path) else [path]
        for error in problems:
            yield {"path": error.filename}, SketchError(f"{error.filename} cannot be read: {error.strerror}.")
        if not files and not problems:
            yield {"path": path}, SketchError(f"{path} holds no pictures ({', '.join(SUFFIXES + COLLECTIONS)}).")
        for file in files:
            if is_collection(file):
                yield from (({"path": file, "index": at}, sketch) for at, sketch in enumerate(each_sketch(file)))
            else:
                yield {"path": file}, sys.stdin.buffer if file == "-" else file
