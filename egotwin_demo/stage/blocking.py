"""Characters to tokens and back, and their places on the stage."""

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy import ndimage
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, follow_feet
from egotwin_demo.body.ground import FLAT, metres_along
from egotwin_demo.body.head_centric import from_features, start_frame, to_features
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.body.tremor import without_tremor
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.stage.representation import PLACEMENT_WIDTH, Cast, from_placement_tokens, placement_tokens

Contacts = Bool[Array, "poses 4"]
_NEAREST_M = 0.3


@torch.no_grad()
def character_tokens(vae: MotionVae, motion: Motion) -> Float[Tensor, "tokens character"]:
    features = vae.feature_mean.new_tensor(to_features(motion, detect_contacts(motion)))
    return torch.cat([vae.encode(features[None])[0], features.new_tensor(placement_tokens(motion))], dim=-1)


@torch.no_grad()
def character_of(vae: MotionVae, tokens: Float[Tensor, "tokens character"]) -> tuple[Motion, Contacts]:
    """The body decodes in its own frame. It is put where its placement says, and kept near that path."""
    motion, contacts = from_features(vae.decode(tokens[None, :, :-PLACEMENT_WIDTH])[0].cpu().double().numpy())
    motion = follow_feet(without_tremor(motion), contacts)
    places, headings = from_placement_tokens(tokens[:, -PLACEMENT_WIDTH:].cpu().double().numpy())
    heads = motion[::TIME_COMPRESSION].Ts_world_head
    own = heads[:, :3, 3] * FLAT
    agreement = (places - places.mean(0)).T @ (own - own.mean(0)) + 0.2 * rot.about(
        "y", headings - rot.heading(heads[:, :3, :3])
    ).sum(0)
    motion = motion.transformed(rot.rigid(rot.about("y", rot.heading(agreement)), np.zeros(3)))
    missed = places - motion.positions[::TIME_COMPRESSION, HEAD] * FLAT
    # Only while it walks can a body be moved without sliding, so the smoothing is over distance.
    walked = metres_along(ndimage.gaussian_filter1d(motion.pelvis, 4, axis=0, mode="nearest") * FLAT)
    weights = np.exp(-0.5 * ((walked[:, None] - walked[::TIME_COMPRESSION]) / 0.6) ** 2)
    return motion.shifted(weights @ missed / weights.sum(1, keepdims=True)), contacts


def kept_apart(cast: Cast) -> Cast:
    """Bodies that would pass through each other both give way, and the first pose stays."""
    a, b = cast
    for _ in range(6):
        gaps = (b.pelvis - a.pelvis) * FLAT
        lengths = np.linalg.norm(gaps, axis=1)
        if lengths[1:].min() > 0.9 * _NEAREST_M:
            break
        closest = 1 + int(lengths[1:].argmin())
        passing = gaps[min(closest + 4, len(gaps) - 1)] - gaps[max(closest - 4, 0)]
        # Those who cross step aside; those who only come too close step back.
        aside = (
            np.cross(rot.unit(passing), [0, 1, 0])
            if np.linalg.norm(passing) > 0.3
            else rot.unit(gaps[closest] + [1e-6, 0, 0])
        )
        aside *= 1 if aside @ gaps[closest] >= 0 else -1
        near = np.exp(-0.5 * ((np.arange(len(gaps)) - closest) / 14) ** 2) * rot.ease(
            np.arange(len(gaps)) / min(closest, 8)
        )
        push = np.outer(near, aside) * (_NEAREST_M - lengths[closest]) / 2
        a, b = a.shifted(-push), b.shifted(push)
    return a, b


def face_to_face(cast: Cast) -> Cast:
    """For two that were made apart: B is turned to meet A, as near as their paths allow."""
    own_a, own_b = (motion.transformed(np.linalg.inv(start_frame(motion))) for motion in cast)
    turned = own_b.transformed(rot.rigid(rot.about("y", np.pi), np.zeros(3)))
    metres = max(1.2, 0.95 - (turned.pelvis - own_a.pelvis)[:, 2].min())
    return cast[0], turned.shifted(np.array([[0, 0, metres]])).transformed(start_frame(cast[0]))
