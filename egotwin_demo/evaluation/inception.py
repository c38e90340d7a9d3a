"""Inception-v3's pooled features, from its published weights. Its usual loaders need torchvision."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from safetensors.torch import load_file
from torch import Tensor

from egotwin_demo.model.pretrained import hub_file

INCEPTION = "timm/inception_v3.tv_in1k"
Maps = Float[Tensor, "batch channels rows columns"]


class Inception:
    def __init__(self, device: torch.device) -> None:
        self.weights = {
            name: tensor.to(device)
            for name, tensor in load_file(hub_file(INCEPTION, "model.safetensors")).items()
        }

    def _conv(self, x: Maps, name: str, stride: int = 1, same: bool = True) -> Maps:
        kernel = self.weights[f"{name}.conv.weight"]
        padding = [size // 2 * (same and stride == 1) for size in kernel.shape[2:]]
        norm = (
            self.weights[f"{name}.bn.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        return F.relu(F.batch_norm(F.conv2d(x, kernel, None, stride, padding), *norm, eps=1e-3))  # type: ignore[arg-type, misc]

    def _branch(self, x: Maps, block: str, branch: str, stride: int) -> Maps:
        """Numbered layers run in a row, and lettered ones with one number side by side."""
        layers = sorted(
            {name.split(".")[1] for name in self.weights if name.startswith(f"{block}.{branch}_")}
        )
        numbers = sorted({layer.rstrip("ab") for layer in layers}) or [branch]
        for number in numbers:
            beside = [layer for layer in layers if layer.startswith(number)] or [branch]
            x = torch.cat(
                [
                    self._conv(x, f"{block}.{layer}", stride if number == numbers[-1] else 1)
                    for layer in beside
                ],
                dim=1,
            )
        return x

    def __call__(self, pictures: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch 2048"]:
        """Colours from 0 to 1."""
        x = F.interpolate(2 * pictures - 1, (299, 299), mode="bilinear").contiguous(
            memory_format=torch.channels_last
        )
        x = self._conv(
            self._conv(self._conv(x, "Conv2d_1a_3x3", 2), "Conv2d_2a_3x3", same=False), "Conv2d_2b_3x3"
        )
        x = self._conv(self._conv(F.max_pool2d(x, 3, 2), "Conv2d_3b_1x1"), "Conv2d_4a_3x3", same=False)
        x = F.max_pool2d(x, 3, 2)
        for blocks, branches in (
            ("5b 5c 5d", "1x1 5x5 3x3dbl"),
            ("6a", "3x3 3x3dbl"),
            ("6b 6c 6d 6e", "1x1 7x7 7x7dbl"),
            ("7a", "3x3 7x7x3"),
            ("7b 7c", "1x1 3x3 3x3dbl"),
        ):
            for block in (f"Mixed_{name}" for name in blocks.split()):
                halves = block.endswith("a")
                pooled = (
                    F.max_pool2d(x, 3, 2)
                    if halves
                    else self._conv(F.avg_pool2d(x, 3, 1, 1), f"{block}.branch_pool")
                )
                x = torch.cat(
                    [
                        *(self._branch(x, block, f"branch{name}", 1 + halves) for name in branches.split()),
                        pooled,
                    ],
                    dim=1,
                )
        return x.float().mean((2, 3))
