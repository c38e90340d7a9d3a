"""Where the networks run, and at what precision."""

import torch


def best_device() -> torch.device:
    if torch.cuda.is_available():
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
