"""Hinged doors and sliding drawers of cabinets, with their handles."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from egotwin_demo.rooms.contents import interior
from egotwin_demo.rooms.groups import Group, grouped, made, placed
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, lathe, moulding, moved, panel, tube
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint, SceneObject

X, Y, Z = np.eye(3)
THICKNESS_M = 0.02
HANDLE_M = 0.03  # from a front to the middle of its handle
_GAP_M = 0.003


class Style(NamedTuple):
    """What the fronts of one suite of furniture share."""

    material: Material
    metal: Material
    panelled: bool
    knobs: bool


def random_style(material: Material, palette: Palette, rng: Random) -> Style:
    metal = palette.lit(rng.choice(((0.62, 0.63, 0.65), (0.16, 0.15, 0.15), (0.62, 0.5, 0.27))))
    return Style(material, Material(metal, gloss=1), rng.random() < 0.75, rng.random() < 0.35)


def bar(centre: Point, along: Point, length_m: float, metal: Material, radius_m: float = 0.006) -> Mesh:
    """A bow handle whose ends go back into the front."""
    steps = ((-1, -HANDLE_M), (-0.96, -0.008), (-0.8, 0), (0.8, 0), (0.96, -0.008), (1, -HANDLE_M))
    return tube([centre + np.multiply(along, s * length_m / 2) + Z * z for s, z in steps], radius_m, metal, 5)


def _handle(centre: Point, along: Point, style: Style) -> tuple[Mesh, Handle]:
    if style.knobs:
        knob = lathe([(0.006, -HANDLE_M), (0.007, -0.012), (0.017, -0.003), (0, 0.006)], style.metal, 8)
        mesh = moved([knob], centre, pitch=np.pi / 2)[0]
    else:
        mesh = bar(centre, along, 0.14, style.metal)
    return mesh, Handle(np.array(centre), Z, np.array(along), 0.015 if style.knobs else 0.006)


def _front(low: Point, high: Point, style: Style, thickness_m: float = THICKNESS_M) -> list[Mesh]:
    """A slab from z = 0 forwards. Its edges are dark, which draws the gap between neighbours."""
    width, height, z = high[0] - low[0], high[1] - low[1], thickness_m
    profile = [(_GAP_M, 0, 0.5), (_GAP_M, z - 0.003, 0.75), (_GAP_M + 0.003, z, 1.0)]
    if style.panelled and min(width, height) > 0.17:
        rail = min(0.06, min(width, height) / 5)
        profile += [(rail, z, 1.0), (rail + 0.007, z - 0.008, 0.72), (rail + 0.02, z - 0.008, 0.96)]
    face = moulding(low, high, profile, style.material)
    corner = (high[0] - _GAP_M, low[1] + _GAP_M, 0)
    return [face, panel(corner, X * (2 * _GAP_M - width), Y * (height - 2 * _GAP_M), style.material)]


def door(name: str, low: Point, high: Point, hinge_side: int, handle_y: float, style: Style) -> SceneObject:
    """It covers a rectangle of the plane z = 0. `hinge_side` is -1 for the left and 1 for the right."""
    hinge_x, free_x = (low[0], high[0])[::-hinge_side]
    mesh, handle = _handle((free_x + 0.035 * hinge_side, handle_y, THICKNESS_M + HANDLE_M), Y, style)
    joint = Joint("hinge", np.array([hinge_x, low[1], THICKNESS_M]), hinge_side * Y, np.radians(100))
    return made(name, [*_front(low, high, style), mesh], joint, handle)


def drawer(low: Point, high: Point, depth_m: float, style: Style, palette: Palette, rng: Random) -> Group:
    """A front over a rectangle of the plane z = 0, with its tray and what lies in it."""
    x, y = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2
    size = (high[0] - low[0] - 0.05, high[1] - low[1] - 0.04, depth_m)
    tray, *things = placed(interior("drawer", size, palette, rng), (x, low[1] + 0.022, 0))
    mesh, handle = _handle((x, y, THICKNESS_M + HANDLE_M), X, style)
    joint = Joint("slide", np.array([x, y, 0]), Z, 0.7 * depth_m)
    front = made("drawer", [*_front(low, high, style), mesh, *tray.meshes], joint, handle)
    return grouped(front, *([replace(item, parent=None)] for item in things if rng.random() < 0.5))
