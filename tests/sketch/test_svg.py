import socket

import pytest
from pictures import HOUSE, mismatch, svg
from PIL import Image

from sszsl import SketchError
from sszsl.sketch import read_sketch


@pytest.mark.parametrize("attribute", ["href", "xlink:href"])
def test_nothing_that_it_links_to_is_read(attribute, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("secret.png", "#secret.png"):
        Image.new("L", (9, 9), 0).save(name)
    with socket.create_server(("127.0.0.1", 0)) as server:
        links = [
            "secret.png",
            "#secret.png",
            tmp_path / "secret.png",
            f"http://127.0.0.1:{server.getsockname()[1]}/a.png",
        ]
        more = "".join(
            f'<{tag} {attribute}="{link}" width="50" height="50"/>' for link in links for tag in ("image", "use")
        )
        assert mismatch(svg(more=more), HOUSE) < 0.03
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_entities_expand_unless_they_name_a_file(tmp_path):
    assert mismatch('<!DOCTYPE svg [<!ENTITY ink "navy">]>' + svg(ink="&ink;"), HOUSE) < 0.03
    (tmp_path / "part").write_text('<rect width="50" height="50"/>')
    with pytest.raises(SketchError, match="entity"):
        read_sketch(f'<!DOCTYPE svg [<!ENTITY part SYSTEM "{tmp_path}/part">]>' + svg(more="&part;"))


def test_references_within_it_and_its_styles_work():
    drawing = (
        svg()
        .replace("<g ", '<style>.a { stroke: black }</style><defs><g id="h" class="a" ')
        .replace(' stroke="black"', "")
    )
    assert mismatch(drawing.replace("</g>", '</g></defs><use xlink:href="#h"/>'), HOUSE) < 0.03
