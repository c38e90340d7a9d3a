"""Doorways where a given path goes through a wall, as a walk of 50 m does however deep the room is made."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.spatial import KDTree

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import metres_along
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.scene.mesh import Mesh

_STEP_M = 0.1
_HEADROOM_M = np.array([0.6, 0.5, 0.6])
_SILL_M = 0.01  # which leaves the floor whole


def _evenly(heads: Float[Array, "points 3"]) -> Float[Array, "steps 3"]:
    along_m = metres_along(heads)
    evenly_m = np.arange(0, along_m[-1], _STEP_M)
    return np.stack([np.interp(evenly_m, along_m, axis) for axis in heads.T], axis=1)


def with_passages(upright: Mesh, heads: Float[Array, "points 3"]) -> Mesh:
    """Without the faces that the head would go through, or over."""
    if len(heads) == 0 or len(path := _evenly(heads)) == 0:
        return upright
    corners = upright.vertices[upright.faces]
    feet = corners[..., ::2]
    gap_m = KDTree(path[:, ::2]).query(feet.mean(1))[0] - np.linalg.norm(np.ptp(feet, axis=1), axis=1) / 2
    is_low = corners[..., 1].min(1) < path[:, 1].max() + _HEADROOM_M[1]
    return upright.with_faces(upright.faces[~(is_low & (gap_m < _HEADROOM_M[0]))])


def passages(heads: Float[Array, "points 3"], boxes: Sequence[Box]) -> list[Box]:
    """A cavity, down to the floor, for each time that the head enters a box."""
    if len(heads) == 0:
        return []
    path, cavities = _evenly(heads), []
    for box in (box for box in boxes if box.kind != "floor"):
        visits, count = ndimage.label(box.padded(_STEP_M).contains(path))
        for visit in range(1, count + 1):
            near = Box.around(path[visits == visit], box.yaw).padded(_HEADROOM_M)
            cavities.append(Box(box.yaw, np.array([near.low[0], _SILL_M, near.low[2]]), near.high))
    return cavities
