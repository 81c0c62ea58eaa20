import subprocess
import sys

import pytest
from pictures import HOUSE, painted, shape

from sszsl import Gallery


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """Of `sszsl demo`, with a gallery in which one file's name is markup."""
    pytest.importorskip("fastapi")
    folder, gallery = tmp_path_factory.mktemp("photos"), Gallery()
    painted(HOUSE).save(folder / "<i>house.png")
    painted(shape("circle")).save(folder / "circle.png")
    gallery.add(folder, checkpoint=folder / "gallery")
    command = [sys.executable, "-m", "sszsl", "demo", "--port", "0", "--gallery", folder / "gallery"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()
