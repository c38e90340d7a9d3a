"""Targets for getting somewhere: choosing where to stand, turning, walking and sitting down."""

from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing, metres_along
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD, PELVIS, REST_POSITIONS
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import EYE_M, Targets, eased, in_sequence, turn_between
from egotwin_demo.scene.objects import SceneObject, Seat, Vector

_STAND_OFFS_M = ([0.1, 0.7, 1.5, 1.95], [0.36, 0.55, 0.55, 0.25])  # by the height of what is reached for
_FARTHEST_REACH_M = 1.0
_SHUFFLE_M = 0.55  # a shorter way is stepped without turning to face it
_TRIED_STANCES = 14
_SIT_SECONDS, _SEAT_HEIGHTS_M, _PELVIS_OVER_SEAT_M = 2.25, (0.34, 0.72), 0.09


class Gait(NamedTuple):
    text: str = "walk forward"
    speed_m_s: float = 1.05


def turn(targets: Targets, heading: float, least: float = 0.15) -> Targets:
    """On the spot, unless it is less than `least` radians."""
    angle = float(turn_between(targets.heading[-1], heading))
    if abs(angle) < least:
        return targets[:0]
    text = "turn around" if abs(angle) > 2.3 else "turn left" if angle > 0 else "turn right"
    still = targets.held(0.5 + 0.36 * abs(angle), text)
    return still.stepping(still.stance, still.heading + angle * rot.ease(still.progress)).looking_ahead()


def _stride(
    targets: Targets, way: Float[Array, "points 3"], gait: Gait, last_heading: float | None
) -> Targets:
    along_m, ramp_s = metres_along(way), 0.45 + 0.15 * gait.speed_m_s
    still = targets.held(along_m[-1] / gait.speed_m_s + ramp_s, gait.text)
    seconds = still.progress * len(still) / 16
    pace = rot.ease(np.minimum(seconds, seconds[::-1]) / ramp_s) + 1e-3
    stance = np.stack(
        [np.interp(pace.cumsum() / pace.sum(), along_m / along_m[-1], own) for own in way.T], -1
    )
    heading = np.full(len(still), targets.heading[-1])
    if along_m[-1] > _SHUFFLE_M:
        course = np.unwrap([heading[0], *bearing(np.gradient(stance, axis=0))])[1:]
        heading = heading + (ndimage.gaussian_filter1d(course, 4, mode="nearest") - heading) * rot.ease(
            seconds / 0.7
        )
    if last_heading is not None:  # the last steps already turn part of the way
        angle = turn_between(heading[-1], last_heading).clip(-1, 1)
        heading = heading + angle * rot.ease(1 - (seconds[-1] - seconds) / min(seconds[-1], 1.1))
    return still.stepping(stance, heading).looking_ahead()


def walk(
    targets: Targets,
    way: Float[Array, "points 3"],
    gait: Gait,
    heading: float | None = None,
    watched: Vector | None = None,
) -> Targets:
    """Along a way, to end at `heading`. The head turns to the `watched` point whenever that is in front."""
    along_m, steps = metres_along(way), []
    if along_m[-1] > _SHUFFLE_M:
        first = float(bearing(way[np.searchsorted(along_m[:-1], 0.7)] - way[0]))
        steps.append(partial(turn, heading=first, least=1.0))
    if along_m[-1] > 0.07:
        steps.append(partial(_stride, way=way, gait=gait, last_heading=heading))
    if heading is not None:
        steps.append(partial(turn, heading=heading, least=0.3))
    walked = in_sequence(targets, *steps)
    if watched is None or not len(walked):
        return walked
    in_front = rot.ease(
        (1.25 - np.abs(turn_between(0, bearing(watched - walked.stance) - walked.heading))) / 0.5
    )
    eyes = walked.stance + EYE_M * UP
    ahead, towards = rot.unit(walked.look_at - eyes), rot.unit(watched - eyes)
    range_m = np.linalg.norm(watched - eyes, axis=1, keepdims=True)
    return walked.looking_at(eyes + rot.unit(ahead + in_front[:, None] * (towards - ahead)) * range_m)


def stance_near(
    around: Surroundings, point: Vector, item: SceneObject | None, range_m: float, farthest_m: float
) -> Vector:
    """The spot about `range_m` from a point that is easiest to get to, of those from which it can be seen."""
    routes = around.routes
    away_m = routes.distances_m(point)
    costs = np.where(away_m < farthest_m, np.abs(away_m - range_m) + 0.06 * routes.costs, np.inf)
    costs += 8 * (away_m - range_m - 0.15).clip(0)  # a detour is better than a stretch
    if not np.isfinite(costs).any():
        raise Infeasible("no way leads to within reach of it")
    # A thing of a photo may be sunk a little into what it stands on, and so may a point that was clicked.
    slack_m = 0.01 if item and item.origin != "photo" and item.joint else 0.12
    for _ in range(_TRIED_STANCES):
        spot = routes.spots[costs.argmin()]
        # The eyes come down to what is low.
        if np.isfinite(costs.min()) and around.can_see(
            spot + min(EYE_M, point[1] + 0.45) * UP, point, item, slack_m
        ):
            return spot
        costs[routes.distances_m(spot) < 0.16] = np.inf
    raise Infeasible("something is shut or in the way")


