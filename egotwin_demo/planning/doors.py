"""Targets for opening and closing what has a hinge or a slide, and for walking through a doorway."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing
from egotwin_demo.body.hands import grasp
from egotwin_demo.body.skeleton import SIDES
from egotwin_demo.planning.navigation import Gait, shuffled, walk
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.posture import with_load_aside, within_reach
from egotwin_demo.planning.reaching import (
    LEFT,
    RIGHT,
    HandPose,
    free_hand,
    inwards,
    let_go,
    placed_hand,
    reach_direction,
    reach_out,
)
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets, eased, in_sequence
from egotwin_demo.scene.objects import Handle, Joint, SceneObject, Vector
from egotwin_demo.scene.routes import Routes

_BODY_RADIUS_M = 0.2
_HANDLE_RANGE_M = (0.22, 0.86)  # from the stance, over the floor
_SHARES_OF_TRAVEL = (0.88, 0.7, 0.5)
_SPOTS, _TRIED_STANCES = 150, 4


def _parts(front: SceneObject) -> tuple[Joint, Handle]:
    if front.joint is None or front.joint.kind == "free" or front.handle is None:
        raise Infeasible(f"the {front.name} has no door or drawer")
    return front.joint, front.handle


def openness(front: SceneObject, displacement: Float[Array, "4 4"]) -> float:
    """Radians or metres."""
    joint = _parts(front)[0]
    return float(
        joint.axis @ (displacement[:3, 3] if joint.kind == "slide" else rot.to_rotvec(displacement[:3, :3]))
    )


def _is_pushed(joint: Joint, handle: Handle) -> bool:
    opening = joint.axis if joint.kind == "slide" else np.cross(joint.axis, handle.centre - joint.pivot)
    return bool(opening @ handle.outwards < 0)


def _wanted_stance(front: SceneObject, amount: float) -> Vector:
    """Where one stands to hold the handle when the front is open by this much: clear of its swing."""
    joint, handle = _parts(front)
    out = handle.outwards
    if joint.kind == "slide" or abs(joint.axis[1]) < 0.7:
        at = joint.displacements(np.array(amount)) @ np.append(handle.centre, 1)
        return (at[:3] + 0.5 * out) * FLAT
    along = (handle.centre - joint.pivot) * FLAT
    along -= (along @ out) * out
    width_m, share = float(np.linalg.norm(along)), amount / joint.travel
    if _is_pushed(joint, handle):
        return joint.pivot * FLAT + along * (0.8 - 0.15 * share) + out * (0.58 - 0.8 * share)
    return (
        joint.pivot * FLAT
        + along * (1.12 - 0.1 * share)
        + out * max(0.55, width_m * 1.2 * min(share * 2, 1) ** 0.5)
    )


def _hand_for(targets: Targets, front: SceneObject, wanted: int | None) -> int:
    """The one on the hinge's side, which draws the door out of the view and not across it."""
    joint, handle = _parts(front)
    if wanted is None and joint.kind == "hinge":
        wanted = RIGHT if np.cross(UP, handle.outwards) @ (joint.pivot - handle.centre) > 0 else LEFT
    if (hand := free_hand(targets, handle.centre, wanted)) is None:
        raise Infeasible("both hands are full")
    return hand


def _on_handle(targets: Targets, hand: int, handle: Handle, displacement: Float[Array, "4 4"]) -> HandPose:
    centre, along = (displacement @ np.append(handle.centre, 1))[:3], displacement[:3, :3] @ handle.along
    # The wrist stays in front of the door, and between that and the elbow.
    forwards = rot.unit(reach_direction(targets, hand, centre) - 0.8 * displacement[:3, :3] @ handle.outwards)
    thumbwards = along * np.sign(along @ (UP + inwards(hand, forwards)))
    return placed_hand(
        hand, grasp(SIDES[hand], handle.radius_m), centre + 0.004 * forwards, forwards, thumbwards
    )


def _swung(
    targets: Targets,
    front: SceneObject,
    riders: list[str],
    hand: int,
    amounts: tuple[float, float],
    stance: Vector,
) -> Targets:
    """The front moves, with the things that ride in it, while the body steps to `stance`."""
    joint, handle = _parts(front)
    still = targets.held(1.1 if joint.kind == "slide" else 1.0 + 0.55 * abs(amounts[1] - amounts[0]))
    displacements = joint.displacements(eased(*amounts, still.progress))
    handles = (displacements @ np.append(handle.centre, 1))[:, :3]
    inside = front.centre - (2.0 if _is_pushed(joint, handle) else 0.1) * handle.outwards
    inside[1] = (inside[1] + handle.centre[1]) / 2
    watched = handles + (inside - handles) * (0.3 if _is_pushed(joint, handle) else 0.5) * rot.ease(
        still.progress
    )[:, None] * (amounts[1] > 0)
    facing = bearing(rot.unit((handles[-1] - stance) * FLAT) + rot.unit((inside - stance) * FLAT))
    still = shuffled(still, stance, float(facing)).looking_at(watched)
    for key in riders:
        still = still.moving(key, displacements, [])
    still = still.moving(front.id, displacements, [])
    wrists = [
        _on_handle(still[pose : pose + 1], hand, handle, own).T_world_wrist
        for pose, own in enumerate(displacements)
    ]
    return still.with_hand(hand, Ts_world_wrist=wrists)


