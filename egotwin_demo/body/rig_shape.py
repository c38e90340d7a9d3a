"""Finds a rig's limbs, head and spine from its proportions, where its names do not tell them."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.skeleton import ARMS, HEAD, LEGS, SIDES

Limbs = dict[int, int]  # the rig's joint for each of ours
_Chain = list[int]
# In leg lengths: an adult's arm, half the width of the hips and of the shoulders, and the head joint's height
# above the shoulders.
_ARM, _HALF_HIPS, _HALF_SHOULDERS, _NECK = 0.62, 0.11, 0.2, 0.24
_LONGEST_CHAIN = 16  # joints from the trunk to a fingertip


def _distance(rig: Rig, a: int, b: int) -> float:
    return float(np.linalg.norm(rig.positions[0, a] - rig.positions[0, b]))


def _midpoint(rig: Rig, limbs: Limbs, pair: dict[str, list[int]]) -> Float[Array, "3"]:
    return rig.positions[0, [limbs[pair[side][0]] for side in SIDES]].mean(0)


def _bones(rig: Rig, limbs: Limbs, limb: list[int]) -> tuple[float, float]:
    top, middle, end = (limbs[joint] for joint in limb)
    return _distance(rig, top, middle), _distance(rig, middle, end)


def has_human_proportions(rig: Rig, limbs: Limbs) -> bool:
    """Loose enough for a cartoon."""
    bones = np.array([_bones(rig, limbs, limb) for limb in (*LEGS.values(), *ARMS.values())])
    poses = [rig] if rig.rest is None else [rig, replace(rig, positions=rig.rest[None])]  # a pose can fold it
    trunk = max(math.dist(_midpoint(own, limbs, ARMS), _midpoint(own, limbs, LEGS)) for own in poses)
    head = np.linalg.norm(rig.positions[0, limbs[HEAD]] - _midpoint(rig, limbs, ARMS))
    leg = bones[0].sum()
    return bool(
        (bones.max(1) < 3 * bones.min(1)).all()
        and 0.5 * leg < bones[1].sum() < 2 * leg
        and all(0.15 * leg < length < 3 * leg for length in (trunk, *bones[2:].sum(1)))
        and head < 3 * leg
    )


def _along(rig: Rig, chain: _Chain) -> Float[Array, " joints"]:
    """Each joint's distance from the first along the bones, which no pose changes."""
    return np.cumsum([0, *np.linalg.norm(np.diff(rig.positions[0, chain], axis=0), axis=1)])


def _mirrored_chains(rig: Rig) -> list[tuple[_Chain, _Chain]]:
    """Pairs of sibling branches of about one length, each followed to its farthest tip. The longest first."""
    chains, lengths = [[joint] for joint in range(len(rig.names))], np.zeros(len(rig.names))
    for joint, parent in reversed(list(enumerate(rig.parents))):
        length = lengths[joint] + _distance(rig, joint, parent)
        if parent >= 0 and length > 1.001 * lengths[parent]:  # so that both sides break a tie alike
            chains[parent], lengths[parent] = [parent, *chains[joint]], length
    limb_like = [joint for joint, chain in enumerate(chains) if 3 <= len(chain) <= _LONGEST_CHAIN]
    return [
        (chains[a], chains[b])
        for a, b in combinations(sorted(limb_like, key=lambda joint: -lengths[joint]), 2)
        if rig.parents[a] == rig.parents[b]
        and len(chains[a]) == len(chains[b])
        and np.abs(_along(rig, chains[a]) - _along(rig, chains[b])).max() < 0.1 * lengths[a]
    ]


def _three_joints(rig: Rig, pair: tuple[_Chain, _Chain], leg_length: float | None) -> tuple[int, ...]:
    """The places in the chains that best fit a leg or, given a leg's length, an arm."""
    along = _along(rig, pair[0])

    def misfit(places: tuple[int, ...]) -> float:
        top, middle, end = (pair[0][place] for place in places)
        upper, lower = np.diff(along[list(places)])
        half_width = _distance(rig, top, pair[1][places[0]]) / 2
        if leg_length is None:  # a foot, if the chain has one, adds about a fifth
            length, width = 0.85 * along[-1], _HALF_HIPS * along[-1]
        else:
            length, width = _ARM * leg_length, _HALF_SHOULDERS * leg_length
        straightness = _distance(rig, top, middle) / upper * _distance(rig, middle, end) / lower
        ratios = [upper / lower, (upper + lower) / length, half_width / width, straightness]
        cost = np.log(ratios) ** 2 @ [1, 1, 0.5, 100] + 0.1 * rig.names[end].endswith(" end")
        return float(np.nan_to_num(cost, nan=np.inf))

    with np.errstate(all="ignore"):
        return min(combinations(range(len(along)), 3), key=misfit)


