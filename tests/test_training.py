"""Data and training, on a source folder that the tests make."""

import lzma
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import numpy as np
import pytest
import trimesh
from conftest import ROOM_PHOTO, random_motion
from numpy.testing import assert_allclose
from PIL import Image
from safetensors.numpy import load_file
from scipy.spatial.transform import Rotation

from egotwin_demo import Request, generate
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.retarget import retarget
from egotwin_demo.body.skeleton import JOINT_NAMES, OFFSETS, PARENTS
from egotwin_demo.cli import main
from egotwin_demo.evaluation.actions import RULES
from egotwin_demo.formats.bvh import parse_bvh
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.training.motion_data import shard, tracks
from egotwin_demo.training.motion_data.captions import Event, caption
from egotwin_demo.training.motion_data.cmu import CMU_NAMES, import_clips, is_held_out, load_clips, save_clips
from egotwin_demo.training.motion_data.library import build_library
from egotwin_demo.training.motion_data.measure import measured_events
from egotwin_demo.training.motion_data.splicing import Splicer
from egotwin_demo.training.shards import _write, read_shard, shard_path
from egotwin_demo.training.world_data import clips, photos

PERFORMANCES = {"walk": "walk forward", "turn in place": "spin around", "standing": "stand still"}
KINDS = {
    "textures": "floor wall wood fabric ground",
    "panoramas": "indoor outdoor studio",
    "furniture": "sofa armchair bed table desk chair door kitchen_unit kitchen_wall_unit cup plant",
}


def as_bvh(motion):
    """In centimetres, with CMU's joint names and its two leading frames that are not used."""

    def joint(index):
        channels = "6 Xposition Yposition Zposition" if index == 0 else "3"
        children = " ".join(joint(child) for child, parent in enumerate(PARENTS) if parent == index)
        name, offset = JOINT_NAMES[index], " ".join(map(str, 100 * OFFSETS[index]))
        body = f"OFFSET {offset} CHANNELS {channels} Zrotation Xrotation Yrotation {children}"
        return f"{'JOINT' if index else 'ROOT'} {CMU_NAMES.get(name, name)} {{ {body} }}"

    angles = Rotation.from_matrix(motion.Rs_parent_joint).as_euler("ZXY", degrees=True)
    rows = np.hstack([100 * motion.pelvis, angles.reshape(len(motion), -1)])[[0, 0, *range(len(motion))]]
    return f"HIERARCHY {joint(0)} MOTION Frames: {len(rows)} Frame Time: 0.0625 " + " ".join(
        map(str, rows.ravel())
    )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    (root / "mocap/cmu").mkdir(parents=True)
    index = ["clip\tsubject\tframes\tdescription\tquality"]
    for number, (description, prompt) in enumerate(PERFORMANCES.items()):
        motion = generate(Request(prompt=prompt, seed=0, motion_only=True, out=root / str(number))).motion
        (root / f"mocap/cmu/{number}.bvh.xz").write_bytes(lzma.compress(as_bvh(motion).encode()))
        index.append(f"{number}\t1\t83\t{description}\tok")
    (root / "mocap/index.tsv").write_text("\n".join(index))
    (root / "mocap/subjects.tsv").write_text("subject\ttheme\n1\twalks")

    picture, box = (
        Image.open(ROOM_PHOTO).resize((128, 64)),
        trimesh.creation.box(bounds=[[-0.3, 0, -0.3], [0.3, 0.7, 0.3]]),
    )
    box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2], image=picture)
    for folder, kinds in KINDS.items():
        (root / "scenes" / folder).mkdir(parents=True)
        name = "box.glb" if folder == "furniture" else "picture.jpg"
        (box.export if folder == "furniture" else picture.save)(root / "scenes" / folder / name)
        rows = [f"{name}\t{kind}\t0.6\t0.7\t0.6" for kind in kinds.split() * 6]
        (root / "scenes" / folder / "SOURCES.tsv").write_text(
            "\n".join(["file\tkind\twidth_m\theight_m\tdepth_m", *rows])
        )
    return root


