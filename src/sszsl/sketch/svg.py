"""SVG to pixels, through resvg, which is handed nothing that names a file or a URL."""

import base64
import io
import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image

from sszsl.errors import SketchError

MAX_BYTES, MAX_ELEMENTS, MAX_NESTING = 16 << 20, 100_000, 100  # the last two count what each reference repeats
SMALLEST, LARGEST = 768, 3072  # pixels on the longer side; a large canvas may hold a small drawing
# These only decorate, and each can cost minutes.
STYLE = "".join(f"* {{ {key}: none !important }}" for key in ("filter", "marker-start", "marker-mid", "marker-end"))
_NAMESPACE = "{http://www.w3.org/2000/svg}"
_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|!--|!DOCTYPE svg|(\w+:)?svg)|(\xff\xfe)<\0|(\xfe\xff)\0<")
_EMBEDDED = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,")


def is_svg(head: bytes) -> bool:
    return bool(_START.match(head))


def _over(name: str, limit: str) -> SketchError:
    return SketchError(f"{name} has {limit}, which is the limit for SVG.", "limit")


def svg_picture(data: bytes, name: str, decode: Callable[[bytes], Image.Image]) -> Image.Image:
    """`decode` checks the pictures that it embeds."""
    import resvg_py

    if len(data) > MAX_BYTES:
        raise _over(name, f"more than {MAX_BYTES >> 20} MB")
    root = _parsed(data, name)
    for element in root.iter():
        element.tag = element.tag.removeprefix(_NAMESPACE)
        for key in [key for key in element.attrib if key.rpartition("}")[2] == "href"]:
            link = element.attrib.pop(key).strip()
            if element.tag == "image" and (start := _EMBEDDED.match(link)):
                decode(picture := base64.b64decode(link[start.end() :]))
                element.set("href", start[0] + base64.b64encode(picture).decode())
            elif link.startswith("#") and element.tag not in ("image", "feImage"):  # There, "#a" could be a file.
                element.set("href", link)
    if root.tag != "svg":
        raise SketchError(f"{name} is XML, but not SVG.")
    _weigh(root, name)
    root.set("xmlns", _NAMESPACE[1:-1])
    stated = [
        float(number) for side in ("width", "height") for number in re.findall(r"^[\d.]+(?=px$|$)", root.get(side, ""))
    ]
    side = int(min(max([SMALLEST, *stated]), LARGEST))
    text = ElementTree.tostring(root, "unicode")
    png = resvg_py.svg_to_bytes(
        svg_string=text, width=side, height=side, dpi=96, style_sheet=STYLE, skip_system_fonts=True
    )
    return Image.open(io.BytesIO(bytes(png)))


class _Builder(ElementTree.TreeBuilder):
    """Stops the parser as soon as a limit is passed."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.depth, self.count, self.length = name, 0, 0, 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self.depth, self.count = self.depth + 1, self.count + 1
        _check(self.name, self.count, self.depth)
        self._grow(sum(map(len, attributes.values())))
        return super().start(tag, attributes)

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag)

    def data(self, text: str) -> None:
        self._grow(len(text))
        super().data(text)

    def _grow(self, length: int) -> None:
        self.length += length
        if self.length > MAX_BYTES:
            raise _over(self.name, f"entities that expand to more than {MAX_BYTES >> 20} MB")


def _check(name: str, count: int, depth: int) -> None:
    if count > MAX_ELEMENTS:
        raise _over(name, f"more than {MAX_ELEMENTS:,} elements")
    if depth > MAX_NESTING:
        raise _over(name, f"elements nested more than {MAX_NESTING} deep")


def _parsed(data: bytes, name: str) -> Element:
    parser, data = ElementTree.XMLParser(target=_Builder(name)), data.lstrip(b" \t\r\n")
    try:
        parser.feed(data)
        return parser.close()
    except ElementTree.ParseError as error:
        reason = "limit" if "amplification" in str(error) else "unreadable"
        raise SketchError(f"{name} is not sound SVG: {error}.", reason) from error  # type: ignore[arg-type]


def _weigh(root: Element, name: str) -> None:
    """A few references can repeat a drawing a billion times."""
    by_id = {element.get("id"): element for element in reversed(list(root.iter()))}
    known: dict[Element, tuple[int, int]] = {}

    def weight(element: Element, depth: int) -> tuple[int, int]:
        _check(name, 0, depth)
        if element not in known:
            values = " ".join(value for key, value in element.items() if key not in ("d", "points", "href"))
            links = [element.get("href", "")[1:], *re.findall(r"url\(\s*['\"]?#([^)'\"]+)", values)]
            parts = [weight(part, depth + 1) for part in (*element, *(by_id[link] for link in links if link in by_id))]
            known[element] = (
                1 + sum(count for count, _ in parts),
                sum(map(len, element.attrib.values())) + sum(size for _, size in parts),
            )
            _check(name, known[element][0], depth)
            if known[element][1] > 2 * MAX_BYTES:
                raise _over(name, f"references that repeat it to more than {2 * MAX_BYTES >> 20} MB")
        return known[element]

    weight(root, 1)
