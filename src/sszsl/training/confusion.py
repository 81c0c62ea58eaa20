"""A plot of which classes are taken for which."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError('The plot needs matplotlib. Install the `train` extra: pip install ".[train]"') from error

MOST_NAMED = 400


def plot_confusion(
    labels: Sequence[str], truth: NDArray[np.intp], named: NDArray[np.intp], path: str | os.PathLike[str]
) -> None:
    counts = np.zeros((len(labels),) * 2)
    np.add.at(counts, (truth, named), 1)
    side = 4 + 0.12 * min(len(labels), MOST_NAMED)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    picture = axes.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= MOST_NAMED:
        names = [label[:40] for label in labels]
        axes.set_xticks(range(len(labels)), names, rotation=90, fontsize=7, parse_math=False)
        axes.set_yticks(range(len(labels)), names, fontsize=7, parse_math=False)
    axes.set(xlabel="Named as", ylabel="Drawn")
    figure.colorbar(picture, shrink=0.6, label="Share of the class's sketches")
    figure.savefig(path, dpi=100)
