"""Motion files with the traits that other tools give them, built here from a known motion."""

import base64
import json
import re
from dataclasses import replace

import meshopt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from test_motion_files import assert_same_performance, foreign_bvh, names_in

from egotwin_demo import Refusal
from egotwin_demo.body import rotations as rot
from egotwin_demo.body import smpl
from egotwin_demo.body.joint_map import map_joints
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.retarget import retarget
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.skeleton import (
    ARMS,
    HEAD,
    HUMANOID_NAMES,
    JOINT_NAMES,
    LEGS,
    OFFSETS,
    PARENTS,
    REST_POSITIONS,
)
from egotwin_demo.formats.motion_file import read_motion

UNTURNED = np.tile(np.eye(3), (23, 1, 1))


@pytest.fixture(scope="module")
def walk():
    """Three metres at 16 fps, with the left arm bent and the head turning through 40 degrees."""
    Rs, phase = np.tile(UNTURNED, (49, 1, 1, 1)), np.linspace(0, 6 * np.pi, 49)
    for sign, (hip, knee, _) in zip((1, -1), LEGS.values(), strict=True):
        Rs[:, hip] = rot.about("x", 0.3 * sign * np.sin(phase))
        Rs[:, knee] = rot.about("x", 0.4 * (sign * np.cos(phase)).clip(max=0) ** 2)
    Rs[:, ARMS["Left"][1]], Rs[:, HEAD] = rot.about("y", -1.0), rot.about("y", np.linspace(0, 0.7, 49))
    motion = Motion(REST_POSITIONS[0] + np.outer(np.linspace(0, 3, 49), [0, 0, 1]), Rs)
    ankles = motion.positions[:, [leg[2] for leg in LEGS.values()], 1]
    return motion.shifted(np.outer(0.075 - ankles.min(1), [0, 1, 0]))


def rig_of(motion, names=HUMANOID_NAMES):
    return Rig(
        list(names), list(PARENTS), 16, 100 * motion.positions, motion.Rs_world_joint, 100 * REST_POSITIONS
    )


def with_joint(rig, name, parent, place, before=None):
    """Adds a joint at `place` of every frame and of the rest pose, as a leaf or as the parent of `before`."""
    at = len(rig.names) if before is None else before
    parents = [own + (own >= at) for own in rig.parents]
    parents = parents + [parent] if before is None else [*parents[:at], parent, at, *parents[at + 1 :]]
    return Rig(
        [*rig.names[:at], name, *rig.names[at:]],
        parents,
        rig.fps,
        np.insert(rig.positions, at, place(rig.positions), axis=1),
        np.insert(rig.Rs_world_joint, at, rig.Rs_world_joint[:, parent], axis=1),
        np.insert(rig.rest, at, place(rig.rest[None])[0], axis=0),
    )


def test_an_upper_arm_of_two_bones_starts_at_the_first(walk):
    top, elbow, _ = ARMS["Left"]
    rig = rig_of(walk, [{"LeftArm": "upperarm01.L"}.get(name, name) for name in HUMANOID_NAMES])
    split = with_joint(rig, "upperarm02.L", top, lambda at: at[:, [top, elbow]].mean(1), before=elbow)
    assert map_joints(split).limbs[top] == top


@pytest.mark.parametrize("name", ["kneeIK.L", "IKFoot.L", "knee_ctrl.L", "elbowPole.L"])
def test_a_control_under_the_root_is_no_joint(walk, name):
    rig = rig_of(walk, names_in("blender"))
    assert map_joints(with_joint(rig, name, 0, lambda at: at[:, 0] + [9, -40, 40])) == map_joints(rig)


def test_feet_that_hang_from_the_root_end_the_legs(walk):
    rig, ankles = rig_of(walk, names_in("blender")), [leg[2] for leg in LEGS.values()]
    loose = replace(rig, parents=[0 if joint in ankles else parent for joint, parent in enumerate(PARENTS)])
    assert map_joints(loose) == map_joints(rig)


