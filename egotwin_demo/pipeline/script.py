"""Reads a prompt as actions in order, and says which of them the model does not know."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from egotwin_demo.model.vocabulary import Action, Vocabulary
from egotwin_demo.pipeline.models import Models
from egotwin_demo.planning.intents import VERBS
from egotwin_demo.planning.plan import Plan
from egotwin_demo.planning.wording import DETERMINERS

_THEN = r"\b(?:and )?(?:then|after that|afterwards|followed by|luego|después|puis|dann|danach|затем|потом)\b"
_STEPS = re.compile(_THEN + r"|然后|接着|それから|[;；。]|[.!?](?!\d)", re.IGNORECASE)
# These separate actions only before a verb: not in "slowly, walk" or "look left and right".
_MAYBE_STEPS = re.compile(r"(,(?!\d)|[，、]|\band\b)", re.IGNORECASE)
_AT_ONCE = re.compile(r"same time|at once|simultaneously|without stopping|一边|同时", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^\W*((s?he|i|we|you|they|someone|(an?|the) (person|man|woman|character)|please|just|first|now|finally"
    r"|let's|'m|am|is|want to|going to|\w+ly)\b\W*)*",
    re.IGNORECASE,
)
_LENGTH = re.compile(r"\s*\bfor (\d{1,3}(?:\.\d+)?) ?(?:s|secs?|seconds?)\b", re.IGNORECASE)
_KNOWN_COSINE = 0.64
_OWN_ACTION_COSINE = 0.75
_WHOLE_ACTION_COSINE = 0.85


class Part(NamedTuple):
    text: str
    afterwards: str | None  # what follows an action that is done once; None if it can go on
    notes: tuple[str, ...] = ()
    seconds: float | None = None  # when the prompt says "for 3 s"
    target: tuple[float, float] | None = None


class Script(NamedTuple):
    prompt: str
    parts: list[Part]

    @property
    def timed_seconds(self) -> float:
        return sum(part.seconds or 0 for part in self.parts)

    @property
    def least_seconds(self) -> float:
        """What the lengths in the prompt add up to, with 2 s for each part that has none."""
        return self.timed_seconds and sum(part.seconds or 2 for part in self.parts)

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


def _bare(clause: str) -> str:
    return _LENGTH.sub("", clause).strip(" ,，、") or clause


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

    def are_two_actions(self, first: str, joint: str, second: str) -> bool:
        if not (self.names_an_action(first) and self.names_an_action(second)):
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
            if self.are_two_actions(_LENGTH.sub("", clauses[-1]), joint, _LENGTH.sub("", clause)):
                clauses.append(clause)
            else:
                clauses[-1] += joint + clause
        return clauses


def read_script(prompt: str, models: Models) -> Script:
    steps = [step for step in _STEPS.split(prompt) if any(map(str.isalpha, step))] or [prompt]
    reader = _Reader(models.vocabulary, partial(_nearest, models)) if models.vocabulary else None
    timed = [
        Part(_bare(clause), None, (), sum(map(float, _LENGTH.findall(clause))) or None)
        for step in steps
        for clause in (reader.clauses(step) if reader else [step])
    ]
    return Script(prompt, _checked(timed, models))


def script_of(action: Plan | str, models: Models) -> Script:
    """A plan's segments are taken as they are, and a prompt is split."""
    if isinstance(action, str):
        return read_script(action, models)
    parts = [Part(own.action, None, (), own.seconds, own.target) for own in action.segments]
    return Script(", then ".join(part.text for part in parts), _checked(parts, models))


def _checked(timed: list[Part], models: Models) -> list[Part]:
    """With what follows each part, and a note on any that the model does not know."""
    if models.vocabulary is None:
        return timed
    parts = []
    for number, part in enumerate(timed, start=1):
        nearest = _nearest(models, part.text)
        which = "This action" if len(timed) == 1 else f"Part {number} of the action"
        offers = ", ".join(f'"{action.name}"' for _, action in nearest)
        unknown = f"{which} is far from all that the model knows. The nearest that it knows: {offers}."
        parts.append(
            part._replace(
                afterwards=nearest[0][1].afterwards, notes=(unknown,) * (nearest[0][0] < _KNOWN_COSINE)
            )
        )
    return parts


def nearest_action(models: Models, text: str) -> tuple[float, str]:
    """The cosine and the name of the known action that is nearest in meaning."""
    cosine, action = _nearest(models, text)[0]
    return cosine, action.name
