"""`egotwin train evaluators`. They learn from the training split, and never from a model's output."""

import numpy as np
import torch
import torch.nn.functional as F

from egotwin_demo.body.features import PARTS, from_features
from egotwin_demo.evaluation.evaluators import HAND_PIXELS, Evaluators, flow_summary, hands_in_view
from egotwin_demo.evaluation.word_vectors import WordVectors
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.commands import start
from egotwin_demo.training.datasets import read_all, resized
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

    clips, clip_captions = read_all(
        run.cache / "clips", torch.device("cpu"), ("video", "window", "Ts_world_camera", "lens_tangent")
    )
    in_view = []
    for window, cameras, tangent in zip(
        clips["window"], clips["Ts_world_camera"].numpy(), clips["lens_tangent"].tolist(), strict=True
    ):
        filmed = from_features(features[window].cpu().double().numpy())[0][::POSES_PER_FRAME]
        in_view.append(hands_in_view(filmed, cameras, Lens(tangent, tangent)))
    hands = torch.from_numpy(np.concatenate(in_view)).to(device)
    frames = torch.from_numpy(resized(clips["video"].numpy(), HAND_PIXELS)).flatten(0, 1).to(device)
    flows = torch.tensor(
        np.array([np.append(flow_summary(video), 1) for video in clips["video"].numpy()])
    ).float()
    odds = 1 + 3 * hands.any(1).float()

    def losses() -> Losses:
        rows, shown = draw_rows(run.batch, features), torch.multinomial(odds, run.batch, replacement=True)
        texts, motions = (
            networks.read_words(table[sentences[rows]]),
            networks.read_features(features[rows].float()),
        )
        # Contrastive: each pair is drawn together, and away from the rest of the batch.
        closeness = -(texts[:, None] - motions).square().sum(-1) / 2
        own = torch.arange(run.batch, device=device)
        mirror = torch.rand(run.batch, device=device) < 0.5
        pictures = torch.where(mirror[:, None, None, None], frames[shown].flip(2), frames[shown])
        pictures = pictures * (
            0.8
            + 0.3 * torch.rand(run.batch, 1, 1, 1, device=device)
            + 0.1 * torch.rand(run.batch, 1, 1, 3, device=device)
        )
        present = torch.where(mirror[:, None], hands[shown].flip(1), hands[shown]).float()
        return {
            "matching": (F.cross_entropy(closeness, own) + F.cross_entropy(closeness.T, own)) / 2,
            "hands": F.binary_cross_entropy_with_logits(networks.hand_logits(pictures), present),
        }

    def fit_flow_to_text() -> None:
        texts = torch.from_numpy(networks.texts([own[-1] for own in clip_captions]))
        gram = flows.T @ flows + _RIDGE * torch.eye(flows.shape[1])
        networks.text_mean.copy_(texts.mean(0))
        networks.flow_to_text.copy_(torch.linalg.solve(gram, flows.T @ (texts - texts.mean(0))))

    run.fit("evaluators", networks, "evaluators", losses, fit_flow_to_text)
