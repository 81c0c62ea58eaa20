"""Compiles a SigLIP checkpoint's towers to ONNX graphs with int8 matrix products.

Plain int8 ruins these models, because a few channels are far larger than the rest. So the residual stream is rotated,
which spreads those channels over all of them, and the rotation folds into the weights (QuaRot, Ashkboos et al. 2024).
Scales are fixed or per token, so a result never depends on the rest of its batch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sszsl.encoders.checkpoint import EPSILON, HEAD_WIDTH, Checkpoint

Matrix = NDArray[np.float32]
CLIP = 4.2  # standard deviations of a normalised, rotated activation that fit in a byte
WEIGHT_LIMIT = 63  # AVX2's vpmaddubsw saturates at int16, so weights stay within 7 bits


def vision_graph(checkpoint: Checkpoint) -> bytes:
    """Patches `x` (batch, tokens, 3 * 16 * 16) and their `places` -> (batch, width) and (batch, tokens, width)."""
    tower = _Tower(checkpoint, "vision_model")
    kernel, bias = tower.weights("embeddings.patch_embedding")
    places = tower.input("places", "batch", "tokens", kind=TensorProto.INT64)
    position = tower.op("Gather", tower.tensor("embeddings.position_embedding.weight"), places)
    patches = tower.input("x", "batch", "tokens", kernel[0].size)
    tokens = tower.op("Add", tower.dense(patches, kernel.reshape(len(kernel), -1), bias), position)
    # Rounding the first block alone does ten times the harm of rounding all the others.
    x = tokens = tower.unrotated_norm(tower.encode(tokens, float_blocks=1), "post_layernorm")

    # Attention pooling has one constant query, so the keys' projection folds into it, and the values' can wait until
    # the tokens are averaged.
    width, heads = tower.width, tower.width // HEAD_WIDTH
    wq, wk, wv = np.split(tower.tensor("head.attention.in_proj_weight"), 3)
    bq, _, bv = np.split(tower.tensor("head.attention.in_proj_bias"), 3)
    query = (wq @ tower.tensor("head.probe").ravel() + bq).reshape(heads, HEAD_WIDTH) / np.float32(HEAD_WIDTH**0.5)
    keys = np.einsum("hc,hcw->wh", query, wk.reshape(heads, HEAD_WIDTH, width))
    attention = tower.op("Softmax", tower.op("Transpose", tower.op("MatMul", x, keys), perm=[0, 2, 1]), axis=-1)
    pooled = tower.op("Reshape", tower.op("MatMul", attention, x), np.array([-1, heads, 1, width]))
    values = tower.op("MatMul", pooled, wv.reshape(heads, HEAD_WIDTH, width).transpose(0, 2, 1))
    values = tower.op("Add", tower.op("Reshape", values, np.array([-1, width])), bv)
    x = tower.dense(values, *tower.weights("head.attention.out_proj"))
    hidden = tower.op("LayerNormalization", x, *tower.weights("head.layernorm"), epsilon=EPSILON)
    hidden = tower.gelu(tower.dense(hidden, *tower.weights("head.mlp.fc1")))
    return tower.serialise(tower.op("Add", x, tower.dense(hidden, *tower.weights("head.mlp.fc2"))), tokens)


def text_graph(checkpoint: Checkpoint) -> bytes:
    """`x`: token embeddings (batch, tokens, width) -> (batch, width)."""
    tower = _Tower(checkpoint, "text_model")
    table = tower.tensor("embeddings.position_embedding.weight")
    tokens = tower.op("Add", tower.input("x", "batch", *table.shape), table)
    last = tower.op("Gather", tower.encode(tokens), np.array(-1), axis=1)
    return tower.serialise(tower.dense(tower.unrotated_norm(last, "final_layer_norm"), *tower.weights("head")))


def _rotation(size: int) -> Matrix:
    """An orthogonal matrix whose entries are all small: the Hartley transform, with its rows' signs scrambled."""
    index = np.arange(size)
    angles = 2 * np.pi * np.outer(index, index) / size
    signs = np.where(index * index * 0.6180339887 % 1 < 0.5, 1, -1)
    return np.asarray(signs[:, None] * (np.cos(angles) + np.sin(angles)) / np.sqrt(size), np.float32)


def _rotate_groups(weight: Matrix, rotation: Matrix) -> Matrix:
    return np.asarray(weight.reshape(-1, len(rotation)) @ rotation, np.float32).reshape(weight.shape)