def _outline(front: SceneObject) -> Float[Array, "points 3"]:
    """Along its top and its bottom edge."""
    across = np.cross(UP, _parts(front)[1].outwards)
    ends = np.outer(np.linspace(-0.5, 0.5, 7) * np.ptp(front.vertices @ across), across)
    face = front.centre + _parts(front)[1].outwards * np.ptp(front.vertices @ _parts(front)[1].outwards) / 2
    return np.concatenate([ends + face * FLAT + height_m * UP for height_m in front.bounds[:, 1]])


def _stances(
    around: Surroundings, front: SceneObject, amounts: tuple[float, float]
) -> Iterator[tuple[Vector, Vector]]:
    """Where to start and end, so that the handle stays in reach and the front misses the body. Best first."""
    joint, handle = _parts(front)
    shares = np.linspace(0, 1, 7)
    Ts = joint.displacements(amounts[0] + shares * (amounts[1] - amounts[0]))
    points = np.vstack([handle.centre, _outline(front)]) @ Ts[:, :3, :3].mT + Ts[:, None, :3, 3]

    def nearest(routes: Routes, amount: float, toll: float) -> tuple[Array, Array]:
        costs = routes.distances_m(_wanted_stance(front, amount)) + toll * routes.costs
        best = np.argsort(costs)[: 2 * _SPOTS : 2]
        return routes.spots[best], costs[best]

    firsts, first_costs = nearest(around.routes, amounts[0], 0.02)
    lasts, last_costs = nearest(Routes(around.floor(without=front.id), firsts[0]), amounts[1], 0.1)
    steps = lasts - firsts[:, None]
    costs = first_costs[:, None] + last_costs + 0.3 * np.linalg.norm(steps, axis=-1)
    for share, (grip, *outline) in zip(shares, points[..., 0] + 1j * points[..., 2], strict=True):
        stances = (firsts[:, None] + share * steps) @ [1, 0, 1j]
        range_m = np.abs(stances - grip)
        costs += 3 * (range_m - 0.65).clip(0) / len(shares)
        costs[(range_m < _HANDLE_RANGE_M[0]) | (range_m > _HANDLE_RANGE_M[1])] = np.inf
        costs[np.abs(stances[..., None] - outline).min(-1) < _BODY_RADIUS_M] = np.inf
    for _ in range(_TRIED_STANCES):
        first, last = np.unravel_index(costs.argmin(), costs.shape)
        if np.isinf(costs.min()):
            return
        if around.can_see(firsts[first] + min(1.6, points[0, 0, 1] + 0.45) * UP, points[0, 0], front):
            yield firsts[first], lasts[last]
        costs[np.linalg.norm(firsts - firsts[first], axis=1) < 0.2] = np.inf


def _moving(
    around: Surroundings,
    front: SceneObject,
    amounts: tuple[float, float],
    stances: tuple[Vector, Vector],
    wanted_hand: int | None,
    gait: Gait,
) -> Targets:
    (joint, handle), (first, last) = _parts(front), stances
    now, shut = around.now, joint.displacements(np.array(amounts[0]))
    grip = (shut @ np.append(handle.centre, 1))[:3]
    walked = walk(now, around.routes.path_to(first), gait, float(bearing(grip - first)), grip)
    there = now.followed_by(walked)
    hand, moved = _hand_for(there, front, wanted_hand), now.world.at(-1)
    riders = [
        item.id
        for item in around.objects
        if item.parent == front.id and np.allclose(moved.get(item.id, np.eye(4)), shut, atol=1e-4)
    ]
    text = (
        "close the door"
        if amounts[1] < amounts[0]
        else "push the door open"
        if _is_pushed(joint, handle)
        else "open the door"
    )
    revealed = front.centre * FLAT + (front.centre[1] + handle.centre[1]) / 2 * UP
    if _is_pushed(joint, handle) and amounts[1]:
        revealed = revealed - 2.5 * handle.outwards
    elif joint.kind == "slide":
        revealed = revealed + amounts[1] / 2 * joint.axis
    handled = in_sequence(
        there,
        partial(reach_out, poses=[_on_handle(there, hand, handle, shut)], text=text, watched=grip),
        partial(_swung, front=front, riders=riders, hand=hand, amounts=amounts, stance=last),
        lambda targets: let_go(targets, [hand]).looking_at(revealed),
    )
    return walked.followed_by(handled)


def move_front(
    around: Surroundings, front: SceneObject, opens: bool, wanted_hand: int | None, gait: Gait
) -> Targets:
    """Opens it as far as there is room to, or shuts it. `front` is at rest."""
    joint = _parts(front)[0]
    amount = openness(front, around.now.world.displacement_of(front.id)[-1])
    if (amount > 0.3 * joint.travel) == opens:
        raise Infeasible(f"the {front.name} is already {'open' if opens else 'shut'}")
    for share in _SHARES_OF_TRAVEL if opens else (0,):
        amounts = (amount, share * joint.travel)
        for stances in _stances(around, front, amounts):
            targets = with_load_aside(_moving(around, front, amounts, stances, wanted_hand, gait))
            if within_reach(targets).all():
                return targets
    raise Infeasible(f"there is no room to stand within reach of the {front.name}")


def go_through(around: Surroundings, door: SceneObject, gait: Gait) -> Targets:
    """To a little beyond an open door, on the side away from the first view. `door` is at rest."""
    beyond = door.centre * FLAT - 1.5 * _parts(door)[1].outwards
    spot = around.routes.nearest(beyond)
    if (spot - door.centre) @ _parts(door)[1].outwards > -0.3:
        raise Infeasible("the way through is blocked")
    return walk(around.now, around.routes.path_to(spot), gait)
