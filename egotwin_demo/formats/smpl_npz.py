"""SMPL, SMPL-H, SMPL-X and AMASS parameters in an .npz."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body import smpl
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.rig import Rig, check_finite, check_size
from egotwin_demo.errors import Refusal

POSE_KEYS = ("poses", "pose_body", "body_pose", "smpl_poses", "pose")
_SMPLX_JOINTS = 55
_R_AMASS_OURS = rot.about("x", np.pi / 2)  # Z up


def write_smplx_npz(motion: Motion, path: Path, fps: float = MOTION_FPS) -> None:
    """With the keys of AMASS's SMPL-X files. Fingers turn from flat hands; the face and shape are zero."""
    trans, local = smpl.to_smplx(motion)
    local[:, 0] = _R_AMASS_OURS @ local[:, 0]
    # The body turns about its pelvis, not about the model's origin.
    trans = (trans + smpl.SMPLX_OFFSETS[0]) @ _R_AMASS_OURS.T - smpl.SMPLX_OFFSETS[0]
    poses = np.zeros((len(motion), 3 * _SMPLX_JOINTS), np.float32)
    poses[:, :66] = rot.to_rotvec(local).reshape(len(motion), -1)
    poses[:, -90:] = motion.finger_rotvecs.reshape(len(motion), -1)
    parts = zip(
        ("root_orient", "pose_body", "pose_jaw", "pose_eye", "pose_hand"),
        np.split(poses, [3, 66, 69, 75], axis=1),
        strict=True,
    )
    about = {
        "gender": "neutral",
        "surface_model_type": "smplx",
        "num_betas": 16,
        "betas": np.zeros(16, np.float32),
    }
    timing = {"mocap_frame_rate": float(fps), "mocap_time_length": len(motion) / fps}
    np.savez(path, poses=poses, trans=trans.astype(np.float32), **(dict(parts) | about | timing))  # type: ignore[arg-type]


def smpl_fingers(stored: Mapping[str, Array], frames: int) -> Float[Array, "frames 2 15 3"] | None:
    """From AMASS's `pose_hand`, whose zero is a flat hand as ours is. All zeros mean no fingers."""
    hands = stored.get("pose_hand", np.zeros(0))
    return hands.astype(float).reshape(-1, 2, 15, 3) if hands.shape == (frames, 90) and hands.any() else None


def smpl_rig(stored: Mapping[str, Array], fps: float) -> Rig:
    def first_of(*keys: str) -> Array | None:
        return next((stored[key].astype(float) for key in keys if key in stored), None)

    root, body = first_of("global_orient", "root_orient"), first_of("body_pose", "pose_body")
    whole = first_of("poses", "smpl_poses", "pose")
    if root is not None and body is not None:
        frames = root.size // (9 if root.shape[-2:] == (3, 3) and body.shape[-2:] == (3, 3) else 3)
        check_size(frames, 22, fps)
        parts = [part.reshape(frames, -1) for part in (root, body)]
        poses, as_matrices = np.hstack(parts), parts[0].shape[1] == 9
    elif whole is not None:
        check_size(len(whole) if whole.ndim > 1 else 1, 22, fps)
        poses, as_matrices = (
            whole.reshape(len(whole) if whole.ndim > 1 else 1, -1),
            whole.shape[-2:] == (3, 3),
        )
    else:
        raise Refusal("it has a body pose but no global_orient or root_orient")
    width = 9 if as_matrices else 3
    if poses.shape[1] not in [width * joints for joints in (22, 24, 52, _SMPLX_JOINTS)]:
        raise Refusal(
            f"its poses have {poses.shape[1]} numbers, where SMPL has 72, SMPL-H 156 and SMPL-X 165"
        )
    trans = first_of("trans", "transl", "smpl_trans", "translation")
    trans = np.zeros((len(poses), 3)) if trans is None else trans.reshape(-1, 3)
    if len(trans) != len(poses):
        raise Refusal(f"it has {len(poses)} poses but {len(trans)} translations")
    check_finite(poses, trans)
    if (scaling := first_of("smpl_scaling")) is not None:
        trans = trans / scaling.item()

    is_smplx = (
        whole is not None and whole.size == len(poses) * width * _SMPLX_JOINTS
    ) or "jaw_pose" in stored
    offsets = smpl.SMPLX_OFFSETS if is_smplx else smpl.SMPL_OFFSETS
    joints = poses[:, : 22 * width].reshape(-1, 22, width)
    local = joints.reshape(-1, 22, 3, 3) if as_matrices else rot.from_rotvec(joints)
    rig = Rig.posed(smpl.NAMES, smpl.PARENTS, fps, offsets, trans + offsets[0], local)
    is_amass = "gender" in stored and "poses" in stored
    return replace(rig, usual_up=_R_AMASS_OURS[:, 1] if is_amass else None, may_be_in_camera=not is_amass)
