"""Chooses the doors and drawers among the boxes' regions, and gives each a handle and a joint."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import UP
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.handles import (
    LEVEL_HANDLES,
    bar_handle,
    handle_uv,
    pictured_handle,
    without_handle,
)
from egotwin_demo.reconstruction.point_map import PointMap
from egotwin_demo.reconstruction.regions import PROUD_M, Region
from egotwin_demo.reconstruction.texturing import commonest_colour
from egotwin_demo.rooms.shapes import Material, box
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint, SceneObject, Vector


class FrontKind(NamedTuple):
    inside: str
    widths_m: tuple[float, float]
    heights_m: tuple[float, float]
    thickness_m: float = 0.02
    bar_m: float = 0.13


OPENING = {
    "fridge door": FrontKind("fridge", (0.25, 1.2), (0.5, 2.4), 0.05, 0.3),
    "freezer door": FrontKind("fridge", (0.25, 1.2), (0.25, 1.0), 0.05, 0.2),
    "oven door": FrontKind("oven", (0.35, 1.0), (0.25, 0.7), 0.035, 0.35),
    "microwave door": FrontKind("oven", (0.25, 0.9), (0.17, 0.55)),
    "door": FrontKind("room", (0.45, 1.4), (1.5, 2.7), 0.04),
    "closet door": FrontKind("wardrobe", (0.45, 1.4), (1.5, 2.7), 0.035),
    "cabinet door": FrontKind("cabinet", (0.18, 0.8), (0.28, 2.3)),
    "drawer": FrontKind("drawer", (0.2, 1.3), (0.08, 0.42)),
}
# What the front of a piece is made of.
_DIVIDED_INTO = {
    "fridge": "fridge door",
    "stove": "oven door",
    "microwave": "microwave door",
    "cabinet": "cabinet door",
    "wardrobe": "cabinet door",
    "dresser": "drawer",
    "nightstand": "drawer",
}
WITH_FRONTS = ("counter", "cabinet", "wardrobe", "dresser", "nightstand", "bookcase", "desk")
_APPLIANCES = ("fridge", "stove", "microwave")
_OVEN_M = (0.72, 0.26)  # the heights of its door's top and bottom


def _seams(picture: UInt8[Array, "height width 3"], axis: int) -> Float[Array, " places"]:
    """For each column or row, how strongly a dark line runs along all of it."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (96, 96), interpolation=cv2.INTER_AREA)
    grey = np.log(grey.astype(np.float32) + 20) if axis == 0 else np.log(grey.T.astype(np.float32) + 20)
    darker = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((1, 9)))
    return np.percentile(cv2.dilate(darker, np.ones((1, 3))), 30, axis=0)


def _divided(region: Region, axis: int, count: int) -> list[Region]:
    """Into about equal parts, cut at the nearest seams."""
    seams, places = _seams(region.picture, axis), np.linspace(0, 1, 96)
    nearness = np.exp(-(((places - np.arange(1, count)[:, None] / count) * count / 0.25) ** 2))
    cuts = places[((seams + 0.01) * nearness).argmax(1)]
    return [region.part(axis, *ends) for ends in pairwise([0, *cuts, 1])]


def _fridge_doors(front: Region) -> list[Region]:
    width_m = front.quad.size_m[0]
    across, down = _seams(front.picture, 0)[32:64], _seams(front.picture, 1)[22:68]
    if width_m > 1.15 or width_m > 0.6 and across.max() > down.max():
        return _divided(front, 0, 2)
    if down.max() < 0.04:
        return [front]
    cut = (22.5 + down.argmax()) / 96
    small, large = (front.part(1, 0, cut), front.part(1, cut, 1))[:: 1 if cut < 0.5 else -1]
    return [large, replace(small, name="freezer door")]


