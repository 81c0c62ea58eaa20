"""On the real model."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pictures import HOUSE, encoded, painted, shape
from PIL import Image

from sszsl import Gallery, Index, SketchError
from sszsl.encoders.siglip import Siglip
from sszsl.search.index import GALLERY

SKETCHES = {"house": HOUSE, "circle": shape("circle"), "triangle": shape("triangle")}
PHOTOS = {name: painted(strokes) for name, strokes in SKETCHES.items()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "home" / "photos" / "deep").mkdir(parents=True)
    for name, photo in PHOTOS.items():
        photo.save(tmp_path / "home" / "photos" / ("deep" if name == "circle" else "") / f"{name}.png")
    return tmp_path / "home" / "photos"


@pytest.fixture
def gallery(folder):
    gallery = Gallery()
    gallery.add(folder)
    return gallery


def names(matches):
    return [Path(match.key).stem for match in matches]


def counts(report):
    return report.added, report.unchanged, report.removed, len(report.skipped)


def test_each_sketch_finds_its_photo(gallery, folder):
    found = gallery.search_many(SKETCHES.values(), 1)
    assert [names(matches) for matches in found] == [[name] for name in SKETCHES]
    assert found[0] == gallery.search(HOUSE, 1)
    assert found[0][0].key == found[0][0].path == str(folder / "house.png")


def test_a_distance_does_not_depend_on_the_rest_of_the_gallery(gallery, folder):
    single = Gallery()
    assert single.search(HOUSE) == []
    single.add([folder / "house.png"])
    assert single.search(HOUSE) == gallery.search(HOUSE, 1)


def test_a_second_run_embeds_only_what_is_new(gallery, folder):
    assert counts(gallery.add(folder, prune=True)) == (0, 3, 0, 0)
    painted(shape("square")).save(folder / "house.png")
    (folder / "triangle.png").rename(folder / "renamed.png")
    (folder / "deep" / "circle.png").unlink()
    (folder / "broken.jpg").write_bytes(encoded(PHOTOS["house"], "JPEG")[:900])
    (folder / "phone.HEIC").write_bytes(b"ftypheic")
    assert counts(gallery.add(folder, prune=True)) == (1, 1, 2, 2)
    assert names(gallery.search(shape("square"))) == ["house", "renamed"]


def test_an_unreachable_folder_loses_nothing(gallery, folder, tmp_path):
    (folder / "deep").rename(tmp_path / "drive")
    (folder / "deep").symlink_to(tmp_path / "unplugged")
    assert counts(gallery.add(folder, prune=True)) == (0, 2, 0, 1)
    shutil.rmtree(folder)
    for _ in ("missing", "empty"):
        with pytest.raises(FileNotFoundError):
            gallery.add(folder, prune=True)
        folder.mkdir(exist_ok=True)
    assert len(gallery) == 3


def test_a_shop_streams_bytes_under_its_own_keys():
    shop = Gallery()
    photos = [encoded(painted(HOUSE, colour)) for colour in ("red", "blue", "tan")] + [
        b"junk",
        encoded(PHOTOS["circle"]),
    ]
    report = shop.add(iter(photos), keys=iter(["hut", "hut", "hut", "bad", "ball"]))
    assert (counts(report), "'bad'" in str(report.skipped[0])) == ((4, 0, 0, 1), True)
    assert [(match.key, match.path) for match in shop.search(HOUSE, 2)] == [("hut", None), ("ball", None)]
    assert [names(shop.search(HOUSE, allow=allow)) for allow in (["ball", "unknown"], "ball", [])] == [
        ["ball"],
        ["ball"],
        [],
    ]
    assert counts(shop.add(photos[:1], keys=["hut"])) == (0, 1, 0, 0)
    assert (shop.remove("hut"), shop.keys, "hut" in shop) == (3, ("ball",), False)


def test_bad_arguments_add_nothing(folder):
    gallery = Gallery()
    for photos, options, error in [
        (folder / "house.png", {}, TypeError),
        (PHOTOS["house"], {}, TypeError),
        (list(PHOTOS.values()), {"keys": "abc"}, TypeError),
        (list(PHOTOS.values()), {"keys": ["a", "b", 3]}, TypeError),
        (list(PHOTOS.values()), {"keys": ["a"]}, ValueError),
    ]:
        with pytest.raises(error):
            gallery.add(photos, **options)
    assert counts(gallery.add([str(folder / "house.png")], paths=False)) == (0, 0, 0, 1)
    assert len(gallery) == 0
    with pytest.raises(SketchError, match="paths=False"):
        gallery.search(folder / "house.png", paths=False)


def test_a_large_turned_jpeg_matches_the_small_upright_one():
    exif = Image.Exif()
    exif[0x0112] = 6
    large = painted(HOUSE, size=3000).transpose(Image.Transpose.ROTATE_90)
    gallery = Gallery()
    gallery.add(
        [encoded(large, "JPEG", exif=exif), large.transpose(Image.Transpose.ROTATE_270).reduce(8), large.reduce(8)]
    )
    vectors = gallery._index.get(gallery._index.ids)
    assert vectors[0] @ vectors[1] > max(0.95, vectors[0] @ vectors[2])


def test_an_interrupted_run_resumes(folder, tmp_path):
    def interrupted():
        yield from sorted(folder.glob("*.png"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Gallery(threads=1).add(interrupted(), checkpoint=tmp_path / "saved")
    assert counts(Gallery.load(tmp_path / "saved").add(folder)) == (1, 2, 0, 0)


@pytest.mark.parametrize("mmap", [False, True])
def test_it_moves_with_its_folder_or_alone(gallery, folder, tmp_path, monkeypatch, mmap):
    gallery.save(folder.parent / "saved")
    shutil.copy(folder.parent / "saved", tmp_path)
    assert Gallery.load(tmp_path / "saved", mmap=mmap).search(HOUSE) == gallery.search(HOUSE)
    shutil.copytree(folder.parent, tmp_path / "moved", copy_function=shutil.copy)
    moved = Gallery.load(tmp_path / "moved" / "saved", mmap=mmap)
    assert moved.search(HOUSE)[0].path == str(tmp_path / "moved" / "photos" / "house.png")
    monkeypatch.delattr(Siglip, "pictures")
    assert counts(moved.add(tmp_path / "moved" / "photos", prune=True)) == (0, 3, 0, 0)
    folder.rename(tmp_path / "renamed")
    assert (counts(gallery.add(tmp_path / "renamed", prune=True)), len(gallery)) == ((0, 3, 3, 0), 3)


def test_format_1_opens():
    loaded = Gallery.load(Path(__file__).with_name("format-1.gallery"))
    assert [names(matches) for matches in loaded.search_many(SKETCHES.values(), 1)] == [[name] for name in SKETCHES]


def test_other_damaged_and_newer_files_are_refused(gallery, tmp_path):
    gallery.save(path := tmp_path / "saved")
    with pytest.raises(ValueError, match=r"Gallery\.load"):
        Index.load(path)
    whole = path.read_bytes()
    for data in (whole[:-9], whole.replace(b"house.png", b"mouse.png")):
        path.write_bytes(data)
        for mmap in (False, True):
            with pytest.raises(ValueError, match=r"damaged|truncated"):
                Gallery.load(path, mmap=mmap)
    for attachment, message in ((b"", "not a gallery"), (GALLERY + json.dumps({"format": 2}).encode(), "newer")):
        gallery._index._rows.save(os.fsencode(path), attachment)
        with pytest.raises(ValueError, match=message):
            Gallery.load(path)


def test_pickled_shards_merge_into_the_whole(gallery):
    shards = [Gallery(), Gallery()]
    shards[0].add(gallery.keys[:2])
    shards[1].add(gallery.keys[1:])
    assert len(pickle.dumps(shards[0])) < 50_000
    merged = Gallery()
    for shard in shards:
        merged.merge(pickle.loads(pickle.dumps(shard)))
    assert (len(merged), merged.search(HOUSE)) == (3, gallery.search(HOUSE))


def test_edits_beside_searches_and_pickling_give_whole_answers(gallery):
    other = Gallery()
    other.add([painted(shape("square"))], keys=["square"])
    with ThreadPoolExecutor(2) as pool:
        results = [
            pool.submit(lambda: pickle.loads(pickle.dumps(gallery)).search(HOUSE) + gallery.search(HOUSE))
            for _ in range(6)
        ]
        while not results[-1].done():
            gallery.merge(other)
            gallery.remove("square")
    assert {frozenset(names(result.result())) - {"square"} for result in results} == {frozenset(SKETCHES)}


def test_workers_that_fork_beside_a_busy_thread_can_search(gallery, tmp_path):
    gallery.save(tmp_path / "saved")
    script = f"""
import os, signal, sys, threading, sszsl
gallery, classifier = sszsl.Gallery.load(sys.argv[1], mmap=True), sszsl.Classifier(["house", "cat"])
ask = lambda: (gallery.search({HOUSE}), classifier.classify({HOUSE}))
expected, done = ask(), threading.Event()
(busy := threading.Thread(target=lambda: [ask() for _ in iter(done.is_set, True)])).start()
children = [child for _ in range(2) if (child := os.fork()) or (signal.alarm(60), os._exit(ask() != expected))]
done.set()
sys.exit(any(os.waitpid(child, 0)[1] for child in children))"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "saved"], timeout=120).returncode == 0


def test_real_scenes_find_their_photos(data):
    """Far looser than the benchmark's figure, so that only a break fails it."""
    photos, gallery = sorted((data / "scenes" / "photo").iterdir())[:16], Gallery()
    gallery.add(photos)
    found = gallery.search_many(data / "scenes" / "sketch" / f"{photo.stem}-1.jpg" for photo in photos)
    assert np.mean([matches[0].path == str(photo) for matches, photo in zip(found, photos, strict=True)]) > 0.6
