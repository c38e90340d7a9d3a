"""The colours of a room."""

import colorsys
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array

Colour = Float[Array, "3"]
_WOODS = ((0.76, 0.6, 0.42), (0.62, 0.44, 0.28), (0.44, 0.29, 0.19), (0.8, 0.69, 0.53), (0.57, 0.36, 0.22))
_HUES = (0.02, 0.05, 0.11, 0.3, 0.48, 0.57, 0.62, 0.97)


class Palette(NamedTuple):
    """sRGB from 0 to 1, as each appears on a well-lit face. `light` is how white appears."""

    wall: Colour
    floor: Colour
    wood: Colour
    fabric: Colour
    accent: Colour
    trim: Colour
    light: Colour

    def lit(self, colour: Colour | tuple[float, float, float] | float) -> Colour:
        """How a colour or a grey level appears in this room."""
        return self.light * np.asarray(colour)


def random_colour(rng: Random, saturation: float = 0.5, value: float = 0.65) -> Colour:
    """A household colour with about this saturation and value."""
    hue = (rng.choice(_HUES) + rng.gauss(0, 0.01)) % 1
    saturation, value = saturation * rng.uniform(0.6, 1.3), value * rng.uniform(0.8, 1.2)
    return np.array(colorsys.hsv_to_rgb(hue, min(saturation, 1), min(value, 0.95)))


def random_palette(rng: Random) -> Palette:
    light = 0.97 + rng.uniform(-0.005, 0.03) * np.array([1, 0, -1.6])
    cream = np.array([0.9, 0.87, 0.81])
    wall = (cream + random_colour(rng, rng.choice((0.05, 0.15, 0.35)), 0.85)) / 2
    floor = np.array(rng.choice(_WOODS)) * rng.uniform(0.85, 1.0)
    fabric = random_colour(rng, rng.choice((0.1, 0.3)), rng.uniform(0.45, 0.7))
    colours = (wall, floor, np.array(rng.choice(_WOODS)), fabric, random_colour(rng), np.full(3, 0.95))
    return Palette._make([*(colour * light for colour in colours), light])
