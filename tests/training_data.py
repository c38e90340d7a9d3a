"""A source folder and a cache that the tests make for themselves."""

import lzma
import shutil

import numpy as np
import pytest
import trimesh
from conftest import ROOM_PHOTO
from PIL import Image
from scipy.spatial.transform import Rotation

from egotwin_demo import Request, generate
from egotwin_demo.body.skeleton import JOINT_NAMES, OFFSETS, PARENTS, SIDES
from egotwin_demo.cli import main
from egotwin_demo.training.capture_data import rendered
from egotwin_demo.training.motion_data import shard
from egotwin_demo.training.motion_data.archive import save_clips
from egotwin_demo.training.motion_data.cmu import import_clips
from egotwin_demo.training.shards import make_shard
from egotwin_demo.training.stage_data import shard as pairs
from egotwin_demo.training.world_data import clips, photos

_LIMBS = {
    "UpperArm": "Shldr",
    "ForeArm": "ForeArm",
    "Hand": "Hand",
    "UpperLeg": "Thigh",
    "LowerLeg": "Shin",
    "Foot": "Foot",
}
CMU_NAMES = {side + ours: side[0].lower() + theirs for side in SIDES for ours, theirs in _LIMBS.items()}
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


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def cache(source):
    """A few of everything. Three clips are too few to splice every action from, so all are captured."""
    root = source / "cache"
    for kind in ("windows", "photos", "clips", "trials", "pairs", "sightings"):
        (root / kind).mkdir(parents=True)
    (root / "held_out").symlink_to(root)
    save_clips(import_clips(source / "mocap"), root / "mocap.npz")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shard, "SPLICED_SHARE", 0)
        patch.setattr(shard, "MANIPULATION_SHARE", 0)
        patch.setattr(shard, "WINDOWS_PER_SHARD", 16)
        patch.setattr(clips, "WINDOWS_PER_SHARD", 16)
        patch.setattr(clips, "CLIPS_PER_SHARD", 2)
        patch.setattr(photos, "PHOTOS_PER_SHARD", 13)
        make_shard(root / "windows", lambda n: shard.window_shard(root / "mocap.npz", False, 0, n), 0)
        make_shard(root / "photos", lambda n: photos.photo_shard(source / "scenes", False, 0, n), 0)
        make_shard(
            root / "clips", lambda n: clips.clip_shard(source / "scenes", root / "windows", False, 0, n), 0
        )
        patch.setattr(clips, "CLIPS_PER_SHARD", 4)
        patch.setattr(clips, "TRIAL_PIXELS", 64)
        make_shard(root / "trials", lambda n: clips.trial_shard(source / "scenes", root / "windows", 0, n), 0)
        patch.setattr(pairs, "PAIRS_PER_SHARD", 4)
        make_shard(root / "pairs", lambda n: pairs.pair_shard(root / "mocap.npz", False, 0, n), 0)
        patch.setattr(rendered, "SIGHTINGS_PER_SHARD", 1)
        make_shard(
            root / "sightings",
            lambda n: rendered.sighting_shard(source / "scenes", root / "mocap.npz", False, 0, n),
            0,
        )
    return root


def train(cache, out, *arguments):
    return main(["train", *arguments, "--cache", str(cache), "--out", str(out)])


@pytest.fixture(scope="session")
def recorded_cache(take, tmp_path_factory):
    """From a plain folder, which needs no reader that this Python may lack."""
    root = tmp_path_factory.mktemp("recordings")
    for person in "ab":
        (home := root / "mine" / person).mkdir(parents=True)
        shutil.copy(take.folder / "ego.mp4", home / "walk.mp4")
        shutil.copy(take.folder / "motion.npz", home / "walk.npz")
        (home / "walk.txt").write_text("walk and wave")
    assert (
        main(["data", "--source", str(root / "mine"), "--cache", str(root / "cache"), "--workers", "1"]) == 0
    )
    return root / "cache"


@pytest.fixture(scope="session")
def paper_model(base_model, recorded_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "paper"
    for stage in (
        ["motion-vae", "--base-model", str(base_model)],
        ["text-to-motion"],
        ["joint", "--lora-rank", "2"],
    ):
        assert train(recorded_cache, folder, *stage, "--steps", "3", "--batch", "1") == 0
    return folder
