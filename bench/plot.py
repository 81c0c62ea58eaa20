"""Plots the ratios that the scale suite last stored: python bench/plot.py docs/scale.svg"""

import json
import sys
from itertools import product

from matplotlib import pyplot
from timing import STORE

COLOURS, MARKERS = {1: "#0072b2", 16: "#e69f00", 256: "#009e73"}, {5: "o", 100: "x"}


def draw(axes, title, results):
    sets = list(dict.fromkeys(tuple(row[:3]) for row in results))
    for place, (size, k) in enumerate(product(COLOURS, MARKERS)):
        points = [(row[5], sets.index(tuple(row[:3])) + (place - 2.5) / 10) for row in results if row[3:5] == [k, size]]
        label = f"{size} {'query' if size == 1 else 'queries'}, k={k}"
        axes.scatter(*zip(*points, strict=True), color=COLOURS[size], marker=MARKERS[k], s=24, label=label)
    axes.set(title=title, xscale="log", xlabel="times as fast as the fastest exact peer", ylim=(len(sets) - 0.5, -0.5))
    axes.set_yticks(range(len(sets)), [f"{name} {n:,} x {d}" for name, n, d in sets])
    axes.set_xticks(ticks := [1, 2, 3, 5, 10, 20, 50], [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.grid(axis="x", color="#dddddd")
    axes.set_axisbelow(True)
    axes.legend(loc="lower right", fontsize="small")


if __name__ == "__main__":
    paths = sorted(STORE.glob("scale-*.json")) or sys.exit("Run the scale suite first.")
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, panels = pyplot.subplots(len(paths), squeeze=False, figsize=(8, 4.5 * len(paths)), layout="constrained")
    for (axes,), path in zip(panels, paths, strict=True):
        draw(axes, path.stem.removeprefix("scale-"), json.loads(path.read_text()))
    figure.savefig(sys.argv[1])
