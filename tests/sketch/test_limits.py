"""Past a limit, a sketch is refused before it costs memory."""

import struct
import subprocess
import sys
import zlib

import pytest
from pictures import svg

SCRIPT = """
import re, sys
from sszsl import SketchError
from sszsl.sketch import read_sketch
try:
    read_sketch(sys.argv[1])
except SketchError as error:
    print(error.reason, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def png_bomb(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(side * 99))) + chunk(b"IEND", b"")


def repeated(template):
    return svg(more="".join(template.format(at, at + 1) for at in range(40))).encode()


def embedded_bomb():
    import base64

    return svg(more=f'<image href="data:image/png;base64,{base64.b64encode(png_bomb(12_000)).decode()}"/>').encode()


def laughs():
    entities = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(9))
    return (f'<!DOCTYPE svg [<!ENTITY e0 "haha">{entities}]>' + svg(more="<text>&e9;</text>")).encode()


BOMBS = {
    "pixels.png": lambda: png_bomb(9_500),
    "more pixels.png": lambda: png_bomb(60_000),
    "long.svg": lambda: svg(more=" " * (17 << 20)).encode(),
    "deep.svg": lambda: svg(more="<g>" * 200_000 + "</g>" * 200_000).encode(),
    "many.svg": lambda: svg(more="<g/>" * 2_000_000).encode(),
    "uses.svg": lambda: repeated('<g id="a{0}"><use href="#a{1}"/><use href="#a{1}"/></g>'),
    "patterns.svg": lambda: repeated(
        '<pattern id="a{0}"><rect fill="url(#a{1})"/><rect style="fill: url(#a{1})"/></pattern>'
    ),
    "cycle.svg": lambda: svg(more='<g id="a"><use href="#a"/></g>').encode(),
    "embedded.svg": embedded_bomb,
    "entities.svg": laughs,
    "line.ndjson": lambda: b"[[[" + b"1," * 20_000_000,
    "points.ndjson": lambda: b"[[[" + b"1," * 1_000_000 + b"1],[" + b"1," * 1_000_000 + b"1]]]",
    "strokes.ndjson": lambda: b"[" + b"[[1],[1]]," * 1_500_000 + b"[]]",
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", BOMBS)
def test_it_is_refused_within_200_mb(name, tmp_path):
    (path := tmp_path / name).write_bytes(BOMBS[name]())
    result = subprocess.run([sys.executable, "-c", SCRIPT, path], capture_output=True, text=True, check=True)
    path.unlink()
    reason, kilobytes = result.stdout.split()
    assert reason == "limit"
    assert int(kilobytes) < 200_000
