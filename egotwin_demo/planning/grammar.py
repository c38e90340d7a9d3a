"""The words in grammar.toml, and patterns that find them."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

_GRAMMAR = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_SPACED = r"[^\W\d_\u3040-\u9fff]"  # a letter of a script that has spaces between its words


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word: key for key, words in table.items() for word in words.split("|")}


def any_of(words: Iterable[str]) -> str:
    """A pattern for whole words, the longest first. A digit may touch one, as in "2m"."""

    def whole(word: str) -> str:
        opens, closes = (bool(re.match(_SPACED, letter)) for letter in (word[0], word[-1]))
        return f"(?<!{_SPACED})(?<!')" * opens + re.escape(word) + f"(?!{_SPACED}|')" * closes

    return f"(?:{'|'.join(map(whole, sorted(words, key=len, reverse=True)))})"


NUMBERS, TIMES = (
    {word: float(n) for word, n in _by_word(_GRAMMAR[name]).items()} for name in ("numbers", "times")
)
UNITS = {
    word: (quantity, float(scale))
    for quantity, table in _GRAMMAR["units"].items()
    for word, scale in _by_word(table).items()
}
DIRECTIONS = _by_word(_GRAMMAR["directions"])
WORDS = {name: words.split("|") for name, words in _GRAMMAR["words"].items()}
PATTERNS = {name: any_of(words) for name, words in WORDS.items()}
