"""Files, bytes, images and arrays to an upright 8-bit picture."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from sszsl.errors import SketchError

MAX_PIXELS = 80_000_000
MIN_SIDE = 8  # of an array; a narrower one is more likely a table of points than pixels
# Left to itself, Pillow also opens formats such as EPS, which it hands to other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".pbm", ".pgm", ".ppm")

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview


def decode(source: Encoded | Image.Image, name: str, *, enough: int) -> Image.Image:
    """The picture in mode L, RGB or RGBA. A large JPEG is decoded at a reduced size of at least `enough` pixels."""
    try:
        if isinstance(source, Image.Image):
            return _upright(source, name)
        file = source if isinstance(source, str | os.PathLike) else io.BytesIO(source)
        with Image.open(file, formats=FORMATS) as image:
            image.draft(None, (enough, enough))
            return _upright(image, name)
    except SketchError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise SketchError(f"{name} is not a picture in a known format ({', '.join(FORMATS)}).") from error
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise SketchError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def from_array(array: NDArray[Any], name: str) -> Image.Image:
    """Pixels as (h, w), (h, w, c) or (c, h, w), of any real type and range."""
    shape = array.shape
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.dtype.kind not in "buif" or array.ndim != 3 or not 1 <= array.shape[2] <= 4:
        raise SketchError(
            f"{name} has shape {shape} and type {array.dtype}. Pixels are numbers in (h, w), (h, w, c) or (c, h, w), "
            "with up to 4 channels."
        )
    if min(array.shape[:2]) < MIN_SIDE:
        raise SketchError(
            f"{name} has shape {shape}, too narrow for a picture. Pass strokes as a list: [[xs, ys], ...]."
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise _too_large(name)
    pixels = _to_bytes(array, name)
    return _upright(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), name)


def _to_bytes(array: NDArray[Any], name: str) -> NDArray[np.uint8]:
    low, high = float(array.min()), float(array.max())
    if not abs(low) + abs(high) < 1e38:
        raise SketchError(f"{name} has a pixel that is NaN or infinite.")
    if array.dtype == np.uint8 and high > 1:
        return array
    if low >= 0 and high <= 255 and not 1 < high < 16:
        low, high = 0, 1 if high <= 1 else 255
    scaled = (array.astype(np.float32) - low) * (255 / ((high - low) or 1))
    pixels: NDArray[np.uint8] = np.rint(scaled, out=scaled).astype(np.uint8)
    return pixels


def _upright(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not image.width * image.height:
        raise SketchError(f"{name} has no pixels.", "blank")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to 255.
        return Image.fromarray(_to_bytes(np.asarray(image), name))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _too_large(name: str) -> SketchError:
    return SketchError(f"{name} has more than {MAX_PIXELS:,} pixels, which is the limit. Scale it down.", "limit")


def flatten(image: Image.Image, colour: tuple[int, ...]) -> Image.Image:
    """An RGBA picture laid over one colour."""
    flat = Image.new("RGB", image.size, colour)
    flat.paste(image, mask=image)
    return flat
