"""A model folder's networks, each loaded when it is first needed and then kept."""

import gc
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.capture.network import CaptureNetwork
from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import COGVIDEOX, base_identity, fetch_base, paper_config, stored_base
from egotwin_demo.model.checkpoint import load_network, weights_identity
from egotwin_demo.model.cogvideox import load_cogvideox, trained_tensors
from egotwin_demo.model.cogvideox_encoders import CogVideoxVae, T5Encoder
from egotwin_demo.model.config import PAPER_DIT, ModelConfig, load_config
from egotwin_demo.model.device import best_device, weight_dtype
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.placement import Plan, check_device, free_gb, has_fp8, plan_for, ready_to_sample
from egotwin_demo.model.text_encoder import TextEncoder, TextReader
from egotwin_demo.model.video_vae import VideoCodec, VideoVae
from egotwin_demo.model.vocabulary import Vocabulary
from egotwin_demo.resources import WEIGHTS, model_folder
from egotwin_demo.scene.detector import ThingDetector
from egotwin_demo.scene.estimate import GeometryEstimator
from egotwin_demo.scene.hub_depth import HubDepth
from egotwin_demo.stage.network import StageNetwork

_Loaded = TypeVar("_Loaded")
_loading = threading.RLock()


def _loaded_once(load: Callable[[Any], _Loaded]) -> "cached_property[_Loaded]":
    """One load at a time: transformers changes torch's global state while it builds a model."""

    def in_turn(models: "Models") -> _Loaded:
        with _loading:
            if load.__name__ not in vars(models):
                vars(models)[load.__name__] = load(models)
            return vars(models)[load.__name__]

    return cached_property(in_turn)


class Models:
    def __init__(self, folder: Path, config: ModelConfig | None = None) -> None:
        self.folder, self.config, self.device = folder, config or load_config(folder), best_device()

    @_loaded_once
    def identity(self) -> str:
        return weights_identity(self.folder)

    @_loaded_once
    def dit(self) -> Dit:
        return load_network(Dit(self.config.dit), self.folder / "dit.safetensors").to(self.device)

    @_loaded_once
    def motion_vae(self) -> MotionVae:
        vae = MotionVae(self.config.motion_vae)
        return load_network(vae, self.folder / "motion_vae.safetensors").to(self.device)

    @_loaded_once
    def video_vae(self) -> VideoCodec:
        vae = VideoVae(self.config.video_vae)
        return load_network(vae, self.folder / "video_vae.safetensors").to(self.device)

    @_loaded_once
    def text_encoder(self) -> TextReader:
        return TextEncoder(self.config.text_encoder, self.config.dit.text_tokens, self.device)

    @_loaded_once
    def vocabulary(self) -> Vocabulary | None:
        """A folder without its own has the compact model's, where that fits its text encoder."""
        shares_encoder = not self.config.base_model and self.config.text_encoder == ModelConfig.text_encoder
        paths = [folder / "vocabulary.safetensors" for folder in (self.folder, *[WEIGHTS] * shares_encoder)]
        return next((Vocabulary.load(path) for path in paths if path.exists()), None)

    @_loaded_once
    def estimate_geometry(self) -> GeometryEstimator:
        return GeometryEstimator(self.own_or_shipped("depth.safetensors"), self.device)

    @_loaded_once
    def find_things(self) -> ThingDetector:
        return ThingDetector(self.device)

    @_loaded_once
    def capture_network(self) -> CaptureNetwork:
        return load_network(CaptureNetwork(), self.own_or_shipped("capture.safetensors")).to(self.device)

    @_loaded_once
    def stage_network(self) -> StageNetwork:
        network = StageNetwork(self.config.dit.motion_channels, self.config.dit.text_width)
        return load_network(network, self.folder / "stage.safetensors").to(self.device)

    @property
    def for_stage(self) -> "Models":
        """The stage network's tokens mean something only beside the encoders that it was trained with."""
        return self if (self.folder / "stage.safetensors").exists() else load_models("compact")

    def own_or_shipped(self, name: str) -> Path:
        return (self.folder if (self.folder / name).exists() else WEIGHTS) / name

    def load_all(self) -> None:
        _ = self.dit, self.motion_vae, self.video_vae, self.text_encoder, self.estimate_geometry
        _ = self.vocabulary, self.find_things


