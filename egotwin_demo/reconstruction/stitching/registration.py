"""Finds how each picture is turned, and the lens, from features that the pictures share.

OpenCV's own estimator gives each picture a focal length of its own, and takes any homography for a turn.
Here there is one lens, and a pair counts only if a turn explains its matches.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import least_squares
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.stitching.matching import (
    NOISE,
    Pair,
    features_of,
    lens_of,
    looks_alike,
    matched,
    on_one_homography,
    on_one_turn,
)
from egotwin_demo.reconstruction.stitching.views import View
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.panorama import Picture

_USUAL_FOCAL, _FOCALS = 1.25, np.geomspace(0.5, 3.3, 48)  # in half diagonals
_MATCHES_FITTED = 40
_NEIGHBOURS = 3


class Registration(NamedTuple):
    views: dict[int, View]  # by the picture's index, for the largest group that overlaps
    camera_moved: bool  # pictures that are left out do overlap, but from another place


def _likeliest_focal(pairs: Sequence[Pair], count: int) -> float:
    def cost(focal: float) -> float:
        misfits = np.array([pair.turn(np.full(count, focal))[1] for pair in pairs])
        return np.log(misfits + 0.1 * NOISE).sum() + 0.5 * np.log(focal / _USUAL_FOCAL) ** 2

    return float(min(_FOCALS, key=cost))


def _links(pairs: Sequence[Pair], count: int) -> Float[Array, "count count"]:
    """The wider a pair's matches are spread, the shorter its link. Zero is no link."""
    links = np.zeros((count, count))
    for pair in pairs:
        links[pair.first, pair.second] = 1 / (pair.points.shape[1] * pair.points[0].std(0).prod() + 1e-6)
    return links


def _largest_group(pairs: Sequence[Pair], count: int) -> Int[Array, " members"]:
    groups = connected_components(_links(pairs, count), directed=False)[1]
    return np.flatnonzero(groups == np.bincount(groups).argmax())


def _chained(pairs: Sequence[Pair], focals: Float[Array, " pictures"], root: int) -> Array:
    """Each picture's rotation, along the surest pairs."""
    turns = {(pair.first, pair.second): pair.turn(focals)[0] for pair in pairs}
    turns |= {(second, first): R.T for (first, second), R in turns.items()}
    tree = minimum_spanning_tree(_links(pairs, len(focals)))
    order, parents = breadth_first_order(tree, root, directed=False)
    Rs = np.tile(np.eye(3), (len(focals), 1, 1))
    for index in order[1:]:
        Rs[index] = Rs[parents[index]] @ turns[parents[index], index]
    return Rs


def _adjusted(
    pairs: Sequence[Pair], Rs: Float[Array, "pictures 3 3"], focals: Float[Array, " pictures"], pull: float
) -> tuple[Array, Array]:
    """Bundle adjustment of the rotations, and of one factor on `focals` that `pull` holds near 1."""
    points = np.concatenate([pair.points for pair in pairs], axis=1)
    owners = np.repeat([pair[:2] for pair in pairs], [pair.points.shape[1] for pair in pairs], axis=0).T

    def unpacked(values: Array) -> tuple[Array, Array]:
        return rot.from_rotvec(values[1:].reshape(-1, 3)) @ Rs, focals * np.exp(values[0])

    def residuals(values: Array) -> Array:
        new_Rs, new_focals = unpacked(values)
        first, second = rot.apply(new_Rs[owners], rot.unit(np.dstack([points, -new_focals[owners]])))
        gaps = (first - second) * new_focals[owners[0], None]
        return np.concatenate([gaps.ravel(), pull * values[:1], 1e-4 * values[1:]])

    found = least_squares(residuals, np.zeros(1 + 3 * len(Rs)), loss="soft_l1", f_scale=NOISE, max_nfev=15)
    return unpacked(found.x)


def _thinned(pair: Pair) -> Pair:
    return pair.only(slice(None, None, pair.points.shape[1] // _MATCHES_FITTED + 1))


def registered(
    pictures: Sequence[Picture], lenses: Sequence[Lens | None], in_order: bool = False
) -> Registration:
    """Unless every lens is known, the pictures are taken to share one, which is estimated.

    Pictures that are `in_order` are matched only to their neighbours and, to close a loop, to the first.
    """
    count, features = len(pictures), [features_of(picture) for picture in pictures]
    candidates = [
        pair
        for first, second in combinations(range(count), 2)
        if not in_order or first == 0 or second - first <= _NEIGHBOURS
        if (pair := Pair(first, second, matched(features[first], features[second])))
    ]
    flats = [on_one_homography(pair) for pair in candidates]
    overlaps = [_thinned(flat) for flat in flats if flat]
    known = [1 / np.hypot(lens.tan_x, lens.tan_y) for lens in lenses if lens]
    focals = np.array(known) if len(known) == count else np.full(count, _likeliest_focal(overlaps, count))
    # After a step, a turn still explains some matches, but far fewer than a homography does.
    pairs = [
        _thinned(pair)
        for candidate, flat in zip(candidates, flats, strict=True)
        if (pair := on_one_turn(candidate, focals))
        and pair.points.size > 0.6 * flat.points.size
        and looks_alike(pair, features, focals)
    ]
    group = _largest_group(pairs, count)
    pairs = [pair for pair in pairs if pair.first in group]
    Rs = _chained(pairs, focals, group[0])
    # Two like windows match as one. A loop's drift is far less than the angle between them.
    pairs = [
        pair
        for pair in pairs
        if np.linalg.norm(rot.to_rotvec(Rs[pair.first] @ pair.turn(focals)[0] @ Rs[pair.second].T)) < 0.6
    ]
    if pairs:
        Rs, focals = _adjusted(pairs, Rs, focals, 0.5 if len(known) == count else 0.05)

    views = {i: View(pictures[i], lens_of(pictures[i], focals[i]), Rs[i]) for i in group.tolist()}
    is_step = [
        (pair.first in views) != (pair.second in views) for pair in overlaps if pair.points.shape[1] > 20
    ]
    return Registration(views, any(is_step))
