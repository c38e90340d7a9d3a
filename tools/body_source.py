"""Anny's CC0 MakeHuman mesh, moved into our T-pose with flat hands, and weighted to our bones."""

from pathlib import Path
from typing import NamedTuple

import anny
import imageio.v3 as iio
import numpy as np
import trimesh

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_COUNT, FINGER_BONES
from egotwin_demo.body.fingers import DIGITS
from egotwin_demo.body.skeleton import JOINT, REST_POSITIONS

TRUNK = {"pelvis": "Pelvis", "spine_01": "L5", "spine_02": "L3", "spine_03": "T8", "neck_01": "Neck"}
LIMBS = {
    "clavicle": "Shoulder",
    "upperarm": "UpperArm",
    "lowerarm": "ForeArm",
    "hand": "Hand",
    "thigh": "UpperLeg",
    "calf": "LowerLeg",
    "foot": "Foot",
    "ball": "Toe",
}
SPREAD_DEGREES = {"index": 4, "middle": 0, "ring": -4, "pinky": -9}


class Source(NamedTuple):
    mesh: trimesh.Trimesh
    weights: np.ndarray  # for each vertex and bone
    corner_uv: np.ndarray  # for each face's corners, from the top left
    nails: np.ndarray  # a mask over that uv
    digit_points: np.ndarray  # of the left hand, from its wrist


def our_bone(name: str) -> int:
    if name[-2:] not in ("_l", "_r"):
        return JOINT[TRUNK.get(name, "Head" if name == "head" else "Pelvis")]
    side, (part, *number) = "Left" if name[-1] == "l" else "Right", name[:-2].split("_")
    if part in LIMBS:
        return JOINT[side + LIMBS[part]]
    return FINGER_BONES[side][3 * DIGITS.index(part.title()) + int(number[0]) - 1]


def t_posed_source() -> Source:
    model = anny.Anny(rig="game_engine")
    rest = model(phenotype_kwargs={"gender": 0.25, "muscle": 0.55, "height": 0.48})
    to_y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
    points = [rest[f"rest_{key}"][0].numpy() @ to_y_up.T for key in ("vertices", "bone_heads", "bone_tails")]
    origin = np.array([0, points[0][:, 1].min(), points[1][model.bone_labels.index("thigh_l"), 2]])
    scale = REST_POSITIONS[JOINT["Head"], 1] / (points[1][model.bone_labels.index("head"), 1] - origin[1])
    vertices, *ends = ((own - origin) * scale for own in points)
    heads, tails = (dict(zip(model.bone_labels, own, strict=True)) for own in ends)

    weights = np.zeros((len(vertices), BONE_COUNT))
    bones = np.array([our_bone(name) for name in heads])[model.vertex_bone_indices.numpy()]
    np.add.at(weights, (np.arange(len(vertices))[:, None], bones), model.vertex_bone_weights.numpy())
    lower_chest = weights[:, JOINT["T8"]] * (1 - rot.ease((vertices[:, 1] - 1.2) / 0.15))
    weights[:, JOINT["T12"]] += lower_chest
    weights[:, JOINT["T8"]] -= lower_chest

    Ts = np.tile(np.eye(4), (BONE_COUNT, 1, 1))
    for side in "lr":
        for bone, T in (limb_transforms(heads, side) | finger_transforms(heads, tails, side)).items():
            Ts[bone] = T

    def moved(T: np.ndarray, points: np.ndarray) -> np.ndarray:
        return rot.apply(T[..., :3, :3], points) + T[..., :3, 3]

    names = [[f"{digit.lower()}_0{number}_l" for number in (1, 2, 3)] for digit in DIGITS]
    digit_points = [
        [
            *(moved(Ts[our_bone(name)], heads[name]) for name in own),
            moved(Ts[our_bone(own[2])], tails[own[2]]),
        ]
        for own in names
    ]
    nails = iio.imread(Path(anny.__file__).parent / "data/mpfb2/textures/mpfb_fingernails.jpg", mode="L")
    return Source(
        trimesh.Trimesh(moved(np.tensordot(weights, Ts, 1), vertices), model.faces.numpy(), process=False),
        weights,
        model.texture_coordinates[model.face_texture_coordinate_indices].numpy() * [1, -1] + [0, 1],
        nails / 255,
        np.array(digit_points) - REST_POSITIONS[JOINT["LeftHand"]],
    )


def limb_transforms(heads: dict[str, np.ndarray], side: str) -> dict[int, np.ndarray]:
    """For each of our joints, from Anny's rest pose to ours."""
    Ts = {}
    for limb in (("upperarm", "lowerarm", "hand"), ("thigh", "calf", "foot")):
        names = [f"{name}_{side}" for name in limb]
        R = np.eye(3)
        for name, child in zip(names, [*names[1:], None], strict=True):
            joint, linear = our_bone(name), np.eye(3)
            if child:
                bone = R @ (heads[child] - heads[name])
                wanted = REST_POSITIONS[our_bone(child)] - REST_POSITIONS[joint]
                R = rot.between(bone, wanted) @ R
                stretch = np.linalg.norm(wanted) / np.linalg.norm(bone)
                linear += (stretch - 1) * np.outer(rot.unit(wanted), rot.unit(wanted))
            elif name.startswith("hand"):
                along = heads[f"middle_01_{side}"] - heads[name]
                R = rot.between(R @ along, REST_POSITIONS[joint] * [1, 0, 0]) @ R
                knuckles = R @ (heads[f"index_01_{side}"] - heads[f"pinky_01_{side}"])
                R = rot.between(knuckles * [0, 1, 1], np.array([0, 0, 1.0])) @ R  # palm down
            else:
                R = np.eye(3)
            Ts[joint] = rot.rigid(linear @ R, REST_POSITIONS[joint] - linear @ R @ heads[name])
    return Ts | {our_bone(f"ball_{side}"): Ts[our_bone(f"foot_{side}")]}


def finger_transforms(
    heads: dict[str, np.ndarray], tails: dict[str, np.ndarray], side: str
) -> dict[int, np.ndarray]:
    """The fingers are made straight and level. The thumb goes with the hand."""
    T_hand = limb_transforms(heads, side)[our_bone(f"hand_{side}")]
    Ts = {our_bone(f"thumb_0{number}_{side}"): T_hand for number in (1, 2, 3)}
    for finger, spread in SPREAD_DEGREES.items():
        T, angle = T_hand, np.radians(spread)
        wanted = np.array([np.cos(angle) * (1 if side == "l" else -1), 0, np.sin(angle)])
        for name in (f"{finger}_0{number}_{side}" for number in (1, 2, 3)):
            R = rot.between(T[:3, :3] @ (tails[name] - heads[name]), wanted)
            joint = T[:3, :3] @ heads[name] + T[:3, 3]
            T = Ts[our_bone(name)] = rot.rigid(R, joint - R @ joint) @ T
    return Ts
