"""Compares text encoders: can a small probe read a caption's actions, in order, in unseen words?

Run as `python -m benchmarks.text_encoders`.
"""

import time
from random import Random

import torch
from torch import nn

from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.training.motion_data.captions import Event, caption

CANDIDATES = (
    "google/flan-t5-small",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
# Model-written wording that the captions lack: English, then Spanish.
UNSEEN = {
    Event("walk"): ("amble onward", "make your way forward", "camina hacia adelante"),
    Event("run"): ("bolt ahead at speed", "go running", "corre"),
    Event("turn", "Left"): ("hang a left", "swivel leftwards", "gira a la izquierda"),
    Event("turn", "Right"): ("hang a right", "swivel rightwards", "gira a la derecha"),
    Event("jump"): ("jump off the ground", "do a little hop", "salta"),
    Event("sit"): ("be seated", "plop down on a stool", "siéntate"),
    Event("kick"): ("punt it", "give the bin a good kick", "da una patada"),
    Event("wave"): ("wave farewell", "give them a friendly wave", "saluda con la mano"),
}


def accuracy(name: str) -> tuple[float, float, float]:
    encoder, events, rng = TextEncoder(name, 24, torch.device("cpu")), list(UNSEEN), Random(0)
    pairs = torch.cartesian_prod(*[torch.arange(len(events))] * 2)
    labels = pairs.repeat(30, 1)
    texts = [caption([events[a], events[b]], rng) for a, b in labels]
    started = time.perf_counter()
    tokens = torch.cat([encoder(texts[i : i + 64]) for i in range(0, len(texts), 64)])
    milliseconds = 1000 * (time.perf_counter() - started) / len(texts)

    torch.manual_seed(0)
    reader, head = nn.GRU(tokens.shape[-1], 64, batch_first=True, bidirectional=True), nn.Linear(128, 16)
    optimizer = torch.optim.AdamW([*reader.parameters(), *head.parameters()], 3e-3)

    def logits(x: torch.Tensor) -> torch.Tensor:
        return head(reader(x)[0].amax(1)).view(-1, len(events), 2)

    for _ in range(400):
        rows = torch.randint(len(tokens), (64,))
        noisy = tokens[rows] + 0.35 * torch.randn_like(tokens[rows]) * (tokens[rows] != 0)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits(noisy), labels[rows]).backward()
        optimizer.step()
    scores = []
    for column, then in enumerate((", then ", ", then ", ", luego ")):
        unseen = [UNSEEN[events[a]][column] + then + UNSEEN[events[b]][column] for a, b in pairs]
        scores.append(float((logits(encoder(unseen)).argmax(1) == pairs).float().mean()))
    return (scores[0] + scores[1]) / 2, scores[2], milliseconds


if __name__ == "__main__":
    for candidate in CANDIDATES:
        print(
            "{}: English {:.0%}, Spanish {:.0%}, {:.1f} ms a caption".format(candidate, *accuracy(candidate))
        )
