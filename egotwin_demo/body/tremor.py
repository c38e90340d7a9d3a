"""Takes the decoder's tremor out of joints that are nearly still, and leaves moving ones as they are."""

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.smoothing import smoothed_keeping_ends

_SMOOTHING_POSES, _ROUGH_POSES = 1.6, 8
_TREMOR_RADIANS, _TREMOR_M = 0.035, 0.006


def _calmed(values: Float[Array, "frames ... n"], tremor: float) -> Float[Array, "frames ... n"]:
    """Smoothed wherever that changes it by no more than `tremor` for a while."""
    change = smoothed_keeping_ends(values, _SMOOTHING_POSES) - values
    size = ndimage.gaussian_filter1d((change**2).sum(-1, keepdims=True), 2.5, axis=0)
    return values + change * np.exp(-size / tremor**2)


def without_tremor(motion: Motion) -> Motion:
    columns = _calmed(rot.to_6d(motion.Rs_world_joint), _TREMOR_RADIANS)
    return Motion.from_world(_calmed(motion.pelvis, _TREMOR_M), rot.from_6d(columns))


def smoothed_near(motion: Motion, poses: Int[Array, " moments"]) -> Motion:
    """Smoothed within a second of these poses, where guidance towards a keyframe leaves it rough."""
    away = np.abs(np.subtract.outer(np.arange(len(motion)), poses)).min(1)
    share = 1 - rot.ease((away[:, None] - _ROUGH_POSES) / _ROUGH_POSES)
    pelvis, columns = motion.pelvis, rot.to_6d(motion.Rs_world_joint)
    pelvis = pelvis + share * (smoothed_keeping_ends(pelvis, _SMOOTHING_POSES) - pelvis)
    columns = columns + share[..., None] * (smoothed_keeping_ends(columns, _SMOOTHING_POSES) - columns)
    return Motion.from_world(pelvis, rot.from_6d(columns))
