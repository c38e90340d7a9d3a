"""The stage model's losses: it predicts the clean sample."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.model.dit import PURE_NOISE
from egotwin_demo.sampling.schedule import CLEAN, add_noise
from egotwin_demo.stage.network import TEXT_TOKENS, Direction, StageNetwork, Trio
from egotwin_demo.stage.representation import CARRIED_TOKENS, PLACEMENT_SCALES, PLACEMENT_WIDTH, SIDE_CHANNEL
from egotwin_demo.training.diffusion import MotionSet, blurred_text, chance, draw_rows
from egotwin_demo.training.loop import Losses


class PairSet(NamedTuple):
    characters: Float[Tensor, "pairs 2 tokens character"]
    cameras: Float[Tensor, "pairs cameras tokens 12"]
    texts: Float[Tensor, "pairs captions text_tokens text_width"]  # A's, B's, then each camera's


def _times(rows: Tensor) -> Int[Tensor, " batch"]:
    """What happens is settled at high noise, so more draws go there."""
    t = torch.randint_like(rows, PURE_NOISE + 1)
    return torch.where(chance(0.5, rows), torch.maximum(t, torch.randint_like(t, PURE_NOISE + 1)), t)


def _noised(clean: Tensor, t: Int[Tensor, "batch tokens"]) -> Tensor:
    flat = clean.flatten(0, 1)
    return add_noise(flat, torch.randn_like(flat), t.flatten())[0].view_as(clean)


def _error(predicted: Tensor, clean: Tensor, t: Int[Tensor, "batch tokens"]) -> Tensor:
    """With the change from token to token, so that paths come out smooth."""
    error = (predicted - clean) * (t != CLEAN)[..., None]
    return error.square().mean() + error.diff(dim=1).square().mean()


def character_losses(network: StageNetwork, data: MotionSet, batch: int) -> Losses:
    """Pretraining on single windows, whose placement is the head's own path."""
    rows = draw_rows(batch, data.latents)
    sparse = data.features[rows, ::TIME_COMPRESSION].float()
    x_axis = sparse[..., PARTS["head_rotation"]][..., :3]
    heading = F.normalize(torch.stack([x_axis[..., 0], -x_axis[..., 2]], dim=-1), dim=-1)
    placement = torch.cat([sparse[..., PARTS["head_position"]][..., ::2], heading], dim=-1)
    clean = torch.cat([data.latents[rows], placement * placement.new_tensor(PLACEMENT_SCALES)], dim=-1)
    t = _times(rows)[:, None].expand(clean.shape[:2])
    text = blurred_text(data.texts[rows, -1, :TEXT_TOKENS])
    return {"character": _error(network.alone(_noised(clean, t), t, text), clean, t)}


def stage_losses(network: StageNetwork, data: PairSet, batch: int) -> Losses:
    rows = draw_rows(batch, data.characters)
    picked = torch.randint_like(rows, data.cameras.shape[1])
    clean = Trio(data.characters[rows, 0], data.characters[rows, 1], data.cameras[rows, picked])
    t = _times(rows)[:, None, None].repeat(1, 3, clean.a.shape[1])
    if network.variant != "no separation":  # that has one clock for all
        t[:, :2].masked_fill_(chance(0.12, rows)[:, None, None], CLEAN)
        t[:, :2, :CARRIED_TOKENS].masked_fill_(chance(0.25, rows)[:, None, None], CLEAN)
    cast = blurred_text(data.texts[rows, :2].flatten(1, 2)).unflatten(1, (2, -1))
    texts = torch.cat([cast, blurred_text(data.texts[rows, 2 + picked], 0.18)[:, None]], dim=1)
    side = clean.camera[:, 0, SIDE_CHANNEL].sign() * chance(0.6, rows)
    noisy = Trio(*(_noised(part, t[:, entity]) for entity, part in enumerate(clean)))
    predicted = network(noisy, t, Direction(texts, side))

    def characters(channels: slice) -> Tensor:
        return sum(
            _error(predicted[n][..., channels], clean[n][..., channels], t[:, n]) for n in range(2)
        ) / torch.tensor(2)

    gaps = [(trio.a - trio.b)[..., -PLACEMENT_WIDTH:-2] for trio in (predicted, clean)]
    return {
        "poses": characters(slice(-PLACEMENT_WIDTH)),
        "placement": 0.3 * characters(slice(-PLACEMENT_WIDTH, None))
        + 0.15 * _error(gaps[0], gaps[1], t[:, 0]),
        "camera": 0.5 * _error(predicted.camera, clean.camera, t[:, 2]),
    }
