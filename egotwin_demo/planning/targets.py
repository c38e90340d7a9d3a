"""What the planner wants of each pose: where the body stands and looks, and where its hands are."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.body.hands import hand_shape
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import CHEST, HEAD, SIDES, WRISTS
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.scene.animation import Animation, WorldTrack
from egotwin_demo.scene.objects import Vector

EYE_M = 1.6
_AHEAD = np.array([0, 1.2, 2.0])


@dataclass(frozen=True)
class Targets:
    """One row for each pose. Hands are left, then right. A weight of 0 leaves a part to the model."""

    text: Shaped[Array, " poses"]  # what the model is told
    stance: Float[Array, "poses 3"]  # on the floor, under the head when the body is upright
    heading: Float[Array, " poses"]
    look_at: Float[Array, "poses 3"]
    look_weight: Float[Array, " poses"]
    Ts_world_wrist: Float[Array, "poses 2 4 4"]
    reach_weight: Float[Array, "poses 2"]
    fingers: Float[Array, "poses 2 15 3"]
    world: WorldTrack

    @classmethod
    def following(cls, motion: Motion, world: WorldTrack) -> "Targets":
        """Those that a motion meets as it is. A hand that carries something keeps its hold."""
        stance, heading = (
            motion.positions[:, HEAD] * FLAT,
            np.unwrap(rot.heading(motion.Rs_world_joint[:, CHEST])),
        )
        relaxed = np.broadcast_to([hand_shape("relaxed", side) for side in SIDES], (len(motion), 2, 15, 3))
        return cls(
            np.full(len(motion), ""),
            stance,
            heading,
            stance + rot.about("y", heading) @ _AHEAD,
            np.zeros(len(motion)),
            rot.rigid(motion.Rs_world_joint[:, WRISTS], motion.positions[:, WRISTS]),
            (world.holding != "").astype(float),
            relaxed if motion.fingers is None else motion.fingers,
            world,
        )

    @classmethod
    def of(cls, animation: Animation) -> "Targets":
        return cls.following(animation.motion, animation.world)

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, poses: slice | Int[Array, " picked"]) -> "Targets":
        return Targets(**{field.name: getattr(self, field.name)[poses] for field in fields(self)})

    def followed_by(self, later: "Targets") -> "Targets":
        arrays = [field.name for field in fields(self) if field.name != "world"]
        joined = {name: np.concatenate([getattr(self, name), getattr(later, name)]) for name in arrays}
        return Targets(**joined, world=self.world.followed_by(later.world))

    def held(self, seconds: float, text: str | None = None) -> "Targets":
        """The last pose again and again, for a whole number of the model's tokens."""
        poses = TIME_COMPRESSION * max(math.ceil(seconds * MOTION_FPS / TIME_COMPRESSION - 0.25), 1)
        repeated = self[np.full(poses, -1)]
        return replace(repeated, text=np.full(poses, text)) if text else repeated

    @property
    def progress(self) -> Float[Array, " poses"]:
        """From just above 0 to 1."""
        return np.arange(1, len(self) + 1) / len(self)

    @property
    def Ts_world_body(self) -> Float[Array, "poses 4 4"]:
        return rot.rigid(rot.about("y", self.heading), self.stance)

    @property
    def eye(self) -> Vector:
        """In the last pose, if the body stood upright."""
        return self.stance[-1] + EYE_M * UP

    def looking_at(self, points: Float[Array, "*#poses 3"]) -> "Targets":
        return replace(
            self, look_at=np.broadcast_to(points, self.look_at.shape), look_weight=np.ones(len(self))
        )

    def looking_ahead(self) -> "Targets":
        return self.looking_at(self.stance + rot.about("y", self.heading) @ _AHEAD)

    def with_hand(self, hand: int, **values: Any) -> "Targets":
        """New values of `Ts_world_wrist`, `reach_weight` or `fingers` for one hand."""
        changed = {name: getattr(self, name).copy() for name in values}
        for name, value in values.items():
            changed[name][:, hand] = value
        return replace(self, **changed)

    def moving(self, key: str, displacements: Float[Array, "poses 4 4"], hands: list[int]) -> "Targets":
        """An object goes through these displacements, and the hands on it go along."""
        changes = displacements @ np.linalg.inv(self.world.displacement_of(key))
        wrists = self.Ts_world_wrist.copy()
        wrists[:, hands] = changes[:, None] @ wrists[:, hands]
        world = replace(self.world, displacements=self.world.displacements | {key: displacements})
        return replace(self, Ts_world_wrist=wrists, world=world)

    def carrying_along(self, changes: Float[Array, "poses 4 4"]) -> "Targets":
        """What the hands carry goes through these world transforms."""
        targets, holding = self, self.world.holding[-1]
        for key in sorted(set(holding) - {""}):
            hands = np.flatnonzero(holding == key).tolist()
            targets = targets.moving(key, changes @ self.world.displacement_of(key), hands)
        return targets

    def stepping(
        self, stance: Float[Array, "*#poses 3"], heading: Float[Array, "*#poses"] | float
    ) -> "Targets":
        """The body goes through these places, with what it carries."""
        stance, heading = np.broadcast_to(stance, self.stance.shape), np.broadcast_to(heading, len(self))
        moved = replace(self, stance=stance, heading=heading)
        return moved.carrying_along(moved.Ts_world_body @ np.linalg.inv(self.Ts_world_body))

    def along_with(self, motion: Motion) -> "Targets":
        """For a motion's poses after its first, which is now. Only what the hands carry is constrained."""
        own = Targets.following(motion, self.world[np.full(len(motion), -1)])
        heading = (
            own.heading + self.heading[-1] + turn_between(self.heading[-1], own.heading[0]) - own.heading[0]
        )
        smooth = smoothed_keeping_ends(np.column_stack([motion.positions[:, HEAD], heading]), 2.5)
        Ts_world_body, kept = (
            rot.rigid(rot.about("y", smooth[:, 3]), smooth[:, :3]),
            self[np.full(len(motion), -1)],
        )
        moved = replace(own, heading=heading, Ts_world_wrist=kept.Ts_world_wrist, fingers=kept.fingers)
        return moved.carrying_along(Ts_world_body @ np.linalg.inv(Ts_world_body[0]))[1:]

    def holding(self, hands: list[int], key: str) -> "Targets":
        holding = np.where(np.isin([0, 1], hands), key, self.world.holding)
        return replace(self, world=replace(self.world, holding=holding))


Step = Callable[[Targets], Targets]  # from the targets so far to those of the next few poses


def in_sequence(start: Targets, *steps: Step) -> Targets:
    """The steps' targets one after another, without those of `start`."""
    targets = start[-1:]
    for step in steps:
        targets = targets.followed_by(step(targets))
    return targets[1:]


def turn_between(start: float, end: Float[Array, "*batch"] | float) -> Float[Array, "*batch"]:
    """The shorter way round, in radians."""
    return (np.asarray(end) - start + np.pi) % (2 * np.pi) - np.pi


def eased(start: Array | float, end: Array | float, progress: Float[Array, " poses"]) -> Array:
    return start + np.multiply.outer(rot.ease(progress), end - start)
