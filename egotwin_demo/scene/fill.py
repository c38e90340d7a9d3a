"""Continues a picture into the places where it is unknown."""

from functools import cache

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array

Picture = Float[Array, "height width 3"]
_MOST_UNEVEN = 2.6


def fill_smoothly(picture: Picture, weight: Float[Array, "height width"]) -> Picture:
    """Push-pull: what has no weight takes the colour of its surroundings, from ever coarser copies."""
    weight = weight.astype(np.float32)
    return _pull(np.dstack([picture.astype(np.float32) * weight[..., None], weight]))


def _pull(weighted: Float[Array, "height width 4"]) -> Picture:
    weight = weighted[..., 3:]
    own = weighted[..., :3] / np.maximum(weight, 1e-12)
    if max(weighted.shape[:2]) == 1:
        return own
    coarse = cv2.pyrUp(_pull(cv2.pyrDown(weighted)), dstsize=weighted.shape[1::-1])
    return coarse + np.minimum(weight * 1.5, 1) * (own - coarse)


def detail_tile(
    texels: UInt8[Array, "height width 3"],
    coarse: Picture,
    usable: Bool[Array, "rows columns"],
    colour: Float[Array, "3"],
) -> Picture | None:
    """The usable square that is nearest to `colour`, with its lighting divided out so that it averages 1.

    `coarse` and `usable` are the texels on a grid that is a whole number of times smaller.
    """
    reach = cv2.distanceTransform(np.pad(usable, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    half, stride = int(min(0.8 * (reach.max() - 1), 40)), len(texels) // len(coarse)
    if half < 5:
        return None
    # The edge of a rug or a patch of sun would be repeated all over the floor.
    oddness = np.abs(cv2.blur(coarse, (half // 2, half // 2)) - colour).sum(-1)
    cost = np.where(reach > half, cv2.blur(oddness, (2 * half, 2 * half)), np.inf)
    rows, columns = (
        slice((at - half) * stride, (at + half) * stride)
        for at in np.unravel_index(cost.argmin(), cost.shape)
    )
    tile = texels[rows, columns].astype(np.float32) + 8
    detail = tile / cv2.GaussianBlur(tile, (0, 0), half * stride / 4) - 1
    # A pattern is everywhere in its tile. What stands out in one place would be seen to repeat.
    grey = detail.mean(-1, keepdims=True)
    strengths = np.sqrt(cv2.resize(grey**2, (4, 4), interpolation=cv2.INTER_AREA))
    usual = float(np.percentile(strengths, 30))
    if strengths.max() > _MOST_UNEVEN * usual + 0.01:
        return None
    return 1 + (grey + 0.3 * (detail - grey)).clip(-3 * usual, 2.2 * usual)


@cache
def grain(strength: float) -> Picture:
    """Mottling at several scales that averages 1, for surfaces of which nothing was seen."""
    rng = np.random.default_rng(0)
    octaves = [
        cv2.resize(rng.standard_normal((side, side)), (128, 128), interpolation=cv2.INTER_CUBIC)
        for side in (8, 24, 64, 128)
    ]
    return np.repeat(1 + strength * np.mean(octaves, axis=0)[..., None], 3, axis=2).astype(np.float32)
