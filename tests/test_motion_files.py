"""Other tools' rigs, built here from a known motion, must come back as that motion."""

import subprocess
import sys
import zipfile

import numpy as np
import pygltflib
import pytest
from conftest import random_motion, random_rotations
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.transform import Rotation

from egotwin_demo import Conversion, Refusal, Take, convert
from egotwin_demo.body import rotations as rot
from egotwin_demo.body import smpl
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.skeleton import ARMS, HEAD, HUMANOID_NAMES, JOINT_NAMES, LEGS, OFFSETS, PARENTS
from egotwin_demo.cli import main
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.formats.motion_npz import write_motion_npz

Z_UP = rot.about("x", np.pi / 2)
LIMB_PARTS = ("Shoulder", "UpperArm", "ForeArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toe")
NAMINGS = {
    "mixamo": ("mixamorig:{Side}{}", "Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase"),
    "xsens": ("{Side}{}", "Collar Shoulder Elbow Wrist Hip Knee Ankle Toe"),
    "unreal": ("{}_{s}", "clavicle upperarm lowerarm hand thigh calf foot ball"),
    "blender": ("{}.{S}", "shoulder upper_arm forearm hand thigh shin foot toe"),
    "biped": ("Bip01 {S} {}", "Clavicle UpperArm Forearm Hand Thigh Calf Foot Toe0"),
    "acclaim": ("{s}{}", "clavicle humerus radius wrist femur tibia foot toes"),
    "capitals": ("{S}_{}", "COLLAR SHOULDER ELBOW WRIST HIP KNEE ANKLE TOE"),
}


def names_in(naming):
    form, parts = NAMINGS[naming]
    names = list(HUMANOID_NAMES[:7])
    for name in JOINT_NAMES[7:]:
        side = "Left" if name.startswith("Left") else "Right"
        part = parts.split()[LIMB_PARTS.index(name.removeprefix(side))]
        names.append(form.format(part, Side=side, S=side[0], s=side[0].lower()))
    return names


def foreign_bvh(motion, names, Rs_rest, R_file_ours, unit, order):
    """`Rs_rest` turns each joint's axes, and so the rest pose, without changing the motion."""
    world = R_file_ours @ motion.Rs_world_joint @ Rs_rest
    offsets = rot.apply(Rs_rest[list(PARENTS)].mT, OFFSETS) * unit
    local = Motion.from_world(motion.pelvis, world).Rs_parent_joint

    def joint(index):
        channels = ["Xposition", "Yposition", "Zposition"] * (index == 0) + [f"{a}rotation" for a in order]
        lines = [
            f"{'JOINT' if index else 'ROOT'} {names[index]}",
            "{",
            "OFFSET " + " ".join(map(str, offsets[index])),
        ]
        lines += [f"CHANNELS {len(channels)} {' '.join(channels)}"]
        return "\r\n".join([*lines, *(joint(c) for c, parent in enumerate(PARENTS) if parent == index), "}"])

    angles = (
        Rotation.from_matrix(local)
        .as_euler(order, degrees=True, suppress_warnings=True)
        .reshape(len(motion), -1)
    )
    rows = ["\t".join(map(str, row)) for row in np.hstack([motion.pelvis @ R_file_ours.T * unit, angles])]
    return "\r\n".join(
        ["HIERARCHY", joint(0), "MOTION", f"Frames:\t{len(rows)}", "Frame Time: 0.0625", *rows, ""]
    )


def rests(rng):
    hanging = np.tile(np.eye(3), (23, 1, 1))
    for sign, arm in zip((1, -1), ARMS.values(), strict=True):
        hanging[arm] = rot.about("z", sign * np.pi / 4)
    return {
        "T": np.tile(np.eye(3), (23, 1, 1)),
        "A": hanging,
        "Z up": np.tile(Z_UP.T, (23, 1, 1)),
        "none": random_rotations(rng, 23),
    }


def degrees_between(a, b):
    return np.degrees(np.arccos((rot.unit(a) * rot.unit(b)).sum(-1).clip(-1, 1)))


def assert_same_performance(read, motion, head_degrees=3):
    for limb in (*ARMS.values(), *LEGS.values()):
        assert degrees_between(*(np.diff(m.positions[:, limb], axis=1) for m in (read, motion))).max() < 1
    gazes = (m.Rs_world_joint[:, HEAD, :, 2] for m in (read, motion))
    assert np.median(degrees_between(*gazes)) < head_degrees
    assert floor_gaps(read).min() > -0.01 and np.median(floor_gaps(read).min(1)) < 0.015
    assert_allclose(
        read.pelvis[-1] - read.pelvis[0], motion.pelvis[-1] - motion.pelvis[0], atol=0.05, rtol=0.08
    )


