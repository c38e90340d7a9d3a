"""The small networks that judge takes: GRUs for text and motion, and a reader of flow."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor, nn

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.head_centric import FEATURE_COUNT, PARTS, to_features
from egotwin_demo.body.motion import Motion
from egotwin_demo.evaluation.word_vectors import WordVectors
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.motion_vae import Features
from egotwin_demo.scene.pictures import resized

Video = UInt8[Array, "frames size size 3"]
Embedding = Float[Tensor, "batch 32"]
_WIDTH, _EMBEDDING, _FLOW_WIDTH = 128, 32, 72
_NO_CONTACTS = slice(0, PARTS["contacts"].start)


class _Reader(nn.Module):
    """A bidirectional GRU whose two last states make one vector, as HumanML3D's evaluators do."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(_WIDTH, _WIDTH, batch_first=True, bidirectional=True)
        self.proj_out = nn.Sequential(
            nn.Linear(2 * _WIDTH, _WIDTH),
            nn.LayerNorm(_WIDTH),
            nn.LeakyReLU(0.2),
            nn.Linear(_WIDTH, _EMBEDDING),
        )

    def forward(self, steps: Float[Tensor, "batch steps width"]) -> Embedding:
        return self.proj_out(self.gru(steps)[1].transpose(0, 1).flatten(1)).float()


def flow_summary(video: Video) -> Float[Array, "72"]:
    """How a 3x3 grid of the picture moves: its mean flow early and late, and the size of it."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in resized(video, 64)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    fields = [flow.calc(a, b, None) for a, b in pairwise(greys)]  # type: ignore[call-overload]
    cells = np.arcsinh([cv2.resize(field, (3, 3), interpolation=cv2.INTER_AREA).ravel() for field in fields])
    early, late = np.array_split(cells, 2)
    return np.concatenate(
        [early.mean(0), late.mean(0), np.abs(cells).mean(0), np.abs(np.diff(cells, axis=0)).mean(0)]
    )


class Evaluators(nn.Module):
    feature_mean: Tensor
    feature_std: Tensor
    flow_to_text: Tensor
    text_mean: Tensor

    def __init__(self, words: WordVectors) -> None:
        super().__init__()
        self.words = words
        self.word_embed, self.text_reader = nn.Linear(words.table.shape[1], _WIDTH), _Reader()
        self.movements = nn.Sequential(
            nn.Conv1d(_NO_CONTACTS.stop, _WIDTH, 4, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv1d(_WIDTH, _WIDTH, 4, 2, 1),
            nn.LeakyReLU(0.2),
        )
        self.motion_reader = _Reader()
        self.register_buffer("feature_mean", torch.zeros(FEATURE_COUNT))
        self.register_buffer("feature_std", torch.ones(FEATURE_COUNT))
        self.register_buffer("flow_to_text", torch.zeros(_FLOW_WIDTH + 1, _EMBEDDING))
        self.register_buffer("text_mean", torch.zeros(_EMBEDDING))

    @classmethod
    def load(cls, folder: Path, word_vectors: str) -> "Evaluators":
        return load_network(cls(WordVectors(word_vectors)), folder / "evaluators.safetensors").requires_grad_(
            False
        )

    def read_words(self, vectors: Float[Tensor, "batch words width"]) -> Embedding:
        return self.text_reader(self.word_embed(vectors))

    def read_features(self, features: Features) -> Embedding:
        scaled = ((features - self.feature_mean) / self.feature_std)[..., _NO_CONTACTS]
        return self.motion_reader(self.movements(scaled.mT).mT)

    def texts(self, captions: list[str]) -> Float[Array, "captions 32"]:
        return (
            self.read_words(self.words.table[self.words.rows(captions)].to(self.text_mean.device))
            .cpu()
            .numpy()
        )

    def motions(self, motions: list[Motion]) -> Float[Array, "motions 32"]:
        features = np.array([to_features(motion, detect_contacts(motion)) for motion in motions], np.float32)
        return self.read_features(torch.from_numpy(features)).numpy()

    def flow_similarities(self, videos: list[Video], captions: list[str]) -> Float[Array, " videos"]:
        """How much closer, in cosine, each video's movement is to its own caption than to the others."""
        flows = np.array([[*flow_summary(video).tolist(), 1] for video in videos])
        suggested, texts = flows @ self.flow_to_text.numpy(), self.texts(captions) - self.text_mean.numpy()
        cosines = rot.unit(suggested) @ rot.unit(texts).T
        return cosines.diagonal() - cosines.mean(1)
