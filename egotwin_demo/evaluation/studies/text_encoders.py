"""Compares text encoders: can a small probe read a caption's actions, in order, in unseen words?

The probe learns from English alone.
Run as `egotwin eval --only text-encoders`.
"""

import time
from random import Random

import numpy as np
import torch
from torch import nn

from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.prompt_table import PROMPTS
from egotwin_demo.evaluation.report import Figure, Table
from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.training.motion_data.captions import Event, caption

CANDIDATES = (
    "google/flan-t5-small",
    "google/flan-t5-base",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
EVENTS = {
    **{name: Event(name) for name in ("walk", "run", "jump", "kick", "sit", "crouch")},
    **{"turn left": Event("turn", "Left"), "turn right": Event("turn", "Right")},
    **{"walk backwards": Event("walk_back"), "look up": Event("look_up")},
}


def accuracy(name: str) -> dict:
    encoder, events, rng = TextEncoder(name, 40, torch.device("cpu")), list(EVENTS.values()), Random(0)
    pairs = torch.cartesian_prod(*[torch.arange(len(events))] * 2)
    labels = pairs.repeat(15, 1)
    texts = [caption([events[a], events[b]], rng, "English") for a, b in labels]
    started = time.perf_counter()
    tokens = torch.cat([encoder(texts[i : i + 64]) for i in range(0, len(texts), 64)])
    milliseconds = 1000 * (time.perf_counter() - started) / len(texts)

    torch.manual_seed(0)
    reader, head = (
        nn.GRU(tokens.shape[-1], 64, batch_first=True, bidirectional=True),
        nn.Linear(128, 2 * len(events)),
    )
    optimizer = torch.optim.AdamW([*reader.parameters(), *head.parameters()], 3e-3)

    def logits(x: torch.Tensor) -> torch.Tensor:
        return head(reader(x)[0].amax(1)).view(-1, len(events), 2)

    for _ in range(300):
        rows = torch.randint(len(tokens), (64,))
        noisy = tokens[rows] + 0.35 * torch.randn_like(tokens[rows]) * (tokens[rows] != 0)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits(noisy), labels[rows]).backward()
        optimizer.step()

    def percent_right(table: dict, wordings: int) -> list[float]:
        own = [table[action] for action in EVENTS]
        unseen = [[own[a][n].rstrip(".。") + ", " + own[b][n] for a, b in pairs] for n in range(wordings)]
        return [100 * float((logits(encoder(texts)).argmax(1) == pairs).float().mean()) for texts in unseen]

    foreign = {language: percent_right(table, 1)[0] for language, table in PROMPTS["languages"].items()}
    figures = {"English": np.mean(percent_right(PROMPTS["tuning"], 3)), "Chinese": foreign.pop("Chinese")}
    figures |= {"Eight other languages": np.mean(list(foreign.values())), "ms a caption": milliseconds}
    return {column: Figure(value) for column, value in figures.items()}


def run(options: EvalOptions) -> None:
    print(Table("Actions read correctly, in %", [], {name: accuracy(name) for name in CANDIDATES}))
