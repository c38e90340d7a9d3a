"""Targets for one hand: how it is turned to take hold, and its way there and back."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.fingers import Fingers
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.body.hands import Grasp, hand_shape
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import SIDES, WRISTS
from egotwin_demo.planning.targets import Targets, eased
from egotwin_demo.scene.objects import Vector

LEFT, RIGHT = 0, 1
OUTWARDS = (1, -1)  # along the body's X, for each hand


class HandPose(NamedTuple):
    hand: int
    T_world_wrist: Float[Array, "4 4"]
    fingers: Fingers


def placed_hand(hand: int, grasp: Grasp, centre: Vector, forwards: Vector, thumbwards: Vector) -> HandPose:
    """The grasp's axis runs along `thumbwards` through `centre`, with the fingers about `forwards`."""
    R_hand_grasp = rot.from_6d(np.append(grasp.axis, [OUTWARDS[hand], 0, 0]))
    R_world_hand = rot.from_6d(np.append(thumbwards, forwards)) @ R_hand_grasp.T
    return HandPose(hand, rot.rigid(R_world_hand, centre - R_world_hand @ grasp.centre), grasp.fingers)


def reach_direction(targets: Targets, hand: int, point: Vector) -> Vector:
    """Level, from beside the elbow to a point. A hand turned so shows its thumb and its hold to the eyes."""
    elbow = targets.Ts_world_body[-1] @ [0.3 * OUTWARDS[hand], 0, -0.05, 1]
    return rot.unit((point - elbow[:3]) * FLAT)


def inwards(hand: int, forwards: Vector) -> Vector:
    """Level, and towards the other hand."""
    return rot.unit(np.cross(forwards, UP)) * OUTWARDS[hand]


def free_hand(targets: Targets, point: Vector, wanted: int | None = None) -> int | None:
    """The wanted hand, or else the nearer one, or else the other, if it is empty. The right is favoured."""
    aside_m = (np.linalg.inv(targets.Ts_world_body[-1]) @ np.append(point, 1))[0]
    first = wanted if wanted is not None else LEFT if aside_m > 0.15 else RIGHT
    return next((hand for hand in (first, 1 - first) if not targets.world.holding[-1, hand]), None)


def _way_out(targets: Targets, pose: HandPose, progress: Float[Array, " poses"]) -> Float[Array, "poses 4 4"]:
    """From hanging to `pose`. The hand rises near the body, so that it passes over a table's edge."""
    stand, Ts_world_body, end = preset_pose("stand"), targets.Ts_world_body, pose.T_world_wrist[:3, 3]
    hanging = Ts_world_body @ rot.rigid(
        stand.Rs_world_joint[0, WRISTS[pose.hand]], stand.positions[0, WRISTS[pose.hand]]
    )
    raised = (Ts_world_body @ [0.26 * OUTWARDS[pose.hand], min(end[1] + 0.14, 1.35), 0.1, 1])[:, :3]
    before = (
        end
        - 0.13 * OUTWARDS[pose.hand] * pose.T_world_wrist[:3, 0]
        + 0.05 * pose.T_world_wrist[:3, 1]
        + 0.04 * UP
    )
    t = progress[:, None]
    points = (1 - t) ** 3 * hanging[:, :3, 3] + 3 * t * (1 - t) * ((1 - t) * raised + t * before) + t**3 * end
    return rot.rigid(
        rot.slerp(hanging[:, :3, :3], pose.T_world_wrist[:3, :3], rot.ease(progress / 0.75)), points
    )


def reach_out(
    targets: Targets, poses: list[HandPose], text: str, watched: Vector, closing: bool = True
) -> Targets:
    """With `closing`, the hands open on the way and close as they arrive."""
    still = targets.held(1.15 + 0.7 * max(0.8 - watched[1], 0), text).looking_at(watched)
    progress = still.progress
    for pose in poses:
        side = SIDES[pose.hand]
        on_the_way = eased(
            hand_shape("relaxed", side),
            hand_shape("open", side) if closing else pose.fingers,
            progress / 0.45,
        )
        fingers = on_the_way + rot.ease((progress - 0.72) / 0.28)[:, None, None] * (pose.fingers - on_the_way)
        wrists = _way_out(still, pose, 1 - (1 - rot.ease(progress / 0.92)) ** 1.3)
        still = still.with_hand(
            pose.hand, Ts_world_wrist=wrists, reach_weight=rot.ease(progress / 0.3), fingers=fingers
        )
    return still


def let_go(targets: Targets, hands: list[int], opening: bool = True) -> Targets:
    """The hands come back and hang. The eyes stay where they were."""
    still = targets.held(1.0 + 0.7 * max(0.8 - targets.Ts_world_wrist[-1, hands[0], 1, 3], 0)).holding(
        hands, ""
    )
    progress = still.progress
    for hand in hands:
        pose, side = HandPose(hand, targets.Ts_world_wrist[-1, hand], targets.fingers[-1, hand]), SIDES[hand]
        opened = eased(pose.fingers, hand_shape("open", side) if opening else pose.fingers, progress / 0.22)
        fingers = opened + rot.ease((progress - 0.4) / 0.5)[:, None, None] * (
            hand_shape("relaxed", side) - opened
        )
        wrists = _way_out(still, pose, 1 - rot.ease((progress - 0.1) / 0.9))
        still = still.with_hand(
            hand, Ts_world_wrist=wrists, reach_weight=rot.ease((1 - progress) / 0.35), fingers=fingers
        )
    return still
