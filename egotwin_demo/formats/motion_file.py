"""Reads any motion file that we know, onto our skeleton."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body import smpl
from egotwin_demo.body.motion import Motion, resampled
from egotwin_demo.body.retarget import retarget
from egotwin_demo.body.rig import MAX_FRAMES, Rig, check_size
from egotwin_demo.body.skeleton import JOINT_NAMES
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.bvh import parse_bvh
from egotwin_demo.formats.motion_npz import stored_motion
from egotwin_demo.formats.smpl_npz import POSE_KEYS, smpl_rig

SUFFIXES = (".bvh", ".glb", ".npz", ".npy")
MAX_MEGABYTES = 500
_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")
_HUMANML3D_FPS, _USUAL_FPS = 20, 30
# Kimodo's 30 SOMA joints, under names that say which limb each is.
_SOMA_NAMES = ["Hips", "Spine1", "Spine2", "Chest", "Neck1", "Neck2", "Head", "Jaw", "LeftEye", "RightEye"]
_SOMA_NAMES += [
    s + n for s in ("Left", "Right") for n in ("Collar", "Arm", "ForeArm", "Hand", "Thumb", "Middle")
]
_SOMA_NAMES += [s + n for s in ("Left", "Right") for n in ("Thigh", "Shin", "Foot", "Toe")]
_SOMA_PARENTS = (
    -1,
    0,
    1,
    2,
    3,
    4,
    5,
    6,
    6,
    6,
    3,
    10,
    11,
    12,
    13,
    13,
    3,
    16,
    17,
    18,
    19,
    19,
    0,
    22,
    23,
    24,
    0,
    26,
    27,
    28,
)


@dataclass(frozen=True)
class Recording:
    """Poses at the file's own rate, with what the user should know about how it was read."""

    motion: Motion
    fps: float
    notes: list[str] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return (len(self.motion) - 1) / self.fps

    def at(self, fps: float) -> Motion:
        if self.seconds * fps > MAX_FRAMES:
            raise Refusal(f"At {fps:g} fps the motion would pass the limit of {MAX_FRAMES} frames.")
        return resampled(self.motion, self.fps, fps)


def read_motion(path: Path, animation: str | None = None, fps: float | None = None) -> Recording:
    """`path` may be a take's folder. `fps` replaces the rate that the file states, or that is assumed."""
    path = path / "motion.npz" if path.is_dir() else path
    notes: list[str] = []
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise Refusal(f"it is larger than the limit of {MAX_MEGABYTES} MB")
        with np.errstate(all="ignore"):
            motion, own_fps = _read(path, animation, notes, fps)
        if not np.isfinite(motion.positions).all() or np.abs(motion.pelvis).max() > 1e5:
            raise Refusal("its numbers do not describe a body")
        return Recording(motion, own_fps, notes)
    except FileNotFoundError as error:
        raise Refusal(f"There is no motion file at {path}.") from error
    except Refusal as refusal:
        raise Refusal(f"{path.name} cannot be used: {refusal}.") from refusal
    except UNREADABLE_ARRAYS as error:
        pickled = any(sign in str(error) for sign in ("Object arrays", "Python objects"))
        cause = (
            "it holds pickled objects, which are never loaded" if pickled else "it is cut short or damaged"
        )
        raise Refusal(f"{path.name} cannot be used: {cause}.") from error


def _read(path: Path, animation: str | None, notes: list[str], fps: float | None) -> tuple[Motion, float]:
    def rate(stated: float | None, usual: int) -> float:
        if not (fps or stated is not None):
            notes.append(f"The motion file states no frame rate, so it was read as {usual} fps.")
        return fps or (usual if stated is None else stated)

    match path.suffix.lower():
        case ".bvh":
            rig = parse_bvh(path.read_text("utf-8-sig", errors="replace"))
        case ".glb":
            from egotwin_demo.formats.glb_reader import read_glb  # pygltflib is slow to import

            rig, names = read_glb(path, animation)
            if animation is None and len(names) > 1:
                notes.append(f"The first of the file's animations was read; it has {', '.join(names)}.")
        case ".npy":
            rig = _joints_rig(np.load(path, mmap_mode="r"), None, rate(None, _HUMANML3D_FPS))
        case ".npz":
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > 2 * MAX_MEGABYTES * 10**6:
                    raise Refusal(f"unpacked, it is larger than the limit of {2 * MAX_MEGABYTES} MB")
            with np.load(path) as stored:
                own_fps = rate(
                    next((float(stored[key].item()) for key in _RATE_KEYS if key in stored), None), _USUAL_FPS
                )
                if "rotations" in stored and tuple(stored.get("joint_names", ())) == JOINT_NAMES:
                    check_size(len(stored["positions"]), len(JOINT_NAMES), own_fps)
                    return stored_motion(stored), own_fps
                rig = _archive_rig(stored, own_fps)
        case _:
            raise Refusal(
                f"motion files end in {', '.join(SUFFIXES)}; export FBX and other formats as BVH or GLB"
            )
    return retarget(replace(rig, fps=fps or rig.fps)), fps or rig.fps


def _archive_rig(stored: Mapping[str, Array], fps: float) -> Rig:
    if "posed_joints" in stored:
        return _joints_rig(stored["posed_joints"], stored.get("global_rot_mats"), fps)
    if any(key in stored for key in POSE_KEYS):
        return smpl_rig(stored, fps)
    raise Refusal(f"it holds no SMPL poses and no EgoTwin motion, only {', '.join(stored) or 'nothing':.200}")


def _joints_rig(positions: Array, Rs_world_joint: Array | None, fps: float) -> Rig:
    """Joint positions in HumanML3D's order, which is SMPL's, or in Kimodo's."""
    positions = positions[0] if positions.ndim == 4 and len(positions) == 1 else positions
    if positions.shape[1:] not in ((22, 3), (24, 3), (30, 3)):
        raise Refusal(
            f"its array has the shape {positions.shape}, where HumanML3D's joints have (frames, 22, 3)"
        )
    names, parents = (_SOMA_NAMES, _SOMA_PARENTS) if positions.shape[1] == 30 else (smpl.NAMES, smpl.PARENTS)
    check_size(len(positions), len(names), fps)
    rotations = None if Rs_world_joint is None else Rs_world_joint.reshape(*positions.shape, 3).astype(float)
    return Rig(names, parents, fps, np.array(positions[:, : len(names)], float), rotations)
