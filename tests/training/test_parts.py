"""Losses, augmentation and calibration, each against a plain loop or a planted answer."""

from itertools import product

import numpy as np
import pytest
from pictures import HOUSE, house, mismatch

import sszsl
from sszsl.models.features import unit
from sszsl.sketch import read_sketch
from sszsl.training import calibration
from sszsl.training.augment import Strokes, deformed
from sszsl.training.evaluation import ranks_of


def test_the_losses_agree_with_loops(rng):
    torch = pytest.importorskip("torch")
    from sszsl.training.pairs import losses

    sketches, photos, holef = (
        unit(rng.normal(size=(5, 3))),
        unit(rng.normal(size=(5, 3))),
        rng.random((3, 3), np.float32),
    )
    gaps = np.array([[np.sum((s - p) ** 2) for p in photos] for s in sketches])
    wrong = [(i, j) for i, j in product(range(5), repeat=2) if i != j]
    tensors = torch.tensor(sketches), torch.tensor(photos)
    found = losses.squared_distances(*tensors)
    expected = {
        losses.triplet(found, 0.3): np.mean([max(0, 0.3 + gaps[i, i] - gaps[i, j]) for i, j in wrong]),
        losses.triplet(found, 0.3, 1e-5): np.mean(
            [max(0, *(0.3 + gaps[i, i] - np.delete(gaps[i], i))) for i in range(5)]
        ),
        losses.contrastive(found, 1): np.trace(gaps) / 5
        + np.mean([max(0, 1 - gaps[pair] ** 0.5) ** 2 for pair in wrong]),
        losses.elastic_net(tensors, 2, 3): 2 * (abs(sketches).sum() + abs(photos).sum()) + 3 * 10,
        losses.squared_distances(*tensors, torch.tensor(holef))[1, 2]: np.sum(
            holef * np.subtract.outer(sketches[1], photos[2]) ** 2
        ),
    }
    np.testing.assert_allclose([loss.item() for loss in expected], list(expected.values()), rtol=1e-4)


def test_late_and_short_strokes_go_first(rng):
    lines = [[[0, length], [y, y]] for y, length in enumerate((10, 10, 2))]
    strokes = Strokes.of(read_sketch(lines))
    np.testing.assert_allclose(strokes.odds, np.exp(0.5 * np.array([0, 0.5, 1]) - 2 * np.array([1, 1, 0.2])), rtol=1e-5)
    kept = [len(np.unique(strokes.without(0.3, rng).segments[..., 1].round(3))) for _ in range(20)]
    assert set(kept) == {2}


def test_a_picture_is_traced_into_strokes(rng):
    pytest.importorskip("scipy")
    strokes = Strokes.of(read_sketch(house()))
    assert 8 <= len(strokes.odds) <= 30
    assert 0.4 < len(strokes.without(0.5, rng).segments) / len(strokes.numbers) < 0.95


def test_deformation_moves_lines_a_little(rng):
    drawing = read_sketch(HOUSE)
    assert mismatch(deformed(drawing, rng, 0), drawing) == 0
    assert 0.005 < np.abs(deformed(drawing, rng).segments - drawing.segments).mean() < 0.08


def test_ranks_count_ties_as_a_search_does():
    assert ranks_of(np.array([[1, 1, 0], [1, 1, 0], [1, 1, 0]]), np.arange(3)).tolist() == [2, 3, 1]


def test_calibration_finds_a_planted_bias_and_temperature(rng, monkeypatch):
    monkeypatch.setattr(calibration, "STRANGERS", 0.5)
    labels, trained, classes = np.eye(40, dtype=np.float32), np.arange(40) < 20, rng.integers(40, size=4000)
    fair = unit(labels[classes] + 0.4 * rng.normal(size=(4000, 40)))
    assert calibration.best_handicap(fair + 0.1 * trained, classes, trained) == pytest.approx(0.1, abs=0.03)
    distances = sszsl.ec_distance(fair, labels).astype(float)
    scoring = calibration.best_scoring(fair, (rng.gumbel(size=fair.shape) - distances / 0.2).argmax(axis=1), labels)
    assert scoring.temperature == pytest.approx(0.2, rel=0.1)
    listed = np.sort(distances[:, :10])
    says_none = scoring.distance_of_none(listed, 10) < scoring.soft_least(listed)
    assert says_none[classes < 10].mean() < 0.4 < 0.6 < says_none[classes >= 10].mean()


def test_the_layout_finds_the_channels_that_two_sides_share(rng):
    pytest.importorskip("torch")
    from sszsl.training.tuning.layout import correlated

    cells = rng.normal(size=(2, 200, 16, 30)).astype(np.float32)
    cells[1, ..., 20:28] = cells[0, ..., :8] + 5
    found = correlated(cells)
    sides = [
        (side @ found[f"{kind}.layout"] + found[f"{kind}.layout_bias"]).reshape(200, -1)
        for kind, side in zip(("sketch", "photo"), cells, strict=True)
    ]
    assert np.sum(unit(sides[0]) * unit(sides[1]), axis=1).min() > 0.9


def test_open_gates_change_nothing_and_sketch_a_net_has_the_papers_shape():
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    from sszsl.training.networks import _with_open_gates
    from sszsl.training.pairs.networks import SketchANet

    plain, x = timm.create_model("resnet50", num_classes=0, zero_init_last=False).eval(), torch.rand(1, 3, 32, 32)
    torch.testing.assert_close(
        _with_open_gates(timm.create_model("seresnet50", num_classes=0), plain).eval()(x),
        plain(x),
        rtol=1e-3,
        atol=1e-2,
    )
    assert SketchANet().trunk(torch.zeros(1, 1, 225, 225)).shape == (1, 256, 7, 7)
