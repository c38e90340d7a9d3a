"""Model-labelled captions: events, in order, put into varied words."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from egotwin_demo.model.vocabulary import Action


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


_WORDING, _LABELS = _read("wording.toml"), _read("labels.toml")
_PHRASES: dict[str, dict[str, str]] = {
    "English": _WORDING["once"] | _WORDING["lasting"] | _WORDING["manners"],
    **_read("languages.toml"),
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
_BODY_PARTS = "hand|arm|leg|foot|feet|head|body|knee|fist|back|shoulder|face|hip|heel|gaze"
_SUBJECTS = ("a person", "the person", "he", "she", "someone", "a man", "the woman", "the character")
_OPENINGS = ("", "please ", "now ", "just ", "first ", "go ahead and ", "can you ", "try to ", "make him ")
_FIRST_PERSON = (
    "I ",
    "I ",
    "I ",
    "we ",
    "you ",
    "let's ",
    "I want to ",
    "I'm going to ",
    "I'll ",
    "time to ",
)


@dataclass(frozen=True)
class Event:
    action: str
    side: str | None = None
    manner: str | None = None
    during: "Event | None" = None


def label_of(description: str) -> str:
    matches = (label for label, pattern in _LABELS.items() if re.search(pattern, description.lower()))
    return next(matches, "other").removesuffix("_first")


def has_wording(label: str) -> bool:
    """Whether a clip with this label is captioned by it, rather than by what the body measurably does."""
    return label in _PHRASES["English"] and label not in _WORDING["measured"]


def lasts(action: str) -> bool:
    return action in _WORDING["lasting"]


def known_actions() -> list[Action]:
    """Every phrase, under its action's first English one."""
    actions = []
    for action in _WORDING["once"] | _WORDING["lasting"]:
        phrases = [
            phrase.format_map(_side_words(language, side))
            for language, table in _PHRASES.items()
            for phrase in table.get(action, "").split("|")
            for side in ("Left", "Right")
            if phrase
        ]
        afterwards = None if lasts(action) else _WORDING["afterwards"].get(action, "stay still")
        actions.append(Action(phrases[0], list(dict.fromkeys(phrases)), afterwards))
    return actions


def tidy(description: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_| - ", " ", description.split("(")[0])
    return re.sub(r"\d+$", "", spaced).strip().lower()


def draw_language(rng: Random) -> str:
    return rng.choices(list(_PHRASES), [{"English": 44, "Chinese": 18}.get(name, 5) for name in _PHRASES])[0]


def caption(events: Sequence[Event], rng: Random, language: str) -> str:
    """In English where the language lacks a word for something."""
    parts = [part for event in events for part in (event, event.during) if part]
    words = {word for part in parts for word in (part.action, part.manner, part.during and "while") if word}
    if language != "English" and words <= _PHRASES[language].keys():
        return _phrase("then", None, language, rng).join(_foreign(event, language, rng) for event in events)
    form = rng.choices(("base", "first", "third", "gerund"), (62, 14, 16, 8))[0]
    text = _english(events[0], form, rng)
    for event in events[1:]:
        text += rng.choice(_THEN) + _english(event, form, rng)
    if len(events) == 2 and form == "base" and rng.random() < 0.12:
        first, second = (_english(event, "base", rng) for event in events)
        earlier, later = (_english(event, "gerund", rng) for event in events)
        text = rng.choice(
            (f"{second} after {earlier}", f"after {earlier}, {second}", f"{first} before {later}")
        )
    opening = {
        "base": rng.choices(_OPENINGS, [40] + [1] * (len(_OPENINGS) - 1))[0],
        "first": rng.choice(_FIRST_PERSON),
        "third": rng.choice(_SUBJECTS) + " ",
        "gerund": rng.choice(("", "", "I am ", "I'm ", "a person is ", "she is ")),
    }[form]
    # Where and why something happens says nothing about the motion, and the model has to learn that.
    text = (
        opening + text + f" {rng.choice(_WORDING['asides'].split('|'))}" * (rng.random() < 0.3 / len(events))
    )
    return text[0].upper() + text[1:] + rng.choice(("", ".", "!", ".")) if rng.random() < 0.3 else text


def _side_words(language: str, side: str | None) -> dict[str, str]:
    left = side == "Left"
    if language != "English":
        return {"side": _PHRASES[language]["left" if left else "right"]}
    return {"side": "left" if left else "right", "clock": "counterclockwise" if left else "clockwise"}


def _phrase(action: str, side: str | None, language: str, rng: Random) -> str:
    options = [option for option in _PHRASES[language][action].split("|") if side or "{" not in option]
    # Most people are right-handed, so a caption that names no side should mostly mean the right.
    unnamed = 0.15 if side == "Left" else 1
    weights = [(1 if "{" in option else unnamed) / (rank + 8) for rank, option in enumerate(options)]
    return rng.choices(options, weights)[0].format_map(_side_words(language, side))


def _foreign(event: Event, language: str, rng: Random) -> str:
    text = _phrase(event.action, event.side, language, rng)
    if event.manner:
        text = _PHRASES[language][event.manner].format(text)
    return (
        _PHRASES[language]["while"].format(_foreign(event.during, language, rng), text)
        if event.during
        else text
    )


def _english(event: Event, form: str, rng: Random) -> str:
    phrase = _phrase(event.action, event.side, "English", rng)
    owner = rng.choice(("the", "his", "her") if form == "third" else ("the", "my", "your", "your"))
    phrase = re.sub(rf"\bthe(?= (left |right )?({_BODY_PARTS}))", owner, phrase)
    phrase = phrase.replace("to the left", f"to {owner} left").replace("to the right", f"to {owner} right")
    text = " and ".join(
        _conjugated(part, form) for part in re.split(" and (?!down|right|forth|knees)", phrase)
    )
    if event.manner and rng.random() < 0.9:
        manner = _phrase(event.manner, None, "English", rng)
        text = f"{manner} {text}" if manner.endswith("ly") and rng.random() < 0.4 else f"{text} {manner}"
    if event.during is None:
        return text
    if rng.random() < 0.5:
        joint, tense = rng.choice(
            (("while", "gerund"), ("while", "gerund"), ("as you", "base"), ("as I", "base"))
        )
        return f"{text} {joint} {_english(event.during, tense, rng)}"
    if rng.random() < 0.25:
        both = f"{_english(event.during, form, rng)} and {text}"
        return both + rng.choice((" at the same time", " at once", " without stopping", " on the way"))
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
