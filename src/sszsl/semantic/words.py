"""The W modality: a class name's word vector."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = Mapping[str, NDArray[np.floating]]  # by `_spelling`
COMMONEST = 100_000  # words that are kept for labels that come later; the files list the commonest first
_FILLERS = frozenset({"a", "an", "and", "of", "the", "to"})  # word2vec's own file lacks several of these


def read_words(source: Any, names: Iterable[str]) -> Words:
    """The vectors that `names` need and the commonest others, from gensim's `KeyedVectors` or from a file.

    The file is word2vec text or binary, GloVe, or fastText's .vec or .bin, and may be compressed.
    """
    vectors = _load(os.fspath(source)) if isinstance(source, str | os.PathLike) else getattr(source, "wv", source)
    needed = {part for name in names for part in (_spelling(name), *_spelling(name).split())}
    words: dict[str, NDArray[np.floating]] = {}
    for rank, key in enumerate(vectors.index_to_key):
        spelling = _spelling(str(key))
        # "turkey" is a bird and "Turkey" is not, so a lower-case entry wins, and otherwise the commoner.
        if (rank < COMMONEST or spelling in needed) and (spelling not in words or key == spelling.replace(" ", "_")):
            words[spelling] = vectors[key]
    # fastText composes a word that it never met from its letters.
    return words | {part: vectors[part] for part in sorted(needed - set(words)) if " " not in part and part in vectors}


def word_vector(words: Words, name: str) -> NDArray[np.float32] | None:
    """The whole name's vector, or else the mean of its words'. None if one of them is unknown."""
    whole = _spelling(name)
    parts = [whole] if whole in words else [part for part in whole.split() if part not in _FILLERS]
    if not parts or not all(part in words and words[part].any() for part in parts):
        return None
    return np.asarray(np.mean([words[part] for part in parts], axis=0, dtype=np.float32))


def _spelling(name: str) -> str:
    return " ".join(re.split(r"[\s_/(),-]+", name.lower())).strip()


def _load(path: str) -> Any:
    try:
        from gensim.models import KeyedVectors, fasttext
        from gensim.utils import open as open_compressed
    except ImportError as error:
        raise ImportError(
            "Files of word vectors need gensim. In sszsl's checkout, run tools/install-gensim."
        ) from error

    path = os.path.abspath(path)  # gensim would fetch a URL
    with open_compressed(path, "rb") as file:
        first, second = [*islice(file, 2), b"", b""][:2]
    try:
        if first.startswith((793712314).to_bytes(4, "little")):
            return fasttext.load_facebook_vectors(path)
        header = re.fullmatch(rb"\d+ (\d+)\s*", first)
        binary = bool(header and not re.fullmatch(rb"\S+( [-+.\deE]+){%d}\s*" % int(header[1]), second))
        return KeyedVectors.load_word2vec_format(path, binary=binary, no_header=not header, unicode_errors="replace")
    except (EOFError, IndexError, StopIteration, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a word2vec, GloVe or fastText file in plain UTF-8: {error}") from error