@pytest.mark.parametrize("rest", ["T", "A", "Z up", "none"])
@pytest.mark.parametrize("naming", NAMINGS)
def test_any_naming_rest_pose_unit_axis_and_order_reads_the_same(take, tmp_path, naming, rest):
    rng = np.random.default_rng([list(NAMINGS).index(naming), len(rest)])
    axes, unit = (np.eye(3), Z_UP)[rng.integers(2)], rng.choice([100, 39.37, 1000, 0.3])
    text = foreign_bvh(
        take.motion, names_in(naming), rests(rng)[rest], axes, unit, "".join(rng.permutation(list("XYZ")))
    )
    (tmp_path / "theirs.BVH").write_text(text, "utf-8-sig")
    assert_same_performance(
        read_motion(tmp_path / "theirs.BVH").motion, take.motion, 12 if rest == "none" else 3
    )


def test_a_body_that_lies_throughout_is_not_stood_up(tmp_path):
    lying = Motion.rest(4).transformed(rot.rigid(rot.about("x", -np.pi / 2), np.array([0, 0.1, 0.9])))
    (tmp_path / "lying.bvh").write_text(
        foreign_bvh(lying, HUMANOID_NAMES, np.tile(np.eye(3), (23, 1, 1)), np.eye(3), 100, "ZXY")
    )
    convert(Conversion(source=tmp_path / "lying.bvh", target=tmp_path / "lying_smplx.npz"))
    for name in ("lying.bvh", "lying_smplx.npz"):
        assert read_motion(tmp_path / name).motion.positions[..., 1].max() < 0.4


@pytest.mark.parametrize("suffix", [".bvh", ".glb", ".npz"])
def test_our_own_files_round_trip_at_their_own_rate(rng, tmp_path, suffix):
    motion, fps = random_motion(rng), int(rng.choice([16, 30, 120]))
    write_motion_npz(motion, tmp_path / "first.npz", fps)
    convert(Conversion(source=tmp_path / "first.npz", target=tmp_path / f"second{suffix}"))
    read = read_motion(tmp_path / f"second{suffix}")
    assert read.fps == fps
    assert_allclose(read.motion.positions, motion.positions, atol=2e-4)
    assert_allclose(read.motion.Rs_parent_joint, motion.Rs_parent_joint, atol=2e-4)


def test_smplx_is_written_as_amass_has_it_and_reads_back(take):
    with np.load(take.folder / "motion_smplx.npz") as stored:
        assert stored["poses"].shape == (81, 165) and stored["mocap_frame_rate"] == 16
        assert_allclose(stored["poses"][:, 3:66], stored["pose_body"])
        local = rot.from_rotvec(stored["poses"][:, :66].reshape(81, 22, 3))
        rig = Rig.posed(
            smpl.NAMES, smpl.PARENTS, 16, smpl.SMPLX_OFFSETS, stored["trans"] + smpl.SMPLX_OFFSETS[0], local
        )
    assert (
        rig.positions[:, 15, 2].min() > 1.3 and abs(rig.positions[..., 2].min()) < 0.04
    )  # Z up, on the floor
    assert_same_performance(read_motion(take.folder / "motion_smplx.npz").motion, take.motion)


@pytest.mark.parametrize("layout", ["smpl", "smplh", "parts", "matrices", "joints"])
def test_each_smpl_layout_reads_the_same(take, tmp_path, layout):
    trans, local = smpl.to_smplx(take.motion, smpl.SMPL_OFFSETS)
    vectors, path = rot.to_rotvec(local).reshape(81, 66), tmp_path / "theirs.npz"
    if layout == "joints":
        path = tmp_path / "joints.npy"
        np.save(path, Rig.posed(smpl.NAMES, smpl.PARENTS, 16, smpl.SMPL_OFFSETS, trans, local).positions)
    else:
        arrays = {
            "smpl": {"poses": np.pad(vectors, ((0, 0), (0, 6))), "trans": trans},
            "smplh": {"poses": np.pad(vectors, ((0, 0), (0, 90))), "trans": trans, "notes": np.array([{}])},
            "parts": {"global_orient": vectors[:, :3], "body_pose": vectors[:, 3:], "transl": trans},
            "matrices": {"global_orient": local[:, :1], "body_pose": local[:, 1:], "transl": trans},
        }
        np.savez(path, mocap_framerate=16, **arrays[layout])
    read = read_motion(path)
    assert (read.fps, len(read.notes)) == ((20, 1) if layout == "joints" else (16, 0))
    assert_same_performance(read.motion, take.motion, 15 if layout == "joints" else 3)


