"""The NumPy array type used in shape annotations, and the stretches of a mask."""

from typing import TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray  # noqa: UP040 (jaxtyping cannot subscript a `type` alias)


def runs(mask: Array, at_least: int = 1) -> list[slice]:
    """Where a row of booleans is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [slice(start, stop) for start, stop in edges if stop - start >= at_least]
