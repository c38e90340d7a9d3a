"""One stage's run: its model folder, its processes and its budget."""

import shutil
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from egotwin_demo.errors import Refusal
from egotwin_demo.model.checkpoint import load_network, save_network
from egotwin_demo.model.config import ModelConfig, load_config, save_config
from egotwin_demo.model.device import best_device, has_fast_bf16
from egotwin_demo.training.loop import Budget, Losses, fit

_Network = TypeVar("_Network", bound=nn.Module)
_COPYING = ".copying"  # marks weights that a killed start left, which may be written over


@dataclass(frozen=True)
class Run:
    """`folder` is a model folder that the stages fill in or improve."""

    folder: Path
    cache: Path
    budget: Budget
    batch: int
    accelerator: Accelerator
    after_save: Callable[[], None]
    decoder_only: bool = False
    lora_rank: int | None = None

    @property
    def config(self) -> ModelConfig:
        return load_config(self.folder)

    @property
    def device(self) -> torch.device:
        return self.accelerator.device

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def state(self, stage: str) -> Path:
        return self.folder / "state" / f"{stage}.safetensors"

    def frozen(self, network: _Network, name: str) -> _Network:
        if not self.path(name).exists():
            raise Refusal(f"{self.folder} has no {name} yet; train the stage {name.replace('_', '-')} first.")
        return load_network(network, self.path(name)).to(self.device).requires_grad_(False)

    def to_train(self, network: _Network, name: str) -> _Network:
        exists = self.path(name).exists()
        return (load_network(network, self.path(name)) if exists else network).to(self.device)

    def fit(
        self,
        stage: str,
        network: nn.Module,
        name: str,
        losses: Callable[[], Losses],
        before_save: Callable[[], None] = lambda: None,
        short_sequences: bool = False,
    ) -> None:
        """Batches of `short_sequences` vary in shape, and are faster without fused attention."""

        def save(_: object) -> None:
            with torch.no_grad():
                before_save()
            save_network(network, self.path(name))
            self.after_save()

        with sdpa_kernel(SDPBackend.MATH) if short_sequences else nullcontext():
            fit(self.accelerator, network, losses, self.budget, self.state(stage), save, not short_sequences)


def start_run(
    folder: Path, start_from: Path | None, config: Callable[[], ModelConfig], seed: int
) -> Accelerator:
    """A new folder gets `config`, and the weights in `start_from`."""
    accelerator = Accelerator(
        cpu=best_device().type == "cpu",  # or several CPU processes would not find each other
        mixed_precision="bf16" if has_fast_bf16(best_device()) else "no",
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True),  # text-to-motion leaves the video out
            InitProcessGroupKwargs(timeout=timedelta(hours=24)),  # one may download or encode for long
        ],
    )
    if accelerator.is_main_process and not (folder / "config.json").exists():
        if any(folder.glob("*.safetensors")) and start_from and not (folder / _COPYING).exists():
            raise Refusal(f"{folder} holds weights but no config.json; choose a new --out.")
        new = config()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _COPYING).touch()
        for path in start_from.glob("*.safetensors") if start_from else ():
            shutil.copyfile(path, folder / path.name)
        save_config(new, folder)
        (folder / _COPYING).unlink()
    accelerator.wait_for_everyone()
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    return accelerator
