"""Lamps and plants, whose thin parts no mask holds, and setting loose things down on what is under them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.solids import Cutout
from egotwin_demo.rooms import decor, fittings, kitchen, textures
from egotwin_demo.rooms.palette import random_palette
from egotwin_demo.rooms.shapes import Material, glowing, lathe, moved, shaded, two_sided
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import SceneObject, Vector

_FARTHEST_BACK_M = 0.5
_ROWS, _STEM_M = 24, 0.011
_PENDANT_M, _LONGEST_DROP_M = 1.75, 0.25


def support_m(at: Vector, boxes: Sequence[Box], reach_m: float = 0.0) -> float:
    """The height of the highest top that is under a point, or within `reach_m` of being so."""
    under = (box for box in boxes if box.padded(np.array([reach_m, 9, reach_m])).contains(at))
    return max((box.high[1] for box in under if box.high[1] < at[1] + 0.06), default=0.0)


def _axis(cutout: Cutout, u: float, boxes: Sequence[Box], radius_m: float) -> tuple[Vector, Vector]:
    """The ends of an upright thing's axis, in the column `u`, clear of the walls."""
    view, walls = cutout.view, [box for box in boxes if box.kind == "wall"]
    ends = view.rays_at(np.column_stack([[u, u], cutout.outline_uv[:, 1]]))
    options = view.eye + ends * (cutout.depth_m + radius_m / 2) * np.linspace(1, 0.7, 12)[:, None, None]
    top, bottom = options[(distance_to_boxes(options[:, 0], walls) > 0.9 * radius_m).argmax()]
    return top, top * FLAT + bottom[1] * UP


