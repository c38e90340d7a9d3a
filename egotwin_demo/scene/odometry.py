"""A camera's path from its pictures alone: bundle adjustment over features with inverse depths.

Inverse depth keeps a camera that only turns, as a head often does, from being a special case.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.feature_tracks import Sightings

_NOISE = 0.003  # of a sighting, in units of the focal length
_USUAL_NEARNESS = 0.35  # per metre; it alone sets the scale
_NEARNESS_SPREAD = 0.5
_USUAL_CHANGE_OF_STEP_M = 0.05
_MOST_PARALLAX = 0.15  # radians a frame
_FEWEST_FEATURES = 12
_ITERATIONS = 16


class _Bundle:
    """Each feature lies on its ray in the frame that first saw it, its anchor."""

    def __init__(self, sightings: Sequence[Sightings], Ts_world_camera: Float[Array, "frames 4 4"]) -> None:
        frames = np.repeat(np.arange(len(sightings)), [len(seen.ids) for seen in sightings])
        ids, rays = (np.concatenate(column) for column in zip(*sightings, strict=True))
        first = np.unique(ids, return_index=True)[1]
        self.anchors, self.anchor_rays = frames[first], rays[first]
        later = frames > self.anchors[ids]
        self.frames, self.ids, self.seen = frames[later], ids[later], rays[later, :2]
        self.nearness = np.full(len(first), _USUAL_NEARNESS)
        self.Rs_world_camera, self.centres = Ts_world_camera[:, :3, :3], Ts_world_camera[:, :3, 3]
        second_difference = sparse.csr_array(np.diff(np.eye(len(sightings)), 2, axis=0))
        self.bends = sparse.kron(second_difference, np.eye(6)[3:] / _USUAL_CHANGE_OF_STEP_M, "csr")

    def _linearised(self) -> tuple[Array, Array, Array]:
        """Weighted errors, and their derivatives by the two cameras and by the nearness."""
        frames, ids = self.frames, self.ids
        anchors, nearness = self.anchors[ids], self.nearness[ids, None]
        ray = rot.apply(self.Rs_world_camera[anchors], self.anchor_rays[ids])
        baseline = self.centres[anchors] - self.centres[frames]
        towards, Rs_camera_world = ray + nearness * baseline, self.Rs_world_camera[frames].mT
        point = rot.apply(Rs_camera_world, towards)
        depth = np.maximum(-point[:, 2:], 0.05)
        projected = point[:, :2] / depth
        errors = (projected - self.seen) / _NOISE
        weights = 1 / np.sqrt(1 + (errors**2).sum(1, keepdims=True))  # Cauchy, so that hands count little
        slope = (Rs_camera_world[:, :2] + projected[..., None] * Rs_camera_world[:, 2:]) * (
            weights / depth / _NOISE
        )[..., None]
        shift = slope * nearness[..., None]
        by_cameras = [np.cross(slope, towards[:, None]), -shift, np.cross(ray[:, None], slope), shift]
        return errors * weights, np.concatenate(by_cameras, axis=-1), rot.apply(slope, baseline)

    def improve(self, cameras_too: bool) -> None:
        """One Gauss-Newton step. The first camera stays where it is."""
        errors, by_cameras, by_nearness = self._linearised()
        size, lines, own = 6 * len(self.centres), np.arange(errors.size), self.ids.repeat(2)
        K = sparse.csr_array((by_nearness.ravel(), (lines, own)), (len(lines), len(self.nearness)))
        stiffness = K.power(2).sum(0) + _NEARNESS_SPREAD**-2
        pull = K.T @ errors.ravel() + (self.nearness - _USUAL_NEARNESS) / _NEARNESS_SPREAD**2
        if cameras_too:
            cameras = np.stack([self.frames, self.anchors[self.ids]], axis=1)
            columns = (6 * cameras[..., None] + np.arange(6)).repeat(2, axis=0).ravel()
            J = sparse.csr_array((by_cameras.ravel(), (lines.repeat(12), columns)), (len(lines), size))
            # Each nearness touches only its own sightings, so they are eliminated first.
            coupling = J.T @ K
            hessian = (
                J.T @ J
                - coupling / stiffness @ coupling.T
                + self.bends.T @ self.bends
                + 10 * sparse.eye_array(size)
            )
            gradient = J.T @ errors.ravel() - coupling @ (pull / stiffness)
            gradient += self.bends.T @ (self.bends @ np.hstack([0 * self.centres, self.centres]).ravel())
            step = np.append(np.zeros(6), -spsolve(hessian.tocsc()[6:, 6:], gradient[6:]))
            pull = pull + coupling.T @ step
            self.Rs_world_camera = rot.from_rotvec(step.reshape(-1, 6)[:, :3]) @ self.Rs_world_camera
            self.centres = self.centres + step.reshape(-1, 6)[:, 3:]
        self.nearness = (self.nearness - pull / stiffness).clip(0, 5)


def _step(before: Sightings, now: Sightings) -> Float[Array, "4 4"] | None:
    """T_before_now from two frames alone: a turn, and a move too where a turn does not explain them."""
    _, old, new = np.intersect1d(before.ids, now.ids, return_indices=True)
    if len(old) < _FEWEST_FEATURES:
        return None
    first, second, misses = rot.unit(before.rays[old]), rot.unit(now.rays[new]), np.ones(len(old))
    for _ in range(4):
        R_before_now = Rotation.align_vectors(first, second, 1 / (misses + _NOISE))[0].as_matrix()
        misses = np.linalg.norm(first - second @ R_before_now.T, axis=1)
    if np.median(misses) > 0.1:  # false matches
        return None
    to_opencv = np.array([1, -1, -1])
    pair = now.rays[new, :2] * to_opencv[:2], before.rays[old, :2] * to_opencv[:2]
    essential, inliers = cv2.findEssentialMat(*pair, np.eye(3), cv2.USAC_ACCURATE, 0.999, _NOISE / 2)
    if essential is None or np.percentile(misses, 75) < _NOISE / 2:
        return rot.rigid(R_before_now, np.zeros(3))
    _, R, t, _, _ = cv2.recoverPose(essential[:3], *pair, np.eye(3), distanceThresh=1e4, mask=inliers)
    R = R * np.outer(to_opencv, to_opencv)
    parallax = np.median(np.linalg.norm(first - second @ R.T, axis=1))
    if parallax > _MOST_PARALLAX:
        return rot.rigid(R_before_now, np.zeros(3))
    return rot.rigid(R, t.ravel() * to_opencv * parallax / _USUAL_NEARNESS)


def estimate_cameras(sightings: Sequence[Sightings]) -> Float[Array, "frames 4 4"]:
    """T_first_camera, with lengths up to one unknown factor. Where tracking fails, it coasts for a frame."""
    Ts_first_camera, last = [np.eye(4)], np.eye(4)
    for before, now in pairwise(sightings):
        step = _step(before, now)
        Ts_first_camera.append(Ts_first_camera[-1] @ (last if step is None else step))
        last = np.eye(4) if step is None else step
    bundle = _Bundle(sightings, np.array(Ts_first_camera))
    for iteration in range(_ITERATIONS if len(bundle.ids) else 0):
        bundle.improve(cameras_too=iteration >= 2)
    return rot.rigid(bundle.Rs_world_camera, bundle.centres)
