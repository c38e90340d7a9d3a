"""Fits a large model to the card: what stays on it, and what is streamed from main memory."""

import importlib.util
import logging
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from egotwin_demo.errors import Refusal
from egotwin_demo.model.blocks import Branch
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.dit import Dit

# Free memory that each plan needs at the paper's size. The DiT is 11.9 GB, T5 9.5, and the VAE's
# decoding 12 whole or 4.5 in tiles.
_GB_FOR_DIT, _GB_FOR_WHOLE_FRAMES, _GB_FOR_T5 = 18, 30, 40
_GB_TO_DECODE = 12  # which grows with the frame's area
_MOST_WIDTH_OFF_GPU = 1024


class Plan(NamedTuple):
    dit_streamed: bool = False
    vae_tiled: bool = False
    text_streamed: bool = False


def plan_for(free_gb: float, aspect: float = 1) -> Plan:
    """`aspect` is the frame's width over its height."""
    spare_gb = free_gb - _GB_TO_DECODE * (aspect - 1)
    return Plan(free_gb < _GB_FOR_DIT, spare_gb < _GB_FOR_WHOLE_FRAMES, spare_gb < _GB_FOR_T5)


def free_gb(device: torch.device) -> float:
    """Within any cap that this process has set itself."""
    if device.type != "cuda":
        return float("inf")
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info(device)
    allowed = total * torch.cuda.get_per_process_memory_fraction() - torch.cuda.memory_reserved(device)
    return min(free, allowed) / 1e9


def check_device(config: DitConfig, device: torch.device) -> None:
    if device.type != "cuda" and config.width > _MOST_WIDTH_OFF_GPU:
        raise Refusal("This model needs a CUDA GPU, and none was found; on a CPU one take would need days.")


def placed[Network: nn.Module](network: Network, device: torch.device, streamed: bool) -> Network:
    """If `streamed`, each block of its `ModuleList`s is on the device only while it runs."""
    if not streamed:
        return network.to(device)
    from diffusers.hooks import apply_group_offloading

    # With `low_cpu_mem_usage` it keeps the weights in main memory, and copies none back from the card.
    apply_group_offloading(network, device, num_blocks_per_group=1, low_cpu_mem_usage=True)
    return network


def can_compile(device: torch.device) -> bool:
    """Triton's launchers and the CPU's kernels are both built as Python extensions."""
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return False
    if device.type == "cuda":
        return bool(importlib.util.find_spec("triton") and shutil.which("gcc"))
    return bool(shutil.which("g++"))


def _compiled_or_eager(function: Callable[..., Any], failures: list[str]) -> Callable[..., Any]:
    """Compiles at the first call. After one failure, every function that shares `failures` runs eagerly."""
    compiled = torch.compile(function, dynamic=False)

    def run(*args: Any) -> Any:
        if not failures:
            try:
                return compiled(*args)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # the compiler, the linker and Triton each raise their own kinds
                failures.append(type(error).__name__)
                logging.getLogger(__name__).warning("Compiling failed (%s); running eagerly.", *failures)
        return function(*args)

    return run


def compile_blocks(dit: Dit) -> None:
    """All but attention, which is fused already. The layers share the graphs, so it takes seconds."""
    torch._dynamo.config.recompile_limit = 64  # one for each batch size and set of streams
    failures: list[str] = []
    for branch in dit.modules():
        if isinstance(branch, Branch):
            for name in ("before_attention", "after_attention"):
                setattr(branch, name, _compiled_or_eager(getattr(branch, name), failures))


def has_fp8(device: torch.device) -> bool:
    capable = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 9)
    return capable and importlib.util.find_spec("torchao") is not None


def is_heavy(module: nn.Module, name: str) -> bool:
    """The matrices that every video token passes through."""
    return isinstance(module, nn.Linear) and (".attn1." in name or ".ff." in name) and "motion" not in name


def to_fp8(dit: Dit) -> None:
    from torchao.quantization import Float8DynamicActivationFloat8WeightConfig, PerRow, quantize_

    for name, module in dit.named_modules():
        if is_heavy(module, name):
            module.bfloat16()  # its bias too, as the FP8 kernel needs
    quantize_(dit, Float8DynamicActivationFloat8WeightConfig(granularity=PerRow()), is_heavy)


def ready_to_sample(dit: Dit, device: torch.device, plan: Plan, fp8: bool) -> Dit:
    dit = placed(dit, device, plan.dit_streamed)
    if device.type == "cuda" and not plan.dit_streamed:
        if fp8 and has_fp8(device):
            to_fp8(dit)
        if can_compile(device):
            compile_blocks(dit)
    return dit
