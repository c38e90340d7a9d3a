"""Takes that end in a given pose, or loop."""

import numpy as np
import pytest
from conftest import ROOM_PHOTO
from numpy.testing import assert_allclose

from egotwin_demo import Refusal, Request, generate
from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.generation.ending import with_time_to_end
from egotwin_demo.pipeline.generation.timeline import plan_segments
from egotwin_demo.pipeline.script import Part, Script


def motion_only(out, prompt, **options):
    return generate(Request(prompt=prompt, out=out, motion_only=True, seed=0, **options))


def longest_step_m(motion):
    return np.linalg.norm(np.diff(motion.positions, axis=0), axis=-1).mean(1).max()


def test_a_loop_on_the_spot_ends_on_its_first_pose_and_camera(tmp_path):
    take = generate(
        Request(
            image=ROOM_PHOTO,
            prompt="wave",
            end_pose=" Start",
            seconds=3,
            size=240,
            seed=0,
            out=tmp_path / "a",
        )
    )
    positions, cameras = take.motion.positions, read_transforms(take.folder / "transforms.json")[0]
    assert_allclose(positions[-1], positions[0], atol=1e-5)
    assert_allclose(cameras[-1], cameras[0], atol=1e-4)
    assert np.linalg.norm(positions - positions[0], axis=-1).max() > 0.4
    assert not take.notes


def test_a_walks_loop_ends_at_the_speed_that_it_opens_with(tmp_path):
    take = motion_only(tmp_path, "walk forward", end_pose="start", seconds=4)
    speeds_m_s = 16 * np.linalg.norm(np.diff(take.motion.positions, axis=0), axis=-1)
    assert_allclose(speeds_m_s[-1], speeds_m_s[0], atol=0.05)
    assert speeds_m_s[:, 0].max() > 0.7 and np.abs(np.diff(speeds_m_s[-12:, 0])).max() < 0.25
    assert "not the view" in take.notes[0]


@pytest.mark.parametrize("seconds", [1, 5.5])
def test_a_walk_ends_in_the_pose_where_it_has_got_to(tmp_path, seconds):
    motion = motion_only(tmp_path / "a", "walk forward", end_pose="crouch", seconds=seconds).motion
    assert len(motion) == 16 * seconds + 1
    assert_allclose(motion.positions[0], preset_pose("stand").positions[0], atol=1e-4)
    assert_allclose(motion.Rs_parent_joint[-1, 1:], preset_pose("crouch").Rs_parent_joint[0, 1:], atol=1e-4)
    assert_allclose(motion.positions[-1, :, 1], preset_pose("crouch").positions[0, :, 1], atol=1e-4)
    assert motion.pelvis[-1, 2] > 0.5 * (seconds - 1)
    assert longest_step_m(motion) < 0.15


def test_a_take_ends_in_a_frame_of_a_file_and_keeps_its_copy(take, tmp_path):
    options = {"end_pose": take.folder / "motion.bvh", "seconds": 2}
    made = motion_only(tmp_path / "a", "dance", end_pose_frame=30, **options)
    assert_allclose(made.motion.Rs_parent_joint[-1, 1:], take.motion.Rs_parent_joint[30, 1:], atol=1e-4)
    kept = made.record["request"]
    assert kept["end_pose"] == "source/end_pose.npz"
    again = generate(Request(**kept | {"end_pose": made.folder / kept["end_pose"]}, out=tmp_path / "b"))
    assert_allclose(again.motion.positions, made.motion.positions, atol=0.02)
    with pytest.raises(Refusal, match="frames 0 to 80"):
        motion_only(tmp_path / "c", "dance", end_pose_frame=81, **options)


@pytest.mark.parametrize("keep_earlier", [False, True])
def test_a_continued_loop_returns_to_its_own_first_pose(tmp_path, keep_earlier):
    earlier = motion_only(tmp_path / "a", "crouch down", seconds=3)
    options = {"continue_from": earlier.folder, "keep_earlier": keep_earlier, "seconds": 2}
    turns = motion_only(tmp_path / "b", "look around", end_pose="start", **options).motion.Rs_parent_joint
    assert_allclose(turns[0], earlier.motion.Rs_parent_joint[0 if keep_earlier else -1], atol=1e-4)
    assert_allclose(turns[-1, 1:], turns[0, 1:], atol=1e-4)


def test_the_last_window_gets_time_without_changing_the_length(rng):
    for poses in 4 * rng.integers(4, 240, 50) + 1:
        segments = plan_segments(Script("walk", [Part("walk", None)]), poses, 1)
        moved = with_time_to_end(segments)
        assert sum(segment.poses for segment in moved) == sum(segment.poses for segment in segments)
        assert all(segment.poses % 4 == 1 and segment.poses <= WINDOW_POSES for segment in moved)
        assert len(moved) == 1 or moved[-1].poses >= CARRIED_POSES + 32


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"end_pose": "lie"}, "end pose must be start, stand"),
        ({"video": "a.mp4", "end_pose": "sit"}, "end_pose"),
    ],
)
def test_an_end_pose_that_cannot_be_used_is_refused(tmp_path, options, cause):
    with pytest.raises(Refusal, match=cause):
        Request(prompt="walk", out=tmp_path, **options)
