"""What describes the classes, beside their sketches: words, cartoons, photos and text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from sszsl.embedding import thread_count
from sszsl.encoders.devices import encoder_on
from sszsl.encoders.siglip import SIGLIP2
from sszsl.errors import SketchError
from sszsl.models.features import Framed, Vectors, framed_photo, picture_features
from sszsl.models.text_cache import text_features
from sszsl.names import description_list, label_text, listing, read_labels, read_text
from sszsl.semantic.words import Words, read_words, word_vector
from sszsl.training.data import Items, class_files, class_items, existing, is_path, log
from sszsl.training.run import Run

PER_CLASS = 32  # pictures or texts; their mean has settled by then


@dataclass(frozen=True)
class Side:
    features: dict[str, dict[str, Vectors]]  # (n, d) from the frozen encoder, by modality and then by label text
    words: Words


def read_side(labels: Sequence[str], sources: Mapping[str, Any], run: Run) -> Side:
    """`sources` are by modality. Each may lack any of the classes."""
    features: dict[str, dict[str, Vectors]] = {}
    encoder, threads, words = encoder_on(SIGLIP2, run.device), thread_count(None), {}
    for kind, source in sources.items():
        if source is None:
            continue
        if kind == "word":
            words = dict(read_words(source, texts := [label_text(label) for label in labels]))
            found = {text: vector[None] for text in texts if (vector := word_vector(words, text)) is not None}
        elif kind == "text":
            items = _matched(labels, _descriptions(source))
            flat = iter(text_features(encoder, [text for texts in items.values() for text in texts], threads))
            found = {label: np.array([next(flat) for _ in texts]) for label, texts in items.items()}
        else:
            found, items = {}, _matched(labels, class_items(source, PER_CLASS))
            for label, pictures in tqdm(items.items(), f"Embedding {kind}s", unit="class", disable=None, leave=False):
                if views := _views(pictures):
                    found[label] = run.remember(
                        (encoder.key, views), partial(picture_features, encoder, views, threads)
                    )
        if not found:
            raise ValueError(f"The {kind}s that were given describe none of the classes, such as {labels[0]!r}.")
        if missing := [label for label in labels if label_text(label) not in found]:
            log.warning("No %s for %d of %d classes: %s", kind, len(missing), len(labels), listing(missing))
        features[kind] = found
    return Side(features, words)


def _views(pictures: list[Any]) -> list[Framed]:
    views = []
    for picture in pictures:
        try:
            views.append(framed_photo(picture))
        except SketchError as error:
            log.warning("Skipped: %s", error)
    return views


def _descriptions(source: Any) -> Items:
    if not is_path(source):
        return {label: description_list(texts) for label, texts in source.items()}
    if (path := existing(source)).is_file():
        return read_labels(path)
    files = class_files(path, (".txt",))
    return {label: description_list(map(read_text, paths[:PER_CLASS])) for label, paths in files.items()}


def _matched(labels: Sequence[str], items: Items) -> Items:
    """By label text. CMPlaces keeps the pictures of `a/arena/hockey` apart from the texts of `arena_hockey`."""

    def flat(label: str) -> str:
        return label_text(re.sub(r"^/?(\w)/(?=\1)| \d+$", "", label).replace("/", " "))

    known = {key(label): found[:PER_CLASS] for key in (flat, label_text) for label, found in items.items() if found}
    return {
        label_text(label): found
        for label in labels
        if (found := known.get(label_text(label)) or known.get(flat(label)))
    }
