"""Name the sketches in files and folders."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict

from sszsl.cli.output import complain, plain
from sszsl.errors import SketchError


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s PATH [PATH ...] [--labels LABEL [LABEL ...]] [-k N] [--json] [options]"
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a picture, or a folder to search for pictures")
    parser.add_argument(
        "--labels",
        nargs="+",
        action="extend",
        metavar="LABEL",
        help='what to choose from, as in: --labels cat "hot dog" (default: the built-in things and places)',
    )
    parser.add_argument("-k", type=int, default=5, metavar="N", help="labels to print for each sketch (default: 5)")
    parser.add_argument("--json", action="store_true", help="print JSON Lines in place of a table")
    parser.add_argument("--model", help="a shipped model's name, or a folder with a model or a copy of the encoder")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N or auto (the default)")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the cores that this process may use")


def run(options: Namespace) -> int:
    from sszsl.classifier import Classifier

    if options.k < 1:
        raise ValueError(f"-k is {options.k}, but must be at least 1.")
    if options.labels and len(options.labels) == 1 and ("," in (only := options.labels[0]) or os.path.isfile(only)):
        raise ValueError(f'--labels got the single label {only!r}. Give each as an argument: --labels cat "hot dog".')
    failures: list[str] = []

    def fail(path: str, error: SketchError) -> None:
        failures.append(path)
        complain(error)
        if options.json:
            print(json.dumps({"path": path, "error": str(error), "reason": error.reason}))

    files = []
    for path, error in _expand(options.paths):
        fail(path, error) if error else files.append(path)
    if not files:
        return 1
    width = min(max(len(plain(path)) for path in files), 60)
    classifier = Classifier(options.labels, model=options.model, device=options.device, threads=options.threads)
    for path, result in zip(files, classifier._stream(files, options.k), strict=True):
        if isinstance(result, SketchError):
            fail(path, result)
        elif options.json:
            print(json.dumps({"path": path, "predictions": [asdict(prediction) for prediction in result]}))
        else:
            print(f"{plain(path):<{width}}", *(f"{plain(guess.label)} {guess.score:.0%}" for guess in result), sep="  ")
    return 1 if failures else 0


def _expand(paths: list[str]) -> Iterator[tuple[str, SketchError | None]]:
    """Each file, and the pictures below each folder, in order. Hidden files and folders are left out."""
    from sszsl.sketch.picture import SUFFIXES

    for path in paths:
        if not os.path.isdir(path):
            yield path, None
            continue
        found: list[str] = []
        problems: list[OSError] = []
        for folder, subfolders, names in os.walk(path, onerror=problems.append):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            pictures = (name for name in sorted(names) if name.lower().endswith(SUFFIXES) and not name.startswith("."))
            found += (os.path.join(folder, name) for name in pictures)
        yield from (
            (error.filename, SketchError(f"{error.filename} cannot be read: {error.strerror}.")) for error in problems
        )
        yield from ((file, None) for file in found)
        if not found and not problems:
            yield path, SketchError(f"{path} holds no pictures ({', '.join(SUFFIXES)}).")
