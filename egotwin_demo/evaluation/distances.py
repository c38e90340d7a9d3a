"""Distances between sets of feature vectors."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

from egotwin_demo.arrays import Array
from egotwin_demo.evaluation.report import Figure, bootstrapped

Vectors = Float[Array, "rows width"]
_POOL, _TOP, _POOLS = 32, 3, 50


def frechet(a: Vectors, b: Vectors) -> float:
    """The trace of the root comes from the samples' cross products, so wide features cost little."""
    x, y = ((rows - rows.mean(0)) / (len(rows) - 1) ** 0.5 for rows in (a, b))
    if x.shape[1] < min(len(x), len(y)):
        x, y = np.linalg.qr(x, "r"), np.linalg.qr(y, "r")
    shared = np.linalg.svd(x @ y.T, compute_uv=False).sum()
    return float(((a.mean(0) - b.mean(0)) ** 2).sum() + (x**2).sum() + (y**2).sum() - 2 * shared)


def frechet_figure(
    takes: Float[Array, "takes *each width"], reference: Float[Array, "others *each width"]
) -> Figure:
    """The interval is over takes, with the reference held fixed."""
    width = takes.shape[-1]
    return bootstrapped(
        lambda rows: frechet(takes[rows].reshape(-1, width), reference.reshape(-1, width)), len(takes)
    )


def retrieved(motions: Vectors, texts: Vectors) -> Float[Array, " rows"]:
    """How often each motion's own text is among the 3 nearest of 32: its own, and 31 of the others'."""
    distances, rng = cdist(motions, texts), np.random.default_rng(0)
    shares = []
    for row, to_texts in enumerate(distances):
        others = np.delete(to_texts, row)
        rivals = rng.permuted(np.tile(others, (_POOLS, 1)), axis=1)[:, : _POOL - 1]
        shares.append(((rivals < to_texts[row]).sum(1) < _TOP).mean())
    return np.array(shares)


def spread(vectors: Vectors) -> Float[Array, " rows"]:
    """Each vector's mean distance to the others."""
    return cdist(vectors, vectors).sum(1) / (len(vectors) - 1)
