"""Word vectors for the text evaluator: GloVe's, or in their place a hub model's input table."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from egotwin_demo.errors import Refusal
from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, tokenizer_from_hub

MOST_WORDS = 32


def _glove(path: Path) -> tuple[Callable[[str], list[int]], Float[Tensor, "words width"]]:
    try:
        lines = [line.partition(" ") for line in path.read_text("utf-8").split("\n") if line.strip()]
        table = torch.from_numpy(np.loadtxt([numbers for *_, numbers in lines], np.float32, ndmin=2))
    except (OSError, ValueError) as error:
        raise Refusal(
            f"{path} is not a GloVe text file, with a word and its numbers on each line."
        ) from error
    row = {word: index for index, (word, *_) in enumerate(lines)}
    return lambda text: [row[word] for word in re.findall(r"\w+|\S", text.lower()) if word in row], table


def _input_table(name: str) -> tuple[Callable[[str], list[int]], Float[Tensor, "words width"]]:
    from transformers import AutoModel

    table = from_hub(AutoModel, name, **WEIGHT_OPTIONS).get_input_embeddings().weight.detach()
    return tokenizer_from_hub(name).encode, table


class WordVectors:
    def __init__(self, source: str) -> None:
        self._rows, table = _glove(Path(source)) if source.endswith(".txt") else _input_table(source)
        # Row 0 is padding.
        self.table = torch.cat([torch.zeros_like(table[:1]), table / table.std()])

    def rows(self, texts: list[str]) -> Int[Tensor, "texts 32"]:
        each = [torch.tensor(self._rows(text)[:MOST_WORDS], dtype=torch.long) + 1 for text in texts]
        return pad_sequence([*each, torch.zeros(MOST_WORDS, dtype=torch.long)], batch_first=True)[:-1]
