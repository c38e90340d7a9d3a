"""Resizing of square pictures."""

import cv2
import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array


def resized(frames: UInt8[Array, "*batch height width channels"], size: int) -> Array:
    how = cv2.INTER_AREA if size < frames.shape[-2] else cv2.INTER_CUBIC
    each = [
        cv2.resize(frame, (size, size), interpolation=how) for frame in frames.reshape(-1, *frames.shape[-3:])
    ]
    return np.array(each).reshape(*frames.shape[:-3], size, size, -1)
