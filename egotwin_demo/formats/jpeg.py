"""JPEG for a scene's textures and photo, without chroma subsampling or metadata."""

import io
import weakref

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image

from egotwin_demo.arrays import Array

# By the id of a living array. A scene that is read and written again loses nothing, and is encoded once.
_ENCODED: dict[int, bytes] = {}
_FULL_CHROMA = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def texture_jpeg(picture: UInt8[Array, "height width 3"], quality: int = 92) -> bytes:
    """The picture must not be changed afterwards."""
    if id(picture) not in _ENCODED:
        bgr = cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_RGB2BGR)
        _remember(
            picture,
            cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality, *_FULL_CHROMA))[1].tobytes(),
        )
    return _ENCODED[id(picture)]


def jpeg_pixel_count(jpeg: bytes) -> int:
    """From the header alone."""
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        return image.width * image.height


def decoded_jpeg(jpeg: bytes) -> UInt8[Array, "height width 3"]:
    """Raises ValueError if it is damaged."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags) if jpeg.endswith(b"\xff\xd9") else None
    if picture is None:
        raise ValueError("not a whole JPEG")
    _remember(picture, jpeg)
    return picture


def _remember(picture: Array, jpeg: bytes) -> None:
    _ENCODED[id(picture)] = jpeg
    weakref.finalize(picture, _ENCODED.pop, id(picture), None)
