"""Capture on held-out motions rendered to video, with the paper's ablations and the detector as a baseline.

Each ROPELESS or ROPE folder holds a `capture.safetensors` from `--only capture-ablation`.
Run as `egotwin eval --only capture SOURCE [ROPE ROPELESS] --cache CACHE --most CLIPS`.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

import cv2
import numpy as np

from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.capture.keypoints import HIPS, keypoints_of, named
from egotwin_demo.capture.network import CaptureNetwork
from egotwin_demo.capture.observation import Observation, on_picture
from egotwin_demo.capture.recovery import Switches, recover
from egotwin_demo.capture.watching import Watched, first_people, watch
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.evaluation.world_errors import CHUNK_FRAMES, world_errors
from egotwin_demo.formats.footage import import_footage
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.pipeline.capturing import people_finder
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.capture_data.rendered import film_person, performances

SIZE, CLIPS = 416, 24
BODY = named("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")


def watched_in(video: Path, lens: Lens) -> Watched:
    find = people_finder(load_models("compact"))
    with tempfile.TemporaryDirectory() as scratch:
        footage = import_footage(video, Path(scratch, "copy.mp4"), None, 720)
        moment = first_people(footage, 0, find, lambda: None)
        return watch(footage, lens, moment, max(moment.people, key=lambda p: p.box.area), find, lambda: None)


def trials(source: Path, cache: Path, count: int) -> list[tuple[Motion, Watched]]:
    rng, made = Random(1), []
    motions = [motion for motion in performances(cache / "mocap.npz", True) if len(motion) >= CHUNK_FRAMES]
    for motion in rng.sample(motions, count):
        motion = motion[rng.randint(0, max(len(motion) - 2 * CHUNK_FRAMES, 0)) :][: 2 * CHUNK_FRAMES]
        filmed = film_person(source / "scenes", True, motion, SIZE, rng)
        with tempfile.TemporaryDirectory() as scratch:
            with mp4_writer(Path(scratch, "clip.mp4"), SIZE, SIZE, MOTION_FPS) as write:
                for frame in filmed.video:
                    write(frame)
            try:
                watched = watched_in(Path(scratch, "clip.mp4"), filmed.lens)
            except Refusal as refusal:
                print("A clip was refused:", refusal)
                continue
        made.append((motion[watched.first :][: len(watched.observation.rays)], watched))
    return made


def placed_by_pnp(observation: Observation) -> np.ndarray:
    """The detector's own 3D points, placed in each frame's camera and turned by the tracked rotation."""
    flip, placed = np.array([1, -1, -1]), []
    for guess, rays, R in zip(
        observation.guess_m, observation.rays, observation.Rs_first_camera, strict=True
    ):
        _, turn, shift = cv2.solvePnP(
            guess * flip, on_picture(rays) * flip[:2], np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP
        )
        placed.append((guess * flip @ cv2.Rodrigues(turn)[0].T + shift.T) * flip @ R.T)
    return np.array(placed)


def table_of(
    made: list[tuple[Motion, Watched]], network: CaptureNetwork, others: dict[str, CaptureNetwork]
) -> Table:
    ways = {
        "ours": (network, Switches()),
        "no gravity-view frame": (network, Switches(gravity_view=False)),
        "no post-processing": (network, Switches(post_processing=False)),
    } | {name: (other, Switches()) for name, other in others.items()}
    scores = defaultdict(lambda: defaultdict(list))
    for motion, (observation, stays_put, _) in made:
        true = keypoints_of(motion.positions, motion.Rs_world_joint)
        found = {"true motion": true, "detector's 3D, by PnP": placed_by_pnp(observation)}
        for name, (own, switches) in ways.items():
            ours = recover(own, observation, stays_put, switches).motion
            found[name] = keypoints_of(ours.positions, ours.Rs_world_joint)
        among = [[BODY.index(point) for point in points] for points in (HIPS, named("ankle", "toe"))]
        for name, points in found.items():
            for measure, value in world_errors(points[:, BODY], true[:, BODY], *among).items():
                scores[name][measure].append(value)
    table = Table(
        f"Capture on {len(made)} held-out clips, "
        f"{sum(w.camera_stays_put for _, w in made)} judged to be from a fixed spot",
        [],
    )
    table.rows = {
        name: {measure: mean_of(values) for measure, values in own.items()} for name, own in scores.items()
    }
    return table


def run(options: EvalOptions) -> None:
    source, *folders = options.inputs
    others = {
        name: load_network(CaptureNetwork(rope), Path(folder, "capture.safetensors"))
        for folder, name, rope in zip(
            folders, ("short run", "short run, no RoPE"), (True, False), strict=False
        )
    }
    print(
        table_of(
            trials(source, options.cache, min(options.most, CLIPS)),
            load_models(options.model).capture_network,
            others,
        )
    )
