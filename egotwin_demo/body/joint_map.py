"""Which of another rig's joints are ours, from their names and their hierarchy."""

import re
from dataclasses import dataclass

import numpy as np

from egotwin_demo.body.rig import Rig
from egotwin_demo.body.rig_fingers import finger_joints
from egotwin_demo.body.skeleton import ARMS, HEAD, HUMANOID_NAMES, JOINT, LEGS, NECK, SIDES
from egotwin_demo.errors import Refusal

# What rigs call the middle and the end of a limb. The rest is found by walking the hierarchy, since
# "Shoulder" and "Leg" mean different bones in different rigs.
_ARM_WORDS = ("forearm|lowerarm|lowarm|armlower|elbow|radius", "hand|wrist|palm")
_LEG_WORDS = ("lowerleg|lowleg|leglower|shin|calf|knee|tibia", "foot|ankle")
_HELPERS = re.compile(r"twist|roll|bend_|\.00\d$|(^|[^a-z])(ik|pole|target|mch)([^a-z]|$)|poletarget")


@dataclass(frozen=True)
class JointMap:
    """`limbs` has our joints that the rig has too; `tips` has the rig's next joint beyond a hand or foot."""

    limbs: dict[int, int]
    spine: list[int]  # from where the legs part to where the arms do
    tips: dict[int, int]


def _is_named(name: str, words: str, side: str | None) -> bool:
    name = re.split("[:|]", name)[-1].lower()
    squashed = re.sub(r"[\W_]", "", name)
    if not re.search(words, squashed) or _HELPERS.search(name):
        return False
    if side is None or "left" in name or "right" in name:
        return side is None or side.lower() in name
    letter = side[0].lower()
    apart = re.search(rf"(^|[^a-z]){letter}([^a-z]|$)", name)
    return bool(apart or re.search(rf"(^|[^a-z]){letter}({words})|({words})\d*{letter}$", name))


def map_joints(rig: Rig) -> JointMap:
    """Raises `Refusal`, naming the joints that are missing."""
    lineages = [rig.lineage(joint) for joint in range(len(rig.names))]

    def find(words: str, side: str | None, below: int | None = None) -> int | None:
        among = (j for j, line in enumerate(lineages) if below is None or below in line[:-1])
        return min(
            (j for j in among if _is_named(rig.names[j], words, side)),
            key=lambda j: len(lineages[j]),
            default=None,
        )

    def above(joint: int | None) -> int | None:
        line = [] if joint is None else lineages[joint][:-1]
        return next((j for j in line[::-1] if not _HELPERS.search(rig.names[j].lower())), None)

    def beyond(joint: int | None) -> int | None:
        children = (j for j, parent in enumerate(rig.parents) if parent == joint)
        return next(
            (j for j in children if np.any(rig.positions[0, j] != rig.positions[0, rig.parents[j]])), None
        )

    found: dict[int, int | None] = {HEAD: find("head", None)}
    tips: dict[int, int | None] = {}
    for side in SIDES:
        for (top, middle, end), (middle_words, end_words) in (
            (ARMS[side], _ARM_WORDS),
            (LEGS[side], _LEG_WORDS),
        ):
            named = find(middle_words, side)
            last = find(end_words, side, named)
            found[middle] = above(last) if named is None else named
            found[top], found[end] = above(found[middle]), beyond(named) if last is None and named else last
        hand, foot = found[ARMS[side][2]], found[LEGS[side][2]]
        tips[ARMS[side][2]] = hand and find("middle", None, hand) or beyond(hand)
        tips[LEGS[side][2]] = foot and find("toe|ball|foot", None, foot) or beyond(foot)
    if missing := [HUMANOID_NAMES[joint] for joint, theirs in sorted(found.items()) if theirs is None]:
        raise Refusal(f"its rig has no joints that can be read as {', '.join(missing)}")
    limbs = {joint: theirs for joint, theirs in found.items() if theirs is not None}

    def parting(limb: dict[str, list[int]]) -> list[int]:
        left, right = (lineages[limbs[limb[side][0]]] for side in SIDES)
        if left[-1] in right or right[-1] in left or left[0] != right[0]:
            raise Refusal("its rig has no separate upper arms and thighs on one skeleton")
        return [a for a, b in zip(left, right, strict=False) if a == b]

    hips, chest = parting(LEGS), parting(ARMS)
    spine = chest[len(hips) - 1 :] if hips[-1] in chest else [hips[-1], chest[-1]]
    # Some rigs hang the arms from the neck.
    spine = [joint for joint in spine if not _is_named(rig.names[joint], "neck", None)] or spine
    optional = {JOINT[side + "Shoulder"]: above(limbs[ARMS[side][0]]) for side in SIDES}
    optional = {joint: theirs for joint, theirs in optional.items() if theirs not in chest} | {
        NECK: find("neck", None)
    }
    optional |= {JOINT[side + "Toe"]: find("toe|ball", None, limbs[LEGS[side][2]]) for side in SIDES}
    limbs |= {joint: theirs for joint, theirs in optional.items() if theirs is not None}
    return JointMap(limbs, spine, {joint: theirs for joint, theirs in tips.items() if theirs is not None})


def joints_in_use(rig: Rig) -> list[int]:
    """With their ancestors. Fingers and faces are most of a rich rig, and of the memory that it takes."""
    joints = map_joints(rig)
    used = (*joints.limbs.values(), *joints.spine, *joints.tips.values(), *finger_joints(rig))
    return sorted({ancestor for joint in used for ancestor in rig.lineage(joint)})
