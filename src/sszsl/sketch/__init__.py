"""Whatever a user has, to one normalised drawing."""

from sszsl.sketch.drawing import Drawing
from sszsl.sketch.read import Sketch, is_single, read_photo, read_sketch

__all__ = ["Drawing", "Sketch", "is_single", "read_photo", "read_sketch"]
