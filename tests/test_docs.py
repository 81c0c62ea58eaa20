import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text())]
# Installing is run by .ci/release and .ci/cpp. Benchmarks take hours, and the download is 1.5 GB.
ELSEWHERE = re.compile(
    r"^(pip install [^&\n]*(&& pytest.*|&& )?|cmake .*|python bench/.*|hf download.*\n.*)", re.MULTILINE
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    if page.name == "train.md" and not find_spec("timm"):
        pytest.skip("needs the train extra")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(block, names)
        else:
            script = ELSEWHERE.sub("", ELSEWHERE.sub("", block))
            done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
