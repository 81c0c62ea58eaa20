"""A model is an encoder, and a head that brings sketches, photos and labels into one space."""

from sszsl.models.base import LabelModel, Model
from sszsl.models.folder import DEFAULT, ModelLike, open_label_model, open_model

__all__ = ["DEFAULT", "LabelModel", "Model", "ModelLike", "open_label_model", "open_model"]
