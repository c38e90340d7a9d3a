"""A picture divided into labelled surfaces and pieces, each pixel with a guess at its piece's box."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.scene.labels import SHELL, Label

_SEEDS, _BANDWIDTH, _FEWEST_SEEDS = 1500, 0.8, 3
_UNLIKE_LABELS = 0.6  # how far apart two labels put pixels, beside their embeddings


class Parsed(NamedTuple):
    """`pieces` is 0 on the bare room. `votes` are `Parsing.boxes`."""

    labels: Int[Array, "rows columns"]
    pieces: Int[Array, "rows columns"]
    votes: Float[Array, "rows columns 11"]
    normals: Float[Array, "rows columns 3"]  # in the camera's frame
    camera_height_m: float


def turned(votes: Float[Array, "*batch 11"], yaw: float) -> Float[Array, "*batch 11"]:
    """The votes for the same boxes, once they are turned about the vertical."""
    result = votes.copy()
    for first, times in ((0, -1), (5, 2), (7, 4), (9, 1)):
        pair = (votes[..., first] + 1j * votes[..., first + 1]) * np.exp(1j * times * yaw)
        result[..., first], result[..., first + 1] = pair.real, pair.imag
    return result


def level_yaw(R_world_camera: Float[Array, "3 3"]) -> float:
    """The turn from the levelled camera's frame, which votes are in, to the world's."""
    return float(rot.heading(R_world_camera @ rot.between(R_world_camera[1], UP).T))


def mirrored(votes: Float[Array, "*batch 11"]) -> Float[Array, "*batch 11"]:
    return votes * np.array([-1, 1, 1, 1, 1, 1, -1, 1, -1, 1, -1], votes.dtype)


def _squared_distances(a: Float[Array, "n width"], b: Float[Array, "m width"]) -> Float[Array, "n m"]:
    return (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T


def divided(
    chances: Float[Array, "rows columns labels"], embeddings: Float[Array, "rows columns width"]
) -> tuple[Int[Array, "rows columns"], Int[Array, "rows columns"]]:
    """Labels and pieces, by mean shift on the embeddings. All of a piece gets its likeliest label."""
    labels, pieces = chances.argmax(-1), np.zeros(chances.shape[:2], int)
    inside = ~np.isin(labels, SHELL)
    features = np.hstack([embeddings[inside], _UNLIKE_LABELS * chances[inside]])
    seeds = features[np.random.default_rng(0).permutation(len(features))[:_SEEDS]]
    near, left, centres = _squared_distances(seeds, seeds) < _BANDWIDTH**2, np.ones(len(seeds), bool), []
    while left.any() and (counts := (near @ left.astype(np.float32)) * left).max() >= _FEWEST_SEEDS:
        members = first = near[counts.argmax()] & left
        for _ in range(3):
            centre = seeds[members].mean(0)
            members = left & (_squared_distances(seeds, centre[None])[:, 0] < _BANDWIDTH**2) | first & members
        left &= ~first & (_squared_distances(seeds, centre[None])[:, 0] > 1)
        centres.append(centre)
    if centres:
        pieces[inside] = 1 + _squared_distances(features, np.array(centres)).argmin(1)
    for number in np.unique(pieces[pieces > 0]):
        total = chances[pieces == number].sum(0)
        total[list(SHELL)] = 0
        labels[pieces == number] = Label(total.argmax())
    return labels, pieces
