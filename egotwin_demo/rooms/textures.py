"""Small procedural textures. Each is made once, so that meshes share the array."""

from functools import cache
from random import Random

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.rooms.palette import random_colour

Texture = UInt8[Array, "height width 3"]
_SIDE = 128
_V, _U = (np.mgrid[:_SIDE, :_SIDE] + 0.5) / _SIDE
PICTURES, LABELS, SPINES = 8, 4, 24


def _noise(seed: int, rows: int, columns: int) -> Float[Array, "side side"]:
    coarse = np.random.default_rng(seed).standard_normal((rows, columns))
    return cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)


def _stored(values: Array) -> Texture:
    colours = values if values.ndim == 3 else np.dstack([values] * 3)
    return (255 * colours.clip(0, 1)).round().astype(np.uint8)


def _mixed(under: Array, over: Array | tuple[float, float, float], distance: Array) -> Array:
    """`over` where `distance`, in fractions of the side, is positive, with an antialiased edge."""
    return under + (np.asarray(over) - under) * (distance * _SIDE + 0.5).clip(0, 1)[..., None]


@cache
def plain() -> Texture:
    return _stored(np.ones((4, 4)))


@cache
def plaster() -> Texture:
    """For a whole wall: faint mottling, which gives the eye something to hold as the head turns."""
    return _stored(
        0.975 + 0.004 * _noise(22, 128, 128) + 0.003 * _noise(23, 40, 40) + 0.003 * _noise(24, 6, 9)
    )


@cache
def wood() -> Texture:
    """The grain runs along u."""
    rings = np.sin(75 * _V + 2.2 * _noise(1, 7, 3))
    grain = 0.022 * rings + 0.022 * _noise(2, 128, 9) + 0.018 * _noise(3, 14, 3)
    return _stored(0.92 + grain[..., None] * [0.9, 1.1, 1.3])


@cache
def fabric() -> Texture:
    threads = _noise(4, 128, 40) + _noise(5, 40, 128) + _noise(6, 128, 128)
    return _stored(0.93 + 0.013 * threads + 0.008 * _noise(7, 8, 8))


@cache
def stripes() -> Texture:
    bands = np.sin(16 * np.pi * _V).clip(0.2, 0.6) + 0.5 * np.sin(48 * np.pi * _V).clip(0.5, 0.9)
    return _stored(fabric()[..., 0] / 255 * (1.2 - 0.33 * bands))


@cache
def stone() -> Texture:
    return _stored(0.91 + 0.022 * _noise(8, 128, 128) + 0.014 * _noise(9, 40, 40) + 0.012 * _noise(10, 7, 7))


@cache
def metal() -> Texture:
    """Brushed along u, with broad reflections."""
    return _stored(0.88 + 0.01 * _noise(11, 128, 4) + 0.055 * np.sin(9 * _V + 0.6 * _U))


@cache
def tiles() -> Texture:
    """Four by four."""
    edge = np.minimum(*(0.5 - np.abs(4 * axis % 1 - 0.5) for axis in (_U, _V)))
    tones = np.random.default_rng(12).normal(0.96, 0.012, (4, 4)).repeat(32, 0).repeat(32, 1)
    return _stored(tones * (0.76 + 0.24 * (edge / 0.05).clip(0, 1)) + 0.005 * _noise(13, 20, 20))


@cache
def boards() -> Texture:
    """Four floorboards along u, each with one butt joint."""
    board = (4 * _V).astype(int)
    joint = np.array([0.1, 0.62, 0.35, 0.85])[board]
    tone = np.array([1.03, 0.95, 1.0, 0.92])[board] + 0.04 * ((_U - joint) % 1 - 0.5)
    gaps = (4 * _V % 1 < 1 / 32) + 0.5 * (np.abs(_U - joint) < 0.5 / _SIDE)
    return _stored(wood() / 255 * (tone * (1 - 0.2 * gaps.clip(0, 1)))[..., None])


@cache
def rug() -> Texture:
    edge = np.minimum(*(0.5 - np.abs(axis - 0.5) for axis in (_U, _V)))
    diamonds = np.abs(6 * _U % 1 - 0.5) + np.abs(4 * _V % 1 - 0.5)
    field = 0.86 + 0.12 * np.sin(4 * np.pi * diamonds).clip(-0.6, 0.6)
    border = 0.8 + 0.15 * np.sin(150 * edge).clip(-0.7, 0.7)
    return _stored(np.where(edge < 0.125, border, field) + 0.02 * _noise(14, 128, 128))


