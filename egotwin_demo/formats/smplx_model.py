"""The user's own SMPL-X model file. Its arrays are read here, because the `smplx` loader allows pickle."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body import smpl
from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.npz import open_npz

_JOINTS = 55
_ARRAYS = ("v_template", "posedirs", "J_regressor", "weights", "kintree_table", "f")
# The index into `OUTFIT` of what each body joint wears. The fingers and the face are skin.
_GARMENTS = {"Pelvis": 2, "UpperLeg": 2, "LowerLeg": 2, "Foot": 3, "Toe": 3, "Neck": 0, "Head": 0, "Hand": 0}


@dataclass(frozen=True)
class SmplxModel:
    """Stands in for the built-in `BodyMesh` in the body view, with the mean shape."""

    template: Float[Array, "vertices 3"]
    pose_shapes: Float[Array, "486 numbers"]
    joint_regressor: Float[Array, "55 vertices"]
    skin_weights: Float[Array, "vertices 55"]
    parents: Int[Array, "55"]
    faces: Int[Array, "faces 3"]

    @cached_property
    def garment(self) -> Int[Array, " vertices"]:
        worn = [_GARMENTS.get(name.removeprefix("Left").removeprefix("Right"), 1) for name in smpl.NAMES]
        return np.pad(worn, (0, _JOINTS - len(worn)))[self.skin_weights.argmax(1)]

    @cached_property
    def _offsets(self) -> Float[Array, "22 3"]:
        joints = (self.joint_regressor @ self.template)[: len(smpl.NAMES)]
        return np.vstack([joints[0], joints[1:] - joints[list(smpl.PARENTS[1:])]])

    def posed(
        self, motion: Motion, frame: int
    ) -> tuple[Float[Array, "vertices 3"], Float[Array, "vertices 3"]]:
        import torch
        import trimesh
        from smplx.lbs import lbs

        trans, body = smpl.to_smplx(motion[frame : frame + 1], self._offsets)
        fingers = rot.from_rotvec(motion[frame : frame + 1].finger_rotvecs.reshape(1, 30, 3))
        pose = np.concatenate(
            [body, np.tile(np.eye(3), (1, 3, 1, 1)), fingers], axis=1
        )  # jaw and eyes between
        no_shape = np.zeros((1, 1)), np.zeros((*self.template.shape, 1))
        arrays = (no_shape[0], pose, self.template, no_shape[1], self.pose_shapes, self.joint_regressor)
        tensors = [torch.as_tensor(array, dtype=torch.float32) for array in (*arrays, self.skin_weights)]
        vertices = (
            lbs(*tensors[:-1], torch.from_numpy(self.parents), tensors[-1], pose2rot=False)[0][0].numpy()
            + trans
        )
        return vertices, trimesh.Trimesh(vertices, self.faces, process=False).vertex_normals


def read_smplx_model(path: Path) -> SmplxModel:
    try:
        with open_npz(path) as stored:
            template, pose_shapes, regressor, weights, tree, faces = (stored[name] for name in _ARRAYS)
        count, parents = len(template), np.append(-1, tree[0, 1:]).astype(np.int64)
        if tuple(parents[: len(smpl.PARENTS)]) != smpl.PARENTS or faces.max() >= count:
            raise ValueError("another skeleton")
        return SmplxModel(
            template.reshape(count, 3).astype(np.float32),
            np.ascontiguousarray(pose_shapes.reshape(3 * count, 9 * (_JOINTS - 1)).T, np.float32),
            regressor.reshape(_JOINTS, count).astype(np.float32),
            weights.reshape(count, _JOINTS).astype(np.float32),
            parents.reshape(_JOINTS),
            faces.reshape(-1, 3).astype(np.int64),
        )
    except UNREADABLE_ARRAYS as error:
        raise Refusal(
            f"{path.name} is not an SMPL-X model as .npz; download SMPLX_NEUTRAL.npz from "
            "smpl-x.is.tue.mpg.de. SMPL and SMPL-H models and .pkl files cannot be used."
        ) from error
