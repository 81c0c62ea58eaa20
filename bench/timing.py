"""Timing that is fair on a shared machine, and the lines that report it."""

import hashlib
import multiprocessing
import platform
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from sszsl import _core, cache

STORE = cache.folder() / "bench"


def stored(key, compute):
    """An array that is slow to compute, kept outside the repository."""
    path = STORE / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npy"
    if not path.exists():
        STORE.mkdir(parents=True, exist_ok=True)
        np.save(path, compute())
    return np.load(path)


def machine():
    cpuinfo = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", cpuinfo, re.MULTILINE))
    cpu = "{model name} (family {cpu family}, model {model})".format(**facts) if len(facts) == 3 else platform.machine()
    versions = []
    for package in ("numpy", "torch", "faiss-cpu", "usearch", "transformers", "onnxruntime"):
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return f"{cpu}, {_core.default_threads()} threads, {_core.instruction_set()}\n{', '.join(versions)}"


def _wait_until_idle():
    """Lets the last library's threads stop spinning, which takes OpenBLAS a tenth of a second."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.02)
        if time.process_time() - used < 0.002:
            return


def race(calls, *, rounds=3, seconds=0.03):
    """Seconds for each call: its best median over rounds that take turns. Slow peers that are far behind run once."""
    best = {}
    for _ in range(rounds):
        for name, call in calls.items():
            rivals = [taken for other, taken in best.items() if other != "sszsl"]
            if name != "sszsl" and best.get(name, 0) > max(0.2, 1.6 * min(rivals, default=0)):
                continue
            _wait_until_idle()
            times, deadline = [], time.perf_counter() + seconds
            while time.perf_counter() < deadline or (len(times) < 3 and sum(times) < 0.2):
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
            best[name] = min(best.get(name, float("inf")), statistics.median_low(times))
    return best


def show(seconds):
    scale, unit = next((pair for pair in ((1, "s"), (1e3, "ms")) if seconds * pair[0] >= 1), (1e6, "us"))
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def report(case, times):
    """Prints one case, and returns how many times faster than the fastest peer sszsl is."""
    ratio = min(taken for name, taken in times.items() if name != "sszsl") / times["sszsl"]
    print(
        f"{case:<46}{ratio:6.2f}x", *(f"{name} {show(taken):<8}" for name, taken in times.items()), sep="  ", flush=True
    )
    return ratio


def summarise(title, ratios):
    if ratios:
        print(f"{title}: geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


def training_pool():
    """Small training runs share a GPU well. On a CPU they take turns."""
    from sszsl.encoders.devices import torch_device

    workers = 1 if torch_device("auto") == "cpu" else max(1, _core.default_threads() // 2)
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
