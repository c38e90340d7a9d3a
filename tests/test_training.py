"""Data and training, on a source folder that the tests make."""

import re
from random import Random

import numpy as np
import pytest
from conftest import random_motion
from numpy.testing import assert_allclose
from PIL import Image
from safetensors.numpy import load_file
from training_data import train

from egotwin_demo import Request, Take, generate
from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.evaluation.actions import does
from egotwin_demo.model.constraints import BODY_CHANNELS
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.training import samples, stages
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.captions import Event, caption, draw_language, known_actions
from egotwin_demo.training.motion_data.cmu import import_clips, is_held_out
from egotwin_demo.training.motion_data.gestures import with_gesture
from egotwin_demo.training.motion_data.library import build_library
from egotwin_demo.training.motion_data.measure import measured_events
from egotwin_demo.training.motion_data.plans import ACTIONS
from egotwin_demo.training.motion_data.splicing import Splicer
from egotwin_demo.training.shards import read_shard, shard_path, write_shard


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    """Sheets of one example, and a vocabulary of three actions in place of two thousand phrases."""
    monkeypatch.setattr(samples, "_EXAMPLES", 1)
    monkeypatch.setattr(samples, "_PROMPTS", ("jump",))
    monkeypatch.setattr(stages, "known_actions", lambda: known_actions()[:3])


def test_importing_our_own_rig_changes_little(source):
    made, imported = Take.open(source / "0").motion, import_clips(source / "mocap")[0].motion
    assert np.abs(imported.positions - made.positions).max() < 0.06


def test_retakes_and_partners_stay_on_one_side_of_the_split():
    actions = [f"action {chr(a)}{chr(b)}" for a in range(97, 107) for b in range(97, 123)]
    held_out = [is_held_out(18, f"{action} (2 subjects - subject A)") for action in actions]
    assert held_out == [is_held_out(19, f"{action.title()}001 (subject B)") for action in actions]
    assert 0.03 < np.mean(held_out) < 0.15


def test_tracks_round_trip_and_mirror(rng):
    motion, contacts = random_motion(rng), rng.random((13, 4)) < 0.5
    track = tracks.to_track(motion, contacts)
    rebuilt, rebuilt_contacts = tracks.to_motion(track)
    assert_allclose(rebuilt.positions[..., 1], motion.positions[..., 1], atol=1e-4)
    assert (rebuilt_contacts == contacts).all()
    assert_allclose(
        tracks.to_motion(tracks.mirrored(track))[0].positions, rebuilt.mirrored().positions, atol=1e-4
    )


def test_captions_say_what_the_body_does_and_mirror_with_it(take):
    track = tracks.to_track(take.motion, detect_contacts(take.motion))
    for seen, side in ((track, "Left"), (tracks.mirrored(track), "Right")):
        walk, turn = [event for event in measured_events(seen, seated=False) if event.action != "stop"][:2]
        assert (walk.action, turn) == ("walk", Event("turn", side))
    texts = {
        caption([Event("jump"), Event("turn", "Left")], Random(seed), draw_language(Random(seed)))
        for seed in range(100)
    }
    assert len(texts) > 80 and not any(re.search("右|right(?! (now|away|here))", text) for text in texts)


@pytest.mark.parametrize("seed", range(3))
def test_a_spliced_window_does_what_its_events_say(cache, seed):
    splicer = Splicer(build_library(load_clips(cache / "mocap.npz")), "stand", Random(seed))
    splicer.perform(["walk", "turn", "stand"], 81, blocked=False)
    motion, _ = tracks.to_motion(splicer.track[:81])
    assert [event.action for event in splicer.events[:2]] == ["walk", "turn"]
    assert does(f"turn {splicer.events[1].side.lower()}", motion) and motion.pelvis[:, 2].max() > 0.6


def test_a_clips_draft_starts_as_its_video_does(cache):
    arrays, captions = read_shard(shard_path(cache / "clips", 0))
    assert arrays["video"].shape == (2, 41, 128, 128, 3) and len(captions) == 2
    assert np.abs(arrays["video"][:, 0] - arrays["draft"][:, 0, ..., :3].astype(float)).mean() < 8
    assert 0.3 < np.median(arrays["depth_m"]) < 60


@pytest.mark.parametrize(
    ("stage", "network"),
    [("video-vae", "video_vae"), ("joint", "dit"), ("depth", "depth"), ("parser", "parser")],
)
def test_each_stage_goes_on_from_the_shipped_weights_and_shows_samples(cache, tmp_path, stage, network):
    assert train(cache, tmp_path, stage, "--steps", "1", "--batch", "1", "--learning-rate", "0.1") == 0
    before, after = ((folder / f"{network}.safetensors").read_bytes() for folder in (WEIGHTS, tmp_path))
    assert before != after and np.asarray(Image.open(tmp_path / f"samples/{stage}.png")).std() > 5


