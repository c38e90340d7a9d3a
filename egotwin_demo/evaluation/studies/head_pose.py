"""The paper's GRU experiment: how well the head's pose can be regressed from each representation.

Run as `egotwin eval --only head-pose --cache CACHE`.
"""

import numpy as np
import torch
from torch import nn

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.model.config import ModelConfig
from egotwin_demo.training.datasets import read_features

STEPS = 1500


def head_poses(features: torch.Tensor) -> torch.Tensor:
    return torch.cat([features[..., PARTS["head_position"]], features[..., PARTS["head_rotation"]]], dim=-1)


def errors(predicted: torch.Tensor, true: torch.Tensor) -> dict:
    a, b = (rot.from_6d(poses[..., 3:].double().numpy()) for poses in (predicted, true))
    return {
        "TransErr, m": mean_of((predicted - true)[..., :3].norm(dim=-1).mean(1).numpy()),
        "RotErr, rad": mean_of(np.linalg.norm(rot.to_rotvec(a.mT @ b), axis=-1).mean(1)),
    }


def regressed(
    inputs: torch.Tensor, targets: torch.Tensor, held_out: torch.Tensor, steps: int
) -> torch.Tensor:
    torch.manual_seed(0)
    mean, std = inputs[:2000].mean((0, 1)), inputs[:2000].std((0, 1)).clamp_min(0.02)
    gru, head = nn.GRU(inputs.shape[-1], 128, batch_first=True), nn.Linear(128, targets.shape[-1])
    parameters = [*gru.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(parameters)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (32,))
        optimizer.zero_grad()
        nn.functional.mse_loss(head(gru((inputs[rows] - mean) / std)[0]), targets[rows]).backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
    return head(gru((held_out - mean) / std)[0]).detach()


def run(options: EvalOptions) -> None:
    def splits(root_centric: bool) -> list[torch.Tensor]:
        config, cpu = ModelConfig(root_centric=root_centric), torch.device("cpu")
        return [
            read_features(options.cache / folder, config, cpu).float()
            for folder in ("windows", "held_out/windows")
        ]

    targets, true = map(head_poses, splits(False))
    table = Table(f"Head pose regressed by a GRU, on {len(true)} held-out windows", [])
    table.rows["the true pose"] = errors(true, true)
    table.rows["control: the mean pose"] = errors(targets.mean(0).expand_as(true), true)
    for name, root_centric in (("from root-centric features", True), ("from head-centric features", False)):
        inputs, held_out = splits(root_centric)
        table.rows[name] = errors(regressed(inputs, targets, held_out, STEPS), true)
    print(table)
