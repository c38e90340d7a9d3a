"""A camera's path from its pictures alone: bundle adjustment over features with inverse depths.

Inverse depth keeps a camera that only turns, as a head often does, from being a special case.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import spsolve

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.tracking.feature_tracks import Sightings
from egotwin_demo.tracking.two_views import NOISE, USUAL_INVERSE_DEPTH, steps_along

_INVERSE_DEPTH_SPREAD = 0.5
_USUAL_CHANGE_OF_STEP_M = 0.05
_LENS_SPREAD = 0.03
_ITERATIONS = 16


class Odometry:
    """Each feature lies on its ray in the frame that first saw it, its anchor."""

    def __init__(self, sightings: Sequence[Sightings]) -> None:
        self.sightings = sightings
        frames = np.repeat(np.arange(len(sightings)), [len(seen.ids) for seen in sightings])
        ids, rays = (np.concatenate(column) for column in zip(*sightings, strict=True))
        first = np.unique(ids, return_index=True)[1]
        self.anchors, self.anchor_rays = frames[first], rays[first]
        later = frames > self.anchors[ids]
        self.frames, self.ids, self.seen = frames[later], ids[later], rays[later, :2]
        self.inverse_depth, self.zoom = np.full(len(first), USUAL_INVERSE_DEPTH), 1.0
        self.certainty = np.zeros(len(first))  # of each inverse depth, as one over its variance

        steps = steps_along(sightings)
        self.lost = np.array([step is None for step in steps])
        cameras = [np.eye(4)]
        for before, step in pairwise([None, *steps]):  # where tracking fails, it coasts for a frame
            cameras.append(cameras[-1] @ next(T for T in (step, before, np.eye(4)) if T is not None))
        self.Rs_world_camera, self.centres = np.array(cameras)[:, :3, :3], np.array(cameras)[:, :3, 3]

    def adjust(self, free_lens: bool = False, on_step: Callable[[], None] = lambda: None) -> None:
        """With `free_lens`, `zoom` becomes the factor that corrects the lens's tangents."""
        for iteration in range(_ITERATIONS if len(self.ids) else 0):
            self._improve(iteration >= 2, free_lens and iteration >= 4)
            on_step()

    @property
    def Ts_first_camera(self) -> Float[Array, "frames 4 4"]:
        """Lengths are right up to a factor that drifts slowly."""
        cameras = rot.rigid(self.Rs_world_camera, self.centres)
        return np.linalg.inv(cameras[0]) @ cameras

    def depths(self, frame: int) -> Float[Array, " features"]:
        """Of the features seen in a frame; NaN where the camera moved too little to show their parallax."""
        ids = self.sightings[frame].ids
        inverse_depth, baseline = (
            self.inverse_depth[ids],
            self.centres[self.anchors[ids]] - self.centres[frame],
        )
        ahead = (
            -(self._world_rays(ids) + inverse_depth[:, None] * baseline) @ self.Rs_world_camera[frame][:, 2]
        )
        return ahead / np.where(
            (self.certainty[ids] * inverse_depth**2 > 25) & (ahead > 0), inverse_depth, np.nan
        )

    def _world_rays(self, ids: Array) -> Float[Array, "features 3"]:
        return rot.apply(
            self.Rs_world_camera[self.anchors[ids]], self.anchor_rays[ids] * [self.zoom, self.zoom, 1]
        )

    def _linearised(self) -> tuple[Array, Array, Array]:
        """Weighted errors, and their derivatives by the two cameras and the zoom, and by inverse depth."""
        anchors, inverse_depth = self.anchors[self.ids], self.inverse_depth[self.ids, None]
        ray, baseline = self._world_rays(self.ids), self.centres[anchors] - self.centres[self.frames]
        towards, Rs_camera_world = ray + inverse_depth * baseline, self.Rs_world_camera[self.frames].mT
        point = rot.apply(Rs_camera_world, towards)
        depth = np.maximum(-point[:, 2:], 0.05)
        projected = point[:, :2] / depth
        errors = (projected / self.zoom - self.seen) / NOISE
        weights = 1 / np.sqrt(1 + (errors**2).sum(1, keepdims=True))  # Cauchy, so that hands count little
        slope = Rs_camera_world[:, :2] + projected[..., None] * Rs_camera_world[:, 2:]
        slope = slope * (weights / depth / NOISE / self.zoom)[..., None]
        shift = slope * inverse_depth[..., None]
        by_zoom = (
            rot.apply(slope, ray + self.Rs_world_camera[anchors][..., 2])
            - projected * weights / NOISE / self.zoom
        )
        by_cameras = [
            np.cross(slope, towards[:, None]),
            -shift,
            np.cross(ray[:, None], slope),
            shift,
            by_zoom[..., None],
        ]
        return errors * weights, np.concatenate(by_cameras, axis=-1), rot.apply(slope, baseline)

    def _unsteadiness(self) -> tuple[sparse.csr_array, Array]:
        """Derivatives and errors of a steady pace, which carries the path across poorly seen frames."""
        count = len(self.centres)
        bends = (
            sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(count - 2, count))
            / _USUAL_CHANGE_OF_STEP_M
        )
        slopes = sparse.kron(bends, np.eye(6)[3:], "csr")
        slopes.resize(slopes.shape[0], 6 * count + 1)
        return slopes, (bends @ self.centres).ravel()

    def _improve(self, cameras_too: bool, free_lens: bool) -> None:
        """One Gauss-Newton step."""
        errors, by_cameras, by_inverse_depth = self._linearised()
        size, lines, own = 6 * len(self.centres) + 1, np.arange(errors.size), self.ids.repeat(2)
        K = sparse.csr_array((by_inverse_depth.ravel(), (lines, own)), (len(lines), len(self.inverse_depth)))
        self.certainty = K.power(2).sum(0)
        hessian_diagonal = self.certainty + _INVERSE_DEPTH_SPREAD**-2
        pull = K.T @ errors.ravel() + (self.inverse_depth - USUAL_INVERSE_DEPTH) / _INVERSE_DEPTH_SPREAD**2
        if cameras_too:
            by_cameras[..., -1] *= free_lens
            cameras = np.stack([self.frames, self.anchors[self.ids]], axis=1)
            columns = (6 * cameras[..., None] + np.arange(6)).reshape(-1, 12)
            columns = np.pad(columns, ((0, 0), (0, 1)), constant_values=size - 1).repeat(2, axis=0)
            J = sparse.csr_array(
                (by_cameras.ravel(), columns.ravel(), 13 * np.arange(len(lines) + 1)), (len(lines), size)
            )
            P, prior_errors = self._unsteadiness()
            # Each inverse depth touches only its own sightings, so they are eliminated first.
            coupling = J.T @ K
            damping = np.append(np.full(size - 1, 10.0), _LENS_SPREAD**-2)
            hessian = (
                J.T @ J - coupling / hessian_diagonal @ coupling.T + P.T @ P + sparse.diags_array(damping)
            )
            gradient = J.T @ errors.ravel() - coupling @ (pull / hessian_diagonal) + P.T @ prior_errors
            gradient[-1] += np.log(self.zoom) / _LENS_SPREAD**2
            step = -spsolve(hessian.tocsc(), gradient, "NATURAL")
            pull, moves = pull + coupling.T @ step, step[:-1].reshape(-1, 6)
            self.Rs_world_camera = rot.from_rotvec(moves[:, :3]) @ self.Rs_world_camera
            self.centres, self.zoom = (
                self.centres + moves[:, 3:],
                self.zoom * float(np.exp(step[-1].clip(-0.1, 0.1))),
            )
        self.inverse_depth = (self.inverse_depth - pull / hessian_diagonal).clip(0, 5)
