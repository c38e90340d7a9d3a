"""Ties a segment's intent to an object of the scene, and makes the targets that do it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.planning import carrying, doors, gestures, navigation
from egotwin_demo.planning.intents import Intent, alike
from egotwin_demo.planning.navigation import Gait
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.posture import within_reach
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.objects import STRUCTURE, SceneObject, Seat, Vector
from egotwin_demo.scene.raycast import Hit

_TRIED_OBJECTS = 5
_CLICK_SLACK_M = 0.3
_SHORT_M = 0.4
_HANDS = {"left": 0, "right": 1}


class Grounded(NamedTuple):
    """After the `targets`, the body sits down on the `seat`, or with `then_acts` the model does the words."""

    targets: Targets
    item: SceneObject | None
    seat: Seat | None = None
    then_acts: bool = False
    falls_short: bool = False


def _opens(item: SceneObject) -> bool:
    return bool(item.joint and item.joint.kind != "free" and item.handle)


def _is_portable(item: SceneObject) -> bool:
    return bool(item.joint and item.joint.kind == "free")


def _gap_m(item: SceneObject, point: Vector) -> float:
    return float(np.linalg.norm(point - point.clip(*item.bounds)))


@dataclass(frozen=True, eq=False)
class Grounding:
    """`click` is a point of the first view, and `last` the id of the thing that "it" would mean."""

    around: Surroundings
    intent: Intent
    gait: Gait
    click: tuple[float, float] | None = None
    last: str | None = None

    @cached_property
    def hit(self) -> Hit | None:
        if self.click is None:
            return None
        scene = self.around.scene
        ray = scene.T_world_camera[:3, :3] @ scene.lens.rays_at(np.array(self.click))
        if (hit := self.around.cast(scene.T_world_camera[:3, 3], ray)) is None:
            raise Infeasible("there is nothing at the target")
        return hit

    def _preference(self, item: SceneObject) -> float:
        """The lower the likelier: what the photo shows clearly, what is near, and what is where the words say."""
        now, scene = self.around.now, self.around.scene
        in_view = (item.centre - scene.T_world_camera[:3, 3]) @ scene.T_world_camera[:3, :3]
        aside = in_view[0] / np.linalg.norm(in_view)
        by_place = {
            "left": aside,
            "right": -aside,
            "far": in_view[2] / 5,
            "top": -item.centre[1],
            "bottom": item.centre[1],
        }
        last = scene.by_id.get(self.last or "")
        return (
            (4 if item.origin == "made-up" and scene.photo is not None else -3 * min(item.score, 0.6))
            + 0.25 * _gap_m(item, now.eye)
            + 0.3 * abs(item.centre[1] - 1.0)
            + 0.5 * (in_view[2] > 0)
            + 8 * by_place.get(self.intent.place or "", 0)
            - 6 * bool(last and _gap_m(item, last.centre) < 0.6 and (_opens(last) or item.id == last.id))
            - 3 * (item.id in now.world.displacements)
        )

    def _named(self, noun: str) -> list[SceneObject]:
        others = alike(noun)
        ranked = [
            (self._preference(item) + 1.5 * (not own), index)
            for index, item in enumerate(self.around.objects)
            if (own := noun in (item.name, item.name.removesuffix(" door"))) or item.name in others
        ]
        if not ranked:
            raise Infeasible(f"no {noun} was found in the scene; give a target for it")
        return [self.around.objects[index] for _, index in sorted(ranked)]

    def _candidates(self, fits: Callable[[SceneObject], bool], by_part: bool = False) -> list[SceneObject]:
        """The likeliest first. With `by_part`, a thing that does not fit stands for its parts that do."""
        objects, nouns = self.around.objects, self.intent.nouns
        if hit := self.hit:
            near = sorted(
                (item for item in objects if fits(item) and _gap_m(item, hit.point) < _CLICK_SLACK_M),
                key=lambda item: _gap_m(item, hit.point),
            )
            return [hit.item] * fits(hit.item) + near or [hit.item]
        if nouns:
            named = self._named(nouns[0])
            if len(nouns) > 1 and self.intent.verb in ("pick_up", "open", "close"):  # "the cup on the table"
                places = [item for item in objects if item.name.startswith(nouns[1])]
                named.sort(
                    key=lambda item: min((_gap_m(place, item.centre) for place in places), default=0) > 0.6
                )
        else:
            named = [item for item in objects if item.id == self.last]
            if not named and self.intent.verb != "go_through":
                raise Infeasible("it names no thing")
        parts = [
            part
            for whole in named * by_part
            for part in sorted(filter(fits, objects), key=self._preference)
            if part.id == whole.id
            or part.parent == whole.id
            or not fits(whole)
            and _gap_m(whole, part.centre) < 0.08
        ]
        return list(dict.fromkeys(parts)) or list(filter(fits, named)) or named

    def _point_of(self, item: SceneObject) -> Vector:
        return self.hit.point if self.hit else item.centre

    @property
    def _hand(self) -> int | None:
        return _HANDS.get(self.intent.hand or "")

    def _first_feasible(
        self, candidates: list[SceneObject], plan: Callable[[SceneObject], Targets]
    ) -> Grounded:
        reasons = []
        for item in islice(candidates, _TRIED_OBJECTS):
            try:
                if within_reach(targets := plan(item)).all():
                    return Grounded(targets, item)
                reasons.append(Infeasible(f"the {item.name} is out of reach"))
            except Infeasible as reason:
                reasons.append(reason)
        raise reasons[0]

    def _held(self) -> SceneObject:
        held = [self.around.scene.by_id[key] for key in self.around.now.world.holding[-1] if key]
        if not held:
            raise Infeasible("the hands are empty")
        return next(
            (item for item in held if item.name in self.intent.nouns[:1] or item.id == self.last), held[-1]
        )

    def _surfaces(self, item: SceneObject) -> Iterator[list[SceneObject]]:
        """The one that was clicked or named. Otherwise the one last gone to, then any, then the floor."""
        places = [noun for noun in self.intent.nouns if noun != item.name and item.name not in alike(noun)]
        if self.hit:
            yield [self.hit.item]
        elif places:
            named = self._named(places[-1])
            yield from ([surface] for surface in named[:_TRIED_OBJECTS])
            yield [
                part for part in self.around.objects if not part.joint and _gap_m(named[0], part.centre) < 0.1
            ]
        else:
            fixed = [other for other in self.around.objects if not other.joint]
            yield [other for other in fixed if other.id == self.last]
            yield [
                other
                for other in fixed
                if other.name not in STRUCTURE and _gap_m(other, self.around.now.eye) < 2.5
            ]
            yield [other for other in fixed if other.name == "floor"]

    def _put_down(self) -> Grounded:
        item, reason = self._held(), Infeasible("there is no free surface within reach")
        for surfaces in filter(None, self._surfaces(item)):
            try:
                targets = carrying.put_down(
                    self.around, item, surfaces, self.hit and self.hit.point, self.gait
                )
                if within_reach(targets).all():
                    return Grounded(targets, item)
            except Infeasible as own:
                reason = own
        raise reason

    def _pick_up(self) -> Grounded:
        both = self.intent.hand == "both"
        return self._first_feasible(
            self._candidates(_is_portable),
            lambda item: carrying.pick_up(self.around, item, self._hand, both, self.gait),
        )

    def _drink(self) -> Grounded:
        now = self.around.now
        if any(now.world.holding[-1]):
            return Grounded(carrying.drink(now, item := self._held()), item)
        picked = self._pick_up()
        assert picked.item is not None
        drinking = carrying.drink(picked.targets, self.around.scene.by_id[picked.item.id])
        return Grounded(picked.targets.followed_by(drinking), picked.item)

    def _move_front(self, opens: bool, candidates: list[SceneObject]) -> Grounded:
        at_rest = self.around.scene.by_id
        return self._first_feasible(
            candidates,
            lambda item: doors.move_front(self.around, at_rest[item.id], opens, self._hand, self.gait),
        )

    def _go_through(self) -> Grounded:
        found = [item for item in self._candidates(_opens) if item.name == "door"] or self._named("door")
        door, around, opening = self.around.scene.by_id[found[0].id], self.around, self.around.now[:0]
        if doors.openness(door, around.now.world.displacement_of(door.id)[-1]) < 0.5:
            opening, opened, *_ = self._move_front(True, found)
            assert opened is not None
            door, around = around.scene.by_id[opened.id], Surroundings(around.scene, opening[-1:])
        return Grounded(opening.followed_by(doors.go_through(around, door, self.gait)), door)

    def _sit(self) -> Grounded:
        seats: dict[str, Seat] = {}

        def going(item: SceneObject) -> Targets:
            if item.seat is None:
                raise Infeasible(f"the {item.name} is not a seat")
            seat = item.seat
            if self.hit:  # along the seat, to the spot that was clicked
                along = rot.about("y", np.pi / 2) @ seat.facing
                half_m = max(float(np.ptp(item.vertices @ along)) / 2 - 0.35, 0)
                seat = seat._replace(
                    centre=seat.centre
                    + along * np.clip((self.hit.point - seat.centre) @ along, -half_m, half_m)
                )
            seats[item.id] = seat
            return navigation.go_to_seat(self.around, seat, self.gait)

        if self.hit and not any(item.seat for item in self._candidates(lambda item: bool(item.seat))):
            return self._go()._replace(then_acts=True)
        grounded = self._first_feasible(self._candidates(lambda item: bool(item.seat)), going)
        return grounded._replace(seat=grounded.item and seats[grounded.item.id])

    def _go(self) -> Grounded:
        item = self.hit.item if self.hit else self._candidates(lambda item: True)[0]
        point = self._point_of(item)
        on_floor = point[1] < 0.15
        targets, short_m = navigation.go_to(
            self.around, point * FLAT if on_floor else point, None if on_floor else item, self.gait
        )
        return Grounded(targets, None if on_floor else item, falls_short=short_m > _SHORT_M)

    def _switch_light(self) -> Grounded:
        lights = (
            self._candidates(lambda item: True)
            if self.hit or self.intent.nouns == ("lamp",)
            else self._named("light switch")
        )
        if self.intent.nouns and not {"lamp", "light switch", "ceiling light"} & set(self.intent.nouns):
            raise Infeasible("only a light can be switched")
        on = self.intent.verb == "light_on"
        return self._first_feasible(
            lights, lambda item: gestures.switch_light(self.around, item, on, self._hand, self.gait)
        )

    def _gesture(self) -> Grounded:
        around, verb = self.around, self.intent.verb

        def plan(item: SceneObject) -> Targets:
            point = self._point_of(item)
            if verb == "point":
                return gestures.point_at(around.now, point, self._hand)
            if verb in ("look", "towards"):
                looking = navigation.look_at(around.now, point)
                return looking[:-16] if verb == "towards" else looking
            return (gestures.knock if verb == "knock" else gestures.touch)(
                around, item, point, self._hand, self.gait
            )

        return self._first_feasible(self._candidates(lambda item: True), plan)._replace(
            then_acts=verb == "towards"
        )

    def grounded(self) -> Grounded:
        """Raises `Infeasible` if the thing is not there, or cannot be reached or moved."""
        match self.intent.verb:
            case "open" | "close":
                return self._move_front(self.intent.verb == "open", self._candidates(_opens, by_part=True))
            case "pick_up":
                return self._pick_up()
            case "put_down":
                return self._put_down()
            case "drink":
                return self._drink()
            case "sit":
                return self._sit()
            case "go_through":
                return self._go_through()
            case "light_on" | "light_off":
                return self._switch_light()
            case "touch" | "knock" | "point" | "look" | "towards":
                return self._gesture()
        return self._go()._replace(then_acts=self.intent.verb != "go")
