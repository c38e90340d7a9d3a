import numpy as np
import pytest
from conftest import random_motion, random_rotations
from numpy.testing import assert_allclose

from egotwin_demo.body import root_centric
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, floor_gaps, kept_above_floor, landed, plant_feet
from egotwin_demo.body.head_centric import PARTS, from_features, start_frame, to_features
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import (
    ANKLES,
    CONTACT_JOINTS,
    HEAD,
    JOINT,
    JOINT_NAMES,
    MIRRORED,
    REST_POSITIONS,
)
from egotwin_demo.body.tremor import without_tremor


def test_joints_are_the_xsens_segments_with_left_at_plus_x():
    assert " ".join(JOINT_NAMES) == (
        "Pelvis L5 L3 T12 T8 Neck Head RightShoulder RightUpperArm RightForeArm RightHand LeftShoulder "
        "LeftUpperArm LeftForeArm LeftHand RightUpperLeg RightLowerLeg RightFoot RightToe LeftUpperLeg "
        "LeftLowerLeg LeftFoot LeftToe"
    )
    assert_allclose(Motion.rest().positions[0], REST_POSITIONS, atol=1e-12)
    assert REST_POSITIONS[JOINT["LeftHand"], 0] > 0.5


def test_rotation_forms_round_trip(rng):
    R = np.concatenate([random_rotations(rng, 50), rot.from_rotvec(1e-7 * rng.normal(size=(5, 3)))])
    assert_allclose(rot.from_6d(rot.to_6d(R)), R, atol=1e-12)
    assert_allclose(rot.from_rotvec(rot.to_rotvec(R)), R, atol=1e-12)


def test_between_turns_one_direction_into_the_other(rng):
    start, end = rot.unit(rng.normal(size=(2, 50, 3)))
    assert_allclose(rot.apply(rot.between(start, end), start), end, atol=1e-12)


def test_heading_survives_looking_straight_down(rng):
    yaw = rng.uniform(-3, 3, 20)
    assert_allclose(rot.heading(rot.about("y", yaw) @ rot.about("x", np.pi / 2)), yaw)


def test_features_have_an_exact_inverse(rng):
    motion, contacts = random_motion(rng), rng.random((13, 4)) < 0.5
    rebuilt, rebuilt_contacts = from_features(to_features(motion, contacts))
    rebuilt = rebuilt.transformed(start_frame(motion))
    assert_allclose(rebuilt.positions, motion.positions, atol=1e-9)
    assert_allclose(rebuilt.Rs_parent_joint, motion.Rs_parent_joint, atol=1e-6)
    assert (rebuilt_contacts == contacts).all()


def test_features_ignore_place_and_heading_but_keep_height(rng):
    motion, contacts = random_motion(rng), np.ones((13, 4), bool)
    elsewhere = motion.transformed(rot.rigid(rot.about("y", rng.uniform(0, 6)), np.array([3, 0, -7.0])))
    features = to_features(motion, contacts)
    assert_allclose(to_features(elsewhere, contacts), features, atol=1e-9)
    assert_allclose(features[:, PARTS["head_position"]][:, 1], motion.positions[:, HEAD, 1])


def test_mirroring_swaps_sides(rng):
    motion = random_motion(rng)
    assert_allclose(motion.mirrored().positions, motion.positions[:, MIRRORED] * [-1, 1, 1], atol=1e-12)


def test_ik_reaches_its_target_with_the_knee_forward(rng):
    straight = Motion.rest(20)
    targets = straight.positions[:, ANKLES] + rng.uniform([-0.1, 0.05, -0.2], [0.1, 0.3, 0.2], (20, 2, 3))
    solved = place_ankles(straight, targets)
    assert_allclose(solved.positions[:, ANKLES], targets, atol=1e-9)
    assert (rot.to_rotvec(solved.Rs_parent_joint[:, JOINT["LeftLowerLeg"]])[:, 0] > 0).all()


def test_planted_feet_neither_slide_nor_sink():
    pose = preset_pose("crouch")
    drift = np.outer(np.linspace(0, 1, 17), [0.08, -0.04, 0])
    sliding = Motion(pose.pelvis + drift, pose.Rs_parent_joint.repeat(17, axis=0))
    planted = plant_feet(sliding, detect_contacts(sliding))
    assert np.ptp(planted.positions[:, CONTACT_JOINTS], axis=0).max() < 1e-6
    assert floor_gaps(planted).min() > -1e-6


