"""Chairs, stools, sofas and beds."""

from random import Random

import numpy as np

from egotwin_demo.rooms.fronts import Z
from egotwin_demo.rooms.groups import Group, grouped, made
from egotwin_demo.rooms.palette import Colour, Palette
from egotwin_demo.rooms.shapes import (
    Material,
    Point,
    block,
    box,
    cloth,
    cushion,
    lathe,
    moulding,
    moved,
    sheet,
    tube,
    wooden,
)
from egotwin_demo.rooms.tables import leg
from egotwin_demo.rooms.things import pillow
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Joint, SceneObject, Seat


def chair(size: Point, colour: Colour) -> SceneObject:
    width, height, depth = size
    wood, seat = wooden(colour), min(0.46, 0.56 * height)
    x, front, rear, lean = width / 2 - 0.025, depth / 2 - 0.03, 0.07 - depth / 2, 0.05
    back = [block((0.034, height - seat, 0.03), wood, (side * x, seat, rear)) for side in (-1, 1)]
    back.append(block((2 * x, 0.085, 0.022), wood, (0, height - 0.09, rear), 0.006))
    back.append(block((2 * x, 0.035, 0.02), wood.times(0.92), (0, seat + 0.08, rear)))
    slat = (0.04, height - seat - 0.2, 0.012)
    back += [block(slat, wood.times(0.92), (across * x, seat + 0.112, rear)) for across in (-0.48, 0, 0.48)]
    for mesh in back:
        mesh.vertices[:, 2] -= lean * (mesh.vertices[:, 1] - seat) / (height - seat)
    meshes = [
        box((-width / 2, seat - 0.028, rear - 0.02), (width / 2, seat, depth / 2), wood, 0.009),
        box((-x, seat - 0.075, rear), (x, seat - 0.028, front), wood.times(0.68)),
        *(leg(side * x, z, seat - 0.028, 0.038, wood) for side in (-1, 1) for z in (front, rear)),
        *(
            box((side * x - 0.008, 0.17, rear), (side * x + 0.008, 0.195, front), wood.times(0.8))
            for side in (-1, 1)
        ),
    ]
    return made("chair", meshes + back, seat=Seat(np.array([0, seat, 0.03]), Z))


def stool(size: Point, colour: Colour) -> SceneObject:
    height, radius, wood = size[1], min(size[0], size[2]) / 2, wooden(colour)
    rim = [(0, -0.04), (0.92 * radius, -0.04), (radius, -0.02), (0.94 * radius, 0), (0, 0)]
    corners = np.array([(1, 0, 1), (1, 0, -1), (-1, 0, -1), (-1, 0, 1)]) * radius
    feet, heads = 0.8 * corners, 0.5 * corners + [0, height - 0.03, 0]
    rungs = feet + 0.35 * (heads - feet)
    meshes = [
        *moved([lathe(rim, wood, 16)], (0, height, 0)),
        *(tube(ends, (0.014, 0.019), wood.times(0.88)) for ends in zip(feet, heads, strict=True)),
        *(tube([rungs[number - 1], rungs[number]], 0.01, wood.times(0.8), 4) for number in range(4)),
    ]
    return made("stool", meshes, seat=Seat(np.array([0, height, 0]), Z))


def _loose(meshes: list[Mesh]) -> Group:
    return [made("pillow", meshes, Joint("free"))]


def sofa(size: Point, palette: Palette, rng: Random) -> Group:
    """One that is narrower than 1.2 m is an armchair."""
    width, height, depth = size
    fabric, x, z = cloth(palette.fabric), width / 2, depth / 2
    arm, arm_top, seat = rng.uniform(0.13, 0.19), rng.uniform(0.57, 0.64), 0.45
    meshes = [
        box((0.03 - x, 0.1, 0.02 - z), (x - 0.03, 0.3, z - 0.03), fabric.times(0.8), 0.015),
        cushion((0.02 - x, 0.1, -z), (x - 0.02, height - 0.08, 0.17 - z), fabric.times(0.92)),
        *(
            cushion((side * x, 0.09, 0.01 - z), (side * (x - arm), arm_top, z - 0.01), fabric, 0.055)
            for side in (-1, 1)
        ),
        *(
            leg(a * (x - 0.08), b * (z - 0.08), 0.11, 0.055, wooden(palette.wood * 0.6))
            for a in (-1, 1)
            for b in (-1, 1)
        ),
    ]
    edges = np.linspace(arm - x - 0.015, x - arm + 0.015, 1 + max(1, round((width - 2 * arm) / 0.7)))
    for left, right in zip(edges, edges[1:], strict=False):
        meshes.append(cushion((left - 0.008, 0.285, 0.2 - z), (right + 0.008, seat, z), fabric, 0.05))
        back = cushion((left - 0.008, 0, -0.1), (right + 0.008, height - seat + 0.02, 0.1), fabric, 0.075)
        meshes += moved([back], (0, seat - 0.04, 0.27 - z), pitch=-0.2)
    pillows = [
        _loose(
            moved(
                pillow((0.4, 0.38, 0.15), palette.accent, side > 0),
                (side * (x - arm - 0.22), seat - 0.01, 0.53 - z),
                -side * 0.3,
                -0.45,
            )
        )
        for side in (-1, 1)
        if width > 1.2
    ]
    middle = (len(edges) - 1) // 2
    place = Seat(np.array([edges[middle : middle + 2].mean(), seat, z - 0.27]), Z)
    return grouped(made("sofa" if width > 1.2 else "armchair", meshes, seat=place), *pillows)


