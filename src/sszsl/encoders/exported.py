"""A trained network as an ONNX graph, which runs with no torch and none of its author's code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders import runtime


@dataclass(frozen=True, eq=False)
class Exported:
    """`graph` is the graph's JSON form, without its weights. Its input `x` is a picture of `size`."""

    graph: Mapping[str, Any]
    weights: Mapping[str, NDArray[Any]]
    size: int

    def __call__(self, picture: NDArray[np.uint8], threads: int) -> NDArray[np.float32]:
        """Grey (size, size) or RGB (size, size, 3) -> (features,)."""
        x = np.empty((1, self.size, self.size, 3), np.uint8)
        x[0] = np.atleast_3d(picture)
        return np.asarray(runtime.run(self._key, self._assemble, threads, {"x": x}, cached=False)[0][0])

    @cached_property
    def _key(self) -> str:
        digest = hashlib.sha256(json.dumps(self.graph).encode())
        for _, tensor in sorted(self.weights.items()):
            digest.update(tensor.tobytes())
        return digest.hexdigest()

    def _assemble(self) -> bytes:
        from google.protobuf import json_format
        from onnx import ModelProto, numpy_helper

        try:
            model = json_format.ParseDict(dict(self.graph), ModelProto())
        except json_format.ParseError as error:
            raise ValueError(f"The model's network is damaged: {error}") from error
        if "externalData" in json.dumps(json_format.MessageToDict(model)):
            raise ValueError("The model's network refers to other files, which sszsl does not open.")
        model.graph.initializer.extend(numpy_helper.from_array(tensor, name) for name, tensor in self.weights.items())
        return bytes(model.SerializeToString())
