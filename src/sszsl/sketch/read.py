"""Tells the kinds of input apart."""

import base64
import os
from collections.abc import Mapping
from itertools import islice
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
from PIL import Image

from sszsl.errors import SketchError
from sszsl.sketch.drawing import Drawing
from sszsl.sketch.files import drawing_record, each_sketch, is_collection
from sszsl.sketch.ink import ink_segments
from sszsl.sketch.npy import BITMAP
from sszsl.sketch.picture import MAX_BYTES, decode, file_bytes, flatten, from_array
from sszsl.sketch.strokes import offset_strokes, stroke_segments
from sszsl.sketch.svg import is_svg

type Sketch = Any  # a path, bytes, a PIL image, an array or tensor, or strokes; docs/inputs.md lists them all
_PATH = (str, os.PathLike)
_ENCODED = (*_PATH, bytes, bytearray, memoryview, Image.Image)


def read_sketch(sketch: Sketch, *, paths: bool = True, name: str = "The sketch") -> Drawing:
    """Any kind of sketch in its normal form. With `paths=False`, a string is never opened as a file."""
    if isinstance(sketch, Drawing):
        return sketch
    if paths and is_collection(sketch):
        name, sketch = os.fsdecode(sketch), _only_sketch(sketch)
    elif isinstance(sketch, Mapping):
        sketch = _unwrapped(sketch, name)
    if isinstance(sketch, SketchError):
        raise sketch
    if (strokes := _strokes(sketch := _plain(sketch))) is not None:
        return Drawing.fit(stroke_segments(strokes, name))
    image, name = _picture(sketch, name, paths, enough=1400)
    return Drawing.fit(ink_segments(image, name))


def _only_sketch(path: Any) -> Sketch:
    first, *others = islice(each_sketch(path), 2)
    return SketchError(f"{path} holds several drawings. Pass it to classify_many or search_many.") if others else first


def _unwrapped(fields: Mapping[str, Any], name: str) -> Sketch:
    """The drawing in a record of Quick, Draw!, or in the value of Gradio's sketchpad."""
    if "composite" not in fields:
        return fields["image"] if "image" in fields else drawing_record(dict(fields), name)[0]
    drawn = [part for part in (fields["composite"], *(fields.get("layers") or [])) if part is not None]
    if not drawn:
        return SketchError(f"{name} is an empty sketchpad. Draw something first.", "blank")
    return drawn[0].get("path") if isinstance(drawn[0], Mapping) else drawn[0]


def _plain(item: Sketch) -> Sketch:
    """A torch tensor, on any device and of any type, as an array."""
    return np.asarray(item.detach().cpu().float()) if hasattr(item, "requires_grad") else item


def read_picture(photo: Sketch, enough: int, *, paths: bool = True, name: str = "The photo") -> Image.Image:
    """A photo as RGB, reduced toward `enough` pixels on its shorter side."""
    image, _ = _picture(photo, name, paths, enough=enough)
    image = image.reduce(max(1, min(image.size) // enough))
    return flatten(image, (255, 255, 255)) if image.mode == "RGBA" else image.convert("RGB")


def read_photo(photo: Sketch, size: int, *, paths: bool = True, name: str = "The photo") -> Image.Image:
    """A photo as (size, size) RGB."""
    return read_picture(photo, size * 3 // 2, paths=paths, name=name).resize((size, size), Image.Resampling.BILINEAR)


def is_single(items: object) -> bool:
    """Whether something passed as a collection is plainly one picture."""
    shape: tuple[int, ...] = getattr(items, "shape", ())
    one = isinstance(items, (*_ENCODED, Mapping)) or hasattr(items, "read")
    return (
        one
        or (len(shape) == 2 and (shape[1] != BITMAP**2 or shape[0] == shape[1]))
        or (len(shape) == 3 and shape[2] <= 4)
    )


def _strokes(sketch: Sketch) -> Any:
    if not isinstance(sketch, np.ndarray):
        return sketch if isinstance(sketch, list | tuple) else None
    if sketch.ndim == 3 and (
        sketch.shape[1] in (2, 3) or (sketch.shape[2] in (2, 3) and min(sketch.shape[:2]) < 8 and len(sketch) != 3)
    ):
        return sketch
    return sketch if sketch.ndim == 1 and sketch.dtype == object else offset_strokes(sketch)


def _from_text(text: str, name: str) -> bytes | None:
    """The picture in a data URL or in SVG markup."""
    if not text.lstrip().startswith("data:"):
        return text.encode(errors="replace") if is_svg(text[:999].encode(errors="replace")) and ">" in text else None
    kind, _, content = text.partition(",")
    if not content:
        raise SketchError(f"{name} is an empty data URL, as a canvas of no size gives.", "blank")
    try:  # A form turns "+" into a space.
        data = unquote_to_bytes(content)
        return base64.b64decode(data.replace(b" ", b"+") + b"==") if kind.endswith(";base64") else data
    except ValueError as error:
        raise SketchError(f"{name} is a damaged data URL: {error}.") from error


def _picture(item: Sketch, name: str, paths: bool, *, enough: int) -> tuple[Image.Image, str]:
    if isinstance(item, str) and (data := _from_text(item, name)) is not None:
        item = data
    elif isinstance(item, _PATH):
        if not paths:
            raise SketchError(f"{name} is a string or path, and paths=False. Pass the picture's bytes.")
        item = file_bytes(item, name := os.fsdecode(item)[:999])
    elif hasattr(item, "read") and not isinstance(item := item.read(MAX_BYTES), bytes):
        raise SketchError(f"{name} is a file that was opened as text. Open it with mode 'rb'.")
    if isinstance(item, _ENCODED):
        return decode(item if isinstance(item, Image.Image) else bytes(item), name, enough=enough), name  # type: ignore[arg-type]
    if not hasattr(item := _plain(item), "__array__"):
        raise SketchError(
            f"{name} is of type {type(item).__name__}. Pass a path, bytes, an image, an array or strokes."
        )
    array = np.asarray(item)
    return from_array(array.reshape(BITMAP, BITMAP) if array.shape == (BITMAP**2,) else array, name), name
