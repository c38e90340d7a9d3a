"""The words in wording.toml."""

import tomllib
from pathlib import Path

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _by_word(table: str) -> dict[str, str]:
    return {word: key for key, words in _WORDS[table].items() for word in words.split("|")}


VERB_PHRASES = _by_word("verbs")
ALIASES = {name: name for name in _WORDS["nouns"]} | _by_word("nouns")
PLACES, RELATIONS = _by_word("places"), _by_word("relations")
COLOURS: dict[str, list[float]] = _WORDS["colours"]
DETERMINERS, DEFINITE, PARTICLES, LIGHT_VERBS, NOT_THINGS = (
    frozenset(_WORDS["grammar"][name].split("|"))
    for name in ("determiners", "definite", "particles", "light_verbs", "not_things")
)


def alike(name: str) -> set[str]:
    """The nouns that may stand for this one."""
    groups = [group.split("|") for group in _WORDS["alike"]["groups"]]
    return {other for group in groups if name in group for other in group}