def test_a_glb_with_several_animations_names_them(take, tmp_path):
    file = pygltflib.GLTF2.load_binary(take.folder / "motion.glb")
    first = file.animations[0]
    file.animations.append(
        pygltflib.Animation(name="Glide", channels=first.channels[:1], samplers=first.samplers)
    )
    file.save_binary(tmp_path / "two.glb")
    assert "Take, Glide" in read_motion(tmp_path / "two.glb").notes[0]
    assert_allclose(
        read_motion(tmp_path / "two.glb", "glide").motion.Rs_parent_joint,
        Motion.rest(81).Rs_parent_joint,
        atol=1e-5,
    )
    with pytest.raises(Refusal, match="only Take, Glide"):
        read_motion(tmp_path / "two.glb", "swim")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) * 3 // 4], "cut short: it announces 81 frames"),
        (lambda text: text[:900], "not a complete BVH"),
        (lambda text: text.rsplit(" ", 1)[0] + " nan", "NaN"),
        (lambda text: text[: text.index("Frames")] + "Frames: 0\nFrame Time: 0.1\n", "no frames"),
        (lambda text: text.replace("Frames: 81", "Frames: 999999999"), "past the limit"),
        (lambda text: text.replace("Time: 0.0625", "Time: 0"), "header is damaged"),
        (lambda text: text.replace(".", ","), "like 0.5"),
        (lambda text: text.replace("OFFSET 0.00000 -0.42500", "OFFSET 0.00000 -42.500"), "no human has"),
    ],
)
def test_a_bad_bvh_is_refused_with_its_cause(take, tmp_path, spoil, cause):
    (tmp_path / "bad.bvh").write_text(spoil((take.folder / "motion.bvh").read_text()))
    with pytest.raises(Refusal, match=f"bad.bvh cannot be used: .*{cause}"):
        read_motion(tmp_path / "bad.bvh")


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.npy", np.array([{"motion": 1}]), "pickled"),
        ("a.npz", np.array([{"motion": 1}]), "pickled"),
        ("a.npy", np.zeros((9, 263)), r"shape \(9, 263\)"),
        ("a.npy", np.zeros((0, 22, 3)), "no frames"),
        ("a.npy", np.full((9, 22, 3), np.nan), "NaN"),
        ("a.npy", np.zeros((9, 22, 3)), "no length"),
        ("a.npz", np.zeros((9, 70)), "70 numbers"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(tmp_path, name, array, cause):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", poses=array)
    with pytest.raises(Refusal, match=cause):
        read_motion(tmp_path / name)


@pytest.mark.parametrize("name", ["motion.bvh", "motion.glb", "motion.npz", "motion_smplx.npz"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(take, tmp_path, name):
    rng, whole, refused = np.random.default_rng(0), (take.folder / name).read_bytes(), 0
    for attempt in range(40):
        damaged = bytearray(whole[: rng.integers(len(whole))] if attempt % 4 == 0 else whole)
        for place in rng.integers(min(len(damaged), 9000), size=2):
            damaged[place] = rng.choice(list(b"0123456789-{} e"))
        (tmp_path / name).write_bytes(damaged)
        try:
            assert np.isfinite(read_motion(tmp_path / name).motion.positions).all()
        except Refusal:
            refused += 1
    assert refused >= 10


def test_convert_needs_no_torch_changes_the_rate_and_never_overwrites(take, tmp_path, capsys):
    command = ["convert", str(take.folder / "motion.bvh"), str(tmp_path / "new/a_smplx.npz"), "--fps", "48"]
    check = f"import sys, egotwin_demo.cli as c; sys.exit(c.main({command}) or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    assert_same_performance(read_motion(tmp_path / "new/a_smplx.npz").motion[::3], take.motion)
    assert main(command) == 1 and "already exists" in capsys.readouterr().err
    assert main([*command[:2], str(tmp_path / "a.fbx")]) == 1 and ".bvh" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["new", "a_smplx.npz"]


def test_a_take_becomes_a_gif_and_a_zip_that_opens_as_a_take(take, tmp_path):
    for name in ("take.gif", "take.zip"):
        convert(Conversion(source=take.folder, target=tmp_path / name))
    with Image.open(tmp_path / "take.gif") as gif:
        assert (gif.size, gif.n_frames) == ((960, 480), 41)
    zipfile.ZipFile(tmp_path / "take.zip").extractall(tmp_path / "again")
    assert Take.open(tmp_path / "again").record == take.record
    assert [sorted(p.relative_to(f) for p in f.rglob("*")) for f in (tmp_path / "again",)] == [
        sorted(p.relative_to(take.folder) for p in take.folder.rglob("*"))
    ]


def test_convert_trims_at_the_nearest_frames(take, tmp_path):
    for name, cut, kept in (
        ("a.npz", {"start": 1.01, "end": 2}, slice(16, 33)),
        ("b.glb", {"start": 4, "end": 99}, slice(64, None)),
    ):
        convert(Conversion(source=take.folder, target=tmp_path / name, **cut))
        assert_allclose(
            read_motion(tmp_path / name).motion.Rs_parent_joint, take.motion.Rs_parent_joint[kept], atol=1e-3
        )
    for name, cut, cause in (
        ("c.bvh", {"start": 6}, "no second 6"),
        ("c.bvh", {"start": 2, "end": 1}, "must come after"),
        ("c.zip", {"end": 1}, "whole take"),
    ):
        with pytest.raises(Refusal, match=cause):
            convert(Conversion(source=take.folder, target=tmp_path / name, **cut))
