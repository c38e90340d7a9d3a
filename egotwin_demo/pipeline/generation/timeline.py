"""Cuts a take into the model's windows, each with its part of the action."""

import math
from itertools import accumulate
from typing import NamedTuple

from egotwin_demo.body.motion import CARRIED_POSES, MOTION_FPS, WINDOW_POSES
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.pipeline.script import Part, Script

# Lengths are in latent tokens, a quarter of a second each.
_SHORTEST_WINDOW = 4
_DONE_ONCE = 15
_PARTS_IN_A_WINDOW = 3


class Segment(NamedTuple):
    text: str
    poses: int  # with those carried over
    action: str = ""  # the part of the prompt that it belongs to


def has_time_for(script: Script, poses: int) -> bool:
    untimed = sum(part.seconds is None for part in script.parts)
    least = round(script.timed_seconds * MOTION_FPS) + TIME_COMPRESSION * _SHORTEST_WINDOW * untimed
    return poses > least or len(script.parts) == untimed == 1


def _lengths(parts: list[Part], tokens: int) -> list[float]:
    """A timed part gets its time, one that is done once takes its own, and the others share the rest."""
    timed = [(part.seconds or 0) * MOTION_FPS / TIME_COMPRESSION for part in parts]
    free = [index for index, part in enumerate(parts) if part.seconds is None]
    spare = max(tokens - sum(timed), len(free))
    once = min(spare / max(len(free), 1), _DONE_ONCE)
    lasting = [index for index in free if parts[index].afterwards is None] or free[-1:]
    extra = (spare - once * len(free)) / max(len(lasting), 1)
    return [length or once + extra * (index in lasting) for index, length in enumerate(timed)]


def plan_segments(script: Script, poses: int, carried: int) -> list[Segment]:
    """The segments make at least `poses`, counting the last of the `carried` ones that open the take."""
    tokens, parts = math.ceil((poses - 1) / TIME_COMPRESSION), script.parts
    fits = tokens <= (WINDOW_POSES - carried) // TIME_COMPRESSION and not script.timed_seconds
    if fits and (len(parts) <= _PARTS_IN_A_WINDOW or not has_time_for(script, poses)):
        return [Segment(script.prompt, carried + TIME_COMPRESSION * tokens, script.prompt)]
    if all(part.seconds for part in parts) and script.timed_seconds * MOTION_FPS < poses - 1:
        parts = [*parts, Part("stay still", None)]
    lengths = _lengths(parts, tokens)
    segments, done = [], 0
    for part, end in zip(parts, [*map(round, accumulate(lengths[:-1])), tokens], strict=True):
        text, slack, end = part.text, 0, min(end, tokens)
        while end - done > slack:
            length = max(min(end - done, (WINDOW_POSES - carried) // TIME_COMPRESSION), _SHORTEST_WINDOW)
            segments.append(
                Segment(text, carried + TIME_COMPRESSION * length, part.text * (part in script.parts))
            )
            done, carried, text = done + length, CARRIED_POSES, part.afterwards or part.text
            slack = 0 if end == tokens else _SHORTEST_WINDOW - 1
    return segments
