"""What the photo never saw, against the truth: photos are cut out of panoramas that training left out.

Run as `python -m benchmarks.surroundings SCENES [held-out|tuning]`.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.scene_estimate import estimate_scene
from egotwin_demo.pipeline.scenes import reconstruct
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens, PanoramaLens, sampled
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.panorama import view_of
from egotwin_demo.training.world_data.layouts import load_props
from egotwin_demo.training.world_data.props import picture

SIZE, LENS, PITCH = 224, Lens.from_fov(85, 4, 3), np.radians(-8)
# Yaw and pitch in degrees. None of these views overlaps the photo.
VIEWS = ((80, 0), (120, -30), (150, 25), (180, 0), (-150, -30), (-120, 25), (-80, 0))


def detail(frames: np.ndarray) -> float:
    """The mean size of the brightness gradient."""
    return float(np.hypot(*np.gradient(frames.astype(float).mean(-1), axis=(-2, -1))).mean())


def fills(photo: np.ndarray, R_panorama_photo: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The photo's colours spread over the whole sphere, alone and with grain as strong as its detail."""
    uv = LENS.project(PanoramaLens(1, 1).rays(1024, 512) @ R_panorama_photo)
    blurred = fill_smoothly(sampled(photo, uv), np.abs(uv - 0.5).max(-1) < 0.5)
    noise = cv2.GaussianBlur(rng.standard_normal((512, 1024)), (0, 0), 0.8)[..., None]
    grained = blurred + noise * detail(photo) / detail(noise)
    return {
        name: p.clip(0, 255).astype(np.uint8)
        for name, p in {"blur-fill": blurred, "blur-fill with grain": grained}.items()
    }


@torch.no_grad()
def main(scenes: str, split: str = "held-out") -> None:
    models, rng, scores = load_models("compact"), np.random.default_rng(0), defaultdict(list)
    names = load_props(Path(scenes), split == "held-out").of("indoor outdoor studio")
    square, start = LENS.central_square, preset_pose("stand")
    # The truth shows no body.
    away = Animation.of(start[np.zeros(len(VIEWS), int)].shifted(np.array([[0, -50, 0]])), square.tan_x)

    def features(frames: np.ndarray) -> torch.Tensor:
        return models.estimate_geometry.backbone(torch.from_numpy(frames.copy()).permute(0, 3, 1, 2) / 255)[
            ..., -384:
        ]

    for name in names if split == "held-out" else names[::5]:
        panorama = cv2.resize(picture(Path(scenes, name)), (1024, 512), interpolation=cv2.INTER_AREA)
        for yaw in rng.uniform(0, 7) + np.array([0, np.pi])[: 1 + (split == "held-out")]:
            R_panorama_photo = rot.about("y", yaw) @ rot.about("x", PITCH)
            photo = Photo(view_of(panorama, R_panorama_photo, LENS, 400, 300), None)
            turns = [rot.about("y", yaw + np.radians(y)) @ rot.about("x", np.radians(p)) for y, p in VIEWS]
            scene = reconstruct(photo, estimate_scene(models, photo, LENS.fov_degrees), start)
            cameras = scene.T_world_camera @ rot.rigid(R_panorama_photo.T @ np.array(turns), np.zeros(3))

            spheres = {"truth": panorama} | fills(photo.pixels, R_panorama_photo, rng)
            ways = {
                way: np.array([view_of(p, R, square, SIZE, SIZE) for R in turns])
                for way, p in spheres.items()
            }
            ways["ours"] = render_draft(scene, away, cameras, SIZE)[..., :3]
            true, seen = features(ways["truth"]), detail(photo.central_square(SIZE))
            for way, frames in ways.items():
                distance = 100 * (1 - torch.cosine_similarity(features(frames), true, dim=-1))
                error = np.abs(frames - ways["truth"].astype(float)).mean()
                scores[way].append(
                    [
                        100 * detail(frames) / seen,
                        float(distance[:, 1:].mean()),
                        float(distance[:, 0].mean()),
                        error,
                    ]
                )

    columns = (
        "Detail, % of the photo's",
        "DINOv2 distance, patches",
        "DINOv2 distance, whole view",
        "Mean error, of 255",
    )
    table = Table(f"Unseen views of {len(scores['ours'])} photos", [])
    for way, rows in scores.items():
        table.rows[way] = dict(zip(columns, map(mean_of, np.transpose(rows)), strict=True))
    print(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
