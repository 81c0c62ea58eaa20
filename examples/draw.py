"""Draws bicycle.png and beach.png beside this file, with an unsteady hand."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIZE, OVERSAMPLE = 400, 3
random = np.random.default_rng(0)


def arc(x, y, across, down=None, start=0, end=365):
    angles = np.radians(np.linspace(start, end, 40))
    return np.stack([x + across * np.cos(angles), y + (down or across) * np.sin(angles)], axis=1)


def line(*coordinates):
    return np.reshape(coordinates, (-1, 2))


def wave(left, right, y, height=4, length=42):
    xs = np.arange(left, right, 3)
    return np.stack([xs, y - height * 2 * np.abs(np.sin(np.pi * xs / length))], axis=1)


def frond(x, y, dx, dy):
    along = np.linspace(0, 1, 20)[:, None]
    spine, bulge = [x, y] + along * [dx, dy], np.sin(np.pi * along) * [0, -1]
    return np.vstack([spine + 24 * bulge, (spine + 8 * bulge)[::-1]])


def save(name, strokes, pen):
    image = Image.new("L", (SIZE * OVERSAMPLE,) * 2, 255)
    for stroke in strokes:
        travelled = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(stroke, axis=0).T))])
        steps = np.linspace(0, travelled[-1], 2 + int(travelled[-1] / 3))
        points = np.stack([np.interp(steps, travelled, axis) for axis in stroke.T], axis=1)
        points += 1.3 * np.sin(steps[:, None] / random.uniform(9, 22, 2) + random.uniform(0, 7, 2))
        ImageDraw.Draw(image).line((points * OVERSAMPLE).ravel().tolist(), 0, pen * OVERSAMPLE, "curve")
    image.reduce(OVERSAMPLE).save(Path(__file__).with_name(name), optimize=True)


bicycle = [arc(95, 255, 68), arc(305, 255, 68), line(95, 255, 190, 255, 275, 160, 150, 165, 95, 255)]
bicycle += [line(190, 255, 140, 135), arc(138, 130, 24, 7), line(305, 255, 262, 112, 228, 108), arc(190, 255, 13)]
bicycle += [line(262, 112, 292, 100), line(190, 255, 204, 286, 222, 286)]
save("bicycle.png", bicycle, 4)

beach = [line(10, 175, 275, 175), line(320, 175, 392, 175), arc(75, 62, 24)]
beach += [np.array([75, 62]) + np.outer([32, 46], [np.cos(a), np.sin(a)]) for a in np.arange(0, 6.2, 0.7)]
beach += [wave(15, 140, 202), wave(170, 270, 208), wave(60, 230, 232), wave(330, 392, 212)]
beach += [line(8, 285, 80, 266, 170, 270, 250, 256, 290, 254), line(325, 250, 392, 246)]
beach += [line(305, 345, 303, 250, 290, 170, 296, 98), line(330, 345, 322, 250, 308, 170, 304, 98)]
beach += [frond(300, 95, *reach) for reach in ((-85, 35), (-72, -22), (85, 38), (74, -24), (-18, -55))]
beach += [arc(125, 315, 58, 36, 180, 360), wave(67, 184, 319, 3, 29), line(125, 315, 128, 378), arc(235, 355, 15)]
beach += [line(30, 385, 52, 352, 112, 352, 96, 385, 30, 385), line(160, 52, 172, 44, 182, 54, 193, 43, 205, 50)]
beach += [line(165, 162, 215, 162, 205, 174, 174, 174, 165, 162), line(190, 162, 190, 118, 213, 155, 190, 155)]
save("beach.png", beach, 3)
