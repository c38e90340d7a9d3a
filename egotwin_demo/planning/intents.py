"""Reads what a segment wants done, to which thing and with which hand, with the multilingual text encoder."""

import re
import tomllib
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array

Verb = Literal[
    "go", "go_through", "sit", "open", "close", "pick_up", "put_down", "drink", "touch", "knock", "point", "look",
    "light_on", "light_off", "towards", "at", "none",
]  # fmt: skip
Embed = Callable[[list[str]], Float[Array, "texts width"]]  # to unit vectors

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PHRASES = [(verb, phrase) for verb, phrases in _WORDS["verbs"].items() for phrase in phrases.split("|")]
VERBS = frozenset(phrase.split()[0] for _, phrase in _PHRASES if phrase.isascii())
_ALIASES = {alias: name for name, aliases in _WORDS["nouns"].items() for alias in aliases.split("|")}
_SAME_NOUN, _SAME_VERB = 0.84, 0.62  # cosines
_DETERMINERS = r"(?:\b(?:the|that|this|an?|my|his|her|their|your|some|another)\s+(?:(?!(?:to|on|at|in|and|with|of|from)\b)[\w-]+\s+){0,2}?)"
_HAND = re.compile(r"\s*\b(?:with|using|in) (?:\w+ )?(left|right|both|two) (?:hand|arm)s?\b|用?(左|右|双)手")
_PLACE = re.compile(
    r"\s*\b(?:on|to|at) (?:the|my|your) (left|right)\b|\b(left|right|far|farthest|furthest|top|bottom|upper|lower)(?:most|-hand)?\b(?= \w)|(左|右)边的?"
)
_UNNAMED = re.compile(
    r"\bthe (?!left|right|front|back|side|end|mid|cent|other|far|spot|sky|ceiling|air)(?:[\w-]+ )?([\w-]+)$"
)
_SIDES = {
    "左": "left",
    "右": "right",
    "双": "both",
    "two": "both",
    "farthest": "far",
    "furthest": "far",
    "upper": "top",
    "lower": "bottom",
}


class Intent(NamedTuple):
    """`nouns` are in the order of mention. `rest` is the text with "it" in their place."""

    verb: Verb
    nouns: tuple[str, ...] = ()
    hand: str | None = None  # left, right or both
    place: str | None = None  # left, right, far, top or bottom
    rest: str = ""


def alike(name: str) -> set[str]:
    """The nouns that may stand for this one."""
    groups = [group.split("|") for group in _WORDS["alike"]["groups"]]
    return {other for group in groups if name in group for other in group}


@cache
def _verb_meanings(embed: Embed) -> Float[Array, "phrases width"]:
    return embed([phrase for _, phrase in _PHRASES])


@lru_cache(maxsize=8)
def _noun_meanings(embed: Embed, words: tuple[str, ...]) -> Float[Array, "words width"]:
    return embed(list(words))


def _spans(text: str) -> list[tuple[int, int]]:
    """Runs of up to three words, or characters in a script without spaces. A segment's first word is its verb."""
    units = [match.span() for match in re.finditer(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+", text)]
    units = units[text.isascii() :]
    return [(units[first][0], end) for first in range(len(units)) for _, end in units[first : first + 3]]


def _nouns_in(text: str, names: Collection[str], embed: Embed) -> list[tuple[int, int, str]]:
    """Where each noun stands, and its name. Longer and surer matches come before those that they overlap."""
    known = {name: name for name in (*sorted(names), *_WORDS["nouns"])} | _ALIASES
    words, matches = tuple(known), []
    spans = _spans(text)
    for start, end in spans:
        word = text[start:end]
        if exact := next(
            (form for form in (word, word.removesuffix("s"), word.removesuffix("es")) if form in known), None
        ):
            matches.append((1 + end - start, start, end, known[exact]))
    single = [
        (start, end) for start, end in spans if " " not in text[start:end] and text[start:end] not in VERBS
    ]
    if single and not matches:
        cosines = embed([text[start:end] for start, end in single]) @ _noun_meanings(embed, words).T
        if cosines.max() > _SAME_NOUN:
            span, nearest = np.unravel_index(cosines.argmax(), cosines.shape)
            matches.append((0, *single[span], known[words[nearest]]))
    found: list[tuple[int, int, str]] = []
    for _, start, end, name in sorted(matches, reverse=True):
        if all(end <= before or start >= after for before, after, _ in found):
            found.append((start, end, name))
    return sorted(found)


def _taken_out(pattern: re.Pattern[str], text: str) -> tuple[str, str | None]:
    match = pattern.search(text)
    word = match and next(filter(None, match.groups()))
    return " ".join(pattern.sub("", text).split()), _SIDES.get(word or "", word)


def read_intent(
    text: str, names: Collection[str], embed: Embed, own_cosine: Callable[[str], float]
) -> Intent:
    """`names` are the nouns to know. `own_cosine` says how near a text is to an action that needs no thing."""
    whole = text.lower().replace("’", "'").strip(" .!")
    without_hand, hand = _taken_out(_HAND, whole)
    rest, place = _taken_out(_PLACE, without_hand)
    nouns = _nouns_in(rest, names, embed)
    if not nouns and (unnamed := _UNNAMED.search(rest)) and own_cosine(whole) < 0.9:
        nouns = [(*unnamed.span(1), unnamed[1])]
    if not nouns:
        rest = without_hand
    for start, end, _ in reversed(nouns):
        rest = re.sub(_DETERMINERS + "$", "", rest[:start]) + ("it" if rest.isascii() else "它") + rest[end:]
    rest = re.sub(r"\bit it\b", "it", rest)  # as from "the kitchen table door"
    cosines = _verb_meanings(embed) @ embed([rest])[0]
    verb, best = _PHRASES[int(cosines.argmax())][0], float(cosines.max())
    if nouns and best < _SAME_VERB:
        verb = "at"
    elif not nouns and best < max(own_cosine(whole) - 0.02, 0.8):
        verb = "none"
    return Intent(verb, tuple(name for _, _, name in nouns), hand, place, rest)
