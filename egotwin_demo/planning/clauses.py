"""Rewrites a prompt as plain steps: in the order of doing, and without what it says not to do."""

import re
from collections.abc import Callable

from egotwin_demo.planning.grammar import PATTERNS, WORDS

_LIST_MARK = r"(?:[-–—*•·]|\d{1,2}[.)])\s+"
_NEW_STEP = re.compile(rf"[\s,;.]*(?:\n\s*(?:{_LIST_MARK})?|-+>|=>|[→⇒➜]|\s[•·]\s|\s\d{{1,2}}\)\s)\s*")
_THEN = rf"(?:\band )?{PATTERNS['then']}(?! de\b)"
_STEPS = re.compile(_THEN + r"|[;；。]|[!?]|\.(?!\d)", re.IGNORECASE)
_CLAUSE_END = (
    rf"(?=,(?!\d)|[，、]|{PATTERNS['contrast']}|{PATTERNS['before']}|{PATTERNS['after']}|\bwhile\b|$)"
)
_NEGATION = rf"(?:{PATTERNS['negation']}|(?<![^\s，、,请])[别不](?![停断]))"
_NEGATED = re.compile(rf"{_NEGATION}.*?{_CLAUSE_END}", re.IGNORECASE)
_NEGATED_CLAUSE = re.compile(rf"[^,，、]*{PATTERNS['clause_negation']}[^,，、]*", re.IGNORECASE)
_KEEP_ON = re.compile(
    rf"{PATTERNS['negation']} (?:{PATTERNS['stopping']}|forget to|fail to) (?=\w)", re.IGNORECASE
)
_STOP_DOING = re.compile(rf"^\W*{PATTERNS['stopping']} \w+ing\b[^,]*?(?=,|\band\b|$)", re.IGNORECASE)
_NOT_NEGATIONS = re.compile(
    r"\b(?:without stopping|no rush|no hurry|without hurrying|not only)\b", re.IGNORECASE
)
_ORDER = re.compile(
    rf"(?P<but_first>{PATTERNS['but_first']})|(?P<before>{PATTERNS['before']})|(?P<after>{PATTERNS['after']})"
    rf"|(?P<before_suffix>{PATTERNS['before_suffix']})|(?P<after_suffix>{PATTERNS['after_suffix']})",
    re.IGNORECASE,
)
_COMMA = re.compile(r",(?!\d)|[，、]")


def plain(prompt: str) -> str:
    """With straight apostrophes, no words in capitals, and "then" for new lines, list marks and arrows."""
    text = re.sub(r"\b[^\W\d_]{2,}\b", lambda word: word[0].lower() if word[0].isupper() else word[0], prompt)
    text = re.sub(rf"^\s*{_LIST_MARK}", "", re.sub("[’‘ʼ´`]", "'", text)).strip()
    return ", then ".join(filter(None, _NEW_STEP.split(text)))


def says_something(text: str) -> bool:
    return bool(set(re.findall(r"[^\W\d_]+(?:'\w+)?", text.lower())) - set(WORDS["filler"]))


def without_negated(step: str) -> str:
    """Empty if all of it is negated."""
    kept = _STOP_DOING.sub("stop", _KEEP_ON.sub("", step))
    if not (_NEGATED.search(searched := _NOT_NEGATIONS.sub("", kept)) or _NEGATED_CLAUSE.search(searched)):
        return kept
    pieces = re.split(r",(?!\d)|[，、]", _NEGATED.sub(",", _NEGATED_CLAUSE.sub(",", searched)))
    bare = (
        re.sub(rf"^\s*(?:{PATTERNS['contrast']}\s*)+|\b(?:but|and|do|does)\s*$", "", own) for own in pieces
    )
    return ", ".join(own.strip() for own in bare if says_something(own))


def _in_order(step: str, names_an_action: Callable[[str], bool]) -> list[str]:
    for match in _ORDER.finditer(step):
        head, tail = step[: match.start()].strip(" ,，"), step[match.end() :].strip(" ,，")
        if match.lastgroup in ("before_suffix", "after_suffix"):
            main, other = tail, head
        elif says_something(head):
            main, other = head, tail
        else:
            other, main = (*_COMMA.split(tail, maxsplit=1), "")[:2]
        # "Run after the dog" and "stand before the mirror" are one action each.
        is_english = re.fullmatch(r"after|once|having|following|before|ahead of", match[0], re.IGNORECASE)
        is_order = not is_english or names_an_action(other) and not _COMMA.match(step, match.end())
        if is_order and says_something(main) and says_something(other):
            pair = (main, other) if str(match.lastgroup).startswith("before") else (other, main)
            return [own for text in pair for own in _in_order(text.strip(), names_an_action)]
    return [step]


def steps_of(prompt: str, names_an_action: Callable[[str], bool]) -> tuple[list[str], bool]:
    """For a `plain` prompt. Also returns whether any step had to be moved, or was negated."""
    written = [step for step in _STEPS.split(prompt) if any(map(str.isalpha, step))] or [prompt]
    ordered = [own for step in written for own in _in_order(step, names_an_action)]
    steps = list(filter(None, map(without_negated, ordered)))
    return steps, steps != written
