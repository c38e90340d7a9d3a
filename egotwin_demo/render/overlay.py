"""What is drawn over footage: a captured body, or numbers for the people in it."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.detection import Detection
from egotwin_demo.scene.lighting import Lighting

_LIGHT = Lighting(np.full(3, 1.05), np.full(3, 0.8), np.full(3, 0.45), rot.unit(np.array([0.3, 0.6, 1.0])))
ORANGE = (249, 115, 22)
_FRAMES_PER_JOB = 16
Square = UInt8[Array, "size size 3"]


@on_gl_thread
def _bodies(in_camera: Motion, lens: Lens, size: int) -> UInt8[Array, "frames size size 4"]:
    with canvas() as on:
        body = Wearer(on, in_camera, OUTFIT, _LIGHT, with_head=True)
        clips = np.tile(lens.clip_matrix(), (len(in_camera), 1, 1))
        return on.views(lambda frame, clip: body.draw(frame, clip, shadow=False), clips, size)[0]


def overlaid(frames: Iterable[Square], in_camera: Motion, lens: Lens, size: int) -> Iterator[Square]:
    """`frames` hold the whole picture, padded to a square."""
    square = Lens(max(lens.tan_x, lens.tan_y), max(lens.tan_x, lens.tan_y))
    parts = (
        in_camera[first : first + _FRAMES_PER_JOB] for first in range(0, len(in_camera), _FRAMES_PER_JOB)
    )
    for body, frame in zip(
        (body for part in parts for body in _bodies(part, square, size)), frames, strict=False
    ):
        mixed = cv2.addWeighted(cv2.cvtColor(body, cv2.COLOR_RGBA2RGB), 0.75, frame, 0.25, 0)
        yield cv2.copyTo(mixed, np.ascontiguousarray(body[..., 3]), frame.copy())


def numbered(
    frame: UInt8[Array, "height width 3"], boxes: Iterable[Detection]
) -> UInt8[Array, "height width 3"]:
    picture, unit = frame.copy(), max(frame.shape) / 500
    for number, box in enumerate(boxes, start=1):
        low, high = (np.array([[box.left, box.top], [box.right, box.bottom]]) * picture.shape[1::-1]).astype(
            int
        )
        cv2.rectangle(picture, low, high, ORANGE, round(2 * unit))
        tag = np.maximum(low - [0, round(34 * unit)], 0)  # above the head, where there is room
        cv2.rectangle(picture, tag, tag + round(34 * unit), ORANGE, -1)
        text_at = tag + np.multiply([7, 27], unit).astype(int)
        cv2.putText(picture, str(number), text_at, 0, unit, (255, 255, 255), round(2 * unit))
    return picture
