"""A model folder's networks, each loaded when it is first needed and then kept."""

from functools import cached_property, lru_cache
from pathlib import Path

from egotwin_demo.model.checkpoint import load_config, load_network, weights_identity
from egotwin_demo.model.device import best_device
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.model.video_vae import VideoVae
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.scene.estimate import GeometryEstimator


class Models:
    def __init__(self, folder: Path) -> None:
        self.folder, self.config, self.device = folder, load_config(folder), best_device()

    @cached_property
    def identity(self) -> str:
        return weights_identity(self.folder)

    @cached_property
    def dit(self) -> Dit:
        return load_network(Dit(self.config.dit), self.folder / "dit.safetensors").to(self.device)

    @cached_property
    def motion_vae(self) -> MotionVae:
        vae = MotionVae(self.config.motion_vae)
        return load_network(vae, self.folder / "motion_vae.safetensors").to(self.device)

    @cached_property
    def video_vae(self) -> VideoVae:
        vae = VideoVae(self.config.video_vae)
        return load_network(vae, self.folder / "video_vae.safetensors").to(self.device)

    @cached_property
    def text_encoder(self) -> TextEncoder:
        return TextEncoder(self.config.text_encoder, self.config.dit.text_tokens, self.device)

    @cached_property
    def estimate_geometry(self) -> GeometryEstimator:
        return GeometryEstimator(self.folder / "depth.safetensors", self.device)

    def load_all(self) -> None:
        _ = self.dit, self.motion_vae, self.video_vae, self.text_encoder, self.estimate_geometry


@lru_cache(maxsize=2)
def load_models(name: str) -> Models:
    return Models(WEIGHTS if name == "compact" else Path(name))