@pytest.mark.parametrize("head", ["Neck1", "DEF-spine.006"])
def test_a_head_is_found_without_its_name(walk, head):
    rig = rig_of(walk, [head if name == "Head" else name for name in HUMANOID_NAMES])
    assert_same_performance(retarget(rig), walk)


def test_limbs_that_hang_from_the_armature_still_have_a_spine(walk):
    rig = rig_of(walk.transformed(rot.rigid(rot.about("y", 1.0), np.zeros(3))))
    tops = [limb[0] for limb in (*ARMS.values(), *LEGS.values())]
    flat = Rig(
        ["rig", *rig.names],
        [-1, *(0 if joint in tops else parent + 1 for joint, parent in enumerate(PARENTS))],
        16,
        np.insert(rig.positions, 0, 0, axis=1),
        np.insert(rig.Rs_world_joint, 0, np.eye(3), axis=1),
        np.insert(rig.rest, 0, 0, axis=0),
    )
    assert_allclose(retarget(flat).positions, retarget(rig).positions, atol=0.01)


def test_a_rig_with_no_names_is_read_from_its_shape_and_one_with_an_arm_missing_is_refused(walk, tmp_path):
    names = [f"Bone.{joint:03}" for joint in range(23)]
    (tmp_path / "a.bvh").write_text(foreign_bvh(walk, names, UNTURNED, np.eye(3), 100, "ZXY"))
    read = read_motion(tmp_path / "a.bvh")
    assert_same_performance(read.motion, walk)
    assert "from its shape" in read.notes[0]
    rig = rig_of(walk, [name.replace("LeftForeArm", "A").replace("LeftHand", "B") for name in HUMANOID_NAMES])
    rig.positions[:, ARMS["Left"]] = rig.positions[:, ARMS["Left"][:1]]
    with pytest.raises(Refusal, match="as LeftArm, LeftForeArm, LeftHand"):
        map_joints(rig)


def with_channels(text, kind, values):
    """Gives every joint but the root three more channels, before its own."""
    header, rows = text.split("Frame Time: 0.0625")
    table = np.array(rows.split(), float).reshape(-1, 24, 3)
    more = np.stack([np.broadcast_to(values, table[:, 2:].shape), table[:, 2:]], axis=2)
    table = np.hstack([table[:, :2].reshape(-1, 6), more.reshape(len(table), -1)])
    header = header.replace("CHANNELS 3", f"CHANNELS 6 X{kind} Y{kind} Z{kind}")
    return header + "Frame Time: 0.0625\n" + "\n".join(" ".join(map(str, row)) for row in table)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: with_channels(text, "scale", 1),
        lambda text: with_channels(text, "position", 0),
        lambda text: with_channels(text, "position", 100 * OFFSETS[1:]),
        lambda text: re.sub(r"Frames:\s49", "Frames: 48", text),
        lambda text: re.sub(r"Frames:\s49", "Frames: 50", text),
    ],
    ids=["scales", "positions that add", "positions that replace", "a row more", "a row fewer"],
)
def test_a_bvh_dialect_reads_as_the_plain_file(walk, tmp_path, change):
    text = foreign_bvh(walk, HUMANOID_NAMES, UNTURNED, np.eye(3), 100, "ZXY")
    (tmp_path / "plain.bvh").write_text(text)
    (tmp_path / "odd.bvh").write_text(change(text))
    plain, odd = (read_motion(tmp_path / name).motion.positions for name in ("plain.bvh", "odd.bvh"))
    assert_allclose(odd, plain, atol=1e-4)


def save_smpl(path, motion, R_file_ours, shift=(0, 0, 0), unit=1):
    trans, local = smpl.to_smplx(motion, smpl.SMPL_OFFSETS)
    local[:, 0], pelvis = R_file_ours @ local[:, 0], (trans + smpl.SMPL_OFFSETS[0] + shift) @ R_file_ours.T
    poses = rot.to_rotvec(local).reshape(len(motion), -1)
    np.savez(path, poses=poses, trans=unit * (pelvis - smpl.SMPL_OFFSETS[0]), fps=16)


