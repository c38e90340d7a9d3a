"""Kitchen units, the cooker and the fridge."""

from dataclasses import replace
from random import Random

import numpy as np

from egotwin_demo.rooms import textures
from egotwin_demo.rooms.contents import interior
from egotwin_demo.rooms.fronts import HANDLE_M, Style, X, Y, Z, bar
from egotwin_demo.rooms.groups import Group, grouped, made, placed
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, block, box, lathe, moulding, moved, panel, tube
from egotwin_demo.rooms.storage import FRONT_M, carcass, cupboard, drawers
from egotwin_demo.rooms.things import things_on
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint

_TOP_M = 0.035
_ON_COUNTERS = ("cup", "bottle", "bowl", "jar", "apple", "orange", "carton", "cup")


def _steel(palette: Palette) -> Material:
    return Material(palette.lit((0.8, 0.81, 0.83)), textures.metal())


def base_unit(kind: str, size: Point, style: Style, top: Material, palette: Palette, rng: Random) -> Group:
    """A cabinet under a length of counter. `kind` is "doors", "drawers" or "sink"."""
    width, height, depth = size
    x, under = width / 2, height - _TOP_M
    low, high = (-x, 0.1, -depth / 2), (x, under, depth / 2 - FRONT_M)
    edge, split = high[2] + 0.04, under - 0.16
    if kind == "drawers":
        meshes, children = drawers(low, high, 3, style, palette, rng)
    else:
        meshes, children = cupboard("cabinet", low, (x, split, high[2]), style, palette, rng)
    if kind == "doors":
        upper, drawer = drawers((-x, split, low[2]), high, 1, style, palette, rng)
        meshes, children = meshes + upper, children + drawer
    meshes.append(box((-x, 0, low[2]), (x, 0.1, high[2] - 0.04), style.material.times(0.45)))
    if kind == "sink":
        meshes += _around((-x, split + 0.003, low[2]), (x, under, high[2] + 0.02), 0.02, style.material)
        counter = _around((-x, under, low[2]), (x, height, edge), 0.1, top)
        sink = made(
            "sink", _basin((0.09 - x, height, low[2] + 0.09), (x - 0.09, height, edge - 0.09), palette)
        )
        things = [[sink]]
    else:
        counter = [box((-x, under, low[2]), (x, height, edge), top)]
        names = rng.sample(_ON_COUNTERS, rng.randint(1, 2))
        things = things_on(names, (0, height, 0), (width - 0.04, 0.45, depth - 0.14), palette, rng)
    return grouped(made("cabinet", meshes), *children, grouped(made("counter", counter), *things))


def _around(low: Point, high: Point, border_m: float, material: Material) -> list[Mesh]:
    """A box with a shaft through it from top to bottom."""
    (x0, y0, z0), (x1, y1, z1) = low, high
    return [
        box(low, (x0 + border_m, y1, z1), material),
        box((x1 - border_m, y0, z0), high, material),
        box((x0 + border_m, y0, z0), (x1 - border_m, y1, z0 + border_m), material),
        box((x0 + border_m, y0, z1 - border_m), (x1 - border_m, y1, z1), material),
    ]


def tap(chrome: Material) -> list[Mesh]:
    """It stands on the origin, with its spout towards +Z."""
    arc = [(0, 0.2 + 0.07 * np.sin(a), 0.08 - 0.08 * np.cos(a)) for a in np.linspace(0, 3.3, 6)]
    return [
        lathe([(0.024, 0), (0.022, 0.06), (0, 0.07)], chrome, 8),
        tube([(0, 0, 0), *arc], 0.011, chrome),
        tube([(0, 0.04, 0), (0.08, 0.075, 0)], 0.006, chrome, 4),
    ]


def _basin(low: Point, high: Point, palette: Palette) -> list[Mesh]:
    steel, y, z = _steel(palette), low[1], low[2] - 0.04
    profile = [
        (-0.012, 0, 0.8),
        (-0.008, 0.004, 1.15),
        (0.014, 0.004, 1.15),
        (0.035, -0.14, 0.6),
        (0.07, -0.15, 0.85),
    ]
    bowl = moulding((low[0], -high[2]), (high[0], -low[2]), profile, steel)
    chrome = Material(steel.colour * 0.85, gloss=1)
    return [
        *moved([bowl], (0, y, 0), pitch=-np.pi / 2),
        *moved([lathe([(0.03, 0), (0, 0.001)], chrome.times(0.4))], (0, y - 0.148, (low[2] + high[2]) / 2)),
        *moved(tap(chrome), (0, y, z)),
    ]


def wall_unit(size: Point, style: Style, palette: Palette, rng: Random) -> Group:
    width, height, depth = size
    low, high = (-width / 2, 0, -depth / 2), (width / 2, height, depth / 2 - FRONT_M)
    meshes, children = cupboard("cabinet", low, high, style, palette, rng)
    return grouped(made("cabinet", meshes), *children)


