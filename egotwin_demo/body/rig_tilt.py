"""Finds gravity for a performance in a camera's frame, as video pose estimators save it."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.joint_map import JointMap
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.rig_axes import leg_length, pair_of
from egotwin_demo.body.skeleton import ANKLES, ARMS, HEAD, LEGS

_Y = np.array([0.0, 1.0, 0.0])
_MOST_TILT_COS = np.cos(np.radians(60))
_LEVEL_COS = np.cos(np.radians(3))  # a smaller tilt cannot be told from the body's own lean
_MOST_LEAN = np.tan(np.radians(12))  # a path that is steeper than this to the body is a real climb


def _body_up(rig: Rig, joints: JointMap) -> Float[Array, "3"]:
    """From ankles to shoulders while the body is straight, or else the normal of the soles."""
    shoulders, hips, ankles = (
        pair_of(rig.positions, joints, limbs, part).mean(1)
        for limbs, part in ((ARMS, 0), (LEGS, 0), (LEGS, 2))
    )
    full_length = leg_length(rig.positions, joints) + np.linalg.norm(shoulders - hips, axis=1)
    straight = np.linalg.norm(shoulders - ankles, axis=1) > 0.93 * full_length
    if straight.any():
        return rot.unit(np.median((shoulders - ankles)[straight], axis=0))
    if rig.Rs_world_joint is None or rig.rest is None:
        return rot.unit((shoulders - hips).mean(0))
    return rot.unit(rig.Rs_world_joint[:, [joints.limbs[ankle] for ankle in ANKLES], :, 1].mean((0, 1)))


def _footholds(rig: Rig, joints: JointMap, up: Float[Array, "3"]) -> Float[Array, "frames 3"]:
    """The lower ankle in each frame, about its mean, in leg lengths."""
    ankles = pair_of(rig.positions, joints, LEGS, 2)
    lower = ankles[np.arange(len(ankles)), (ankles @ up).argmin(1)]
    return (lower - lower.mean(0)) / leg_length(rig.positions, joints)


def _floor_normal(footholds: Float[Array, "frames 3"], up: Float[Array, "3"]) -> Float[Array, "3"]:
    """Corrects `up` along the directions in which the feet travel."""
    heights = footholds @ up
    flat = footholds - np.outer(heights, up)
    slope = np.linalg.solve(flat.T @ flat / len(flat) + 0.05 * np.eye(3), flat.T @ heights / len(flat))
    return rot.unit(up - slope) if np.linalg.norm(slope) < _MOST_LEAN else up


def camera_axes(rig: Rig, joints: JointMap) -> Float[Array, "3 3"] | None:
    """R_ours_file, or None if nothing shows that the rig is in a camera's frame."""
    up = _body_up(rig, joints)
    if not abs(up[1]) > _MOST_TILT_COS:
        return None
    footholds = _footholds(rig, joints, up)
    if up[1] < 0:  # OpenCV's Y points down, but so does a body in a handstand
        hands, head = pair_of(rig.positions, joints, ARMS, 2), rig.positions[:, joints.limbs[HEAD], None]
        if np.median(((hands - head) @ up).min(1)) > 0:
            return None
    elif not (footholds @ _Y).std() > max(2 * (footholds @ up).std(), 0.08):
        return None  # with Y up, only a path that is level to the body and not to the axes shows a tilt
    R_upright_file = np.diag([1.0, np.sign(up[1]), np.sign(up[1])])
    up = R_upright_file @ _floor_normal(footholds, up)
    return R_upright_file if up[1] > _LEVEL_COS else rot.between(up, _Y) @ R_upright_file
