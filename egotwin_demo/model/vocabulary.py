"""The actions that a model was trained on, to tell when a prompt is far from all of them."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from safetensors import SafetensorError, safe_open
from torch import Tensor

from egotwin_demo.errors import Refusal
from egotwin_demo.model.checkpoint import write_tensors
from egotwin_demo.model.text_encoder import TextReader


class Action(NamedTuple):
    name: str
    phrases: list[str]
    afterwards: str | None  # what follows an action that is done once; None if it can go on


def sentence_embeddings(encoder: TextReader, texts: list[str]) -> Float[Tensor, "texts width"]:
    parts = [encoder(texts[first : first + 256])[:, 0] for first in range(0, len(texts), 256)]
    return F.normalize(torch.cat(parts).cpu(), dim=1)


@dataclass(frozen=True)
class Vocabulary:
    actions: list[Action]
    meanings: Float[Tensor, "phrases width"]

    @classmethod
    def of(cls, actions: list[Action], encoder: TextReader) -> "Vocabulary":
        return cls(
            actions, sentence_embeddings(encoder, [phrase for action in actions for phrase in action.phrases])
        )

    @cached_property
    def verbs(self) -> set[str]:
        return {phrase.split()[0].lower() for action in self.actions for phrase in action.phrases}

    def nearest(self, text: str, encoder: TextReader) -> list[tuple[float, Action]]:
        """Every action with the cosine of its closest phrase, the closest first."""
        cosines = self.meanings @ sentence_embeddings(encoder, [text])[0]
        best = [float(own.max()) for own in cosines.split([len(action.phrases) for action in self.actions])]
        return sorted(zip(best, self.actions, strict=True), reverse=True)

    def save(self, path: Path) -> None:
        steps = (self.meanings * 127 / self.meanings.abs().amax(1, keepdim=True)).round().to(torch.int8)
        write_tensors({"meanings": steps}, path, {"actions": json.dumps(self.actions, ensure_ascii=False)})

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        try:
            with safe_open(path, "pt") as file:
                actions = [Action(*fields) for fields in json.loads(file.metadata()["actions"])]
                return cls(actions, F.normalize(file.get_tensor("meanings").float(), dim=1))
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise Refusal(f"{path} is damaged.") from error
