"""Choosing a device, and the parts of the GPU path that are other libraries' work."""

import sys

import numpy as np
import pytest
from pictures import EXAMPLES, HOUSE
from reference import make

import sszsl
from sszsl.encoders import devices
from sszsl.search import cuda

CALLS = (
    lambda: sszsl.ec_distance([1], [1], device="cuda"),
    lambda: sszsl.Index([[1]], device="cuda"),
    lambda: sszsl.Classifier(device="cuda"),
)


@pytest.fixture
def extension(monkeypatch):
    """Swaps the CUDA extension for one that reports the given devices; None removes it."""

    def swap(device_names):
        cuda.device_names.cache_clear()
        monkeypatch.setitem(sys.modules, "sszsl._cuda", device_names and type("", (), {"device_names": device_names}))

    yield swap
    cuda.device_names.cache_clear()


@pytest.mark.parametrize("call", CALLS)
def test_cuda_fails_and_says_what_is_missing(extension, call, monkeypatch):
    monkeypatch.setattr("sszsl.encoders.devices.torch_device", lambda device: "cpu")  # The encoder would fail first.

    def no_driver():
        raise RuntimeError("CUDA: no driver.")

    for device_names, message in ((None, "no CUDA extension"), (no_driver, "No GPU was found")):
        extension(device_names)
        with pytest.raises(RuntimeError, match=message):
            call()


def test_auto_takes_the_kernels_only_once_they_are_proven(extension, monkeypatch):
    extension(lambda: ["a GPU"])
    for proven, expected in ((False, None), (True, 0)):
        monkeypatch.setattr(cuda, "PROVEN", proven)
        assert cuda.device_number("auto") == expected
    with pytest.raises(RuntimeError, match="number 1"):
        cuda.device_number("cuda:1")
    extension(None)
    assert cuda.device_number("auto") is None


def test_the_torch_encoder_agrees_with_the_int8_one(monkeypatch):
    """On a GPU if there is one, and otherwise with the CPU in its place."""
    pytest.importorskip("torch")
    from sszsl.encoders import siglip_torch

    sketches = [HOUSE, [], EXAMPLES / "beach.png"]
    expected = sszsl.embed(sketches[::2], device="cpu"), sszsl.embed(sketches[2:], kind="photo", device="cpu")
    if devices.gpu_obstacle():
        real = siglip_torch.TorchSiglip
        monkeypatch.setattr(devices, "gpu_obstacle", lambda: None)
        monkeypatch.setattr(siglip_torch, "TorchSiglip", lambda checkpoint, device: real(checkpoint, "cpu"))
    classifier = sszsl.Classifier()
    assert classifier.model.encoder.batch > 1
    house, blank, beach = classifier.classify_many(sketches, errors="return")
    assert ("house" in [p.label for p in house[:2]], blank.reason, beach[0].label) == (True, "blank", "beach")
    found = np.vstack([sszsl.embed(sketches[::2]), sszsl.embed(sketches[2:], kind="photo")])
    assert (found * np.vstack(expected)).sum(axis=1).min() > 0.98


def test_the_prefilter_on_a_gpu_follows_edits(gpu, rng, monkeypatch):
    """With faiss-cpu, a second CPU index stands in for the copy on the GPU."""
    faiss = pytest.importorskip("faiss")
    if not hasattr(faiss, "StandardGpuResources"):
        with pytest.raises(ImportError, match="faiss-gpu"):
            sszsl.Index([[1]], device="cuda", prefilter="faiss")
        monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)
        monkeypatch.setattr(faiss, "index_cpu_to_gpu", lambda _, device, index: faiss.clone_index(index), raising=False)
    rows = make("noise", rng, 200, 16)[rng.integers(200, size=32_000)] + 0.1 * make("noise", rng, 32_000, 16)
    index = sszsl.Index(rows[:30_000], device="cuda", prefilter="faiss")
    assert "FAISS" in repr(index)
    for end in (30_000, 30_010, 32_000):
        index.add(rows[len(index) : end])
        assert index.search(rows[end - 20 : end], 1)[1].ravel().tolist() == list(range(end - 20, end))
