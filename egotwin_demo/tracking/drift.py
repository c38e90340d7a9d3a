"""Takes the slow drift out of a tracked path, with what single frames say of gravity, walls and depth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP

_REACH_HINTS = 1.5
_USUAL_MISS = np.radians(4)
_SQUARE_ROOMS = 0.7  # how well the walls' directions must agree to be trusted
_ENOUGH_FEATURES = 60


class Hint(NamedTuple):
    frame: int
    up_in_camera: Float[Array, "3"]
    along_wall_in_camera: Float[Array, "3"] | None
    stretches: Float[Array, " features"]  # depth in metres over tracked depth


def _smooth(
    values: Float[Array, "hints n"], weights: Array, at: Array, frames: int, usual_miss: float
) -> Array:
    """For every frame, the mean of the hints near it, without those that disagree with their neighbours."""
    nearness = (
        np.exp(-0.5 * (np.subtract.outer(np.arange(frames), at) * len(at) / frames / _REACH_HINTS) ** 2)
        + 1e-4
    )
    trust = weights + 1e-6
    for _ in range(4):
        means = (nearness * trust) @ values / (nearness @ trust)[:, None]
        trust = weights / (1 + ((values - means[at]) ** 2).sum(1) / usual_miss**2) + 1e-6
    return means


def _corrected(
    cameras: Float[Array, "frames 4 4"], turns: Array, stretches: Array
) -> Float[Array, "frames 4 4"]:
    steps = rot.apply(turns, np.diff(cameras[:, :3, 3], axis=0, prepend=cameras[:1, :3, 3])) * stretches
    return rot.rigid(turns @ cameras[:, :3, :3], np.cumsum(steps, axis=0))


def without_drift(
    Ts_first_camera: Float[Array, "frames 4 4"], hints: Sequence[Hint]
) -> Float[Array, "frames 4 4"]:
    """Upright and in metres."""
    frames, at = len(Ts_first_camera), np.array([hint.frame for hint in hints])
    ups = rot.apply(Ts_first_camera[at, :3, :3], np.array([hint.up_in_camera for hint in hints]))
    level = rot.between(ups.mean(0), UP)
    level = rot.between(_smooth(ups @ level.T, np.ones(len(at)), at, frames, _USUAL_MISS), UP) @ level
    logs = np.array([[np.median(np.log(hint.stretches)) if len(hint.stretches) else 0] for hint in hints])
    counts = np.minimum([len(hint.stretches) for hint in hints], _ENOUGH_FEATURES)
    cameras = _corrected(Ts_first_camera, level, np.exp(_smooth(logs, counts, at, frames, 0.3)))

    walls = [(frame, cameras[frame, :3, :3] @ wall) for frame, _, wall, _ in hints if wall is not None]
    if len(walls) < 6:
        return cameras
    # Walls meet at right angles, so four times their direction agrees.
    spins = np.exp([4j * np.arctan2(wall[0], wall[2]) for _, wall in walls])
    if abs(spins.mean()) < _SQUARE_ROOMS:
        return cameras
    misses, at = np.angle(spins / spins.mean())[:, None] / 4, np.array([frame for frame, _ in walls])
    return _corrected(
        cameras, rot.about("y", -_smooth(misses, np.ones(len(at)), at, frames, _USUAL_MISS)[:, 0]), np.ones(1)
    )
