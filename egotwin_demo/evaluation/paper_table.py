"""The paper's nine metrics, on held-out clips: a first frame, a first pose and a caption each."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from tqdm import tqdm

from egotwin_demo.arrays import Array
from egotwin_demo.body.head_centric import from_features
from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation import video_networks
from egotwin_demo.evaluation.controls import spoiled_motion, spoiled_video
from egotwin_demo.evaluation.distances import frechet_figure
from egotwin_demo.evaluation.evaluators import Evaluators, Video
from egotwin_demo.evaluation.hands import HandFinder, hand_score, hands_in_view
from egotwin_demo.evaluation.motion_table import matching_row
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.report import Row, Table, bootstrapped, mean_of
from egotwin_demo.evaluation.tracking import path_errors
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.datasets import read_all


class Trial(NamedTuple):
    caption: str
    motion: Motion
    video: Video
    T_head_camera: Float[Array, "4 4"]
    lens: Lens


def read_trials(held_out: Path) -> list[Trial]:
    cpu = torch.device("cpu")
    features = read_all(held_out / "windows", cpu, ("features",))[0]["features"].double().numpy()
    arrays, captions = read_all(held_out / "trials", cpu)
    trials = []
    for row, own in enumerate(captions):
        motion, tangent = (
            from_features(features[arrays["window"][row]])[0],
            float(arrays["lens_tangent"][row]),
        )
        mount = np.linalg.inv(motion.Ts_world_head[0]) @ arrays["Ts_world_camera"][row, 0].numpy()
        trials.append(Trial(own[-1], motion, arrays["video"][row].numpy(), mount, Lens(tangent, tangent)))
    return trials


class PaperMetrics:
    """Half of the trials are asked for. The other half is the reference of the Fréchet distances."""

    def __init__(
        self, held_out: Path, evaluators: Evaluators, most: int, i3d: Path | None, clip: str | None
    ) -> None:
        trials, self.evaluators = read_trials(held_out)[: 2 * most], evaluators
        if len(trials) < 4:
            raise Refusal(f"{held_out} has too few trials; make more with `egotwin data --trials`.")
        self.trials, reference = trials[::2], trials[1::2]
        self.hands = load_network(HandFinder(), WEIGHTS / "hands.safetensors")
        self.frames, about_frames = video_networks.frame_features()
        self.clips, about_clips = video_networks.clip_features(i3d)
        self.similarity, about_similarity = video_networks.text_similarity(clip, evaluators)
        self.networks = [about_frames, about_clips, about_similarity]
        self.real_frames, self.real_clips = (
            np.array([read(trial.video) for trial in reference]) for read in (self.frames, self.clips)
        )
        self.real_motions = evaluators.motions([trial.motion for trial in reference])

    def row(self, takes: list[tuple[Motion, Video]]) -> Row:
        errors, in_view = [], []
        for trial, (motion, video) in zip(self.trials, takes, strict=True):
            filmed = motion[::POSES_PER_FRAME]
            cameras = filmed.Ts_world_head @ trial.T_head_camera
            errors.append(path_errors(video, cameras, trial.lens))
            in_view.append(hands_in_view(filmed, cameras, trial.lens))
        captions, (motions, videos) = [trial.caption for trial in self.trials], zip(*takes, strict=True)
        seen, visible = np.array([self.hands.seen(video) for video in videos]), np.array(in_view)
        return {
            "I-FID": frechet_figure(np.array([self.frames(video) for video in videos]), self.real_frames),
            "FVD": frechet_figure(np.array([self.clips(video) for video in videos]), self.real_clips),
            "CLIP-SIM": mean_of(self.similarity(list(videos), captions)),
            **matching_row(
                self.evaluators.motions(list(motions)), self.evaluators.texts(captions), self.real_motions
            ),
            "TransErr": mean_of([metres for metres, _ in errors]),
            "RotErr": mean_of([radians for _, radians in errors]),
            "HandScore": bootstrapped(lambda rows: hand_score(seen[rows], visible[rows]), len(takes)),
        }

    def takes_of(self, candidate: Candidate) -> list[tuple[Motion, Video]]:
        trials = tqdm(self.trials, "takes", leave=False, mininterval=10)
        return [
            candidate.take(t.caption, t.motion[:1], t.video[0], t.lens, seed) for seed, t in enumerate(trials)
        ]

    def table(self, candidates: Mapping[str, Candidate]) -> Table:
        count, rng = len(self.trials), np.random.default_rng(0)
        table = Table(f"The paper's metrics, on {count} held-out clips", list(self.networks))
        table.notes += [
            "TransErr (m) and RotErr (rad): cameras from OpenCV feature tracks and bundle adjustment, "
            "in place of DROID-SLAM.",
            "Control: a second clip's pose, shaken and dragged; a third's frames, blurred and shuffled.",
        ]
        table.rows["held-out data"] = self.row([(trial.motion, trial.video) for trial in self.trials])
        table.rows["control"] = self.row(
            [
                (spoiled_motion(self.trials[i - 1].motion, rng), spoiled_video(self.trials[i - 2].video, rng))
                for i in range(count)
            ]
        )
        for name, candidate in candidates.items():
            table.rows[name + " †" * candidate.models.config.dit.anchor] = self.row(self.takes_of(candidate))
        if any(candidate.models.config.dit.anchor for candidate in candidates.values()):
            table.notes.append(
                "† Anchored: the video is rendered from the head, so TransErr, RotErr and HandScore "
                "hold largely by construction."
            )
        return table
