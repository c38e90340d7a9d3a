"""Smoothing over time."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array


def smoothed_keeping_ends(values: Float[Array, "frames ..."], sigma: float) -> Float[Array, "frames ..."]:
    """Gaussian, with the ends point-mirrored so that the first and last values stay as they are."""
    reach = int(4 * sigma + 0.5)
    margins = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    extended = np.pad(values, margins, mode="reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(extended, sigma, axis=0, radius=reach)[reach:-reach]
