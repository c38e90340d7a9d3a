"""Reads a prompt as actions in order, and says which of them the model does not know."""

import re
from typing import NamedTuple

from egotwin_demo.pipeline.models import Models

_STEPS = re.compile(
    r"\b(?:and )?(?:then|after that|afterwards)\b|然后|接着|[;；。\n]|[.!?](?!\d)", re.IGNORECASE
)
# These separate actions only where both sides name one: not in "slowly, walk" or "left and right".
_MAYBE_STEPS = re.compile(r"(,(?!\d)|[，、]|\band\b)", re.IGNORECASE)
KNOWN_COSINE = 0.6
_OWN_ACTION_COSINE = 0.72


class Part(NamedTuple):
    text: str
    afterwards: str | None  # what follows an action that is done once; None if it can go on


class Script(NamedTuple):
    prompt: str
    parts: list[Part]
    notes: list[str]


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def read_script(prompt: str, models: Models) -> Script:
    steps = [step.strip(" ,，") for step in _STEPS.split(prompt) if _has_words(step)] or [prompt]
    vocabulary, encoder = models.vocabulary, models.text_encoder
    if vocabulary is None:
        return Script(prompt, [Part(step, None) for step in steps], [])

    def stands_alone(text: str) -> bool:
        aside = re.fullmatch(r"\W*(\w+ly|left|right|down|up|forth|knees)\W*", text, re.IGNORECASE)
        return not aside and _has_words(text) and vocabulary.nearest(text, encoder)[0][0] > _OWN_ACTION_COSINE

    texts: list[str] = []
    for step in steps:
        first, *rest = _MAYBE_STEPS.split(step)
        texts.append(first)
        for joint, clause in zip(rest[::2], rest[1::2], strict=True):
            if stands_alone(clause) and stands_alone(texts[-1]):
                texts.append(clause)
            else:
                texts[-1] += joint + clause

    parts, notes = [], []
    for number, text in enumerate(texts, start=1):
        nearest = vocabulary.nearest(text, encoder)
        parts.append(Part(text.strip(" ,，"), nearest[0][1].afterwards))
        if nearest[0][0] < KNOWN_COSINE:
            which = "This action" if len(texts) == 1 else f"Part {number} of the action"
            offers = ", ".join(f'"{action.name}"' for _, action in nearest[:3])
            notes.append(
                f"{which} is far from all that the model knows. The nearest that it knows: {offers}."
            )
    return Script(prompt, parts, notes)
