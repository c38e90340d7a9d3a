"""Muon (orthogonalised momentum) for weight matrices.

torch.optim.Muon takes neither convolutions nor a learning rate held on the device, which a CUDA
graph needs. Matrices of one shape are also processed together here.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.model.device import weight_dtype


def _orthogonalised(x: Float[Tensor, "n rows columns"]) -> Float[Tensor, "n rows columns"]:
    if x.shape[1] > x.shape[2]:
        return _orthogonalised(x.mT).mT
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(weight_dtype(x.device))
    for _ in range(5):  # quintic Newton-Schulz
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: Tensor, weight_decay: float):
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
        for matrices in by_shape.values():
            gradients = [matrix.grad for matrix in matrices]
            momenta = [self.state[matrix]["momentum"] for matrix in matrices]
            torch._foreach_lerp_(momenta, gradients, 0.05)
            nesterov = torch.stack(gradients).lerp(torch.stack(momenta), 0.95)
            update = _orthogonalised(nesterov.flatten(2))
            # Sized like AdamW's update, so that one learning rate serves both.
            update = update.reshape(nesterov.shape) * (0.2 * max(update.shape[1:]) ** 0.5)
            update = (update + group["weight_decay"] * torch.stack(matrices)) * group["lr"]
            torch._foreach_sub_(matrices, list(update.unbind()))
