"""Nearest rows by Euclidean-cosine distance."""

import os
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from sszsl import _core
from sszsl.search import cuda
from sszsl.search.arguments import Floats, Ids, IdsLike, as_count, as_ids, as_threads, as_vectors

if TYPE_CHECKING:
    from sszsl.search.prefilter import Prefilter

GALLERY = b"gallery\n"  # starts the attachment of a gallery's file; any other is a pre-filter


class Index:
    """A float32 copy of `vectors` (n, d), searched exactly. Any method may run beside any other, from any thread.

    With `prefilter="faiss"`, FAISS proposes the rows to rank, wherever that is faster. It is tuned to find the share
    `recall` of the true nearest rows, for queries like `sample_queries`, or else like the rows themselves.
    """

    def __init__(
        self,
        vectors: ArrayLike,
        *,
        ids: IdsLike | None = None,
        eta: float = 0.9,
        device: str = "cpu",
        prefilter: str | None = None,
        recall: float = 0.99,
        sample_queries: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        if prefilter not in (None, "faiss"):
            raise ValueError(f"prefilter is {prefilter!r}, but must be 'faiss' or None.")
        rows = as_vectors(vectors, "vectors")
        self._start(_core.Index(rows.shape[-1], eta), b"", device, threads)
        if prefilter:
            from sszsl.search.prefilter import Prefilter

            self._prefilter: Prefilter | None = Prefilter(self._rows, recall, sample_queries, self._threads, self._gpu)
        self.add(rows, ids=ids)
        self._upload()

    def _start(self, rows: _core.Index, attachment: bytes, device: str, threads: int | None) -> None:
        self._rows, self._threads, self._prefilter = rows, as_threads(threads), None
        self._gpu = cuda.device_number(device)
        self._searcher = None if self._gpu is None else cuda.Searcher(rows, self._gpu)
        if attachment:
            from sszsl.search.prefilter import Prefilter

            self._prefilter = Prefilter.from_bytes(rows, attachment, self._threads, self._gpu)
        self._upload()

    def _upload(self) -> None:
        """Any search brings a GPU's copy up to date. This one makes rows that do not fit there fail early."""
        if self._searcher:
            self._searcher.search(self.get([]), 0, None, None, None)

    def search(
        self,
        queries: ArrayLike,
        k: int,
        *,
        allow: IdsLike | None = None,
        candidates: ArrayLike | None = None,
        threads: int | None = None,
        stream: int | None = None,
    ) -> tuple[Floats, Ids]:
        """The distances and ids of each query's `k` nearest rows, nearest first: (m, d) or (d,) -> two of (m, k).

        With fewer than `k` rows to return, there are fewer columns. `allow` lists the only ids that may be returned.
        `candidates` (m, c) gives each query the ids to rank; one with fewer than `k` known ids is searched in full.
        On a GPU, queries that are there give results there, in arrays of their own library.
        """
        k = as_count(k, "k")
        threads = self._threads if threads is None else as_threads(threads)
        allowed = None if allow is None else as_ids(allow, "allow")
        proposed = None if candidates is None else as_ids(candidates, "candidates", rank=2)
        if self._prefilter and allowed is None and proposed is None:
            proposed = self._prefilter.propose(queries, k, threads)
        if self._searcher:
            return self._searcher.search(queries, k, allowed, proposed, stream)
        return self._rows.search(as_vectors(queries, "queries"), k, allowed, proposed, threads)

    def add(self, vectors: ArrayLike, *, ids: IdsLike | None = None, replace: bool = False) -> Ids:
        """Adds all the rows or none, and returns their ids. An id that is taken raises, unless `replace` is set."""
        editor = self._prefilter or self._rows
        given = None if ids is None else as_ids(ids, "ids")
        return editor.add(as_vectors(vectors, "vectors"), given, bool(replace), self._threads)

    def remove(self, ids: IdsLike) -> int:
        """Removes the rows with these ids, and returns how many it found."""
        return (self._prefilter or self._rows).remove(as_ids(ids, "ids"))

    def get(self, ids: IdsLike) -> Floats:
        """A copy of the rows with these ids: (n,) -> (n, d). An unknown id raises `KeyError`."""
        return self._rows.get(as_ids(ids, "ids"))

    @property
    def ids(self) -> Ids:
        """A copy of the ids, in the order of adding."""
        return self._rows.ids()

    @property
    def dimensions(self) -> int:
        return self._rows.dimensions

    @property
    def device(self) -> str:
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    @property
    def eta(self) -> float:
        return self._rows.eta

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file. Whatever goes wrong, a file that was there stays whole."""
        if self._prefilter is None:
            return self._rows.save(os.fsencode(path), b"")
        with self._prefilter.as_bytes() as attachment:
            self._rows.save(os.fsencode(path), attachment)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, mmap: bool = False, device: str = "cpu", threads: int | None = None
    ) -> Index:
        """Opens a saved index. With `mmap`, rows are read and checked on first use. Edits never change the file."""
        rows, attachment = _core.load(os.fsencode(path), bool(mmap))
        if attachment.startswith(GALLERY):
            raise ValueError(f"{path} is a gallery. Open it with Gallery.load.")
        return cls._of(rows, attachment, device, threads)

    @classmethod
    def _of(cls, rows: _core.Index, attachment: bytes, device: str, threads: int | None) -> Index:
        index = cls.__new__(cls)
        index._start(rows, attachment, device, threads)
        return index

    def __getstate__(self) -> dict[str, Any]:
        options = {"device": self.device, "threads": self._threads or None}
        if self._prefilter is None:
            return {"file": self._rows.to_bytes(b""), **options}
        with self._prefilter.as_bytes() as attachment:
            return {"file": self._rows.to_bytes(attachment), **options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(*_core.from_bytes(state["file"]), state["device"], state["threads"])

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        prefilter = f", prefilter: {self._prefilter}" if self._prefilter else ""
        return f"<sszsl.Index of {len(self):,} x {self.dimensions}, eta={self.eta}, on {self.device}{prefilter}>"
