"""Threads, forks, signals and imports."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import make

from sszsl import Index


def run(script, **environment):
    command = [sys.executable, "-c", f"import numpy as np, os, signal, sys, threading, sszsl\n{script}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, **environment})
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_searches_and_saves_beside_edits_see_one_state(rng, tmp_path):
    """Each edit replaces 50 rows with copies of one vector, so a mix of two states would show two distances."""
    index, stop = Index(make("noise", rng, 3000, 64) + 100, ids=range(50, 3050)), threading.Event()
    index.add(np.zeros((50, 64)), ids=range(50))

    def read(worker):
        while not stop.is_set():
            index.save(tmp_path / str(worker))
            for source in (index, Index.load(tmp_path / str(worker))):
                distances, ids = source.search(np.ones((9, 64)), 50)
                assert (ids == np.arange(50)).all()
                assert len(np.unique(distances)) == 1

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read, worker) for worker in range(3)]
        for step in range(300):
            index.add(np.full((50, 64), step / 100), ids=range(50), replace=True)
            index.remove(index.add(np.full((20, 64), 500)))
        stop.set()
    for reader in readers:
        reader.result()


def test_a_forked_child_can_search_and_edit_whatever_other_threads_were_doing():
    script = """
index = sszsl.Index(np.random.default_rng(0).normal(size=(20000, 64)))
queries, stop = index.get(range(40)), threading.Event()
def keep(job):
    while not stop.is_set():
        job()
jobs = (lambda: index.search(queries, 1, threads=3), lambda: index.remove(index.add(queries + 9)))
threads = [threading.Thread(target=keep, args=[job]) for job in jobs]
[thread.start() for thread in threads]
codes = set()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(60)
        index.add(queries - 9)
        os._exit(index.search(queries, 1, threads=3)[1].ravel().tolist() != list(range(40)))
    codes.add(os.waitpid(child, 0)[1])
stop.set()
print(codes)"""
    assert run(script) == "{0}"


def test_ctrl_c_interrupts_a_search_and_leaves_the_index_usable():
    """Uninterrupted, this search would outlast the timeout."""
    script = """
rows = np.random.default_rng(0).random((1_000_000, 4), np.float32)
index = sszsl.Index(rows)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    index.search(rows, 1, threads=2)
except KeyboardInterrupt:
    print(index.add(rows[0] + 5), index.search(rows[7], 1)[1])"""
    assert run(script, SSZSL_ISA="portable") == "[1000000] [[7]]"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_search_needs_only_numpy_and_starts_no_thread_for_a_small_job():
    script = """
before = len(os.listdir("/proc/self/task"))
sszsl.Index(np.eye(64)).search(np.ones(64), 5)
print(len(os.listdir("/proc/self/task")) - before, {"torch", "PIL", "onnxruntime", "faiss"} & set(sys.modules))"""
    assert run(script) == "0 set()"


@pytest.mark.skipif(sys.platform != "linux", reason="sets affinity")
def test_threads_default_to_the_cores_that_the_process_may_use():
    assert run("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(sszsl._core.default_threads())") == "1"


def test_the_environment_chooses_the_instruction_set():
    assert run("print(sszsl._core.instruction_set())", SSZSL_ISA="portable") == "portable"
    with pytest.raises(AssertionError, match=r"SSZSL_ISA is 'mmx', but this processor runs: .*portable"):
        run("sszsl.ec_distance([1], [2])", SSZSL_ISA="mmx")
