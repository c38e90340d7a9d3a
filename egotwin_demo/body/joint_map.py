"""Which of another rig's joints are ours, from their names, their hierarchy and their shape."""

import re
from dataclasses import dataclass

import numpy as np

from egotwin_demo.body.rig import Rig
from egotwin_demo.body.rig_fingers import finger_joints
from egotwin_demo.body.rig_shape import (
    Limbs,
    has_human_proportions,
    head_by_shape,
    is_at_hips,
    limbs_by_shape,
    spine_by_shape,
)
from egotwin_demo.body.skeleton import ARMS, HEAD, HUMANOID_NAMES, JOINT, LEGS, NECK, SIDES
from egotwin_demo.errors import Refusal

# What rigs call the middle and the end of a limb. The rest is found by walking the hierarchy, since
# "Shoulder" and "Leg" mean different bones in different rigs.
_ARM_WORDS = ("forearm|lowerarm|lowarm|armlower|elbow|radius", "hand|wrist|palm")
_LEG_WORDS = ("lowerleg|lowleg|leglower|shin|calf|knee|tibia", "foot|ankle")
_HELPERS = re.compile(r"twist|roll|bend_|\.00\d$|(^|[^a-z])(ik|pole|target|mch)([^a-z]|$)|(pole|ik)target")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=IK|Pole|Target)|(?<=IK)(?=[A-Z])")


@dataclass(frozen=True)
class JointMap:
    """`limbs` has our joints that the rig has too; `tips` has the rig's next joint beyond a hand or foot."""

    limbs: dict[int, int]
    spine: list[int]  # from where the legs part to where the arms do
    tips: dict[int, int]
    is_from_shape: bool  # its names did not give every limb and the head


def _plain(name: str) -> str:
    """In lower case, without a namespace, and with the IK of "kneeIK" set apart."""
    return _CAMEL_CASE.sub("_", re.split("[:|]", name)[-1]).lower()


def _is_named(name: str, words: str, side: str | None) -> bool:
    name = _plain(name)
    squashed = re.sub(r"[\W_]", "", name)
    if not re.search(words, squashed) or _HELPERS.search(name):
        return False
    if side is None or "left" in name or "right" in name:
        return side is None or side.lower() in name
    letter = side[0].lower()
    apart = re.search(rf"(^|[^a-z]){letter}([^a-z]|$)", name)
    return bool(apart or re.search(rf"(^|[^a-z]){letter}({words})|({words})\d*{letter}$", name))


