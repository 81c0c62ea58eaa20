import pytest
from hypothesis import given
from hypothesis import strategies as st

from sszsl import PLACES
from sszsl.names import label_text, read_labels

LABELS = ["Hot_Dog", "café", "/a/arena/hockey"]
FILES = {
    "plain.txt": "Hot_Dog\ncafé\n/a/arena/hockey",
    "windows.txt": "\ufeffHot_Dog \r\n\r\ncafé\r\n/a/arena/hockey\r\n\r\n",
    "mac.txt": "Hot_Dog\rcafé\r/a/arena/hockey\r",
    "row.csv": "Hot_Dog, café, /a/arena/hockey\n",
    "column.csv": "\ufeffLabel\r\nHot_Dog\r\ncafé\r\n/a/arena/hockey\r\n",
    "numbered.CSV": "id;name\n0;Hot_Dog\n1;café\n2;/a/arena/hockey\n;\n",
    "list.json": '\ufeff["Hot_Dog", "caf\\u00e9", "/a/arena/hockey", "café"]',
    "ids.json": '{"0": "Hot_Dog", "1": "café", "2": "/a/arena/hockey"}',
}


@pytest.mark.parametrize("name", FILES)
def test_labels_come_back_as_spelled(name, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name].encode())
    assert read_labels(path) == {label: [] for label in LABELS}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'label,description\nokapi,"striped, shy"\ncat,\n'),
        ("a.csv", 'okapi,"striped, shy"\ncat\n'),
        ("a.csv", 'Zoo list,\n\nlabel,description\nokapi,"striped, shy"\ncat,\n'),
        ("a.json", '```json\n{"okapi": "striped, shy", "cat": ""}\n```\n'),
        ("a.tsv", "okapi\tstriped, shy\ncat\t\n"),
        ("a.json", '{"okapi": "striped, shy", "cat": null}'),
        ("a.json", '[{"name": "okapi", "text": ["striped, shy"]}, "cat"]'),
    ],
)
def test_descriptions_stay_with_their_labels(name, text, tmp_path):
    (path := tmp_path / name).write_text(text)
    assert read_labels(path) == {"okapi": ["striped, shy"], "cat": []}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b" \n\n", "no labels"),
        ("a.txt", "café".encode("cp1252"), "not UTF-8"),
        ("a.txt", "cat".encode("utf-16"), "not UTF-8"),
        ("a.txt", b"x" * 1001, "limit"),
        ("a.json", b'"cat"', "must be an array"),
        ("a.json", b"[" * 100_000, "not a list of labels"),
        ("a.csv", b"0,cat\n1,dog\n", "row's number"),
        ("a.csv", b"label,text\nokapi,striped, shy\n", "quotes"),
    ],
    ids=range(8),
)
def test_a_doubtful_file_names_the_cause(name, data, cause, tmp_path):
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        read_labels(path)


def test_places_paths_read_as_phrases():
    texts = ["/a/arena/hockey 15", "arena/hockey", "/c/church/outdoor", "church/indoor", "AC/DC", "church/chapel"]
    assert list(map(label_text, texts)) == [
        "hockey arena",
        "hockey arena",
        "church",
        "church interior",
        "ac/dc",
        "church/chapel",
    ]


def test_the_places365_list_keeps_its_365_classes_apart(data):
    texts = {label_text(label) for label in read_labels(data / "vocab" / "places365.txt")}
    assert len(texts) == 365
    assert len(texts & set(map(label_text, PLACES))) > 355


@given(st.sampled_from(["a.txt", "a.csv", "a.json"]), st.text('ab1 _/,;\t\n\r"[]{}:', max_size=30))
def test_any_text_is_read_or_refused(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    try:
        labels = read_labels(path)
    except ValueError:
        return
    assert all(map(label_text, labels))
