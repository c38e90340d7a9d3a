"""Counts the repetitions of an action in a motion, as the peaks of one measure."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.signal import find_peaks

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ANKLES, CHEST, CONTACT_JOINTS, HEAD, WRISTS

_SETTLING_POSES = 7


class Counter(NamedTuple):
    """A repetition is a peak of the `measure` that stands out by `prominence`.

    An action that the model does not repeat by itself is asked for in `halves`.
    """

    measure: Callable[[Motion], Float[Array, " poses"]]
    prominence: float
    halves: tuple[str, ...] = ()

    def ends(self, motion: Motion) -> list[int]:
        """For each repetition, a pose soon after the measure is down again, and before it next rises."""
        values = self.measure(motion)
        peaks = find_peaks(values, prominence=self.prominence)[0].tolist()
        ends = []
        for peak, following in zip(peaks, [*peaks[1:], len(values)], strict=False):
            after = values[peak:following]
            down = np.flatnonzero(after <= after.min() + 0.15 * np.ptp(after))
            ends.append(peak + int(min(down[0] + _SETTLING_POSES, (down[0] + down[-1]) // 2)))
        return ends


def _in_chest(motion: Motion, joints: list[int]) -> Float[Array, "poses joints 3"]:
    return (motion.positions[:, joints] - motion.positions[:, [CHEST]]) @ motion.Rs_world_joint[:, CHEST]


def _hands_together(motion: Motion) -> Float[Array, " poses"]:
    return -np.linalg.norm(np.diff(motion.positions[:, WRISTS], axis=1), axis=-1)[:, 0].clip(max=0.35)


_AIRBORNE = Counter(lambda motion: floor_gaps(motion)[:, CONTACT_JOINTS].min(1).clip(0), 0.06)
_HIPS_DOWN = Counter(lambda motion: -motion.pelvis[:, 1], 0.17, ("squat down", "stand up"))
_HANDS_UP = Counter(lambda motion: _in_chest(motion, WRISTS)[..., 1].max(1), 0.3)
# By the name of the action in the model's vocabulary.
COUNTERS = {
    **dict.fromkeys(("jump", "jump forward", "hop on one foot"), _AIRBORNE),
    **dict.fromkeys(("do squats", "crouch"), _HIPS_DOWN),
    **dict.fromkeys(("do jumping jacks", "raise the left hand", "raise both arms"), _HANDS_UP),
    "kick": Counter(lambda motion: motion.positions[:, ANKLES, 1].max(1).clip(0.2), 0.12),
    "bow": Counter(lambda motion: -motion.positions[:, HEAD, 1], 0.08),
    "clap": Counter(_hands_together, 0.05),
    "nod": Counter(lambda motion: -motion.Rs_world_joint[:, HEAD, 1, 2], 0.1),
    "punch": Counter(lambda motion: _in_chest(motion, WRISTS)[..., 2].max(1), 0.1),
}
