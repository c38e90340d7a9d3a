"""From the network's estimate to a motion in the world, and to where the camera saw it."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.special import expit

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps, follow_feet, kept_above_floor, landed, plant_feet
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import CONTACT_JOINTS, JOINT_NAMES
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.capture.gravity_view import headings, levelled
from egotwin_demo.capture.keypoints import keypoints_of
from egotwin_demo.capture.network import CaptureNetwork, Estimate
from egotwin_demo.capture.observation import Observation

_TREMOR_FRAMES = 0.7
_GRAVITY_FRAMES = 24
_DRIFT_M = 0.4
_SURELY_STILL = 3  # a logit
_OWN_TILT = 0.7
_TRUST_IN_BALANCE = 5
_HEEL_AND_TOE = np.array([0.6, 0.4, 0.6, 0.4])
# A body's mass, gathered at its joints.
_MASSES = {
    "Pelvis": 14,
    "L3": 13,
    "T8": 17,
    "Head": 8,
    "UpperArm": 2.5,
    "ForeArm": 2.2,
    "Hand": 1.3,
    "UpperLeg": 7.5,
    "LowerLeg": 7,
    "Foot": 3.5,
}
_MASS_SHARES = np.array(
    [_MASSES.get(name.removeprefix("Left").removeprefix("Right"), 0) / 100 for name in JOINT_NAMES]
)


class Recovered(NamedTuple):
    motion: Motion
    in_camera: Motion  # each pose in that frame's camera


class Switches(NamedTuple):
    """For the paper's ablations."""

    gravity_view: bool = True
    post_processing: bool = True


ALL_ON = Switches()


@torch.no_grad()
def _estimated(network: CaptureNetwork, observation: Observation) -> dict[str, Array]:
    device = network.proj_out.weight.device
    estimate: Estimate = network(
        {name: torch.from_numpy(v)[None].to(device) for name, v in observation.inputs().items()}
    )
    return {
        name: smoothed_keeping_ends(values[0].cpu().double().numpy(), _TREMOR_FRAMES)
        for name, values in estimate._asdict().items()
    }


def _placed(pose: Motion, observation: Observation) -> Motion:
    """Moves each pose so that its keypoints lie nearest to the rays on which they were seen."""
    rays, points = rot.unit(observation.rays), keypoints_of(pose.positions, pose.Rs_world_joint)
    across = (np.eye(3) - rays[..., None] * rays[..., None, :]) * (observation.visibility + 0.01)[
        ..., None, None
    ]
    return pose.shifted(
        -np.linalg.solve(across.sum(1) + 1e-9 * np.eye(3), (across @ points[..., None]).sum(1))[..., 0]
    )


def _balance(
    pose: Motion, estimate: dict[str, Array]
) -> tuple[Float[Array, "frames 3"], Float[Array, " frames"]]:
    """Whoever stands at rest has their weight over their feet. That up, and how far each frame is such."""
    down = expit(estimate["stationary"]) * _HEEL_AND_TOE
    support = (pose.positions[:, CONTACT_JOINTS] * down[..., None]).sum(1) / down.sum(1, keepdims=True)
    speed = ndimage.maximum_filter1d(np.linalg.norm(estimate["velocity_m_s"], axis=1), 7)
    at_rest = (
        rot.ease(down.sum(1)) * rot.ease((estimate["height_m"] - 0.8) / 0.07) * rot.ease(1.5 - speed / 0.4)
    )
    return rot.unit(_MASS_SHARES @ pose.positions - support), at_rest


def _without_drift(
    motion: Motion, seen_at: Float[Array, "frames 3"], shown: Bool[Array, " frames"]
) -> Motion:
    """Draws the path to where a fixed camera saw it, by distance walked, so that standing never slides."""
    smooth = ndimage.gaussian_filter1d(motion.pelvis[:, ::2], 6, axis=0, mode="nearest")
    walked = np.append(
        0, (np.linalg.norm(np.diff(smooth, axis=0), axis=1) - 0.1 / MOTION_FPS).clip(0).cumsum()
    )
    bins = (walked / 0.05).astype(int)
    gaps = np.column_stack([(seen_at - motion.pelvis) * [1, 0, 1], np.ones(len(bins))]) * (
        shown[:, None] + 1e-6
    )
    sums = np.array([np.bincount(bins, column / np.bincount(bins)[bins]) for column in gaps.T])
    sums = ndimage.gaussian_filter1d(sums, _DRIFT_M / 0.05, mode="reflect")
    return motion.shifted(
        np.column_stack(
            [np.interp(walked / 0.05 - 0.5, np.arange(sums.shape[1]), row) for row in sums[:3] / sums[3]]
        )
    )


