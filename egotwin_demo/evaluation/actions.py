"""Whether a motion that starts standing and facing +Z does an action, by kinematics alone."""

from collections.abc import Callable

import numpy as np
from scipy.signal import find_peaks

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ANKLES, CONTACT_JOINTS, HEAD, PELVIS, WRISTS


def _headings(motion: Motion) -> Array:
    return np.unwrap(rot.heading(motion.Rs_world_joint[:, PELVIS]))


def _in_body_frame(motion: Motion, joints: list[int]) -> Array:
    return (motion.positions[:, joints] - motion.pelvis[:, None]) @ rot.about("y", _headings(motion))


def _top_speed(motion: Motion) -> float:
    """Over the fastest whole second."""
    ground = motion.pelvis[:, ::2]
    return float(np.linalg.norm(ground[MOTION_FPS:] - ground[:-MOTION_FPS], axis=1).max())


def _flight(motion: Motion) -> Array:
    return floor_gaps(motion)[:, CONTACT_JOINTS].min(1)


def walks(motion: Motion, at_least_m: float = 1.5) -> bool:
    upright = motion.positions[:, HEAD, 1].min() > 1.3
    return bool(motion.pelvis[:, 2].max() > at_least_m and _top_speed(motion) < 2 and upright)


def runs(motion: Motion) -> bool:
    return bool(_top_speed(motion) > 2 and motion.pelvis[-1, 2] > 3)


def turns(motion: Motion, sign: int) -> bool:
    return bool(50 < sign * np.degrees(_headings(motion)[-4:].mean()) < 135)


def jumps(motion: Motion) -> bool:
    return bool(((_flight(motion) > 0.08) & (motion.pelvis[:, 1] > 1.02)).any() and _top_speed(motion) < 1.8)


def sits(motion: Motion) -> bool:
    feet_ahead = _in_body_frame(motion, ANKLES)[-1, :, 2].mean()
    return bool(
        0.3 < motion.pelvis[-1, 1] < 0.72 and feet_ahead > 0.2 and motion.positions[-1, HEAD, 1] > 0.9
    )


def kicks(motion: Motion) -> bool:
    heights, ahead = motion.positions[:, ANKLES, 1], _in_body_frame(motion, ANKLES)[..., 2]
    return bool(((heights > 0.35) & (ahead > 0.35) & (heights[:, ::-1] < 0.2)).any())


def waves(motion: Motion) -> bool:
    """A hand at shoulder height that changes direction at least twice."""
    wrists = _in_body_frame(motion, WRISTS)
    for side in range(2):
        across = wrists[wrists[:, side, 1] > 0.38, side, 0]
        if sum(len(find_peaks(sign * across, prominence=0.03)[0]) for sign in (1, -1)) >= 2:
            return True
    return False


RULES: dict[str, Callable[[Motion], bool]] = {
    "walk": walks,
    "run": runs,
    "turn left": lambda motion: turns(motion, 1),
    "turn right": lambda motion: turns(motion, -1),
    "jump": jumps,
    "sit": sits,
    "kick": kicks,
    "wave": waves,
    "walk, turn left, wave": lambda motion: walks(motion, 0.5) and turns(motion, 1) and waves(motion),
}
