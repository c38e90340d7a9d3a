"""What the fingers do: named shapes, grasps, and their part in a motion that holds nothing.

Points and directions are in the Hand joint's frame. For the left hand the fingers lie along +X, the palm
faces -Y and the thumb is towards +Z. The right hand is its mirror image, with the fingers along -X.
"""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.fingers import (
    DIGIT_POINTS,
    INDEX,
    POINT_SIGNS,
    ROTVEC_SIGNS,
    SHAPE_ANGLES,
    Fingers,
    digit_transforms,
    from_angles,
)
from egotwin_demo.body.grasping import flat_finger, opposed_thumb, palm_points, wrapped_finger
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ARMS, SIDES

Vector = Float[Array, "3"]
Shape = Literal["relaxed", "open", "flat", "point", "fist"]

# On the skin, in the middle of the palm.
PALM = {side: np.array([0.07, -0.018, 0.0]) * POINT_SIGNS[side] for side in SIDES}
GRASP_RADII_M = (0.006, 0.06)
PINCH_THICKNESSES_M = (0.002, 0.052)
_PINCH_TILT = np.radians(48)
# From the thumb's face of what is pinched to the fingers' face. The fingers bend at the knuckles, so what
# they pinch slopes away from the back of the hand.
PINCH_NORMAL = {
    side: np.array([np.sin(_PINCH_TILT), np.cos(_PINCH_TILT), 0]) * POINT_SIGNS[side] for side in SIDES
}
# How far the edge of what is pinched lies behind the held point, towards the wrist.
PINCH_DEPTH_M = 0.033


class Grasp(NamedTuple):
    """`axis` points to the thumb's side."""

    fingers: Fingers
    centre: Vector
    axis: Vector


def hand_shape(name: Shape, side: str) -> Fingers:
    return from_angles(np.array(SHAPE_ANGLES[name]), side)


def grasp(side: str, radius_m: float) -> Grasp:
    """The fingers and the opposed thumb wrapped on a cylinder through `centre` along `axis`.

    Past the largest of `GRASP_RADII_M` the hand opens no wider, and only `centre` moves out.
    """
    fitted_m = round(float(np.clip(radius_m, *GRASP_RADII_M)), 3)
    left = _left_grasp(fitted_m)
    return _on(side, left._replace(centre=left.centre - [0, max(radius_m - fitted_m, 0), 0]))


def pinch(side: str, thickness_m: float) -> Grasp:
    """A slab between the thumb and flat fingers. `centre` is the held point, and `axis` runs along its edge.

    The slab's normal is `PINCH_NORMAL[side]`, and its edge lies `PINCH_DEPTH_M` behind `centre`. What is
    thicker than `PINCH_THICKNESSES_M` allows is squeezed, as a pillow is.
    """
    return _on(side, _left_pinch(round(float(np.clip(thickness_m, *PINCH_THICKNESSES_M)), 3)))


def _on(side: str, left: Grasp) -> Grasp:
    return Grasp(
        left.fingers * ROTVEC_SIGNS[side], left.centre * POINT_SIGNS[side], left.axis * POINT_SIGNS[side]
    )


@lru_cache(maxsize=128)
def _left_grasp(radius_m: float) -> Grasp:
    def by_size(thin: float, thick: float) -> float:
        return float(np.interp(radius_m, [0.008, 0.05], [thin, thick]))

    # A thin bar crosses the roots of the fingers at a slant, and a jar sits in the palm.
    axis = rot.unit(np.array([by_size(0.27, 0.1), 0, 1]))
    x, palm = by_size(0.1, 0.09), palm_points()
    across = np.array([np.cross([0, 1, 0], axis), [0, 1, 0]])
    sideways = across[0] @ palm - across[0, 0] * x
    under = np.abs(sideways) < radius_m
    centre = np.array([x, (palm[1, under] - np.sqrt(radius_m**2 - sideways[under] ** 2)).min(), 0])

    def cylinder(points: Array) -> Array:
        offsets = across.astype(np.float32) @ points - (across @ centre).astype(np.float32)[:, None]
        return np.sqrt((offsets**2).sum(-2)) - radius_m

    spreads = (by_size(-6, 1), 0, by_size(5, -4), by_size(2, -1))
    fingers = np.array([wrapped_finger(digit, cylinder, spread) for digit, spread in enumerate(spreads)])
    thumb = opposed_thumb(cylinder, fingers, np.array([by_size(0, 20), by_size(20, 56), 15, 28]))
    return Grasp(from_angles(np.vstack([fingers, thumb]), "Left"), centre, axis)


