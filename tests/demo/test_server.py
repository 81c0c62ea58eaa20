import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from pictures import EXAMPLES, HOUSE

from sszsl import classify


@pytest.fixture
def ask(url):
    def ask(path, body=None, **headers):
        connection = HTTPConnection(urlsplit(url).netloc)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    return ask


def test_a_guess_is_what_python_gives_and_its_photos_are_served(ask):
    answer = json.loads(ask("/guess", {"sketch": HOUSE, "labels": ["house", "cat"]})[1])
    assert answer["predictions"][0]["distance"] == classify(HOUSE, ["house", "cat"])[0].distance
    assert [match["name"] for match in answer["matches"]] == ["<i>house.png", "circle.png"]
    assert ask(answer["matches"][0]["photo"])[1].startswith(b"\xff\xd8")


def test_no_other_file_is_served_or_read(ask):
    for path in ("/photo/0", f"/photo/{EXAMPLES}/beach.png", "/photo/..%2Fserver.py", "/../server.py", "/docs"):
        assert ask(path)[0] == 404
    status, body = ask("/guess", {"sketch": str(EXAMPLES / "beach.png")})
    assert (status, b"paths=False" in body) == (422, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(ask, headers):
    assert (ask("/state", **headers)[0], ask("/teach", {"sketch": HOUSE, "label": "x"}, **headers)[0]) == (403, 403)


def test_bad_requests_get_a_message(ask):
    assert ask("/guess", {"sketch": HOUSE}, Content_Length=str(1 << 30))[0] == 413
    for body in ({"sketch": []}, {"sketch": 7}, {"sketch": HOUSE, "labels": ["x" * 2000]}, {"labels": []}):
        status, text = ask("/guess", body)
        assert (status, list(json.loads(text))) == (422, ["error"])
