"""Reads the cache onto the training device, and encodes what the frozen networks can."""

from pathlib import Path

import torch
from torch import Tensor

from egotwin_demo.model.config import ModelConfig
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.model.video_vae import VideoVae
from egotwin_demo.training.diffusion import ClipSet, MotionSet
from egotwin_demo.training.shards import read_shard, shard_paths


def read_all(
    folder: Path, device: torch.device, only: tuple[str, ...] | None = None
) -> tuple[dict[str, Tensor], list[list[str]]]:
    parts: dict[str, list[Tensor]] = {}
    captions = []
    for path in shard_paths(folder):
        arrays, own = read_shard(path)
        captions += own
        for name in only or arrays:
            parts.setdefault(name, []).append(torch.from_numpy(arrays[name]).to(device))
    return {name: torch.cat(parts.pop(name)) for name in list(parts)}, captions


@torch.no_grad()
def motion_set(folder: Path, config: ModelConfig, vae: MotionVae, device: torch.device) -> MotionSet:
    arrays, captions = read_all(folder, device)
    texts = sorted({text for own in captions for text in own}, key=lambda text: (len(text), text))
    row = {text: index for index, text in enumerate(texts)}
    encoder = TextEncoder(config.text_encoder, config.dit.text_tokens, device)
    shape = (len(texts), config.dit.text_tokens, config.dit.text_width)
    embedded = torch.empty(shape, dtype=torch.float16, device=device)
    with fast_precision(device):
        for first in range(0, len(texts), 1024):
            embedded[first : first + 1024] = encoder(texts[first : first + 1024])
    latents = torch.cat([vae.encode(part.float()) for part in arrays["features"].split(1024)])
    rows = torch.tensor([[row[text] for text in own] for own in captions], device=device)
    return MotionSet(vae, arrays["features"], latents, arrays["poses"], arrays["blocked"], rows, embedded)


@torch.no_grad()
def clip_set(folder: Path, vae: VideoVae, device: torch.device) -> ClipSet:
    windows, videos, drafts = [], [], []
    for path in shard_paths(folder):
        clip = {name: torch.from_numpy(array).to(device) for name, array in read_shard(path)[0].items()}
        with fast_precision(device):
            videos.append(vae.encode(clip["video"]).half())
            drafts.append(vae.encode_draft(clip["draft"]).half())
        windows.append(clip["window"])
    return ClipSet(torch.cat(windows), torch.cat(videos), torch.cat(drafts))
