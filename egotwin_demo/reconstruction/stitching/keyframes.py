"""Picks the frames of a video that are worth stitching."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from egotwin_demo.scene.panorama import Picture

_SIDE, _STEP = 128, 0.2
_MOST_KEYFRAMES = 60


def keyframes(frames: Iterable[Picture]) -> list[Picture]:
    """The sharpest frame for each fifth of a picture that the view moves, and more thinly in a long video."""
    best: dict[int, tuple[float, Picture]] = {}
    window, earlier = cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F), None
    travel, step = 0.0, _STEP
    for frame in frames:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        small = (small - small.mean()) * window
        if earlier is not None:
            travel += min(math.hypot(*cv2.phaseCorrelate(earlier, small)[0]) / _SIDE, _STEP)
        earlier = small
        if travel >= step * _MOST_KEYFRAMES:
            by_sharpness = sorted(best.items(), key=lambda item: item[1][0])
            best, step = {stretch // 2: own for stretch, own in by_sharpness}, 2 * step
        sharpness, stretch = float(cv2.Laplacian(grey, cv2.CV_32F).var()), int(travel / step)
        if stretch not in best or sharpness > best[stretch][0]:
            best[stretch] = sharpness, frame
    return [best[stretch][1] for stretch in sorted(best)]
