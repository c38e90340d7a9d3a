"""Plain measures of a motion, in the body's own directions."""

from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.signal import find_peaks

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ANKLES, CHEST, CONTACT_JOINTS, HEAD, LEGS, NECK, PELVIS, WRISTS

Series = Float[Array, " poses"]
Pair = Float[Array, "poses 2 3"]  # left, then right


def reversals(values: Series, at_least: float) -> int:
    return sum(len(find_peaks(sign * values, prominence=at_least)[0]) for sign in (1, -1))


class Kinematics:
    """Vectors are (leftwards, up, forwards) in metres, and angles are degrees to the left or upwards."""

    def __init__(self, motion: Motion) -> None:
        self.motion = motion
        self.hips, self.head = motion.pelvis[:, 1], motion.positions[:, HEAD, 1]
        self.knees = motion.positions[:, [leg[1] for leg in LEGS.values()], 1]
        self._heading = np.unwrap(rot.heading(motion.Rs_world_joint[:, PELVIS]))
        self._Rs_world_body = rot.about("y", self._heading)
        self.turn = np.degrees(self._heading - self._heading[0])

    def _over_hips(self, joints: list[int]) -> Pair:
        return (
            self.motion.positions[:, joints] - self.motion.pelvis[:, None] * [1, 0, 1]
        ) @ self._Rs_world_body

    @cached_property
    def hands(self) -> Pair:
        return self._over_hips(WRISTS)

    @cached_property
    def feet(self) -> Pair:
        return self._over_hips(ANKLES)

    @cached_property
    def hand_speeds(self) -> Float[Array, "poses 2"]:
        return np.linalg.norm(np.gradient(self.hands, axis=0), axis=-1) * MOTION_FPS

    @cached_property
    def hands_to_face(self) -> Float[Array, "poses 2"]:
        face = self.motion.positions[:, HEAD] + self.motion.Rs_world_joint[:, HEAD] @ [0, 0, 0.12]
        return np.linalg.norm(self.motion.positions[:, WRISTS] - face[:, None], axis=-1)

    @cached_property
    def offset(self) -> Float[Array, "poses 3"]:
        """From the start, in the directions that the body had there."""
        return (self.motion.pelvis - self.motion.pelvis[0]) * [1, 0, 1] @ self._Rs_world_body[0]

    @cached_property
    def travel(self) -> Float[Array, "3"]:
        """All steps added up, each in the directions that the body had when it took it."""
        return rot.apply(self._Rs_world_body[1:].mT, np.diff(self.motion.pelvis, axis=0)).sum(0)

    @cached_property
    def speed(self) -> Series:
        """Over the ground, averaged over half a second."""
        velocity = ndimage.uniform_filter1d(np.gradient(self.offset, axis=0), 8, axis=0, mode="nearest")
        return np.linalg.norm(velocity, axis=1) * MOTION_FPS

    @cached_property
    def flight(self) -> Series:
        return floor_gaps(self.motion)[:, CONTACT_JOINTS].min(1)

    @cached_property
    def gaze_turn(self) -> Series:
        """Of the head against the hips."""
        return np.degrees(rot.heading(self._Rs_world_body.mT @ self.motion.Rs_world_joint[:, HEAD]))

    @cached_property
    def gaze_rise(self) -> Series:
        return np.degrees(np.arcsin(self.motion.Rs_world_joint[:, HEAD, 1, 2].clip(-1, 1)))

    @cached_property
    def lean(self) -> Series:
        """Of the trunk from upright, in any direction."""
        trunk = self.motion.positions[:, [CHEST, NECK]].mean(1) - self.motion.pelvis
        return np.degrees(np.arccos(rot.unit(trunk)[:, 1]))
