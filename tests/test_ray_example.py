import json
import subprocess
import sys

import pytest
from pictures import EXAMPLES, HOUSE, house, painted, shape

from sszsl import Gallery, classify


def test_shards_give_what_one_process_does(tmp_path):
    pytest.importorskip("ray.data")
    sketches, photos = tmp_path / "sketches", tmp_path / "photos"
    for folder in (sketches, photos):
        folder.mkdir()
        (folder / "z.png").write_text("no picture")
    for at, name in enumerate(("circle", "square", "triangle")):
        house(pen=3 + 4 * at).save(sketches / f"{at}.png")
        painted(shape(name)).save(photos / f"{name}.png")
    output = subprocess.check_output(
        [sys.executable, EXAMPLES / "ray_shards.py", sketches, photos, tmp_path / "shards"], timeout=300
    )

    *good, bad = (json.loads(line) for line in output.splitlines() if line.startswith(b'{"path"'))
    assert good == [{"path": str(path), **vars(classify(path)[0])} for path in sorted(sketches.iterdir())[:3]]
    assert "error" in bad
    whole = Gallery()
    whole.add(photos)
    assert Gallery.load(tmp_path / "shards").search(HOUSE) == whole.search(HOUSE)