@pytest.mark.parametrize(
    ("stage", "network"),
    [("capture", "capture"), ("stage-characters", "stage"), ("stage", "stage"), ("hands", "hands")],
)
def test_the_other_networks_train_on_from_the_shipped_weights(cache, tmp_path, stage, network):
    assert train(cache, tmp_path, stage, "--steps", "2", "--batch", "2") == 0
    before, after = (load_file(folder / f"{network}.safetensors") for folder in (WEIGHTS, tmp_path))
    assert before.keys() == after.keys() and any((before[name] != after[name]).any() for name in before)
    assert all(np.isfinite(tensor).all() for tensor in after.values())


def test_the_detector_finds_our_rendered_body_to_a_few_centimetres(cache):
    errors = read_shard(shard_path(cache / "sightings", 0))[0]
    assert np.median(np.linalg.norm(errors["picture_error_m"], axis=-1)) < 0.06


def test_training_from_scratch_resumes_with_the_minutes_that_are_left(cache, tmp_path):
    options = "motion-vae", "--batch", "1", "--start-from", "scratch"
    assert train(cache, tmp_path, *options, "--steps", "1") == 0
    step, seconds = load_file(state := tmp_path / "state/motion-vae.safetensors")["progress"]
    assert train(cache, tmp_path, *options, "--minutes", str((seconds + 0.001) / 60)) == 0
    assert load_file(state)["progress"][0] == step + 10


def test_a_frozen_text_branch_and_a_frozen_encoder_stay_as_they_are(cache, tmp_path):
    for stage in (["text-to-motion"], ["motion-vae", "--decoder-only"]):
        assert train(cache, tmp_path, *stage, "--steps", "2", "--batch", "2", "--learning-rate", "0.9") == 0
        assert np.asarray(Image.open(tmp_path / f"samples/{stage[0]}.png")).std() > 5
    for file, kept, trained in (
        ("dit", "transformer_blocks.0.ff.widen.weight", "transformer_blocks.0.motion.ff.widen.weight"),
        ("motion_vae", "encoder.0.conv.weight", "decoder.0.conv.weight"),
    ):
        before, after = (load_file(folder / f"{file}.safetensors") for folder in (WEIGHTS, tmp_path))
        assert (before[kept] == after[kept]).all() and (before[trained] != after[trained]).any()
    request = Request(prompt="jump", motion_only=True, steps=4, model=tmp_path, out=tmp_path / "take")
    assert len(generate(request).motion) == 81


def test_every_action_that_a_plan_can_hold_has_wording_in_every_form():
    named = {action.name for action in known_actions()}
    assert len(named) > 120
    for action in ACTIONS.keys() - {"styled", "activity"}:
        for seed in range(12):
            text = caption([Event(action, "Left")], Random(seed), draw_language(Random(seed)))
            assert text and "{" not in text


@pytest.mark.parametrize(
    ("gesture", "action"),
    [
        ("wave", "wave left"),
        ("look", "look left"),
        ("open_door", "open a door"),
        ("clap", "clap"),
        ("raise_hand", "raise left hand"),
    ],
)
def test_a_synthetic_gesture_passes_its_rule_and_standing_does_not(gesture, action):
    standing = tracks.to_motion(tracks.held(tracks.preset("stand"), 81))[0]
    assert does(action, with_gesture(standing, gesture, "Left", slice(4, 64), Random(0)))
    assert not does(action, standing)


def test_the_wrist_stage_changes_no_weight_but_the_wrists(cache, tmp_path, capsys):
    options = ("wrists", "--steps", "4", "--batch", "1", "--learning-rate", "1")
    arrays, captions = read_shard(shard_path(cache / "windows", 0))
    write_shard(shard_path(tmp_path / "windows", 0), (arrays, captions))
    assert train(tmp_path, tmp_path / "model", *options) != 0
    assert "reaches" in capsys.readouterr().err

    arrays["constrained"][:, 8:, ConstraintKind.LEFT_WRIST] = True
    write_shard(shard_path(tmp_path / "windows", 0), (arrays, captions))
    assert train(tmp_path, tmp_path / "model", *options) == 0
    old, new = (load_file(folder / "dit.safetensors") for folder in (WEIGHTS, tmp_path / "model"))
    before, after = (tensors.pop("motion_known.weight") for tensors in (old, new))
    assert np.array_equal(before[:, :BODY_CHANNELS], after[:, :BODY_CHANNELS])
    assert after[:, BODY_CHANNELS:].any() and not np.array_equal(before, after)
    for name, tensor in old.items():
        assert_allclose(new[name], tensor, rtol=1e-6)
