"""Ties the parts of an action to places in the scene: a click, or the things that they name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from egotwin_demo.pipeline.mentions import Mention, mention_in, names_a_goal
from egotwin_demo.pipeline.script import Part, Script
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.scene.places import SEATS, Place, Seat, place_at, place_of, seat_of
from egotwin_demo.scene.things import Thing

WALK = "walk forward"
# Actions that cover ground, with their usual speed in metres a second.
_GAITS = {
    "jog": 2.2,
    "run": 2.8,
    "sprint": 3.6,
    "march": 1.0,
    "strut": 1.0,
    "sneak": 0.7,
    "limp": 0.7,
    "stagger": 0.7,
}
_WALKING_M_S = 1.1
_JUST_GOES = re.compile(
    r"\b(go|goes|going|approach\w*|come|comes|walk\w*)\b|走|去"
    r"|\b(head|move|step|stand)s? (to|for|over|up to|towards?|closer|by|next to|near|beside|in front)\b",
    re.IGNORECASE,
)


class Errand(NamedTuple):
    """Go to `place` and face it, and sit there if there is a `seat`. Without a `gait`, only turn to it."""

    place: Place
    gait: str | None
    speed_m_s: float = _WALKING_M_S
    seat: Seat | None = None


class Agenda(NamedTuple):
    items: list[Part | Errand]
    notes: list[str]

    @property
    def has_errands(self) -> bool:
        return any(isinstance(item, Errand) for item in self.items)


def _gait(words: str, action: str) -> tuple[str, float] | None:
    if action in _GAITS:
        return action, _GAITS[action]
    if action.startswith("walk") and not re.search("left|circle|back", action):
        return action, _WALKING_M_S
    return (
        (WALK, _WALKING_M_S)
        if _JUST_GOES.search(words) or action.startswith(("walk", "take a few"))
        else None
    )


def _clicked_thing(things: list[Thing], u: float, v: float) -> Thing | None:
    under = [
        t
        for t in things
        if t.name in SEATS and (u - t.left) % 1 <= t.right - t.left and t.top <= v <= t.bottom
    ]
    return min(under, key=lambda thing: thing.area, default=None)


@dataclass
class _Planner:
    setting: Setting
    things: Callable[[], list[Thing]]
    action_of: Callable[[str], str]
    agenda: Agenda = field(default_factory=lambda: Agenda([], []))
    reached: tuple[Thing, Place | None] | None = (
        None  # by the part before, and the spot on it if one was clicked
    )

    def add(self, part: Part, target: tuple[float, float] | None) -> None:
        scene, reached = self.setting.scene, self.reached
        may_name_one = mention_in(part.text, scene.things) or names_a_goal(part.text)
        mention = mention_in(part.text, self.things()) if may_name_one else None
        verb, self.reached = mention.verb if mention else part.text, None
        sits = any(self.action_of(words) in ("sit", "sit down") for words in (verb, part.text))
        gait = None if sits else _gait(verb, self.action_of(verb))
        thing = mention.thing if mention else None
        if target:
            place = place_at(scene, *target)
            thing = None if place.on_floor else _clicked_thing(self.things(), *target)
        elif (
            sits and reached and reached[0].name in SEATS and (not mention or mention.name == reached[0].name)
        ):
            # "Go to the couch, then sit down" is one errand.
            self.agenda.items.append(self._seated(cast(Errand, self.agenda.items.pop()), *reached))
            return
        elif thing:
            place = place_of(scene, thing)
        else:
            self._unplaced(part, mention, bool(gait or sits))
            return

        errand, clicked = Errand(place, *gait or (WALK, _WALKING_M_S)), place if target else None
        if sits and thing and thing.name in SEATS:
            self.agenda.items.append(self._seated(errand, thing, clicked))
        elif mention and mention.only_faced and not target:
            self.agenda.items.extend([errand._replace(gait=None), part])
        elif gait:
            self.agenda.items.append(errand._replace(gait=part.text) if " while " in part.text else errand)
            self.reached = (thing, clicked) if thing else None
        else:
            self.agenda.items.extend([errand, part])

    def _seated(self, errand: Errand, thing: Thing, clicked: Place | None) -> Errand:
        near = None if clicked is None else clicked.point
        return errand._replace(seat=seat_of(self.setting.scene, self.setting.obstacles, thing, near))

    def _unplaced(self, part: Part, mention: Mention | None, needs_a_place: bool) -> None:
        self.agenda.items.append(part)
        if needs_a_place and mention:
            self.agenda.notes.append(f"No {mention.name} was found in the photo; give a target for it.")
        elif needs_a_place and names_a_goal(part.text):
            self.agenda.notes.append(
                "The action heads for something that cannot be found by name; give a target for it."
            )


def read_agenda(
    script: Script,
    setting: Setting,
    things: Callable[[], list[Thing]],
    target: tuple[float, float] | None,
    action_of: Callable[[str], str],
) -> Agenda:
    """A `target` is where the first part that covers ground goes, or else where the action happens.

    `things` looks closely at the photo, and is called only if the action needs it.
    """
    aimed = next((part for part in script.parts if _gait(part.text, action_of(part.text))), script.parts[0])
    planner = _Planner(setting, things, action_of)
    for part in script.parts:
        planner.add(part, target if part is aimed else None)
    return planner.agenda
