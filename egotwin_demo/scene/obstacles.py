"""Keeps a path that the model chose clear of the scene."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.scene.floor_map import FloorMap

_RADII_M = np.array([0.28, 0.34])  # from the head to any obstacle, and to a tall one
_SHORT_OF_WALLS_M = 0.55  # ahead, since from closer a wall fills the view
_BRAKING_M_S2 = 1.3
_LOOK_AHEAD_M = np.arange(1, 100) * 0.06
_SWERVES = rot.about("y", np.radians([0, 7, -7, 15, -15, 24, -24, 35, -35]))
_LAST_RESORT_SHARE = 0.7
_HEADROOM_M = 0.25


class Obstacles:
    def __init__(self, floor: FloorMap, start: Float[Array, "3"], ceiling_m: float) -> None:
        self.floor, self.ceiling_m = floor, ceiling_m
        # The body is already this close, so it cannot be too close.
        self.radii_m = np.clip(0.85 * floor.clearance(start), 0.3 * _RADII_M, _RADII_M)

    def _room_to_spare(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
        """Metres; negative where the head is too close to something."""
        return (self.floor.clearance(points) - self.radii_m).min(-1)

    def braked(self, path: Float[Array, "poses 3"]) -> Float[Array, "poses 3"]:
        """The same steps, bent a little to pass a thing or slowed to stop before it."""
        beyond = path[-1] + _SHORT_OF_WALLS_M * rot.unit(path[-1] - path[0]) * (
            np.linalg.norm((path[-1] - path[0])[::2]) > 0.5
        )
        if self._room_to_spare(np.vstack([path, beyond])).min() >= 0:
            return path
        safe = path.copy()
        travel = np.diff(path, axis=0) * [1, 0, 1]
        for index, step in enumerate(travel):
            # Look where the walk is going, not where this one step sways.
            course = rot.unit(travel[max(index - 3, 0) : index + 5].sum(0))
            ahead = safe[index] + _LOOK_AHEAD_M[:, None] * (_SWERVES @ course)[:, None]
            # From a spot that is already too close, any way that gets no closer is open.
            open_way = self._room_to_spare(ahead) >= min(float(self._room_to_spare(safe[index])), 0)
            steps = np.cumprod(open_way, axis=1).sum(1)
            stops = ahead[np.arange(len(ahead)), steps.clip(max=len(_LOOK_AHEAD_M) - 1)]
            at_wall = self.floor.clearance(stops)[:, 1] < 1.5 * _RADII_M[1]
            free_m = (steps * _LOOK_AHEAD_M[0] - _SHORT_OF_WALLS_M * np.where(at_wall, 1, 0.3)).clip(0)
            speed = max(float(np.linalg.norm(step)) * MOTION_FPS, 1e-6)
            remaining_m = float(np.linalg.norm(travel[index:].sum(0)))
            enough = free_m >= min(
                speed**2 / (2 * _BRAKING_M_S2) + 1.2, remaining_m + 0.1, _LOOK_AHEAD_M[-12]
            )
            swerve = int(enough.argmax())
            pace = 1 if enough.any() else min(1, (2 * _BRAKING_M_S2 * free_m[0]) ** 0.5 / speed)
            moved = safe[index] + pace * _SWERVES[swerve] @ step
            clear = self._room_to_spare(moved) >= min(float(self._room_to_spare(safe[index])), -0.03)
            safe[index + 1, ::2] = (moved if clear else safe[index])[::2]
        return safe

    def fenced(self, path: Float[Array, "poses 3"]) -> Float[Array, "poses 3"]:
        """The last resort: steps that would come near a surface are dropped, and jumps cut short."""
        safe = path.copy()
        safe[:, 1] = np.minimum(path[:, 1], max(self.ceiling_m - _HEADROOM_M, path[0, 1]))
        nearest = np.minimum(_LAST_RESORT_SHARE * self.radii_m, 0.7 * self.floor.clearance(path[0]))
        for index, step in enumerate(np.diff(path, axis=0) * [1, 0, 1]):
            passed = safe[index] + np.linspace(0.25, 1, 4)[:, None] * step
            clear = (self.floor.clearance(passed) >= nearest).all()
            safe[index + 1, ::2] = (passed[-1] if clear else safe[index])[::2]
        return safe
