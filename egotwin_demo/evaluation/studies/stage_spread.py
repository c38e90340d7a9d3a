"""Unprompted staged scenes against held-out pairs: `egotwin eval --only stage-spread --cache CACHE`.

With `--out`, the paper's ablations are trained there for a few steps each and added.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import from_features
from egotwin_demo.body.skeleton import ANKLES, HEAD, PELVIS, WRISTS
from egotwin_demo.evaluation.distances import frechet_figure
from egotwin_demo.evaluation.evaluators import Evaluators
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Figure, Table, mean_of
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.staging import director_of
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.stage.network import StageNetwork
from egotwin_demo.stage.representation import from_placement_tokens
from egotwin_demo.stage.screenplay import ShotText
from egotwin_demo.training.commands import start
from egotwin_demo.training.options import WORD_VECTORS, TrainOptions
from egotwin_demo.training.shards import read_shard, shard_paths
from egotwin_demo.training.stages import train_stage

ENDS = [PELVIS, HEAD, *WRISTS, *ANKLES]
VARIANTS = ("full", "no interaction", "no separation")
ABLATION_STEPS, SAMPLES = 300, 80


def stored_scenes(shard: Path) -> list[tuple]:
    arrays, scenes = read_shard(shard)[0], []
    for features, placements, cameras in zip(
        *(arrays[name] for name in ("features", "placements", "cameras")), strict=True
    ):
        cast = []
        for own, placement in zip(features, placements, strict=True):
            places, headings = from_placement_tokens(placement)
            cast.append(
                from_features(own.astype(float))[0].transformed(
                    rot.rigid(rot.about("y", headings[0]), places[0])
                )
            )
        scenes.append((cast, cameras[0]))
    return scenes


def features_of(scenes: list[tuple], evaluators: Evaluators) -> dict[str, np.ndarray]:
    gaps = np.array(
        [
            np.linalg.norm(a.positions[::4, ENDS, None] - b.positions[::4, None, ENDS], axis=-1)
            for (a, b), _ in scenes
        ]
    )
    cameras = np.array([camera for _, camera in scenes])
    return {
        "single": evaluators.motions([cast[0] for cast, _ in scenes]),
        "pair": np.log(gaps[:, ::6] + 0.1).reshape(len(scenes), -1) / 6,
        "sequence": cameras[:, ::6].reshape(len(scenes), -1) / 5**0.5,
        "frames": cameras,
    }


def coverage_and_density(made: np.ndarray, real: np.ndarray, neighbours: int = 5) -> tuple[float, float]:
    within = cdist(real, made) < np.sort(cdist(real, real), axis=1)[:, neighbours, None]
    return float(within.any(1).mean()), float(within.sum() / neighbours / len(made))


def run(options: EvalOptions) -> None:
    cache, runs = options.cache, options.out
    models, evaluators = load_models("compact"), Evaluators.load(WEIGHTS, WORD_VECTORS)
    held_out = stored_scenes(shard_paths(Path(cache, "held_out/pairs"))[0])
    real, fitted_on = (
        features_of(held_out[SAMPLES:], evaluators),
        features_of(
            [s for path in shard_paths(Path(cache, "pairs"))[:3] for s in stored_scenes(path)], evaluators
        ),
    )

    # Alignment: how well the pair's distances pick out their own camera among all, by a ridge regression.
    def with_one(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([rows, np.ones(len(rows))])

    x, y = with_one(fitted_on["pair"]), fitted_on["sequence"]
    ridge = np.linalg.solve(x.T @ x + 0.1 * np.eye(x.shape[1]), x.T @ y)
    noise = np.cov((y - x @ ridge).T) + 0.02 * np.eye(y.shape[1])

    def row(scenes: list[tuple]) -> dict:
        made = features_of(scenes, evaluators)
        costs = (
            cdist(with_one(made["pair"]) @ ridge, made["sequence"], "mahalanobis", VI=np.linalg.inv(noise))
            ** 2
            / 2
        )
        coverage, density = coverage_and_density(made["pair"], real["pair"])
        return {
            "FID": frechet_figure(made["single"], real["single"]),
            "InterFID": frechet_figure(made["pair"], real["pair"]),
            "Coverage": Figure(coverage),
            "Density": Figure(density),
            "SeqFID": frechet_figure(made["sequence"], real["sequence"]),
            "FrameFID": frechet_figure(made["frames"], real["frames"]),
            "Alignment": mean_of(-log_softmax(-costs, axis=0).diagonal()),
        }

    def unprompted(network: StageNetwork) -> list[tuple]:
        directors = (replace(director_of(models, seed), network=network) for seed in range(SAMPLES))
        return [
            (shot.cast, shot.camera_tokens)
            for director in directors
            for shot in [director.shoot(ShotText("", "", ""))]
        ]

    table, own = (
        Table(f"{SAMPLES} unprompted scenes against {len(held_out) - SAMPLES} held-out pairs", []),
        held_out[:SAMPLES],
    )
    table.rows["other held-out pairs"] = row(own)
    table.rows["control: partners and cameras shuffled"] = row(
        [((own[n][0][0], own[n - 1][0][1]), own[n - 2][1]) for n in range(SAMPLES)]
    )
    table.rows["ours"] = row(unprompted(models.stage_network))
    for variant in VARIANTS if runs else ():
        assert runs is not None
        folder = runs / variant
        short = start(
            TrainOptions(stage="stage", out=folder, cache=cache, steps=ABLATION_STEPS, learning_rate=2e-3),
            40,
            256,
            lambda: None,
        )
        if not (folder / "state").exists():
            short.path("stage").unlink()
            train_stage(short, variant)
        network = load_network(
            StageNetwork(models.config.dit.motion_channels, models.config.dit.text_width, variant),
            short.path("stage"),
        )
        with torch.no_grad():
            table.rows[f"short run, {variant}"] = row(unprompted(network))
    print(table)