def _on_the_floor(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Motion:
    down = np.flatnonzero(contacts.any(1))
    if not len(down):
        return motion
    gaps = np.interp(np.arange(len(motion)), down, floor_gaps(motion).min(1)[down])
    return motion.shifted(np.outer(-ndimage.gaussian_filter1d(gaps, 2, mode="nearest"), [0, 1, 0]))


def recover(
    network: CaptureNetwork, observation: Observation, camera_stays_put: bool, switches: Switches = ALL_ON
) -> Recovered:
    """The motion starts over the origin, facing +Z."""
    estimate, Rs_first_view = _estimated(network, observation), observation.Rs_first_view
    origin = np.zeros((len(Rs_first_view), 3))
    # The two heads err differently, so their mean is better than either.
    from_local = Motion(
        origin, rot.from_6d(np.concatenate([estimate["view_pose"][:, :1], estimate["local_pose"]], axis=1))
    )
    in_view = Motion.from_world(
        origin, rot.from_6d(2 * estimate["view_pose"] + rot.to_6d(from_local.Rs_world_joint))
    )
    Rs_view_pelvis, Rs_gravity_pelvis = in_view.Rs_parent_joint[:, 0], rot.from_6d(estimate["gravity_view"])
    in_camera = _placed(_turned(in_view, observation.Rs_camera_view @ Rs_view_pelvis), observation)

    ups = rot.apply(Rs_first_view @ Rs_view_pelvis, Rs_gravity_pelvis[:, 1])
    # Gravity stays put, so each frame's guess is checked against its neighbours', and against balance.
    balanced, at_rest = _balance(in_view, estimate)
    balanced = _TRUST_IN_BALANCE * at_rest[:, None] * rot.apply(Rs_first_view, balanced)
    own_up, up_in_view = (
        rot.apply(Rs_first_view.mT, ndimage.gaussian_filter1d(votes, _GRAVITY_FRAMES, axis=0))
        for votes in (ups, ups + balanced)
    )
    Rs_world_view = headings(up_in_view, Rs_first_view) @ levelled(up_in_view)
    each_frames = levelled(own_up).mT @ Rs_gravity_pelvis
    Rs_world_pelvis = Rs_world_view @ rot.slerp(Rs_view_pelvis, each_frames, _OWN_TILT)
    if not switches.gravity_view:
        Rs_world_view = levelled(Rs_first_view[0].T @ ups[0]) @ Rs_first_view[0].T @ Rs_first_view
        Rs_world_pelvis = Rs_world_view @ Rs_view_pelvis

    steps = rot.apply(Rs_world_pelvis, estimate["velocity_m_s"]) / MOTION_FPS
    path = np.cumsum(steps, axis=0) - steps / 2
    if switches.gravity_view:
        path[:, 1] = estimate["height_m"]
    motion = _turned(in_view, Rs_world_pelvis).shifted(path)
    if switches.post_processing:
        contacts = estimate["stationary"] > 0
        # Seen end on, a stride comes out short, so only feet that are surely still may hold the body back.
        motion = follow_feet(_on_the_floor(motion, contacts), estimate["stationary"] > _SURELY_STILL)
        if camera_stays_put:
            seen_at = rot.apply(Rs_world_view @ observation.Rs_camera_view.mT, in_camera.pelvis)
            motion = _without_drift(motion, seen_at, observation.visibility.mean(1) > 0.5)
        motion = kept_above_floor(landed(plant_feet(motion, contacts)))
    return Recovered(motion.transformed(np.linalg.inv(start_frame(motion))), in_camera)


def _turned(pose: Motion, Rs_new_pelvis: Float[Array, "frames 3 3"]) -> Motion:
    return Motion(pose.pelvis, np.concatenate([Rs_new_pelvis[:, None], pose.Rs_parent_joint[:, 1:]], axis=1))