@cache
def spines() -> Texture:
    """The spines of `SPINES` books, side by side."""
    rng, columns = Random(15), []
    for _ in range(SPINES):
        cover = random_colour(rng, rng.choice((0.1, 0.5, 0.7)), rng.choice((0.3, 0.55, 0.85)))
        ink = np.full(3, 0.15) if cover.mean() > 0.55 else np.array([0.88, 0.82, 0.65])
        spine = np.ones((64, 5, 1)) * cover * np.array([0.8, 1, 1.05, 1, 0.75])[:, None]
        for row in range(rng.randint(10, 16), rng.randint(28, 46)):
            spine[row, 2] += (ink - cover) * rng.choice((0.1, 0.6, 0.8))
        spine[[5, 57]] += (ink - cover) * rng.choice((0, 0.6))
        columns.append(spine)
    return _stored(np.concatenate(columns, 1))


@cache
def label(number: int) -> Texture:
    """A package's print: a band, an emblem and lines of small type."""
    rng = Random(number)
    colour = random_colour(rng, 0.75, 0.7)
    picture = _mixed(np.full((_SIDE, _SIDE, 3), (0.95, 0.93, 0.87)), colour, np.abs(_V - 0.55) - 0.33)
    emblem = 0.15 - np.hypot(1.3 * (_U - 0.5), _V - 0.6)
    picture = _mixed(picture, random_colour(rng, 0.8, 0.85), emblem)
    letters = np.minimum(0.035 - np.abs(_V - 0.33), 0.36 - np.abs(_U - 0.5))
    picture = _mixed(picture, colour * 0.5, np.minimum(letters, 0.01 * _noise(number, 24, 40) + 0.004))
    return cv2.resize(_stored(picture), (64, 64), interpolation=cv2.INTER_AREA)


@cache
def painting(number: int) -> Texture:
    """By turns: hills, overlapping discs, bands of colour, and a grid of squares."""
    rng = Random(number + 40)
    picture = np.full((_SIDE, _SIDE, 3), (0.92, 0.88, 0.8))
    if number % 4 > 1:
        rows, columns = (rng.randint(3, 5), 1) if number % 4 == 2 else (4, 3)
        colours = np.array([[random_colour(rng, 0.5, 0.75) for _ in range(columns)] for _ in range(rows)])
        picture = (
            picture
            * colours[
                (_V * rows).astype(int).clip(max=rows - 1), (_U * columns).astype(int).clip(max=columns - 1)
            ]
        )
    elif number % 4:
        for _ in range(6):
            centre = [rng.uniform(0.25, 0.75) for _ in range(2)]
            disc = rng.uniform(0.1, 0.24) - np.hypot(_U - centre[0], _V - centre[1])
            picture = _mixed(picture, picture * random_colour(rng, 0.55, 0.85), disc)
    else:
        picture += (random_colour(rng, 0.3, 0.85) - picture) * (1 - 2 * _V).clip(0, 1)[..., None]
        ink = random_colour(rng, 0.55, 0.3)
        for layer in range(5):
            ridge = (
                0.38 + 0.12 * layer + 0.045 * _noise(5 * number + layer, 1, 6) + 0.005 * _noise(layer, 1, 40)
            )
            picture = _mixed(picture, ink + (0.85 - ink) * (0.75 - 0.18 * layer), _V - ridge)
    return _stored(picture + 0.012 * _noise(number, 60, 60)[..., None])


@cache
def view() -> Texture:
    """Overexposed sky and trees, as through a window."""
    picture = (
        np.array([0.78, 0.88, 1.0]) + np.array([0.3, 0.17, 0]) * (_V + 0.12 * _noise(16, 9, 5))[..., None]
    )
    leaves = (0.035 * _noise(17, 44, 44) + 0.04 * _noise(18, 14, 14))[..., None]
    for layer, green in enumerate(((0.78, 0.86, 0.8), (0.6, 0.73, 0.52))):
        crowns = 0.56 + 0.17 * layer + 0.06 * _noise(19 + layer, 3, 7) + 0.015 * _noise(21, 30, 30)
        picture = _mixed(picture, green + leaves * (0.4 + layer), (_V - crowns) / 2)
    return _stored(picture)
