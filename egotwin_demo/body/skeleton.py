"""The 23 Xsens segments in a T-pose: metres, Y up, facing +Z, left hand towards +X."""

import numpy as np

_TRUNK = {
    "Pelvis": (None, (0.0, 0.93, 0.0)),
    "L5": ("Pelvis", (0.0, 1.02, -0.01)),
    "L3": ("L5", (0.0, 1.12, -0.01)),
    "T12": ("L3", (0.0, 1.21, -0.01)),
    "T8": ("T12", (0.0, 1.30, -0.01)),
    "Neck": ("T8", (0.0, 1.46, 0.0)),
    "Head": ("Neck", (0.0, 1.565, 0.035)),
}
_LEFT_ARM = {
    "Shoulder": (0.025, 1.39, 0.02),
    "UpperArm": (0.172, 1.365, 0.01),
    "ForeArm": (0.445, 1.365, 0.01),
    "Hand": (0.69, 1.365, 0.01),
}
_LEFT_LEG = {
    "UpperLeg": (0.1, 0.915, 0.0),
    "LowerLeg": (0.1, 0.5, 0.0),
    "Foot": (0.1, 0.075, 0.0),
    "Toe": (0.1, 0.015, 0.13),
}

_JOINTS: dict[str, tuple[str | None, tuple[float, float, float]]] = dict(_TRUNK)
for _parent, _limb in (("T8", _LEFT_ARM), ("Pelvis", _LEFT_LEG)):
    for _side, _sign in (("Right", -1), ("Left", 1)):
        _above = _parent
        for _name, (_x, _y, _z) in _limb.items():
            _JOINTS[_side + _name] = (_above, (_sign * _x, _y, _z))
            _above = _side + _name

JOINT_NAMES = tuple(_JOINTS)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
JOINT_COUNT = len(JOINT_NAMES)
PARENTS = tuple(JOINT[parent] if parent else -1 for parent, _ in _JOINTS.values())
REST_POSITIONS = np.array([position for _, position in _JOINTS.values()])
OFFSETS = REST_POSITIONS - REST_POSITIONS[[max(parent, 0) for parent in PARENTS]]

PELVIS, CHEST, NECK, HEAD = (JOINT[name] for name in ("Pelvis", "T8", "Neck", "Head"))
SIDES = ("Left", "Right")
ARMS = {side: [JOINT[side + name] for name in ("UpperArm", "ForeArm", "Hand")] for side in SIDES}
LEGS = {side: [JOINT[side + name] for name in ("UpperLeg", "LowerLeg", "Foot")] for side in SIDES}
ANKLES = [JOINT[side + "Foot"] for side in SIDES]
WRISTS = [JOINT[side + "Hand"] for side in SIDES]
CONTACT_JOINTS = [JOINT[side + name] for side in SIDES for name in ("Foot", "Toe")]
MIRRORED = [
    JOINT[name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")]
    for name in JOINT_NAMES
]

# What animation tools and game engines call the same joints.
_HUMANOID = {"Pelvis": "Hips", "L5": "Spine", "L3": "Spine1", "T12": "Spine2", "T8": "Spine3"}
_HUMANOID_LIMBS = {"UpperArm": "Arm", "UpperLeg": "UpLeg", "LowerLeg": "Leg", "Toe": "ToeBase"}
_HUMANOID |= {side + ours: side + theirs for side in SIDES for ours, theirs in _HUMANOID_LIMBS.items()}
HUMANOID_NAMES = tuple(_HUMANOID.get(name, name) for name in JOINT_NAMES)

EYES_IN_HEAD = np.array([0.0, 0.045, 0.1])
