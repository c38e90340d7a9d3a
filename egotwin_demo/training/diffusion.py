"""The diffusion losses of stages two and three, with the conditions that they drop and reveal."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor

from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.model.constraints import Mask, constraint_tokens
from egotwin_demo.model.dit import NOISIEST_DRAFTED, PURE_NOISE, Dit, Noisy
from egotwin_demo.model.kinematics import EndEffectors, end_effectors
from egotwin_demo.model.motion_vae import Features, MotionLatents, MotionVae
from egotwin_demo.model.video_vae import VideoLatents, first_frame_only
from egotwin_demo.sampling.schedule import CLEAN, add_noise, clean_from
from egotwin_demo.training.constraint_loss import constraint_miss
from egotwin_demo.training.constraint_masks import as_planned, random_mask
from egotwin_demo.training.loop import Losses

TEXT_DROP = 0.1
_CONSTRAINT_WEIGHT = 1.0  # for a metre
Rows = Int[Tensor, " batch"]
Texts = Float[Tensor, "batch tokens width"]


@dataclass(frozen=True)
class MotionSet:
    vae: MotionVae
    features: Features
    latents: MotionLatents
    poses: Int[Tensor, " windows"]
    blocked: Bool[Tensor, " windows"]
    carried: Bool[Tensor, " windows"]
    texts: Float[Tensor, "windows captions tokens width"]
    no_text: Texts | None = None  # a base model's; ours is all zeros
    constrained: Mask | None = None  # what each window is always shown with
    head_centric: bool = True


@dataclass(frozen=True)
class ClipSet:
    windows: Int[Tensor, " clips"]
    video: VideoLatents
    condition: VideoLatents


def draw_rows(count: int, among: Tensor) -> Rows:
    return torch.randint(len(among), (count,), device=among.device)


def chance(probability: float, like: Tensor) -> Bool[Tensor, " batch"]:
    return torch.rand(len(like), device=like.device) < probability


def blurred_text(text: Texts, drop: float = TEXT_DROP) -> Texts:
    """Noise stands in for the wordings that the captions lack."""
    text = text.float()
    noise = torch.randn_like(text) * torch.rand_like(text[:, :1, :1]) * 0.7
    return (text + noise * (text != 0)) * ~chance(drop, text)[:, None, None]


def _text(data: MotionSet, rows: Rows) -> Texts:
    text = data.texts[rows, torch.randint_like(rows, data.texts.shape[1])]
    if data.no_text is None:
        return blurred_text(text)
    return torch.where(chance(TEXT_DROP, rows)[:, None, None], data.no_text, text).float()


def _timesteps(rows: Rows, noisy_share: float, clean_share: float) -> Int[Tensor, " batch"]:
    t = torch.randint_like(rows, PURE_NOISE + 1)
    return t.masked_fill(chance(noisy_share, rows), PURE_NOISE).masked_fill(chance(clean_share, rows), CLEAN)


class _Example(NamedTuple):
    """A noisy motion with its constraints, and what it is scored against."""

    noisy: Noisy
    v: MotionLatents
    mask: Mask
    true: EndEffectors


def _noisy_motion(data: MotionSet, rows: Rows, t: Int[Tensor, " batch"]) -> _Example:
    clean, features = data.latents[rows], data.features[rows].float()
    latents, v = add_noise(clean, torch.randn_like(clean), t)
    planned = None if data.constrained is None else data.constrained[rows]
    mask, true = (
        random_mask(data.poses[rows], data.carried[rows], data.blocked[rows], planned),
        end_effectors(features),
    )
    if not data.head_centric:  # only head-centric features say where the head and the wrists are
        mask[..., ConstraintKind.LEFT_WRIST :] = False
        return _Example(Noisy(latents, t, constraint_tokens(data.vae, features, mask)), v, mask & False, true)
    tokens = constraint_tokens(data.vae, as_planned(features, mask), mask, true.wrists)
    return _Example(Noisy(latents, t, tokens), v, mask, true)


def _constraint_loss(vae: MotionVae, example: _Example, v: MotionLatents) -> Float[Tensor, ""]:
    """The latents' error hardly notices a hand that is 10 cm off, so the estimate is decoded and measured."""
    clean = clean_from(example.noisy.latents, v, example.noisy.t)
    return (
        _CONSTRAINT_WEIGHT
        * constraint_miss(end_effectors(vae.decode(clean)), example.true, example.mask).mean()
    )


def _error(predicted: Tensor, v: Tensor, t: Int[Tensor, " batch"]) -> Float[Tensor, ""]:
    """A modality that is given clean has nothing to predict."""
    return (F.mse_loss(predicted, v, reduction="none").flatten(1).mean(1) * (t != CLEAN)).mean()


def text_to_motion_losses(dit: Dit, data: MotionSet, rows: Rows) -> Losses:
    # What the body does is settled at high noise, so half of the draws go there.
    t = _timesteps(rows, 0.02, 0)
    t = torch.where(chance(0.5, rows), torch.maximum(t, torch.randint_like(t, PURE_NOISE)), t)
    example = _noisy_motion(data, rows, t)
    v = dit(_text(data, rows), None, example.noisy)[1]
    return {"motion": _error(v, example.v, t), "constraints": _constraint_loss(data.vae, example, v)}


def joint_losses(dit: Dit, data: MotionSet, clips: ClipSet, picked: Rows, motion_weight: float) -> Losses:
    rows = clips.windows[picked]
    t_video, t_motion = _timesteps(rows, 0.1, 0.03), _timesteps(rows, 0.15, 0.1)
    # With the anchor motion leads, so video is mostly denoised beside a nearly clean motion.
    leading = chance(0.5, rows) & (t_motion != PURE_NOISE)
    if dit.config.anchor:
        t_motion = torch.where(leading, t_motion // 3, t_motion)
    if dit.config.shared_timestep:
        t_video = t_motion = _timesteps(rows, 0.02, 0)
    motion, v_motion, *_ = _noisy_motion(data, rows, t_motion)

    clean, draft = clips.video[picked].float(), clips.condition[picked].float()
    latents, v_video = add_noise(clean, torch.randn_like(clean), t_video)
    blank = ((t_motion > NOISIEST_DRAFTED) | chance(0.05, rows)).view(-1, 1, 1, 1, 1)
    draft = torch.where(blank, first_frame_only(draft), draft)
    video, moving = dit(_text(data, rows), Noisy(latents, t_video, draft), motion)
    return {
        "video": _error(video, v_video, t_video),
        "motion_with_video": motion_weight * _error(moving, v_motion, t_motion),
    }
