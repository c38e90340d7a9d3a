"""Whether the DiT earns its place: held-out clips with its paint, and with the DiT bypassed.

Both get frame 0's photo and the true motion, and both estimate the depth. One frame a second is scored.
Run as `python -m benchmarks.painting SOURCE CACHE [MODEL] [CLIPS] [SEED]`.
"""

import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch

from egotwin_demo import Request
from egotwin_demo.body.features import from_features
from egotwin_demo.formats.photo import Photo
from egotwin_demo.model.known import Known, known_tokens
from egotwin_demo.pipeline.models import load_models
from egotwin_demo.pipeline.painting import paint_window
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.sampling.guidance import Scales
from egotwin_demo.sampling.paths import motion_leads
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import build_scene
from egotwin_demo.training.shards import read_shard, shard_paths
from egotwin_demo.training.world_data.clips import perform
from egotwin_demo.training.world_data.layouts import load_props

SIZE = 224


@torch.no_grad()
def main(source: str, cache: str, model: str = "compact", clips: str = "60", seed: str = "0") -> None:
    models, props = load_models(model), load_props(Path(source, "scenes"), held_out=True)
    windows, captions = read_shard(shard_paths(Path(cache, "held_out/windows"))[0])
    usual = Request(prompt="any", out=".", motion_only=True)
    scales, (alone, together) = (
        Scales(usual.text_scale, usual.video_scale, usual.motion_scale),
        motion_leads(usual.steps),
    )

    def dino(frames: np.ndarray) -> torch.Tensor:
        pictures = torch.from_numpy(frames[1:].copy()).permute(0, 3, 1, 2).to(models.device) / 255
        return models.estimate_geometry.backbone(pictures)[:, 1:, -384:]

    scores = []
    for row in Random(seed).sample(range(len(captions)), int(clips)):
        features = torch.from_numpy(windows["features"][row]).float()
        filmed = from_features(features.double().numpy())[0][::2]
        true = perform(props, filmed[::8], SIZE, Random(f"{seed} {row}"))
        geometry = models.estimate_geometry(true.photo, true.geometry.lens.fov_degrees)
        geometry = replace(geometry, up_in_camera=true.geometry.up_in_camera)
        cameras = true.Ts_world_camera
        scene = build_scene(true.photo, geometry, cameras[0])
        setting = Setting(
            Photo(true.photo, None), geometry, scene, np.linalg.inv(filmed.Ts_world_head[0]) @ cameras[0]
        )

        everything = torch.ones(1, len(features), len(Known), dtype=torch.bool, device=models.device)
        known = known_tokens(models.motion_vae, features[None].to(models.device), everything)
        given = Conditions(models.text_encoder(captions[row][-1:]), known, scales)
        noise = Sample.noise(models.config.dit, torch.Generator().manual_seed(row), models.device)
        sample, paint = denoise_along(models.dit, noise, given, alone, lambda: None), Paint()
        paint_window(models, setting, filmed, sample, given, together, paint, len(filmed), lambda: None)

        pair = []
        for used in (Paint(), paint):
            frames = render_draft(scene, used, filmed[::8], cameras, SIZE)[..., :3]
            error = (frames[1:] - true.video[1:].astype(float)) / 255
            distance = 1 - torch.cosine_similarity(dino(frames), dino(true.video), dim=-1).mean()
            pair.append([-10 * np.log10((error**2).mean()), 255 * np.abs(error).mean(), float(distance)])
        scores.append(pair)

    bypassed, painted = np.array(scores).transpose(1, 2, 0)
    for name, without, with_dit in zip(
        ("PSNR", "mean error", "DINOv2 distance"), bypassed, painted, strict=True
    ):
        change = with_dit - without
        margin = 1.96 * change.std(ddof=1) / len(change) ** 0.5
        print(
            f"{name}: bypassed {without.mean():.4f}, DiT {with_dit.mean():.4f}, "
            f"change {change.mean():+.4f} ± {margin:.4f}, higher in {(change > 0).sum()} of {len(change)}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
