"""A photo or a cartoon as a line drawing."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

FAINTEST = 4.0  # grey levels for each pixel, below which a slope is no edge


def edge_map(image: Image.Image, *, blur: float = 1.3, share: float = 0.07) -> Image.Image:
    """The strongest ridges of the colour gradient, on at most `share` of the pixels, as dark lines on white.

    A picture that is already such a map comes back as it is.
    """
    if _is_line_art(image):
        return image.convert("L")
    pixels = np.asarray(image.convert("RGB").filter(ImageFilter.GaussianBlur(blur)), np.float32)
    down, across = np.gradient(pixels, axis=(0, 1))
    xx, yy, xy = (np.einsum("ijc,ijc->ij", a, b) / 3 for a, b in ((across, across), (down, down), (across, down)))
    strength = np.sqrt(xx + yy)
    direction = np.rint(np.arctan2(2 * xy, xx - yy) * (2 / np.pi)).astype(int) % 4
    ridge = np.zeros(strength.shape, bool)
    for number, (dy, dx) in enumerate(((0, 1), (1, 1), (1, 0), (1, -1))):
        ahead, behind = (np.roll(strength, (sign * dy, sign * dx), (0, 1)) for sign in (1, -1))
        ridge |= (direction == number) & (strength >= ahead) & (strength > behind)
    strength *= ridge
    least = max(FAINTEST, float(np.quantile(strength, 1 - share)))
    ink = np.where(strength > least, np.minimum(0.2 + strength / (2.5 * least), 1), 0)
    return Image.fromarray((255 - 255 * ink).astype(np.uint8))


def _is_line_art(image: Image.Image) -> bool:
    pixels: NDArray[np.uint8] = np.asarray(image.convert("RGB"))
    if np.ptp(pixels, axis=2).mean() > 1 or np.mean(pixels > 230) < 0.5:
        return False
    solid = np.asarray(image.convert("L").filter(ImageFilter.MaxFilter(7))) < 200
    return bool(solid.mean() < 0.002)
