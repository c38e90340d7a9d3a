"""Gravity, the walls' direction and the lens, from a photo's straight edges.

In built places most edges run along three perpendicular axes, and so meet in three vanishing points.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from scipy.optimize import minimize

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens

_SIDE = 800
_MOST_EDGES = 200
_TOLERANCE = np.radians(1.2)
# How far the guess may be off: pitch, roll and yaw in radians, and the logarithm of the lens's tangent.
_SPREAD = np.array([0.45, 0.2, 100, 0.9])
_LEAST_SUPPORT = 0.6  # in photo widths of edge


class Axes(NamedTuple):
    """Directions in the camera's frame. There is no wall direction when too few edges show one."""

    lens: Lens
    up: Float[Array, "3"]
    along_wall: Float[Array, "3"] | None


class _Edges:
    def __init__(self, photo: UInt8[Array, "height width 3"]) -> None:
        shrink = min(1, _SIDE / max(photo.shape))
        small = cv2.resize(photo, None, None, shrink, shrink, cv2.INTER_AREA)
        found = cv2.createLineSegmentDetector().detect(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))[0]
        pixels = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
        height, width, _ = small.shape
        ends = (pixels - [width / 2, height / 2]) * [2, -2] / width  # x from -1 to 1, y upwards
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / 2
        longest = np.argsort(-lengths)[: min(_MOST_EDGES, int((lengths > 0.025).sum()))]
        self.lengths, self.middles = lengths[longest], ends[longest].mean(1)
        self.directions = rot.unit(ends[longest, 1] - ends[longest, 0])

    def agreement(self, axes: Float[Array, "*batch 3"], tan_x: float) -> Float[Array, "*batch edges"]:
        """1 for an edge that points at the axis's vanishing point, falling to 0."""
        x, y = (axes[..., i, None] / tan_x + axes[..., 2, None] * self.middles[:, i] for i in range(2))
        sines = (x * self.directions[:, 1] - y * self.directions[:, 0]) ** 2 / (x * x + y * y + 1e-12)
        return np.exp(-0.5 * sines / _TOLERANCE**2)


def find_axes(
    photo: UInt8[Array, "height width 3"], lens: Lens, lens_is_known: bool, up: Float[Array, "3"]
) -> Axes:
    """Refines a guess of `up`, and of `lens` unless it is known. With few edges the guess stands."""
    edges, R_camera_level = _Edges(photo), rot.between(np.array([0, 1.0, 0]), up)

    def axes_of(change: Float[Array, "*batch 4"]) -> Float[Array, "*batch 3 3"]:
        pitch, roll, yaw, _ = np.moveaxis(change, -1, 0)
        return (rot.about("z", roll) @ rot.about("x", pitch) @ R_camera_level @ rot.about("y", yaw)).mT

    def score(change: Float[Array, "*batch 4"], zoom: float, axes: slice = slice(3)) -> Array:
        agreement = edges.agreement(axes_of(change)[..., axes, :], lens.tan_x * np.exp(zoom))
        plausibility = np.exp(-0.5 * ((change / _SPREAD) ** 2).sum(-1))
        return (agreement.max(-2) @ edges.lengths + _LEAST_SUPPORT) * plausibility

    def grid(start: Float[Array, "4"], pitches: Array, rolls: Array, yaws: Array) -> Float[Array, "n 4"]:
        return start + np.radians(np.stack(np.meshgrid(pitches, rolls, yaws, [0]), -1).reshape(-1, 4))

    def polished(change: Float[Array, "4"]) -> Float[Array, "4"]:
        free = np.array([1, 1, 1, not lens_is_known])
        simplex = change + np.vstack([np.zeros(4), np.diag([0.015, 0.008, 0.015, 0.05])])
        options = {"initial_simplex": simplex, "xatol": 2e-3, "fatol": 1e-2}
        found = minimize(
            lambda c: -score(c * free, c[3] * free[3]), change, method="Nelder-Mead", options=options
        )
        return found.x * free

    starts, still = [], np.zeros(1)
    for zoom in [0.0] if lens_is_known else np.linspace(-0.45, 0.6, 8):
        tilts = grid(np.array([0, 0, 0, zoom]), np.arange(-24, 25, 1.5), np.arange(-7.5, 8, 0.75), still)
        upright = tilts[score(tilts, zoom, slice(1, 2)).argmax()]
        turns = grid(upright, np.arange(-3, 4, 1.5), still, np.arange(0, 90, 1.5))
        starts.append(turns[score(turns, zoom).argmax()])
    promising = sorted(starts, key=lambda change: -float(score(change, change[3])))[:3]
    best = max(map(polished, promising), key=lambda change: float(score(change, change[3])))

    axes, factor = axes_of(best), float(np.exp(best[3]))
    level_support = edges.agreement(axes[::2], lens.tan_x * factor).max(0) @ edges.lengths
    along_wall = axes[0] if level_support > _LEAST_SUPPORT else None
    return Axes(Lens(lens.tan_x * factor, lens.tan_y * factor), axes[1], along_wall)
