"""Keyframes, raw motion, edits, and words with numbers, negation and order."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from egotwin_demo import EditRequest, Refusal, Request, Take, edit, generate
from egotwin_demo.body.keyframe_ik import through_keyframes
from egotwin_demo.body.keyframes import Keyframe, placed_along
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, JOINT, PELVIS
from egotwin_demo.cli import main
from egotwin_demo.evaluation.kinematics import Kinematics, reversals
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.evaluation.studies.exact_words import repetitions
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.planning.amounts import Amounts, read_amounts
from egotwin_demo.scene.camera import LEVEL_MOUNT
from egotwin_demo.ui.works import generating

HAND = {"time": 1.5, "joint": "RightHand", "position": [-0.3, 1.4, 0.9]}


def motion_only(out, **options):
    return generate(Request(out=out, motion_only=True, seed=0, **options))


def plan_of(folder, *constraints):
    (folder / "plan.json").write_text(json.dumps({"constraints": constraints}))
    return folder / "plan.json"


def test_ik_meets_each_kind_of_keyframe_smoothly_and_keeps_the_feet():
    standing = preset_pose("stand")[np.zeros(130, int)]
    keys = [
        Keyframe(
            20, joint=JOINT["LeftHand"], position=standing.positions[0, JOINT["LeftHand"]] + [0, 0.1, 0.2]
        ),
        Keyframe(40, look_at=np.array([1, 1.0, 2])),
        Keyframe(60, joint=PELVIS, position=standing.pelvis[0] + [0.04, -0.03, 0]),
        Keyframe(100, pose=preset_pose("crouch"), floats=True),
    ]
    keys = placed_along(standing, keys)
    posed = through_keyframes(standing, keys, LEVEL_MOUNT)
    assert max(key.miss(posed, LEVEL_MOUNT) for key in keys) < 0.005
    assert_allclose(posed.positions[0], standing.positions[0], atol=1e-6)
    assert_allclose(posed.positions[:85, ANKLES], standing.positions[:85, ANKLES], atol=0.015)
    assert jerk(posed[:80]).max() < 20


def test_a_plans_constraints_are_met_or_noted_and_its_pose_files_are_kept(tmp_path):
    write_motion_npz(preset_pose("crouch"), tmp_path / "low.npz")
    far, late = HAND | {"time": 0.5, "position": [0, 3.5, 0]}, {"time": 9, "ground": [0, 0]}
    plan = plan_of(tmp_path, HAND, {"time": 3, "pose": "low.npz"}, far, late)
    take = motion_only(tmp_path / "a", prompt="walk forward", plan=plan, seconds=3.5, steps=6)
    assert_allclose(take.motion.positions[24, JOINT["RightHand"]], HAND["position"], atol=0.01)
    assert_allclose(take.motion.positions[48, :, 1], preset_pose("crouch").positions[0, :, 1], atol=0.01)
    assert [note[:12] for note in take.notes] == ["Constraint 3", "Constraint 4"]
    kept = json.loads((take.folder / "source/plan.json").read_bytes())["constraints"][1]
    assert (take.folder / "source" / kept["pose"]).is_file()
    with pytest.raises(Refusal, match="file on the server"):
        generating(tmp_path / "b", {"prompt": "walk", "plan": plan, "motion_only": True})


def test_raw_motion_comes_near_a_keyframe_with_no_ik(tmp_path, monkeypatch):
    for step in ("refinement.through_keyframes", "refinement.planted", "window_sampler.eased_from"):
        monkeypatch.setattr(f"egotwin_demo.pipeline.generation.{step}", None)
    motion = motion_only(
        tmp_path / "a", prompt="walk", plan=plan_of(tmp_path, HAND), seconds=2, raw=True
    ).motion
    assert (
        len(motion) == 33
        and np.linalg.norm(motion.positions[24, JOINT["RightHand"]] - HAND["position"]) < 0.06
    )


@pytest.mark.parametrize(
    ("constraint", "prompt", "cause"),
    [
        ({"time": 1}, "wave", "number 1: give either"),
        (HAND | {"joint": "Tail"}, "wave", "must be one of Pelvis"),
        ({"time": 1, "pose": "nowhere.bvh"}, "wave", "no motion file"),
        (HAND, "", "needs a prompt"),
    ],
)
def test_a_constraint_that_cannot_be_used_says_why(tmp_path, constraint, prompt, cause):
    with pytest.raises(Refusal, match=cause):
        motion_only(tmp_path / "a", prompt=prompt, plan=plan_of(tmp_path, constraint))


def test_an_edit_changes_only_its_span_and_is_filmed_as_its_take_was(tmp_path):
    assert main(["scene", "--room", "hallway", "--out", str(tmp_path / "room")]) == 0
    options = {"prompt": "look around", "seconds": 2.5, "steps": 4, "size": 240, "seed": 0}
    old = generate(Request(scene=tmp_path / "room", out=tmp_path / "a", **options))
    span = ["--start", "0.5", "--end", "2", "--prompt", "raise both arms", "--seed", "0", "--steps", "6"]
    assert main(["edit", str(old.folder), *span, "--out", str(tmp_path / "b")]) == 0
    new, outside = Take.open(tmp_path / "b"), np.r_[:9, 32:41]
    assert_array_equal(new.motion.Rs_parent_joint[outside], old.motion.Rs_parent_joint[outside])
    assert_array_equal(new.motion.pelvis[outside], old.motion.pelvis[outside])
    assert np.abs(new.motion.positions - old.motion.positions).max() > 0.3
    assert jerk(new.motion)[30:33].max() < 1.3 * jerk(new.motion)[9:28].max()
    assert len(read_transforms(new.folder / "transforms.json")[0]) == 21 and not new.notes
    assert [own.end for own in new.outcomes] == [0.5, 2, 2.5] and new.record["parent"]["seed"] == 0
    with pytest.raises(Refusal, match="no second 3"):
        edit(EditRequest(take=old.folder, start=1, end=3, prompt="wave", out=tmp_path / "c"))


@pytest.mark.parametrize(
    ("clause", "rest", "amounts"),
    [
        ("walk for ten seconds", "walk", Amounts(seconds=10)),
        ("dance for 1 minute", "dance", Amounts(seconds=60)),
        ("walk back 2,5 m for a second", "walk back", Amounts(1, 2.5, direction="back")),
        ("turn left one hundred and twenty degrees", "turn left", Amounts(degrees=120, direction="left")),
        ("do 3 slow squats", "do slow squats", Amounts(times=3)),
        ("向前走二十五米", "向前走", Amounts(metres=25)),
        ("hop on one foot", "hop on one foot", Amounts()),
        ("take a second cup with two hands", "take a second cup with two hands", Amounts()),
    ],
)
def test_amounts_are_read_and_taken_out(clause, rest, amounts):
    assert read_amounts(clause) == (rest, amounts)


@pytest.mark.parametrize(
    ("prompt", "parts"),
    [
        ("do not go to the couch", ["stay still"]),
        ("don’t walk, just wave", ["wave"]),
        ("don't stop walking", ["walking"]),
        ("before you sit down, jump", ["jump", "you sit down"]),
        ("jump once, sit down", ["jump once", "sit down"]),
        ("walk, next turn 90 degrees", ["walk", "next turn 90 degrees"]),
        ("run after the dog", ["run after the dog"]),
        ("- BOW\n- CROUCH -> wave", ["bow", "crouch", "wave"]),
        ("C is standing in the hall, leaning forward, picks up a bowl", ["picks up a bowl"]),
        ("stand idle, breathing and shifting weight", ["stand still"]),
    ],
)
def test_negation_order_and_lists_are_read(prompt, parts):
    prompt = Request(prompt=prompt, out="-", motion_only=True).prompt
    assert [part.text for part in read_script(prompt, load_models("compact")).parts] == parts


def test_a_turn_a_distance_and_a_count_are_obeyed_in_one_take(tmp_path):
    take = motion_only(
        tmp_path, prompt="turn right 45 degrees, walk forward 1 meter, then jump twice", steps=8
    )
    turned, walked, _ = (
        take.motion[round(16 * own.start) : round(16 * own.end) + 1] for own in take.outcomes
    )
    assert Kinematics(turned).turn[-1] == pytest.approx(-45, abs=10)
    assert np.linalg.norm(Kinematics(walked).offset[-1]) == pytest.approx(1, abs=0.15)
    assert repetitions(take, "jump") == 2 and all(own.done for own in take.outcomes)


def test_a_walk_in_place_steps_and_stays(tmp_path):
    walk = Kinematics(motion_only(tmp_path, prompt="walk in place for 3 s", seconds=3, steps=6).motion)
    assert np.abs(walk.offset).max() < 0.15 and reversals(walk.feet[:, 0, 1] - walk.feet[:, 1, 1], 0.05) >= 3
