"""Targets for an exact distance or turn."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.planning.navigation import Gait, shuffled, walk
from egotwin_demo.planning.targets import EYE_M, Targets
from egotwin_demo.scene.obstacles import Obstacles

_BEARINGS = {None: 0, "left": np.pi / 2, "back": np.pi, "right": -np.pi / 2}
_BACKWARDS_M_S, _SIDEWAYS_M_S = 0.6, 0.45
_LONGEST_SIDESTEP_M = 1.0
_SHORT_OF_OBSTACLE_M = 0.2


def free_metres(now: Targets, metres: float, direction: str | None, obstacles: Obstacles) -> float:
    """How much of that distance the floor allows."""
    course = rot.about("y", now.heading[-1] + _BEARINGS[direction])[:, 2]
    line = now.stance[-1] + EYE_M * UP + np.outer(np.linspace(0, metres, int(metres / 0.05) + 2), course)
    blocked = np.linalg.norm((obstacles.fenced(line) - line)[:, ::2], axis=1) > 1e-6
    return max(metres * blocked.argmax() / len(line) - _SHORT_OF_OBSTACLE_M, 0) if blocked.any() else metres


def travel(now: Targets, metres: float, direction: str | None, gait: Gait, sidesteps: bool) -> Targets:
    """In a straight line. The body turns to face a long way to the side, unless it `sidesteps`."""
    start, heading = now.stance[-1], float(now.heading[-1])
    end = start + metres * rot.about("y", heading + _BEARINGS[direction])[:, 2]
    if direction == "back":
        text, speed_m_s = "walk backwards", _BACKWARDS_M_S
    elif direction and (sidesteps or metres <= _LONGEST_SIDESTEP_M):
        text, speed_m_s = f"sidestep to the {direction}", _SIDEWAYS_M_S
    else:
        return walk(now, np.linspace(start, end, int(metres / 0.1) + 2), gait)
    return shuffled(now.held(0.6 + metres / speed_m_s, text), end, heading).looking_ahead()


def turn_by(now: Targets, radians: float) -> Targets:
    """On the spot, to the left if positive, and by any number of turns."""
    side = "left" if radians > 0 else "right"
    text = (
        f"turn {side}"
        if abs(radians) < 2.3
        else f"turn around to the {side}"
        if abs(radians) < 4.5
        else f"spin to the {side}"
    )
    still = now.held(1.0 + 0.45 * abs(radians), text)
    return still.stepping(
        still.stance, still.heading + radians * rot.ease(still.progress / 0.75)
    ).looking_ahead()
