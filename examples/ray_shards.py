"""Labels a folder of sketches and builds a gallery of a folder of photos, in shards, with Ray Data.

pip install "ray[data]"
python examples/ray_shards.py SKETCHES PHOTOS GALLERY

It starts a local cluster, or joins the one that RAY_ADDRESS names. There, every node needs sszsl and both folders.
"""

import json
import os
import pickle
import sys
from pathlib import Path

import ray

import sszsl

SHARD = 64  # files


def label(batch, classifier):
    results = classifier.classify_many(list(batch["path"]), k=1, errors="return")
    answers = [{"error": str(best)} if isinstance(best, sszsl.SketchError) else vars(best[0]) for best in results]
    return {"line": [json.dumps({"path": path, **answer}) for path, answer in zip(batch["path"], answers, strict=True)]}


def index(batch):
    shard = sszsl.Gallery(threads=1)
    shard.add(list(batch["path"]))
    return {"shard": [pickle.dumps(shard)]}


def files(folder):
    paths = sorted(str(path) for path in Path(folder).absolute().rglob("*.*") if path.is_file())
    return ray.data.from_items([{"path": path} for path in paths], override_num_blocks=2 + len(paths) // SHARD)


def main(sketches, photos, output):
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(os.environ.get("RAY_ADDRESS", "local"), include_dashboard=False, log_to_driver=False)
    ray.data.DataContext.get_current().execution_options.preserve_order = (
        True  # Equal photos then rank as in one process.
    )

    classifier = sszsl.Classifier(threads=1)  # It travels as its labels' vectors and its model's name.
    for row in files(sketches).map_batches(label, batch_size=None, fn_args=[classifier]).iter_rows():
        print(row["line"])

    gallery = sszsl.Gallery()
    for row in files(photos).map_batches(index, batch_size=None).iter_rows():
        gallery.merge(pickle.loads(row["shard"]))
    gallery.save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
