"""A model is an encoder, and a head that brings sketches, photos and labels into one space."""

from sszsl.models.folder import DEFAULT, ModelLike, open_model
from sszsl.models.model import Model

__all__ = ["DEFAULT", "Model", "ModelLike", "open_model"]
