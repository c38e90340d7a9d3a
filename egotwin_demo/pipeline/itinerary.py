"""Turns an agenda into windows, with the head's way over the floor as their known values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.body.ground import FLAT, bearing, metres_along
from egotwin_demo.body.motion import CARRIED_POSES, MOTION_FPS, WINDOW_POSES, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.pipeline.errands import Agenda, Errand
from egotwin_demo.pipeline.script import Part, Script
from egotwin_demo.pipeline.timeline import Beat, Guide, plan_beats
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.routes import length_m, route

_STAND_OFF_M = 0.75
_SEAT_UNDER_PELVIS_M = 0.09
_LOWEST_STANDING_HEAD_M = 1.35
_PART_POSES, _MOST_EXTRA_POSES, _SIT_POSES = 32, 28, 36
_HURRY = (1.0, 1.2, 1.45)


def _whole_tokens(poses: float) -> int:
    return TIME_COMPRESSION * max(math.ceil(poses / TIME_COMPRESSION - 0.25), 3)


def _poses_of(part: Part) -> int:
    return round(part.seconds * MOTION_FPS) if part.seconds else _PART_POSES


def _turn(start: float, end: float | Array) -> float:
    return float((end - start + np.pi) % (2 * np.pi) - np.pi)


class _Leg(NamedTuple):
    """`heads` has one pose for each that the leg adds."""

    text: str
    heads: Float[Array, "poses 4 4"]
    known: list[ConstraintKind]
    seat: Float[Array, "3"] | None = None


@dataclass
class _Walker:
    obstacles: Obstacles
    head: Float[Array, "3"]
    heading: float
    hurry: float
    missed_m: float = 0.0

    def _leg(
        self,
        text: str,
        points: Array,
        headings: Array,
        known: list[ConstraintKind],
        seat: Array | None = None,
    ) -> _Leg:
        self.head, self.heading = points[-1], float(headings[-1])
        return _Leg(text, rot.rigid(rot.about("y", headings), points), known, seat)

    def _face(self, direction: Float[Array, "3"], near_enough: float) -> Iterator[_Leg]:
        turn = _turn(self.heading, bearing(direction))
        if abs(turn) > near_enough and np.linalg.norm(direction * FLAT) > 0.1:
            poses = _whole_tokens((9 + 4.5 * abs(turn)) / self.hurry**0.5)
            text = "turn around" if abs(turn) > 2.3 else "turn left" if turn > 0 else "turn right"
            headings = self.heading + turn * rot.ease(np.arange(1, poses + 1) / poses)
            yield self._leg(
                text,
                np.tile(self.head, (poses, 1)),
                headings,
                [ConstraintKind.GROUND_PATH, ConstraintKind.HEAD_HEIGHT, ConstraintKind.HEAD_ROTATION],
            )

    def _walk(self, way: Float[Array, "points 3"], errand: Errand) -> Iterator[_Leg]:
        along_m = metres_along(way)
        yield from self._face(way[np.searchsorted(along_m[:-1], 0.7)] - way[0], 1.0)
        speed = errand.speed_m_s * self.hurry
        ramp = 7 + 2.5 * errand.speed_m_s  # poses, to get going and to stop
        poses = _whole_tokens(along_m[-1] / speed * MOTION_FPS + ramp)
        pace = rot.ease(np.minimum(np.arange(poses) + 1.5, poses - np.arange(poses)) / ramp)
        reached = pace.cumsum() / pace.sum() * along_m[-1]
        points = np.stack(
            [np.interp(reached, along_m, way[:, axis]) for axis in range(3)], -1
        ) + self.head * [0, 1, 0]
        arrival = way[-1] - way[np.searchsorted(along_m, along_m[-1] - 0.6)]
        yield self._leg(
            str(errand.gait), points, np.full(poses, bearing(arrival)), [ConstraintKind.GROUND_PATH]
        )

    def go(self, errand: Errand) -> Iterator[_Leg]:
        place, seat = errand.place, errand.seat
        if errand.gait is not None:
            goal = place.point if seat is None else seat.approach
            short_by_m = 0 if place.on_floor or seat else _STAND_OFF_M
            way = route(self.obstacles.leaving(self.head), self.head, goal, short_by_m)
            self.missed_m = max(
                self.missed_m, float(np.linalg.norm((way[-1] - goal) * FLAT)) - 2 * short_by_m
            )
            if length_m(way) > 0.2:
                yield from self._walk(way, errand)

    def arrive(self, errand: Errand) -> Iterator[_Leg]:
        if errand.seat is None:
            if not errand.place.on_floor:
                yield from self._face(errand.place.point - self.head, 0.6 if errand.gait else 0.2)
            return
        away = (self.head - errand.seat.middle) * FLAT
        middle = errand.seat.middle + rot.unit(away) * max(np.linalg.norm(away) - 0.75, 0)
        yield from self._face(rot.unit(away) + errand.seat.outwards, 0.4)
        seated = preset_pose("sit").positions[0]
        pelvis = middle + [0, _SEAT_UNDER_PELVIS_M, 0]
        head = pelvis + rot.about("y", self.heading) @ (seated[HEAD] - seated[0])
        share = rot.ease(np.arange(1, _SIT_POSES + 1) / _SIT_POSES)[:, None] ** 2
        yield self._leg(
            "sit down", self.head + share * (head - self.head), np.full(_SIT_POSES, self.heading), [], pelvis
        )


class Itinerary:
    """`poses` is the take's length. With `longest` above it, the take grows if even hurrying is too slow."""

    def __init__(self, agenda: Agenda, obstacles: Obstacles, start: Motion, poses: int, longest: int) -> None:
        self.items, self.obstacles, self.notes = list(agenda.items), obstacles, list(agenda.notes)
        if (
            start.positions[-1, HEAD, 1] < _LOWEST_STANDING_HEAD_M
            and isinstance(self.items[0], Errand)
            and self.items[0].gait
        ):
            self.items.insert(0, Part("stand up", "stay still"))
        for self.hurry in _HURRY:
            needed, missed_m = self._needed(start)
            if needed < poses:
                break
        if needed >= poses and longest > poses:
            self.hurry = _HURRY[0]
            needed, _ = self._needed(start)
            poses = min(needed + MOTION_FPS // 2 + 1, longest)
            self.notes.append(
                f"The take lasts {(poses - 1) / MOTION_FPS:g} s, to give the body time to get there."
            )
        if needed >= poses:
            self.notes.append(
                f"Getting there takes about {math.ceil(needed / MOTION_FPS)} s; make the take longer."
            )
        if missed_m > 0.4:
            self.notes.append("No way leads all the way there, so the body stops as near as it can.")
        self.poses, self.spare = poses, max(poses - 1 - needed, 0)

    def _walker(self, motion: Motion) -> _Walker:
        head = motion[-1:].Ts_world_head[0]
        standing = head[:3, 3] * FLAT + preset_pose("stand").positions[0, HEAD]
        return _Walker(self.obstacles, standing, float(rot.heading(head[:3, :3])), self.hurry)

    def _needed(self, start: Motion) -> tuple[int, float]:
        walker, poses = self._walker(start), 0
        for item in self.items:
            if isinstance(item, Errand):
                poses += sum(len(leg.heads) for leg in [*walker.go(item), *walker.arrive(item)])
            else:
                poses += _poses_of(item)
        return poses, walker.missed_m

    def beats(self, so_far: Callable[[], Motion], made: Callable[[], int]) -> Iterator[Beat]:
        """Each is planned from where the body has really got to. `made` counts the take's poses."""

        def carried() -> int:
            return min(len(so_far()), CARRIED_POSES)

        def acted(part: Part, poses: int) -> list[Beat]:
            return plan_beats(Script(part.text, [part._replace(seconds=None)]), max(poses, 12) + 1, carried())

        share = self.spare // max(sum(isinstance(item, Part) for item in self.items), 1)
        for item in self.items:
            if made() >= self.poses:
                return
            if isinstance(item, Part):
                extra = (
                    self.poses - made() - _PART_POSES
                    if item is self.items[-1]
                    else min(share, _MOST_EXTRA_POSES)
                )
                yield from acted(item, _poses_of(item) + extra * (not item.seconds))
                continue
            for stretch in (_Walker.go, _Walker.arrive):
                for leg in stretch(self._walker(so_far()), item):
                    for heads in _windows(leg.heads, carried()):
                        if made() < self.poses:
                            yield Beat(leg.text, carried() + len(heads), Guide(heads, leg.known, leg.seat))
        if made() < self.poses:
            yield from acted(Part("stay still", None), self.poses - made())


def _windows(heads: Float[Array, "poses 4 4"], carried: int) -> list[Float[Array, "some 4 4"]]:
    count = (
        1 if len(heads) <= WINDOW_POSES - carried else math.ceil(len(heads) / (WINDOW_POSES - CARRIED_POSES))
    )
    return [
        part.reshape(-1, 4, 4) for part in np.array_split(heads.reshape(-1, TIME_COMPRESSION, 4, 4), count)
    ]
