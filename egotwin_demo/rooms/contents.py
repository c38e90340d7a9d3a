"""The linings, shelves and contents of fridges, cabinets, wardrobes and drawers."""

from dataclasses import replace
from random import Random
from typing import Literal

import numpy as np

from egotwin_demo.rooms.groups import Group, grouped, made
from egotwin_demo.rooms.palette import Palette, random_colour
from egotwin_demo.rooms.shapes import (
    Material,
    Point,
    block,
    box,
    cloth,
    glowing,
    moulding,
    shaded,
    sheet,
    tube,
    wooden,
)
from egotwin_demo.rooms.things import things_on
from egotwin_demo.scene.mesh import Mesh

Kind = Literal["fridge", "cabinet", "wardrobe", "drawer"]
_STOCK = {
    "fridge": ("bottle", "carton", "jar", "apple", "orange", "carton"),
    "cabinet": ("cup", "bowl", "jar", "carton"),
    "wardrobe": ("book",),
    "drawer": ("book",),
}
_SHELF_M = 0.016


def interior(kind: Kind, size: Point, palette: Palette, rng: Random) -> Group:
    """The lining with its shelves, or a drawer's tray, and then the free things in it.

    The origin is the middle of the opening's bottom edge, and the inside fills z from -depth to 0.
    """
    width, height, depth = size
    if kind == "drawer":
        meshes, levels = _tray(size, palette), [0.012]
    else:
        material = Material(palette.lit((0.95, 0.97, 0.98))) if kind == "fridge" else _board(palette)
        count = 1 if kind == "wardrobe" and height > 1.2 else max(1, int(height / 0.3))
        levels = [height * level / count for level in range(count)]
        back = 0.82 if kind == "fridge" else 0.55
        meshes = [lining(size, material, back), *(_shelf(size, y, material, back) for y in levels[1:])]
        if kind == "fridge":
            lamp = block((min(0.16, width / 2), 0.015, depth / 5), material, (0, height - 0.016, -depth / 2))
            meshes.append(glowing(lamp, np.ones(3)))
        if kind == "wardrobe" and height > 1.2:
            meshes += _clothes(size, palette, rng)
    things, reach = [], min(depth - 0.03, 0.3)
    room = (width - 0.04, height / len(levels) - _SHELF_M - 0.005, reach)
    for y in levels[-4:]:
        names = rng.choices(_STOCK[kind], k=min(3, 1 + int(width / 0.25)) if kind == "fridge" else 1)
        names = ["bottle", *names[1:]] if kind == "fridge" and y in levels[-3:-1] else names
        things += things_on(names, (0, y, -0.015 - reach / 2), room, palette, rng)
    dim = 1.0 if kind == "fridge" else 0.85
    things = [[replace(item, meshes=tuple(shaded(mesh, dim) for mesh in item.meshes))] for (item,) in things]
    return grouped(made("tray" if kind == "drawer" else "shelves", meshes), *things)


def _board(palette: Palette) -> Material:
    return wooden((palette.wood + 2 * palette.lit((0.9, 0.85, 0.76))) / 3)


def lining(size: Point, material: Material, back_shade: float) -> Mesh:
    """Five inward faces behind an opening, which darken towards the back."""
    width, height, depth = size
    edge = min(0.06, width / 3, height / 3)
    profile = [(0, 0, 1), (0, -depth, back_shade), (edge, -depth, back_shade * 1.15)]
    return moulding((-width / 2, 0), (width / 2, height), profile, material)


def _shelf(size: Point, top: float, material: Material, back_shade: float) -> Mesh:
    shelf = box((-size[0] / 2, top - _SHELF_M, -size[2]), (size[0] / 2, top, -0.012), material)
    return shaded(shelf, np.interp(shelf.vertices[:, 2], (-size[2], 0), (back_shade, 0.97)))


def _tray(size: Point, palette: Palette) -> list[Mesh]:
    x, top, depth, board = size[0] / 2, 0.8 * size[1], size[2], _board(palette)
    return [
        box((-x, 0, -depth), (x, 0.012, 0), board.times(0.8)),
        box((0.012 - x, 0.012, -depth), (x - 0.012, top, 0.012 - depth), board),
        *(box((side * x, 0.012, -depth), (side * (x - 0.012), top, 0), board) for side in (-1, 1)),
    ]


def _clothes(size: Point, palette: Palette, rng: Random) -> list[Mesh]:
    """Garments that hang edge on from a rail."""
    width, height, depth = size
    rail, steel = height - 0.1, Material(palette.lit(0.6), gloss=1)
    meshes = [tube([(-width / 2, rail, -depth / 2), (width / 2, rail, -depth / 2)], 0.012, steel)]
    turn = np.linspace(-np.pi, np.pi, 7)
    for x in np.arange(0.07 - width / 2, width / 2 - 0.06, max(0.1, width / 10)):
        drops = (rng.uniform(0.6, 0.95), 0.14, 0.05)
        rings = [
            np.stack(
                [
                    x + 0.04 * wide * np.sin(turn),
                    np.full(7, rail - drop),
                    depth * (0.42 * wide * np.cos(turn) - 0.5),
                ],
                -1,
            )
            for drop, wide in zip(drops, (0.92, 1, 0.1), strict=True)
        ]
        colour = palette.lit(random_colour(rng, rng.choice((0.1, 0.5)), rng.uniform(0.3, 0.85)))
        meshes.append(sheet(np.array(rings), cloth(colour), np.tile(0.65 + 0.3 * np.cos(turn), 3)))
        meshes.append(tube([(x, rail - 0.06, -depth / 2), (x, rail + 0.015, -depth / 2)], 0.004, steel, 3))
    return meshes
