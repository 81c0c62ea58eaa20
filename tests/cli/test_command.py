import json
import shutil

import pytest
from pictures import EXAMPLES
from PIL import Image

from sszsl import __version__, _core, classify
from sszsl.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        return code, output.out.splitlines(), output.err

    return run


def test_a_folder_gives_a_line_for_each_picture(run):
    code, (beach, bicycle), _ = run("classify", EXAMPLES, "-k", 1)
    assert (code, beach.split()[-2], bicycle.split()[-2]) == (0, "beach", "bicycle")


def test_json_matches_python(run):
    _, (line,), _ = run("classify", EXAMPLES / "beach.png", "--labels", "cat", "hot dog", "beach", "--json")
    expected = [vars(p) for p in classify(EXAMPLES / "beach.png", ["cat", "hot dog", "beach"])]
    assert json.loads(line) == {"path": str(EXAMPLES / "beach.png"), "predictions": expected}


def test_bad_files_are_reported_and_the_rest_go_on(run, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.png").write_text("text")
    Image.new("L", (30, 30)).save(tmp_path / "b.png")
    shutil.copy(EXAMPLES / "bicycle.png", tmp_path / "deep" / "c.PNG")
    (tmp_path / "._a.png").write_text("a Mac's leftovers")
    (tmp_path / "notes.txt").write_text("text")
    code, lines, errors = run("classify", tmp_path, tmp_path / "gone.png", "--json")
    assert (code, [json.loads(line).get("reason") for line in lines]) == (
        1,
        ["unreadable", "blank", None, "unreadable"],
    )
    assert all(name in errors for name in ("a.png", "b.png", "gone.png"))


def test_a_folder_without_pictures_fails(run, tmp_path):
    code, lines, errors = run("classify", tmp_path)
    assert (code, lines, "holds no pictures" in errors) == (1, [], True)


def test_a_files_name_stays_text(run, tmp_path):
    shutil.copy(EXAMPLES / "beach.png", tmp_path / "a\n\x1b[2Jb.png")
    _, (line,), _ = run("classify", tmp_path)
    assert "a\\n\\x1b[2Jb.png" in line


@pytest.mark.parametrize(
    "options", [("-k", 0), ("--labels", "cat,dog"), ("--labels", __file__), ("--model", "nowhere")]
)
def test_bad_options_give_one_line(run, options):
    code, lines, errors = run("classify", EXAMPLES, *options)
    assert (code, lines, errors.count("\n")) == (2, [], 1)


def test_info(run):
    facts = json.loads(run("info", "--json")[1][0])
    assert (facts["version"], facts["instruction_set"]) == (__version__, _core.instruction_set())
    assert all(any(line.startswith(name) for line in run("info")[1]) for name in ("devices", "model cache"))
