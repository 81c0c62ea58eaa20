import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import assert_exact, make

from sszsl import Index

FIXTURE = Path(__file__).with_name("format-1.index")
both_ways = pytest.mark.parametrize("mmap", [False, True])


def fixture_rows():
    """Uneven columns around a mean, so that the file holds centred and mixed codes."""
    return (np.arange(60 * 70).reshape(60, 70) ** 2 % 101 - 20) * np.where(np.arange(70) == 3, 40, 1) / 8


@pytest.fixture
def saved(tmp_path, rng):
    Index(make("noise", rng, 900, 50)).save(tmp_path / "saved")
    return tmp_path / "saved"


@both_ways
def test_format_1_opens(isa, mmap):
    index, rows, ids = Index.load(FIXTURE, mmap=mmap), fixture_rows()[:-1], np.arange(59) * 3 - 6
    assert (index.eta, index.ids.tolist()) == (0.75, ids.tolist())
    np.testing.assert_array_equal(index.get(ids), rows)
    assert_exact(index.search(rows + 1, 2), rows + 1, rows, 2, 0.75, ids)
    assert index.add(rows[0]).tolist() == [172]


@both_ways
def test_a_large_edited_index_comes_back_whole(tmp_path, rng, mmap):
    rows, queries = make("clustered", rng, 17000, 330), make("clustered", rng, 5, 330)
    index = Index(rows, eta=0.5)
    index.remove(range(0, 17000, 9))
    index.save(tmp_path / "índex")
    assert_exact(
        Index.load(tmp_path / "índex", mmap=mmap).search(queries, 9), queries, rows[index.ids], 9, 0.5, index.ids
    )


def test_a_removed_row_is_not_in_the_file(tmp_path, rng):
    rows = make("noise", rng, 50, 8)
    index = Index(rows)
    index.remove([7])
    index.save(tmp_path / "index")
    assert [row.tobytes() in (tmp_path / "index").read_bytes() for row in rows[6:8]] == [True, False]


def test_editing_a_mapped_index_leaves_its_file_and_may_replace_it(saved):
    before = saved.read_bytes()
    index, other = Index.load(saved, mmap=True), Index.load(saved, mmap=True)
    index.remove([0])
    index.save(saved.with_name("second"))
    index.add(np.ones(50), ids=[1], replace=True)
    assert saved.read_bytes() == before
    index.save(saved)
    assert (len(Index.load(saved)), len(other.search(np.ones(50), 900)[1][0])) == (899, 900)


@both_ways
def test_every_truncation_is_named(saved, mmap):
    whole = saved.read_bytes()
    for size in (1, 8, 100, 128, 5000, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="saved is truncated"):
            Index.load(saved, mmap=mmap)


@both_ways
def test_a_flipped_bit_anywhere_is_noticed(saved, rng, mmap):
    whole = saved.read_bytes()
    for at in [*range(128), *rng.integers(128, len(whole), 150), len(whole) - 1]:
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with pytest.raises(ValueError, match=r"corrupt|newer|not an sszsl index"):  # noqa: PT012
            index = Index.load(saved, mmap=mmap)
            index.search(np.ones(50), 1)
            index.search(np.ones(50), 900)


def test_newer_and_foreign_files_are_named(saved):
    whole = saved.read_bytes()
    for content, message in ((whole[:8] + b"\2" + whole[9:], "version 2.*Upgrade"), (b"a,b", "not an"), (b"", "empty")):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            Index.load(saved)


def test_bad_paths_raise_the_usual_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        Index.load(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match="missing"):
        Index(np.eye(2)).save(tmp_path / "missing" / "index")
    for call in (Index.load, Index(np.eye(2)).save):
        with pytest.raises(IsADirectoryError):
            call(tmp_path)


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_file(saved, killed):
    before = saved.read_bytes()
    script = f"""
import resource, signal, sys, numpy, sszsl
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
sszsl.Index(numpy.ones((9000, 50))).save(sys.argv[1])"""
    result = subprocess.run([sys.executable, "-c", script, saved], capture_output=True, text=True)
    assert saved.read_bytes() == before
    assert result.returncode < 0 if killed else "OSError" in result.stderr and os.listdir(saved.parent) == ["saved"]


def test_saving_keeps_permissions_and_links(saved):
    saved.chmod(0o640)
    link = saved.with_name("link")
    link.symlink_to(saved)
    Index(np.eye(2)).save(link)
    assert (link.is_symlink(), len(Index.load(saved)), saved.stat().st_mode & 0o777) == (True, 2, 0o640)
