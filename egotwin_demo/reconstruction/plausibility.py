"""Says when a picture shows no room or ground, since a scene is built from any picture at all."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.scene.geometry import Geometry

Picture = UInt8[Array, "height width 3"]
_LEAST_CONTRAST = 4  # of 255
_LEAST_FLOOR = 0.005  # of the picture
_MOST_IN_ONE_COLOUR = 0.3  # a sensor's noise leaves few pixels exactly alike
# Differences between the logits of two ways up.
_CLEAR, _LIKELY, _SLIGHT = 3.0, 2.0, 1.5
_NO_ROOM = "No room or ground can be made out in the picture"
_ADVICE = "Use a photo of a place, with some floor in it."


def blank_note(picture: Picture) -> str | None:
    small = cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA)
    is_blank = small.std((0, 1)).max() < _LEAST_CONTRAST
    return f"{_NO_ROOM}: it is {'black' if small.mean() < 30 else 'blank'}. {_ADVICE}" if is_blank else None


def _share_of_commonest_colour(picture: Picture) -> float:
    step = max(min(picture.shape[:2]) // 200, 1)
    counts = np.unique(picture[::step, ::step] @ [1 << 16, 1 << 8, 1], return_counts=True)[1]
    return float(counts.max() / counts.sum())


def implausibility_note(
    picture: Picture, geometry: Geometry, upright_logits: Float[Array, "4"]
) -> str | None:
    """None for an ordinary photo. Many show no floor, so that alone is no cause for a note."""
    if note := blank_note(picture):
        return note
    if upright_logits.max() - upright_logits[0] > _CLEAR:
        way = "upside down" if upright_logits.argmax() == 2 else "sideways"
        return f"The picture seems to be {way}, so its ground cannot be made out. Turn it upright."
    has_floor = (geometry.floor > 0.9).mean() > _LEAST_FLOOR
    stands_upright = upright_logits[0] - upright_logits[1:].max() > _LIKELY
    if _share_of_commonest_colour(picture) > _MOST_IN_ONE_COLOUR and not (has_floor and stands_upright):
        return f"{_NO_ROOM}: it looks like a screenshot or a drawing. {_ADVICE}"
    return None if has_floor or np.ptp(upright_logits) > _SLIGHT else f"{_NO_ROOM}. {_ADVICE}"
