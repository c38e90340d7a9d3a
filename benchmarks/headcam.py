"""Depth, pitch and lens on a real head-worn recording, and its score on the tracking measure.

The recording is DeepVideoMVS's HoloLens sample (MIT).
Run as `python -m benchmarks.headcam FOLDER [MODEL]`.
"""

import sys
from pathlib import Path

import cv2
import imageio.v3 as iio
import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.scene import build_scene

STANDING_EYE_M = 1.61


def main(folder: str, model: str = "compact") -> None:
    frames = iio.imread(Path(folder, "walk.mp4"), plugin="FFMPEG")
    cameras = np.loadtxt(Path(folder, "poses.txt")).reshape(-1, 4, 4) @ np.diag([1, -1, -1, 1])
    height, width = frames.shape[1:3]
    focal = np.loadtxt(Path(folder, "K.txt"))[0, 0]
    lens, estimate = Lens(width / 2 / focal, height / 2 / focal), load_models(model).estimate_geometry
    rows = []
    for path in sorted(Path(folder, "depth").glob("*.png")):
        true, index = iio.imread(path) / 1000, int(path.stem)
        geometry = estimate(frames[index], None)
        T_world_photo = rot.rigid(facing_forward(geometry.up_in_camera), np.array([0, STANDING_EYE_M, 0]))
        depth = cv2.resize(
            build_scene(frames[index], geometry, T_world_photo).surface.depth_m, (width, height)
        )
        ratio = depth[true > 0] / true[true > 0]
        tilt = np.degrees(np.arccos(min(geometry.up_in_camera @ cameras[index, 1, :3], 1)))
        errors = [np.abs(ratio / np.median(ratio) - 1).mean(), np.abs(ratio - 1).mean()]
        rows.append([*errors, tilt, abs(geometry.lens.fov_degrees - lens.fov_degrees)])
    summary = "AbsRel {:.3f} after one scale factor, {:.3f} without; up axis off by {:.1f}°, lens by {:.1f}°"
    print(f"{len(rows)} frames:", summary.format(*np.mean(rows, axis=0)))
    print(f"tracking: {np.median(disagreement_degrees(frames[:120], cameras, lens)):.3f}°")


if __name__ == "__main__":
    main(*sys.argv[1:])
