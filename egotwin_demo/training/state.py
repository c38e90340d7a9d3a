"""A run's state in one safetensors file, whatever number of processes its tensors are sharded over."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.optim import Optimizer

from egotwin_demo.errors import Refusal
from egotwin_demo.model.checkpoint import write_tensors
from egotwin_demo.model.constraints import with_wrist_channels


def _changing(network: nn.Module) -> dict[str, Tensor]:
    frozen = {name for name, parameter in network.named_parameters() if not parameter.requires_grad}
    return {name: tensor for name, tensor in network.state_dict().items() if name not in frozen}


def _laid_out_as(like: Tensor, whole: Tensor) -> Tensor:
    if isinstance(like, DTensor) and whole.ndim:
        return distribute_tensor(whole, like.device_mesh, like.placements, src_data_rank=None).clone()
    return whole.to(like.device, copy=True)


def store_state(
    network: nn.Module, optimizers: list[Optimizer], step: int, seconds: float, path: Path, writes: bool
) -> dict[str, Tensor]:
    """Every process calls it. The one that `writes` gets back the network's trained tensors, whole."""
    tensors = {f"network/{name}": tensor for name, tensor in _changing(network).items()}
    for index, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{parameter}/{name}": value for name, value in state.items()}
    whole = {}
    for name, tensor in tensors.items():
        tensor = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
        if writes:
            whole[name] = tensor.cpu()
    if writes:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(whole | {"progress": torch.tensor([step, seconds], dtype=torch.float64)}, path)
    return {name.removeprefix("network/"): t for name, t in whole.items() if name.startswith("network/")}


@torch.no_grad()
def restore_state(network: nn.Module, optimizers: list[Optimizer], path: Path) -> tuple[int, float]:
    """Returns the step, and the seconds spent."""
    try:
        tensors = {name: with_wrist_channels(tensor) for name, tensor in load_file(path).items()}
        for name, tensor in _changing(network).items():
            tensor.copy_(_laid_out_as(tensor, tensors[f"network/{name}"]))
        for key, value in tensors.items():
            if key[0].isdigit():
                index, number, name = key.split("/")
                optimizer = optimizers[int(index)]
                parameter = optimizer.param_groups[0]["params"][int(number)]
                if value.ndim and value.shape != parameter.shape:
                    raise KeyError(key)
                optimizer.state[parameter][name] = _laid_out_as(parameter, value)
        step, seconds = tensors["progress"].tolist()
    except (LookupError, SafetensorError) as error:
        raise Refusal(
            f"{path} is damaged, or of a run with other options; repeat those, or use a new --out."
        ) from error
    return int(step), seconds