def lamp_meshes(cutout: Cutout, boxes: Sequence[Box]) -> list[Mesh]:
    """A shade as wide as the widest part, on a stem as thick as the rest. A high one hangs from a cord."""
    (width_m, _), mask = cutout.size_m, cutout.mask
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    rows = cv2.resize(
        mask[top : top + height, left : left + width] * 1.0, (64, _ROWS), interpolation=cv2.INTER_AREA
    )
    radii_m = rows.mean(1) * width_m / 2
    widest = int(radii_m[: _ROWS * 3 // 4].argmax())
    hem = widest + int(np.append(radii_m[widest:] < 0.6 * radii_m[widest], True).argmax())
    u = (left + width * np.average(np.linspace(0, 1, 64), weights=rows[:hem].sum(0) + 1e-9)) / mask.shape[1]
    radius_m = float(np.clip(radii_m[:hem].max(), 0.06, 0.3))
    head, foot = _axis(cutout, u, boxes, radius_m)
    heights_m = np.linspace(head[1], foot[1], _ROWS + 1)
    hem_m = min(heights_m[hem], head[1] - radius_m)
    upper = np.arange(len(mask))[:, None] < top + height * hem / _ROWS
    colour = replace(cutout, mask=mask & upper).colour
    crown_m = float(np.clip(radii_m[hem // 5], 0.4 * radius_m, radius_m))
    cone = [(radius_m, hem_m), ((radius_m + crown_m) / 2, (hem_m + head[1]) / 2), (crown_m, head[1])]
    shade = shaded(
        glowing(lathe(cone, Material(colour, textures.fabric()), 20), 1.1 * colour),
        np.repeat([0.9, 1, 0.88], 21),
    )
    below = mask & ~upper
    stand = Material(replace(cutout, mask=below).colour if below.sum() > 30 else np.full(3, 0.2), gloss=0.8)
    if foot[1] > _PENDANT_M - 0.3 and head[1] > _PENDANT_M and hem > _ROWS * 0.7:
        stem = [(0.005, head[1] - 0.03), (0.005, boxes[1].low[1])]
    else:
        base_m = support_m(foot + 0.15 * UP, [box for box in boxes if not box.is_soft], 0.1)
        body = [
            (min(max(r, _STEM_M), 0.45 * radius_m), y)
            for r, y in zip(radii_m, heights_m, strict=False)
            if base_m + 0.04 < y < hem_m - 0.03
        ]
        stem = [
            (0.55 * radius_m, base_m),
            (0.55 * radius_m, base_m + 0.015),
            (_STEM_M, base_m + 0.03),
            *body[::-2],
            (_STEM_M, max(hem_m, base_m) + 0.05),
        ]
    return moved([two_sided(shade), lathe(stem, stand, 12)], head * FLAT)


def plant_meshes(cutout: Cutout, boxes: Sequence[Box]) -> list[Mesh]:
    width_m = float(np.clip(cutout.size_m[0], 0.3, 0.9))
    head, foot = _axis(cutout, cutout.outline_uv[:, 0].mean(), boxes, width_m / 2)
    base_m, rng = support_m(foot + 0.1 * UP, boxes), Random(int(cutout.mask.sum()))
    light = np.full(3, np.clip(cutout.colour.max() / 0.42, 0.5, 1.1))
    [plant] = decor.plant(
        (width_m, head[1] - base_m, width_m), random_palette(rng)._replace(light=light), rng
    )
    return moved(plant.meshes, head * FLAT + base_m * UP)


def ceiling_light_meshes(cutout: Cutout, boxes: Sequence[Box]) -> list[Mesh]:
    """A plain dome, where the top of the thing meets the ceiling."""
    view, ceiling_m = cutout.view, boxes[1].low[1]
    ray = view.rays_at(cutout.outline_uv.mean(0))
    depth_m = min((ceiling_m - 0.06 - view.eye[1]) / max(ray[1], 0.01), 1.2 * cutout.depth_m)
    if (at := view.eye + ray * depth_m)[1] < ceiling_m - 0.7:
        return []
    width_m = float(np.clip(cutout.size_m[0], 0.1, 0.42))
    [light] = fittings.ceiling_light((width_m, 0.3 * width_m, width_m), random_palette(Random(0)))
    return moved(light.meshes, at * FLAT + (ceiling_m - 0.3 * width_m) * UP)


def tap_meshes(T_world_foot: Float[Array, "4 4"], white: Vector) -> list[Mesh]:
    return [mesh.transformed(T_world_foot) for mesh in kitchen.tap(Material(0.7 * white, gloss=1))]


def scaled_about(eye: Vector, thing: SceneObject, scale: float) -> SceneObject:
    """It looks the same from `eye`."""
    meshes = (replace(mesh, vertices=eye + scale * (mesh.vertices - eye)) for mesh in thing.meshes)
    return replace(thing, meshes=tuple(meshes))


def scale_to_support(corners: Float[Array, "points 3"], eye: Vector, tops: Sequence[Box]) -> float | None:
    """The least scaling about the camera that stands these points on one of the tops, or on the floor."""
    foot = (corners.min(0) + corners.max(0)) / 2 * FLAT + corners[:, 1].min() * UP
    scales = []
    for top in tops:
        scale = (top.high[1] - eye[1]) / (foot[1] - eye[1] + 1e-6)
        if 0.72 < scale < 1.3 and top.padded(np.array([0.01, 1, 0.01])).contains(eye + scale * (foot - eye)):
            scales.append(float(scale))
    return min(scales, key=lambda scale: abs(np.log(scale)), default=None)


def within_reach(thing: SceneObject, counters: Sequence[Box]) -> SceneObject:
    """What is seen against the wall behind a counter stands somewhat before it."""
    for counter in counters:
        back_m = counter.high[2] - (thing.centre @ counter.R_world_box)[2]
        if (
            thing.joint
            and back_m > _FARTHEST_BACK_M
            and counter.padded(np.array([0, 0.02, 0])).contains(thing.centre * FLAT + thing.bounds[0, 1] * UP)
        ):
            return thing.transformed(
                rot.rigid(np.eye(3), (back_m - _FARTHEST_BACK_M) * counter.R_world_box[:, 2])
            )
    return thing


def set_down(thing: SceneObject, eye: Vector, boxes: Sequence[Box]) -> SceneObject | None:
    """What hovers is moved along the camera's rays onto a top, or else lowered onto one. None if neither."""
    bottom_m = thing.bounds[0, 1]
    gap_m = bottom_m - support_m(thing.centre * FLAT + bottom_m * UP, boxes, 0.01)
    if gap_m < 0.015 or thing.bounds[1, 1] > boxes[1].low[1] - 0.01:
        return thing
    if gap_m > 0.06 and (scale := scale_to_support(thing.bounds, eye, boxes)):
        return scaled_about(eye, thing, scale)
    return thing.transformed(rot.rigid(np.eye(3), -gap_m * UP)) if gap_m < _LONGEST_DROP_M else None
