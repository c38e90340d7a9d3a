"""Dressers, nightstands, wardrobes and bookcases, and the carcass that kitchen units share with them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from egotwin_demo.rooms import fronts, textures
from egotwin_demo.rooms.contents import Kind, interior, lining
from egotwin_demo.rooms.groups import Group, grouped, made, placed
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, block, box, moulding, moved, panel, wooden
from egotwin_demo.rooms.things import things_on
from egotwin_demo.scene.mesh import Mesh

_BOARD_M = 0.018
FRONT_M = fronts.THICKNESS_M + fronts.HANDLE_M + 0.01  # of a piece's depth, for its fronts and handles


def carcass(low: Point, high: Point, material: Material, rim_shade: float = 0.4) -> list[Mesh]:
    """The outside of a box that is open towards +Z, and the rim of the opening."""
    shell = box(low, high, material)
    open_side = (shell.triangles[..., 2] > high[2] - 1e-6).all(1)
    rim = [(0, high[2], rim_shade), (_BOARD_M, high[2], rim_shade)]
    return [replace(shell, faces=shell.faces[~open_side]), moulding(low, high, rim, material, filled=False)]


def cupboard(
    kind: Kind, low: Point, high: Point, style: fronts.Style, palette: Palette, rng: Random
) -> tuple[list[Mesh], list[Group]]:
    """The fixed meshes of a box with one or two doors on its +Z side, and its doors and contents."""
    (x0, y0, _), (x1, y1, z1) = low, high
    size = np.subtract(high, low) - [2 * _BOARD_M, 2 * _BOARD_M, _BOARD_M]
    shelves, *things = placed(interior(kind, size, palette, rng), ((x0 + x1) / 2, y0 + _BOARD_M, z1))
    leaves = (
        [(x0, (x0 + x1) / 2, -1), ((x0 + x1) / 2, x1, 1)]
        if x1 - x0 > 0.65
        else [(x0, x1, rng.choice((-1, 1)))]
    )
    handle_y = float(np.clip(1.05 if y0 > 0 else 0, y0 + 0.11, y1 - 0.11))
    name = "wardrobe door" if kind == "wardrobe" else "cabinet door"
    doors = [fronts.door(name, (a, y0), (b, y1), side, handle_y, style) for a, b, side in leaves]
    children = [placed([leaf], (0, 0, z1)) for leaf in doors] + [
        [replace(item, parent=None)] for item in things
    ]
    return [*carcass(low, high, style.material), *shelves.meshes], children


def drawers(
    low: Point, high: Point, rows: int, style: fronts.Style, palette: Palette, rng: Random
) -> tuple[list[Mesh], list[Group]]:
    """The fixed meshes of a box with drawers in its +Z side, and the drawers."""
    (x0, y0, z0), (x1, y1, z1) = low, high
    xs, ys = np.linspace(x0, x1, 2 + (x1 - x0 > 1.05)), np.linspace(y0, y1, rows + 1)
    children = [
        placed(fronts.drawer((a, bottom), (b, top), z1 - z0 - 0.04, style, palette, rng), (0, 0, z1))
        for a, b in zip(xs, xs[1:], strict=False)
        for bottom, top in zip(ys, ys[1:], strict=False)
    ]
    size = np.subtract(high, low) - [2 * _BOARD_M, 2 * _BOARD_M, _BOARD_M]
    inside = moved([lining(size, style.material.times(0.35), 0.5)], ((x0 + x1) / 2, y0 + _BOARD_M, z1))
    return [*carcass(low, high, style.material), *inside], children


def _finish(palette: Palette, rng: Random) -> fronts.Style:
    return fronts.random_style(
        wooden(palette.wood) if rng.random() < 0.7 else Material(palette.trim), palette, rng
    )


def chest(name: str, size: Point, on_top: Sequence[str], palette: Palette, rng: Random) -> Group:
    """A dresser, a nightstand or a sideboard: drawers or doors between a plinth and a top."""
    (width, height, depth), style = size, _finish(palette, rng)
    low, high = (
        (0.015 - width / 2, 0.08, -depth / 2),
        (width / 2 - 0.015, height - 0.025, depth / 2 - FRONT_M),
    )
    if name == "cabinet":
        meshes, children = cupboard("cabinet", low, high, style, palette, rng)
    else:
        meshes, children = drawers(low, high, max(1, round((height - 0.1) / 0.24)), style, palette, rng)
    top = box(
        (-width / 2, high[1], low[2]), (width / 2, height, high[2] + 0.035), wooden(palette.wood), 0.006
    )
    plinth = box(
        (low[0] + 0.015, 0, low[2]), (high[0] - 0.015, low[1], high[2] - 0.015), style.material.times(0.6)
    )
    things = things_on(on_top, (0, height, -0.02), (width - 0.06, 1, depth - 0.1), palette, rng)
    return grouped(made(name, [*meshes, top, plinth]), *children, *things)


def wardrobe(size: Point, palette: Palette, rng: Random) -> Group:
    (width, height, depth), style = size, _finish(palette, rng)
    low, high = (0.02 - width / 2, 0.09, -depth / 2), (width / 2 - 0.02, height - 0.05, depth / 2 - FRONT_M)
    meshes, children = cupboard("wardrobe", low, high, style, palette, rng)
    cornice = box((-width / 2, high[1], low[2]), (width / 2, height, high[2] + 0.045), style.material, 0.012)
    plinth = box((low[0], 0, low[2]), (high[0], low[1], high[2] + 0.008), style.material.times(0.8))
    return grouped(made("wardrobe", [*meshes, cornice, plinth]), *children)


def _books(
    left: float, right: float, y: float, z: float, headroom: float, palette: Palette, rng: Random
) -> list[Mesh]:
    """Upright books with their spines near z, in runs of equal height."""
    meshes, paper = [], Material(palette.lit((0.72, 0.69, 0.6)))
    while (count := min(rng.randint(2, 5), int((right - left) / 0.03))) > 0:
        width, height, front = 0.03 * count, headroom * rng.uniform(0.6, 0.88), z - rng.uniform(0, 0.025)
        spines = panel(
            (left, y, front), (width, 0, 0), (0, height, 0), Material(palette.lit(0.92), textures.spines())
        )
        first = rng.randrange(textures.SPINES - count)
        meshes.append(replace(spines, uv=(spines.uv * [count, 1] + [first, 0]) / [textures.SPINES, 1]))
        cover = Material(palette.light * textures.spines()[2, 5 * (first + count) - 2] / 300)
        meshes.append(box((left, y, front - 0.16), (left + width, y + height - 0.002, front - 0.002), cover))
        meshes.append(
            panel((left + 0.002, y + height, front - 0.003), (width - 0.004, 0, 0), (0, 0, -0.155), paper)
        )
        left += width
    return meshes


def bookcase(size: Point, palette: Palette, rng: Random) -> Group:
    (width, height, depth), material = size, _finish(palette, rng).material
    x, z, count = width / 2 - _BOARD_M, depth / 2, max(1, round(height / 0.36))
    meshes = [*carcass((-width / 2, 0.06, -z), (width / 2, height, z), material, 1.0)]
    meshes.append(block((width, 0.06, depth - 0.02), material.times(0.7), (0, 0, -0.01)))
    pitch, things = (height - 0.06 - _BOARD_M) / count, []
    for level in range(count):
        y, headroom = 0.06 + _BOARD_M + level * pitch, pitch - _BOARD_M
        meshes += moved([lining((2 * x, headroom, depth - 0.01), material, 0.5)], (0, y, z))
        if level:
            meshes.append(panel((-x, y - _BOARD_M, z), (2 * x, 0, 0), (0, _BOARD_M, 0), material))
        filled, side = 2 * x * rng.uniform(0.45, 0.95), rng.choice((-1, 1))
        left = -x + 0.002 if side < 0 else x - filled
        meshes += _books(left, left + filled, y, z - 0.03, min(headroom, 0.3), palette, rng)
        names, room = [rng.choice(("vase", "bowl", "book"))], (2 * x - filled, headroom, depth - 0.02)
        things += things_on(names, (-side * filled / 2, y, 0), room, palette, rng)
    return grouped(made("bookcase", meshes), *things)
