"""TV2M on a real head-worn recording with true poses: DeepVideoMVS's HoloLens sample (MIT).

Run as `egotwin eval --only video-to-motion FOLDER --out OUT [--fov DEGREES]`.
"""

import time
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import foot_slide_cm_s, physics_row
from egotwin_demo.evaluation.report import Figure, Table
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.model.config import VIDEO_FPS
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request
from egotwin_demo.scene.camera import LEVEL_MOUNT

RECORDED_FPS = 5


def path_row(cameras: np.ndarray, fps: float, true: np.ndarray) -> dict:
    """After the similarity that fits the positions best."""
    seconds, wanted = np.arange(len(cameras)) / fps, np.arange(len(true)) / RECORDED_FPS
    centres, columns = (
        CubicSpline(seconds, v)(wanted) for v in (cameras[:, :3, 3], rot.to_6d(cameras[:, :3, :3]))
    )
    ours, theirs = centres - centres.mean(0), true[:, :3, 3] - true[:, :3, 3].mean(0)
    R_true_ours = Rotation.align_vectors(theirs, ours)[0].as_matrix()
    scale = (ours**2).sum() / (theirs * (ours @ R_true_ours.T)).sum()
    misses = np.linalg.norm(ours @ R_true_ours.T / scale - theirs, axis=1)
    turns = rot.to_rotvec((R_true_ours @ rot.from_6d(columns)).mT @ true[:, :3, :3])
    degrees, travelled = (
        np.degrees(np.linalg.norm(turns, axis=1)),
        np.linalg.norm(np.diff(theirs, axis=0), axis=1).sum(),
    )
    figures = {
        "Path error, % of distance": 100 * misses.mean() / travelled,
        "worst": 100 * misses.max() / travelled,
    }
    figures |= {"Rotation, °": degrees.mean(), "worst, °": degrees.max(), "Scale": scale}
    return {name: Figure(value) for name, value in figures.items()}


def run(options: EvalOptions) -> None:
    folder, out, fov = options.inputs[0], options.out, options.fov
    started = time.perf_counter()
    take = generate(
        Request(video=Path(folder, "walk.mp4"), prompt="walk around the room", fov=fov, seed=0, out=out)
    )
    seconds, motion = time.perf_counter() - started, take.motion
    true = np.loadtxt(Path(folder, "poses.txt")).reshape(-1, 4, 4) @ np.diag([1, -1, -1, 1])
    cameras, lens = read_transforms(take.folder / "transforms.json")
    rows = {
        "tracked camera": path_row(cameras, VIDEO_FPS, true),
        "the body's head": path_row(motion.Ts_world_head @ LEVEL_MOUNT, MOTION_FPS, true),
    }
    contacts = detect_contacts(motion)
    steps = np.diff((contacts[:, ::2] | contacts[:, 1::2]).astype(int), axis=0).clip(0).sum()
    walked = np.linalg.norm(np.diff(motion.pelvis[::8, ::2], axis=0), axis=1).sum()
    notes = [
        f"Square lens {lens.fov_degrees:.1f}°; {steps} steps in {walked:.1f} m; made in {seconds:.0f} s."
    ]
    print(Table("Head path", notes, rows))
    stretches = [motion[first : first + 81] for first in range(0, len(motion) - 80, 80)]
    walking = sum(foot_slide_cm_s(part) is not None for part in stretches)
    print(
        Table(
            "On its feet",
            [f"{walking} of {len(stretches)} stretches of 5 s are walks."],
            {"body": physics_row(stretches, ["walk"] * len(stretches))},
        )
    )
