"""A model folder: `config.json` and one safetensors file for each network."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import DitConfig, ModelConfig, VaeConfig

FORMAT_VERSION = 1
_SCALE = ".int8_scale"
_Network = TypeVar("_Network", bound=nn.Module)


def write_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    """A kill leaves the old file or the new one, never a part."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}))
    partial.replace(path)


def save_network(network: nn.Module, path: Path) -> None:
    """Large matrices are stored as 8 bits with a scale for each row, to keep the download small."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        if tensor.ndim < 2 or tensor.numel() < 16384:
            tensors[name] = tensor.half() if name.endswith("bias") else tensor
            continue
        rows = tuple(range(2 if len(tensor) == 1 else 1, tensor.ndim))
        scale = tensor.abs().amax(rows, keepdim=True).clamp_min(1e-12) / 127
        tensors[name], tensors[name + _SCALE] = (tensor / scale).round().to(torch.int8), scale
    write_tensors(tensors, path)


def load_network(network: _Network, path: Path) -> _Network:
    try:
        stored = load_file(path)
        names = [name for name in stored if not name.endswith(_SCALE)]
        network.load_state_dict({name: stored[name] * stored.get(name + _SCALE, 1) for name in names})
    except (OSError, SafetensorError, RuntimeError) as error:
        raise Refusal(f"{path} is missing, damaged or not the size that config.json says.") from error
    return network.eval()


def save_config(config: ModelConfig, folder: Path) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(config)}, indent=2)
    (folder / "config.json").write_text(text + "\n", "utf-8")


def load_config(folder: Path) -> ModelConfig:
    try:
        stored = json.loads((folder / "config.json").read_bytes())
        version = stored["format_version"]
        if version == FORMAT_VERSION:
            motion_vae, video_vae = (
                VaeConfig(s["channels"], s["latent_channels"], tuple(s["widths"]), tuple(s["blocks"]))
                for s in (stored["motion_vae"], stored["video_vae"])
            )
            return ModelConfig(stored["text_encoder"], DitConfig(**stored["dit"]), motion_vae, video_vae)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Refusal(f"{folder} is not a model folder: it has no readable config.json.") from error
    raise Refusal(f"{folder} has format version {version}, which needs a newer EgoTwin.")


def weights_identity(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
