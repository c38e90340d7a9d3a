"""Targets for picking a thing up, drinking from it and putting it down."""

from functools import partial
from itertools import product

import numpy as np
from jaxtyping import Float
from scipy.spatial import cKDTree

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.planning.grasps import one_handed, two_handed, width_m
from egotwin_demo.planning.navigation import Gait, go_within_reach, shuffled
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.posture import arm_clashes, within_reach
from egotwin_demo.planning.reaching import (
    OUTWARDS,
    HandPose,
    free_hand,
    let_go,
    reach_out,
)
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import EYE_M, Targets, eased, in_sequence
from egotwin_demo.scene.objects import SceneObject, Vector

_WIDEST_HANDFUL_M, _WIDEST_ARMFUL_M, _STEP_BACK_M = 0.19, 0.6, 0.33
_SURFACE_HEIGHTS_M = (0.25, 1.55)
_SURFACE_SAMPLES, _TRIED_SPOTS = 3000, 40


def _carried(
    targets: Targets,
    item: SceneObject,
    goal: Float[Array, "4 4"],
    seconds: float,
    arc_m: float,
    text: str | None = None,
) -> Targets:
    """The held thing arcs to the displacement `goal`, and the eyes follow it. `item` is at rest."""
    still = targets.held(seconds, text)
    start, progress = targets.world.displacement_of(item.id)[-1], still.progress
    Rs = rot.slerp(start[:3, :3], goal[:3, :3], rot.ease(progress))
    first, last = ((T @ np.append(item.centre, 1))[:3] for T in (start, goal))
    centres = eased(first, last, progress)
    centres += np.outer(np.sin(np.pi * rot.ease(progress)) ** 0.8, arc_m * UP)
    hands = np.flatnonzero(targets.world.holding[-1] == item.id).tolist()
    return still.moving(item.id, rot.rigid(Rs, centres - Rs @ item.centre), hands).looking_at(centres)


def _placing(item: SceneObject, R: Float[Array, "3 3"], centre: Vector) -> Float[Array, "4 4"]:
    return rot.rigid(R, centre - R @ item.centre)


def _brought_in(targets: Targets, item: SceneObject, hands: list[int]) -> Targets:
    """To before the chest, where it stays in view."""
    aside_m = 0.14 * np.mean([OUTWARDS[hand] for hand in hands])
    size_m = float(np.ptp(item.bounds, axis=0).max())
    centre = (targets.Ts_world_body[-1] @ [aside_m, 1.25 - 0.25 * size_m, 0.41 + 0.15 * size_m, 1])[:3]
    start = targets.world.displacement_of(item.id)[-1]
    climb_m = abs(centre[1] - (start @ np.append(item.centre, 1))[1])
    return _carried(
        targets.holding(hands, item.id),
        item,
        _placing(item, start[:3, :3], centre),
        0.9 + 0.8 * climb_m,
        0.03,
    )


def _stepping_back(around: Surroundings, targets: Targets) -> Targets:
    """Straight back, which draws what is held out along the line of sight."""
    stance = around.routes.nearest((targets.Ts_world_body[-1] @ [0, 0, -_STEP_BACK_M, 1])[:3])
    return shuffled(targets.held(0.9, "step back"), stance, float(targets.heading[-1]))


def pick_up(
    around: Surroundings, item: SceneObject, wanted_hand: int | None, both: bool, gait: Gait
) -> Targets:
    """`item` is where it is now. Of the ways to take it, the first is used that reaches and keeps clear."""
    if item.joint is None or item.joint.kind != "free":
        raise Infeasible(f"the {item.name} is fixed or too heavy")
    walked = go_within_reach(around, item.centre, item, gait)
    there = around.now.followed_by(walked)
    if (hand := free_hand(there, item.centre, wanted_hand)) is None:
        raise Infeasible("both hands are full")
    across, has_both = rot.about("y", there.heading[-1])[:, 0], not any(there.world.holding[-1])
    is_large = width_m(item, across) > _WIDEST_HANDFUL_M and np.ptp(item.bounds[:, 1]) > 0.08
    hands = [hand, *[1 - hand] * (has_both and wanted_hand is None)]
    holds = [[one_handed(there, item, own)] for own in hands]
    if has_both and (both or is_large and wanted_hand is None and width_m(item, across) < _WIDEST_ARMFUL_M):
        holds = [two_handed(there, item), *holds * (not both)]

    def taking(poses: list[HandPose], steps_back: bool) -> Targets:
        hands = [pose.hand for pose in poses]
        return in_sequence(
            there,
            partial(reach_out, poses=poses, text="pick something up", watched=item.centre),
            *[lambda targets: _stepping_back(around, targets.holding(hands, item.id))] * steps_back,
            partial(_brought_in, item=around.scene.by_id[item.id], hands=hands),
            lambda targets: targets.held(0.25),
        )

    ways: dict[float, Targets] = {}
    for poses, steps_back in product(holds, (False, True)):
        way = taking(poses, steps_back)
        clashes = arm_clashes(around, way) if within_reach(way).all() else np.inf
        ways.setdefault(clashes, way)
        if not clashes:
            break
    return walked.followed_by(ways[min(ways)])


