import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import HOUSE, draw_house, encoded, house
from PIL import Image, ImageDraw, ImageFilter

from sszsl import SketchError
from sszsl.models.features import render
from sszsl.sketch import read_sketch

CLEAR = (0, 0, 0, 0)


def mismatch(a, b):
    """The share of either drawing's ink that has none of the other's nearby."""
    pictures = [Image.fromarray(read_sketch(sketch).render(160, pen=2, fill=0.9)) for sketch in (a, b)]
    ink = [np.asarray(picture) < 128 for picture in pictures]
    far = [np.asarray(picture.filter(ImageFilter.MinFilter(3))) >= 128 for picture in pictures]
    return max((ink[0] & far[1]).sum() / ink[0].sum(), (ink[1] & far[0]).sum() / ink[1].sum())


def turned(orientation, transposition):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(house().transpose(transposition), "JPEG", exif=exif)


def photographed():
    light = np.linspace(110, 235, 400) * np.where(np.arange(400)[:, None] > 230, 0.75, 1)
    shade = np.asarray(Image.fromarray(light.astype(np.uint8)).filter(ImageFilter.GaussianBlur(12)))
    grain = np.random.default_rng(0).normal(0, 3, shade.shape)
    return encoded(Image.fromarray((np.asarray(house("L", 255, 70)) / 255 * shade + grain).astype(np.uint8)), "JPEG")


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
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_drawing(form):
    assert mismatch(FORMS[form](), HOUSE) < 0.03


def test_the_comparison_tells_drawings_apart():
    assert mismatch(house().transpose(Image.Transpose.FLIP_LEFT_RIGHT), HOUSE) > 0.1


def test_a_scene_keeps_its_fine_detail():
    """Forty fence posts, a fortieth of the width apart, stay forty."""
    image = Image.new("L", (1640, 900), 255)
    for x in range(40, 1640, 40):
        ImageDraw.Draw(image).line((x, 200, x, 700), 0, 5)
    row = render(read_sketch(image), 224)[112] < 128
    assert (row[1:] & ~row[:-1]).sum() == 40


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
    ids=range(18),
)
def test_a_useless_sketch_gives_its_reason(sketch, reason):
    with pytest.raises(SketchError) as caught:
        read_sketch(sketch)
    assert caught.value.reason == reason


def test_paths_are_opened_only_where_allowed(tmp_path):
    house().save(path := tmp_path / "drawing.jpeg", "PNG")
    assert mismatch(path, str(path)) == 0
    for given_path in (path, str(path)):
        with pytest.raises(SketchError, match="paths=False"):
            read_sketch(given_path, paths=False)


@given(st.recursive(st.floats() | st.integers() | st.none(), lambda inner: st.lists(inner, max_size=4), max_leaves=20))
def test_any_nested_list_is_drawn_or_refused(strokes):
    try:
        picture = render(read_sketch(strokes))
    except SketchError:
        return
    assert picture.min() < 128
