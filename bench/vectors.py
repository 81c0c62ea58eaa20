"""Rows to search, each with queries that are not among them."""

import gzip

import numpy as np
from timing import STORE

QUERIES = 256


def noise(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d), np.float32)


def clustered(n, d):
    """1,000 clusters, half as wide as they are apart, whose variance on the i-th of some random axes falls as 1 / i."""
    rows, random = noise(n, d), np.random.default_rng(1)
    centres = noise(1000, d, 2)
    axes = (np.linalg.qr(noise(d, d, 3))[0] / np.sqrt(np.arange(1, d + 1))[:, None]).astype(np.float32)
    for part in np.array_split(rows, n // 10000 + 1):
        part[:] = (0.5 * part + centres[random.integers(1000, size=len(part))]) @ axes
    return rows


def far_clusters(n, d):
    """The codes see only which of four clusters a row is in, and float32 dot products cancel."""
    return noise(n, d) + 1000 * noise(4, d, 1)[np.random.default_rng(0).integers(4, size=n)]


def outlying_columns(n, d):
    rows = noise(n, d)
    rows[:, :2] = 3000 * np.sign(rows[:, :2])
    return rows


def decades(n, d):
    return noise(n, d) * 10 ** np.random.default_rng(0).uniform(-6, 6, (n, 1)).astype(np.float32)


def duplicates(n, d):
    """Every row is the same, so every distance ties."""
    rows = noise(n, d)
    rows[: n - QUERIES] = rows[0]
    return rows


def near_ties(n, d):
    """The rows differ in their last few bits, so only double precision ranks them."""
    rows = noise(n, d)
    rows[: n - QUERIES] = rows[0] * (1 + 1e-6 * rows[: n - QUERIES])
    return rows


def minilm(root):
    """all-MiniLM-L6-v2 of each WordNet thing's name and gloss."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    with gzip.open(root / "vocab" / "wordnet-things.tsv.gz", "rt") as lines:
        texts = sorted(
            ("{1}: {3}".format(*line.strip("\n").split("\t")) for line in lines if line[0].isdigit()), key=len
        )
    name, parts = "sentence-transformers/all-MiniLM-L6-v2", []
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    for start in range(0, len(texts), 64):
        batch = tokenizer(texts[start : start + 64], padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode(), torch.autocast("cpu", enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported()):
            parts.append((model(**batch).last_hidden_state.float() * batch["attention_mask"][..., None]).sum(1).numpy())
    sums = np.concatenate(parts)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def resnet(root):
    """Pooled ResNet-18 features of Quick, Draw! drawings at 64 px, in the order of their classes."""
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from torch.nn import functional as f

    from sszsl.sketch import read_sketch
    from sszsl.training.data import class_items

    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def layer(x, convolution, norm, stride=1):
        kernel = weights[f"{convolution}.weight"]
        x = f.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2)
        return f.batch_norm(
            x, *(weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    def forward(x):
        x = f.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
            stride = 2 if f"{name}.downsample.0.weight" in weights else 1
            skip = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else x
            x = (
                layer(layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2")
                .add(skip)
                .relu()
            )
        return x.mean((2, 3))

    parts = []
    for drawings in class_items(root / "quickdraw" / "seen", 413).values():
        pixels = torch.tensor(np.array([read_sketch(strokes).render(64, pen=2, fill=0.85) for strokes in drawings]))
        batch = (
            ((pixels / 255 - 0.45) / 0.225)[:, None].expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        )
        with torch.inference_mode():
            parts += [forward(part).numpy() for part in batch.split(64)]
    return np.concatenate(parts)


def synthetic(make, n, d, queries=QUERIES):
    rows = make(n + queries, d)
    return rows[:n], rows[n:]


def real(make, root):
    path = STORE / f"{make.__name__}.npy"
    if not path.exists():
        STORE.mkdir(parents=True, exist_ok=True)
        np.save(path, make(root))
    rows = np.load(path)
    held_out = np.random.default_rng(0).choice(len(rows), QUERIES, replace=False)
    return np.delete(rows, held_out, axis=0), rows[held_out]