class _Hierarchy:
    """Searches of a rig's joints. Each gives None if it finds nothing, or starts from None."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.lineages = rig, [rig.lineage(joint) for joint in range(len(rig.names))]

    def named(self, words: str, side: str | None, below: int | None = None) -> list[int]:
        """Nearest to the root first."""
        among = (j for j, line in enumerate(self.lineages) if below is None or below in line[:-1])
        found = [joint for joint in among if _is_named(self.rig.names[joint], words, side)]
        return sorted(found, key=lambda joint: len(self.lineages[joint]))

    def find(self, words: str, side: str | None, below: int | None = None) -> int | None:
        return next(iter(self.named(words, side, below)), None)

    def above(self, joint: int | None) -> int | None:
        """The next bone up. Of one that is made of numbered parts, as "upperarm01" and "02", the first."""
        line = [] if joint is None else self.lineages[joint][:-1]
        bones = [j for j in line[::-1] if not _HELPERS.search(_plain(self.rig.names[j]))]
        stems = [re.sub(r"\d+", "", self.rig.names[j]) for j in bones]
        is_split = len(stems) > 1 and stems[0] == stems[1] and re.search("arm|leg|thigh", stems[0].lower())
        return bones[bool(is_split)] if bones else None

    def beyond(self, joint: int | None) -> int | None:
        points, parents = self.rig.positions[0], self.rig.parents
        children = (j for j, parent in enumerate(parents) if parent == joint)
        return next((j for j in children if np.any(points[j] != points[parents[j]])), None)


def _limbs_by_name(hierarchy: _Hierarchy) -> dict[int, int | None]:
    found: dict[int, int | None] = {}
    for side in SIDES:
        for (top, middle, end), (middle_words, end_words) in (
            (ARMS[side], _ARM_WORDS),
            (LEGS[side], _LEG_WORDS),
        ):
            # A control may have a knee's name too, but has no foot below it.
            candidates = hierarchy.named(middle_words, side)
            whole = [joint for joint in candidates if hierarchy.named(end_words, side, joint)]
            named = next(iter(whole or candidates), None)
            last = hierarchy.find(end_words, side, named)
            found[middle] = hierarchy.above(last) if named is None else named
            found[top] = hierarchy.above(found[middle])
            if last is None and named:  # a rig made for IK may hang its feet from the root
                last = hierarchy.beyond(named) or hierarchy.find(end_words, side)
            found[end] = last
    return found


def _limbs_and_head(hierarchy: _Hierarchy) -> tuple[Limbs, bool]:
    """By name where that gives a human, or else by shape; and whether the shape was needed."""
    rig, head = hierarchy.rig, hierarchy.find("head", None)

    def with_head(limbs: Limbs) -> Limbs:
        found = head_by_shape(rig, limbs) if head is None else head
        return limbs if found is None else limbs | {HEAD: found}

    def is_human(limbs: Limbs) -> bool:
        return HEAD in limbs and has_human_proportions(rig, limbs)

    wanted = _limbs_by_name(hierarchy)
    named = {joint: theirs for joint, theirs in wanted.items() if theirs is not None}
    is_complete = len(named) == len(wanted)
    if is_complete and is_human(named := with_head(named)):
        return named, head is None
    if (shaped := limbs_by_shape(rig)) and is_human(shaped := with_head(shaped)):
        return shaped, True
    if missing := sorted(wanted.keys() - named.keys()) + [HEAD] * (head is None and HEAD not in named):
        names = ", ".join(HUMANOID_NAMES[joint] for joint in missing)
        raise Refusal(f"its rig has no joints that can be read as {names}")
    return named, head is None


def map_joints(rig: Rig) -> JointMap:
    """Raises `Refusal`, naming the joints that are missing."""
    hierarchy = _Hierarchy(rig)
    limbs, is_from_shape = _limbs_and_head(hierarchy)

    def parting(limb: dict[str, list[int]]) -> list[int]:
        left, right = (hierarchy.lineages[limbs[limb[side][0]]] for side in SIDES)
        if left[-1] in right or right[-1] in left:
            raise Refusal("its rig has no separate upper arms and thighs")
        return [a for a, b in zip(left, right, strict=False) if a == b]

    hips, chest = parting(LEGS), parting(ARMS)
    if not (hips and chest and is_at_hips(rig, limbs, hips[-1])) or chest[-1] in hips:
        spine = spine_by_shape(rig, limbs)
    else:
        spine = chest[len(hips) - 1 :] if hips[-1] in chest else [hips[-1], chest[-1]]
    # Some rigs hang the arms from the neck.
    spine = [joint for joint in spine if not _is_named(rig.names[joint], "neck", None)] or spine
    optional: dict[int, int | None] = {NECK: hierarchy.find("neck", None)}
    tips: dict[int, int | None] = {}
    for side in SIDES:
        hand, foot = limbs[ARMS[side][2]], limbs[LEGS[side][2]]
        optional[JOINT[side + "Shoulder"]] = hierarchy.above(limbs[ARMS[side][0]])
        optional[JOINT[side + "Toe"]] = hierarchy.find("toe|ball", None, foot)
        tips[ARMS[side][2]] = hierarchy.find("middle", None, hand) or hierarchy.beyond(hand)
        tips[LEGS[side][2]] = hierarchy.find("toe|ball|foot", None, foot) or hierarchy.beyond(foot)
    limbs |= {
        joint: theirs
        for joint, theirs in optional.items()
        if theirs is not None and theirs != limbs[HEAD] and (joint == NECK or theirs not in chest)
    }
    found_tips = {joint: theirs for joint, theirs in tips.items() if theirs is not None}
    return JointMap(limbs, spine, found_tips, is_from_shape)


def joints_in_use(rig: Rig) -> list[int]:
    """With their ancestors. Fingers and faces are most of a rich rig, and of the memory that it takes."""
    joints = map_joints(rig)
    if joints.is_from_shape:  # which any joint left out would change
        return list(range(len(rig.names)))
    used = (*joints.limbs.values(), *joints.spine, *joints.tips.values(), *finger_joints(rig))
    return sorted({ancestor for joint in used for ancestor in rig.lineage(joint)})
