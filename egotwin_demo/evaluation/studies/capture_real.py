"""Capture on real footage: against a triangulated balance trial, under a tilted camera, and its speed.

Run as `egotwin eval --only capture-real PEOPLE`.
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ANKLES, JOINT, NECK
from egotwin_demo.capture.recovery import recover
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.studies.capture import watched_in
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.scene.camera import Lens

LIMBS = {
    "Hip": "UpperLeg",
    "Knee": "LowerLeg",
    "Ankle": "Foot",
    "Shoulder": "UpperArm",
    "Elbow": "ForeArm",
    "Wrist": "Hand",
}


def balance_error_mm(motion: Motion, trc: Path) -> np.ndarray:
    """For each limb joint, after one turn about the vertical and one shift."""
    lines = trc.read_text("utf-8").splitlines()
    names, rows = lines[3].split()[2:], np.loadtxt(lines[5:])[:, 2:]
    columns = [names.index(side[0] + name) for side in ("Left", "Right") for name in LIMBS]
    true = rows.reshape(len(rows), -1, 3)[
        np.minimum(np.round(np.arange(len(motion)) * 60 / MOTION_FPS).astype(int), len(rows) - 1)
    ][:, columns]
    ours = motion.positions[:, [JOINT[side + name] for side in ("Left", "Right") for name in LIMBS.values()]]
    true, ours = true - true.mean((0, 1)), ours - ours.mean((0, 1))
    turn = rot.about("y", rot.heading(true.reshape(-1, 3).T @ ours.reshape(-1, 3)))
    return 1000 * np.linalg.norm(ours @ turn.T - true, axis=-1).mean(0)


def lean_degrees(motion: Motion, frames: np.ndarray | slice) -> float:
    """Of the line from between the ankles to the neck."""
    line = rot.unit(motion.positions[:, NECK] - motion.positions[:, ANKLES].mean(1))
    return float(np.degrees(np.arccos(line[frames, 1])).mean())


def tallest(motion: Motion, among: slice = slice(None)) -> np.ndarray:
    """The moments of standing, in a clip of squats."""
    frames, height = np.arange(len(motion))[among], motion.positions[among, NECK, 1]
    return frames[height > np.percentile(height, 85)]


def run(options: EvalOptions) -> None:
    folder, scratch = options.inputs[0], tempfile.TemporaryDirectory()

    def captured(video: Path, **more: object) -> Motion:
        started = time.perf_counter()
        motion = capture_motion(
            CaptureRequest(video=video, out=tempfile.mkdtemp(dir=scratch.name), **more)
        ).motion
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{video.name}: {time.perf_counter() - started:.1f} s, peak {peak_gb:.2f} GB, "
            f"foot slide {foot_slide_cm_s(motion)}"
        )
        return motion

    captured(folder / "two_people.mp4")  # loads the models
    errors = balance_error_mm(captured(folder / "balance.mp4"), folder / "balance.trc")
    print(f"balance: {errors.mean():.0f} mm a limb joint, the worst joint {errors.max():.0f} mm")
    captured(folder / "outdoor.mp4")
    standing = captured(folder / "walk_in.mp4")
    print(f"walk_in: leans {lean_degrees(standing, slice(len(standing) // 3, -len(standing) // 3)):.1f}°")
    for degrees in (0, 20, -40):
        tilted = Path(scratch.name, f"squats rolled {degrees}.mp4")
        transcode(
            folder / "squats.mp4",
            tilted,
            ["-vf", f"rotate={degrees}*PI/180:1280:1280", "-preset", "ultrafast"],
        )
        motion = captured(tilted, motion_only=True)
        print(f"leans {lean_degrees(motion, tallest(motion)):.1f}°")
    minute = Path(scratch.name, "squats for a minute.mp4")
    transcode(
        folder / "squats.mp4",
        minute,
        [
            "-vf",
            "split[a][b];[b]reverse[r];[a][r]concat,loop=2:130,setpts=N/5/TB",
            "-t",
            "65",
            "-preset",
            "ultrafast",
        ],
    )
    motion = captured(minute)
    print(
        f"leans {lean_degrees(motion, tallest(motion, slice(-13 * MOTION_FPS, None))):.1f}° at the end, "
        f"{np.linalg.norm(motion.pelvis[-1, ::2]):.2f} m from its start"
    )
    watched, started = watched_in(folder / "squats.mp4", Lens.from_fov(36, 9, 16)), time.perf_counter()
    recover(load_models("compact").capture_network, *watched[:2])
    print(f"network and post-processing for 13 s: {time.perf_counter() - started:.3f} s")
