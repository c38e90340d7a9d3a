"""Reads what a segment wants done, to what and with which hand, with the multilingual text encoder."""

import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import takewhile
from typing import Literal, NamedTuple, cast

from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.planning.mentions import Embed, Mention, find_mentions
from egotwin_demo.planning.wording import DEFINITE, DETERMINERS, LIGHT_VERBS, PARTICLES, VERB_PHRASES

Verb = Literal[
    "go", "go_through", "sit", "lie", "open", "close", "pick_up", "put_down", "drink", "touch", "knock",
    "point", "look", "light_on", "light_off", "towards", "at", "none",
]  # fmt: skip

VERBS = frozenset(phrase.split()[0] for phrase in VERB_PHRASES if phrase.isascii())
# Cosines with a verb's wording: for a known thing, an unknown one, and none.
_SAME_VERB, _SAME_VERB_OF_UNKNOWN, _SAME_VERB_ALONE = 0.62, 0.85, 0.8
_SAME_WORDING = 0.97
_HAND = re.compile(r"\s*\b(?:with|using|in) (?:\w+ )?(left|right|both|two) (?:hand|arm)s?\b|用?(左|右|双)手")
_HANDS = {"左": "left", "右": "right", "双": "both", "two": "both"}


class Intent(NamedTuple):
    """The first of the `mentions` is what it is done to. `rest` is the text with "it" in their place."""

    verb: Verb
    mentions: tuple[Mention, ...] = ()
    hand: str | None = None  # left, right or both
    rest: str = ""

    @property
    def nouns(self) -> tuple[str, ...]:
        return tuple(mention.name for mention in self.mentions)


@cache
def _verb_meanings(embed: Embed) -> Float[Array, "phrases width"]:
    return embed(list(VERB_PHRASES))


def _with_pronouns(text: str, mentions: list[Mention]) -> list[str]:
    """All of it, and it up to the first thing, without and with the particle after that."""
    spans, whole = sorted({mention.span for mention in mentions}), text
    pronoun = "它" if re.search(r"[\u3040-\u9fff]", text) else "it"
    for start, end in reversed(spans):
        whole = whole[:start] + pronoun + whole[end:]
    if not spans:
        return [whole]
    short, after = text[: spans[0][0]] + pronoun, text[spans[0][1] :].split()
    particle = list(takewhile(PARTICLES.__contains__, after[:1]))
    return [whole, " ".join([short, *particle]), short]


def read_intent(
    text: str, names: Collection[str], embed: Embed, own_cosine: Callable[[str], float]
) -> Intent:
    """`names` are the nouns to know. `own_cosine` says how near a text is to an action with no thing."""
    whole = text.lower().replace("’", "'").strip(" .!")
    hand = (match := _HAND.search(whole)) and next(filter(None, match.groups()))
    rest = " ".join(_HAND.sub("", whole).split()) or whole
    mentions = find_mentions(rest, names, embed)
    readings = _with_pronouns(rest, mentions)
    cosines = embed(readings) @ _verb_meanings(embed).T
    # Of readings that fit equally well, the fullest says the most.
    reading = next(index for index, own in enumerate(cosines.max(1)) if own > cosines.max() - 0.03)
    verb = cast(Verb, list(VERB_PHRASES.values())[cosines[reading].argmax()])
    best = float(cosines[reading].max())
    if mentions and mentions[0].name == "floor" and verb != "put_down":
        return Intent("none", rest=rest)  # the model sits or lies on it by itself
    if mentions:
        article = next(iter(rest[slice(*mentions[0].span)].split()), "")
        is_particular = article in DEFINITE or article not in DETERMINERS
        if not any(mention.is_known for mention in mentions):
            least = _SAME_VERB_OF_UNKNOWN if is_particular else _SAME_WORDING
            is_idiom = not is_particular and rest.split()[0] in LIGHT_VERBS or own_cosine(whole) > 0.9
            verb = "none" if best < least or verb in ("at", "towards") or is_idiom else verb
        elif best < (_SAME_VERB if is_particular else _SAME_VERB_OF_UNKNOWN) or verb == "at":
            verb = "at" if is_particular else "none"
    elif best < max(own_cosine(whole) - 0.02, _SAME_VERB_ALONE):
        verb = "none"
    return Intent(verb, tuple(mentions) * (verb != "none"), _HANDS.get(hand or "", hand), readings[reading])