class _Tower:
    """A graph under construction. Values are named by strings; weights are (outputs, inputs), as in the checkpoint."""

    def __init__(self, checkpoint: Checkpoint, prefix: str) -> None:
        self._checkpoint, self._prefix = checkpoint, prefix
        self._rounding = False  # whether the block in hand uses int8
        self._model = helper.make_model(
            helper.make_graph([], prefix, [], []),
            ir_version=8,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        )
        self.width = len(self.tensor("encoder.layers.0.layer_norm1.bias"))
        # Every reader of the residual stream is a layer norm, which ignores its mean. With the mean removed on the way
        # in, they become RMS norms, and those commute with a rotation.
        self._basis = _rotation(self.width)
        self._basis -= self._basis.mean(axis=0)

    def tensor(self, name: str) -> Matrix:
        return self._checkpoint.tensor(f"{self._prefix}.{name}")

    def weights(self, name: str) -> tuple[Matrix, Matrix]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def op(self, kind: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        graph = self._model.graph
        names = []
        for value in inputs:
            if not isinstance(value, str):
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), f"c{len(graph.initializer)}"))
            names.append(value if isinstance(value, str) else graph.initializer[-1].name)
        output = f"v{len(graph.node)}"
        graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def input(self, name: str, *shape: str | int, kind: int = TensorProto.FLOAT) -> str:
        self._model.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def serialise(self, *outputs: str) -> bytes:
        self._model.graph.output.extend(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs
        )
        return bytes(self._model.SerializeToString())

    def dense(self, x: str, weight: Matrix, bias: Matrix) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def gelu(self, x: str) -> str:
        return self.op("FastGelu", x, domain="com.microsoft")

    def encode(self, tokens: str, float_blocks: int = 0) -> str:
        """The transformer blocks. The result is in the rotated basis."""
        x = self.op("MatMul", tokens, self._basis)
        for layer in range(self._checkpoint.depth(self._prefix)):
            self._rounding = layer >= float_blocks
            x = self._attention(x, f"encoder.layers.{layer}")
            x = self._mlp(x, f"encoder.layers.{layer}")
        return x

    def unrotated_norm(self, x: str, name: str) -> str:
        gain, bias = self.weights(name)
        return self.dense(self._rms_norm(x), gain[:, None] * self._basis, bias)

    def _attention(self, x: str, layer: str) -> str:
        codes, rotation = self._normalised_codes(x), _rotation(HEAD_WIDTH)
        query, key, (value, value_bias) = (self.weights(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        rotated = _rotate_groups(value.T, rotation).T, _rotate_groups(value_bias, rotation)
        parts = [self._read(codes, f"{layer}.layer_norm1", *part) for part in (query, key, rotated)]
        mixed = self.op("MultiHeadAttention", *parts, num_heads=self.width // HEAD_WIDTH, domain="com.microsoft")
        weight, bias = self.weights(f"{layer}.self_attn.out_proj")
        return self._write(x, mixed, _rotate_groups(weight, rotation), bias)

    def _mlp(self, x: str, layer: str) -> str:
        hidden = self._read(self._normalised_codes(x), f"{layer}.layer_norm2", *self.weights(f"{layer}.mlp.fc1"))
        return self._write(x, self.gelu(hidden), *self.weights(f"{layer}.mlp.fc2"))

    def _rms_norm(self, x: str) -> str:
        return self.op("SimplifiedLayerNormalization", x, np.ones(self.width, np.float32), epsilon=EPSILON, axis=-1)

    def _normalised_codes(self, x: str) -> str:
        x = self._rms_norm(x)
        return self.op("QuantizeLinear", x, np.float32(CLIP / 127), np.uint8(128)) if self._rounding else x

    def _read(self, codes: str, norm: str, weight: Matrix, bias: Matrix) -> str:
        """A linear layer on the normalised residual stream, with the norm's gain and bias folded in."""
        gain, shift = self.weights(norm)
        folded = (weight * gain) @ self._basis, bias + weight @ shift
        return self._product(codes, CLIP / 127, *folded) if self._rounding else self.dense(codes, *folded)

    def _write(self, x: str, hidden: str, weight: Matrix, bias: Matrix) -> str:
        """Adds a linear layer of `hidden` to the residual stream."""
        weight, bias = self._basis.T @ weight, bias @ self._basis
        if not self._rounding:
            return self.op("Add", x, self.dense(hidden, weight, bias))
        high, low = (self.op(kind, hidden, axes=[-1]) for kind in ("ReduceMax", "ReduceMin"))
        peak = self.op("Max", high, self.op("Neg", low), np.float32(1e-12))
        codes = self.op("QuantizeLinear", self.op("Div", hidden, peak), np.float32(1 / 127), np.uint8(128))
        return self.op("Add", x, self.op("Add", self.op("Mul", self._product(codes, 1 / 127, weight), peak), bias))

    def _product(self, codes: str, step: float, weight: Matrix, *bias: Matrix) -> str:
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-20) / np.float32(WEIGHT_LIMIT)
        rounded = np.rint(weight.T / scale).astype(np.int8)
        operands: tuple[Any, ...] = (codes, rounded, np.float32(step), scale, np.uint8(128), "", *bias)
        return self.op("MatMulIntegerToFloat", *operands, domain="com.microsoft")
