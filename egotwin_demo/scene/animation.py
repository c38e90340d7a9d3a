"""All that changes during a take: the body, and the state of the world round it."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float, Int, Shaped

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, Motion, resampled
from egotwin_demo.scene.scene import Displacements


@dataclass(frozen=True)
class WorldTrack:
    """One row for each pose. `holding` has the id of what the left and the right hand carry, or ""."""

    holding: Shaped[Array, "poses 2"]
    exposure: Float[Array, " poses"]  # 1 in the scene's own light
    displacements: Displacements = field(default_factory=dict)

    @classmethod
    def still(cls, poses: int) -> "WorldTrack":
        return cls(np.full((poses, 2), ""), np.ones(poses))

    def __len__(self) -> int:
        return len(self.exposure)

    def __getitem__(self, poses: slice | Int[Array, " picked"]) -> "WorldTrack":
        moved = {key: Ts[poses] for key, Ts in self.displacements.items()}
        return WorldTrack(self.holding[poses], self.exposure[poses], moved)

    def displacement_of(self, key: str) -> Float[Array, "poses 4 4"]:
        return self.displacements.get(key, np.broadcast_to(np.eye(4), (len(self), 4, 4)))

    def at(self, pose: int) -> dict[str, Float[Array, "4 4"]]:
        return {key: Ts[pose] for key, Ts in self.displacements.items()}

    def followed_by(self, later: "WorldTrack") -> "WorldTrack":
        return WorldTrack(
            np.concatenate([self.holding, later.holding]),
            np.concatenate([self.exposure, later.exposure]),
            {
                key: np.concatenate([self.displacement_of(key), later.displacement_of(key)])
                for key in self.displacements | later.displacements
            },
        )


@dataclass(frozen=True)
class Animation:
    """`lens_tangents` is the tangent of half of the head camera's angle of view, at each pose."""

    motion: Motion
    world: WorldTrack
    lens_tangents: Float[Array, " poses"]

    @classmethod
    def of(cls, motion: Motion, lens_tangent: float) -> "Animation":
        """A body in a world where nothing else moves."""
        return cls(motion, WorldTrack.still(len(motion)), np.full(len(motion), lens_tangent))

    def __len__(self) -> int:
        return len(self.motion)

    def __getitem__(self, poses: slice | Int[Array, " picked"]) -> "Animation":
        return Animation(self.motion[poses], self.world[poses], self.lens_tangents[poses])

    def followed_by(self, later: "Animation") -> "Animation":
        return Animation(
            self.motion.followed_by(later.motion),
            self.world.followed_by(later.world),
            np.concatenate([self.lens_tangents, later.lens_tangents]),
        )

    def at_rate(self, fps: float) -> "Animation":
        """One pose for each frame of a video."""
        if len(self) == 1:
            return self
        motion, known = resampled(self.motion, MOTION_FPS, fps), np.arange(len(self))
        wanted = np.arange(len(motion)) * MOTION_FPS / fps
        world = replace(
            self.world[wanted.astype(int)],
            exposure=np.interp(wanted, known, self.world.exposure),
            displacements={
                key: rot.rigid_between(known, Ts, wanted) for key, Ts in self.world.displacements.items()
            },
        )
        return Animation(motion, world, np.interp(wanted, known, self.lens_tangents))
