"""Targets for touching, knocking on and pointing at a thing, and for switching a light."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP, bearing
from egotwin_demo.body.hands import Grasp, Shape, fingertip, hand_shape
from egotwin_demo.body.skeleton import SIDES
from egotwin_demo.planning.navigation import Gait, go_within_reach, turn
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.posture import with_load_aside, within_reach
from egotwin_demo.planning.reaching import (
    OUTWARDS,
    HandPose,
    free_hand,
    inwards,
    let_go,
    placed_hand,
    reach_direction,
    reach_out,
)
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Step, Targets, in_sequence
from egotwin_demo.scene.objects import SceneObject, Vector
from egotwin_demo.scene.raycast import cast_ray

DARK, BRIGHT = 0.38, 1.22  # exposures, where the scene's own light is 1


def _hand(targets: Targets, point: Vector, wanted: int | None) -> int:
    if (hand := free_hand(targets, point, wanted)) is None:
        raise Infeasible("both hands are full")
    return hand


def _tip_at(hand: int, shape: Shape, point: Vector, forwards: Vector) -> HandPose:
    """Palm down and a little inwards, with the index finger's tip, or a fist's knuckles, at a point."""
    fingers = hand_shape(shape, SIDES[hand])
    tip = np.array([0.125 * OUTWARDS[hand], -0.01, 0]) if shape == "fist" else fingertip(SIDES[hand], fingers)
    thumbwards = inwards(hand, forwards) + 0.35 * UP
    thumbwards -= forwards * (thumbwards @ forwards)
    return placed_hand(hand, Grasp(fingers, tip, np.eye(3)[2]), point, forwards, thumbwards)


def _contact(
    around: Surroundings,
    item: SceneObject,
    point: Vector,
    wanted_hand: int | None,
    gait: Gait,
    shape: Shape,
    text: str,
    then: Step,
) -> Targets:
    """Goes there, brings a hand to the surface nearest a point, does `then`, and takes the hand back."""
    spots, corners = around.routes.spots[::7] + 1.2 * UP, item.vertices[:: len(item.vertices) // 200 + 1]
    nearest = corners[np.linalg.norm(corners[:, None] - spots, axis=-1).min(1).argmin()]
    for aim in (point, (point + nearest) / 2, (point + 9 * nearest) / 10):
        with suppress(Infeasible):
            targets = with_load_aside(_contact_at(around, item, aim, wanted_hand, gait, shape, text, then))
            if within_reach(targets).all():
                return targets
    raise Infeasible("no way leads to within reach of it, or both hands are full")


def _contact_at(
    around: Surroundings,
    item: SceneObject,
    aim: Vector,
    wanted_hand: int | None,
    gait: Gait,
    shape: Shape,
    text: str,
    then: Step,
) -> Targets:
    walked = go_within_reach(around, aim, item, gait)
    there = around.now.followed_by(walked)
    hit = cast_ray([item], there.eye, aim - there.eye)
    aim, normal = (hit.point, hit.normal) if hit else (aim, rot.unit(there.eye - aim))
    hand = _hand(there, aim, wanted_hand)
    forwards = rot.unit(reach_direction(there, hand, aim) - 0.6 * normal + 0.5 * (1 - abs(normal[1])) * UP)
    pose = _tip_at(hand, shape, aim + 0.004 * normal, forwards)
    reaching = partial(reach_out, poses=[pose], text=text, watched=aim, closing=False)
    return walked.followed_by(
        in_sequence(there, reaching, then, partial(let_go, hands=[hand], opening=False))
    )


def touch(
    around: Surroundings, item: SceneObject, point: Vector, wanted_hand: int | None, gait: Gait
) -> Targets:
    return _contact(
        around, item, point, wanted_hand, gait, "flat", "reach forward", lambda targets: targets.held(0.6)
    )


def knock(
    around: Surroundings, item: SceneObject, point: Vector, wanted_hand: int | None, gait: Gait
) -> Targets:
    def rapping(targets: Targets) -> Targets:
        still = targets.held(1.5)
        hand, wrists = (
            int(np.argmax(targets.reach_weight[-1] * (targets.world.holding[-1] == ""))),
            still.Ts_world_wrist,
        )
        back = rot.unit(targets.eye - 0.3 * UP - targets.look_at[-1])
        lifted = wrists[:, hand].copy()
        lifted[:, :3, 3] += np.outer(0.075 * np.sin(3 * np.pi * still.progress) ** 2, back)
        return still.with_hand(hand, Ts_world_wrist=lifted)

    at_shoulder = np.array([point[0], np.clip(1.4, *item.bounds[:, 1]), point[2]])
    return _contact(around, item, at_shoulder, wanted_hand, gait, "fist", "knock on the door", rapping)


def switch_light(
    around: Surroundings, switch: SceneObject, on: bool, wanted_hand: int | None, gait: Gait
) -> Targets:
    """A room that is lit already gets brighter when a light is switched on."""
    exposure = (1.0 if around.now.world.exposure[-1] < 1 else BRIGHT) if on else DARK

    def pressing(targets: Targets) -> Targets:
        still = targets.held(0.5)
        exposures = np.where(still.progress > 0.3, exposure, still.world.exposure)
        return replace(still, world=replace(still.world, exposure=exposures))

    return _contact(around, switch, switch.centre, wanted_hand, gait, "point", "reach forward", pressing)


def point_at(targets: Targets, point: Vector, wanted_hand: int | None) -> Targets:
    turned = turn(targets, float(bearing(point - targets.stance[-1])), 0.45)
    there = targets.followed_by(turned)
    hand = _hand(there, point, wanted_hand)
    # The fingertip is just under the line of sight, as it is for someone who aims.
    shoulder = (there.Ts_world_body[-1] @ [0.17 * OUTWARDS[hand], 1.36, 0, 1])[:3]
    tip = there.eye + 0.6 * rot.unit(point - there.eye) + 0.3 * (shoulder - there.eye)
    pose = _tip_at(hand, "point", tip, rot.unit(rot.unit(point - tip) + rot.unit(tip - shoulder)))
    reaching = partial(reach_out, poses=[pose], text="point at something", watched=point, closing=False)
    return turned.followed_by(
        in_sequence(there, reaching, lambda own: own.held(1.0), partial(let_go, hands=[hand], opening=False))
    )
