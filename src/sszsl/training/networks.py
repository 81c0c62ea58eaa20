"""Pretrained backbones behind one interface, and their way into a model's folder."""

import copy
import io
import logging
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import nn

from sszsl.encoders.exported import Exported
from sszsl.encoders.hub import prepare_hub

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PAPER_BACKBONE = "seresnet50"
STAND_IN = "seresnet50-from-resnet50"
OPEN_GATE = 4.0  # a gate's first logit, at which it passes 98%


class Pixels(nn.Module):  # type: ignore[misc]
    """Bytes (n, size, size) or (n, size, size, 3) to the floats (n, 3, size, size) that a backbone expects."""

    def __init__(self, mean: Sequence[float] = IMAGENET[0], deviation: Sequence[float] = IMAGENET[1]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))

    def forward(self, x: Any) -> Any:
        return (((x if x.ndim == 4 else x[..., None]).float() - self.mean) / self.deviation).permute(0, 3, 1, 2)


def backbone(encoder: Any, size: int | None) -> tuple[Pixels, Any, int]:
    """A timm model's name, or a copy of the caller's `nn.Module`, with the pixels and the size that it takes."""
    if not isinstance(encoder, str | nn.Module):
        raise TypeError(
            f"encoder is of type {type(encoder).__name__}, but must be a timm model's name or an nn.Module."
        )
    module = _pretrained(encoder, size) if isinstance(encoder, str) else copy.deepcopy(encoder).cpu().float()
    config = getattr(module, "pretrained_cfg", {})
    pixels = Pixels(config.get("mean", IMAGENET[0]), config.get("std", IMAGENET[1]))
    return pixels, module, size or config.get("input_size", [224])[-1]


def _pretrained(name: str, size: int | None) -> Any:
    import timm

    prepare_hub()
    if name == STAND_IN:
        return _with_open_gates(timm.create_model(PAPER_BACKBONE, num_classes=0), _pretrained("resnet50.a1_in1k", size))
    name = name.removeprefix("timm/")
    if ":" not in name and not timm.is_model(name):
        raise ValueError(f"timm has no model {name!r}. timm.list_models(pretrained=True) lists them.")
    fixed = size and getattr(timm.models.get_pretrained_cfg(name), "fixed_input_size", False)
    try:
        return timm.create_model(name, pretrained=True, num_classes=0, **({"img_size": size} if fixed else {}))
    except Exception as error:  # The hub's client passes on its HTTP library's exceptions.
        other = f" The encoder {STAND_IN} starts it from ResNet-50's." if name == PAPER_BACKBONE else ""
        raise OSError(
            f"The pretrained weights of {name} could not be loaded ({type(error).__name__}).{other}"
        ) from error


def _with_open_gates(gated: Any, plain: Any) -> Any:
    """An SE network that computes what the plain one does: each gate is constant, and the norm before it makes up."""
    gated.load_state_dict(plain.state_dict(), strict=False)
    for block in (module for module in gated.modules() if getattr(module, "se", None)):
        nn.init.zeros_(block.se.fc2.weight)
        nn.init.constant_(block.se.fc2.bias, OPEN_GATE)
        for parameter in block.bn3.parameters():
            parameter.data /= torch.tensor(OPEN_GATE).sigmoid()
    return gated


def exported(network: Any, size: int) -> Exported:
    from google.protobuf import json_format
    from onnx import numpy_helper

    example = torch.zeros((1, size, size, 3), dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            network = copy.deepcopy(network).cpu().eval()
            model = torch.onnx.export(network, (example,), input_names=["x"], dynamo=True, verbose=False).model_proto
    except torch.onnx.OnnxExporterError as error:
        raise ValueError(
            f"The encoder cannot be saved, since torch.onnx.export fails on it: {error.__cause__}"
        ) from error
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for field in ("initializer", "value_info"):
        model.graph.ClearField(field)
    # The exporter's notes hold stack traces, with the paths of this machine.
    for part in (model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    return Exported(json_format.MessageToDict(model), weights, size)