def test_easing_starts_exactly_in_the_pose_and_lets_go(rng):
    pose, motion = random_motion(rng, 1), random_motion(rng)
    eased = eased_from(pose, motion)
    assert_allclose(eased.positions[0], pose.positions[0], atol=1e-9)
    assert_allclose(eased.Rs_parent_joint[-1], motion.Rs_parent_joint[-1], atol=1e-9)


def test_a_join_keeps_the_speed_of_what_came_before():
    def gliding(step_m, poses):
        return Motion.rest(poses).shifted(np.outer(np.arange(poses), [0, 0, step_m]))

    before = gliding(0.1, 9)
    steps = np.diff(before.followed_by(eased_from(before, gliding(0.02, 30))[1:]).pelvis[:, 2])
    assert np.abs(np.diff(steps)).max() < 0.04 and steps[-1] == pytest.approx(0.02)


def test_tremor_is_taken_out_of_a_still_body_but_not_out_of_a_wave(rng):
    waving = Motion.rest(60)
    waving.Rs_parent_joint[:, 13] = rot.about("y", 0.4 * np.sin(0.6 * np.arange(60)))
    shaky = Motion(waving.pelvis, waving.Rs_parent_joint @ rot.from_rotvec(rng.normal(0, 0.003, (60, 23, 3))))
    calm = without_tremor(shaky)
    assert np.diff(calm.positions[:, 6], axis=0).std() < 0.3 * np.diff(shaky.positions[:, 6], axis=0).std()
    assert np.ptp(calm.positions[10:50, 14, 2]) > 0.93 * np.ptp(waving.positions[:, 14, 2])


def test_a_hovering_body_lands_and_a_jumping_one_is_left_alone():
    poses = np.arange(60)
    jump = Motion.rest(60).shifted(np.outer(np.maximum(0.3 - 0.02 * (poses - 30) ** 2, 0), [0, 1, 0]))
    assert_allclose(landed(jump).pelvis, jump.pelvis, atol=1e-9)
    assert floor_gaps(landed(Motion.rest(60).shifted(np.array([[0, 0.3, 0]]))))[20:40].min(1).max() < 1e-6


def test_no_joint_stays_under_the_floor(rng):
    motion = random_motion(rng)
    lifted = kept_above_floor(motion)
    assert lifted.positions[1:, :, 1].min() > -1e-9 and (lifted.pelvis[0] == motion.pelvis[0]).all()


def test_root_centric_features_invert_and_hide_the_path(rng):
    motion, contacts = random_motion(rng), rng.random((13, 4)) < 0.5
    features = root_centric.to_features(motion, contacts)
    rebuilt, rebuilt_contacts = root_centric.from_features(features)
    assert_allclose(
        rebuilt.positions, motion.transformed(np.linalg.inv(start_frame(motion))).positions, atol=1e-5
    )
    assert (rebuilt_contacts == contacts).all()
    elsewhere = motion.transformed(rot.rigid(rot.about("y", 2.0), np.array([3.0, 0, -1])))
    assert_allclose(root_centric.to_features(elsewhere, contacts), features, atol=1e-9)


@pytest.mark.parametrize(("name", "head_m"), [("stand", 1.56), ("sit", 1.17), ("crouch", 0.95)])
def test_presets_rest_on_the_floor_facing_forward(name, head_m):
    pose = preset_pose(name)
    assert floor_gaps(pose).min() == pytest.approx(0, abs=1e-9)
    assert_allclose(pose.Ts_world_head[0, :3, 2:], [[0, 0], [0, head_m], [1, 0]], atol=0.01)


def test_the_mesh_moves_rigidly_with_a_rigid_motion(rng):
    mesh, T = body_mesh(), rot.rigid(random_rotations(rng, 1)[0], rng.normal(size=3))
    vertices, _ = mesh.posed(Motion.rest().transformed(T), 0)
    assert_allclose(vertices, mesh.posed(Motion.rest(), 0)[0] @ T[:3, :3].T + T[:3, 3], atol=1e-4)
