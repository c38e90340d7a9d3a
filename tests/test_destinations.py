"""Targets and named things."""

import numpy as np
import pytest
from conftest import ROOM_PHOTO, hit_at

from egotwin_demo import Refusal, Request, generate
from egotwin_demo.body import rotations as rot
from egotwin_demo.cli import main
from egotwin_demo.pipeline.reading import read_tasks
from egotwin_demo.pipeline.script import Part
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.pipeline.take import Take
from egotwin_demo.rooms.generated import generated_room


@pytest.fixture(scope="module")
def room():
    return generated_room("living-room", 0)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("go to the Couch", ("go", "sofa")),
        ("sit on the big red chair", ("sit", "chair")),
        ("walk to the chair on the left", ("go", "chair")),
        ("A person walks over to a couch", ("go", "sofa")),
        ("wave at the man", ("towards", "person")),
        ("走到沙发", ("go", "sofa")),
        ("走到左边的椅子", ("go", "chair")),
        ("a person walks forward", None),
        ("the man jumps", None),
        ("get up from the chair", None),
        ("walk past the couch", None),
        ("wave like a chairman", None),
    ],
)
def test_an_action_names_a_thing_only_when_it_wants_something_of_it(room, text, wanted):
    intent = read_tasks([Part(text, None)], room, None)[0].intent
    assert (None if intent.verb == "none" else (intent.verb, *intent.nouns)) == wanted


def performed(tmp_path, prompt, name="take", **options):
    source = {} if "continue_from" in options else {"image": ROOM_PHOTO}
    return generate(Request(prompt=prompt, out=tmp_path / name, seed=0, motion_only=True, **source | options))


@pytest.mark.parametrize("target", [(0.25, 0.85), (0.55, 0.7)])
def test_a_target_on_the_floor_is_reached_and_the_body_stops(tmp_path, target):
    arguments = ["generate", "--image", str(ROOM_PHOTO), "--prompt", "walk", "--seed", "0", "--motion-only"]
    assert main([*arguments, "--target", *map(str, target), "--out", str(tmp_path / "take")]) == 0
    take = Take.open(tmp_path / "take")
    spot, pelvis = hit_at(reopened(take).scene, *target).point, take.motion.pelvis
    assert len(pelvis) == 81 and np.linalg.norm((pelvis[-1] - spot)[::2]) < 0.4
    assert np.linalg.norm(pelvis[-1] - pelvis[-4]) < 0.08


def test_one_sits_on_the_couch_facing_the_room_and_can_get_up_again(tmp_path):
    take = performed(tmp_path, "sit on the sofa")
    scene, pose = reopened(take).scene, take.motion[-1:]
    cushions = np.array([hit_at(scene, u, 0.6).point for u in np.linspace(0.39, 0.63, 13)])
    assert np.linalg.norm((pose.pelvis[0] - cushions)[:, ::2], axis=1).min() < 0.4
    assert 0.4 < pose.pelvis[0, 1] < 0.72
    assert np.cos(rot.heading(pose.Rs_parent_joint[0, 0])) < -0.6
    after = performed(tmp_path, "stand up and walk forward", "after", continue_from=take.folder).motion.pelvis
    assert after[-1, 1] > 0.8 and after[0, 2] - after[-1, 2] > 1


def test_what_cannot_be_found_or_reached_in_time_is_said(tmp_path):
    take = performed(tmp_path, "go to the bed", "a", seconds=1)
    assert "no bed was found" in " ".join(take.notes)
    assert [segment["done"] for segment in take.record["plan"]["segments"]] == [False]
    hurried = performed(tmp_path, "go to the couch", "c", seconds=1.5)
    assert len(hurried.motion) == 25 and "make the take longer" in " ".join(hurried.notes)


def test_obstacles_can_be_ignored(tmp_path):
    stopped, free = (
        performed(tmp_path, "run forward", str(off), ignore_obstacles=off).motion.pelvis[-1, 2]
        for off in (False, True)
    )
    assert stopped < 5.5 and free > 8


def test_parts_of_an_action_last_as_long_as_the_prompt_says(tmp_path):
    pelvis = generate(
        Request(
            prompt="stand still for 4 s, then walk forward for 3 seconds",
            out=tmp_path,
            seed=0,
            motion_only=True,
        )
    ).motion.pelvis
    assert len(pelvis) == 7 * 16 + 1 and abs(pelvis[62, 2]) < 0.3 and pelvis[-1, 2] > 1.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": (0.5, 1.2)}, "target"),
        ({"target": [0.5]}, "target"),
        ({"target": (0.5, float("nan"))}, "target"),
        ({"target": (0.5, 0.5), "image": None, "motion_only": True}, "needs one"),
        ({"target": (0.5, 0.5), "motion": "walk.bvh"}, "leave out target"),
        ({"fps": 30}, "8, 16 or 24"),
        ({"size": 481}, "even"),
        ({"keep_earlier": True}, "need a take"),
    ],
)
def test_options_that_cannot_be_used_are_refused(options, cause):
    with pytest.raises(Refusal, match=cause):
        Request(**{"prompt": "walk", "out": "x", "image": ROOM_PHOTO} | options)
