"""Ties a segment's intent to an object of the scene, and makes the targets that do it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.planning import carrying, doors, gestures, navigation
from egotwin_demo.planning.intents import Intent
from egotwin_demo.planning.mentions import Mention
from egotwin_demo.planning.navigation import Gait
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.posture import within_reach
from egotwin_demo.planning.referents import (
    Fits,
    Referents,
    gap_m,
    is_portable,
    may_be_called,
    opens,
    shown_at,
)
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.planning.waypoints import Waypoints, walk_through
from egotwin_demo.scene.objects import STRUCTURE, SceneObject, Seat, Vector
from egotwin_demo.scene.raycast import Hit

_TRIED_OBJECTS = 5
_CLICK_SLACK_M = 0.2
_SHORT_M, _STOPS_SHORT = 0.4, "no way leads all the way there, so the body stops as near as it can"
_HANDS = {"left": 0, "right": 1}


class Grounded(NamedTuple):
    """After the `targets`, the body sits down on the `seat`, or with `then_acts` the model does the words."""

    targets: Targets
    item: SceneObject | None
    seat: Seat | None = None
    then_acts: bool = False
    shortfall: str | None = None  # what of the segment is left undone


@dataclass(frozen=True, eq=False)
class Grounding:
    """`click` is a point of the first view, and `last` the id of the thing that "it" would mean."""

    around: Surroundings
    intent: Intent
    gait: Gait
    click: tuple[float, float] | None = None
    last: str | None = None
    waypoints: Waypoints = ()

    @cached_property
    def hit(self) -> Hit | None:
        if self.click is None:
            return None
        scene = self.around.scene
        ray = scene.T_world_camera[:3, :3] @ scene.lens.rays_at(np.array(self.click))
        if (hit := self.around.cast(scene.T_world_camera[:3, 3], ray)) is None:
            raise Infeasible("there is nothing at the target")
        return hit

    @cached_property
    def _referents(self) -> Referents:
        return Referents(self.around, self.last)

    def _named(self, mentions: Sequence[Mention]) -> list[SceneObject]:
        if not (named := self._referents.named(mentions)):
            where = "there" if self._referents.named(mentions[:1]) else "in the scene"
            raise Infeasible(f"no {mentions[0].name} was found {where}; give a target for it")
        return named

    def _clicked(self, hit: Hit, fits: Fits) -> list[SceneObject]:
        """What is under the click, if it fits. Otherwise what fits beside it."""
        if fits(hit.item) or self.click is None:
            return [hit.item]
        fitting = sorted(filter(fits, self.around.objects), key=lambda item: gap_m(item, hit.point))
        near = [item for item in fitting if gap_m(item, hit.point) < _CLICK_SLACK_M]
        return (shown_at(fitting, self.click) or near or [hit.item])[:1]

    def _candidates(self, fits: Fits = lambda item: True, by_part: bool = False) -> list[SceneObject]:
        """The likeliest first. With `by_part`, a thing that does not fit stands for its parts that do."""
        if self.hit:
            return self._clicked(self.hit, fits)
        if mentions := self.intent.mentions:
            named = self._named(mentions)
        else:
            named = [item for item in self.around.objects if item.id == self.last]
            if not named and self.intent.verb != "go_through":
                raise Infeasible("it names no thing")
        fitting = self._referents.parts(named, fits, mentions) if by_part else list(filter(fits, named))
        # Another of the same kind may do in its place, but not something else.
        kind = fitting and (fitting[0].origin, fitting[0].name)
        return [item for item in fitting if (item.origin, item.name) == kind] or named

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
        places = [own for own in self.intent.mentions if not may_be_called(item, own.name)]
        if self.hit:
            yield [self.hit.item]
        elif places:
            named = self._named(places)
            yield from ([surface] for surface in named[:_TRIED_OBJECTS])
            yield [
                part for part in self.around.objects if not part.joint and gap_m(named[0], part.centre) < 0.1
            ]
        else:
            fixed = [other for other in self.around.objects if not other.joint]
            yield [other for other in fixed if other.id == self.last]
            yield [
                other
                for other in fixed
                if other.name not in STRUCTURE and gap_m(other, self.around.now.eye) < 2.5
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
            self._candidates(is_portable),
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

    def _move_front(self, opening: bool, candidates: list[SceneObject]) -> Grounded:
        at_rest = self.around.scene.by_id
        return self._first_feasible(
            candidates,
            lambda item: doors.move_front(self.around, at_rest[item.id], opening, self._hand, self.gait),
        )

    def _go_through(self) -> Grounded:
        found = [item for item in self._candidates(opens) if item.name == "door"] or self._named(
            [Mention("door")]
        )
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
        seated = self._candidates(lambda item: bool(item.seat))
        if not seated[0].seat:  # as in "sit at the table"
            beside = [
                item for item in self.around.objects if item.seat and gap_m(seated[0], item.centre) < 0.6
            ]
            seated = sorted(beside, key=lambda item: gap_m(item, self.around.now.eye)) or seated
        grounded = self._first_feasible(seated, going)
        return grounded._replace(seat=seats[grounded.item.id] if grounded.item else None)

    def _go(self) -> Grounded:
        item = self.hit.item if self.hit else self._candidates()[0]
        point = self._point_of(item)
        on_floor = point[1] < 0.15
        targets, short_m = navigation.go_to(
            self.around, point * FLAT if on_floor else point, None if on_floor else item, self.gait
        )
        return Grounded(
            targets, None if on_floor else item, shortfall=_STOPS_SHORT if short_m > _SHORT_M else None
        )

    def _switch_light(self, on: bool) -> Grounded:
        noun = next(iter(self.intent.nouns), "light switch")
        if noun not in ("lamp", "light switch", "ceiling light"):
            raise Infeasible("only a light can be switched")
        lights = self._candidates() if self.hit or noun == "lamp" else self._named([Mention("light switch")])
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

        return self._first_feasible(self._candidates(), plan)._replace(then_acts=verb == "towards")

    def substitution(self, item: SceneObject | None) -> str | None:
        """A note for the user, if `item` only stands in for the thing that the words name."""
        if item is None or self.click or not self.intent.nouns or self.intent.verb == "put_down":
            return None
        return self._referents.substitution(item, self.intent.nouns[0])

    def grounded(self) -> Grounded:
        """Raises `Infeasible` if the thing is not there, or cannot be reached or moved."""
        if self.waypoints:
            targets, missed = walk_through(self.around, self.waypoints, self.gait)
            return Grounded(targets, None, shortfall=missed)
        match self.intent.verb:
            case "open" | "close":
                return self._move_front(self.intent.verb == "open", self._candidates(opens, by_part=True))
            case "pick_up":
                return self._pick_up()
            case "put_down":
                return self._put_down()
            case "drink":
                return self._drink()
            case "sit":
                return self._sit()
            case "lie":
                return self._sit()._replace(shortfall="the body can sit on furniture, but not lie on it")
            case "go_through":
                return self._go_through()
            case "light_on" | "light_off":
                return self._switch_light(self.intent.verb == "light_on")
            case "touch" | "knock" if self.intent.nouns[:1] == ("light switch",):
                return self._switch_light(self.around.now.world.exposure[-1] < 1)
            case "touch" | "knock" | "point" | "look" | "towards":
                return self._gesture()
        return self._go()._replace(then_acts=self.intent.verb != "go")
