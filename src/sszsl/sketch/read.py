"""Tells the kinds of input apart."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from sszsl.errors import SketchError
from sszsl.sketch.drawing import Drawing
from sszsl.sketch.ink import ink_segments
from sszsl.sketch.picture import decode, flatten, from_array
from sszsl.sketch.strokes import stroke_segments

Sketch: TypeAlias = Any  # a path, bytes, a PIL image, an array or tensor, or strokes
_PATH = (str, os.PathLike)
_ENCODED = (*_PATH, bytes, bytearray, memoryview, Image.Image)


def read_sketch(sketch: Sketch, *, paths: bool = True, name: str = "The sketch") -> Drawing:
    """Any kind of sketch in its normal form. With `paths=False`, a string is never opened as a file."""
    if isinstance(sketch, Drawing):
        return sketch
    if isinstance(sketch, list | tuple) or _is_stroke_array(sketch):
        return Drawing.fit(stroke_segments(sketch, name))
    image, name = _picture(sketch, name, paths, enough=1400)
    return Drawing.fit(ink_segments(image, name))


def read_photo(photo: Sketch, size: int, *, paths: bool = True, name: str = "The photo") -> Image.Image:
    """A photo as (size, size) RGB."""
    image, _ = _picture(photo, name, paths, enough=2 * size)
    image = flatten(image, (255, 255, 255)) if image.mode == "RGBA" else image.convert("RGB")
    return image.resize((size, size), Image.Resampling.BILINEAR)


def is_single(items: object) -> bool:
    """Whether something passed as a collection is plainly one picture."""
    shape: tuple[int, ...] = getattr(items, "shape", ())
    return isinstance(items, _ENCODED) or len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)


def _is_stroke_array(sketch: Sketch) -> bool:
    return isinstance(sketch, np.ndarray) and (
        (sketch.ndim == 3 and sketch.shape[1] in (2, 3)) or (sketch.ndim == 1 and sketch.dtype == object)
    )


def _picture(item: Sketch, name: str, paths: bool, *, enough: int) -> tuple[Image.Image, str]:
    if isinstance(item, _PATH):
        if not paths:
            raise SketchError(f"{name} is a string or path, and paths=False. Pass the picture's bytes.")
        name = os.fsdecode(item)
    if isinstance(item, _ENCODED):
        return decode(item, name, enough=enough), name
    if hasattr(item, "detach"):  # a torch tensor, on any device and of any type
        item = item.detach().cpu().float()
    if not hasattr(item, "__array__"):
        raise SketchError(
            f"{name} is of type {type(item).__name__}. Pass a path, bytes, an image, an array or strokes."
        )
    return from_array(np.asarray(item), name), name
