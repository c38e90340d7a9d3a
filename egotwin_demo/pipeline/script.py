"""Reads a prompt as actions in order, and says which of them the model does not know."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.model.vocabulary import Action, Vocabulary
from egotwin_demo.pipeline.models import Models
from egotwin_demo.planning.amounts import Amounts, read_amounts
from egotwin_demo.planning.clauses import plain, steps_of, without_negated
from egotwin_demo.planning.grammar import PATTERNS
from egotwin_demo.planning.intents import VERBS
from egotwin_demo.planning.plan import Plan
from egotwin_demo.planning.repetitions import COUNTERS
from egotwin_demo.planning.wording import DETERMINERS

# These separate actions only before a verb: not in "slowly, walk" or "look left and right".
_MAYBE_STEPS = re.compile(r"(,(?!\d)|[，、]|\band\b)", re.IGNORECASE)
_AT_ONCE = re.compile(r"same time|at once|simultaneously|without stopping|一边|同时", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^\W*((s?he|c|i|we|you|they|someone|(an?|the) (person|man|woman|character)|please|just|first|next|now"
    r"|finally|let's|'m|am|is|want to|going to|\w+ly)\b\W*)*",
    re.IGNORECASE,
)
# As narrations open: "C is standing in the kitchen, picks up a bowl".
_SETTING = re.compile(r"(\w+ ){1,2}is standing (in|at|by|near|next to)\b", re.IGNORECASE)
_KNOWN_COSINE = 0.64
_OWN_ACTION_COSINE = 0.75
_WHOLE_ACTION_COSINE = 0.85
_TRAVELS = (
    "walk",
    "take a few",
    "sidestep",
    "run",
    "jog",
    "sprint",
    "march",
    "strut",
    "sneak",
    "limp",
    "stagger",
)
_TURNS = ("turn", "spin")
_MOST = {"metres": 300, "degrees": 3600, "times": 100}
STILL = "stay still"


class Part(NamedTuple):
    text: str
    afterwards: str | None  # what follows an action that is done once; None if it can go on
    notes: tuple[str, ...] = ()
    seconds: float | None = None  # when the prompt says "for 3 s"
    target: tuple[float, float] | None = None
    amounts: Amounts = Amounts()
    in_place: bool = False  # a walk or a run that covers no ground
    action: str = ""  # the nearest that the model knows

    @property
    def bare(self) -> str:
        """Its text without the amounts."""
        return read_amounts(self.text)[0] or STILL

    @property
    def is_exact(self) -> bool:
        return bool(self.amounts.metres or self.amounts.degrees or self.amounts.times or self.in_place)


class Script(NamedTuple):
    prompt: str
    parts: list[Part]
    keyframes: tuple[Keyframe, ...] = ()  # numbered from the take's first new pose
    mimed: bool = False  # whether the scene's things are left alone

    @property
    def timed_seconds(self) -> float:
        return sum(part.seconds or 0 for part in self.parts)

    @property
    def least_seconds(self) -> float:
        """What the lengths in the prompt add up to, with 2 s for each part that has none.

        A keyframe gets half a second after it.
        """
        keyed = [math.ceil(2 * key.index / MOTION_FPS) / 2 + 0.5 for key in self.keyframes]
        return max([self.timed_seconds and sum(part.seconds or 2 for part in self.parts), *keyed])

    @property
    def notes(self) -> list[str]:
        return [note for part in self.parts for note in part.notes]


def without_subject(text: str) -> str:
    """From its verb on: without the "a person slowly" of "a person slowly walks"."""
    return _LEAD_IN.sub("", text) or text


@lru_cache(maxsize=256)
def _nearest(models: Models, text: str) -> list[tuple[float, Action]]:
    """Who does it weighs heavily in a sentence's meaning, and the vocabulary names nobody."""
    assert models.vocabulary is not None
    return models.vocabulary.nearest(without_subject(text), models.text_encoder)[:3]


def _part(clause: str) -> Part:
    bare, amounts = read_amounts(clause)
    if re.search(PATTERNS["idle"], bare, re.IGNORECASE):
        bare = "stand still"
    limited: dict[str, Any] = {
        name: min(getattr(amounts, name) or 0, most) or None for name, most in _MOST.items()
    }
    text = clause.strip(" ,，、") if any(limited.values()) else bare or STILL
    return Part(text, None, (), amounts.seconds or None, None, amounts._replace(**limited))


def _stems(word: str) -> set[str]:
    stem = re.sub("(ing|ed|es|s)$", "", word)
    return {word, stem, stem + "e", stem[:-1], word.removesuffix("s")}


