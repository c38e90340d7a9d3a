"""Model-labelled captions: events, in order, put into varied words."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

_WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
_PHRASES: dict[str, str] = {
    **{label: entry[1] for label, entry in _WORDING["described"].items() if len(entry) > 1},
    **_WORDING["manners"],
    **_WORDING["actions"],
}
_THEN = (
    ", then ",
    " then ",
    " and then ",
    " and ",
    ", ",
    ", and then ",
    ". Then ",
    "; next, ",
    ", after that ",
    ", then ",
    " and ",
)
_SUBJECTS = ("a person", "the person", "he", "she", "someone", "a man", "the woman", "the wearer")
_CHINESE_SHARE = 0.1


@dataclass(frozen=True)
class Event:
    action: str
    side: str | None = None
    manner: str | None = None
    during: "Event | None" = None


def label_of(description: str) -> str:
    patterns = _WORDING["described"].items()
    matches = (label for label, entry in patterns if re.search(entry[0], description.lower()))
    return next(matches, "other")


def has_wording(label: str) -> bool:
    return len(_WORDING["described"].get(label, ())) > 1


def tidy(description: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_| - ", " ", description.split("(")[0])
    return re.sub(r"\d+$", "", spaced).strip().lower()


def caption(events: Sequence[Event], rng: Random) -> str:
    if rng.random() < _CHINESE_SHARE:
        return rng.choice(("，然后", "，再", "，接着", "，")).join(_chinese(e, rng) for e in events)
    form = rng.choices(("base", "first", "third", "gerund"), (66, 12, 15, 7))[0]
    text = _english(events[0], form, rng)
    for event in events[1:]:
        text += rng.choice(_THEN) + _english(event, form, rng)
    if len(events) == 2 and form == "base" and rng.random() < 0.08:
        text = f"{_english(events[1], form, rng)} after {_english(events[0], 'gerund', rng)}"
    opening = {
        "base": rng.choices(("", "please ", "now ", "just ", "first "), (20, 1, 1, 1, 1))[0],
        "first": rng.choice(("I ", "I ", "I ", "we ", "you ", "let's ", "I want to ")),
        "third": rng.choice(_SUBJECTS) + " ",
        "gerund": rng.choice(("", "", "I am ", "a person is ")),
    }[form]
    # Where something happens says nothing about the motion, and the model has to learn that.
    setting = rng.choice((" in the room", " in the kitchen", " outside", " here", " a bit", " now"))
    text = opening + text + setting * (rng.random() < 0.07)
    return text[0].upper() + text[1:] + rng.choice(("", ".", "!", ".")) if rng.random() < 0.3 else text


def _phrase(action: str, side: str | None, language: int, rng: Random) -> str:
    options = _PHRASES[action].split("//")[language].split("|")
    options = [option for option in options if side or "{" not in option]
    phrase = rng.choices(options, [1 / (rank + 3) for rank in range(len(options))])[0]
    left = side == "Left"
    words = (("right", "left"), ("右", "左"))[language]
    return phrase.format(side=words[left], clock="counterclockwise" if left else "clockwise")


def _chinese(event: Event, rng: Random) -> str:
    text = _phrase(event.action, event.side, 1, rng)
    if event.manner:
        text = _phrase(event.manner, None, 1, rng) + text
    return f"一边{_chinese(event.during, rng)}一边{text}" if event.during else text


def _english(event: Event, form: str, rng: Random) -> str:
    phrase = _phrase(event.action, event.side, 0, rng)
    owner = rng.choice(("the", "his", "her") if form == "third" else ("the", "my", "your"))
    phrase = re.sub(r"\bthe(?= (left |right )?(hand|arm|leg|foot|feet|head|body))", owner, phrase)
    text = " and ".join(_conjugated(part, form) for part in re.split(" and (?!down|right)", phrase))
    if event.manner and rng.random() < 0.85:
        manner = _phrase(event.manner, None, 0, rng)
        text = f"{manner} {text}" if manner.endswith("ly") and rng.random() < 0.4 else f"{text} {manner}"
    if event.during is None:
        return text
    if rng.random() < 0.5:
        return f"{text} while {_english(event.during, 'gerund', rng)}"
    meanwhile = _english(Event(event.action, event.side), "gerund", rng)
    return _english(event.during, form, rng) + rng.choice((" while ", ", ", " whilst ")) + meanwhile


def _conjugated(phrase: str, form: str) -> str:
    verb, space, rest = phrase.partition(" ")
    if form == "third":
        verb = "has" if verb == "have" else re.sub(r"(?<=[^aeiou])y$", "ie", verb)
        verb += "" if verb == "has" else "es" if verb.endswith(("o", "sh", "ch", "ss", "x")) else "s"
    elif form == "gerund":
        doubles = re.search(r"^[^aeiou]*[aeiou][bdgmnpt]$|step$|squat$", verb)
        verb = verb + verb[-1] if doubles else re.sub(r"(?<![eo])e$", "", verb.replace("lie", "ly"))
        verb += "ing"
    return verb + space + rest
