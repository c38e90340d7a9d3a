"""The diffusion losses of stages two and three, with the conditions that they drop and reveal."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor

from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES
from egotwin_demo.model.constraints import constraint_tokens
from egotwin_demo.model.dit import NOISIEST_DRAFTED, PURE_NOISE, Dit, Noisy
from egotwin_demo.model.motion_vae import Features, MotionLatents, MotionVae
from egotwin_demo.model.video_vae import VideoLatents, first_frame_only
from egotwin_demo.sampling.schedule import CLEAN, add_noise
from egotwin_demo.training.loop import Losses

TEXT_DROP = 0.1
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


def _known_mask(data: MotionSet, rows: Rows) -> Bool[Tensor, "batch poses 5"]:
    pose = torch.arange(WINDOW_POSES, device=rows.device)
    length = data.poses[rows, None]

    def sometimes(probability: float) -> Bool[Tensor, "batch 1"]:
        return chance(probability, rows)[:, None]

    carried = data.carried[rows, None] & sometimes(0.85) | sometimes(0.04)
    opening = (pose == 0) & sometimes(0.93) | (pose < CARRIED_POSES) & carried
    whole = opening | (pose == (torch.rand_like(length.float()) * length).long()) & sometimes(0.04)
    tracked = sometimes(0.07)
    goal = (pose == length - 1) & sometimes(0.08)
    path = whole | tracked | goal | sometimes(0.1) | data.blocked[rows, None]
    height = whole | tracked | goal & sometimes(0.5)  # a seat is a place with a head height
    acting = pose < length
    return torch.stack([path, height, whole | tracked, whole, acting], dim=-1) & acting[..., None]


def _timesteps(rows: Rows, noisy_share: float, clean_share: float) -> Int[Tensor, " batch"]:
    t = torch.randint_like(rows, PURE_NOISE + 1)
    return t.masked_fill(chance(noisy_share, rows), PURE_NOISE).masked_fill(chance(clean_share, rows), CLEAN)


def _noisy_motion(data: MotionSet, rows: Rows, t: Int[Tensor, " batch"]) -> tuple[Noisy, MotionLatents]:
    clean = data.latents[rows]
    latents, v = add_noise(clean, torch.randn_like(clean), t)
    known = constraint_tokens(data.vae, data.features[rows].float(), _known_mask(data, rows))
    return Noisy(latents, t, known), v


def _error(predicted: Tensor, v: Tensor, t: Int[Tensor, " batch"]) -> Float[Tensor, ""]:
    """A modality that is given clean has nothing to predict."""
    return (F.mse_loss(predicted, v, reduction="none").flatten(1).mean(1) * (t != CLEAN)).mean()


def text_to_motion_losses(dit: Dit, data: MotionSet, rows: Rows) -> Losses:
    # What the body does is settled at high noise, so half of the draws go there.
    t = _timesteps(rows, 0.02, 0)
    t = torch.where(chance(0.5, rows), torch.maximum(t, torch.randint_like(t, PURE_NOISE)), t)
    motion, v = _noisy_motion(data, rows, t)
    return {"motion": _error(dit(_text(data, rows), None, motion)[1], v, t)}


def joint_losses(dit: Dit, data: MotionSet, clips: ClipSet, picked: Rows, motion_weight: float) -> Losses:
    rows = clips.windows[picked]
    t_video, t_motion = _timesteps(rows, 0.1, 0.03), _timesteps(rows, 0.15, 0.1)
    # With the anchor motion leads, so video is mostly denoised beside a nearly clean motion.
    leading = chance(0.5, rows) & (t_motion != PURE_NOISE)
    if dit.config.anchor:
        t_motion = torch.where(leading, t_motion // 3, t_motion)
    if dit.config.shared_timestep:
        t_video = t_motion = _timesteps(rows, 0.02, 0)
    motion, v_motion = _noisy_motion(data, rows, t_motion)

    clean, draft = clips.video[picked].float(), clips.condition[picked].float()
    latents, v_video = add_noise(clean, torch.randn_like(clean), t_video)
    blank = ((t_motion > NOISIEST_DRAFTED) | chance(0.05, rows)).view(-1, 1, 1, 1, 1)
    draft = torch.where(blank, first_frame_only(draft), draft)
    video, moving = dit(_text(data, rows), Noisy(latents, t_video, draft), motion)
    return {
        "video": _error(video, v_video, t_video),
        "motion_with_video": motion_weight * _error(moving, v_motion, t_motion),
    }
