"""From footage or a photo to an `Observation` of one person in it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.capture.blazepose import Frame, Landmarks
from egotwin_demo.capture.camera_turns import camera_turns
from egotwin_demo.capture.following import Person, follow, people_in
from egotwin_demo.capture.keypoints import LANDMARKS
from egotwin_demo.capture.observation import Observation
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import Footage
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.detection import Detect
from egotwin_demo.tracking.feature_tracks import Sightings, follow_features
from egotwin_demo.tracking.repeats import without_repeats

_STILL_FRAMES = 32
_BACKGROUND_PIXELS = 360 * 240


class Moment(NamedTuple):
    number: int
    frame: Frame
    people: list[Person]


class Watched(NamedTuple):
    """The observation runs from the frame `first` to the person's last."""

    observation: Observation
    camera_stays_put: bool
    first: int


def first_people(
    footage: Footage, seconds: float, find_things: Detect, on_frame: Callable[[], None]
) -> Moment:
    """Looks once a second, and twice in a short clip, from `seconds` on."""
    first, every = round(seconds * MOTION_FPS), MOTION_FPS // (1 + (footage.seconds < 10))
    if seconds >= footage.seconds:
        raise Refusal(f"The video lasts {footage.seconds:.1f} s, so it has no moment at {seconds:g} s.")
    for number, frame in islice(enumerate(footage.frames(first=first), first), 0, None, every):
        on_frame()
        if people := people_in(frame, find_things):
            return Moment(number, frame, people)
    raise Refusal("Nobody was found in the video" + (f" from {seconds:g} s on." if seconds else "."))


def watch(
    footage: Footage,
    lens: Lens,
    moment: Moment,
    person: Person,
    find_things: Detect,
    on_frame: Callable[[], None],
) -> Watched:
    def background() -> dict[int, Sightings]:
        shrink = min((_BACKGROUND_PIXELS / (footage.width * footage.height)) ** 0.5, 1)
        small = footage.frames(
            f"scale={round(footage.width * shrink)}:{round(footage.height * shrink)}:flags=area"
        )
        return dict(enumerate(follow_features(_checked(small, on_frame), lens, 140)))

    start, at = (moment.frame, person.landmarks), moment.number
    with ThreadPoolExecutor(1) as beside:
        features = beside.submit(background)
        sightings = follow(
            start, without_repeats(_checked(enumerate(footage.frames(first=at), at), on_frame)), find_things
        )
        sightings |= follow(start, without_repeats(_checked(footage.backwards(at), on_frame)), find_things)
    sightings[at] = person.landmarks
    return _observed(sightings, features.result(), lens, moment.frame)


def _observed(
    sightings: dict[int, Landmarks | None], features: dict[int, Sightings], lens: Lens, frame: Frame
) -> Watched:
    seen = {number: found for number, found in sorted(sightings.items()) if found}
    first, last = min(seen), max(seen)
    if last - first < MOTION_FPS // 2:
        raise Refusal("The person shows for less than half a second; choose another, or another moment.")
    wanted, read = np.arange(first, last + 1), np.array([n for n in sorted(sightings) if first <= n <= last])
    rays, visibility, guess = (
        PchipInterpolator(list(seen), values)(wanted) for values in _arrays(list(seen.values()), lens, frame)
    )
    shown = np.interp(wanted, read, np.isin(read, list(seen))) > 0.5
    turns, stays_put = camera_turns([features[number] for number in read], rays[read - first])
    return Watched(
        Observation(rays, visibility * shown[:, None], guess, rot.splined(read, turns, wanted)),
        stays_put,
        first,
    )


def _checked[Item](frames: Iterable[Item], on_frame: Callable[[], None]) -> Iterator[Item]:
    for frame in frames:
        on_frame()
        yield frame


def _arrays(sightings: list[Landmarks], lens: Lens, frame: Frame) -> list[Array]:
    parts = [(found.pixels, found.visibility, found.guess_m) for found in sightings]
    pixels, visibility, guess = (np.array(part)[:, LANDMARKS] for part in zip(*parts, strict=True))
    return [lens.rays_at(pixels / frame.shape[1::-1]), visibility, guess]


def held_still(photo: Frame, lens: Lens, person: Person) -> Watched:
    """A photo is two seconds of someone who does not move."""
    rays, visibility, guess = _arrays([person.landmarks] * _STILL_FRAMES, lens, photo)
    return Watched(Observation(rays, visibility, guess, np.tile(np.eye(3), (_STILL_FRAMES, 1, 1))), True, 0)
