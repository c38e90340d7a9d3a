"""Lamps, plants, rugs and screens."""

from random import Random

import numpy as np

from egotwin_demo.rooms import textures
from egotwin_demo.rooms.fronts import X, Y, Z
from egotwin_demo.rooms.groups import Group, made
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import (
    Material,
    Point,
    block,
    glowing,
    lathe,
    moved,
    panel,
    shaded,
    sheet,
    tube,
    two_sided,
)


def lamp(size: Point, palette: Palette) -> Group:
    """A floor lamp if it is over a metre tall, and otherwise a table lamp."""
    radius, height = size[0] / 2, size[1]
    hem = height - 1.35 * radius
    if height > 1:
        stand = [(0.7 * radius, 0), (0.7 * radius, 0.015), (0.02, 0.03), (0.011, 0.06), (0.011, hem + 0.1)]
        material = Material(palette.lit(0.18), gloss=1)
    else:
        stand = [
            (0.35 * radius, 0),
            (0.55 * radius, 0.3 * hem),
            (0.42 * radius, 0.6 * hem),
            (0.012, 0.85 * hem),
            (0.01, hem + 0.05),
        ]
        material = Material(palette.accent, gloss=0.8)
    cone = [(radius, hem), (0.87 * radius, (hem + height) / 2), (0.72 * radius, height)]
    shade = glowing(
        lathe(cone, Material(palette.light, textures.fabric()), 16), palette.lit((1.1, 1.03, 0.88))
    )
    shade = shaded(shade, np.repeat([0.9, 1.0, 0.86], 17))
    return [made("lamp", [lathe(stand, material, 12), two_sided(shade)])]


def plant(size: Point, palette: Palette, rng: Random) -> Group:
    reach, height = size[0] / 2, size[1]
    rim, top = 0.55 * reach, min(0.3 * height, 1.1 * reach)
    clay = Material(palette.lit(rng.choice(((0.7, 0.42, 0.28), (0.88, 0.87, 0.84), (0.25, 0.26, 0.28)))))
    profile = [
        (0.72 * rim, 0),
        (rim, top - 0.01),
        (rim, top),
        (0.9 * rim, top),
        (0.88 * rim, 0.9 * top),
        (0, 0.9 * top),
    ]
    meshes = [lathe(profile, clay, 12, (0.8, 1, 1.05, 1.05, 0.25, 0.25))]
    along, breadth = np.linspace(0, 1, 5)[:, None], np.array([0.05, 0.8, 1, 0.7, 0.02])[:, None]
    across = np.array([1, 0, -1])
    for number in range(18):
        rise, length = (number + 1) / 18, reach * rng.uniform(0.6, 0.75)
        green = Material(palette.lit((0.24, 0.42, 0.2)) * (0.7 + 0.45 * rise) * rng.uniform(0.9, 1.1))
        base = np.array([0, top + (height - top - 0.5 * length) * (0.2 + 0.8 * rise), 0.25 * reach])
        lift = length * ((0.3 + 0.8 * rise) * along - 0.7 * along**2 + 0.07 * np.abs(across) * breadth)
        blade = np.stack(np.broadcast_arrays(0.27 * length * breadth * across, lift, length * along), -1)
        leaf = two_sided(sheet(base + blade, green, np.tile([0.9, 1.2, 1.0], 5)))
        meshes += moved([leaf, tube([(0, 0.9 * top, 0.01), base], 0.004, green, 3)], yaw=2.4 * number)
    return [made("plant", meshes)]


def rug(size: Point, palette: Palette) -> Group:
    width, height, depth = size
    wool = Material((palette.accent + palette.fabric + palette.lit(0.8)) / 2.9, textures.rug())
    top = panel((-width / 2, height, depth / 2), X * width, -Z * depth, wool)
    return [made("rug", [top, block((width, 0.6 * height, depth), Material(wool.colour * 0.6))])]


def screen(name: str, size: Point, palette: Palette) -> Group:
    """A television or a monitor on its stand, switched off."""
    (width, height, depth), black = size, Material(palette.lit(0.09))
    bottom = height - 0.58 * width
    sheen = np.array([0.7, 1.2, 1.4, 2.6])
    meshes = [
        block((width, height - bottom, 0.03), black, (0, bottom, 0), 0.005),
        panel(
            (0.012 - width / 2, bottom + 0.018, 0.017),
            X * (width - 0.024),
            Y * (height - bottom - 0.03),
            black,
            sheen,
        ),
        block((0.06, bottom + 0.1, 0.02), black, (0, 0, -0.025)),
        block((0.4 * width, 0.012, depth), black.times(1.6), bevel_m=0.004),
    ]
    return [made(name, meshes)]
