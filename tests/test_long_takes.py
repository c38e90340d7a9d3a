"""Prompts with several parts, takes of several windows, and takes that go on from another."""

import json
import shutil

import imageio.v3 as iio
import numpy as np
import pytest
from conftest import ROOM_PHOTO
from numpy.testing import assert_allclose

from egotwin_demo import Refusal, Request, Take, generate
from egotwin_demo.body.motion import CARRIED_POSES
from egotwin_demo.cli import main
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.generation.timeline import has_time_for, plan_segments
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.script import Part, Script, read_script


def motion_only(out, prompt, **options):
    return generate(Request(prompt=prompt, out=out, motion_only=True, seed=0, **options))


def ego(take):
    return iio.imread(take.folder / "ego.mp4", plugin="FFMPEG").astype(float)


@pytest.mark.parametrize("carried", [1, CARRIED_POSES])
def test_beats_cover_any_length_with_every_part_in_order(rng, carried):
    for _ in range(300):
        parts = [Part(f"part {n}", rng.choice([None, "rest"])) for n in range(rng.integers(1, 9))]
        script, poses = Script("whole", parts), 2 * rng.integers(8, 481) + 1
        segments = plan_segments(script, poses, carried)
        made = (
            1 + segments[0].poses - carried + sum(segment.poses - CARRIED_POSES for segment in segments[1:])
        )
        assert poses <= made < poses + 16
        assert all(17 <= segment.poses <= 81 and segment.poses % 4 == 1 for segment in segments)
        assert len(segments) <= poses / 72 + len(parts) + 1
        said = [segment.text for segment in segments if segment.text != "rest"]
        if said != ["whole"] and has_time_for(script, poses):
            assert list(dict.fromkeys(said)) == [part.text for part in parts] and said == sorted(said)


@pytest.mark.parametrize(
    ("prompt", "parts"),
    [
        ("walk 1.5 m, then sit down; wave", ["walk 1.5 m", "sit down", "wave"]),
        ("jump, turn left and wave", ["jump", "turn left", "wave"]),
        ("slowly, walk forward", ["slowly, walk forward"]),
        ("look left and right", ["look left and right"]),
        ("向前走，然后坐下。", ["向前走", "坐下"]),
    ],
)
def test_a_prompt_is_split_only_between_actions(prompt, parts):
    assert [part.text for part in read_script(prompt, load_models("compact")).parts] == parts


def test_an_unknown_action_says_so_and_offers_known_ones(tmp_path):
    [note] = motion_only(tmp_path / "a", "wave, then file the quarterly <b>taxes</b>", steps=4).notes
    assert (
        note.startswith("Part 2 of the action is far from") and note.count('"') == 6 and "taxes" not in note
    )
    assert not motion_only(tmp_path / "b", "stroll onward for a while", steps=4).notes


def test_a_long_take_keeps_the_order_turns_once_and_has_no_seams(tmp_path):
    motion = motion_only(tmp_path / "a", "turn left, then walk forward, then sit down", seconds=16).motion
    assert len(motion) == 257 and does("turn left, walk, sit", motion)
    assert does("turn left", motion_only(tmp_path / "b", "turn left", seconds=14).motion)
    walk = jerk(motion_only(tmp_path / "c", "walk forward", seconds=19).motion)
    seams = [np.arange(last - 2, last + 2) for last in (80, 152, 224)]
    assert walk[seams].mean() < 1.5 * walk.mean()


@pytest.fixture(scope="module")
def continued(take, tmp_path_factory):
    out = tmp_path_factory.mktemp("takes") / "continued"
    assert (
        main(
            [
                "generate",
                "--continue-from",
                str(take.folder),
                "--prompt",
                "turn right",
                "--seconds",
                "3",
                "--out",
                str(out),
            ]
        )
        == 0
    )
    return Take.open(out)


def test_a_continued_take_opens_on_the_last_pose_camera_and_frame(take, continued):
    assert len(continued.motion) == 49
    assert_allclose(continued.motion.positions[0], take.motion.positions[-1], atol=1e-5)
    before, after = (read_transforms(t.folder / "transforms.json")[0] for t in (take, continued))
    assert_allclose(after[0], before[-1], atol=1e-5)
    assert np.abs(ego(continued)[0] - ego(take)[-1]).mean() < 2.5
    assert str(take.folder) not in json.dumps(continued.record)


def test_a_continued_take_is_made_again_and_continued_again_from_its_own_folder(continued, tmp_path):
    options = continued.record["request"]
    again = generate(
        Request(
            **options | {"continue_from": continued.folder / options["continue_from"]}, out=tmp_path / "a"
        )
    )
    assert_allclose(again.motion.positions, continued.motion.positions, atol=1e-4)
    third = generate(Request(continue_from=continued.folder, prompt="nod", seconds=1, out=tmp_path / "b"))
    assert np.abs(ego(third)[0] - ego(continued)[-1]).mean() < 2.5


def test_a_take_without_a_photo_goes_on_as_motion(tmp_path):
    walk = motion_only(tmp_path / "a", "walk forward", seconds=3)
    later = generate(Request(continue_from=walk.folder, prompt="keep walking", seed=0, out=tmp_path / "b"))
    assert "no photo" in later.notes[0] and does("walk", later.motion)
    joined = jerk(walk.motion.followed_by(later.motion[1:]))
    assert joined[45:50].max() < 1.5 * np.delete(joined, np.s_[45:50]).max()


@pytest.mark.parametrize(
    "lost",
    [
        "take.json",
        "motion.npz",
        "objects.npz",
        "source/state.npz",
        "source/scene/scene.glb",
        "source/scene/scene.json",
    ],
)
def test_a_damaged_take_is_refused_by_name(take, tmp_path, lost):
    shutil.copytree(take.folder, tmp_path / "earlier")
    damaged = tmp_path / "earlier" / lost
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.raises(Refusal, match=damaged.name):
        generate(Request(continue_from=tmp_path / "earlier", prompt="nod", out=tmp_path / "later"))
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]


def test_a_continued_take_has_no_photo_of_its_own(take):
    with pytest.raises(Refusal, match="leave out image"):
        Request(continue_from=take.folder, image=ROOM_PHOTO, prompt="nod", out="x")
