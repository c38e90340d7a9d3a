"""Follows one person through a video, and finds them again after they were hidden."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.capture.blazepose import Crop, Frame, Landmarks, blazepose
from egotwin_demo.scene.detection import Detect, Detection

_PRESENT = 0.5
_SURE_PERSON = 0.85
_SMALLEST_PIXELS = 48
_FRAMES_BETWEEN_SEARCHES = 8
_STILL_THEM, _THEM_AGAIN = 0.55, 0.7
# Landmarks between which colours are read: across and down the trunk, along the limbs, and over the head.
_STRIPS = np.array(
    [
        (11, 24),
        (12, 23),
        (11, 23),
        (12, 24),
        (11, 12),
        (23, 25),
        (24, 26),
        (25, 27),
        (26, 28),
        (11, 13),
        (12, 14),
        (7, 8),
    ]
)


class Person(NamedTuple):
    box: Detection
    landmarks: Landmarks


def people_in(frame: Frame, find_things: Detect) -> list[Person]:
    """From left to right."""
    boxes = [thing for thing in find_things(frame) if thing.name == "person" and thing.score > _SURE_PERSON]
    people: list[Person] = []
    for box in sorted(boxes, key=lambda box: -box.area)[:8]:
        found = _read_in(frame, box)
        if found and all(
            np.linalg.norm(found.pixels - other.landmarks.pixels, axis=1).mean()
            > 0.15 * found.next_crop.radius
            for other in people
        ):
            people.append(Person(box, found))
    return sorted(people, key=lambda person: person.box.left + person.box.right)


def _read_in(frame: Frame, box: Detection) -> Landmarks | None:
    """The model wants its crop upright and centred on the hips, so a few are tried and each is refined."""
    low, high = np.array([[box.left, box.top], [box.right, box.bottom]]) * frame.shape[1::-1]
    (width, height), middle = high - low, (low + high) / 2
    if max(width, height) < _SMALLEST_PIXELS:
        return None
    crops = [Crop(middle, np.array([0, -0.55 * max(width, height)]))]
    if box.bottom > 0.97:  # cut off at the legs
        crops.append(Crop(middle + [0, 0.4 * height], np.array([0, -0.95 * height])))
    if width > 1.2 * height:
        crops += [Crop(middle, np.array([side * 0.55 * width, 0])) for side in (1, -1)]

    def fit(found: Landmarks) -> float:
        seen = found.pixels.clip(0, frame.shape[1::-1])
        overlap = (np.minimum(seen.max(0), high) - np.maximum(seen.min(0), low)).clip(0).prod()
        return found.presence * overlap / (np.ptp(seen, axis=0).prod() + width * height - overlap)

    read = blazepose().read
    best = max((read(frame, read(frame, read(frame, crop).next_crop).next_crop) for crop in crops), key=fit)
    return best if best.presence > _PRESENT and fit(best) > 0.2 else None


def _looks(frame: Frame, found: Landmarks) -> Float[Array, " bins"]:
    """The root of a histogram of the person's colours, so that a dot product says how alike two are."""
    along = np.linspace(found.pixels[_STRIPS[:, 0]], found.pixels[_STRIPS[:, 1]], 16).astype(np.float32)
    colours = cv2.remap(frame, along, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).reshape(-1, 3)
    counts = np.histogramdd(np.sqrt(colours / 255), 5, [(0, 1)] * 3)[0].ravel()
    return np.sqrt(counts / counts.sum())


class _Follower:
    def __init__(self, frame: Frame, found: Landmarks) -> None:
        self.last, self.looks, self.step = found, _looks(frame, found), np.zeros(2)

    def likeness(self, frame: Frame, found: Landmarks) -> float:
        return float(_looks(frame, found) @ self.looks / np.linalg.norm(self.looks))

    def next(self, frame: Frame) -> Landmarks | None:
        crop = self.last.next_crop
        found = blazepose().read(frame, Crop(crop.hips + self.step, crop.up))
        if np.linalg.norm(found.next_crop.hips - crop.hips - self.step) > 0.1 * crop.radius:
            found = blazepose().read(frame, found.next_crop)  # it reads best when the crop fits
        grown = abs(np.log((found.next_crop.radius + 1) / crop.radius))
        if (
            found.presence < _PRESENT
            or grown > 0.35
            or found.visibility.sum() < 4
            or self.likeness(frame, found) < _STILL_THEM
        ):
            self.step = np.zeros(2)
            return None
        self.step = 0.7 * (found.next_crop.hips - crop.hips)
        self.last, self.looks = found, 0.95 * self.looks + 0.05 * _looks(frame, found)
        return found

    def found_again(self, frame: Frame, find_things: Detect, frames_lost: int) -> Landmarks | None:
        reach = self.last.next_crop.radius * (0.7 + 0.2 * frames_lost)
        near = [
            p.landmarks
            for p in people_in(frame, find_things)
            if np.linalg.norm(p.landmarks.next_crop.hips - self.last.next_crop.hips) < reach
        ]
        best = max(near, key=lambda found: self.likeness(frame, found), default=None)
        if best is None or self.likeness(frame, best) < _THEM_AGAIN:
            return None
        self.last = best
        return best


def follow(
    start: tuple[Frame, Landmarks], frames: Iterable[tuple[int, Frame]], find_things: Detect
) -> dict[int, Landmarks | None]:
    """By frame number, with None where the person does not show. `frames` may run backwards."""
    follower = _Follower(*start)
    sightings: dict[int, Landmarks | None] = {}
    missed: deque[tuple[int, Frame]] = deque(maxlen=2 * _FRAMES_BETWEEN_SEARCHES)
    lost = 0
    for number, frame in frames:
        found = follower.next(frame)
        lost = 0 if found else lost + 1
        # The longer they are gone, the less often the detector is worth its time.
        if lost % (_FRAMES_BETWEEN_SEARCHES * (1 + (lost > 24))) == 3 and (
            found := follower.found_again(frame, find_things, lost)
        ):
            back, lost = _Follower(frame, found), 0
            while missed and (earlier := back.next(missed[-1][1])):
                sightings[missed.pop()[0]] = earlier
        sightings[number] = found
        if found:
            missed.clear()
        else:
            missed.append((number, frame))
    return sightings
