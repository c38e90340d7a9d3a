"""The fingers of a rig that has our own finger bones, as the files that we write do."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_NAMES, BONE_OFFSETS, FINGER_BONES
from egotwin_demo.body.rig import Rig

_BONES = [bone for hand in FINGER_BONES.values() for bone in hand]


def finger_joints(rig: Rig) -> list[int]:
    """In our order. Empty unless they have our names and our rest pose."""
    by_name = {name: joint for joint, name in enumerate(rig.names)}
    joints = [by_name[BONE_NAMES[bone]] for bone in _BONES if BONE_NAMES[bone] in by_name]
    if rig.rest is None or len(joints) < len(_BONES):
        return []
    offsets = rig.rest[joints] - rig.rest[[rig.parents[joint] for joint in joints]]
    return joints if np.allclose(offsets, BONE_OFFSETS[_BONES], atol=5e-4) else []


def rig_fingers(rig: Rig) -> Float[Array, "frames 2 15 3"] | None:
    joints, Rs = finger_joints(rig), rig.Rs_world_joint
    if Rs is None or not joints:
        return None
    rotvecs = [rot.to_rotvec((Rs[:, rig.parents[joint]].mT @ Rs[:, joint]).astype(float)) for joint in joints]
    return np.stack(rotvecs, axis=1).reshape(-1, 2, 15, 3)
