"""Sketches, photos and labels to vectors."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Literal

import numpy as np

from sszsl import _core
from sszsl.errors import SketchError
from sszsl.models import Model, ModelLike, open_label_model, open_model
from sszsl.models.base import View
from sszsl.models.features import Vectors
from sszsl.names import label_list, label_text
from sszsl.search.arguments import as_threads
from sszsl.sketch import Sketch, each_sketch, is_collection

Encode = Callable[[Sequence[View], int], Vectors]


def embed(
    items: Iterable[Sketch],
    *,
    kind: Literal["sketch", "photo", "label"] = "sketch",
    model: ModelLike = None,
    device: str = "auto",
    paths: bool = True,
    threads: int | None = None,
) -> Vectors:
    """A vector for each item, in the space where `classify` measures distances: float32 (n, d)."""
    if kind not in ("sketch", "photo", "label"):
        raise ValueError(f"kind is {kind!r}, but must be 'sketch', 'photo' or 'label'.")
    if kind == "label":
        texts = [label_text(label) for label in label_list(items, "items")]
        return open_label_model(model).label_vectors(texts, thread_count(threads))
    opened = open_model(model).on(str(device))
    found = stream_vectors(opened, kind, items, paths, thread_count(threads))
    return np.array(without_errors(found), np.float32).reshape(-1, opened.dimensions)


def thread_count(threads: int | None) -> int:
    return min(as_threads(threads) or _core.default_threads(), 256)


def search_device(model: Model, device: str) -> str:
    """Left to choose, a search joins the encoder on a GPU, and never starts one up by itself."""
    return "cpu" if device == "auto" and model.batch == 1 else device


def without_errors[T](results: Iterable[T | SketchError]) -> list[T]:
    kept = []
    for result in results:
        if isinstance(result, SketchError):
            raise result
        kept.append(result)
    return kept


def as_asked[T](results: Iterable[T | SketchError], errors: str) -> list[T] | list[T | SketchError]:
    if errors not in ("raise", "return"):
        raise ValueError(f"errors is {errors!r}, but must be 'raise' or 'return'.")
    return without_errors(results) if errors == "raise" else list(results)


def stream_vectors(
    model: Model,
    kind: str,
    items: Iterable[Sketch],
    paths: bool,
    threads: int,
    method: Callable[[str, Sequence[View], int], Vectors] | None = None,
) -> Iterator[Vectors | SketchError]:
    """Each picture's vector or its error, in order, from `model.vectors` or another `method` like it."""
    if kind == "sketch" and paths and is_collection(items):
        items = each_sketch(items)
    elif model.is_single(items):
        raise TypeError(f"Expected a list, but got one {kind}. Wrap it: [{kind}].")
    views = (view_of(model, kind, item, paths, f"The {kind} at index {at}") for at, item in enumerate(items))
    return encode_views(views, partial(method or model.vectors, kind), model.batch, threads)


def view_of(model: Model, kind: str, item: Sketch, paths: bool, name: str) -> View:
    """Bytes are left for any thread to decode. All else is read now: a generator may reuse its buffer or its file."""

    def read() -> View | SketchError:
        try:
            return item if isinstance(item, SketchError) else model.view(kind, item, paths=paths, name=name)
        except SketchError as error:
            return error

    return partial(read) if isinstance(item, bytes) else read()


def encode_views(views: Iterator[View], encode: Encode, batch: int, threads: int) -> Iterator[Vectors | SketchError]:
    """Takes what `view_of` gives. Only a few are in memory at a time."""
    groups = iter(lambda: list(islice(views, batch)), [])
    first = list(islice(groups, enough := min(2 * threads, 8)))

    def work(group: list[View | SketchError], share: int) -> list[Vectors | SketchError]:
        group = [view() if isinstance(view, partial) else view for view in group]
        good = [view for view in group if not isinstance(view, SketchError)]
        vectors: Iterator[Vectors] = iter(encode(good, share) if good else [])
        return [view if isinstance(view, SketchError) else next(vectors) for view in group]

    if len(first) < enough or threads == 1:
        for group in chain(first, groups):
            yield from work(group, threads)
        return
    # A picture for each thread is a fifth faster than all threads on each picture. A few keep a GPU fed.
    workers = threads if batch == 1 else min(threads, 4)
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[list[Vectors | SketchError]]] = deque()
    try:
        for group in chain(first, groups):
            running.append(pool.submit(work, group, 1))
            if len(running) > 2 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)
