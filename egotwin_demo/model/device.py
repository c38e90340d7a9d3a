"""Where the networks run, and at what precision."""

import re

import torch


def has_kernels_for_card() -> bool:
    """A CUDA build finds a card that is too old or too new for it, and then fails at the first operation."""
    major, minor = torch.cuda.get_device_capability()
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(  # ROCm names its builds otherwise
        (int(their_major), int(their_minor)) <= (major, minor)
        and (kind == "compute" or int(their_major) == major)
        for kind, their_major, their_minor in builds
    )


def best_device() -> torch.device:
    if torch.cuda.is_available() and has_kernels_for_card():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def weight_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_fast_bf16(device) else torch.float32


def fast_precision(device: torch.device) -> torch.autocast:
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=has_fast_bf16(device))
