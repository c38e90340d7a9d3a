"""Whether a motion does an action, by kinematics alone. No learned network takes part."""

from collections.abc import Callable

import numpy as np

from egotwin_demo.body.motion import Motion
from egotwin_demo.evaluation.kinematics import Kinematics, reversals

Rule = Callable[[Kinematics], object]
LEFT, RIGHT = 0, 1


def _upright(k: Kinematics) -> bool:
    return bool(k.head.min() > 1.25)


def _in_place(k: Kinematics, metres: float = 0.8) -> bool:
    return bool(np.linalg.norm(k.offset, axis=1).max() < metres)


def _pace(k: Kinematics) -> float:
    return float(np.percentile(k.speed, 70))


def _walks(k: Kinematics) -> bool:
    return float(k.offset[:, 2].max()) > 1.2 and _pace(k) < 2.1 and _upright(k)


def _turns(k: Kinematics, least: float, most: float) -> bool:
    return least < float(k.turn[-4:].mean()) < most and _upright(k)


def _leaves_floor(k: Kinematics) -> bool:
    return bool(((k.flight > 0.06) & (k.hips > 1.0)).any())


def _kicks(k: Kinematics, foot: int) -> bool:
    up_and_ahead = k.feet[:, foot, 1:].min(1) > 0.35
    return bool((up_and_ahead & (k.feet[:, 1 - foot, 1] < 0.2)).any())


def _waves(k: Kinematics, hand: int) -> bool:
    """A hand at shoulder height that changes direction at least twice."""
    return reversals(k.hands[k.hands[:, hand, 1] - k.hips > 0.38, hand, 0], 0.03) >= 2


def _waves_high(k: Kinematics) -> bool:
    return any(reversals(k.hands[k.hands[:, hand, 1] > 1.35, hand, 0], 0.05) >= 3 for hand in (LEFT, RIGHT))


def _either(does: Callable[[Kinematics, int], bool]) -> Rule:
    return lambda k: does(k, LEFT) or does(k, RIGHT)


def _only(does: Callable[[Kinematics, int], bool], side: int) -> Rule:
    return lambda k: does(k, side) and not does(k, 1 - side)


def _raises(k: Kinematics, hand: int) -> bool:
    return (k.hands[:, hand, 1] > k.head + 0.05).sum() >= 4 and _upright(k)


def _holds_out(k: Kinematics, lowest_m: float) -> bool:
    """For half a second, which a punch or a swinging arm does not."""
    out = (k.hands[..., 2] > 0.38) & (k.hands[..., 1] > lowest_m) & (k.hand_speeds < 0.6)
    return out.sum(0).max() >= 6 and _upright(k) and not _waves_high(k)


def _opens_door(k: Kinematics) -> bool:
    """A hand goes out at the height of a handle, and pulls or pushes slowly there."""
    at_handle = (np.abs(k.hands[..., 1] - 1.15) < 0.25) & (k.hands[..., 2] > 0.2) & (k.hand_speeds < 0.5)
    strokes = [np.ptp(k.hands[held, hand, 2]) for hand, held in enumerate(at_handle.T) if held.sum() >= 10]
    return max(strokes, default=0) > 0.1 and k.hands[..., 2].max() > 0.38 and _upright(k)


def _claps(k: Kinematics) -> bool:
    apart = np.linalg.norm(k.hands[:, 0] - k.hands[:, 1], axis=1)[k.hands[..., 1].min(1) > 1.0]
    return reversals(apart, 0.04) >= 3 and apart.min() < 0.2


def _strikes(k: Kinematics) -> bool:
    fast = (k.hand_speeds > 1.8) & (k.hands[..., 1] > 1.1)
    far = np.linalg.norm(k.hands[..., ::2], axis=-1) > 0.45
    held_up = ((k.hands[..., 1] > k.head[:, None]) & (k.hand_speeds < 0.7)).sum() > 6
    something_else = held_up or _leaves_floor(k) or _waves_high(k) and np.median(k.hands[..., 1].max(1)) > 1.4
    return (
        (fast.any(0) & far.any(0)).any()
        and k.head.min() > 1.05
        and k.speed.max() < 1.6
        and not something_else
    )


def _sits(k: Kinematics) -> bool:
    seated = 0.3 < k.hips[-1] < 0.72 and k.knees[-1].min() > 0.3
    return seated and k.feet[-1, :, 2].mean() > 0.25 and k.head[-1] > 0.9 and k.lean[-1] < 40


def _crouches(k: Kinematics) -> bool:
    return (
        (k.hips < 0.62) & (k.feet[..., 2].mean(1) < 0.32) & (k.knees.min(1) > 0.15) & (k.head > 0.6)
    ).any()


def _stands(k: Kinematics) -> bool:
    return k.hips[0] < 0.7 and k.hips[-1] > 0.85 and k.head[-1] > 1.42


def _hands_busy(k: Kinematics, metres_per_second: float) -> bool:
    return np.median(k.hand_speeds.max(1)) > metres_per_second


def _wave_while_walking(k: Kinematics) -> bool:
    moving = np.flatnonzero(k.speed > 0.35)
    return (
        _walks(k)
        and len(moving) > 0
        and bool(_either(_waves)(Kinematics(k.motion[moving[0] : moving[-1] + 1])))
    )