class _Reader(NamedTuple):
    vocabulary: Vocabulary
    nearest: Callable[[str], list[tuple[float, Action]]]

    def names_an_action(self, clause: str) -> bool:
        word = re.split(r"\W", _LEAD_IN.sub("", clause).lower())[0]
        if word.isascii():
            return bool(
                {word, word.removesuffix("s"), word.removesuffix("es")} & (self.vocabulary.verbs | VERBS)
            )
        return self.nearest(clause)[0][0] > _OWN_ACTION_COSINE

    def may_be_an_action(self, clause: str) -> bool:
        """Also in another tense, as after "before" or "having"."""
        words = re.findall(r"\w+", re.sub(r"^(have|has|had|'ve)\b", "", _LEAD_IN.sub("", clause).lower()))
        return bool(words and _stems(words[0]) & (self.vocabulary.verbs | VERBS))

    def are_two_actions(self, first: str, joint: str, second: str) -> bool:
        if not (
            (self.names_an_action(first) or self.may_be_an_action(first)) and self.names_an_action(second)
        ):
            return False
        if DETERMINERS & set(without_subject(first).lower().split()) and second.lower().split()[0] in VERBS:
            return True  # the first has its own object, as in "pick up the cup and drink from it"
        one, other, whole = (self.nearest(text)[0] for text in (first, second, first + joint + second))
        # Halves of one action, as in "bend down and pick it up", say less than they do together.
        one_action = whole[0] > max(min(one[0], other[0]) + 0.05, _WHOLE_ACTION_COSINE)
        return not one_action and (one[1] != other[1] or "," in joint or one[0] < _WHOLE_ACTION_COSINE)

    def clauses(self, step: str) -> list[str]:
        first, *rest = [step] if _AT_ONCE.search(step) else _MAYBE_STEPS.split(step)
        clauses = [first]
        for joint, clause in zip(rest[::2], rest[1::2], strict=True):
            if self.are_two_actions(
                read_amounts(clauses[-1])[0], f" {joint} ".replace(" ,", ","), read_amounts(clause)[0]
            ):
                clauses.append(clause)
            else:
                clauses[-1] += joint + clause
        return clauses


def read_script(prompt: str, models: Models) -> Script:
    reader = _Reader(models.vocabulary, partial(_nearest, models)) if models.vocabulary else None
    prompt = plain(prompt)
    steps, is_changed = steps_of(prompt, reader.may_be_an_action if reader else lambda clause: True)
    clauses = [clause for step in steps or [STILL] for clause in (reader.clauses(step) if reader else [step])]
    if len(clauses) > 1 and _SETTING.match(clauses[0]) and not read_amounts(clauses[0])[1].seconds:
        clauses, is_changed = clauses[1:], True
    parts = list(map(_part, clauses))
    if is_changed or re.search(PATTERNS["idle"], prompt, re.IGNORECASE):
        prompt = ", then ".join(part.text for part in parts)
    return Script(prompt, _checked(parts, models))


def script_of(prompt: str, plan: Plan | None, keyframes: tuple[Keyframe, ...], models: Models) -> Script:
    """A plan's segments are not split or put in another order, as a prompt is."""
    if plan is None or not plan.segments:
        return read_script(prompt, models)._replace(keyframes=keyframes)
    parts = []
    for own in plan.segments:
        part = _part(without_negated(plain(own.action)) or STILL)
        parts.append(part._replace(seconds=own.seconds or part.seconds, target=own.target))
    return Script(", then ".join(part.text for part in parts), _checked(parts, models), keyframes)


def _as_understood(part: Part, cosine: float, action: Action) -> tuple[Part, bool]:
    """Keeps the amounts that its action can take. Also returns whether that is all of them."""
    amounts, is_vague = part.amounts, cosine < _OWN_ACTION_COSINE and not action.name.startswith("look")
    travels = action.name.startswith(_TRAVELS)
    if amounts.times and action.name == "spin around" and not amounts.degrees:
        amounts = amounts._replace(degrees=360)
    if amounts.times == 1 and action.name not in COUNTERS:
        amounts = amounts._replace(times=None)
    usable = amounts._replace(
        metres=amounts.metres if travels or is_vague else None,
        degrees=amounts.degrees if action.name.startswith((*_TURNS, *_TRAVELS)) or is_vague else None,
    )
    in_place = (
        travels and not usable.metres and bool(re.search(PATTERNS["in_place"], part.text, re.IGNORECASE))
    )
    known = part._replace(afterwards=action.afterwards, amounts=usable, in_place=in_place, action=action.name)
    return known, usable == amounts


def _checked(timed: list[Part], models: Models) -> list[Part]:
    """With each part's nearest action, and a note on any that the model does not know."""
    if models.vocabulary is None:
        return timed
    parts = []
    for number, given in enumerate(timed, start=1):
        nearest = _nearest(models, given.bare)
        part, is_whole = _as_understood(given, *nearest[0])
        which = "This action" if len(timed) == 1 else f"Part {number} of the action"
        offers = ", ".join(f'"{action.name}"' for _, action in nearest)
        notes = []
        if nearest[0][0] < _KNOWN_COSINE and not (part.amounts.metres or part.amounts.degrees):
            notes.append(
                f"{which} is far from all that the model knows. The nearest that it knows: {offers}."
            )
        if not is_whole:
            notes.append(
                f"{which} has a distance or an angle that was ignored: only walks and turns take one."
            )
        parts.append(part._replace(notes=tuple(notes)))
    return parts


def nearest_action(models: Models, text: str) -> tuple[float, str]:
    """The cosine and the name of the known action that is nearest in meaning."""
    cosine, action = _nearest(models, text)[0]
    return cosine, action.name
