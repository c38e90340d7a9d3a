"""Fingers: their shapes and grasps on the skinned mesh, and their way through motions and files."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import random_motion
from numpy.testing import assert_allclose

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import FINGER_BONES, TWIST_BONES
from egotwin_demo.body.hands import (
    PALM,
    PINCH_DEPTH_M,
    PINCH_NORMAL,
    fingertip,
    grasp,
    hand_shape,
    idle_fingers,
    pinch,
)
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.motion import Motion, resampled
from egotwin_demo.body.skeleton import JOINT, REST_POSITIONS, SIDES
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.smpl_npz import write_smplx_npz
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS

MESH = body_mesh(detailed=True)
WRITERS = {
    "motion.npz": write_motion_npz,
    "smplx.npz": write_smplx_npz,
    "motion.bvh": write_bvh,
    "motion.glb": lambda motion, path: write_glb(motion, LEVEL_MOUNT, USUAL_LENS, path),
}


def skin(side, fingers):
    """The hand's vertices from its wrist, and which of them are on each digit's last bone."""
    wrist, motion = JOINT[side + "Hand"], replace(Motion.rest(), fingers=np.array([[fingers, fingers]]))
    on_hand = MESH.skin_weights[:, wrist] > 0.5
    points = MESH.posed(motion, 0)[0][on_hand] - REST_POSITIONS[wrist]
    return points, [MESH.bones[on_hand, 0] == bone for bone in FINGER_BONES[side][2::3]]


@pytest.fixture
def closing(rng):
    """The left hand closes to a fist while the right points."""
    motion = random_motion(rng)
    left = np.linspace(hand_shape("open", "Left"), hand_shape("fist", "Left"), len(motion))
    right = np.broadcast_to(hand_shape("point", "Right"), left.shape)
    return replace(motion, pelvis=0.05 * motion.pelvis, fingers=np.stack([left, right], axis=1))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("radius_m", [0.008, 0.014, 0.025, 0.04, 0.06])
def test_a_grasp_touches_its_cylinder_with_every_digit_and_stays_outside(side, radius_m):
    fingers, centre, axis = grasp(side, radius_m)
    points, ends = skin(side, fingers)
    radial = np.cross(points - centre, axis)
    gaps = np.linalg.norm(radial, axis=1) - radius_m
    assert gaps.min() > -0.002 and axis[2] > 0.9
    assert max(gaps[end].min() for end in ends[:4]) < 0.002 and gaps[ends[4]].min() < 0.008
    if radius_m > 0.02:
        middle, thumb = (rot.unit(radial[ends[digit]].mean(0)) for digit in (1, 4))
        assert middle @ thumb < 0


def test_what_is_too_wide_to_grasp_stays_outside_the_palm():
    widest, wider = grasp("Left", 0.06), grasp("Left", 0.15)
    assert_allclose(wider.fingers, widest.fingers)
    assert wider.centre[1] == pytest.approx(widest.centre[1] - 0.09)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("thickness_m", [0.004, 0.02, 0.045])
def test_a_pinch_has_the_thumb_and_the_fingers_on_opposite_faces(side, thickness_m):
    fingers, centre, axis = pinch(side, thickness_m)
    points, ends = skin(side, fingers)
    inwards = np.cross(PINCH_NORMAL[side], axis) * np.sign(centre[0])
    heights, over = (
        (points - centre) @ PINCH_NORMAL[side],
        (points - centre) @ inwards > 0.002 - PINCH_DEPTH_M,
    )
    assert np.abs(heights[over]).min() > thickness_m / 2 - 0.002
    assert heights[ends[0]].min() == pytest.approx(thickness_m / 2, abs=0.002)
    assert heights[ends[4] & over].max() == pytest.approx(-thickness_m / 2, abs=0.003)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", ["relaxed", "open", "flat", "point", "fist"])
def test_the_fingertip_and_the_palm_are_on_the_skin(side, name):
    points, ends = skin(side, hand_shape(name, side))
    assert np.linalg.norm(points[ends[0]] - fingertip(side, hand_shape(name, side)), axis=1).min() < 0.004
    assert np.linalg.norm(points - PALM[side], axis=1).min() < 0.007


def test_a_twisted_wrist_keeps_its_thickness():
    motion = Motion.rest()
    motion.Rs_parent_joint[0, JOINT["LeftHand"]] = rot.about("x", np.radians(100))
    forearm = MESH.weights_by_bone[:, TWIST_BONES["Left"]].sum(1) > 0.1
    posed, rest = (
        np.linalg.norm((points[forearm] - REST_POSITIONS[JOINT["LeftHand"]])[:, 1:], axis=1)
        for points in (MESH.posed(motion, 0)[0], MESH.posed(Motion.rest(), 0)[0])
    )
    assert (posed / rest).min() > 0.88


def test_idle_fingers_open_on_a_raised_hand_and_near_the_floor():
    motion = Motion.rest(3)
    motion.Rs_parent_joint[:, JOINT["LeftForeArm"]] = rot.about("z", np.pi / 2)
    motion.Rs_parent_joint[:, JOINT["RightUpperArm"]] = rot.about("z", 1.4)
    raised, hanging = idle_fingers(motion)[1]
    assert_allclose(raised, hand_shape("flat", "Left"), atol=0.12)
    assert_allclose(hanging, hand_shape("relaxed", "Right"), atol=0.2)
    assert_allclose(idle_fingers(motion.shifted([0, -0.8, 0]))[1, 1], hand_shape("flat", "Right"), atol=1e-6)


def test_a_motion_keeps_its_fingers(closing):
    moved = closing.transformed(rot.rigid(rot.about("y", 1.0), np.ones(3))).shifted(np.ones(3))
    assert_allclose(moved[2:5].fingers, closing.fingers[2:5])
    assert_allclose(resampled(closing, 16, 32).fingers[::2], closing.fingers, atol=1e-9)
    assert_allclose(
        closing.mirrored().fingers[-1], [hand_shape("point", "Left"), hand_shape("fist", "Right")]
    )
    assert_allclose(closing.followed_by(Motion.rest()).fingers[-1, 0], hand_shape("relaxed", "Left"))
    assert Motion.rest().followed_by(Motion.rest()).fingers is None
    assert not replace(closing, fingers=closing.fingers * np.nan).is_sound


@pytest.mark.parametrize("name", WRITERS)
def test_our_files_read_back_with_their_fingers(closing, tmp_path, name):
    WRITERS[name](closing, tmp_path / name)
    assert_allclose(read_motion(tmp_path / name).motion.fingers, closing.fingers, atol=1e-3)


def test_a_motion_file_without_fingers_has_relaxed_hands(rng, tmp_path):
    write_motion_npz(random_motion(rng), tmp_path / "motion.npz")
    assert read_motion(tmp_path / "motion.npz").motion.fingers is None
