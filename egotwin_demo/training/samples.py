"""A contact sheet of what the weights in a model folder do now, on held-out data."""

from pathlib import Path

import cv2
import imageio.v3 as iio
import numpy as np
import torch

from egotwin_demo.arrays import Array
from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.model.config import Scales, load_config
from egotwin_demo.model.constraints import constraint_tokens
from egotwin_demo.model.video_vae import video_condition
from egotwin_demo.pipeline.generation.motion_generator import generate_motion
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.sampling.asynchronous import motion_leads
from egotwin_demo.sampling.guidance import TextEmbeddings
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.scene.pictures import resized
from egotwin_demo.training.datasets import read_features
from egotwin_demo.training.shards import read_shard, shard_paths

_PROMPTS = ("walk forward, then turn left and wave", "jump", "sit down", "kick with the right leg")
_EXAMPLES = 3


@torch.no_grad()
def write_samples(stage: str, folder: Path, held_out: Path) -> None:
    """Rows of truth come before the rows that should match them."""
    sheets = {"motion-vae": _motion_vae, "text-to-motion": _motions, "video-vae": _video_vae}
    sheets |= {"joint": _videos, "depth": _depths, "parser": _depths}
    # A second copy of a large DiT would not fit beside the one in training.
    too_large = stage != "motion-vae" and load_config(folder).base_model
    if stage not in sheets or too_large or not held_out.exists():
        return
    rows = sheets[stage](Models(folder), held_out)
    (folder / "samples").mkdir(exist_ok=True)
    sheet = np.vstack([np.hstack(list(row)) for row in rows])
    iio.imwrite(folder / f"samples/{stage}.png", sheet.clip(0, 255).astype(np.uint8))


def _first(folder: Path, name: str, models: Models) -> torch.Tensor:
    return torch.from_numpy(read_shard(shard_paths(folder)[0])[0][name][:_EXAMPLES]).to(models.device)


def _strip(motion: Motion) -> Array:
    shown = motion[::8]
    return np.array(list(render_body_view(shown, shown.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, 160)))


def _motion_vae(models: Models, held_out: Path) -> list[Array]:
    true = read_features(held_out / "windows", models.config, models.device)[:_EXAMPLES].float()
    pairs = torch.stack([true, models.motion_vae.decode(models.motion_vae.encode(true))], dim=1)
    from_features = models.config.representation.from_features
    return [_strip(from_features(features.double().numpy())[0]) for features in pairs.flatten(0, 1).cpu()]


def _motions(models: Models, held_out: Path) -> list[Array]:
    requests = [Request(prompt=prompt, out=held_out, motion_only=True) for prompt in _PROMPTS]
    state = InitialState.without_scene(preset_pose("stand"))
    return [_strip(generate_motion(models, request, 0, state).motion) for request in requests]


def _video_vae(models: Models, held_out: Path) -> list[Array]:
    true = _first(held_out / "clips", "video", models)
    pairs = torch.stack([true.float(), models.video_vae.decode(models.video_vae.encode(true))], dim=1)
    return list(pairs.flatten(0, 1)[:, ::4].cpu().numpy())


def _videos(models: Models, held_out: Path) -> list[Array]:
    """Truth, draft and sample, with the true motion given."""
    clips, captions = read_shard(shard_paths(held_out / "clips")[0])
    clips |= {
        name: resized(clips[name][:_EXAMPLES], models.config.dit.video_pixels) for name in ("video", "draft")
    }
    windows = read_features(held_out / "windows", models.config, models.device)
    everything = torch.ones(1, WINDOW_POSES, len(ConstraintKind), dtype=torch.bool, device=models.device)
    rows = []
    for index, window in enumerate(clips["window"][:_EXAMPLES]):
        features, draft = (
            windows[window, None],
            torch.from_numpy(clips["draft"][index, None]).to(models.device),
        )
        condition = video_condition(models.config.dit, models.video_vae, draft)
        known = constraint_tokens(models.motion_vae, features.float(), everything)
        words = TextEmbeddings(models.text_encoder(captions[index][:1]), models.text_encoder.no_text)
        sample = Sample.noise(models.config.dit, torch.Generator().manual_seed(0), models.device)
        for path, encoded in zip(motion_leads(20), (None, condition), strict=True):
            sample = denoise_along(
                models.dit,
                sample,
                Conditions(words, known, Scales(1, 1, 1), draft=encoded),
                path,
                lambda: None,
            )
        painted = models.video_vae.decode(sample.video)[0].cpu().numpy()
        rows += [video[::4, ..., :3] for video in (clips["video"][index], clips["draft"][index], painted)]
    return rows


def _depths(models: Models, held_out: Path) -> list[Array]:
    def shown(depth: Array) -> Array:
        return _resized(np.repeat(255 / (0.5 + depth[..., None].astype(np.float32)), 3, axis=2))

    shard = read_shard(shard_paths(held_out / "photos")[0])[0]
    photos, depths = shard["photo"][:48:6], shard["depth"][:48:6]
    estimates = [models.estimate_geometry(photo, None).depth for photo in photos]
    return [
        np.array([_resized(photo) for photo in photos]),
        *(np.array([shown(d) for d in ds]) for ds in (depths, estimates)),
    ]


def _resized(picture: Array) -> Array:
    return cv2.resize(picture, (224, 224), interpolation=cv2.INTER_AREA)
