"""Slow footage is padded to our rate with repeated frames, which would look like a stop and a jump."""

from collections.abc import Iterable, Iterator

import cv2
from jaxtyping import UInt8

from egotwin_demo.arrays import Array

Numbered = tuple[int, UInt8[Array, "height width 3"]]
_LONGEST_REPEAT = 4


def without_repeats(frames: Iterable[Numbered]) -> Iterator[Numbered]:
    """Judged by the largest change, so that one small person moving in a still picture counts."""
    last, last_number = None, 0
    for number, frame in frames:
        small = cv2.blur(frame[::3, ::3, 1], (3, 3))
        if last is None or cv2.absdiff(small, last).max() > 5 or abs(number - last_number) >= _LONGEST_REPEAT:
            last, last_number = small, number
            yield number, frame
