"""What is fixed to a room's walls and ceiling: the door, the window, pictures, the switch and the light."""

from random import Random

import numpy as np

from egotwin_demo.rooms import textures
from egotwin_demo.rooms.fronts import X, Y, Z
from egotwin_demo.rooms.groups import Group, grouped, made, placed
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import (
    Material,
    Point,
    box,
    cloth,
    glowing,
    lathe,
    moulding,
    moved,
    panel,
    sheet,
    tube,
    wooden,
)
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint

ARCHITRAVE_M = 0.07


def architrave(width_m: float, height_m: float, material: Material) -> list[Mesh]:
    """The trim round a doorway in the plane z = 0."""
    x, outer = width_m / 2, width_m / 2 + ARCHITRAVE_M
    posts = [box((side * x, 0, 0), (side * outer, height_m, 0.03), material, 0.007) for side in (-1, 1)]
    return [*posts, box((-outer, height_m, 0), (outer, height_m + ARCHITRAVE_M, 0.03), material, 0.007)]


def _door_face(x: float, height: float, columns: int, material: Material) -> list[Mesh]:
    """Raised panels between stiles and rails, facing +Z at z = 0.02."""
    profile = [(0, 0.02, 1), (0.055, 0.02, 1), (0.068, 0.01, 0.7), (0.082, 0.01, 0.9), (0.105, 0.017, 1.0)]
    xs, ys = np.linspace(0.055 - x, x - 0.055, columns + 1), (0.14, 0.42 * height, height - 0.06)
    border = [(0, -0.0, 0.5), (0, 0.017, 0.6), (0.004, 0.02, 1), (0.055, 0.02, 1)]
    return [
        moulding((-x, 0.008), (x, height - 0.005), border, material, filled=False),
        panel((0.055 - x, 0.063, 0.02), X * (2 * x - 0.11), Y * 0.077, material),
        *(
            moulding((xs[i], ys[j]), (xs[i + 1], ys[j + 1]), profile, material)
            for i in range(columns)
            for j in (0, 1)
        ),
    ]


def _lever(x: float, towards: int, metal: Material) -> list[Mesh]:
    rose = moved([lathe([(0.027, 0), (0.025, 0.008), (0, 0.009)], metal)], (x, 1.0, 0.02), pitch=np.pi / 2)
    path = [
        (x + towards * along, 1.0, z)
        for along, z in ((0, 0.02), (0, 0.058), (0.014, 0.07), (0.12, 0.07), (0.122, 0.07))
    ]
    return [*rose, tube(path, (0.01, 0.01, 0.01, 0.009, 0), metal)]


def room_door(size: Point, palette: Palette, rng: Random) -> Group:
    """A frame and a leaf that opens towards -Z. `size` includes the frame, whose back is at the wall."""
    width, height = size[0] - 2 * ARCHITRAVE_M, size[1] - ARCHITRAVE_M
    trim, side, columns = Material(palette.trim), rng.choice((-1, 1)), rng.choice((1, 2))
    material = trim.times(0.98) if rng.random() < 0.7 else wooden(palette.wood)
    metal = Material(palette.lit(rng.choice(((0.55, 0.56, 0.58), (0.6, 0.48, 0.25)))), gloss=1)
    face, lock_x = _door_face(width / 2 - 0.003, height, columns, material), -side * (width / 2 - 0.06)
    leaf = [*face, *_lever(lock_x, side, metal), *moved([*face, *_lever(-lock_x, -side, metal)], yaw=np.pi)]
    joint = Joint("hinge", np.array([side * width / 2, 0, -0.02]), -side * Y, np.radians(95))
    door = made("door", leaf, joint, Handle(np.array([lock_x + side * 0.065, 1.0, 0.07]), Z, X, 0.01))
    group = grouped(made("door frame", architrave(width, height, trim)), [door])
    return placed(group, (0, 0, -size[2] / 2))


def light_switch(size: Point, palette: Palette) -> Group:
    plastic, z = Material(palette.lit(0.95)), size[2] / 2
    profile = [(0, -z, 0.6), (0.003, z - 0.004, 1), (0.022, z - 0.004, 1), (0.024, z - 0.005, 0.5)]
    rocker = box((0.025 - size[0] / 2, 0.025, -z), (size[0] / 2 - 0.025, size[1] - 0.025, z), plastic, 0.002)
    return [
        made("light switch", [moulding((-size[0] / 2, 0), (size[0] / 2, size[1]), profile, plastic), rocker])
    ]


