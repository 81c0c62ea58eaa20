import base64
import io
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import HOUSE, draw_house, encoded, house, mismatch, offsets, svg
from PIL import Image, ImageDraw, ImageFilter

from sszsl import SketchError
from sszsl.models.features import render
from sszsl.sketch import read_sketch

CLEAR = (0, 0, 0, 0)


def turned(orientation, transposition):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(house().transpose(transposition), "JPEG", exif=exif)


def photographed():
    light = np.linspace(110, 235, 400) * np.where(np.arange(400)[:, None] > 230, 0.75, 1)
    shade = np.asarray(Image.fromarray(light.astype(np.uint8)).filter(ImageFilter.GaussianBlur(12)))
    grain = np.random.default_rng(0).normal(0, 3, shade.shape)
    return encoded(Image.fromarray((np.asarray(house("L", 255, 70)) / 255 * shade + grain).astype(np.uint8)), "JPEG")


def ruled(ink=(50, 50, 60), rule=(150, 180, 225), angle=0, grid=False, margin=0, drawn=True, converging=0):
    """A notebook's page with its red margin, under uneven light."""
    page = Image.new("RGB", (1500, 1500), (245, 243, 235))
    pen = ImageDraw.Draw(page)
    for at in range(20, 1500, 47):
        pen.line((margin, at, 1500 - margin, at + converging * (at - 750)), rule, 2)
        if grid:
            pen.line((at, 0, at, 1500), rule, 2)
    pen.line((290, 0, 290, 1500), (230, 130, 140), 2)
    page = page.rotate(angle, Image.Resampling.BICUBIC)
    if drawn:
        draw_house(page, ink, scale=6, at=(450, 450), pen=5)
    pixels = np.asarray(page.crop((200, 200, 1300, 1300))) * np.linspace(0.7, 1, 1100)[:, None]
    noisy = pixels + np.random.default_rng(0).normal(0, 2, (1100, 1100, 1))
    return encoded(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), "JPEG", quality=88)


def on_a_desk():
    page = house("RGBA", (225, 222, 215), (60, 60, 70), size=(700, 600), at=(200, 150)).rotate(0.1, expand=True)
    grain = np.random.default_rng(0).normal(0, 8, (800, 1, 1))
    desk = Image.fromarray((np.full((800, 900, 3), (110, 70, 40)) + grain).astype(np.uint8))
    desk.paste(page, (110, 80), page)
    return encoded(desk, "JPEG")


def data_url(image):
    return "data:image/png;base64," + base64.b64encode(encoded(image)).decode()


def filled_white():
    image = Image.new("RGBA", (400, 400), CLEAR)
    ImageDraw.Draw(image).rectangle((80, 185, 320, 350), "white")
    draw_house(image, "black")
    return image


def framed():
    image = Image.new("RGBA", (600, 500), CLEAR)
    image.paste(house("RGBA"), (90, 40))
    return image


def speckled():
    image = house(size=(900, 900))
    for spot in ((700, 820), (860, 30), (20, 870)):
        image.putpixel(spot, (0, 0, 0))
    return image


