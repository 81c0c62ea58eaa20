"""Memory, building and loading, and how near one query comes to the memory's bandwidth."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import vectors
from timing import race, show

import sszsl


def _resident(field="VmRSS"):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split(f"{field}:")[1].split()[0])


def _peak_during(call):
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident()
    call()
    return _resident("VmHWM") - before


def _bandwidth(rows):
    """Bytes a second: the better of a BLAS product and a maximum on every core."""
    threads = sszsl._core.default_threads()
    with ThreadPoolExecutor(threads) as pool:
        parts = np.array_split(rows.view(np.int32), threads)
        times = race({"product": lambda: rows @ rows[0], "maximum": lambda: list(pool.map(np.max, parts))})
    return rows.nbytes / min(times.values())


def _measure(make, d):
    rows, queries = vectors.synthetic(make, 1_000_000, d)
    before = _resident()
    index = sszsl.Index(rows)
    print(f"{make.__name__} 1000000 x {d}\n  memory: {(_resident() - before) / rows.nbytes:.3f}x the rows")
    print(f"  a search of 256 queries, k=100, adds {_peak_during(lambda: index.search(queries, 100)) / 1e6:.0f} MB")
    if d != 768:
        return
    times = race({"sszsl": lambda: sszsl.Index(rows), "copy": rows.copy}, rounds=2)
    print(f"  build: {show(times['sszsl'])}, {times['sszsl'] / times['copy']:.1f}x a NumPy copy")
    if make is vectors.noise:  # It has no prefix, so a query reads every code and five floats for each row.
        scan, bandwidth = (
            len(rows) * (d + 20) / race({"sszsl": lambda: index.search(queries[0], 5)})["sszsl"],
            _bandwidth(rows),
        )
        print(f"  one query reads {scan / 1e9:.0f} GB/s, and NumPy at best {bandwidth / 1e9:.0f} GB/s")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "index")
        index.save(path)
        calls = {"mmap": lambda: sszsl.Index.load(path, mmap=True), "read": lambda: np.fromfile(path, np.uint8)}
        calls["mmap and search"] = lambda: sszsl.Index.load(path, mmap=True).search(queries[0], 5)
        times = race({**calls, "load": lambda: sszsl.Index.load(path)}, rounds=2)
    print("  from the page cache:", ", ".join(f"{name} {show(taken)}" for name, taken in times.items()))


def costs(options):
    for make, d in ((vectors.clustered, 384), (vectors.clustered, 768), (vectors.noise, 768)):
        _measure(make, d)
