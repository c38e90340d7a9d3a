"""A scene's first view, which targets are points of, and the things in it that a body can use."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.planning.referents import is_portable, opens
from egotwin_demo.render.scene import render_views
from egotwin_demo.scene.camera import pixel_centres
from egotwin_demo.scene.objects import SceneObject
from egotwin_demo.scene.raycast import cast_ray
from egotwin_demo.scene.scene import Scene

_SIDE = 640
_SMALLEST_SIDE = 0.01  # of the view
# Points of a box to aim at, the middle first.
_AIMS = sorted(pixel_centres(3, 3).reshape(-1, 2), key=lambda uv: np.abs(uv - 0.5).sum())


class Outline(NamedTuple):
    """`box` is left, top, right and bottom. It and `target` are in fractions of the first view."""

    name: str
    action: str
    box: list[float]
    target: list[float]


def first_view(scene: Scene) -> UInt8[Array, "height width 3"]:
    if scene.photo is not None:
        return scene.photo
    [picture] = render_views(scene, scene.T_world_camera[None], scene.lens, _SIDE)
    return cv2.resize(picture, (_SIDE, round(_SIDE * scene.lens.tan_y / scene.lens.tan_x)))


def _action_on(item: SceneObject) -> str | None:
    verb = "open" if opens(item) else "pick up" if is_portable(item) else "sit on" if item.seat else None
    return verb and f"{verb} the {item.name}"


def _corners(scene: Scene, item: SceneObject) -> Float[Array, "2 2"] | None:
    """Of its box in the first view, if it has one."""
    if scene.photo is not None:
        return None if item.box is None else np.reshape(item.box, (2, 2))
    in_camera = (item.vertices - scene.T_world_camera[:3, 3]) @ scene.T_world_camera[:3, :3]
    uv = scene.lens.project(in_camera).clip(0, 1)
    corners = np.array([uv.min(0), uv.max(0)])
    return corners if (in_camera[:, 2] < 0).all() and np.ptp(corners, axis=0).min() > _SMALLEST_SIDE else None


def _points_on(scene: Scene, item: SceneObject, corners: Float[Array, "2 2"]) -> Iterator[Float[Array, "2"]]:
    """Those of a few points of its box at which nothing hides it."""
    R_world_camera, eye = scene.T_world_camera[:3, :3], scene.T_world_camera[:3, 3]
    for aim in _AIMS:
        uv = corners[0] + aim * (corners[1] - corners[0])
        hit = cast_ray(scene.objects, eye, R_world_camera @ scene.lens.rays_at(uv))
        if hit and hit.item is item:
            yield uv


def outlines(scene: Scene) -> list[Outline]:
    """What the first view shows that can be opened, picked up or sat on, the largest first."""
    found = []
    for item in scene.objects:
        if (action := _action_on(item)) and (corners := _corners(scene, item)) is not None:
            # What was found in a photo is there, however its solid has turned out.
            unhit = None if scene.photo is None else corners.mean(0)
            if (target := next(_points_on(scene, item, corners), unhit)) is not None:
                found.append(
                    Outline(item.name, action, corners.ravel().round(3).tolist(), target.round(3).tolist())
                )
    return sorted(found, key=lambda own: (own.box[0] - own.box[2]) * (own.box[3] - own.box[1]))
