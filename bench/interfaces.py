"""The warm speed and the start-up of what users call, beside the same encoder in transformers."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timing import race, report, show

import sszsl
from sszsl.embedding import encode_views, thread_count
from sszsl.models import open_model
from sszsl.models.photos import Photo
from sszsl.sketch import read_sketch
from sszsl.training.data import class_items

ROOT = Path(__file__).parents[1]
EXAMPLES = {"doodle": ROOT / "examples" / "bicycle.png", "scene": ROOT / "examples" / "beach.png"}
LABELS = ["bicycle", "beach", "cat", "tree", "house"]
# Times the next guess, from the lifting of the pen to the new list of guesses.
WATCH = """() => { window.taken = new Promise((resolve) => addEventListener("pointerup", () => {
  const start = performance.now(), shown = () => resolve((performance.now() - start) / 1000);
  new MutationObserver(shown).observe(document.getElementById("guesses"), { childList: true });
}, { capture: true, once: true })); }"""
PIPELINE = """
import sys, transformers
classify = transformers.pipeline("zero-shot-image-classification", "google/siglip2-base-patch16-224")
print(classify(sys.argv[1], candidate_labels=sys.argv[2:], hypothesis_template="a sketch of a {}."))
"""


def _doodles(options, count):
    """Strokes of the unseen classes, in turn."""
    classes = class_items(options.data / "quickdraw" / "unseen", -(-count // 54))
    return [strokes for row in zip(*classes.values(), strict=True) for strokes in row][:count]


def _saved(doodles, folder):
    paths = [Path(folder, f"{number}.png") for number in range(len(doodles))]
    for strokes, path in zip(doodles, paths, strict=True):
        Image.fromarray(read_sketch(strokes).render(256, pen=3, fill=0.9)).save(path)
    return paths


def _each(call, items):
    return lambda: [call(item) for item in items]


def classify(options):
    """The time depends on the drawing, so each case is the mean over several."""
    from classification_peer import Peer

    ours, peer = sszsl.Classifier(), Peer(LABELS)
    with tempfile.TemporaryDirectory() as folder:
        sets = {"doodle": _saved(_doodles(options, 32), folder)}
        sets["scene"] = sorted((options.data / "scenes" / "sketch").iterdir())[:32]
        for kind, paths in sets.items():
            ours.classify_many(paths[:8])
            one = {"sszsl": sszsl.classify, "transformers": lambda path: peer.classify_many([path])}
            times = race({name: _each(call, paths[::2]) for name, call in one.items()}, rounds=2)
            report(f"one {kind}", {name: taken / 16 for name, taken in times.items()})
            many = {"sszsl": ours.classify_many, "transformers": peer.classify_many}
            report(f"32 {kind}s", race({name: partial(call, paths) for name, call in many.items()}, rounds=2))

    def fresh():
        return [f"thing {uuid.uuid4().int % 10**9}" for _ in range(32)]

    calls = {"sszsl": lambda: sszsl.embed(fresh(), kind="label"), "transformers": lambda: peer.label_vectors(fresh())}
    report("32 new labels", race(calls))
    calls["transformers"] = lambda: peer.label_vectors(fresh(), ["a sketch of a {}."])
    report("32 new labels, the peer with one prompt", race(calls))


def overheads(options):
    """What is spent outside the encoder."""
    model, doodles = open_model(None), _doodles(options, 1000)
    with tempfile.TemporaryDirectory() as folder:
        paths = _saved(doodles, folder)
        kinds = {"strokes": doodles[:16], "256 px PNG": paths[:16]}
        kinds["scene JPEG"] = sorted((options.data / "scenes" / "sketch").iterdir())[:16]
        view = partial(model.view, "sketch", paths=True, name="")
        for kind, items in kinds.items():
            times = race({"sszsl": _each(sszsl.classify, items), "view": _each(view, items)}, rounds=2)
            print(f"Normalising {kind}: {show(times['view'] / 16)}, {times['view'] / times['sszsl']:.1%} of classify")

        views, encode = [view(path) for path in paths], partial(model.vectors, "sketch")
        calls = {
            "sszsl": partial(subprocess.run, [_command(), "classify", folder], capture_output=True, check=True),
            "encoder": lambda: list(encode_views(iter(views), encode, model.batch, thread_count(None))),
        }
        times = race(calls, rounds=1)
        print(f"sszsl classify on 1,000 files: {show(times['sszsl'])}; the encoder alone: {show(times['encoder'])}")


def page(options):
    """Draws doodles in Chromium. Each stroke's guess is set against Python's on the same strokes."""
    from playwright.sync_api import sync_playwright

    times = []
    with subprocess.Popen([_command(), "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                tab.goto(server.stdout.readline().strip())
                box = tab.locator("#canvas").bounding_box()
                for strokes in _doodles(options, 12):
                    for count, (xs, ys) in enumerate(strokes, 1):
                        tab.evaluate(WATCH)
                        for number, (x, y) in enumerate(zip(xs, ys, strict=True)):
                            tab.mouse.move(box["x"] + 20 + x, box["y"] + 20 + y)
                            if not number:
                                tab.mouse.down()
                        tab.mouse.up()
                        on_page = tab.evaluate("taken")
                        time.sleep(0.1)
                        start = time.perf_counter()
                        sszsl.classify(strokes[:count])
                        times.append((on_page, time.perf_counter() - start))
                    tab.click("#clear")
        finally:
            server.terminate()
    on_page, added = np.median([(whole, whole - python) for whole, python in times], axis=0)
    print(f"The median of {len(times)} guesses: {show(on_page)} on the page, {1000 * added:.1f} ms more than in Python")


def photos(options):
    from classification_peer import Peer

    peer, random, files = Peer(), np.random.default_rng(0), []
    for path in sorted((options.data / "scenes" / "photo").iterdir())[:16]:  # enlarged, with a camera's noise
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000)))
        noisy = (pixels + random.integers(-6, 7, (3000, 4000, 1), np.int16)).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        calls = {"sszsl": lambda: sszsl.Gallery().add(folder), "transformers": partial(peer.picture_vectors, paths)}
        report(f"16 JPEGs of 12 megapixels, {np.mean(list(map(len, files))) / 1e6:.1f} MB", race(calls))

    # Embedding 100,000 photos would take hours, so the rows are random blends of three real photos' vectors.
    gallery, count = sszsl.Gallery(), 100_000
    gallery.add(sorted((options.data / "scenes" / "photo").iterdir()))
    real = gallery._index.get(gallery._index.ids)
    rows = sum(random.random((count, 1), np.float32) ** 2 * real[random.integers(len(real), size=count)] for _ in "abc")
    rows += (
        0.3 * np.linalg.norm(rows, axis=1, keepdims=True) / rows.shape[1] ** 0.5 * random.standard_normal(rows.shape)
    )
    gallery._put(
        [Photo(str(row), None, "", str(row)) for row in range(count)], rows / np.linalg.norm(rows, axis=1)[:, None]
    )
    model, threads = gallery.model, thread_count(None)

    def encode(sketch):
        model.match_vectors("sketch", [model.view("sketch", sketch, paths=True, name="")], threads)

    scenes = sorted((options.data / "scenes" / "sketch").iterdir())[:16]
    for kind, items in {"doodle": _doodles(options, 16), "scene": scenes}.items():
        times = race({"sszsl": _each(gallery.search, items), "encoding": _each(encode, items)}, rounds=4)
        more = times["sszsl"] / times["encoding"] - 1
        print(f"A {kind} among 100,000 photos: {show(times['sszsl'] / 16)}, {more:+.1%} on encoding it")


def _command():
    return shutil.which("sszsl", path=os.path.dirname(sys.executable))


def startup(options):
    peaks = {}

    def process(name, *command):
        def call():
            # A small parent stands between, since a child's peak starts at its parent's size.
            watcher = (
                "import os, sys; _, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
                "print(used.ru_maxrss); sys.exit(status > 0)"
            )
            output = subprocess.run(
                [sys.executable, "-S", "-c", watcher, *command], capture_output=True, check=True
            ).stdout
            peaks[name] = int(output.split()[-1]) / 1e6 * 1.024

        call()
        return call

    command, picture = _command(), str(EXAMPLES["scene"])
    calls = {"sszsl": process("sszsl", command, "classify", picture)}
    calls["pipeline"] = process("pipeline", sys.executable, "-c", PIPELINE, picture, *LABELS)
    report("sszsl classify, from a new process", race(calls))
    print("Peak resident:", ", ".join(f"{name} {peak:.2f} GB" for name, peak in peaks.items()))

    search = "import sys, numpy, sszsl\nsszsl.Index(numpy.eye(256)).search(numpy.ones(256), 5)"
    search += "\nassert 'torch' not in sys.modules"
    scripts = {"sszsl": search, "numpy": "import numpy"}
    times = race({name: process(name, sys.executable, "-c", script) for name, script in scripts.items()}, rounds=8)
    print(f"import sszsl and a first search: {show(max(times['sszsl'] - times['numpy'], 0))} more than import numpy")