def drink(targets: Targets, item: SceneObject) -> Targets:
    """`item` is at rest, and is held. Its top comes to the mouth and tips towards it."""
    start, T_world_body = targets.world.displacement_of(item.id)[-1], targets.Ts_world_body[-1]
    rim, R_world_body = item.centre * FLAT + item.bounds[1, 1] * UP, T_world_body[:3, :3]
    mouth = (T_world_body @ [0, EYE_M - 0.045, 0.2, 1])[:3]
    ahead = (T_world_body @ [0, EYE_M - 0.2, 0.6, 1])[:3]

    def tipped(radians: float) -> Float[Array, "4 4"]:
        R = rot.from_rotvec(-radians * R_world_body[:, 0]) @ start[:3, :3]
        return rot.rigid(R, mouth - R @ rim)

    return in_sequence(
        targets,
        lambda own: _carried(own, item, tipped(0.35), 1.0, 0, "drink").looking_at(ahead),
        lambda own: _carried(own, item, tipped(1.15), 0.75, 0).looking_at(ahead + 0.17 * UP),
        lambda own: own.held(0.5),
        lambda own: _carried(own, item, start, 1.25, 0),
    )


def _level_points(objects: list[SceneObject], heights_m: tuple[float, float]) -> Float[Array, "points 3"]:
    """Spread evenly over the faces that look up."""
    triangles = np.concatenate([np.zeros((0, 3, 3)), *(item.triangles for item in objects)])
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    level = (
        (rot.unit(normals)[:, 1] > 0.93)
        & (triangles[:, 0, 1] > heights_m[0])
        & (triangles[:, 0, 1] < heights_m[1])
    )
    if not level.any():
        return np.zeros((0, 3))
    rng = np.random.default_rng(0)
    picked = rng.choice(
        np.flatnonzero(level), _SURFACE_SAMPLES, p=normals[level, 1] / normals[level, 1].sum()
    )
    return np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), _SURFACE_SAMPLES), triangles[picked])


def _has_room(around: Surroundings, point: Vector, size_m: Vector) -> bool:
    """Whether a thing of this size would stand on a surface there, with nothing in its way."""
    reach_m, drop_m = min(size_m[::2].max() / 2, 0.12) + 0.03, size_m[1] + 0.04
    for offset in ([0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1]):
        hit = around.cast(point + reach_m * np.array(offset) + drop_m * UP, -UP)
        if hit is None or abs(hit.distance_m - drop_m) > 0.025:
            return False
    loose = [item.bounds for item in around.objects if item.joint and item.joint.kind == "free"]
    low, high = point - (size_m / 2 + 0.03) * FLAT, point + (size_m / 2 + 0.03) * FLAT + size_m * UP
    if any((bounds[0] < high).all() and (low < bounds[1]).all() for bounds in loose):
        return False
    buried = around.cast(point + 2 * UP, -UP)
    overhead = around.cast(point + 0.01 * UP, UP)
    return (
        buried is None
        or buried.point[1] < point[1] + 0.03
        or bool(overhead and drop_m < overhead.distance_m < buried.point[1] - point[1])
    )


def put_down(
    around: Surroundings, item: SceneObject, surfaces: list[SceneObject], near: Vector | None, gait: Gait
) -> Targets:
    """On one of the `surfaces`: as `near` a point as there is room, or else where it is easiest to reach."""
    routes, size_m = around.routes, np.ptp(item.bounds, axis=0)
    on_floor = all(surface.name == "floor" for surface in surfaces)
    points = routes.spots if on_floor else _level_points(surfaces, _SURFACE_HEIGHTS_M)
    away_m, spots = cKDTree(routes.spots[:, ::2]).query(points[:, ::2])
    ahead = (around.now.Ts_world_body[-1] @ [0, 0, 0.55, 1])[:3]
    costs = np.linalg.norm((points - (ahead if near is None else near)) * FLAT, axis=1) * (
        0.25 if near is None else 3
    )
    costs += np.where(
        away_m < 0.8,
        np.abs(away_m - 0.42) + 0.1 * routes.costs[spots] + 0.3 * np.abs(points[:, 1] - 0.9),
        np.inf,
    )
    for _ in range(_TRIED_SPOTS * bool(len(points))):
        point = points[costs.argmin()]
        if np.isfinite(costs.min()) and _has_room(around, point, size_m):
            try:
                return _set_down(around, item, point, gait)
            except Infeasible:
                pass
        costs[np.linalg.norm(points - point, axis=1) < 0.09] = np.inf
    raise Infeasible("there is no free surface within reach")


def _set_down(around: Surroundings, item: SceneObject, point: Vector, gait: Gait) -> Targets:
    centre = point + (item.centre[1] - item.bounds[0, 1]) * UP
    walked = go_within_reach(around, centre, None, gait)
    there = around.now.followed_by(walked)
    hands = np.flatnonzero(there.world.holding[-1] == item.id).tolist()
    R = rot.about("y", rot.heading(there.world.displacement_of(item.id)[-1, :3, :3]))
    seconds = 1.0 + 0.8 * abs(1.25 - centre[1])
    lowering = partial(
        _carried, item=item, goal=_placing(item, R, centre), seconds=seconds, arc_m=0.06, text="put it down"
    )
    return walked.followed_by(in_sequence(there, lowering, partial(let_go, hands=hands)))