def go_within_reach(around: Surroundings, point: Vector, item: SceneObject | None, gait: Gait) -> Targets:
    stand_off_m = float(np.interp(point[1], *_STAND_OFFS_M))
    spot = stance_near(around, point, item, stand_off_m, _FARTHEST_REACH_M)
    return walk(around.now, around.routes.path_to(spot), gait, float(bearing(point - spot)), point)


def go_to(around: Surroundings, point: Vector, item: SceneObject | None, gait: Gait) -> tuple[Targets, float]:
    """To a spot on the floor, or to face a thing. Also returns the metres that it falls short."""
    routes = around.routes
    if item is None:
        spot = routes.spots[(routes.distances_m(point) + 0.03 * routes.costs).argmin()]
        return walk(around.now, routes.path_to(spot), gait), float(np.linalg.norm((spot - point) * FLAT))
    outline = item.vertices[:: len(item.vertices) // 300 + 1]
    away_m = np.linalg.norm((routes.spots[:, None] - outline)[..., ::2], axis=-1).min(1)
    costs = np.abs(away_m - 0.6) + 0.3 * routes.distances_m(point) + 0.06 * routes.costs
    spot = routes.spots[costs.argmin()]
    # A long counter is faced squarely, and not towards its middle.
    point = point * FLAT + max(point[1], min(item.bounds[1, 1] + 0.15, 1.3)) * UP  # and looked over
    nearest = spot.clip(*item.bounds) * FLAT + point[1] * UP
    point = nearest + rot.unit(point - nearest) * min(np.linalg.norm(point - nearest), 0.35)
    walked = walk(around.now, routes.path_to(spot), gait, float(bearing(point - spot)), point)
    return walked, float(away_m[costs.argmin()] - 1.0)


def go_to_seat(around: Surroundings, seat: Seat, gait: Gait) -> Targets:
    """To before a seat, with the back to it."""
    routes = around.routes
    costs = routes.distances_m(seat.centre + 0.5 * seat.facing) + 0.5 * routes.distances_m(seat.centre)
    spot = routes.spots[costs.argmin()]
    if np.linalg.norm((spot - seat.centre) * FLAT) > 1.1:
        raise Infeasible("no way leads to the front of it")
    facing = float(bearing(rot.unit((spot - seat.centre) * FLAT) + 5 * seat.facing))
    return in_sequence(
        around.now, partial(walk, way=routes.path_to(spot), gait=gait), partial(turn, heading=facing)
    )


def sitting_down(targets: Targets, seat: Seat) -> tuple[Targets, Float[Array, "poses 3"], Vector]:
    """From before a seat. Also returns the head's path, which leans little, and where the pelvis ends."""
    seated, stance = preset_pose("sit").positions[0], targets.stance[-1]
    pelvis = seat.centre * FLAT + (np.clip(seat.centre[1], *_SEAT_HEIGHTS_M) + _PELVIS_OVER_SEAT_M) * UP
    gap = (stance - pelvis) * FLAT
    pelvis += rot.unit(gap) * max(np.linalg.norm(gap) - 0.7, 0)
    still, R_world_body = (
        targets.held(_SIT_SECONDS, "sit down").looking_ahead(),
        targets.Ts_world_body[-1, :3, :3],
    )
    still = still.looking_at(still.look_at - 0.5 * UP)
    first, last = (
        stance + REST_POSITIONS[HEAD, 1] * UP,
        pelvis + R_world_body @ (seated[HEAD] - seated[PELVIS]),
    )
    heads = eased(first, last, still.progress / 0.85)
    heads[:, 1] = eased(first[1], last[1], still.progress / 0.65)
    return still, heads + np.outer(0.14 * np.sin(np.pi * still.progress) ** 2, R_world_body[:, 2]), pelvis


def look_at(targets: Targets, point: Vector) -> Targets:
    facing = float(bearing(point - targets.stance[-1]))
    return in_sequence(
        targets,
        partial(turn, heading=facing, least=0.45),
        lambda own: own.held(1.5, "stay still").looking_at(point),
    )


def shuffled(targets: Targets, stance: Vector, heading: float) -> Targets:
    """The body steps to another place during these poses."""
    turned = targets.heading[0] + turn_between(targets.heading[0], heading)
    return targets.stepping(
        eased(targets.stance[0], stance, targets.progress),
        eased(targets.heading[0], turned, targets.progress),
    )