FORMS = {
    "plain": house,
    "black on transparent": lambda: encoded(house("RGBA", CLEAR, "black")),
    "white on transparent": lambda: encoded(house("RGBA", (255, 255, 255, 0), "white")),
    "faint on transparent": lambda: house("RGBA", CLEAR, (0, 0, 255, 60)),
    "yellow on transparent": lambda: house("RGBA", CLEAR, "yellow"),
    "grey with alpha": lambda: encoded(house("LA", (0, 0), (0, 255))),
    "palette with a transparent colour": lambda: encoded(house("P", "red", "black"), "GIF", transparency=0),
    "filled with white, on transparent": filled_white,
    "paper in a transparent frame": framed,
    "white on black": lambda: house(paper="black", ink="white"),
    "chalk": lambda: house(paper=(30, 70, 50), ink=(200, 200, 190)),
    "pale pencil": lambda: house(ink=(215, 215, 215)),
    "yellow on white": lambda: house(ink="yellow"),
    "red on black": lambda: house(paper="black", ink="red"),
    "photo with a shadow": photographed,
    "dust in the margins": speckled,
    "EXIF 3": lambda: turned(3, Image.Transpose.ROTATE_180),
    "EXIF 6": lambda: turned(6, Image.Transpose.ROTATE_90),
    "EXIF 5": lambda: turned(5, Image.Transpose.TRANSPOSE),
    "no margin": lambda: house(size=(303, 303), at=(1, 1)),
    "in a corner": lambda: house(size=(2000, 1200), scale=1.5, at=(1800, 20), pen=1),
    "small in a large JPEG": lambda: encoded(house(size=(4000, 3000), scale=3, pen=2), "JPEG"),
    "hairline": lambda: house("L", size=(4000, 4000), scale=38, pen=1),
    "marker": lambda: house(pen=13),
    "one bit": lambda: encoded(house("1", 1, 0)),
    "sixteen bits": lambda: encoded(Image.fromarray(np.asarray(house("L", 250, 9)).astype(np.uint16) * 257)),
    "CMYK": lambda: encoded(house().convert("CMYK"), "JPEG"),
    "array": lambda: np.asarray(house()),
    "array of 0 to 1, channels first": lambda: np.asarray(house()).transpose(2, 0, 1) / 255,
    "array of -1 to 1": lambda: np.asarray(house("L")) / 127.5 - 1,
    "mask": lambda: np.asarray(house("L")) < 128,
    "strokes, scaled and moved": lambda: [np.array(stroke) * 1e-3 - 40 for stroke in HOUSE],
    "strokes with times": lambda: [[*stroke, range(len(stroke[0]))] for stroke in HOUSE],
    "strokes as points": lambda: [list(zip(*stroke, strict=True)) for stroke in HOUSE],
    "points as objects": lambda: [[{"x": x, "y": y} for x, y in zip(*stroke, strict=True)] for stroke in HOUSE],
    "points with times": lambda: [[(x, y, 17e11) for x, y in zip(*stroke, strict=True)] for stroke in HOUSE],
    "stroke-3": offsets,
    "stroke-3 as a list": lambda: offsets().tolist(),
    "stroke-5, padded": lambda: np.vstack(
        [np.c_[offsets()[:, :2], 1 - offsets()[:, 2], offsets()[:, 2], 0 * offsets()[:, 2]], [[0, 0, 0, 0, 1]] * 9]
    ),
    "a record": lambda: {"word": "house", "drawing": HOUSE},
    **{kind: lambda kind=kind: encoded(house(), kind) for kind in ("WEBP", "GIF", "BMP", "TIFF")},
    "palette": lambda: encoded(house().quantize(4)),
    "float TIFF": lambda: encoded(Image.fromarray(np.asarray(house("L"), np.float32) / 255), "TIFF"),
    "an open file": lambda: io.BytesIO(encoded(house())),
    "ruled": ruled,
    "ruled and tilted": lambda: ruled(angle=6),
    "ruled, with pencil": lambda: ruled(ink=(120, 120, 120), rule=(190, 205, 230)),
    "ruled in grey, short of the edges": lambda: ruled(rule=(170, 170, 170), margin=260),
    "ruled, in perspective": lambda: ruled(converging=0.03),
    "squared": lambda: ruled(grid=True),
    "on a desk": on_a_desk,
    "Gradio": lambda: {"background": None, "layers": [], "composite": np.asarray(house("RGBA", CLEAR))},
    "Gradio, layers only": lambda: {"background": None, "layers": [house("RGBA", CLEAR)], "composite": None},
    "data URL": lambda: data_url(house("RGBA", CLEAR)),
    "data URL through a form": lambda: data_url(house()).replace("+", " ").rstrip("="),
    "SVG": lambda: svg().encode(),
    "SVG as text": svg,
    "SVG in a data URL": lambda: "data:image/svg+xml," + quote(svg()),
    "SVG in UTF-16": lambda: ('<?xml version="1.0" encoding="UTF-16"?>' + svg()).encode("utf-16"),
    "SVG in millimetres, with white ink": lambda: svg(
        'width="210mm" height="297mm" viewBox="-9 -9 210 297"', ink="white"
    ),
    "SVG with no size": lambda: svg(""),
    "SVG in a corner": lambda: svg('width="2400" height="1600"'),
    "SVG around a picture": lambda: (
        f'<svg viewBox="0 0 9 9"><image width="9" height="9" href="{data_url(house())}"/></svg>'
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_drawing(form):
    assert mismatch(FORMS[form](), HOUSE, paths=False) < 0.03


def test_the_comparison_tells_drawings_apart():
    assert mismatch(house().transpose(Image.Transpose.FLIP_LEFT_RIGHT), HOUSE) > 0.1


def test_a_scene_keeps_its_fine_detail():
    """Forty fence posts, a fortieth of the width apart, stay forty."""
    image = Image.new("L", (1640, 900), 255)
    for x in range(40, 1640, 40):
        ImageDraw.Draw(image).line((x, 200, x, 700), 0, 5)
    row = render(read_sketch(image), 224)[112] < 128
    assert (row[1:] & ~row[:-1]).sum() == 40


def test_a_drawings_own_parallel_lines_are_no_ruling():
    ladder = [[[0, 100], [y, y]] for y in range(10, 100, 10)] + [[[x, x], [0, 100]] for x in (0, 100)]
    for fill in (0.7, 0.9):
        assert mismatch(read_sketch(ladder).render(500, pen=4, fill=fill), ladder) < 0.03


def test_three_points_in_each_stroke_are_told_from_times():
    points = [[(0, 0), (5, 9), (10, 1)], [(2, 4), (5, 4), (8, 3)]]
    assert mismatch(points, [np.transpose(stroke) for stroke in points]) == 0
    assert mismatch([[[0, 9], [0, 5], [0, 30]], [[0, 9], [5, 0], [70, 90]]], [[[0, 9], [0, 5]], [[0, 9], [5, 0]]]) == 0


def test_a_tensor_reads_as_its_array():
    torch = pytest.importorskip("torch")
    assert (
        mismatch(torch.tensor(np.asarray(house()) / 255, requires_grad=True).permute(2, 0, 1).bfloat16(), HOUSE) < 0.03
    )


def test_small_marks_that_belong_to_the_drawing_stay():
    image = Image.new("L", (400, 400), 255)
    ImageDraw.Draw(image).circle((200, 200), 150, outline=0, width=4)
    ImageDraw.Draw(image).circle((200, 200), 2, 0)
    assert render(read_sketch(image), 224)[110:114, 110:114].min() == 0


@pytest.mark.parametrize(
    ("sketch", "reason"),
    [
        (Image.new("RGB", (64, 64), "white"), "blank"),
        (Image.new("L", (64, 64), 0), "blank"),
        (Image.new("RGBA", (64, 64), CLEAR), "blank"),
        (np.random.default_rng(0).normal(200, 4, (600, 600)).astype(np.uint8), "blank"),
        (np.tile(np.linspace(150, 250, 600), (400, 1)), "blank"),
        (ruled(drawn=False), "blank"),
        ({"composite": None, "layers": []}, "blank"),
        ("data:,", "blank"),
        ("data:image/png;base64,a", "unreadable"),
        ("nul\0.png", "unreadable"),
        ({"drawing": __file__}, "unreadable"),
        ([], "blank"),
        ([[[], []]], "blank"),
        (b"", "unreadable"),
        (b"plain text", "unreadable"),
        (encoded(house())[:400], "unreadable"),
        ("no such file.png", "unreadable"),
        (None, "unreadable"),
        ([[[1, 2], [3]]], "unreadable"),
        ([[[1, np.nan], [3, 4]]], "unreadable"),
        (np.full((20, 20), np.nan), "unreadable"),
        (np.zeros((20, 20, 7)), "unreadable"),
        (np.broadcast_to(np.uint8(0), (10_000, 10_000)), "limit"),
        ([[np.arange(20_000) % 2, np.zeros(20_000)]], "limit"),
    ],
    ids=range(24),
)
def test_a_useless_sketch_gives_its_reason(sketch, reason):
    with pytest.raises(SketchError) as caught:
        read_sketch(sketch)
    assert caught.value.reason == reason


def test_paths_are_opened_only_where_allowed(tmp_path):
    house().save(path := tmp_path / "drawing.jpeg", "PNG")
    assert mismatch(path, str(path)) == 0
    for given_path in (path, str(path), {"composite": str(path)}, {"composite": {"path": str(path)}}, "many.ndjson"):
        with pytest.raises(SketchError, match="paths=False"):
            read_sketch(given_path, paths=False)


@given(st.recursive(st.floats() | st.integers() | st.none(), lambda inner: st.lists(inner, max_size=4), max_leaves=20))
def test_any_nested_list_is_drawn_or_refused(strokes):
    try:
        picture = render(read_sketch(strokes))
    except SketchError:
        return
    assert picture.min() < 128