class LargeModels(Models):
    """On a CogVideoX base. With no motion branch in its config, it is that base alone."""

    def __init__(self, folder: Path, config: ModelConfig, fp8: bool) -> None:
        super().__init__(folder, config)
        self.fp8 = fp8

    @_loaded_once
    def base(self) -> Path:
        assert self.config.base_model is not None
        check_device(self.config.dit, self.device)
        return fetch_base(self.config.base_model)

    @_loaded_once
    def plan(self) -> Plan:
        """The card is cleared of any other large model first."""
        unload_large_model()
        _on_card.append(self)
        return plan_for(free_gb(self.device))

    @_loaded_once
    def identity(self) -> str:
        return f"{weights_identity(self.folder)}+{base_identity(self.base)}"

    @_loaded_once
    def dit(self) -> Dit:
        trained = trained_tensors(self.folder / "dit.safetensors") if self.config.dit.motion_layers else {}
        if self.config.dit.motion_layers and not trained:
            raise Refusal(f"{self.folder} has no dit.safetensors yet; train its text-to-motion stage first.")
        dit = load_cogvideox(self.base, self.config.dit, trained, weight_dtype(self.device))
        return ready_to_sample(dit, self.device, self.plan, self.fp8)

    @_loaded_once
    def video_vae(self) -> VideoCodec:
        return CogVideoxVae(self.base, self.device, self.plan.vae_tiled)

    @_loaded_once
    def text_encoder(self) -> TextReader:
        return T5Encoder(self.base, self.config.dit.text_tokens, self.device, self.plan.text_streamed)


_on_card: list[LargeModels] = []


def unload_large_model() -> None:
    """It loads again when it is next needed, fitted to the memory that is free then."""
    with _loading:
        while _on_card:
            loaded = vars(_on_card.pop())
            for name in ("dit", "video_vae", "text_encoder", "plan"):
                loaded.pop(name, None)
        gc.collect()
        torch.cuda.empty_cache()


@lru_cache(maxsize=3)
def _models_in(folder: Path, config: ModelConfig, fp8: bool = False) -> Models:
    return LargeModels(folder, config, fp8) if config.base_model else Models(folder, config)


def load_models(name: str, base_model: str | None = None, fast: bool = False) -> Models:
    """`base_model` takes the place of the one that a folder names, as when that has moved."""
    folder = model_folder(name)
    config = load_config(folder)
    if not config.base_model:
        return _models_in(folder, config)
    config = replace(config, base_model=base_model or config.base_model)
    return _models_in(folder, config, fast and has_fp8(best_device()))


def base_for_this_device(base_model: str | None) -> Path:
    """Nothing is downloaded for a machine that cannot run it."""
    if stored_base(base_model or COGVIDEOX) is None:
        check_device(PAPER_DIT, best_device())
    return fetch_base(base_model or COGVIDEOX)


def load_repainter(base_model: str | None, fast: bool) -> Models:
    config, device = paper_config(base_model or COGVIDEOX, base_for_this_device(base_model)), best_device()
    check_device(config.dit, device)
    config = replace(config, dit=replace(config.dit, motion_layers=0))
    return _models_in(WEIGHTS, config, fast and has_fp8(device))


@lru_cache(maxsize=1)
def load_depth_model(name: str) -> HubDepth:
    with _loading:
        return HubDepth(name, best_device())


@lru_cache(maxsize=64)
def embedded(models: Models, text: str) -> Float[Tensor, "1 tokens width"]:
    return models.text_encoder([text])
