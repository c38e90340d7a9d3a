"""A model folder's networks, each loaded when it is first needed and then kept."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from jaxtyping import Float
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.capture.network import CaptureNetwork
from egotwin_demo.model.checkpoint import load_network, weights_identity
from egotwin_demo.model.config import ModelConfig, load_config
from egotwin_demo.model.device import best_device
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.text_encoder import TextEncoder, TextReader
from egotwin_demo.model.video_vae import VideoCodec, VideoVae
from egotwin_demo.model.vocabulary import Vocabulary, sentence_embeddings
from egotwin_demo.reconstruction.instances import InstanceSegmenter
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.scene.detector import Detector
from egotwin_demo.scene.estimate import GeometryEstimator
from egotwin_demo.scene.orientation import OrientationEstimator
from egotwin_demo.stage.network import StageNetwork

one_at_a_time = threading.RLock()


def loaded_once[Loaded](load: Callable[[Any], Loaded]) -> "cached_property[Loaded]":
    """One load at a time: transformers changes torch's global state while it builds a model."""

    def in_turn(models: "Models") -> Loaded:
        with one_at_a_time:
            if load.__name__ not in vars(models):
                vars(models)[load.__name__] = load(models)
            return vars(models)[load.__name__]

    return cached_property(in_turn)


class Models:
    def __init__(self, folder: Path, config: ModelConfig | None = None) -> None:
        self.folder, self.config, self.device = folder, config or load_config(folder), best_device()

    @loaded_once
    def identity(self) -> str:
        return weights_identity(self.folder)

    @loaded_once
    def dit(self) -> Dit:
        return load_network(Dit(self.config.dit), self.folder / "dit.safetensors").to(self.device)

    @loaded_once
    def motion_vae(self) -> MotionVae:
        vae = MotionVae(self.config.motion_vae)
        return load_network(vae, self.folder / "motion_vae.safetensors").to(self.device)

    @loaded_once
    def video_vae(self) -> VideoCodec:
        vae = VideoVae(self.config.video_vae)
        return load_network(vae, self.folder / "video_vae.safetensors").to(self.device)

    @loaded_once
    def text_encoder(self) -> TextReader:
        return TextEncoder(self.config.text_encoder, self.config.dit.text_tokens, self.device)

    @loaded_once
    def vocabulary(self) -> Vocabulary | None:
        """A folder without its own has the compact model's, where that fits its text encoder."""
        shares_encoder = not self.config.base_model and self.config.text_encoder == ModelConfig.text_encoder
        paths = [folder / "vocabulary.safetensors" for folder in (self.folder, *[WEIGHTS] * shares_encoder)]
        return next((Vocabulary.load(path) for path in paths if path.exists()), None)

    @loaded_once
    def estimate_geometry(self) -> GeometryEstimator:
        return GeometryEstimator(
            self.own_or_shipped("depth.safetensors"), self.own_or_shipped("parser.safetensors"), self.device
        )

    @loaded_once
    def estimate_orientation(self) -> OrientationEstimator:
        return OrientationEstimator(self.estimate_geometry.backbone)

    @loaded_once
    def segment_instances(self) -> InstanceSegmenter:
        return InstanceSegmenter(self.device)

    @loaded_once
    def find_things(self) -> Detector:
        return Detector(self.device)

    @loaded_once
    def capture_network(self) -> CaptureNetwork:
        return load_network(CaptureNetwork(), self.own_or_shipped("capture.safetensors")).to(self.device)

    @loaded_once
    def stage_network(self) -> StageNetwork:
        network = StageNetwork(self.config.dit.motion_channels, self.config.dit.text_width)
        return load_network(network, self.folder / "stage.safetensors").to(self.device)

    def sentence_embeddings(self, texts: list[str]) -> Float[Array, "texts width"]:
        return sentence_embeddings(self.text_encoder, texts).numpy()

    def own_or_shipped(self, name: str) -> Path:
        return (self.folder if (self.folder / name).exists() else WEIGHTS) / name

    def load_all(self) -> None:
        _ = self.dit, self.motion_vae, self.video_vae, self.text_encoder, self.estimate_geometry
        _ = self.vocabulary, self.segment_instances, self.estimate_orientation


@lru_cache(maxsize=64)
def embedded(models: Models, text: str) -> Float[Tensor, "1 tokens width"]:
    return models.text_encoder([text])