def _draped(
    x: float, z0: float, z1: float, top: float, hem: float, over_foot: bool, material: Material, seed: int
) -> Mesh:
    """A cover from z0 to z1 that hangs down to `hem` on both sides of a mattress, and perhaps at its foot."""
    fall = np.array([top - hem, 0.07, 0.015])
    flare = np.array([0.0, -0.008, -0.035])
    xs = np.concatenate([-x - flare, np.linspace(0.1 - x, x - 0.1, 7), x + flare[::-1]])
    zs = np.concatenate(
        [
            z1 + flare if over_foot else [z1],
            np.linspace(z1 - 0.1, z0 + 0.03, max(2, int((z1 - z0) / 0.18))),
            [z0],
        ]
    )
    drop_x, drop_z = np.concatenate([fall, np.zeros(7), fall[::-1]]), np.zeros(len(zs))
    drop_z[-1], drop_z[: 3 if over_foot else 1] = 0.02, fall if over_foot else 0.02
    drop = np.maximum(drop_x, drop_z[:, None])
    wrinkles = np.random.default_rng(seed).uniform(-1, 1, drop.shape)
    points = np.stack([xs + 0 * drop, top - drop + 0.005 * wrinkles, zs[:, None] + 0 * drop], -1)
    return sheet(points, material, 0.97 + wrinkles * (0.025 + 0.25 * drop) - 0.2 * drop)


def bed(size: Point, palette: Palette, rng: Random) -> Group:
    """Its head is at the back, and its height is the headboard's."""
    width, height, depth = size
    wood, linen, x, z = wooden(palette.wood), palette.lit((0.93, 0.92, 0.9)), width / 2, depth / 2
    face = 0.05 - z
    headboard = [
        (0, -z, 0.9),
        (0, face - 0.005, 0.9),
        (0.005, face, 1),
        (0.08, face, 1),
        (0.09, face - 0.015, 0.7),
        (0.12, face - 0.015, 0.93),
    ]
    meshes = [
        moulding((-x, 0.15), (x, height), headboard, wood),
        box((-x, 0.15, -z), (x, height, 0.002 - z), wood),
        box((0.035 - x, 0.14, face), (x - 0.035, 0.32, z - 0.035), wood.times(0.85), 0.008),
        *(leg(a * (x - 0.08), b * (z - 0.08), 0.15, 0.07, wood.times(0.7)) for a in (-1, 1) for b in (-1, 1)),
        cushion((0.035 - x, 0.3, face), (x - 0.035, 0.52, z - 0.04), cloth(linen), 0.06),
        _draped(x - 0.018, 0.7 - z, z - 0.018, 0.55, 0.25, True, cloth(palette.fabric), rng.randrange(99)),
        _draped(x - 0.006, 0.6 - z, 0.88 - z, 0.568, 0.28, False, cloth(linen), rng.randrange(99)),
        _draped(x - 0.004, z - 0.65, z - 0.2, 0.568, 0.22, False, cloth(palette.accent), rng.randrange(99)),
    ]
    pillows = [
        _loose(moved(pillow((0.62, 0.44, 0.17), linen), (across, 0.55, 0.5 - z), pitch=-1.1))
        for across in ((-x / 2, x / 2) if width > 1.3 else (0,))
    ]
    return grouped(made("bed", meshes, seat=Seat(np.array([0, 0.55, z - 0.25]), Z)), *pillows)
