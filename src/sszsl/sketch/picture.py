"""Files, bytes, images and arrays to an upright 8-bit picture."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from sszsl.errors import SketchError
from sszsl.sketch.svg import MAX_BYTES as MAX_SVG_BYTES
from sszsl.sketch.svg import is_svg, svg_picture

MAX_PIXELS = 80_000_000
PLAIN = 30  # grey levels from a margin's colour, within which a pixel belongs to it
MIN_SIDE = 8  # of an array; a narrower one is more likely a table of points than pixels
# Left to itself, Pillow also opens formats such as EPS, which it hands to other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".webp",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".avif",
    ".pbm",
    ".pgm",
    ".ppm",
    ".svg",
)
MAX_BYTES = 1 << 30  # of a file


def file_bytes(path: str | os.PathLike[str], name: str) -> bytes:
    try:
        with open(path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)  # Only the opening must not wait, as it would for an unused pipe.
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise SketchError(f"{name} is over {MAX_BYTES >> 30} GB, which is the limit.", "limit")
            head = file.read(1 << 20)
            if len(head) < 1 << 20:
                return head
            if is_svg(head):
                return head + file.read(MAX_SVG_BYTES)
            with _reading(name), suppress(OSError):  # What is too large is refused before it is read.
                _opened(name, head)
            return head + file.read(MAX_BYTES)
    except SketchError:
        raise
    except (OSError, ValueError) as error:
        raise SketchError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)


def decode(source: bytes | Image.Image, name: str, *, enough: int) -> Image.Image:
    """The picture in mode L, RGB or RGBA. A large JPEG is decoded at a reduced size of at least `enough` pixels."""
    with _reading(name):
        if isinstance(source, Image.Image):
            return _upright(source, name)
        if is_svg(source):
            return _upright(svg_picture(source, name, partial(_opened, name)), name)
        image = _opened(name, source)
        image.draft(None, (enough, enough))
        return _upright(image, name)


def _opened(name: str, data: bytes) -> Image.Image:
    _check_size(image := Image.open(io.BytesIO(data), formats=FORMATS), name)
    return image


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except SketchError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise SketchError(f"{name} is not a picture in a known format ({', '.join(FORMATS)}, SVG).") from error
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
    _check_size(image, name)
    if not image.width * image.height:
        raise SketchError(f"{name} has no pixels.", "blank")
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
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


def trimmed(image: Image.Image) -> tuple[Image.Image, tuple[int, ...]]:
    """An RGB picture without its plain margin, if it has one, and that margin's colour."""
    pixels = np.asarray(image)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(rim, axis=0).astype(np.int16)
    subject = np.abs(pixels - colour).max(axis=2) > PLAIN
    if np.mean(np.abs(rim - colour).max(axis=1) > PLAIN) > 0.4 or not subject.any():
        return image, (255, 255, 255)
    rows, columns = (np.flatnonzero(subject.any(axis=axis)).tolist() for axis in (1, 0))
    return image.crop((columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)), tuple(colour.tolist())
