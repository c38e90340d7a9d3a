"""Finds how each picture is turned, and the lens, from features that the pictures share.

OpenCV's own estimator gives each picture a focal length of its own, and takes any homography for a turn.
Here there is one lens, and a pair counts only if a turn explains its matches.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import least_squares
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.stitching.views import View
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.panorama import Picture

# Lengths in a picture are in half diagonals, from its centre, with y up.
_HALF_DIAGONAL_PIXELS = 480
_USUAL_FOCAL, _FOCALS = 1.25, np.geomspace(0.5, 3.3, 48)
_MOST_FEATURES, _FEWEST_MATCHES, _MATCHES_FITTED = 1500, 10, 40
_NOISE, _MOST_PARALLAX = 0.01, 0.02

Points = Float[Array, "points 2"]


class Registration(NamedTuple):
    views: dict[int, View]  # by the picture's index, for the largest group that overlaps
    camera_moved: bool  # pictures that are left out do overlap, but from another place


class _Pair(NamedTuple):
    first: int
    second: int
    points: Float[Array, "2 matches 2"]

    def rays(self, focals: Float[Array, " pictures"]) -> Float[Array, "2 matches 3"]:
        depths = np.broadcast_to(-focals[[self.first, self.second], None], self.points.shape[:2])
        return rot.unit(np.dstack([self.points, depths]))

    def turn(self, focals: Float[Array, " pictures"]) -> tuple[Float[Array, "3 3"], float]:
        """R_first_second, and how far it leaves the median match from its place."""
        first, second = self.rays(focals)
        u, _, vt = np.linalg.svd(first.T @ second)
        R = u * [1, 1, np.linalg.det(u @ vt)] @ vt
        return R, float(np.median(np.linalg.norm(first - second @ R.T, axis=1)) * focals[self.first])


def _features(picture: Picture) -> tuple[Points, Float[Array, "points 128"]]:
    """RootSIFT, with the contrast raised, since much of a room is plain."""
    zoom = 2 * _HALF_DIAGONAL_PIXELS / np.hypot(*picture.shape[:2])
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, zoom, zoom, cv2.INTER_AREA)
    sift = cv2.SIFT.create(_MOST_FEATURES, contrastThreshold=0.01)
    found, descriptors = sift.detectAndCompute(cv2.createCLAHE(2.0, (4, 4)).apply(grey), None)
    if not found:
        return np.zeros((0, 2)), np.zeros((0, 128), np.float32)
    pixels = np.array([point.pt for point in found]) + 0.5 - np.array(grey.shape[::-1]) / 2
    return pixels * [1, -1] / _HALF_DIAGONAL_PIXELS, rot.unit(np.sqrt(descriptors))


def _matches(first: tuple[Points, Array], second: tuple[Points, Array]) -> Float[Array, "2 matches 2"] | None:
    """Those that one homography explains, if they are more than chance gives (Brown and Lowe's test)."""
    if min(len(first[0]), len(second[0])) < _FEWEST_MATCHES:
        return None
    likeness, rows = first[1] @ second[1].T, np.arange(len(first[0]))
    nearest = likeness.argmax(1)
    best = likeness[rows, nearest]
    is_mutual = best >= likeness.max(0)[nearest]
    likeness[rows, nearest] = 0
    is_clear = is_mutual & (1 - best < 0.8**2 * (1 - likeness.max(1)))
    points = np.stack([first[0][is_clear], second[0][nearest[is_clear]]])
    points = points[:, np.unique(points[0], axis=0, return_index=True)[1]]  # SIFT repeats a point
    if points.shape[1] < _FEWEST_MATCHES:
        return None
    H, is_inlier = cv2.findHomography(points[0], points[1], cv2.RANSAC, _NOISE)
    if H is None or is_inlier.sum() < max(_FEWEST_MATCHES, 6 + 0.22 * len(is_inlier)):
        return None
    inliers = points[:, is_inlier[:, 0] > 0]
    return inliers[:, :: inliers.shape[1] // _MATCHES_FITTED + 1]


def _likeliest_focal(pairs: Sequence[_Pair], count: int) -> float:
    def cost(focal: float) -> float:
        misfits = np.array([pair.turn(np.full(count, focal))[1] for pair in pairs])
        return np.log(misfits + 0.1 * _NOISE).sum() + 0.5 * np.log(focal / _USUAL_FOCAL) ** 2

    return float(min(_FOCALS, key=cost))


def _links(pairs: Sequence[_Pair], count: int) -> Float[Array, "count count"]:
    """The wider a pair's matches are spread, the shorter its link. Zero is no link."""
    links = np.zeros((count, count))
    for pair in pairs:
        links[pair.first, pair.second] = 1 / (pair.points.shape[1] * pair.points[0].std(0).prod() + 1e-6)
    return links


def _largest_group(pairs: Sequence[_Pair], count: int) -> Int[Array, " members"]:
    groups = connected_components(_links(pairs, count), directed=False)[1]
    return np.flatnonzero(groups == np.bincount(groups).argmax())


def _chained(pairs: Sequence[_Pair], focals: Float[Array, " pictures"], root: int) -> Array:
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
    pairs: Sequence[_Pair], Rs: Float[Array, "pictures 3 3"], focals: Float[Array, " pictures"], pull: float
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

    found = least_squares(residuals, np.zeros(1 + 3 * len(Rs)), loss="soft_l1", f_scale=_NOISE, max_nfev=15)
    return unpacked(found.x)


def registered(pictures: Sequence[Picture], lenses: Sequence[Lens | None]) -> Registration:
    """Unless every lens is known, the pictures are taken to share one, which is estimated."""
    count, features = len(pictures), [_features(picture) for picture in pictures]
    overlaps = [
        _Pair(first, second, points)
        for first, second in combinations(range(count), 2)
        if (points := _matches(features[first], features[second])) is not None
    ]
    known = [1 / np.hypot(lens.tan_x, lens.tan_y) for lens in lenses if lens]
    focals = np.array(known) if len(known) == count else np.full(count, _likeliest_focal(overlaps, count))
    pairs = [pair for pair in overlaps if pair.turn(focals)[1] < _MOST_PARALLAX]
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

    def view(index: int) -> View:
        sides = np.array(pictures[index].shape[1::-1])
        return View(pictures[index], Lens(*(sides / np.hypot(*sides) / focals[index]).tolist()), Rs[index])

    views = {index: view(index) for index in group.tolist()}
    return Registration(views, len(_largest_group(overlaps, count)) > len(group))
