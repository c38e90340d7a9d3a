"""Reads any motion file that we know, onto our skeleton."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.joint_map import joints_in_use, map_joints
from egotwin_demo.body.motion import Motion, resampled
from egotwin_demo.body.retarget import retarget
from egotwin_demo.body.rig import MAX_FRAMES, Rig, check_size
from egotwin_demo.body.rig_fingers import rig_fingers
from egotwin_demo.body.skeleton import JOINT_NAMES
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.bvh import parse_bvh
from egotwin_demo.formats.joint_arrays import joints_rig
from egotwin_demo.formats.motion_npz import stored_motion
from egotwin_demo.formats.npz import MAX_MEGABYTES, open_npz
from egotwin_demo.formats.smpl_npz import POSE_KEYS, smpl_fingers, smpl_rig

SUFFIXES = (".bvh", ".glb", ".gltf", ".vrm", ".vrma", ".npz", ".npy")
_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")
_HUMANML3D_FPS, _USUAL_FPS = 20, 30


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
        if not motion.is_sound:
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

    fingers = None
    match path.suffix.lower():
        case ".bvh":
            rig = parse_bvh(path.read_text("utf-8-sig", errors="replace"), fps, joints_in_use)
        case ".glb" | ".gltf" | ".vrm" | ".vrma":
            from egotwin_demo.formats.glb_reader import read_glb  # pygltflib is slow to import

            rig, names = read_glb(path, animation)
            if animation is None and len(names) > 1:
                notes.append(f"The first of the file's animations was read; it has {', '.join(names)}.")
            if not names:
                notes.append("The file holds no animation, so it was read as one pose.")
        case ".npy":
            rig = joints_rig(np.lib.format.open_memmap(path, "r"), None, rate(None, _HUMANML3D_FPS))
        case ".npz":
            with open_npz(path) as stored:
                own_fps = rate(
                    next((float(stored[key].item()) for key in _RATE_KEYS if key in stored), None), _USUAL_FPS
                )
                if "rotations" in stored and tuple(stored.get("joint_names", ())) == JOINT_NAMES:
                    check_size(len(stored["positions"]), len(JOINT_NAMES), own_fps)
                    return stored_motion(stored), own_fps
                rig = _archive_rig(stored, own_fps)
                fingers = smpl_fingers(stored, len(rig.positions))
        case _:
            raise Refusal(
                f"motion files end in {', '.join(SUFFIXES)}; export FBX and other formats as BVH or GLB"
            )
    if map_joints(rig).is_from_shape:
        notes.append("Some of the rig's joints were found from its shape, as their names are not known.")
    motion = retarget(replace(rig, fps=fps or rig.fps))
    return replace(motion, fingers=rig_fingers(rig) if fingers is None else fingers), fps or rig.fps


def _archive_rig(stored: Mapping[str, Array], fps: float) -> Rig:
    if "posed_joints" in stored:
        return joints_rig(stored["posed_joints"], stored.get("global_rot_mats"), fps)
    if any(key in stored for key in POSE_KEYS):
        return smpl_rig(stored, fps)
    raise Refusal(f"it holds no SMPL poses and no EgoTwin motion, only {', '.join(stored) or 'nothing':.200}")


def pose_in(recording: Recording, frame: int) -> Motion:
    """With its head over the origin and facing +Z, as the presets are."""
    count = len(recording.motion)
    if not -count <= frame < count:
        raise Refusal(f"The pose file has frames 0 to {count - 1}, so there is no frame {frame}.")
    pose = recording.motion[frame % count :][:1]
    return pose.transformed(np.linalg.inv(start_frame(pose)))
