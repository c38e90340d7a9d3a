"""Cuts a take that is longer than the model's window into windows, each with its part of the action."""

import math
import re
from typing import NamedTuple

from egotwin_demo.body.motion import WINDOW_POSES

CARRIED_POSES = 9
_BREAKS = re.compile(r"\b(?:and )?(?:then|after that)\b|然后|接着|[,;.，；。](?!\d)", re.IGNORECASE)


class Beat(NamedTuple):
    text: str
    poses: int  # with those carried over from the window before
    repeats: bool  # whether the window before had the same part of the action


def plan_beats(prompt: str, poses: int) -> list[Beat]:
    """The beats cover at least `poses`, each a whole number of latent tokens."""
    tokens = math.ceil((poses - CARRIED_POSES) / 4)
    count = math.ceil(tokens / ((WINDOW_POSES - CARRIED_POSES) // 4))
    clauses = [part.strip() for part in _BREAKS.split(prompt) if any(map(str.isalpha, part))]
    if count == 1 or not clauses:
        clauses = [prompt]
    starts = [index * len(clauses) // count for index in range(count + 1)]
    return [
        Beat(
            ", then ".join(clauses[starts[index] : max(starts[index + 1], starts[index] + 1)]),
            CARRIED_POSES + 4 * ((index + 1) * tokens // count - index * tokens // count),
            index > 0 and starts[index] == starts[index - 1],
        )
        for index in range(count)
    ]