def _leaves(piece: Region) -> list[Region]:
    """The doors or drawers that a region is made of."""
    front, (width_m, height_m) = (
        replace(piece, name=_DIVIDED_INTO.get(piece.name, piece.name)),
        piece.quad.size_m,
    )
    if front.name == "door" and height_m < OPENING["door"].heights_m[0]:
        is_room_door = piece.quad.corner[1] > 1.7 and height_m > 1 and not piece.instance.use
        front = front if is_room_door else replace(front, name="cabinet door")
    if front.name == "fridge door":
        return _fridge_doors(front)
    if front.name == "door":
        return _divided(front.part(1, 0, front.quad.corner[1] / height_m), 0, int(width_m / 1.38) + 1)
    if front.name == "oven door":
        return [front.part(1, *((front.quad.corner[1] - np.array(_OVEN_M)) / height_m).clip(0, 0.99))]
    kind, is_one = OPENING[front.name], front.name == piece.name
    if (
        front.name == "microwave door"
        or is_one
        and width_m < kind.widths_m[1]
        and height_m < kind.heights_m[1]
    ):
        return [front]
    if front.name == "drawer":
        rows = _divided(front, 1, max(round(height_m / 0.24), 1))
        return [drawer for row in rows for drawer in _divided(row, 0, int(width_m / 1.0) + 1)]
    return _divided(front, 0, max(round(width_m / 0.45), 1))


def _can_open(region: Region, boxes: Sequence[Box]) -> bool:
    """One that was asked for is trusted further."""
    quad, kind, slack = region.quad, OPENING[region.name], 1.5 if region.instance.use else 1
    least_m, most_m = np.transpose([kind.widths_m, kind.heights_m])
    before = quad.at(np.full(2, 0.5)) + 0.25 * quad.normal
    is_sure = region.instance.score > 0.2 or region.name == "door"
    return bool(
        abs(quad.normal[1]) < 0.1
        and (least_m / slack < quad.size_m).all()
        and (quad.size_m < most_m * slack).all()
        and not any(other.contains(before) for other in boxes)
        and (is_sure or boxes[region.owner].kind == "furniture")
    )


def _detail(region: Region) -> float:
    """How much there is to see on it. A piece's front has more than its side."""
    grey = cv2.resize(
        cv2.cvtColor(region.picture, cv2.COLOR_RGB2GRAY), (48, 48), interpolation=cv2.INTER_AREA
    )
    return float(np.abs(cv2.Laplacian(np.log(grey + 20.0), cv2.CV_64F))[5:-5, 5:-5].mean())


def _candidates(regions: Sequence[Region], boxes: Sequence[Box]) -> Iterator[Region]:
    """What was asked for, then appliances, single doors and drawers, and last the fronts of whole pieces."""
    by_instance: dict[int, list[Region]] = {}
    for region in regions:
        if region.name in OPENING or region.name in _DIVIDED_INTO:
            by_instance.setdefault(id(region.instance), []).append(region)

    def turn(own: list[Region]) -> tuple[bool, ...]:
        return not own[0].instance.use, own[0].name not in _APPLIANCES, own[0].name in _DIVIDED_INTO

    for own in sorted(by_instance.values(), key=turn):
        sides = sorted(own, key=_detail, reverse=True) if own[0].owner == own[-1].owner else own
        for side in sides:
            if leaves := [leaf for leaf in _leaves(side) if _can_open(leaf, boxes)]:
                yield from leaves
                break


def opening_fronts(regions: Sequence[Region], boxes: Sequence[Box]) -> list[Region]:
    """The doors and drawers that are upright, of a likely size, and clear of surer ones."""
    fronts: list[Region] = []
    slabs: list[Box] = []
    for region in _candidates(regions, boxes):
        size = np.append(region.quad.size_m, 0.12)
        slab = Box.placed(region.T_world_front, size * [-0.41, 0.09, -1], size * [0.41, 0.91, 1])
        if not any(map(slab.overlaps, slabs)):
            fronts.append(region)
            slabs.append(slab)
    return fronts


