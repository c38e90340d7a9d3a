"""How the camera turned, from the background behind the person."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.capture.observation import on_picture
from egotwin_demo.tracking.feature_tracks import Sightings
from egotwin_demo.tracking.two_views import NOISE, steps_along, turn_between

_SPAN = 8  # frames over which a slow move shows


class CameraTurns(NamedTuple):
    Rs_first_camera: Float[Array, "frames 3 3"]
    stays_put: bool  # on a tripod, or turning on the spot


def _background(seen: Sightings, person_rays: Float[Array, "25 3"]) -> Sightings:
    person = on_picture(person_rays)
    outside = (
        np.abs(on_picture(seen.rays) - (person.min(0) + person.max(0)) / 2)
        > np.ptp(person, axis=0) / 2 + 0.12 * np.ptp(person, axis=0).max()
    ).any(1)
    return Sightings(seen.ids[outside], seen.rays[outside])


def camera_turns(sightings: Sequence[Sightings], person_rays: Float[Array, "frames 25 3"]) -> CameraTurns:
    """With nothing to follow, as before a blank wall, the camera is taken to be still."""
    background = [_background(*both) for both in zip(sightings, person_rays, strict=True)]
    shifts, parallax = [0.0], [0.0]
    for before, later in zip(background[::2], background[min(_SPAN, len(background) - 1) :: 2], strict=False):
        first, second = map(rot.unit, before.shared_with(later))
        if len(first) >= 8:
            shifts.append(float(np.median(np.linalg.norm(first - second, axis=1))))
            parallax.append(float(np.median(turn_between(first, second)[1])))
    if np.percentile(shifts, 95) < NOISE / 2:
        return CameraTurns(np.tile(np.eye(3), (len(sightings), 1, 1)), True)
    turns = [np.eye(3) if step is None else step[:3, :3] for step in steps_along(background)]
    return CameraTurns(
        np.array(list(accumulate(turns, np.matmul, initial=np.eye(3)))),
        bool(np.percentile(parallax, 75) < NOISE),
    )
