"""Names what a sketch shows, finds photos by sketch, and searches vectors by Euclidean-cosine distance."""

from importlib import import_module
from typing import TYPE_CHECKING

from sszsl._core import version as __version__
from sszsl.errors import SketchError
from sszsl.labels import PLACES, THINGS
from sszsl.search import Index, ec_distance

_MODULES = {
    "Classifier": "classifier",
    "Prediction": "classifier",
    "classify": "classifier",
    "embed": "embedding",
    "Gallery": "gallery",
    "Match": "gallery",
    "evaluate": "training.evaluation",
    "train": "training.recipes",
}

if TYPE_CHECKING:
    from sszsl.classifier import Classifier, Prediction, classify
    from sszsl.embedding import embed
    from sszsl.gallery import Gallery, Match
    from sszsl.training.evaluation import evaluate
    from sszsl.training.recipes import train
else:

    def __getattr__(name: str) -> object:
        """Loads all but search on use, so that search needs only NumPy."""
        if name not in _MODULES:
            raise AttributeError(f"module 'sszsl' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"sszsl.{_MODULES[name]}"), name))

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "PLACES",
    "THINGS",
    "Classifier",
    "Gallery",
    "Index",
    "Match",
    "Prediction",
    "SketchError",
    "__version__",
    "classify",
    "ec_distance",
    "embed",
    "evaluate",
    "train",
]
