"""The preset start poses."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import JOINT

# Degrees about X, Y and Z (applied Z first) for the trunk and the left side.
_ANGLES: dict[str, dict[str, tuple[float, float, float]]] = {
    "stand": {
        "UpperArm": (4, 0, -79),
        "ForeArm": (0, -18, 0),
        "UpperLeg": (-2, 4, 1),
        "LowerLeg": (8, 0, 0),
        "Foot": (-6, 0, -1),
    },
    "sit": {
        "Pelvis": (-10, 0, 0),
        "L3": (9, 0, 0),
        "T8": (6, 0, 0),
        "Neck": (-5, 0, 0),
        "UpperArm": (-14, -20, -78),
        "ForeArm": (0, -48, 0),
        "Hand": (45, 0, 0),
        "UpperLeg": (-76, 0, 6),
        "LowerLeg": (90, 0, 0),
        "Foot": (-4, 0, -6),
    },
    "crouch": {
        "Pelvis": (22, 0, 0),
        "L3": (12, 0, 0),
        "T8": (4, 0, 0),
        "Neck": (-20, 0, 0),
        "Head": (-18, 0, 0),
        "UpperArm": (-55, -10, -76),
        "ForeArm": (0, -55, 0),
        "UpperLeg": (-116, 0, 12),
        "LowerLeg": (128, 0, 0),
        "Foot": (-34, 0, -10),
    },
}


def preset_pose(name: str) -> Motion:
    """One pose on the floor, with the head above the origin and facing +Z."""
    pose = Motion.rest()
    for joint, degrees in _ANGLES[name].items():
        x, y, z = np.radians(degrees)
        for full_name, sign in ((joint, 1), ("Left" + joint, 1), ("Right" + joint, -1)):
            if full_name in JOINT:
                R = rot.about("x", x) @ rot.about("y", sign * y) @ rot.about("z", sign * z)
                pose.Rs_parent_joint[0, JOINT[full_name]] = R
    pose = pose.shifted(np.array([[0, -floor_gaps(pose).min(), 0]]))
    return pose.transformed(np.linalg.inv(start_frame(pose)))
