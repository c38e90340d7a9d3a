"""Closes the left hand's digits on a solid, by searching each one's angles against the skinned mesh."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import FINGER_BONES
from egotwin_demo.body.fingers import (
    DIGIT_POINTS,
    INDEX,
    MIDDLE,
    PADS,
    THUMB,
    digit_rotations,
    digit_transforms,
)
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.skeleton import REST_POSITIONS, WRISTS

# The signed distance to a solid. Coordinates come before points, which is several times faster.
Distance = Callable[[Float[Array, "*batch 3 points"]], Float[Array, "*batch points"]]

_SAMPLE_SPACING_M = 0.0045
_FINGER_RADIUS_M = 0.0075
_ROUNDS = 4


class _Skin(NamedTuple):
    """Points on one digit."""

    weighted: Float[Array, "16 points"]  # homogeneous, times the weight of the hand and of each bone
    pads: Bool[Array, "3 points"]  # the middle of each bone's gripping side


@cache
def _hand_points() -> tuple[Float[Array, "points 3"], Float[Array, "points 3"], Float[Array, "points 5 3"]]:
    """Evenly spread points from the wrist, their normals, and their weights for each digit's bones."""
    mesh = body_mesh(detailed=True)
    points = mesh.vertices - REST_POSITIONS[WRISTS[0]]
    on_hand = np.flatnonzero(points[:, 0] > 0)
    kept = on_hand[np.unique(points[on_hand] // _SAMPLE_SPACING_M, axis=0, return_index=True)[1]]
    return (
        points[kept],
        mesh.normals[kept],
        mesh.weights_by_bone[kept][:, FINGER_BONES["Left"]].reshape(-1, 5, 3),
    )


def palm_points() -> Float[Array, "3 points"]:
    """The skin that moves little whatever the digits do."""
    points, _, weights = _hand_points()
    return points[(weights.sum((1, 2)) < 0.5) & (weights[:, THUMB].sum(1) < 0.2)].T


@cache
def _skin(digit: int) -> _Skin:
    points, normals, weights = _hand_points()
    facing = normals @ PADS[digit]
    kept = (weights[:, digit].sum(1) > (0.2 if digit == THUMB else 0.5)) & (
        (facing > -0.3) | (digit == THUMB)
    )
    points, own, joints = points[kept], weights[kept, digit], DIGIT_POINTS[digit]
    shares = np.column_stack([1 - own.sum(1), own])
    steps = np.diff(joints, axis=0)
    fractions = ((points[:, None] - joints[:3]) * steps).sum(-1) / (steps**2).sum(-1)
    pads = (fractions > 0.3) & (fractions < 0.85) & (facing[kept, None] > 0.45)
    weighted = shares[:, :, None] * np.insert(points, 3, 1, axis=1)[:, None]
    return _Skin(weighted.reshape(-1, 16).T.astype(np.float32), pads.T)


def _posed_skin(digit: int, degrees: Float[Array, "poses 4"]) -> Float[Array, "poses 3 points"]:
    Ts = np.insert(digit_transforms(digit, digit_rotations(digit, degrees)), 0, np.eye(4), axis=1)
    return Ts[:, :, :3].swapaxes(1, 2).reshape(-1, 3, 16).astype(np.float32) @ _skin(digit).weighted


def _closed(
    digit: int,
    solid: Distance,
    obstacle: Distance | None,
    limits: Float[Array, "4 2"],
    pad_weights: tuple[float, float, float],
    strain: Callable[[Float[Array, "poses 4"]], Float[Array, " poses"]],
) -> Float[Array, "4"]:
    """The angles that put the pads on the solid and nothing inside it, from ever finer grids.

    Costs are in millimetres, and `strain` is that of the angles themselves.
    """
    low, high = limits.T
    for _ in range(_ROUNDS):
        axes = [
            np.unique(np.linspace(a, b, 5 if digit == THUMB else 7)) for a, b in zip(low, high, strict=True)
        ]
        degrees = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 4)
        points = _posed_skin(digit, degrees)
        distances = solid(points)
        gaps = np.transpose([distances[:, pad].min(1) for pad in _skin(digit).pads]).clip(0)
        depths = -distances.min(1).clip(None, 0) - (obstacle(points).min(1).clip(None, 0) if obstacle else 0)
        best = degrees[np.argmin(1e3 * (gaps @ pad_weights + 4 * depths) + strain(degrees))]
        reach = (high - low) * (0.25 if digit == THUMB else 0.2)
        low, high = np.maximum(best - reach, limits[:, 0]), np.minimum(best + reach, limits[:, 1])
    return best


def wrapped_finger(digit: int, solid: Distance, spread_degrees: float) -> Float[Array, "4"]:
    def strain(degrees: Array) -> Array:  # one tendon bends both outer joints
        return 0.004 * (degrees[:, 3] - 0.62 * degrees[:, 2]) ** 2

    limits = np.array([[spread_degrees] * 2, [0, 85], [5, 100], [3, 70]])
    return _closed(digit, solid, None, limits, (0.6, 1, 1), strain)


def flat_finger(digit: int, solid: Distance, spread_degrees: float) -> Float[Array, "4"]:
    def strain(degrees: Array) -> Array:
        return 0.004 * ((degrees[:, 2:] - [16, 6]) ** 2).sum(1)

    limits = np.array([[spread_degrees] * 2, [0, 75], [0, 45], [0, 25]])
    return _closed(digit, solid, None, limits, (0, 0.3, 1), strain)


def opposed_thumb(
    solid: Distance, finger_degrees: Float[Array, "4 4"], preferred_degrees: Float[Array, "4"]
) -> Float[Array, "4"]:
    """On the solid and clear of the closed fingers, as near to the preferred angles as that allows."""
    balls = []
    for digit in (INDEX, MIDDLE):
        Ts = digit_transforms(digit, digit_rotations(digit, finger_degrees[digit]))
        for fraction in (0.2, 0.7):
            along = DIGIT_POINTS[digit, :3] + fraction * np.diff(DIGIT_POINTS[digit], axis=0)
            balls += list((rot.apply(Ts[:, :3, :3], along) + Ts[:, :3, 3]).astype(np.float32))
    centres = np.array(balls)

    def fingers(points: Array) -> Array:
        squared = (centres**2).sum(1)[:, None] - 2 * centres @ points
        return np.sqrt(np.abs(squared.min(-2) + (points**2).sum(-2))) - _FINGER_RADIUS_M

    def strain(degrees: Array) -> Array:
        return 0.003 * ((degrees - preferred_degrees) ** 2).sum(1)

    limits = np.array([[-25, 55], [0, 70], [-15, 45], [-10, 60]])
    return _closed(THUMB, solid, fingers, limits, (0, 0.2, 1), strain)
