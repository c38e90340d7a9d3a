"""A scene as other programs can hold it: textured meshes and surfels, with no shader."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.glb import TexturedMesh
from egotwin_demo.formats.ply import Surfels
from egotwin_demo.render.backdrop import shell_drawer
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.scene.camera import pixel_centres, sampled
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import Scene

_TEXELS, _CELLS, _SURFELS = 1536, 40, 224
_PHOTO_SURFELS = 400_000
_SET_BACK_M = 0.02  # or the shell would flicker against the photo's own floor and walls


class Side(NamedTuple):
    """One of the shell's six, as seen from inside. The vectors span its picture from the top left corner."""

    name: str
    corner: Float[Array, "3"]
    across: Float[Array, "3"]
    down: Float[Array, "3"]
    picture: UInt8[Array, "side side 3"]

    def at(self, uv: Float[Array, "*batch 2"]) -> Float[Array, "*batch 3"]:
        spans = np.array([self.across, self.down])
        outwards = (2 * uv - 1) @ rot.unit(spans) + rot.unit(np.cross(self.across, self.down))
        return self.corner + uv @ spans + _SET_BACK_M * outwards


@on_gl_thread
def baked_sides(scene: Scene, paint: Paint) -> list[Side]:
    a, b, c, d = corners = scene.room.corners
    up = np.array([0, scene.room.high[1], 0])
    spans = {"Floor": (a, b - a, d - a), "Ceiling": (a + up, d - a, b - a)}
    spans |= {f"Wall{n + 1}": (corners[n] + up, corners[(n + 1) % 4] - corners[n], -up) for n in range(4)}
    clips = []
    for corner, across, down in spans.values():
        depth = np.cross(across, down)
        # A slab so thin that only this side falls in it.
        box = np.column_stack(
            [across / 2, -down / 2, 0.005 * depth / np.linalg.norm(depth), corner + (across + down) / 2]
        )
        clips.append(np.linalg.inv(np.vstack([box, [0, 0, 0, 1]])))
    with canvas() as on:
        draw = shell_drawer(on, scene, paint)
        pictures = on.views(lambda _, clip: draw(clip), np.array(clips), _TEXELS)[0][..., :3]
    return [Side(name, *span, picture) for (name, span), picture in zip(spans.items(), pictures, strict=True)]


def _open(scene: Scene, side: Side, cells: int) -> Bool[Array, "cells cells"]:
    """Where the photo shows this side itself, or something beyond it."""
    uv, depth = scene.surface.seen_from_photo(side.at(pixel_centres(cells, cells)))
    seen = (np.abs(uv - 0.5).max(-1) <= 0.5) & (
        sampled(scene.surface.depth_m.astype(np.float32), uv) > 0.95 * depth
    )
    return ndimage.binary_erosion(seen, np.ones((3, 3)), border_value=1)


def meshes_of(scene: Scene, sides: list[Side]) -> Iterator[TexturedMesh]:
    for name, layer in zip(("Photo", "Hidden"), scene.layers[::-1], strict=False):
        depths = np.linalg.norm(layer.points - scene.surface.eye, axis=1)[layer.faces]
        torn = layer.tearing[layer.faces].any(1) & (depths.max(1) > 1.1 * depths.min(1))
        inside = (np.abs(layer.uv - 0.5).max(1) <= 0.5)[layer.faces].all(1)
        yield TexturedMesh(name, layer.points, layer.uv, layer.faces[inside & ~torn], layer.picture, True)
    uv = np.stack(np.meshgrid(*[np.linspace(0, 1, _CELLS + 1)] * 2), -1).reshape(-1, 2)
    firsts = np.arange(len(uv)).reshape(_CELLS + 1, -1)[:-1, :-1]
    for side in sides:
        faces = (
            firsts[~_open(scene, side, _CELLS), None] + [0, _CELLS + 1, _CELLS + 2, 0, _CELLS + 2, 1]
        ).reshape(-1, 3)
        if len(faces):  # one-sided, so that the room can be looked into from outside
            yield TexturedMesh(side.name, side.at(uv), uv, faces, side.picture, False)


def surfels_of(scene: Scene, sides: list[Side]) -> Surfels:
    surface, (height, width, _) = scene.surface, scene.photo.shape
    shrink = min((_PHOTO_SURFELS * (1 + surface.all_round) / (height * width)) ** 0.5, 1)
    colours = cv2.resize(scene.photo, None, None, shrink, shrink, cv2.INTER_AREA)
    uv = pixel_centres(*colours.shape[1::-1])
    depth = 1 / sampled((1 / surface.depth_m).astype(np.float32), uv)
    rays = surface.lens.rays_at(uv) @ surface.T_world_photo[:3, :3].T
    points = surface.eye + rays * depth[..., None]
    down, across = np.gradient(points, axis=(0, 1))
    # Between an object and what lies behind it, points would hang in the air.
    hanging = sampled(surface.at_edge.astype(np.float32), uv) > 0
    hanging &= np.hypot(*np.gradient(np.log(depth))) > 8 * np.linalg.norm(np.gradient(rays, axis=0), axis=-1)
    parts = [Surfels(*(values[~hanging] for values in (points, across, down, colours)))]
    for side in sides:
        kept = ~_open(scene, side, _SURFELS)
        steps = (np.tile(span / _SURFELS, (kept.sum(), 1)) for span in (side.across, side.down))
        small = cv2.resize(side.picture, (_SURFELS, _SURFELS), interpolation=cv2.INTER_AREA)
        parts.append(
            Surfels(side.at(pixel_centres(_SURFELS, _SURFELS))[kept], next(steps), next(steps), small[kept])
        )
    return Surfels(*map(np.concatenate, zip(*parts, strict=True)))
