"""Paths through (t_motion, t_video). Asynchronous diffusion allows any on which neither rises."""

from typing import NamedTuple

import numpy as np

from egotwin_demo.model.dit import PURE_NOISE
from egotwin_demo.sampling.schedule import CLEAN

_HANDOVER = 300


class TimestepPair(NamedTuple):
    motion: int
    video: int


def _line(start: TimestepPair, end: TimestepPair, steps: int) -> list[TimestepPair]:
    return [TimestepPair(*map(round, point)) for point in np.linspace(start, end, steps + 1)]


def lockstep(steps: int) -> list[TimestepPair]:
    """The paper's joint generation."""
    return _line(TimestepPair(PURE_NOISE, PURE_NOISE), TimestepPair(CLEAN, CLEAN), steps)


def _video_steps(steps: int) -> int:
    """With a draft to follow, the video needs few."""
    return max(steps // 6, 2)


def motion_given(steps: int, drafted: bool) -> list[TimestepPair]:
    return _line(
        TimestepPair(CLEAN, PURE_NOISE), TimestepPair(CLEAN, CLEAN), _video_steps(steps) if drafted else steps
    )


def video_given(steps: int) -> list[TimestepPair]:
    return _line(TimestepPair(PURE_NOISE, CLEAN), TimestepPair(CLEAN, CLEAN), steps)


def motion_leads(steps: int) -> tuple[list[TimestepPair], list[TimestepPair]]:
    """Motion alone until its path is settled enough for one draft; then both, to the end."""
    together = _video_steps(steps)
    handover = TimestepPair(_HANDOVER, PURE_NOISE)
    return (
        _line(TimestepPair(PURE_NOISE, PURE_NOISE), handover, steps - together),
        _line(handover, TimestepPair(CLEAN, CLEAN), together),
    )
