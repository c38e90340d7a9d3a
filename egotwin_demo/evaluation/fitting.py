"""`egotwin train evaluators`. They learn from the training split, and never from a model's output."""

import numpy as np
import torch
import torch.nn.functional as F

from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.evaluation.evaluators import Evaluators, flow_summary
from egotwin_demo.evaluation.word_vectors import WordVectors
from egotwin_demo.training.commands import start
from egotwin_demo.training.datasets import read_all
from egotwin_demo.training.diffusion import draw_rows
from egotwin_demo.training.loop import Losses
from egotwin_demo.training.options import TrainOptions

_RIDGE = 3.0


def train_evaluators(options: TrainOptions) -> None:
    """Always from scratch, unless a run is being resumed."""
    run = start(options, 96, 256, lambda: None)
    device, words = run.device, WordVectors(options.word_vectors)
    windows, captions = read_all(run.cache / "windows", device, ("features",))
    features, table = windows["features"], words.table.to(device)
    sentences = words.rows([own[-1] for own in captions]).to(device)
    networks = Evaluators(words).to(device)
    sample = features[:2000].float()
    networks.feature_mean.copy_(sample.mean((0, 1)))
    for part in PARTS.values():
        networks.feature_std[part] = sample[..., part].std((0, 1)).mean()

    clips, clip_captions = read_all(run.cache / "clips", torch.device("cpu"), ("video",))
    flows = torch.tensor(
        np.array([[*flow_summary(video).tolist(), 1] for video in clips["video"].numpy()])
    ).float()

    def losses() -> Losses:
        rows = draw_rows(run.batch, features)
        texts, motions = (
            networks.read_words(table[sentences[rows]]),
            networks.read_features(features[rows].float()),
        )
        # Contrastive: each pair is drawn together, and away from the rest of the batch.
        closeness = -(texts[:, None] - motions).square().sum(-1) / 2
        own = torch.arange(run.batch, device=device)
        return {
            "matching": (F.cross_entropy(closeness, own) + F.cross_entropy(closeness.T, own)) / 2,
        }

    def fit_flow_to_text() -> None:
        texts = torch.from_numpy(networks.texts([own[-1] for own in clip_captions]))
        gram = flows.T @ flows + _RIDGE * torch.eye(flows.shape[1])
        networks.text_mean.copy_(texts.mean(0))
        networks.flow_to_text.copy_(torch.linalg.solve(gram, flows.T @ (texts - texts.mean(0))))

    run.fit("evaluators", networks, "evaluators", losses, fit_flow_to_text)