@pytest.fixture(scope="module")
def cache(source):
    """A few of everything. Three clips are too few to splice every action from, so all are captured."""
    root = source / "cache"
    for kind in ("windows", "photos", "clips"):
        (root / kind).mkdir(parents=True)
    (root / "held_out").symlink_to(root)
    save_clips(import_clips(source / "mocap"), root / "mocap.npz")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shard, "SPLICED_SHARE", 0)
        patch.setattr(shard, "WINDOWS_PER_SHARD", 8)
        patch.setattr(clips, "WINDOWS_PER_SHARD", 8)
        patch.setattr(clips, "CLIPS_PER_SHARD", 2)
        patch.setattr(photos, "PHOTOS_PER_SHARD", 13)
        _write(root / "windows", lambda n: shard.window_shard(root / "mocap.npz", False, 0, n), 0)
        _write(root / "photos", lambda n: photos.photo_shard(source / "scenes", False, 0, n), 0)
        _write(
            root / "clips", lambda n: clips.clip_shard(source / "scenes", root / "windows", False, 0, n), 0
        )
    return root


def test_retargeting_our_own_rig_changes_little(take):
    moved = retarget(parse_bvh(as_bvh(take.motion)), CMU_NAMES, first_frame=2)
    assert np.abs(moved.positions - take.motion.positions).max() < 0.03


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
    texts = {caption([Event("jump"), Event("turn", "Left")], Random(seed)) for seed in range(100)}
    assert len(texts) > 80 and not any("right" in text or "右" in text for text in texts)


@pytest.mark.parametrize("seed", range(3))
def test_a_spliced_window_does_what_its_events_say(cache, seed):
    splicer = Splicer(build_library(load_clips(cache / "mocap.npz")), "stand", Random(seed))
    splicer.perform(["walk", "turn", "stand"], 81, blocked=False)
    motion, _ = tracks.to_motion(splicer.track[:81])
    assert [event.action for event in splicer.events[:2]] == ["walk", "turn"]
    assert RULES[f"turn {splicer.events[1].side.lower()}"](motion) and motion.pelvis[:, 2].max() > 0.6


def test_a_clips_draft_starts_as_its_video_does(cache):
    arrays, captions = read_shard(shard_path(cache / "clips", 0))
    assert arrays["video"].shape == (2, 41, 128, 128, 3) and len(captions) == 2
    assert np.abs(arrays["video"][:, 0] - arrays["draft"][:, 0, ..., :3].astype(float)).mean() < 8
    assert 0.3 < np.median(arrays["depth_m"]) < 60


@pytest.mark.parametrize(
    ("stage", "network"),
    [("text-to-motion", "dit"), ("video-vae", "video_vae"), ("joint", "dit"), ("depth", "depth")],
)
def test_each_stage_goes_on_from_the_shipped_weights_and_shows_samples(cache, tmp_path, stage, network):
    assert (
        main(
            [
                "train",
                stage,
                "--cache",
                str(cache),
                "--out",
                str(tmp_path),
                "--minutes",
                "0.001",
                "--batch",
                "1",
            ]
        )
        == 0
    )
    assert (tmp_path / f"{network}.safetensors").read_bytes() != (
        WEIGHTS / f"{network}.safetensors"
    ).read_bytes()
    assert np.asarray(Image.open(tmp_path / f"samples/{stage}.png")).std() > 5
    assert (
        len(
            generate(
                Request(prompt="jump", motion_only=True, steps=4, model=str(tmp_path), out=tmp_path / "take")
            ).motion
        )
        == 81
    )


def test_training_resumes_after_a_kill(cache, tmp_path):
    options = [
        "train",
        "motion-vae",
        "--cache",
        str(cache),
        "--out",
        str(tmp_path),
        "--batch",
        "2",
        "--start-from",
        "scratch",
    ]
    state = tmp_path / "state/motion-vae.safetensors"
    with subprocess.Popen([Path(sys.executable).with_name("egotwin"), *options, "--save-every", "1"]) as run:
        while not state.exists() and run.poll() is None:
            time.sleep(0.2)
        run.kill()
    step, seconds = load_file(state)["progress"]
    assert main([*options, "--minutes", str((seconds + 0.001) / 60)]) == 0
    assert load_file(state)["progress"][0] == step + 10
