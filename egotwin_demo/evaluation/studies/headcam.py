"""Depth, pitch and lens on real pictures with measured depth, and a recording's tracking score.

Run as `egotwin eval --only headcam FOLDER`. The folder holds DeepVideoMVS's HoloLens sample (MIT),
or photos `NAME.jpg`, each with `NAME.depth.png` in millimetres.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import imageio.v3 as iio
import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.estimate import GeometryEstimator
from egotwin_demo.scene.geometry import Geometry

STANDING_EYE_M = 1.61


def depth_errors(geometry: Geometry, true_mm: Array) -> list[float]:
    """AbsRel of the network's own depth, after one scale factor and without."""
    depth_m = geometry.depth * (geometry.parsed.camera_height_m if geometry.parsed else STANDING_EYE_M)
    ratio = 1000 * cv2.resize(depth_m, true_mm.shape[::-1])[true_mm > 0] / true_mm[true_mm > 0]
    return [np.abs(ratio / np.median(ratio) - 1).mean(), np.abs(ratio - 1).mean()]


def _summary(errors: Sequence[float]) -> str:
    return f"AbsRel {errors[0]:.3f} after one scale factor, {errors[1]:.3f} without"


def score_photos(folder: Path, estimate: GeometryEstimator) -> None:
    rows = []
    for path in sorted(folder.glob("*.jpg")):
        rows.append(
            depth_errors(estimate(iio.imread(path), None), iio.imread(path.with_suffix(".depth.png")))
        )
        print(f"{path.stem}: {_summary(rows[-1])}")
    print(f"{len(rows)} photos: {_summary(np.mean(rows, axis=0))}")


def score_recording(folder: Path, estimate: GeometryEstimator) -> None:
    frames = iio.imread(folder / "walk.mp4", plugin="FFMPEG")
    cameras = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4) @ np.diag([1, -1, -1, 1])
    height, width = frames.shape[1:3]
    focal = np.loadtxt(folder / "K.txt")[0, 0]
    lens, rows = Lens(width / 2 / focal, height / 2 / focal), []
    for path in sorted((folder / "depth").glob("*.png")):
        geometry = estimate(frames[int(path.stem)], None)
        tilt = np.degrees(np.arccos(min(geometry.up_in_camera @ cameras[int(path.stem), 1, :3], 1)))
        rows.append(
            [
                *depth_errors(geometry, iio.imread(path)),
                tilt,
                abs(geometry.lens.fov_degrees - lens.fov_degrees),
            ]
        )
    means = np.mean(rows, axis=0)
    print(f"{len(rows)} frames: {_summary(means)}; up axis off by {means[2]:.1f}°, lens by {means[3]:.1f}°")
    print(f"tracking: {np.median(disagreement_degrees(frames[:120], cameras, lens)):.3f}°")


def run(options: EvalOptions) -> None:
    folder, model = options.inputs[0], options.model
    score = score_recording if Path(folder, "walk.mp4").exists() else score_photos
    score(Path(folder), load_models(model).estimate_geometry)