def limbs_by_shape(rig: Rig) -> Limbs | None:
    """The arms and legs are the two longest mirrored pairs of branches. The toes tell left from right."""
    pairs: list[tuple[_Chain, _Chain]] = []
    for pair in _mirrored_chains(rig):  # fingers are mirrored too, but hang from a pair that came before
        if not any(
            own[0] in rig.lineage(chain[0]) for earlier in pairs[:2] for own in earlier for chain in pair
        ):
            pairs.append(pair)
    if len(pairs) < 2:
        return None
    legs, arms = sorted(pairs[:2], key=lambda pair: len(rig.lineage(pair[0][0])))
    in_leg = _three_joints(rig, legs, None)
    in_arm = _three_joints(rig, arms, float(np.ptp(_along(rig, legs[0])[list(in_leg)])))
    hips, knees, ankles = (rig.positions[:, [chain[place] for chain in legs]] for place in in_leg)
    lineages = [rig.lineage(joint) for joint in range(len(rig.names))]
    feet = ([line[-1] for line in lineages if chain[in_leg[2]] in line] for chain in legs)
    toes = np.stack([rig.positions[:, foot].mean(1) for foot in feet], axis=1)
    # Toes and bent knees both lie ahead of the line from hip to ankle.
    ahead = np.cross(hips[:, :1] - hips[:, 1:], hips - ankles)
    first_is_left = ((toes - ankles + knees - hips) * ahead).sum()
    if not abs(first_is_left) > 1e-3 * np.linalg.norm(ahead, axis=-1).sum() * _along(rig, legs[0])[-1]:
        return None
    to_first_arm = rig.positions[0, arms[0][in_arm[0]]] - rig.positions[0, arms[1][in_arm[0]]]
    arms = arms if to_first_arm @ (hips[0, 0] - hips[0, 1]) > 0 else arms[::-1]
    return {
        ours: chain[place]
        for pair, limb, places in ((legs, LEGS, in_leg), (arms, ARMS, in_arm))
        for side, chain in zip(SIDES if first_is_left > 0 else SIDES[::-1], pair, strict=True)
        for ours, place in zip(limb[side], places, strict=True)
    }


def head_by_shape(rig: Rig, limbs: Limbs) -> int | None:
    """On the chain that runs farthest up the trunk: where the face branches off, or a neck's length up."""
    points, leg = rig.positions[0], sum(_bones(rig, limbs, LEGS["Left"]))
    hips, shoulders = _midpoint(rig, limbs, LEGS), _midpoint(rig, limbs, ARMS)
    heights = (points - shoulders) @ rot.unit(shoulders - hips)
    in_trunk = np.linalg.norm(points - (hips + shoulders) / 2, axis=1) < 0.55 * np.linalg.norm(
        shoulders - hips
    )
    lineages = (rig.lineage(joint) for joint in range(len(points)))
    central = [line for line in lineages if in_trunk[line].any() and not set(line) & set(limbs.values())]
    chain = max(central, key=lambda line: heights[line[-1]], default=[])
    # A BVH's end site has no rotation of its own, but shows that its parent holds the head.
    above = [joint for joint in chain if heights[joint] > 0 and not rig.names[joint].endswith(" end")]
    above = [joint for joint in above if not any(joint in rig.lineage(limb) for limb in limbs.values())]
    branching = [
        joint for joint in above if list(rig.parents).count(joint) > 1 and heights[joint] > 0.1 * leg
    ]
    return min(branching[:1] or above, key=lambda joint: abs(heights[joint] - _NECK * leg), default=None)


def spine_by_shape(rig: Rig, limbs: Limbs) -> list[int]:
    """The head's ancestors from the hips to the shoulders, for a rig whose limbs do not hang from them."""
    hips, shoulders = _midpoint(rig, limbs, LEGS), _midpoint(rig, limbs, ARMS)
    line = rig.lineage(limbs[HEAD])[:-1] or [limbs[HEAD]]
    first = len(line) - 1 - int(np.linalg.norm(rig.positions[0, line[::-1]] - hips, axis=1).argmin())
    below = [
        joint for joint in line[first + 1 :] if (rig.positions[0, joint] - shoulders) @ (shoulders - hips) < 0
    ]
    return [line[first], *below]


def is_at_hips(rig: Rig, limbs: Limbs, joint: int) -> bool:
    reach = 0.5 * sum(_bones(rig, limbs, LEGS["Left"]))
    return bool(np.linalg.norm(rig.positions[0, joint] - _midpoint(rig, limbs, LEGS)) <= reach)
