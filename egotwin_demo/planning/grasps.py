"""Where hands go on a loose thing, by its shape."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.body.hands import (
    GRASP_RADII_M,
    PALM,
    PINCH_DEPTH_M,
    PINCH_NORMAL,
    PINCH_THICKNESSES_M,
    Grasp,
    grasp,
    hand_shape,
    pinch,
)
from egotwin_demo.body.skeleton import SIDES
from egotwin_demo.planning.reaching import (
    OUTWARDS,
    HandPose,
    inwards,
    placed_hand,
    reach_direction,
)
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.objects import SceneObject, Vector
from egotwin_demo.scene.raycast import cast_ray

_PALM_GAP_M, _HIGHEST_TOP_EDGE_M = 0.008, 1.3


def width_m(item: SceneObject, across: Vector, near: Vector | None = None) -> float:
    """Of all of it, or at about the height of a point."""
    points = item.vertices
    if near is not None:
        off_m = np.abs(points[:, 1] - near[1])
        points = points[off_m < off_m.min() + 0.035]
    return float(np.ptp(points @ across))


def is_slab(item: SceneObject, across: Vector) -> bool:
    """Wide and upright, like a cushion on a sofa."""
    return width_m(item, across) > 0.35 and np.ptp(item.bounds[:, 1]) > 0.25


def _pinched(item: SceneObject, hand: int, forwards: Vector) -> HandPose:
    """At its edge, with the thumb on top."""
    side, into = SIDES[hand], rot.unit(forwards + 0.8 * inwards(hand, forwards))
    hit = cast_ray([item], item.centre - into, into)
    edge = hit.point if hit else item.vertices[(item.vertices @ into).argmin()]
    held = pinch(side, float(np.ptp(item.bounds[:, 1])))
    R_hand_pinch = rot.from_6d(np.append(PINCH_NORMAL[side], [OUTWARDS[hand], 0, 0]))
    R_world_hand = rot.from_6d(np.append(-UP, into)) @ R_hand_pinch.T
    wrist = edge + PINCH_DEPTH_M * into - R_world_hand @ held.centre
    return HandPose(hand, rot.rigid(R_world_hand, wrist), held.fingers)


def _touching(pose: HandPose, item: SceneObject) -> HandPose:
    """Moved towards the thing's middle or away from it, until the palm is on its surface."""
    palm = (pose.T_world_wrist @ np.append(PALM[SIDES[pose.hand]], 1))[:3]
    towards = rot.unit(item.centre.clip(palm - [9, 0.04, 9], palm + [9, 0.04, 9]) - palm)
    # The farthest of three, since the fingers go through a mug's handle.
    beside = np.outer([-1, 0, 1], 0.015 * np.cross(towards, UP))
    hits = [hit.distance_m for own in beside if (hit := cast_ray([item], palm - towards + own, towards))]
    shift = (max(hits) - 1 - _PALM_GAP_M) * towards if hits else np.zeros(3)
    return pose._replace(T_world_wrist=rot.rigid(np.eye(3), shift) @ pose.T_world_wrist)


def one_handed(targets: Targets, item: SceneObject, hand: int) -> HandPose:
    """What is flat is pinched, what is small or a slab is taken from above, and the rest from the side."""
    (_, bottom_m, _), (_, top_m, _) = item.bounds
    forwards, height_m = reach_direction(targets, hand, item.centre), top_m - bottom_m
    across = inwards(hand, forwards)
    if height_m < PINCH_THICKNESSES_M[1]:
        return _pinched(item, hand, forwards)
    top = item.vertices[item.vertices[:, 1] > top_m - 0.05]
    if is_slab(item, across) and top_m < _HIGHEST_TOP_EDGE_M:
        edge = top[np.argsort(np.abs((top - item.centre) @ across))[:6]].mean(0)
        return placed_hand(hand, grasp(SIDES[hand], 0.035), edge - 0.03 * UP, forwards - 0.5 * UP, across)
    if height_m < 0.085 and width_m(item, forwards) < 0.11:
        radius_m = max(width_m(item, forwards), height_m) / 2
        centre = item.centre * FLAT + max(top_m - 0.8 * radius_m, bottom_m + 0.75 * radius_m) * UP
        pose = placed_hand(hand, grasp(SIDES[hand], radius_m), centre, forwards - 0.35 * UP, across)
    else:
        centre = item.centre * FLAT + (bottom_m + max(0.42 * height_m, 0.05)) * UP
        radius_m = (
            min(width_m(item, way, centre) for way in rot.about("y", np.arange(8) * np.pi / 8)[:, 0]) / 2
        )
        held = grasp(SIDES[hand], radius_m)
        # Fingers cannot close round what is wider than they are long, and lie along it.
        flatness = min(max(radius_m / GRASP_RADII_M[1] - 0.8, 0) * 2, 0.8)
        held = held._replace(
            fingers=held.fingers + flatness * (hand_shape("flat", SIDES[hand]) - held.fingers)
        )
        pose = placed_hand(hand, held, centre, forwards - 0.5 * (1 - flatness) * UP, UP)
    return _touching(pose, item)


def two_handed(targets: Targets, item: SceneObject) -> list[HandPose]:
    """A palm on each side."""
    R_world_body, poses = rot.about("y", targets.heading[-1]), []
    points = (item.vertices - item.centre) @ R_world_body
    middling = points[
        np.linalg.norm(points[:, 1:], axis=1) < np.percentile(np.linalg.norm(points[:, 1:], axis=1), 45)
    ]
    for hand, side in enumerate(SIDES):
        at = item.centre + R_world_body @ middling[(middling[:, 0] * OUTWARDS[hand]).argmax()]
        at[1] = max(at[1], item.bounds[0, 1] + 0.05)
        palm = Grasp((hand_shape("flat", side) + hand_shape("relaxed", side)) / 2, PALM[side], np.eye(3)[2])
        pose = placed_hand(hand, palm, at, R_world_body[:, 2], UP + 0.3 * R_world_body[:, 2])
        poses.append(_touching(pose, item))
    return poses
