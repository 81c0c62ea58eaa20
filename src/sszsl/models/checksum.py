"""Safetensors has no checksum of its own."""

import zlib

from sszsl.models.base import Tensors


def checksum_of(tensors: Tensors) -> int:
    checksum = 0
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.data, zlib.crc32(f"{name}{tensor.dtype}{tensor.shape}".encode(), checksum))
    return checksum
