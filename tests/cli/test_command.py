import json
import shutil

import pytest
from pictures import EXAMPLES, HOUSE, painted, shape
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


@pytest.mark.parametrize("options", [("--labels", "cat,dog"), ("--labels", "missing.txt"), ("--model", "nowhere")])
def test_bad_options_give_one_line(run, options):
    code, lines, errors = run("classify", EXAMPLES, *options)
    assert (code, lines, errors.count("\n")) == (2, [], 1)


def test_a_file_of_many_drawings_gives_a_result_for_each(run, tmp_path):
    (tmp_path / "many.ndjson").write_text(
        "\n".join(json.dumps({"drawing": one}) for one in (HOUSE, [], shape("circle")))
    )
    (tmp_path / "labels.txt").write_bytes(b"\xef\xbb\xbfHouse\r\n\r\nCircle\r\n")
    code, lines, _ = run("classify", tmp_path / "many.ndjson", "--labels", tmp_path / "labels.txt", "--none", "--json")
    results = [json.loads(line) for line in lines]
    assert [(one["index"], one.get("reason") or one["predictions"][0]["label"]) for one in results] == [
        (0, "House"),
        (1, "blank"),
        (2, "Circle"),
    ]
    assert (code, len(results[0]["predictions"])) == (1, 3)


def test_index_updates_and_search_draws_a_sheet(run, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name in ("circle", "square", "triangle"):
        painted(shape(name)).save(photos / f"{name}.jpg")
    (query := tmp_path / "query.ndjson").write_text(json.dumps(shape("triangle")))
    assert run("index", photos, "-o", tmp_path / "gallery")[0] == 0
    (photos / "square.jpg").rename(tmp_path / "square.jpg")
    (photos / "bad.jpg").write_text("text")
    code, (line,), _ = run("index", photos, "-o", tmp_path / "gallery", "--json")
    assert (code, json.loads(line)) == (0, {"photos": 2, "added": 0, "unchanged": 2, "removed": 1, "skipped": 1})
    assert run("index", tmp_path / "unplugged", "-o", tmp_path / "gallery")[0] == 2
    assert run("index", photos, "-o", query)[0] == 2

    code, lines, _ = run("search", tmp_path / "gallery", query, "--json", "--sheet", tmp_path / "sheet.png")
    assert (code, [json.loads(line)["key"] for line in lines]) == (
        0,
        [str(photos / "triangle.jpg"), str(photos / "circle.jpg")],
    )
    red, green, _ = Image.open(tmp_path / "sheet.png").getpixel((300, 100))
    assert red > 150 > green
    assert run("search", tmp_path / "gallery", query, "--sheet", photos / "circle.jpg")[0] == 2


def test_evaluate_prints_each_class_and_the_whole(run, tmp_path):
    for name in ("beach", "bicycle"):
        (tmp_path / name).mkdir()
        shutil.copy(EXAMPLES / "beach.png", tmp_path / name)
    rows = [line.split() for line in run("evaluate", tmp_path)[1]]
    assert [row for row in rows if row[:1] in (["bicycle"], ["top-1"])] == [
        ["bicycle", "1", "0.0%", "100.0%"],
        ["top-1", "50.0%"],
    ]


def test_info(run):
    facts = json.loads(run("info", "--json")[1][0])
    assert (facts["version"], facts["instruction_set"]) == (__version__, _core.instruction_set())
    assert all(any(line.startswith(name) for line in run("info")[1]) for name in ("devices", "model cache"))
