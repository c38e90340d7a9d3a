"""A model on a CogVideoX base, fitted to the card. One is on it at a time."""

import gc
from pathlib import Path

import torch

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import base_identity, fetch_base
from egotwin_demo.model.checkpoint import weights_identity
from egotwin_demo.model.cogvideox import load_cogvideox, trained_tensors
from egotwin_demo.model.cogvideox_encoders import CogVideoxVae, T5Encoder
from egotwin_demo.model.config import ModelConfig
from egotwin_demo.model.device import weight_dtype
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.placement import Plan, check_device, free_gb, plan_for, ready_to_sample
from egotwin_demo.model.text_encoder import TextReader
from egotwin_demo.model.video_vae import VideoCodec
from egotwin_demo.pipeline.models import Models, loaded_once, one_at_a_time


class LargeModels(Models):
    """On a CogVideoX base. With no motion branch in its config, it is that base alone."""

    def __init__(self, folder: Path, config: ModelConfig, fp8: bool) -> None:
        super().__init__(folder, config)
        self.fp8 = fp8

    @loaded_once
    def base(self) -> Path:
        assert self.config.base_model is not None
        check_device(self.config.dit, self.device)
        return fetch_base(self.config.base_model)

    @loaded_once
    def plan(self) -> Plan:
        """The card is cleared of any other large model first."""
        unload_large_model()
        _on_card.append(self)
        # A card without bf16 holds the weights at twice the size.
        _, rows, columns = self.config.dit.token_grid
        return plan_for(free_gb(self.device) * 2 / weight_dtype(self.device).itemsize, columns / rows)

    @loaded_once
    def identity(self) -> str:
        return f"{weights_identity(self.folder)}+{base_identity(self.base)}"

    @loaded_once
    def dit(self) -> Dit:
        trained = trained_tensors(self.folder / "dit.safetensors") if self.config.dit.motion_layers else {}
        if self.config.dit.motion_layers and not trained:
            raise Refusal(f"{self.folder} has no dit.safetensors yet; train its text-to-motion stage first.")
        dit = load_cogvideox(self.base, self.config.dit, trained, weight_dtype(self.device))
        return ready_to_sample(dit, self.device, self.plan, self.fp8)

    @loaded_once
    def video_vae(self) -> VideoCodec:
        return CogVideoxVae(self.base, self.device, self.plan.vae_tiled)

    @loaded_once
    def text_encoder(self) -> TextReader:
        return T5Encoder(self.base, self.config.dit.text_tokens, self.device, self.plan.text_streamed)


_on_card: list[LargeModels] = []


def unload_large_model() -> None:
    """It loads again when it is next needed, fitted to the memory that is free then."""
    with one_at_a_time:
        while _on_card:
            loaded = vars(_on_card.pop())
            for name in ("dit", "video_vae", "text_encoder", "plan"):
                loaded.pop(name, None)
        gc.collect()
        torch.cuda.empty_cache()