def _racks(width_m: float, height_m: float, thickness_m: float, white: Float[Array, "3"]) -> list[Mesh]:
    """The lining and the racks on the inside of a fridge's door."""
    x, z, plastic = width_m / 2 - 0.025, -thickness_m, Material(0.95 * white)
    lining = box((-x, 0.025, z - 0.008), (x, height_m - 0.025, z), plastic, 0.003)
    levels_m = np.arange(0.06, height_m - 0.2, 0.34)
    return [
        lining,
        *(box((0.02 - x, y, z - 0.06), (x - 0.02, y + 0.07, z), plastic.times(0.9), 0.008) for y in levels_m),
    ]


def front_object(
    front: Region, handles: Sequence[Region], others: Sequence[Region], eye: Vector, white: Vector
) -> SceneObject:
    """A slab with the photo on its face, a handle, and a hinge on the side away from that, or a slide."""
    (width_m, height_m), T_world_front = front.quad.size_m, front.T_world_front
    colour = commonest_colour(front.picture.reshape(-1, 3) / 255)
    (*_, thickness_m, bar_m), pictured = OPENING[front.name], pictured_handle(front, handles, eye)
    (u, v), metal = handle_uv(front, pictured, others), (0.4 * colour + 0.5 * white)
    if pictured:
        (front, metal), bar_m = (
            without_handle(front, pictured),
            float(pictured.quad.size_m.max().clip(0.1, 0.6)),
        )
    grip = np.array([(u - 0.5) * width_m, (1 - v) * height_m, 0.045])
    along, out = np.eye(3)[0 if front.name in LEVEL_HANDLES else 1], np.eye(3)[2]
    x = width_m / 2 + PROUD_M / 2  # or its edge would flicker in the side of its box
    slab = box((-x, 0, -thickness_m), (x, height_m + PROUD_M / 2, PROUD_M / 2), Material(colour))
    slab = replace(
        slab, colours=(slab.colours + 2 * colour) / 3
    )  # the photo's light is in its colour already
    room_m = 1.9 * min(v, 1 - v) * height_m if along[1] else 0.6 * width_m
    bar = bar_handle(grip, along, bar_m := min(bar_m, room_m), metal)
    racks = _racks(width_m, height_m, thickness_m, white) if OPENING[front.name].inside == "fridge" else []
    side = 1 if u < 0.5 else -1
    pivot = np.array([side * width_m / 2, 0, 0])
    joints = {
        "drawer": Joint("slide", axis=out, travel=0.28),
        "oven door": Joint("hinge", axis=along, travel=np.radians(88)),
        "door": Joint("hinge", pivot - thickness_m * out, -side * UP, np.radians(92)),
    }
    joint = joints.get(front.name, Joint("hinge", pivot, side * UP, np.radians(100)))
    # A long bar is held where it is nearest to the height of the elbow.
    rise_m = np.clip(1.1 - T_world_front[1, 3] - grip[1], -0.35 * bar_m, 0.35 * bar_m) * along[1]
    handle, score = Handle(grip + rise_m * UP, out, along, 0.009), front.instance.score
    item = SceneObject(
        front.name.replace("closet ", ""), "photo", (slab, bar, *racks), joint, handle, score=score
    )
    item, face = item.transformed(T_world_front), front.mesh()
    back = replace(
        face,
        vertices=face.vertices - (thickness_m + 2 * PROUD_M) * front.quad.normal,
        faces=face.faces[:, ::-1],
    )
    return replace(item, meshes=(*item.meshes, face, *[back] * (item.name == "door")))


def shown_box(view: PointMap, points: Float[Array, "points 3"]) -> tuple[float, float, float, float]:
    uv = view.project(points)[0].clip(0, 1)
    (left, top), (right, bottom) = uv.min(0).tolist(), uv.max(0).tolist()
    return left, top, right, bottom