def splashback(size: Point, palette: Palette) -> Group:
    """Tiles on the wall above a counter."""
    width, height, depth = size
    tiles, shade = Material(palette.trim, textures.tiles()), np.array([1, 1, 0.8, 0.8])
    return [made("tiles", [panel((-width / 2, 0, depth / 2), X * width, Y * height, tiles, shade)])]


def cooker(size: Point, palette: Palette, rng: Random) -> Group:
    width, height, depth = size
    x, back, z = width / 2 - 0.003, -depth / 2, depth / 2 - FRONT_M
    body, black = rng.choice((_steel(palette), Material(palette.lit(0.92)))), Material(palette.lit(0.09))
    meshes = [
        *carcass((-x, 0.16, back), (x, height - 0.14, z), body),
        *moved(
            [moulding((0.018 - x, 0.178), (x - 0.018, height - 0.158), [(0, 0, 2), (0, -0.45, 1)], black)],
            (0, 0, z),
        ),
        box((-x, 0.03, back), (x, 0.157, z + 0.02), body, 0.004),
        box((0.02 - x, 0, back), (x - 0.02, 0.03, z - 0.03), black),
        box((-x, height - 0.137, back), (x, height - 0.012, z + 0.02), body, 0.004),
        box((-x, height - 0.012, back), (x, height - 0.002, z + 0.015), black),
    ]
    for across, along, radius in ((-1, -1, 0.07), (1, -1, 0.09), (-1, 1, 0.095), (1, 1, 0.07)):
        ring = lathe([(radius, 0), (radius - 0.006, 0.002), (0, 0.002)], black, 14, (5, 2, 1.6))
        meshes += moved([ring], (across * x / 2, height - 0.002, (z + back) / 2 + along * 0.135))
    for across in np.linspace(-0.7, 0.7, 4):
        knob = lathe([(0.02, 0), (0.017, 0.022), (0, 0.023)], black.times(2), 8)
        meshes += moved([knob], (across * x, height - 0.075, z + 0.02), pitch=np.pi / 2)
    grip = np.array([0, height - 0.19, z + 0.02 + HANDLE_M])
    glass = panel(
        (0.06 - x, 0.23, z + 0.022),
        X * (2 * x - 0.12),
        Y * (height - 0.48),
        black,
        np.array([0.8, 1.2, 1.5, 2.6]),
    )
    leaf = [box((-x, 0.163, z), (x, height - 0.143, z + 0.02), body, 0.004), glass]
    leaf.append(bar(grip, X, 1.6 * x, Material(palette.lit(0.55), gloss=1), 0.009))
    door = made(
        "oven door",
        leaf,
        Joint("hinge", np.array([0, 0.163, z]), X, np.radians(85)),
        Handle(grip, Z, X, 0.009),
    )
    pot = things_on(["pot"], (-x / 2, height, (z + back) / 2 + 0.135), (0.25, 1, 0.2), palette, rng)
    return grouped(made("stove", meshes), [door], *pot)


def fridge(size: Point, palette: Palette, rng: Random) -> Group:
    """A tall one has a freezer at the bottom."""
    width, height, depth = size
    x, back, z = width / 2 - 0.005, -depth / 2, depth / 2 - 0.095
    body, side = rng.choice((_steel(palette), Material(palette.lit(0.94)))), rng.choice((-1, 1))
    meshes = [block((2 * x - 0.02, 0.06, z - back), Material(palette.lit(0.12)), (0, 0, (z + back) / 2))]
    children: list[Group] = []
    split = 0.36 * height if height > 1.4 else 0.06
    for name, y0, y1 in (("fridge door", split, height), ("freezer door", 0.06, split))[: 1 + (height > 1.4)]:
        inside = interior("fridge", (2 * x - 0.036, y1 - y0 - 0.036, z - back - 0.05), palette, rng)
        shelves, *things = placed(inside, (0, y0 + 0.018, z))
        meshes += [*carcass((-x, y0, back), (x, y1, z), body), *shelves.meshes]
        grip = np.array([-side * (x - 0.055), np.clip(1.05, y0 + 0.22, y1 - 0.22), z + 0.055 + HANDLE_M])
        leaf = [
            box((-x, y0 + 0.005, z + 0.006), (x, y1 - 0.005, z + 0.055), body, 0.012),
            box((0.012 - x, y0 + 0.015, z), (x - 0.012, y1 - 0.015, z + 0.006), Material(palette.lit(0.95))),
            bar(grip, Y, 0.32, Material(palette.lit(0.6), gloss=1), 0.01),
        ]
        joint = Joint("hinge", np.array([side * x, y0, z + 0.055]), side * Y, np.radians(100))
        children.append([made(name, leaf, joint, Handle(grip, Z, Y, 0.01))])
        children += [[replace(item, parent=None)] for item in things if name == "fridge door"]
    return grouped(made("fridge", meshes), *children)
