"""The training loop that every stage shares: a time budget, progress, samples and resuming."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from jaxtyping import Float
from torch import Tensor, nn
from tqdm import tqdm

from egotwin_demo.training.muon import Muon
from egotwin_demo.training.state import restore_state, store_state

Losses = dict[str, Float[Tensor, ""]]
_WARM_UP_STEPS = 100
_STEPS_BETWEEN_LOOKS = 10


@dataclass(frozen=True)
class Budget:
    minutes: float
    learning_rate: float
    save_every_seconds: float
    steps: int | None = None  # in place of the minutes, for runs that are to be compared

    def share_spent(self, step: int, seconds: float) -> float:
        return step / self.steps if self.steps else seconds / (60 * self.minutes)


class _Objective(nn.Module):
    """Puts the loss inside a forward pass, where accelerate adds precision and gradient syncing."""

    def __init__(self, network: nn.Module, losses: Callable[[], Losses]):
        super().__init__()
        self.network, self.losses = network, losses

    def forward(self) -> Losses:
        return self.losses()


def fit(
    accelerator: Accelerator,
    network: nn.Module,
    losses: Callable[[], Losses],
    budget: Budget,
    state_file: Path,
    on_save: Callable[[dict[str, Tensor]], None],
    replayable: bool = False,
    pretrained: bool = False,
) -> None:
    """`losses` draws its own batch. If `replayable`, it keeps one shape and works on the device alone.

    A `pretrained` network is already on its devices, and is tuned with AdamW alone, as it was trained.
    """
    device = accelerator.device
    rate = torch.tensor(budget.learning_rate, device=device)
    named = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    hidden = {name for name, p in named if _is_hidden_matrix(name, p) and not pretrained}
    optimizers: list[torch.optim.Optimizer] = [
        *([Muon([p for name, p in named if name in hidden], rate, weight_decay=0.03)] if hidden else []),
        torch.optim.AdamW(
            [p for name, p in named if name not in hidden],
            rate,
            betas=(0.9, 0.98),
            weight_decay=0.0,
            fused=True,
            capturable=device.type == "cuda" and not pretrained,
        ),
    ]
    step, seconds = restore_state(network, optimizers, state_file) if state_file.exists() else (0, 0.0)
    torch.manual_seed(torch.initial_seed() + 1000 * step + accelerator.process_index)
    network.train()
    objective = (
        accelerator.autocast()(losses) if pretrained else accelerator.prepare(_Objective(network, losses))
    )

    def update() -> Losses:
        network.zero_grad()
        values = objective()
        accelerator.backward(sum(values.values()))
        accelerator.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
        return {name: value.detach() for name, value in values.items()}

    if replayable and device.type == "cuda" and accelerator.num_processes == 1:
        rate.zero_()
        update = _as_cuda_graph(update)
    started, saved = time.monotonic() - seconds, seconds
    main = accelerator.is_main_process
    with tqdm(
        desc=state_file.stem, total=100, unit="%", disable=not main, mininterval=10, unit_scale=True
    ) as bar:
        while (spent := budget.share_spent(step, seconds)) < 1:
            means: Losses = {}
            count = min(_STEPS_BETWEEN_LOOKS, budget.steps - step) if budget.steps else _STEPS_BETWEEN_LOOKS
            for _ in range(count):
                step += 1
                decay = min(1, (1 - spent) / 0.6 + 0.01)
                rate.fill_(budget.learning_rate * min(1, step / _WARM_UP_STEPS) * decay)
                for name, value in update().items():
                    means[name] = means.get(name, 0) + value / count
            bar.set_postfix({"step": str(step)} | {k: f"{v:.4f}" for k, v in means.items()}, refresh=False)
            elapsed = torch.tensor(time.monotonic() - started, device=device)
            seconds = float(accelerator.reduce(elapsed, "mean"))  # all processes stop together
            spent = min(budget.share_spent(step, seconds), 1)
            bar.update(round(100 * spent, 1) - bar.n)
            if seconds - saved > budget.save_every_seconds or spent == 1:
                saved = seconds
                trained = store_state(network, optimizers, step, seconds, state_file, main)
                if main:
                    on_save(trained)
    network.eval()


def _is_hidden_matrix(name: str, parameter: Tensor) -> bool:
    large = parameter.ndim >= 2 and min(len(parameter), parameter[0].numel()) >= 32
    return large and not any(part in name for part in ("norm", "embed", "proj_out"))


def _as_cuda_graph(update: Callable[[], Losses]) -> Callable[[], Losses]:
    """Networks this small spend most of an eager step launching kernels."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            update()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values = update()

    def replay() -> Losses:
        graph.replay()
        return values

    return replay
