"""The synthetic reaches and seats that the model learns from, and their constraints."""

from random import Random

import numpy as np
import pytest
import torch
from conftest import random_motion
from numpy.testing import assert_allclose

from egotwin_demo.body.constraints import WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.head_centric import PARTS, from_features, to_features
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, HEAD, WRISTS
from egotwin_demo.model.kinematics import end_effectors
from egotwin_demo.training.constraint_loss import constraint_miss
from egotwin_demo.training.constraint_masks import as_planned, random_mask
from egotwin_demo.training.motion_data import reaching, tracks
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.library import build_library
from egotwin_demo.training.motion_data.manipulation import draw_timeline
from egotwin_demo.training.motion_data.windows import draw_manipulation_windows


def standing(poses: int) -> Motion:
    return preset_pose("stand")[np.zeros(poses, int)]


def features_of(motion: Motion) -> torch.Tensor:
    return torch.from_numpy(to_features(motion, np.zeros((len(motion), 4), bool))).float()[None]


@pytest.fixture(scope="module")
def library(cache):
    return build_library(load_clips(cache / "mocap.npz"))


def test_the_differentiable_skeleton_agrees_with_the_decoders(rng):
    features = features_of(random_motion(rng))
    features += 0.02 * torch.randn(features.shape, generator=torch.Generator().manual_seed(0))
    true = Constraints.from_motion(from_features(features[0].double().numpy())[0], Constraints.none(13).mask)
    made = end_effectors(features)
    assert_allclose(made.wrists[0], true.Ts_world_wrist[..., :3, :], atol=1e-4)
    assert_allclose(made.head[0], true.Ts_world_head[:, :3, 3], atol=1e-4)


def test_only_a_constrained_wrist_counts_as_missed():
    true, mask = end_effectors(features_of(standing(81))), torch.from_numpy(Constraints.none(81).mask)[None]
    made = true._replace(wrists=true.wrists.clone())
    made.wrists[:, :, 0, 1, 3] += 0.2
    mask[..., ConstraintKind.RIGHT_WRIST] = True
    assert constraint_miss(made, true, mask).item() == pytest.approx(0, abs=1e-6)
    mask[..., ConstraintKind.LEFT_WRIST] = True
    assert constraint_miss(made, true, mask).item() == pytest.approx(0.2, abs=0.025)


def test_random_masks_hold_every_kind_and_all_that_is_planned():
    torch.manual_seed(0)
    planned, no = (
        torch.zeros(400, 81, len(ConstraintKind), dtype=torch.bool),
        torch.zeros(400, dtype=torch.bool),
    )
    planned[:100, 20:40, ConstraintKind.RIGHT_WRIST] = True
    mask = random_mask(torch.full((400,), 61), no, no, planned)
    assert mask[planned].all() and mask[100:, 9:].any((0, 1)).all() and not mask[:, 61:].any()
    assert 0.4 < (~mask[100:, 9:, : ConstraintKind.POSE].any((1, 2))).float().mean() < 0.8


def test_a_planned_head_keeps_its_pace_and_loses_its_sway():
    torch.manual_seed(0)
    poses = np.arange(81)
    path = np.stack([0.03 * np.sin(poses * np.pi / 5), 0 * poses, 0.07 * poses], axis=1)
    features = features_of(standing(81).shifted(path)).repeat(20, 1, 1)
    heads = as_planned(features, torch.zeros(20, 81, len(ConstraintKind), dtype=torch.bool))
    heads = heads[..., PARTS["head_position"]]
    assert_allclose(heads[..., 2], np.tile(path[:, 2], (20, 1)), atol=1e-4)
    assert 4 < (heads[..., 0].abs().amax(1) < 0.01).sum() < 16


@pytest.mark.parametrize("wrist", [(0.2, 0.15, 0.4), (0.1, 0.8, 0.7), (-0.1, 1.2, 0.4), (0.2, 1.8, 0.25)])
def test_a_reach_arrives_with_the_feet_in_place(wrist):
    wrist, rng, body = np.array(wrist), Random(0), standing(41)
    posture, frames = reaching.posture_for(wrist, "stand", False, rng)[0], reaching.body_frames(body)
    bent = reaching.bent(body, reaching.interpolated({0: np.zeros(3), 16: posture}, 41))
    hold = reaching.Hold(slice(0, 40), [reaching.Keyframe(pose, wrist, np.zeros(3)) for pose in (18, 22)])
    motion = reaching.with_left_hand(bent, frames, hold, rng)
    assert_allclose(motion.positions[20, WRISTS[0]], (frames[20] @ [*wrist, 1])[:3], atol=0.02)
    assert_allclose(motion.positions[:, ANKLES], body.positions[:, ANKLES], atol=0.01)
    assert_allclose(motion.positions[0], body.positions[0], atol=0.02)


def test_the_hand_that_is_marked_as_holding_is_the_one_that_works(library):
    raised = []
    for seed in range(8):
        timeline = draw_timeline(library, 120, Random(seed))
        if (keyed := timeline.keyed & ~timeline.keyed[:, ::-1]).any() and not timeline.holding.all(1).any():
            heights = timeline.motion.positions[:, WRISTS, 1]
            raised.append(np.median(heights[keyed] - heights[keyed[:, ::-1]]))
    assert len(raised) > 3 and np.mean(raised) > 0.1


def test_a_window_cut_from_the_midst_of_a_task_is_always_constrained(library):
    windows = [window for seed in range(3) for window in draw_manipulation_windows(library, Random(seed))]
    assert all(window.constrained.any() for window in windows if window.carried)
    assert sum(window.constrained[:, WRIST_KINDS].any() for window in windows) > 6


def test_a_higher_seat_leaves_the_feet_on_the_floor_and_a_bowed_head_is_raised():
    seated, higher = (
        tracks.to_motion(tracks.lifted(tracks.preset("sit"), np.array([m])))[0] for m in (0, 0.1)
    )
    assert_allclose(higher.positions[:, ANKLES], seated.positions[:, ANKLES], atol=1e-3)
    assert higher.pelvis[0, 1] == pytest.approx(seated.pelvis[0, 1] + 0.1)
    down = reaching.gazing(seated, np.array([[[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]]), 1.0)
    assert -0.51 < reaching.looking_level(down, np.ones(1)).Rs_world_joint[0, HEAD, 1, 2] < -0.4
