"""Reads how long, how far, by what angle and how often from a clause."""

import re
from typing import NamedTuple

from egotwin_demo.planning.grammar import DIRECTIONS, NUMBERS, PATTERNS, TIMES, UNITS, WORDS, any_of

_DIGITS = r"(?<![\d.,/])(?:\d{1,4}/[1-9]\d?|\d{1,5}(?:[.,]\d+)?|\.\d+)(?!\d)"
_TERM = rf"(?:{_DIGITS}|{any_of(NUMBERS)})"
_NUMBER = rf"(?:\ban? )?{_TERM}(?:(?:[ -]| and (?:an? )?)?{any_of(NUMBERS)}){{0,5}}(?: of)?(?: an?\b)?"
_LEAD = rf"(?:{PATTERNS['before_number']} ){{0,3}}"
_QUANTITY = re.compile(
    rf"(?P<lead>{_LEAD})(?P<number>{_NUMBER}|\ban?\b)[ -]?(?:(?:full|whole|complete|more) )?"
    rf"(?P<unit>{any_of(UNITS)})(?P<half> and a half|半)?"
)
_COUNTED_NOUN = any_of(noun + ending for noun in WORDS["counted"] for ending in ("", "s", "es"))
_COUNTED = re.compile(rf"(?P<number>{_NUMBER}) (?P<noun>(?:[a-z]+ ){{0,2}}?{_COUNTED_NOUN})")
_TIMES = re.compile(rf"(?<!at ){any_of(TIMES)}(?! (?:again|more|you|s?he|i|they)\b)|\b[x×] ?(\d{{1,2}})\b")
_BODY_PART = re.compile(r"\b(?:with|on|using) (?:\w+ )?$")  # "hop on one foot"
# Not the side of a limb, nor "right away".
_DIRECTION = re.compile(rf"{any_of(DIRECTIONS)}(?! (?:hand|arm|leg|foot|away|now|here|ahead))")


class Amounts(NamedTuple):
    """`metres` and `degrees` have no sign: the `direction` is back, left or right, if one is said."""

    seconds: float | None = None
    metres: float | None = None
    degrees: float | None = None
    times: float | None = None
    direction: str | None = None


def number_in(words: str) -> float:
    """Of digits or lower-case number words, such as "2,5", "one and a half" or "一百二十"."""
    total, own = 0.0, 0.0
    for joint, term in re.findall(rf"(and (?:an? )?)?({_TERM})", words):
        top, _, bottom = term.replace(",", ".").partition("/")
        value = NUMBERS[term] if term in NUMBERS else float(top) / float(bottom or 1)
        if own and not joint and (value < 1 or term in ("十", "dozen") or value == 100):
            own *= value
        else:
            total, own = total + own, value
    return total + own or float(not re.search(_TERM, words))


def _is_quantity(match: re.Match[str]) -> bool:
    quantity, scale = UNITS[match["unit"]]
    if match["number"] in ("a", "an"):  # not "take a step", "a second cup" or "do a spin"
        is_length = quantity == "metres" and scale != UNITS["step"][1] and len(match["unit"]) > 4
        return is_length or quantity == "seconds" and bool(match["lead"])
    if match["unit"] == "下" and match["number"] == "一":  # 一下 means "briefly"
        return False
    return not (match["unit"] in ("foot", "feet") and _BODY_PART.search(match.string[: match.start()]))


def read_amounts(clause: str) -> tuple[str, Amounts]:
    """The clause without its numbers, and what they said. Those of one kind add up."""
    found: dict[str, float] = {}

    def take_quantity(match: re.Match[str]) -> str:
        if not _is_quantity(match):
            return match[0]
        quantity, scale = UNITS[unit := match["unit"]]
        found[quantity] = found.get(quantity, 0) + scale * (
            number_in(match["number"]) + 0.5 * bool(match["half"])
        )
        # These units also name the action.
        return (
            " turn "
            if scale == UNITS["turn"][1] and unit.isascii()
            else " steps " * (UNITS[unit] == UNITS["step"])
        )

    def take_count(match: re.Match[str]) -> str:
        found["times"] = number_in(match["number"])
        return match["noun"]

    def take_times(match: re.Match[str]) -> str:
        found["times"] = float(match[1] or TIMES[match[0]])
        return ""

    rest = _COUNTED.sub(take_count, _TIMES.sub(take_times, _QUANTITY.sub(take_quantity, clause.lower())))
    if not found:
        rest = clause
    direction = (match := _DIRECTION.search(rest.lower())) and DIRECTIONS[match[0]]
    given = {name: round(value, 4) for name, value in found.items()}
    return " ".join(rest.split()).strip(" ,，、"), Amounts(**given, direction=direction or None)