@pytest.mark.parametrize(("pitch", "roll"), [(180, 0), (195, 0), (220, 8), (165, 0), (20, 0)])
def test_smpl_in_a_cameras_frame_walks_level(walk, tmp_path, pitch, roll):
    R_camera_world = Rotation.from_euler("xz", [pitch, roll], degrees=True).as_matrix()
    save_smpl(tmp_path / "a.npz", walk, R_camera_world, shift=(0, -1.55, -6))
    save_smpl(tmp_path / "level.npz", walk, np.eye(3))
    read, level = (read_motion(tmp_path / name).motion for name in ("a.npz", "level.npz"))
    assert_allclose(read.pelvis[:, 1], level.pelvis[:, 1], atol=0.02)
    assert read.Rs_world_joint[:, 0, 1, 1].min() > np.cos(np.radians(3))
    assert np.linalg.norm(read.pelvis[-1] - read.pelvis[0]) == pytest.approx(3, rel=0.1)


def test_a_climb_is_not_levelled_and_a_path_in_centimetres_is_refused(walk, tmp_path):
    save_smpl(tmp_path / "stairs.npz", walk.shifted(np.outer(np.linspace(0, 1.5, 49), [0, 1, 0])), np.eye(3))
    assert np.ptp(read_motion(tmp_path / "stairs.npz").motion.pelvis[:, 1]) > 1.4
    save_smpl(tmp_path / "cm.npz", walk, np.eye(3), unit=100)
    with pytest.raises(Refusal, match="unit of its translation"):
        read_motion(tmp_path / "cm.npz")


def test_kimodos_77_joints_read_as_its_30_do(walk, tmp_path):
    def ours(side, *parts):
        return [JOINT_NAMES.index(side + part) for part in parts]

    joints = [0, 1, 3, 4, 5, 5, *[HEAD] * 5]
    for side in ("Left", "Right"):
        joints += ours(side, "Shoulder", "UpperArm", "ForeArm", *["Hand"] * 25)
    for side in ("Left", "Right"):
        joints += ours(side, "UpperLeg", "LowerLeg", "Foot", "Toe", "Toe")
    arrays = {"posed_joints": walk.positions[:, joints], "global_rot_mats": walk.Rs_world_joint[:, joints]}
    np.savez(tmp_path / "a.npz", fps=16, **arrays)
    assert_same_performance(read_motion(tmp_path / "a.npz").motion, walk, head_degrees=25)


def yaws(degrees):
    return Rotation.from_euler("y", np.reshape(degrees, (-1, 1)), degrees=True).as_quat()


def gltf_of(tracks, posed_degrees=0, packed=False):
    """Our skeleton, and its one buffer. `tracks` gives some joints their key times and yaws."""
    document, blob = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}, bytearray()

    def accessor(values, kind):
        rows = np.asarray(values, "<f4").reshape(len(values), -1)
        data = meshopt.encode_gltf_buffer(rows, "ATTRIBUTES") if packed else rows.tobytes()
        view = {"buffer": 0, "byteOffset": len(blob), "byteLength": len(data)}
        if packed:
            view |= {"byteStride": rows[0].nbytes, "count": len(rows), "mode": "ATTRIBUTES"}
            view = {"buffer": 1, "byteLength": rows.nbytes, "extensions": {"EXT_meshopt_compression": view}}
        blob.extend(data)
        document["bufferViews"].append(view)
        index = len(document["accessors"])
        document["accessors"].append(
            {"bufferView": index, "componentType": 5126, "count": len(rows), "type": kind}
        )
        return index

    document["nodes"] = [
        {
            "name": name,
            "translation": (OFFSETS[joint] if joint else REST_POSITIONS[0]).tolist(),
            "rotation": yaws(posed_degrees * (joint == HEAD))[0].tolist(),
            "children": [child for child, parent in enumerate(PARENTS) if parent == joint],
        }
        for joint, name in enumerate(HUMANOID_NAMES)
    ]
    unbind = accessor(rot.rigid(UNTURNED, -REST_POSITIONS).mT, "MAT4")
    document["skins"] = [{"joints": list(range(23)), "inverseBindMatrices": unbind}]
    samplers = [
        {"input": accessor(seconds, "SCALAR"), "output": accessor(yaws(degrees), "VEC4")}
        for seconds, degrees in tracks.values()
    ]
    channels = [
        {"sampler": n, "target": {"node": joint, "path": "rotation"}} for n, joint in enumerate(tracks)
    ]
    uri = "data:application/octet-stream;base64," + base64.b64encode(blob).decode()
    buffers = [{"uri": uri, "byteLength": len(blob)}]
    return document | {"animations": [{"samplers": samplers, "channels": channels}], "buffers": buffers}, blob


