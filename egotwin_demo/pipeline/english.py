"""Gives an action in English, for a video model that was trained on no other language."""

import re
from itertools import takewhile

from egotwin_demo.model.vocabulary import Action, Vocabulary
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.script import read_script


def _english_phrases(action: Action) -> list[str]:
    """An action lists its English phrases first, then its Chinese ones, then the rest."""
    return list(takewhile(str.isascii, action.phrases))


def _words(*texts: str) -> list[str]:
    return re.findall(r"[^\W\d]+", " ".join(texts).lower())


def is_english(text: str, vocabulary: Vocabulary) -> bool:
    """False if more of its words are known only from other languages, or not ASCII, than are English."""
    english = {word for action in vocabulary.actions for word in _words(*_english_phrases(action))}
    known = {word for action in vocabulary.actions for word in _words(*action.phrases)}
    words = _words(text)
    foreign = [word for word in words if word not in english and (word in known or not word.isascii())]
    return len(foreign) <= sum(word in english and len(word) > 2 for word in words)


def in_english(prompt: str, models: Models) -> str:
    """Replaces each action in another language with the known English phrase that is nearest in meaning."""
    vocabulary = models.vocabulary
    if vocabulary is None or is_english(prompt, vocabulary):
        return prompt

    def nearest_phrase(text: str) -> str:
        _, action = vocabulary.nearest(text, models.text_encoder)[0]
        phrases = [Action(phrase, [phrase], None) for phrase in _english_phrases(action)]
        return Vocabulary.of(phrases, models.text_encoder).nearest(text, models.text_encoder)[0][1].name

    return ", then ".join(nearest_phrase(part.text) for part in read_script(prompt, models).parts)
