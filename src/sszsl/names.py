"""Labels and descriptions, as people write them."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sszsl.labels import PLACES

MAX_LABEL, MAX_TEXT, MAX_FILE = 1_000, 100_000, 64 << 20  # characters, characters and bytes
_PLACES_PATH = re.compile(r"/?([a-z])/(\1[\w/-]*)(?: \d+)?")  # /a/arena/hockey 15
_PLACES = frozenset(place.lower() for place in PLACES)
_LABEL_COLUMNS = ("label", "labels", "name", "names", "class", "classes", "category", "categories")
_TEXT_COLUMNS = ("text", "description", "definition", "gloss")
# Whatever stands above such a line is a title.
_HEADER = re.compile(rf"(?im)^[\" ]*({'|'.join(_LABEL_COLUMNS)})[\" ]*[,;\t][\" ]*({'|'.join(_TEXT_COLUMNS)})\b")

Descriptions = dict[str, list[str]]  # by label


def label_text(label: object) -> str:
    """What the encoder reads. Labels with the same text are one label."""
    if not isinstance(label, str):
        raise TypeError(f"A label must be a string, and {label!r} is of type {type(label).__name__}.")
    if len(label) > MAX_LABEL:
        raise ValueError(
            f"The label {label[:60]!r}... is over {MAX_LABEL:,} characters, which is the limit. Shorten it."
        )
    text = " ".join(unicodedata.normalize("NFKC", label).replace("\ufeff", "").lower().split())
    if path := _PLACES_PATH.fullmatch(text):
        text = place_phrase(path[2])
    elif "/" in text and (phrase := place_phrase(text)) in _PLACES:  # arena/hockey, and not AC/DC or church/chapel
        text = phrase if " " in phrase or text.endswith(("/outdoor", "/indoor", "/exterior")) else text
    if not (text := " ".join(text.replace("_", " ").split())):
        raise ValueError(f"The label {label!r} is blank.")
    return text


def place_phrase(path: str) -> str:
    """ "arena/hockey" -> "hockey arena", spelled as in `PLACES` if it is there."""
    head, *kinds = path.replace("_", " ").strip("/").split("/")
    forms = [" ".join([*kinds, head])]
    if kinds:
        inside = [f"{head} interior"] if kinds[0] in ("indoor", "interior") else []
        forms += [*inside, " ".join([head, *kinds]), f"{head} with {kinds[0]}", head]
    return next((form for form in forms if form in _PLACES), forms[0])


def label_list(labels: Iterable[str] | os.PathLike[str], name: str) -> list[str]:
    if isinstance(labels, os.PathLike):
        return list(read_labels(labels))
    if isinstance(labels, str | bytes):
        raise TypeError(
            f"{name} must be a list of labels, not one string. Pass [{labels[:40]!r}], or a file as a pathlib.Path."
        )
    return list(labels)


def listing(labels: Sequence[str]) -> str:
    return ", ".join(map(repr, labels[:8])) + ", ..." * (len(labels) > 8)


def description_list(text: str | Iterable[str] | None) -> list[str]:
    texts = [text] if isinstance(text, str) else [] if text is None else list(text)
    if not all(isinstance(one, str) for one in texts):
        raise TypeError("text must be a string or a list of strings.")
    if any(len(one) > MAX_TEXT for one in texts):
        raise ValueError(f"A description is over {MAX_TEXT:,} characters, which is the limit.")
    return [one for one in texts if one.strip()]


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE + 1)
    if len(data) > MAX_FILE:
        raise ValueError(f"{path} is over {MAX_FILE >> 20} MB, which is the limit.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.")
    return text


def read_labels(path: str | os.PathLike[str]) -> Descriptions:
    """Labels and any descriptions of them, from JSON, from CSV or TSV, or from text with a label on each line."""
    text, suffix = re.sub(r"(?m)^```\w*$", "", read_text(path)), Path(path).suffix.lower()  # as pasted from a chat
    try:
        if suffix == ".json" or (suffix not in (".csv", ".tsv") and re.match(r'\s*[\[{]\s*["\[{]', text)):
            rows = _json_rows(json.loads(text))
        elif suffix in (".csv", ".tsv"):
            rows = _table_rows(text)
        else:
            rows = [(cells[0], cells[1:]) for line in text.split("\n") if (cells := line.strip().split("\t"))[0]]
        found: Descriptions = {}
        for label, texts in rows:
            if not re.search(r"[^\d\s.]", label_text(label)) and texts:
                raise ValueError(f"{label!r} looks like a row's number. Head the labels' column with 'label'.")
            found.setdefault(label.strip(), []).extend(one.strip() for one in description_list(texts))
    except (TypeError, ValueError, RecursionError, csv.Error) as error:
        raise ValueError(f"{path} is not a list of labels: {error}") from error
    if not found:
        raise ValueError(f"{path} holds no labels.")
    return found


def _json_rows(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)).lower() in _LABEL_COLUMNS:
        return _json_rows(*value.values())
    if isinstance(value, dict):
        numbered = all(key.isdigit() for key in value)  # as in a model's id2label
        return [(label, None) for label in value.values()] if numbered else list(value.items())
    if not isinstance(value, list):
        raise ValueError("it must be an array of labels, or an object from labels to descriptions.")
    return [_record(item) if isinstance(item, dict) else (item, None) for item in value]


def _record(fields: dict[str, Any]) -> tuple[str, Any]:
    named = {key.strip().lower(): value for key, value in fields.items()}
    label, text = (next((named[key] for key in keys if key in named), None) for keys in (_LABEL_COLUMNS, _TEXT_COLUMNS))
    if label is None:
        raise ValueError("a record has no 'label' or 'name'.")
    return label, text


def _table_rows(text: str) -> list[tuple[str, Any]]:
    text = text[header.start() :] if (header := _HEADER.search(text, 0, 4096)) and not text.startswith("sep=") else text
    text = text.lstrip("\n")
    if stated := re.match(r"sep=(.)\n", text):  # as Excel writes
        text = text[stated.end() :]
    first = re.search(r"[,;\t]", re.sub(r'"[^"]*"', "", text.partition("\n")[0]))
    delimiter = stated[1] if stated else first[0] if first else ","
    table = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = [cells for row in table if any(cells := [cell.strip() for cell in row])]
    if rows and {cell.lower() for cell in rows[0]} & set(_LABEL_COLUMNS):
        if long := next((row for row in rows if any(row[len(rows[0]) :])), None):
            raise ValueError(f"the row of {long[0]!r} has more cells than the header. Put quotes around its text.")
        return [_record(dict(zip(rows[0], row, strict=False))) for row in rows[1:]]
    if len(rows) == 1:  # cat, dog, fish
        return [(cell, None) for cell in rows[0] if cell]
    if any(any(row[2:]) for row in rows):
        raise ValueError("it has over two columns and no header. Head them with 'label' and 'description'.")
    return [(row[0], [cell for cell in row[1:] if cell]) for row in rows]
