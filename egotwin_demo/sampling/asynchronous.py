"""Paths through (t_motion, t_video). Asynchronous diffusion allows any on which neither rises."""

from typing import NamedTuple

import numpy as np

from egotwin_demo.model.dit import PURE_NOISE
from egotwin_demo.sampling.schedule import CLEAN

_HANDOVER = 300


class Clocks(NamedTuple):
    motion: int
    video: int


def _line(start: Clocks, end: Clocks, steps: int) -> list[Clocks]:
    return [Clocks(*map(round, point)) for point in np.linspace(start, end, steps + 1)]


def lockstep(steps: int) -> list[Clocks]:
    """The paper's joint generation."""
    return _line(Clocks(PURE_NOISE, PURE_NOISE), Clocks(CLEAN, CLEAN), steps)


def _video_steps(steps: int) -> int:
    """With a draft to follow, the video needs few."""
    return max(steps // 6, 2)


def motion_given(steps: int, drafted: bool) -> list[Clocks]:
    return _line(Clocks(CLEAN, PURE_NOISE), Clocks(CLEAN, CLEAN), _video_steps(steps) if drafted else steps)


def video_given(steps: int) -> list[Clocks]:
    return _line(Clocks(PURE_NOISE, CLEAN), Clocks(CLEAN, CLEAN), steps)


def motion_leads(steps: int) -> tuple[list[Clocks], list[Clocks]]:
    """Motion alone until its path is settled enough for one draft; then both, to the end."""
    together = _video_steps(steps)
    handover = Clocks(_HANDOVER, PURE_NOISE)
    return (
        _line(Clocks(PURE_NOISE, PURE_NOISE), handover, steps - together),
        _line(handover, Clocks(CLEAN, CLEAN), together),
    )
