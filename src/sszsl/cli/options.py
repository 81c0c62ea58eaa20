"""Options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from sszsl.cli.output import plain


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{plain(text)} is not a whole number of at least 1")
    return int(text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N or auto (the default)")


def add_machine(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="a folder that `train` wrote, a shipped model's name, or a copy of the encoder")
    add_device(parser)
    parser.add_argument("--threads", type=positive, metavar="N", help="default: the cores that this process may use")


def add_labels(parser: ArgumentParser, flag: str, meaning: str) -> None:
    parser.add_argument(
        flag, nargs="+", action="extend", metavar="LABEL", help=f"{meaning}; or one text, CSV or JSON file"
    )


def labels_or_file(values: list[str] | None, flag: str) -> list[str] | Path | None:
    if values is None or len(values) > 1:
        return values
    if os.path.exists(only := values[0]) or only.lower().endswith((".txt", ".csv", ".tsv", ".json")):
        return Path(only)
    if "," in only:
        raise ValueError(f'{flag} got the single label {only!r}. Give each as an argument: {flag} cat "hot dog".')
    return values
