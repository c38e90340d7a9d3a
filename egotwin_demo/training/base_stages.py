"""Stages two and three on a CogVideoX base. The model folder gets only the tensors that are trained."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import fetch_base
from egotwin_demo.model.checkpoint import write_tensors
from egotwin_demo.model.cogvideox import (
    LORA_DOWN,
    LORA_UP,
    Tensors,
    is_motion,
    load_cogvideox,
    trained_tensors,
)
from egotwin_demo.model.device import weight_dtype
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.placement import check_device, is_heavy
from egotwin_demo.training.diffusion import joint_losses, text_to_motion_losses
from egotwin_demo.training.latent_cache import LatentCache
from egotwin_demo.training.loop import Losses, fit
from egotwin_demo.training.run import Run


def _is_lora(name: str) -> bool:
    return name.endswith((LORA_DOWN, LORA_UP))


def _add_lora(dit: Dit, rank: int, earlier: Tensors) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    ranks = {len(tensor) for name, tensor in earlier.items() if name.endswith(LORA_DOWN)}
    if ranks - {rank}:
        raise Refusal(f"This model has adapters of rank {ranks.pop()}; go on with that rank, or with none.")
    layers = [name for name, module in dit.named_modules() if is_heavy(module, name)]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=layers), dit)
    dit.load_state_dict(earlier, strict=False)


def _spread(dit: Dit, run: Run) -> None:
    """accelerate starts the processes. Its own FSDP plugin would leave CPU processes unsharded."""
    if run.accelerator.num_processes == 1:
        dit.to(run.device)
        return
    mesh = init_device_mesh(run.device.type, (run.accelerator.num_processes,))
    gathered = weight_dtype(run.device) if run.device.type == "cuda" else None
    policy = MixedPrecisionPolicy(gathered, torch.float32, cast_forward_inputs=False)
    for part in (*dit.transformer_blocks, dit):
        fully_shard(part, mesh=mesh, mp_policy=policy)


def _fit(
    run: Run, stage: str, base: Path, trains: Callable[[str], bool], losses: Callable[[Dit], Losses]
) -> None:
    stored, rank = trained_tensors(run.path("dit")), run.lora_rank
    adapters = {name: stored.pop(name) for name in list(stored) if rank and _is_lora(name)}
    frozen_as = weight_dtype(run.device) if run.device.type == "cuda" else torch.float32
    dit = load_cogvideox(base, run.config.dit, stored, frozen_as)
    if rank:
        _add_lora(dit, rank, adapters)
    for name, parameter in dit.named_parameters():
        if trains(name):
            parameter.data = parameter.data.to(torch.float32, copy=True)
        parameter.requires_grad_(trains(name))
    dit.checkpointing = True
    _spread(dit, run)
    if all(parameter.requires_grad for parameter in dit.parameters()):
        stored = {}  # any adapters are part of the weights now

    def save(trained: Tensors) -> None:
        halved = {name: tensor.bfloat16() if tensor.ndim > 1 else tensor for name, tensor in trained.items()}
        write_tensors(stored | halved, run.path("dit"))

    fit(run.accelerator, dit, lambda: losses(dit), run.budget, run.state(stage), save, pretrained=True)


def _prepared(run: Run) -> tuple[LatentCache, MotionVae]:
    assert run.config.base_model is not None
    check_device(run.config.dit, run.device)
    vae = run.frozen(MotionVae(run.config.motion_vae), "motion_vae")
    with run.accelerator.local_main_process_first():
        base = fetch_base(run.config.base_model)
    data = LatentCache(run.cache, base, run.config.dit, run.accelerator)
    data.encode_texts()
    return data, vae


def _motion_losses(dit: Dit, data: LatentCache, vae: MotionVae, batch: int) -> Losses:
    return text_to_motion_losses(
        dit, data.motions(data.draw(batch), vae), torch.arange(batch, device=data.device)
    )


def train_text_to_motion(run: Run) -> None:
    """The text branch is frozen, as in the paper."""
    data, vae = _prepared(run)
    _fit(run, "text-to-motion", data.base, is_motion, lambda dit: _motion_losses(dit, data, vae, run.batch))


def train_joint(run: Run) -> None:
    """Batches without video go on beside the clips, since guidance runs such passes."""
    data, vae = _prepared(run)
    data.encode_videos()

    def losses(dit: Dit) -> Losses:
        rows = data.draw(run.batch)
        clips = data.clips(rows)
        joint = joint_losses(dit, data.motions(rows, vae), clips, clips.windows, motion_weight=1)
        return joint | _motion_losses(dit, data, vae, 4 * run.batch)

    _fit(run, "joint", data.base, lambda name: not run.lora_rank or is_motion(name) or _is_lora(name), losses)
