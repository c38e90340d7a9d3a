"""Reads the cache onto the training device, and encodes what the frozen networks can."""

from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

import torch
from safetensors.torch import load_file
from torch import Tensor
from tqdm import tqdm

from egotwin_demo.body.head_centric import from_features
from egotwin_demo.errors import Refusal
from egotwin_demo.model.checkpoint import write_tensors
from egotwin_demo.model.config import ModelConfig
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.motion_vae import Features, MotionVae
from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.model.video_vae import VideoVae, video_condition
from egotwin_demo.scene.pictures import resized
from egotwin_demo.stage.network import TEXT_TOKENS
from egotwin_demo.training.diffusion import ClipSet, MotionSet
from egotwin_demo.training.shards import captions_of, read_shard, shard_paths
from egotwin_demo.training.stage_loss import PairSet


def read_all(
    folder: Path, device: torch.device, only: tuple[str, ...] | None = None
) -> tuple[dict[str, Tensor], list[list[str]]]:
    parts: dict[str, list[Tensor]] = {}
    captions = []
    for path in shard_paths(folder):
        arrays, own = read_shard(path)
        captions += own
        for name in only or arrays:
            if name not in arrays:
                raise Refusal(f"{path} is from an earlier EgoTwin; run `egotwin data` with a new --cache.")
            parts.setdefault(name, []).append(torch.from_numpy(arrays[name]).to(device))
    return {name: torch.cat(parts.pop(name)) for name in list(parts)}, captions


def read_features(folder: Path, config: ModelConfig, device: torch.device) -> Features:
    """The cache is head-centric, whatever the model is."""
    features = read_all(folder, device, ("features",))[0]["features"]
    if config.root_centric:
        for window in features:
            window[:] = torch.from_numpy(
                config.representation.to_features(*from_features(window.cpu().double().numpy()))
            )
    return features


def _embedded_captions(folder: Path, config: ModelConfig, device: torch.device) -> Tensor:
    """Kept beside the windows, since on a CPU encoding them takes minutes."""
    home = folder.with_name("texts") if folder.name == "windows" else folder / "texts"
    kept = home / f"{quote(config.text_encoder, safe='')}-{config.dit.text_tokens}"
    kept.mkdir(parents=True, exist_ok=True)
    encoder = cache(partial(TextEncoder, config.text_encoder, config.dit.text_tokens, device))
    parts = []
    for path in tqdm(shard_paths(folder), "captions", mininterval=10):
        if not (kept / path.name).exists():
            captions = captions_of(path)
            texts = sorted(
                {text for own in captions for text in own}, key=lambda text: (len(text.encode()), text)
            )
            with fast_precision(device):
                encoded = torch.cat([encoder()(texts[i : i + 100]) for i in range(0, len(texts), 100)])
            row = {text: index for index, text in enumerate(texts)}
            rows = torch.tensor([[row[text] for text in own] for own in captions], device=device)
            write_tensors({"texts": encoded[rows].half()}, kept / path.name)
        parts.append(load_file(kept / path.name)["texts"].to(device))
    return torch.cat(parts)


@torch.no_grad()
def motion_set(folder: Path, config: ModelConfig, vae: MotionVae, device: torch.device) -> MotionSet:
    # Recordings, and caches from release 0.1, hold no constraints of their own.
    planned = {"constrained"} & read_shard(shard_paths(folder)[0])[0].keys()
    flags = read_all(folder, device, ("poses", "blocked", "carried", *planned))[0]
    features = read_features(folder, config, device)
    with fast_precision(device):
        latents = torch.cat([vae.encode(part.float()) for part in features.split(128)])
    texts = _embedded_captions(folder, config, device)
    return MotionSet(vae, features, latents, texts=texts, head_centric=not config.root_centric, **flags)


@torch.no_grad()
def pair_set(folder: Path, config: ModelConfig, vae: MotionVae, device: torch.device) -> PairSet:
    arrays = read_all(folder, device)[0]
    with fast_precision(device):
        latents = torch.cat(
            [vae.encode(part.float()) for part in arrays["features"].flatten(0, 1).split(128)]
        )
    characters = torch.cat([latents.unflatten(0, (-1, 2)), arrays["placements"]], dim=-1)
    return PairSet(
        characters, arrays["cameras"], _embedded_captions(folder, config, device)[:, :, :TEXT_TOKENS].clone()
    )


@torch.no_grad()
def clip_set(folder: Path, config: ModelConfig, vae: VideoVae, device: torch.device) -> ClipSet:
    windows, videos, drafts = [], [], []
    for path in shard_paths(folder):
        clip = read_shard(path)[0]
        video, draft = (
            torch.from_numpy(resized(clip[name], config.dit.video_pixels)).to(device)
            for name in ("video", "draft")
        )
        with fast_precision(device):
            videos.append(vae.encode(video))
            drafts.append(video_condition(config.dit, vae, draft if config.dit.anchor else video))
        windows.append(torch.from_numpy(clip["window"]).to(device))
    return ClipSet(torch.cat(windows), torch.cat(videos).half(), torch.cat(drafts).half())
