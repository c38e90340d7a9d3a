"""The boxes that a bed, a sofa, a table or a cabinet is made of."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.nouns import Build

_BACK_M, _SOFA_BACK_M, _ARM_M, _ARM_RISE_M = 0.07, 0.26, 0.16, 0.17
_SLAB_M, _LEG_M, _APRON_M = 0.035, 0.055, 0.07


def parts_of(build: Build, corners: Float[Array, "2 3"], level_m: float) -> Float[Array, "parts 2 3"]:
    """Within `corners`, with the front at +Z. The first part is the body."""
    (x0, y0, z0), (x1, y1, z1) = corners
    if build.form == "backed":
        return np.array([[(x0, y0, z0 + _BACK_M), (x1, level_m, z1)], [(x0, y0, z0), (x1, y1, z0 + _BACK_M)]])
    if build.form == "sofa":
        arm_m = level_m + _ARM_RISE_M
        return np.array(
            [
                [(x0 + _ARM_M / 2, y0, z0 + 0.05), (x1 - _ARM_M / 2, level_m, z1)],
                [(x0 + 0.03, y0, z0), (x1 - 0.03, y1, z0 + _SOFA_BACK_M)],
                [(x0, y0, z0 + 0.02), (x0 + _ARM_M, arm_m, z1 - 0.02)],
                [(x1 - _ARM_M, y0, z0 + 0.02), (x1, arm_m, z1 - 0.02)],
            ]
        )
    return corners[None]


def solid_boxes(build: Build, box: Box, level_m: float, is_open_below: bool) -> list[Box]:
    if not is_open_below:
        parts = parts_of(build, np.array([box.low, box.high]), level_m)
        return [
            replace(box, low=low, high=high, radius_m=min(build.radius_m, (high - low).min() / 2.2))
            for low, high in parts
        ]
    (x0, _, z0), (x1, _, z1), under_m = (
        box.low + _LEG_M,
        box.high - [_LEG_M, 0, _LEG_M],
        box.high[1] - _SLAB_M,
    )
    legs = [
        ((x, 0, z), (x + _LEG_M, under_m, z + _LEG_M)) for x in (x0, x1 - _LEG_M) for z in (z0, z1 - _LEG_M)
    ]
    apron = (x0 + 0.01, under_m - _APRON_M, z0 + 0.01), (x1 - 0.01, under_m, z1 - 0.01)
    parts = [((box.low[0], under_m, box.low[2]), box.high), apron, *legs]
    return [replace(box, low=np.array(low), high=np.array(high)) for low, high in parts]