@lru_cache(maxsize=128)
def _left_pinch(thickness_m: float) -> Grasp:
    normal, axis = PINCH_NORMAL["Left"], np.array([0, 0, 1.0])
    inwards = np.cross(normal, axis)
    centre = np.array([0.117, -0.05, 0.018]) - normal * thickness_m / 2

    def slab(points: Array) -> Array:
        offsets = np.array([normal, inwards], np.float32) @ (points - centre.astype(np.float32)[:, None])
        off_face, off_edge = np.abs(offsets[..., 0, :]) - thickness_m / 2, -PINCH_DEPTH_M - offsets[..., 1, :]
        return np.hypot(off_face.clip(0), off_edge.clip(0)) + np.maximum(off_face, off_edge).clip(None, 0)

    fingers = np.array([flat_finger(digit, slab, spread) for digit, spread in enumerate((0, 0, 2, 1))])
    thumb = opposed_thumb(slab, fingers, np.array([0, 45, 5, 5]))
    return Grasp(from_angles(np.vstack([fingers, thumb]), "Left"), centre, axis)


def fingertip(side: str, fingers: Fingers) -> Vector:
    """The tip of the index finger."""
    T = digit_transforms(INDEX, rot.from_rotvec(fingers[:3] * ROTVEC_SIGNS[side]))[2]
    return (T[:3, :3] @ DIGIT_POINTS[INDEX, 3] + T[:3, 3]) * POINT_SIGNS[side]


def idle_fingers(motion: Motion) -> Float[Array, "frames 2 15 3"]:
    """Relaxed, but open when the hand is held up or waved, and flat when it is near the floor."""
    hands = []
    for side in SIDES:
        shoulder, elbow, wrist = motion.positions[:, ARMS[side]].swapaxes(0, 1)
        R_world_hand = motion.Rs_world_joint[:, ARMS[side][2]]
        pointing_up = R_world_hand[:, 1, 0] * POINT_SIGNS[side][0]
        raised = rot.ease((wrist - shoulder)[:, 1] / 0.22 + 1) * rot.ease((wrist - elbow)[:, 1] / 0.15)
        flat = np.maximum(
            0.9 * raised * rot.ease(pointing_up / 0.6 + 0.3), rot.ease((0.24 - wrist[:, 1]) / 0.12)
        )
        # The tendons curl the fingers as the wrist bends back, and gravity does when the palm is up.
        bent_back = motion.Rs_parent_joint[:, ARMS[side][2], 1, 0] * POINT_SIGNS[side][0]
        curl = 1 + 0.35 * bent_back + 0.2 * pointing_up - 0.12 * R_world_hand[:, 1, 1]
        # Each digit drifts by itself with where the wrist is, so a continued take has no jump.
        drift = np.sin(wrist.sum(1, keepdims=True) * [4.3, 3.7, 5.3, 4.7, 3.1] + np.arange(5))
        relaxed = hand_shape("relaxed", side) * (curl[:, None] + 0.09 * drift).repeat(3, axis=1)[..., None]
        hands.append(relaxed + flat[:, None, None] * (hand_shape("flat", side) - relaxed))
    return ndimage.gaussian_filter1d(np.stack(hands, axis=1), MOTION_FPS / 14, axis=0, mode="nearest")
