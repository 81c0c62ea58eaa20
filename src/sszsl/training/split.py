"""The shipped model's data, with the classes that the doodle tower trains on kept apart from those that test it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sszsl.models.model import label_text
from sszsl.training import data
from sszsl.training.batches import Classes

DOODLES = 200  # read of each class; more than a run takes
HELD_OUT = 1 / 8  # of the doodles' classes
# Sketchy's names for classes of Quick, Draw!
SYNONYMS = {"car (sedan)": "car", "crocodilian": "crocodile", "hot-air balloon": "hot air balloon", "hotdog": "hot dog"}


@dataclass(frozen=True)
class Split:
    doodles: Classes
    sketches: Classes
    held_doodles: Classes

    @classmethod
    def read(cls, root: Path) -> Split:
        """A class of detailed sketches trains only if its doodles do."""
        doodles = {
            label_text(name): found for name, found in data.quickdraw(root / "quickdraw" / "seen", DOODLES).items()
        }
        sketches = {
            SYNONYMS.get(label_text(name), label_text(name)): found
            for name, found in data.class_folders(root / "sketchy" / "sketch").items()
        }
        trained = set(np.random.default_rng(0).permutation(list(doodles))[round(HELD_OUT * len(doodles)) :])
        return cls(
            doodles={name: found for name, found in doodles.items() if name in trained},
            sketches={name: found for name, found in sketches.items() if name in trained},
            held_doodles={name: found for name, found in doodles.items() if name not in trained},
        )
