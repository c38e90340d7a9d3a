"""Finds where a door or a drawer has its handle, and puts a solid one in place of its picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.regions import Region
from egotwin_demo.rooms.shapes import Material, tube
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Vector

LEVEL_HANDLES = {"drawer": 0.45, "oven door": 0.1}  # how far down the front
_HANDLE_CONTRAST = 0.35


def _marks(front: Region) -> Iterator[Region]:
    """Small patches that stand out from it in colour, away from its edges."""
    picture = front.picture / np.float32(255)
    stands_out = np.abs(picture - np.median(picture, axis=(0, 1))).sum(-1) > _HANDLE_CONTRAST
    stats = cv2.connectedComponentsWithStats(stands_out.astype(np.uint8))[2][1:]
    for left, top, width, height, area in stats:
        span = np.array([[left, top], [left + width, top + height]]) / picture.shape[1::-1]
        if (
            area > 0.002 * stands_out.size
            and span.min() > 0.02
            and span.max() < 0.98
            and np.ptp(span, axis=0).max() < 0.6
        ):
            yield front.part(0, *span[:, 0]).part(1, *span[:, 1])


def pictured_handle(front: Region, handles: Sequence[Region], eye: Vector) -> Region | None:
    """The largest that is seen where this kind of front has its handle, as a region of the front's face."""

    def on_face(handle: Region) -> Region:
        rays = handle.quad.at(np.array([[0.0, 0], [1, 1]])) - eye
        return replace(front, span=np.sort(front.face.uv_along(eye, rays), axis=0))

    def is_placed(own: Region) -> bool:
        (u, v), (width_m, height_m) = (
            np.abs(front.quad.uv_of(own.quad.at(np.full(2, 0.5))) - 0.5),
            own.quad.size_m,
        )
        fits = u < 0.5 and height_m < width_m + 0.03 if front.name in LEVEL_HANDLES else 0.2 < u < 0.52
        return bool(fits and v < 0.5 and 0 < min(width_m, height_m) < 0.16)

    found = list(filter(is_placed, map(on_face, handles)))
    if not found and front.name != "microwave door":  # the detector misses most small ones
        found = list(filter(is_placed, _marks(front)))
    return max(found, key=lambda own: own.quad.size_m.prod(), default=None)


def handle_uv(front: Region, handle: Region | None, others: Sequence[Region]) -> Float[Array, "2"]:
    """Where a handle was found. Else at hand height, beside a twin door or on the side with more detail."""
    quad = front.quad
    width_m, height_m = quad.size_m
    margin = min(0.2, (0.16 if front.name == "fridge door" else 0.1) / height_m)
    v = np.clip((quad.corner[1] - (1.0 if front.name == "door" else 1.1)) / height_m, margin, 1 - margin)
    edge = min(0.06 / width_m, 0.2)
    if handle:
        u, own_v = quad.uv_of(handle.quad.at(np.full(2, 0.5)))
        return np.array([np.clip(u, edge / 2, 1 - edge / 2), own_v])
    if front.name in LEVEL_HANDLES:
        return np.array([0.5, LEVEL_HANDLES[front.name]])
    for twin in others:
        u, own_v = quad.uv_of(twin.quad.at(np.full(2, 0.5)))
        is_beside = 0.7 < abs(u - 0.5) < 1.4 and 0.3 < own_v < 0.7
        if twin.texture is front.texture and twin.name == front.name and is_beside:
            return np.array([edge if u < 0 else 1 - edge, v])
    # Hinges and frames run along an edge, but a handle stands out a little way in, at one height.
    grey = cv2.resize(front.picture.mean(-1), (32, 32), interpolation=cv2.INTER_AREA)
    detail = np.abs(grey - np.median(grey, axis=0))[max(int(32 * v) - 5, 1) : min(int(32 * v) + 5, 31)]
    return np.array([edge if detail[:, 2:10].sum() > detail[:, -10:-2].sum() else 1 - edge, v])


def without_handle(front: Region, handle: Region) -> tuple[Region, Vector]:
    """The front with the flat picture of its handle inpainted, and the handle's colour."""
    assert front.texture is not None
    rows, columns = handle.padded(0.012).cells(front.texture.shape)
    known = np.ones(front.texture.shape[:2], bool)
    known[rows, columns] = False
    own = front.cells(known.shape)
    texture = np.where(
        known[own][..., None], front.picture, cv2.convertScaleAbs(fill_smoothly(front.picture, known[own]))
    )
    colours = handle.picture.reshape(-1, 3) / 255
    oddness = np.abs(colours - np.median(texture, axis=(0, 1)) / 255).sum(1)
    colour = np.median(colours[oddness >= np.percentile(oddness, 75)], axis=0)
    return replace(front, face=front.quad, span=np.array([[0.0, 0], [1, 1]]), texture=texture), colour


def bar_handle(centre: Float[Array, "3"], along: Float[Array, "3"], length_m: float, colour: Array) -> Mesh:
    """A bar handle in a front's frame, with its ends bent back to the front."""
    steps = [(-1, 0), (-1, 0.8), (-0.8, 1), (0.8, 1), (1, 0.8), (1, 0)]
    path = [centre * [1, 1, out] + along * length_m / 2 * side for side, out in steps]
    return tube(path, 0.009, Material(colour, gloss=1), 8)
