"""What a body measurably does, as events in order."""

from itertools import groupby

import numpy as np
from scipy import ndimage

from egotwin_demo.arrays import Array, runs
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import Event
from egotwin_demo.training.motion_data.tracks import Track


def rates(track: Track) -> tuple[Array, Array, Array]:
    """Smoothed speeds: leftwards and forwards in m/s, and turning left in degrees a second."""
    smooth = ndimage.gaussian_filter1d(track[:, tracks.STEPS], 3, axis=0, mode="nearest")
    left, forward, turn = smooth.T * MOTION_FPS
    return left, forward, np.degrees(turn)


def pace(metres_per_second: float) -> str | None:
    return "slowly" if metres_per_second < 0.8 else "quickly" if metres_per_second > 1.5 else None


def flights(track: Track) -> list[slice]:
    airborne = track[:, tracks.CONTACTS].max(1) < 0.5
    height = track[:, tracks.HEIGHT]
    return [run for run in runs(airborne, 4) if height[run].max() > 1.04 and run.stop - run.start < 14]


def measured_events(track: Track, seated: bool) -> list[Event]:
    """`seated` says whether low hips rest on a seat, which the capture does not record."""
    left, forward, turn = rates(track)
    height = track[:, tracks.HEIGHT]
    states = np.select(
        [height < 0.25, height < 0.68, forward > 1.9, np.abs(left) > np.maximum(0.3, np.abs(forward))],
        ["lie", "sit" if seated else "crouch", "run", np.where(left > 0, "Left", "Right")],
        np.select([forward > 0.3, forward < -0.25], ["walk", "walk_back"], "stand"),
    ).astype("U16")
    for side, sign in (("Left", 1), ("Right", -1)):
        for run in runs(sign * turn > 25, 6):
            degrees = sign * turn[run].sum() / MOTION_FPS
            if degrees > 55:
                far = "circle" if forward[run].mean() > 0.4 else "spin"
                action = "turn" if degrees < 135 else "turn_around" if degrees < 230 else far
                states[run] = f"{action} {side}"
    for run in flights(track):
        action = "jump_forward" if forward[run].mean() > 0.7 else "jump"
        states[max(run.start - 6, 0) : run.stop + 6] = action

    lasting = [state for state, frames in groupby(states) if len(list(frames)) >= 7]
    events: list[Event] = []
    for state, _ in groupby(lasting):
        action, _, side = state.partition(" ")
        low = bool(events) and events[-1].action in ("sit", "crouch", "lie")
        if low and action not in ("sit", "crouch", "lie"):
            events.append(Event("stand_up"))
        if action in ("Left", "Right"):
            events.append(Event("sidestep", action))
        elif action == "walk":
            events.append(Event("walk", manner=pace(forward[states == "walk"].mean() * 1.1)))
        elif action != "stand":
            events.append(Event(action, side or None))
        elif events and events[-1].action in ("walk", "run", "walk_back"):
            events.append(Event("stop"))
    return events or [Event("stand")]
