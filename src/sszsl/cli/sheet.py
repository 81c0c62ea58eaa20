"""A picture of sketches beside their matches."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from PIL import Image, ImageDraw, ImageOps

from sszsl.errors import SketchError
from sszsl.gallery import Match
from sszsl.sketch import read_picture, read_sketch

CELL, GAP, CAPTION, ACROSS, MOST_ROWS = 192, 8, 18, 5, 100


class Sheet:
    def __init__(self, path: str, k: int) -> None:
        if Image.registered_extensions().get(os.path.splitext(path)[1].lower()) not in Image.SAVE:
            raise ValueError(f"The sheet's name, {path}, must end as a picture's does, such as .png.")
        self.path, self._across = path, min(k, ACROSS)
        self._waiting: deque[Any] = deque()
        self._rows: list[Image.Image] = []

    def noting(self, sketches: Iterator[Any]) -> Iterator[Any]:
        """Reads each sketch once, for the search and for the sheet."""
        for sketch in sketches:
            try:
                self._waiting.append(read_sketch(sketch))
            except SketchError as error:
                self._waiting.append(error)
            yield self._waiting[-1]

    def show(self, matches: list[Match] | None) -> None:
        drawing = self._waiting.popleft()
        for start in range(0, len(matches) or 1, self._across) if matches is not None else ():
            if len(self._rows) == MOST_ROWS:
                raise ValueError(
                    f"The sheet would have over {MOST_ROWS} rows, which is the limit. Ask for fewer matches."
                )
            row = Image.new("RGB", ((self._across + 1) * (CELL + GAP) + GAP, CELL + GAP + CAPTION), "white")
            if not start:
                row.paste(Image.fromarray(drawing.render(CELL, pen=2, fill=0.9)), (GAP, GAP))
            for column, match in enumerate((matches or [])[start : start + self._across], 1):
                row.paste(_cell(match, start + column), (GAP + column * (CELL + GAP), GAP))
            self._rows.append(row)

    def save(self) -> None:
        if self._rows:
            width, height = self._rows[0].size
            page = Image.new("RGB", (width, height * len(self._rows)))
            for at, row in enumerate(self._rows):
                page.paste(row, (0, at * height))
            page.save(self.path)


def _cell(match: Match, rank: int) -> Image.Image:
    cell = Image.new("RGB", (CELL, CELL + CAPTION), "white")
    try:
        cell.paste(ImageOps.pad(read_picture(match.path, CELL), (CELL, CELL), color="#eee"))
    except SketchError:
        cell.paste("#eee", (0, 0, CELL, CELL))
        ImageDraw.Draw(cell).text((CELL / 2, CELL / 2), "no file", "#555", anchor="mm")
    name = os.path.basename(match.key) if match.key == match.path else match.key
    ImageDraw.Draw(cell).text(
        (0, CELL + 3), f"{rank}. {' '.join(name[:60].encode(errors='replace').decode().split())}", "black"
    )
    return cell
