"""Bakes `assets/body.safetensors` from Anny's CC0 MakeHuman mesh.

Needs `pip install anny fast-simplification`. Run as `python -m tools.bake_body`.
"""

import anny
import numpy as np
import trimesh
from safetensors.numpy import save_file
from scipy.spatial import cKDTree

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.skeleton import JOINT, JOINT_COUNT, REST_POSITIONS
from egotwin_demo.resources import ASSETS

SKIN, SHIRT, TROUSERS, SHOES, HAIR = range(5)
TRUNK = {"pelvis": "Pelvis", "spine_01": "L5", "spine_02": "L3", "spine_03": "T8", "neck_01": "Neck"}
LIMBS = {
    "clavicle": "Shoulder",
    "upperarm": "UpperArm",
    "lowerarm": "ForeArm",
    "thigh": "UpperLeg",
    "calf": "LowerLeg",
    "foot": "Foot",
    "ball": "Toe",
}


def our_joint(bone: str) -> int:
    if bone[-2:] in ("_l", "_r"):
        return JOINT[("Left" if bone[-1] == "l" else "Right") + LIMBS.get(bone[:-2], "Hand")]
    return JOINT[TRUNK.get(bone, "Head" if bone == "head" else "Pelvis")]


def t_posed_source() -> tuple[trimesh.Trimesh, np.ndarray]:
    model = anny.Anny(rig="game_engine")
    rest = model(phenotype_kwargs={"gender": 0.25, "muscle": 0.55, "height": 0.48})
    to_y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
    vertices = rest["rest_vertices"][0].numpy() @ to_y_up.T
    heads = rest["rest_bone_heads"][0].numpy() @ to_y_up.T
    origin = np.array([0, vertices[:, 1].min(), heads[model.bone_labels.index("thigh_l"), 2]])
    scale = REST_POSITIONS[JOINT["Head"], 1] / (heads[model.bone_labels.index("head"), 1] - origin[1])
    vertices = (vertices - origin) * scale
    bones = dict(zip(model.bone_labels, (heads - origin) * scale, strict=True))

    weights = np.zeros((len(vertices), JOINT_COUNT))
    joints = np.array([our_joint(bone) for bone in bones])[model.vertex_bone_indices.numpy()]
    np.add.at(weights, (np.arange(len(vertices))[:, None], joints), model.vertex_bone_weights.numpy())
    lower_chest = weights[:, JOINT["T8"]] * (1 - rot.ease((vertices[:, 1] - 1.2) / 0.15))
    weights[:, JOINT["T12"]] += lower_chest
    weights[:, JOINT["T8"]] -= lower_chest

    moved = np.repeat(vertices[None], JOINT_COUNT, axis=0)
    for side in "lr":
        for limb in (("upperarm", "lowerarm", "hand"), ("thigh", "calf", "foot")):
            names = [f"{name}_{side}" for name in limb]
            R = np.eye(3)
            for name, child in zip(names, [*names[1:], None], strict=True):
                joint, linear = our_joint(name), np.eye(3)
                if child:
                    bone = R @ (bones[child] - bones[name])
                    wanted = REST_POSITIONS[our_joint(child)] - REST_POSITIONS[joint]
                    R = rot.between(bone, wanted) @ R
                    stretch = np.linalg.norm(wanted) / np.linalg.norm(bone)
                    linear += (stretch - 1) * np.outer(rot.unit(wanted), rot.unit(wanted))
                elif name.startswith("hand"):
                    along = bones[f"middle_01_{side}"] - bones[name]
                    R = rot.between(R @ along, REST_POSITIONS[joint] * [1, 0, 0]) @ R
                    knuckles = R @ (bones[f"index_01_{side}"] - bones[f"pinky_01_{side}"])
                    R = rot.between(knuckles * [0, 1, 1], np.array([0, 0, 1.0])) @ R  # palm down
                else:
                    R = np.eye(3)
                moved[joint] = (vertices - bones[name]) @ (linear @ R).T + REST_POSITIONS[joint]
        moved[our_joint(f"ball_{side}")] = moved[our_joint(f"foot_{side}")]
    posed = np.einsum("vj,jvi->vi", weights, moved)
    return trimesh.Trimesh(posed, model.faces.numpy(), process=False), weights


def cut(mesh: trimesh.Trimesh, point: tuple, normal: tuple) -> list[trimesh.Trimesh]:
    """Both sides of a plane, so that garments end in a clean hem."""
    halves = [
        trimesh.intersections.slice_faces_plane(
            mesh.vertices, mesh.faces, sign * rot.unit(np.array(normal, float)), np.array(point, float)
        )
        for sign in (1, -1)
    ]
    return [trimesh.Trimesh(vertices, faces) for vertices, faces, _ in halves]


def main() -> None:
    source, weights = t_posed_source()
    outer = max(source.split(only_watertight=False), key=lambda part: len(part.faces))
    # Cloth and shoes hide anatomy: smooth everything but the head and hands.
    smooth = trimesh.smoothing.filter_taubin(outer.copy(), nu=0.5, iterations=60)
    x, y, _ = np.abs(outer.vertices).T
    dressed = (1 - rot.ease((y - 1.42) / 0.06)) * (1 - rot.ease((x - 0.6) / 0.06))
    outer.vertices += dressed[:, None] * (smooth.vertices - outer.vertices)
    light = outer.simplify_quadric_decimation(face_count=6000)

    head, rest = cut(light, (0, 1.465, 0), (0, 1, 0.45))
    hair, face = cut(head, (0, 1.61, 0.035), (0, 1, -0.75))
    left_hand, rest = cut(rest, (0.65, 0, 0), (1, 0, 0))
    right_hand, rest = cut(rest, (-0.65, 0, 0), (-1, 0, 0))
    shirt, rest = cut(rest, (0, 0.97, 0), (0, 1, 0))
    trousers, shoes = cut(rest, (0, 0.09, 0), (0, 1, 0))
    pieces = [face, left_hand, right_hand, shirt, trousers, shoes, hair]
    garments = [SKIN, SKIN, SKIN, SHIRT, TROUSERS, SHOES, HAIR]
    whole = trimesh.util.concatenate(pieces)

    def nearby(mesh: trimesh.Trimesh, values: np.ndarray) -> np.ndarray:
        distances, nearest = cKDTree(mesh.vertices).query(whole.vertices, k=3)
        closeness = 1 / (distances + 1e-5)
        return np.einsum("vk,vkc->vc", closeness / closeness.sum(1, keepdims=True), values[nearest])

    arrays = {
        "vertices": np.asarray(whole.vertices, np.float32),
        "normals": rot.unit(nearby(light, light.vertex_normals)).astype(np.float32),
        "faces": np.asarray(whole.faces, np.int32),
        "skin_weights": nearby(source, weights).astype(np.float32),
        "garment": np.repeat(garments, [len(piece.vertices) for piece in pieces]).astype(np.int32),
    }
    save_file({k: np.ascontiguousarray(v) for k, v in arrays.items()}, ASSETS / "body.safetensors")


if __name__ == "__main__":
    main()
