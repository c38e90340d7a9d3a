"""Finds the things that a segment mentions, with the words that tell one from another of its kind."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.planning.wording import (
    ALIASES,
    COLOURS,
    DETERMINERS,
    NOT_THINGS,
    PARTICLES,
    PLACES,
    RELATIONS,
    VERB_PHRASES,
)

Embed = Callable[[list[str]], Float[Array, "texts width"]]  # to unit vectors

_SAME_NOUN = 0.87  # a cosine
_LONGEST_NOUN = 3  # in words, or in characters of a script without spaces
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+(?:'\w+)?")


class Mention(NamedTuple):
    """`phrase` is in the user's words, as "green teapot". `relation` ties it to the mention before it."""

    name: str
    phrase: str = ""
    span: tuple[int, int] = (0, 0)  # in the text, with its article
    is_known: bool = True
    places: tuple[str, ...] = ()  # left, right, far, near, top or bottom
    colour: str | None = None
    relation: str = "near"  # or above, or below


@lru_cache(maxsize=8)
def _meanings(embed: Embed, nouns: tuple[str, ...]) -> Float[Array, "nouns width"]:
    return embed(list(nouns))


class _Sentence:
    """Ranges count words."""

    def __init__(self, text: str, names: Collection[str], embed: Embed) -> None:
        self.text, self.embed = text, embed
        self.known = {name: name for name in sorted(names)} | ALIASES
        self.spans = [match.span() for match in _WORD.finditer(text)]
        self.words = [text[start:end] for start, end in self.spans]

    def part(self, words: range) -> str:
        return self.text[self.spans[words[0]][0] : self.spans[words[-1]][1]]

    def noun_ending(self, words: range) -> tuple[str, range] | None:
        """The longest known noun that these words end in."""
        for own in (words[-count:] for count in range(_LONGEST_NOUN, 0, -1)):
            for ending in ("", "s", "es"):
                if name := self.known.get(self.part(own).removesuffix(ending)):
                    return name, own
        return None

    def nearest_noun(self, candidates: list[range]) -> tuple[str, range] | None:
        """By meaning, which covers synonyms and other languages."""
        if not candidates:
            return None
        # Only the names themselves: a short foreign alias is near to all sorts of words.
        names = tuple(dict.fromkeys(self.known.values()))
        cosines = self.embed(list(map(self.part, candidates))) @ _meanings(self.embed, names).T
        best, noun = divmod(int(cosines.argmax()), len(names))
        return (names[noun], candidates[best]) if cosines.max() > _SAME_NOUN else None

    def _ends_phrase(self, index: int) -> bool:
        word = self.words[index]
        is_function = word in PARTICLES or word in RELATIONS or word in DETERMINERS or word.endswith("ly")
        return is_function and word not in self.known

    def after_articles(self) -> Iterator[range]:
        """English noun phrases, each from its article to the next function word."""
        for index, word in enumerate(self.words[:-1]):
            if word in DETERMINERS:
                rest = takewhile(lambda at: not self._ends_phrase(at), range(index + 2, len(self.words)))
                yield range(index, index + 2 + len(list(rest)))

    def without_articles(self, taken: Collection[int]) -> Iterator[range]:
        """Runs of known nouns, from the last. In English the first word is the verb."""
        first, end = int(self.text.isascii()), len(self.words)
        while end > first:
            start = end
            while (
                start > first and start - 1 not in taken and (noun := self.noun_ending(range(first, start)))
            ):
                start = noun[1].start
            # In English it follows the verb or a preposition, which "can" does not in "as you can".
            if start < end and (start == first or not first or self._ends_phrase(start - 1)):
                yield range(start, end)
            end = start - 1

    def mentions_in(self, phrase: range) -> list[Mention]:
        """Its head, and then any noun before that, as the dresser of "the dresser drawer"."""
        words = phrase[self.words[phrase[0]] in DETERMINERS :]
        is_idiom = any(f" {self.part(phrase)} " in f" {verb} " for verb in VERB_PHRASES)
        if is_idiom and words != phrase or self.words[words[-1]] in NOT_THINGS:
            return []
        head = self.noun_ending(words) or self.nearest_noun([words[-1:]])
        before = range(words.start, head[1].start if head else words[-1])
        colour = next((self.words[at] for at in before if self.words[at] in COLOURS), None)
        other = self.noun_ending(before) if before and self.words[before[-1]] != colour else None
        names = [noun[0] for noun in (head, other) if noun]
        span = self.spans[phrase[0]][0], self.spans[phrase[-1]][1]
        main = Mention(names[0] if names else self.words[words[-1]], self.part(words), span, bool(names))
        return [main._replace(colour=colour), *(Mention(name, name, span) for name in names[1:])]


def find_mentions(text: str, names: Collection[str], embed: Embed) -> list[Mention]:
    """In order. `text` is in lower case, and `names` are the nouns to know."""
    sentence = _Sentence(text, names, embed)
    phrases = list(sentence.after_articles())
    # What follows "of" without an article is a content, as in "a bottle of soap".
    taken = {at for phrase in phrases for at in phrase}
    taken |= {at + 1 for at, word in enumerate(sentence.words) if word == "of"}
    phrases += sentence.without_articles(taken)
    found = [own for phrase in sorted(phrases, key=min) for own in sentence.mentions_in(phrase)]
    if not found and not text.isascii():
        count, longest = len(sentence.words), 1 if " " in text else _LONGEST_NOUN
        runs = [range(at, at + size) for size in range(1, longest + 1) for at in range(1, count - size + 1)]
        if noun := sentence.nearest_noun(runs):
            span = sentence.spans[noun[1][0]][0], sentence.spans[noun[1][-1]][1]
            found = [Mention(noun[0], noun[0], span)]
    return [_described(own, found, sentence) for own in found]


def _described(mention: Mention, mentions: list[Mention], sentence: _Sentence) -> Mention:
    """With the places named in or after it, as in "the door on the left", and the relation before it."""

    def words_between(start: int, end: int) -> list[str]:
        return _WORD.findall(sentence.text[start:end])

    start, end = mention.span
    earlier = max((other.span[1] for other in mentions if other.span[1] <= start), default=0)
    is_last = all(other.span[0] < end for other in mentions)
    own = words_between(start if sentence.text.isascii() else earlier, len(sentence.text) if is_last else end)
    relations = [RELATIONS[word] for word in words_between(earlier, start) if word in RELATIONS]
    is_head = mention == next(other for other in mentions if other.span == mention.span)
    return mention._replace(
        places=tuple(PLACES[word] for word in own if word in PLACES and is_head),
        relation=relations[0] if relations and is_head else "near",
    )
