"""Names what a sketch shows, and searches vectors by Euclidean-cosine distance."""

from importlib import import_module
from typing import TYPE_CHECKING

from sszsl._core import version as __version__
from sszsl.errors import SketchError
from sszsl.labels import PLACES, THINGS
from sszsl.search import Index, ec_distance

if TYPE_CHECKING:
    from sszsl.classifier import Classifier, Prediction, classify
    from sszsl.embedding import embed
else:

    def __getattr__(name: str) -> object:
        """Loads the classifier on use, so that search needs only NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'sszsl' has no attribute {name!r}")
        module = import_module("sszsl.embedding" if name == "embed" else "sszsl.classifier")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "PLACES",
    "THINGS",
    "Classifier",
    "Index",
    "Prediction",
    "SketchError",
    "__version__",
    "classify",
    "ec_distance",
    "embed",
]
