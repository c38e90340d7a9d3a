"""Small things that a hand can pick up. Each stands on the origin."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from egotwin_demo.rooms import textures
from egotwin_demo.rooms.groups import Group, made, placed
from egotwin_demo.rooms.palette import Colour, Palette, random_colour
from egotwin_demo.rooms.shapes import Material, Point, block, box, cloth, lathe, moved, panel, sheet, tube
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Joint, SceneObject

_FRUITS = {"apple": (0.72, 0.16, 0.12), "orange": (0.95, 0.55, 0.12)}


def _glazed(palette: Palette, rng: Random) -> Material:
    return Material(
        rng.choice((palette.lit(0.92), palette.accent, palette.lit(random_colour(rng)))), gloss=0.6
    )


def _printed(palette: Palette, rng: Random) -> Material:
    return Material(palette.light, textures.label(rng.randrange(textures.LABELS)))


def _cup(palette: Palette, rng: Random) -> list[Mesh]:
    glaze = _glazed(palette, rng)
    outside = [(0.03, 0), (0.039, 0.014), (0.041, 0.095), (0.037, 0.095)]
    ear = [(0.038, 0.078, 0), (0.06, 0.08, 0), (0.07, 0.056, 0), (0.059, 0.03, 0), (0.037, 0.024, 0)]
    inside = lathe(
        [(0.037, 0.095), (0.033, 0.02), (0, 0.012)], Material(palette.lit(0.9)), 12, (1, 0.6, 0.55)
    )
    return [lathe(outside, glaze, 12, (0.8, 1, 1, 1.1)), inside, tube(ear, 0.006, glaze, 4)]


def _bottle(palette: Palette, rng: Random) -> list[Mesh]:
    tint = rng.choice(((0.13, 0.3, 0.16), (0.36, 0.2, 0.08), (0.62, 0.76, 0.84), (0.75, 0.62, 0.2)))
    glass, top = Material(palette.lit(tint), gloss=1), rng.uniform(0.21, 0.26)
    shoulder = [(0.033, 0.12), (0.032, top - 0.095), (0.014, top - 0.05), (0.013, top - 0.02)]
    return [
        lathe([(0.031, 0), (0.033, 0.04)], glass),
        lathe([(0.033, 0.04), (0.033, 0.12)], _printed(palette, rng)),
        lathe(shoulder, glass),
        lathe([(0.015, top - 0.022), (0.015, top), (0, top)], _glazed(palette, rng), 8),
    ]


def _jar(palette: Palette, rng: Random) -> list[Mesh]:
    filling = Material(
        palette.lit(rng.choice(((0.55, 0.12, 0.1), (0.8, 0.55, 0.15), (0.4, 0.42, 0.15)))), gloss=1
    )
    return [
        lathe([(0.035, 0), (0.039, 0.02)], filling),
        lathe([(0.039, 0.02), (0.039, 0.075)], _printed(palette, rng)),
        lathe([(0.039, 0.075), (0.033, 0.102)], filling),
        lathe([(0.036, 0.1), (0.036, 0.115), (0, 0.116)], Material(palette.lit((0.75, 0.68, 0.45)), gloss=1)),
    ]


def _bowl(palette: Palette, rng: Random) -> list[Mesh]:
    profile = [(0.035, 0), (0.068, 0.025), (0.082, 0.065), (0.078, 0.065), (0.06, 0.026), (0, 0.01)]
    return [lathe(profile, _glazed(palette, rng), 14, (0.8, 1, 1.05, 1.1, 0.85, 0.75))]


def _vase(palette: Palette, rng: Random) -> list[Mesh]:
    belly, top = rng.uniform(0.05, 0.07), rng.uniform(0.18, 0.26)
    radii = (0.035, 0.9 * belly, belly, 0.75 * belly, 0.022, 0.03, 0)
    profile = list(zip(radii, top * np.array([0, 0.17, 0.38, 0.6, 0.82, 1, 0.85]), strict=True))
    return [lathe(profile, _glazed(palette, rng), 12, (0.8, 1, 1, 1, 0.95, 1.05, 0.2))]


def _carton(palette: Palette, rng: Random) -> list[Mesh]:
    print_, card, half = _printed(palette, rng), Material(palette.lit(0.9)), 0.035
    side = panel((-half, 0, half), (2 * half, 0, 0), (0, 0.17, 0), print_)
    roof = panel((-half, 0.17, half), (2 * half, 0, 0), (0, 0.028, -half), card)
    sides = [replace(side, colours=side.colours * shade) for shade in (1, 0.86, 0.92, 0.8)]
    return [
        *(moved([face], yaw=turn * np.pi / 2)[0] for turn, face in enumerate(sides)),
        roof,
        *moved([roof], yaw=np.pi),
        block((2 * half, 0.002, 2 * half), card.times(0.7), (0, 0.168, 0)),
        block((2 * half, 0.042, 0.003), card, (0, 0.17, 0)),
    ]


def _book(palette: Palette, rng: Random) -> list[Mesh]:
    cover = Material(palette.lit(random_colour(rng, 0.6, 0.5)))
    x, y, z = rng.uniform(0.06, 0.075), rng.uniform(0.02, 0.035), rng.uniform(0.09, 0.11)
    art = Material(palette.light, textures.painting(rng.randrange(textures.PICTURES)))
    return [
        box((-x, 0, -z), (x, 0.003, z), cover),
        box((-x, y - 0.003, -z), (x, y, z), cover),
        box((-x, 0.003, -z), (0.003 - x, y - 0.003, z), cover),
        box(
            (0.003 - x, 0.003, 0.004 - z),
            (x - 0.004, y - 0.003, z - 0.004),
            Material(palette.lit((0.93, 0.9, 0.8))),
        ),
        panel((-0.7 * x, y + 0.001, 0.75 * z), (1.4 * x, 0, 0), (0, 0, -1.1 * z), art),
    ]


def _fruit(colour: tuple[float, float, float]) -> Callable[[Palette, Random], list[Mesh]]:
    def build(palette: Palette, rng: Random) -> list[Mesh]:
        profile = np.array([(0.3, 0), (0.8, 0.35), (1, 1), (0.85, 1.55), (0.4, 1.87), (0, 1.78)])
        skin = Material(palette.lit(colour), textures.stone(), gloss=0.6)
        return [lathe((profile * rng.uniform(0.035, 0.04)).tolist(), skin, 10, (0.8, 1, 1.1, 1.1, 1.05, 0.6))]

    return build


def _pot(palette: Palette, rng: Random) -> list[Mesh]:
    steel, top = Material(palette.lit(0.62), gloss=1), rng.uniform(0.08, 0.13)
    profile = [(0.075, 0), (0.085, 0.012), (0.087, top), (0.082, top), (0.08, 0.015), (0, 0.01)]
    grip = block((0.225, 0.01, 0.045), Material(palette.lit(0.12)), (0, top - 0.025, 0))
    lid = lathe([(0.083, top - 0.003), (0.05, top + 0.012), (0.008, top + 0.016)], steel, 14)
    knob = lathe([(0.008, top + 0.015), (0.016, top + 0.035), (0, top + 0.037)], steel.times(0.2), 8)
    return [lathe(profile[:4], steel, 14), grip, lid, knob]


_BUILDERS = {
    "cup": _cup,
    "bottle": _bottle,
    "jar": _jar,
    "bowl": _bowl,
    "vase": _vase,
    "carton": _carton,
    "book": _book,
    "pot": _pot,
} | {name: _fruit(colour) for name, colour in _FRUITS.items()}
NAMES = tuple(_BUILDERS)


def thing(name: str, palette: Palette, rng: Random) -> SceneObject:
    return made(name, _BUILDERS[name](palette, rng), Joint("free"))


def pillow(size: Point, colour: Colour, striped: bool = False) -> list[Mesh]:
    """It stands on its edge and faces +Z."""
    steps = np.array([-1, -0.85, -0.5, 0, 0.5, 0.85, 1])
    x, y = np.meshgrid(steps, steps)
    fullness = ((1 - np.abs(x) ** 2.6) * (1 - np.abs(y) ** 2.6)) ** 0.55
    points = np.stack([x * (0.93 + 0.07 * y**2), 1 + y * (0.93 + 0.07 * x**2), fullness], -1) * size / 2
    material = Material(colour * 1.1, textures.stripes()) if striped else cloth(colour)
    shade = 0.85 + 0.17 * fullness
    return [sheet(points, material, shade), sheet(points[:, ::-1] * [1, 1, -1], material, shade)]


def things_on(names: Sequence[str], centre: Point, room: Point, palette: Palette, rng: Random) -> list[Group]:
    """Things side by side on a surface, near its front. `room` is its width, headroom and depth.

    Those that do not fit are left out.
    """
    slot_m, groups = room[0] / max(len(names), 1), []
    for number, name in enumerate(names):
        (item,) = placed([thing(name, palette, rng)], (0, 0, 0), rng.uniform(-0.5, 0.5))
        x, height, z = np.abs(item.bounds).max(0)
        spare_x, spare_z = slot_m / 2 - x, room[2] / 2 - z
        if min(spare_x, spare_z, room[1] - height) > 0:
            along = (number + 0.5) * slot_m - room[0] / 2 + rng.uniform(-0.8, 0.8) * spare_x
            groups.append(placed([item], np.add(centre, (along, 0, rng.uniform(0, 0.8) * spare_z))))
    return groups
