"""One safetensors file for each network of a model folder."""

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from egotwin_demo.errors import Refusal

_SCALE = ".int8_scale"


def write_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """A kill leaves the old file or the new one, never a part."""
    partial = path.with_suffix(".partial")
    save_file({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, partial, metadata)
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


def load_network[Network: nn.Module](network: Network, path: Path) -> Network:
    try:
        stored = load_file(path)
        names = [name for name in stored if not name.endswith(_SCALE)]
        network.load_state_dict({name: stored[name] * stored.get(name + _SCALE, 1) for name in names})
    except (OSError, SafetensorError, RuntimeError) as error:
        raise Refusal(f"{path} is missing, damaged or not the size that config.json says.") from error
    return network.eval()


def weights_identity(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
