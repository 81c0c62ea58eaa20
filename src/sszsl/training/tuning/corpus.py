"""The shipped model's data."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from sszsl.encoders.patches import SIZE
from sszsl.names import label_text, read_labels
from sszsl.sketch import Drawing, read_photo
from sszsl.training.data import Classes, class_items, read_classes
from sszsl.training.pair_data import read_pairs
from sszsl.training.tuning.scenes import Traced

PER_CLASS = 780  # doodles; the last 20 of each class are left to measure on
# Sketchy's names for classes of Quick, Draw!
SYNONYMS = {"car (sedan)": "car", "crocodilian": "crocodile", "hot-air balloon": "hot air balloon", "hotdog": "hot dog"}


def _text(label: str) -> str:
    return SYNONYMS.get(label_text(label), label_text(label))


@dataclass(frozen=True)
class Corpus:
    """By label text. It holds only the classes that have doodles to train on."""

    doodles: Classes
    pairs: dict[str, list[tuple[Drawing, Image.Image]]]
    photos: dict[str, list[Traced]]
    cartoons: dict[str, list[Traced]]
    texts: dict[str, list[str]]

    @classmethod
    def read(cls, root: Path) -> Corpus:
        items = class_items(root / "quickdraw" / "seen", PER_CLASS)
        doodles = {_text(label): found for label, found in read_classes(items).items()}

        def traced(*folders: Path) -> dict[str, list[Traced]]:
            found: dict[str, list[Traced]] = {}
            for label, paths in (entry for folder in folders for entry in class_items(folder).items()):
                if _text(label) in doodles:
                    found.setdefault(_text(label), []).extend(Traced.of(read_photo(path, SIZE)) for path in paths)
            return found

        sketchy, pairs = read_pairs(root / "sketchy"), dict[str, list[tuple[Drawing, Image.Image]]]()
        for drawing, row in zip(sketchy.sketches, sketchy.shown, strict=True):
            if (text := _text(sketchy.photos[row].parent.name)) in doodles:
                pairs.setdefault(text, []).append((drawing, read_photo(sketchy.photos[row], SIZE)))
        texts = {
            _text(label): found
            for label, found in read_labels(root / "side" / "text.json").items()
            if _text(label) in doodles
        }
        return cls(
            doodles,
            pairs,
            traced(root / "sketchy" / "photo", root / "side" / "photo"),
            traced(root / "side" / "cartoon"),
            texts,
        )

    def only(self, texts: Collection[str]) -> Corpus:
        return Corpus(*({text: found for text, found in part.items() if text in texts} for part in vars(self).values()))
