"""Whatever a user has, to one normalised drawing."""

from sszsl.sketch.drawing import Drawing
from sszsl.sketch.files import each_sketch, is_collection
from sszsl.sketch.read import Sketch, is_single, read_photo, read_picture, read_sketch

__all__ = [
    "Drawing",
    "Sketch",
    "each_sketch",
    "is_collection",
    "is_single",
    "read_photo",
    "read_picture",
    "read_sketch",
]
