"""Whether the DiT earns its place: held-out clips with its paint, and with the DiT bypassed.

Both get frame 0's photo and the true motion, and both estimate the depth. One frame a second is scored.
Run as `python -m benchmarks.painting SOURCE CACHE [MODEL] [CLIPS] [SEED] [MOTION_SCALE ...]`.
"""

import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch

from egotwin_demo import Request
from egotwin_demo.body.features import from_features
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.models import load_models
from egotwin_demo.pipeline.painting import paint_along
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import build_scene
from egotwin_demo.training.shards import read_shard, shard_paths
from egotwin_demo.training.world_data.clips import perform
from egotwin_demo.training.world_data.layouts import load_props

SIZE = 224


@torch.no_grad()
def main(
    source: str, cache: str, model: str = "compact", clips: str = "60", seed: str = "0", *scales: str
) -> None:
    models, props = load_models(model), load_props(Path(source, "scenes"), held_out=True)
    windows, captions = read_shard(shard_paths(Path(cache, "held_out/windows"))[0])

    def dino(frames: np.ndarray) -> torch.Tensor:
        pictures = torch.from_numpy(frames[1:].copy()).permute(0, 3, 1, 2).to(models.device) / 255
        return models.estimate_geometry.backbone(pictures)[:, 1:, -384:]

    scores = []
    for row in Random(seed).sample(range(len(captions)), int(clips)):
        motion = from_features(windows["features"][row].astype(float))[0]
        true = perform(props, motion[::16], SIZE, Random(f"{seed} {row}"))
        geometry = models.estimate_geometry(true.photo, true.geometry.lens.fov_degrees)
        geometry = replace(geometry, up_in_camera=true.geometry.up_in_camera)
        cameras, true_features = true.Ts_world_camera, dino(true.video)
        scene = build_scene(true.photo, geometry, cameras[0])
        setting = Setting(
            Photo(true.photo, None), geometry, scene, np.linalg.inv(motion.Ts_world_head[0]) @ cameras[0]
        )
        paints = [Paint()]
        for scale in scales or [None]:
            request = Request(prompt=captions[row][-1], out=".", motion_only=True, motion_scale=scale)
            paints.append(paint_along(models, request, row, setting, motion, lambda share: None))
        scores.append([])
        for paint in paints:
            frames = render_draft(scene, paint, motion[::16], cameras, SIZE)[..., :3]
            error = (frames[1:] - true.video[1:].astype(float)) / 255
            distance = 1 - torch.cosine_similarity(dino(frames), true_features, dim=-1).mean()
            scores[-1].append(
                [-10 * np.log10((error**2).mean() + 1e-6), 255 * np.abs(error).mean(), 100 * float(distance)]
            )

    bypassed, *painted = np.array(scores).transpose(1, 2, 0)
    columns = ("PSNR, dB", "Mean error, of 255", "DINOv2 distance, %")
    table = Table(f"The DiT's paint on {clips} held-out clips", [])
    table.rows["DiT bypassed"] = dict(zip(columns, map(mean_of, bypassed), strict=True))
    for scale, own in zip(scales or ["default"], painted, strict=True):
        table.rows[f"change, at motion scale {scale}"] = dict(
            zip(columns, map(mean_of, own - bypassed), strict=True)
        )
    print(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