def head_yaws(path, document):
    path.write_text(json.dumps(document))
    read = read_motion(path)
    return np.degrees(rot.heading(read.motion.Rs_world_joint[:, HEAD])), read.fps


TURN = {HEAD: ([0, 1], [40, 0])}


@pytest.mark.parametrize("options", [{}, {"posed_degrees": 40}, {"packed": True}])
def test_a_posed_or_compressed_gltf_reads_as_the_plain_one(tmp_path, options):
    document, _ = gltf_of(TURN, **options)
    draco = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
    document["meshes"] = [{"primitives": [{"attributes": {"POSITION": 0}, "extensions": draco}]}]
    assert_allclose(head_yaws(tmp_path / "a.gltf", document)[0][[0, -1]], [40, 0], atol=0.1)


def test_a_quantised_body_part_is_no_joint(tmp_path):
    document, _ = gltf_of(TURN)
    document["nodes"] += [{"name": "Head", "children": [24]}, {"mesh": 0}]
    document["nodes"][0]["children"].append(23)
    assert head_yaws(tmp_path / "a.gltf", document)[0][0] == pytest.approx(40, abs=0.1)


def test_a_misspelt_channel_is_refused(tmp_path):
    document, _ = gltf_of(TURN)
    document["animations"][0]["channels"][0]["target"]["path"] = "Rotation"
    with pytest.raises(Refusal, match="animates 'Rotation'"):
        head_yaws(tmp_path / "a.gltf", document)


def test_keys_set_by_hand_are_sampled_finely(tmp_path):
    tracks = {1: ([0, 2, 4, 6, 8], [0] * 5), HEAD: ([1, 1.5, 2], [0, 60, 0])}
    degrees, fps = head_yaws(tmp_path / "a.gltf", gltf_of(tracks)[0])
    assert (fps, len(degrees)) == (30, 241) and degrees[45] == pytest.approx(60, abs=0.1)


def test_a_buffer_is_read_only_from_the_files_own_folder(tmp_path):
    (document, blob), path = gltf_of(TURN), tmp_path / "in/a.gltf"
    path.parent.mkdir()
    for folder in (tmp_path, path.parent):
        (folder / "my data.bin").write_bytes(blob)
    document["buffers"][0]["uri"] = "my%20data.bin"
    assert head_yaws(path, document)[0][0] == pytest.approx(40, abs=0.1)
    for uri in ("../my data.bin", str(tmp_path / "my data.bin"), "missing.bin"):
        document["buffers"][0]["uri"] = uri
        with pytest.raises(Refusal, match="not in its folder"):
            head_yaws(path, document)


@pytest.mark.parametrize("extension", ["VRM", "VRMC_vrm", "VRMC_vrm_animation"])
def test_a_vrm_is_read_by_its_bone_map(tmp_path, extension):
    document, _ = gltf_of(TURN)
    names = [name[0].lower() + name[1:].replace("ForeArm", "LowerArm") for name in JOINT_NAMES]
    bones = {name: {"node": joint} for joint, name in enumerate(names)}
    bones = [{"bone": name, **bone} for name, bone in bones.items()] if extension == "VRM" else bones
    document["extensions"] = {extension: {"humanoid": {"humanBones": bones}}}
    for node in document["nodes"]:
        node["name"] = "骨"
    assert head_yaws(tmp_path / "a.vrma", document)[0][0] == pytest.approx(40, abs=0.1)
    assert not read_motion(tmp_path / "a.vrma").notes
