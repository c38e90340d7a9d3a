"""Rotation matrices that act on column vectors, with any leading axes."""

import numpy as np
import scipy  # which loads a submodule when it is first used
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from egotwin_demo.arrays import Array


def unit(vectors: Float[Array, "*batch n"]) -> Float[Array, "*batch n"]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def from_rotvec(rotvec: Float[Array, "*batch 3"]) -> Float[Array, "*batch 3 3"]:
    return Rotation.from_rotvec(rotvec.reshape(-1, 3)).as_matrix().reshape(*rotvec.shape, 3)


def to_scipy(R: Float[Array, "*batch 3 3"]) -> Rotation:
    """Unchecked, since SciPy would run an SVD on every matrix that has been through float32."""
    return Rotation.from_matrix(R, assume_valid=True)


def to_rotvec(R: Float[Array, "*batch 3 3"]) -> Float[Array, "*batch 3"]:
    return to_scipy(R.reshape(-1, 3, 3)).as_rotvec().reshape(R.shape[:-1])


def about(axis: str, radians: Float[Array, "*batch"] | float) -> Float[Array, "*batch 3 3"]:
    """Rotation about "x" (positive nods down), "y" (turns left) or "z" (tilts right)."""
    fixed, first, second = (("xyz".index(axis) + step) % 3 for step in range(3))
    R = np.zeros((*np.shape(radians), 3, 3))
    R[..., fixed, fixed], R[..., first, first], R[..., second, first] = 1, np.cos(radians), np.sin(radians)
    R[..., second, second], R[..., first, second] = R[..., first, first], -R[..., second, first]
    return R


def to_6d(R: Float[Array, "*batch 3 3"]) -> Float[Array, "*batch 6"]:
    return np.concatenate([R[..., 0], R[..., 1]], axis=-1)


def from_6d(columns: Float[Array, "*batch 6"]) -> Float[Array, "*batch 3 3"]:
    x = unit(columns[..., :3])
    z = unit(np.cross(x, columns[..., 3:]))
    return np.stack([x, np.cross(z, x), z], axis=-1)


def apply(R: Float[Array, "*#batch 3 3"], v: Float[Array, "*#batch 3"]) -> Float[Array, "*batch 3"]:
    return (R @ v[..., None])[..., 0]


def heading(R: Float[Array, "*batch 3 3"]) -> Float[Array, "*batch"]:
    """The twist about +Y. Unlike the gaze's azimuth it is defined when looking straight down."""
    return np.arctan2(R[..., 0, 2] - R[..., 2, 0], R[..., 0, 0] + R[..., 2, 2])


def between(start: Float[Array, "*#batch 3"], end: Float[Array, "*#batch 3"]) -> Float[Array, "*batch 3 3"]:
    """The smallest rotation that turns one direction into another."""
    axis = np.cross(start, end)
    angle = np.arctan2(np.linalg.norm(axis, axis=-1), (start * end).sum(-1))
    return from_rotvec(unit(axis) * angle[..., None])


def slerp(
    start: Float[Array, "*#batch 3 3"],
    end: Float[Array, "*#batch 3 3"],
    fraction: Float[Array, "*#batch"] | float,
) -> Float[Array, "*batch 3 3"]:
    return start @ from_rotvec(to_rotvec(start.mT @ end) * np.asarray(fraction)[..., None])


def rigid(R: Float[Array, "*batch 3 3"], translation: Float[Array, "*batch 3"]) -> Float[Array, "*batch 4 4"]:
    T = np.zeros((*R.shape[:-2], 4, 4))
    T[..., :3, :3], T[..., :3, 3], T[..., 3, 3] = R, translation, 1
    return T


def splined(times: Float[Array, " known"], R: Float[Array, "known *batch 3 3"], wanted: Array) -> Array:
    return from_6d(scipy.interpolate.CubicSpline(times, to_6d(R))(wanted))


def rigid_between(times: Float[Array, " known"], Ts: Float[Array, "known 4 4"], wanted: Array) -> Array:
    return rigid(
        splined(times, Ts[:, :3, :3], wanted), scipy.interpolate.CubicSpline(times, Ts[:, :3, 3])(wanted)
    )


def ease(fraction: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """0 up to 0, 1 from 1, and no jump in speed between."""
    clipped = np.clip(fraction, 0, 1)
    return clipped * clipped * (3 - 2 * clipped)