def _curtain(left: float, right: float, top: float, z: float, material: Material, rng: Random) -> Mesh:
    phase = np.linspace(0, 8 * np.pi, 17) + rng.random()
    spread = np.linspace(left, right, 17) + [rng.uniform(-0.004, 0.004) for _ in phase]
    rows = [
        np.stack([spread, np.full(17, y), z + depth * np.sin(phase)], -1)
        for y, depth in ((0, 0.028), (top - 0.1, 0.022), (top, 0.012))
    ]
    return sheet(np.array(rows), material, np.tile(0.95 + 0.15 * np.sin(phase), 3))


def window(size: Point, palette: Palette, rng: Random) -> Group:
    """A frame, a sill and a bright view, between curtains. All of it stands in front of the wall."""
    width, height, depth = size
    trim, x, wall, sill, top = Material(palette.trim), width / 2 - 0.2, -depth / 2, 0.1, height - 0.12
    profile = [
        (0, wall, 0.8),
        (0.004, wall + 0.04, 1),
        (0.05, wall + 0.04, 1),
        (0.055, wall + 0.022, 0.75),
        (0.085, wall + 0.022, 0.95),
        (0.09, wall + 0.008, 1.1),
    ]
    view = panel(
        (0.08 - x, sill + 0.08, wall + 0.01),
        X * (2 * x - 0.16),
        Y * (top - sill - 0.16),
        Material(np.ones(3), textures.view()),
    )
    meshes = [
        moulding((-x, sill), (x, top), profile, trim, filled=False),
        glowing(view, np.full(3, min(1.0, 1.25 * palette.light.max()))),
        box((-0.022, sill + 0.08, wall), (0.022, top - 0.08, wall + 0.03), trim.times(0.92)),
        box((0.08 - x, 0.68 * top, wall), (x - 0.08, 0.68 * top + 0.025, wall + 0.024), trim.times(0.92)),
        box((-x - 0.03, sill - 0.03, wall), (x + 0.03, sill, wall + 0.065), trim, 0.006),
    ]
    z, drape = depth / 2 - 0.03, cloth((rng.choice((palette.fabric, palette.accent)) + palette.trim) / 2)
    rail = tube(
        [(-width / 2, height - 0.03, z - 0.02), (width / 2, height - 0.03, z - 0.02)],
        0.011,
        Material(palette.lit(0.2), gloss=1),
    )
    curtains = [
        _curtain(left, left + 0.3, height - 0.005, z, drape, rng)
        for left in (0.03 - width / 2, width / 2 - 0.33)
    ]
    return grouped(made("window", meshes), [made("curtain", [rail, *curtains])])


def picture(size: Point, number: int, palette: Palette, rng: Random) -> Group:
    (width, height, depth), x = size, size[0] / 2
    frame = rng.choice((wooden(palette.wood), Material(palette.lit(0.13))))
    profile = [(0, -depth / 2, 0.7), (0, depth / 2, 1), (0.02, depth / 2, 1), (0.025, 0, 0.7)]
    art, border = Material(palette.light, textures.painting(number)), 0.075
    meshes = [
        moulding((-x, 0), (x, height), profile, frame, filled=False),
        moulding(
            (-x, 0),
            (x, height),
            [(0.025, 0, 0.8), (0.04, 0, 1), (border, 0, 1)],
            Material(palette.lit(0.94)),
            False,
        ),
        panel((border - x, border, 0), X * (width - 2 * border), Y * (height - 2 * border), art),
    ]
    return [made("picture", meshes)]


def ceiling_light(size: Point, palette: Palette) -> Group:
    radius, height = size[0] / 2, size[1]
    dome = [
        (0.92 * radius * np.sin(a), 0.75 * height * (1 - np.cos(a))) for a in np.linspace(0, np.pi / 2, 5)
    ]
    glass = glowing(lathe(dome, Material(palette.light), 16), palette.light / palette.light.max())
    rim = [(0.9 * radius, 0.74 * height), (radius, 0.76 * height), (radius, height)]
    return [made("ceiling light", [glass, lathe(rim, Material(palette.lit(0.7), gloss=1), 16)])]
