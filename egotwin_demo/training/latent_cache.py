"""What a base model's T5 and VAE make of the clips. It outgrows memory, so it is read by the row."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from safetensors import safe_open
from torch import Tensor
from tqdm import tqdm

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import base_identity
from egotwin_demo.model.checkpoint import write_tensors
from egotwin_demo.model.cogvideox_encoders import CogVideoxVae, T5Encoder
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.placement import free_gb, plan_for
from egotwin_demo.model.video_vae import first_frame_only
from egotwin_demo.training.diffusion import ClipSet, MotionSet
from egotwin_demo.training.recorded_data.cutting import clip_frames
from egotwin_demo.training.shards import captions_of, shard_paths

_FLAGS = ("poses", "blocked", "carried")


class LatentCache:
    def __init__(self, cache: Path, base: Path, config: DitConfig, accelerator: Accelerator) -> None:
        self.shards, self.base, self.config = shard_paths(cache / "windows"), base, config
        self.accelerator, self.device = accelerator, accelerator.device
        self.folder = cache / "latents" / base_identity(base)
        self.rows = [(path, row) for path in self.shards for row in range(len(captions_of(path)))]

    def _fill(self, kind: str, encoded: Callable[[Path], dict[str, Tensor]]) -> None:
        """The processes share the shards out, and a rerun keeps those that are done."""
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        own = self.shards[self.accelerator.process_index :: self.accelerator.num_processes]
        for path in tqdm(own, kind, mininterval=10, disable=not self.accelerator.is_main_process):
            if not (self.folder / kind / path.name).exists():
                tensors = {name: tensor.bfloat16() for name, tensor in encoded(path).items()}
                write_tensors(tensors, self.folder / kind / path.name)
        self.accelerator.wait_for_everyone()

    def encode_texts(self) -> None:
        encoder = cache(partial(T5Encoder, self.base, self.config.text_tokens, self.device, False))

        def encoded(path: Path) -> dict[str, Tensor]:
            texts = [own[-1] for own in captions_of(path)]
            parts = [encoder()(texts[first : first + 16]).cpu() for first in range(0, len(texts), 16)]
            return {"texts": torch.cat(parts), "no_text": encoder().no_text}

        self._fill("texts", encoded)

    def encode_videos(self) -> None:
        if not (self.folder.parents[1] / "videos").is_dir():
            raise Refusal("A model on a base trains on recordings; give `egotwin data` Nymeria or your own.")
        vae = cache(lambda: CogVideoxVae(self.base, self.device, plan_for(free_gb(self.device)).vae_tiled))

        def encoded(path: Path) -> dict[str, Tensor]:
            videos, firsts = [], []
            for row in range(len(captions_of(path))):
                frames = torch.from_numpy(clip_frames(path, row, self.config.video_pixels))[None].to(
                    self.device
                )
                videos.append(vae().encode(frames).cpu())
                firsts.append(vae().encode(frames[:, :1]).cpu())
            return {"video": torch.cat(videos), "first_frame": torch.cat(firsts)}

        self._fill("videos", encoded)

    def _read(self, kind: str | None, name: str, rows: list[tuple[Path, int]]) -> Tensor:
        parts = []
        for shard, row in rows:
            with safe_open(self.folder / kind / shard.name if kind else shard, "pt") as file:
                parts.append(file.get_slice(name)[row : row + 1])
        # They are stored in two kinds of half precision, and autocast joins only its own.
        return torch.cat([part.float() if part.is_floating_point() else part for part in parts]).to(
            self.device
        )

    def draw(self, batch: int) -> list[tuple[Path, int]]:
        return [self.rows[index] for index in torch.randint(len(self.rows), (batch,))]

    @torch.no_grad()
    def motions(self, rows: list[tuple[Path, int]], vae: MotionVae) -> MotionSet:
        features, texts = self._read(None, "features", rows), self._read("texts", "texts", rows)
        flags: dict[str, Any] = {name: self._read(None, name, rows) for name in _FLAGS}
        no_text = self._read("texts", "no_text", [(self.shards[0], 0)])
        return MotionSet(vae, features, vae.encode(features), texts=texts[:, None], no_text=no_text, **flags)

    def clips(self, rows: list[tuple[Path, int]]) -> ClipSet:
        video, first = (self._read("videos", name, rows) for name in ("video", "first_frame"))
        return ClipSet(
            torch.arange(len(rows), device=self.device), video, first_frame_only(first, video.shape[2])
        )