_RULES: dict[str, Rule] = {
    "walk": _walks,
    "walk slowly": lambda k: _walks(k) and _pace(k) < 0.95,
    "walk quickly": lambda k: _walks(k) and _pace(k) > 1.3,
    "run": lambda k: _pace(k) > 2 and k.offset[-1, 2] > 3,
    "walk backwards": lambda k: k.offset[-1, 2] < -0.7 and np.abs(k.turn).max() < 60 and _upright(k),
    "sidestep left": lambda k: k.travel[0] > max(0.35, abs(k.travel[2])) and np.abs(k.turn).max() < 50,
    "walk to the left": lambda k: k.offset[-1, 0] > max(1, abs(k.offset[-1, 2])) and k.travel[2] > 1,
    "walk in a circle": lambda k: np.abs(k.turn).max() > 220 and k.travel[2] > 2,
    "turn left": lambda k: _turns(k, 50, 135),
    "turn around": lambda k: _turns(k, 135, 230) or _turns(k, -230, -135),
    "spin": lambda k: np.abs(k.turn).max() > 270 and _in_place(k, 1.2),
    "stand still": lambda k: (
        np.ptp(k.motion.positions, axis=0).max() < 0.3
        and np.ptp([k.gaze_turn, k.gaze_rise], axis=1).max() < 30
    ),
    "jump": lambda k: _leaves_floor(k) and _in_place(k, 1.2),
    "jump forward": lambda k: _leaves_floor(k) and k.offset[-1, 2] > 0.4 and _pace(k) < 2,
    "kick": _either(_kicks),
    "kick left": _only(_kicks, LEFT),
    "wave": _either(_waves),
    "wave left": _only(_waves, LEFT),
    "raise left hand": _only(_raises, LEFT),
    "raise both arms": lambda k: _raises(k, LEFT) and _raises(k, RIGHT) and _in_place(k),
    "clap": _claps,
    "reach": lambda k: _holds_out(k, 0.95),
    "point": lambda k: _holds_out(k, 1.25),
    "open a door": _opens_door,
    "look left": lambda k: k.gaze_turn.max() > 30 and k.gaze_turn.min() > -25 and np.abs(k.turn).max() < 45,
    "look up": lambda k: k.gaze_rise.max() > 20 and k.gaze_rise.min() > -25 and _upright(k),
    "look down": lambda k: k.gaze_rise.min() < -30 and _upright(k),
    "look around": lambda k: (k.gaze_turn + k.turn).max() > 25 and (k.gaze_turn + k.turn).min() < -25,
    "sit": _sits,
    "crouch": lambda k: _crouches(k) and not _sits(k) and k.knees[-1].min() > 0.17 and k.lean.max() < 70,
    "kneel": lambda k: k.knees[-1].min() < 0.17 and k.hips[-1] > 0.25 and k.lean[-1] < 55,
    "lie down": lambda k: k.head[-1] < 0.45 and k.hips[-1] < 0.3,
    "crawl": lambda k: (
        ((k.lean > 55) & (k.hands[..., 1].min(1) < 0.25) & (k.speed > 0.1) & (k.hips > 0.3)).sum() > 16
    ),
    "stand up": _stands,
    "pick up": lambda k: k.hands[..., 1].min() < 0.45 and k.head[-1] > 1.3,
    "bow": lambda k: k.lean.max() > 30 and k.hips.min() > 0.65 and k.lean[-1] < 20 and _in_place(k),
    "punch": _strikes,
    "throw": _strikes,
    "drink": lambda k: (k.hands_to_face.min(1) < 0.28).sum() >= 6 and not _raises(k, LEFT) and _upright(k),
    "dance": lambda k: _hands_busy(k, 0.4) and reversals(k.hips, 0.015) >= 4 and _in_place(k, 2.5),
    "jumping jacks": lambda k: reversals(k.hands[..., 1].min(1), 0.4) >= 3 and np.ptp(k.feet[:, 0, 0]) > 0.12,
    "sweep": lambda k: (
        _hands_busy(k, 0.2) and np.median(k.hands[..., 2].max(1)) > 0.2 and np.median(k.gaze_rise) < -10
    ),
    "march": lambda k: reversals(k.knees[:, 0] - k.knees[:, 1], 0.2) >= 4 and _pace(k) < 2.1 and _upright(k),
    "wave while walking": _wave_while_walking,
}
# As one step of a sequence, an action has a second or two, and what comes next is not held against it.
_STEPS: dict[str, Rule] = _RULES | {
    "walk": lambda k: k.travel[2] > 0.5 and k.speed.max() < 2.1,
    "walk to the left": lambda k: k.offset[-1, 0] > 0.5,
    "run": lambda k: k.speed.max() > 2,
    "stop": lambda k: k.speed[-2:].max() < 0.4,
    "jump": _leaves_floor,
    "look left": lambda k: k.gaze_turn[-1] > 30,
}


def _holds(rules: dict[str, Rule], action: str, motion: Motion) -> bool:
    mirror = "right" in action
    return bool(rules[action.replace("right", "left")](Kinematics(motion.mirrored() if mirror else motion)))


def does(action: str, motion: Motion) -> bool:
    """Actions separated by commas must happen in that order."""
    if "," not in action:
        return _holds(_RULES, action, motion)
    start = 0
    for step in action.split(", "):
        ends = range(len(motion), start + 4, -2)[::-1]
        end = next((end for end in ends if _holds(_STEPS, step, motion[start:end])), None)
        if end is None:
            return False
        start = end - 2
    return True
