"""Staged scenes: unseen prompts against the targets, and unprompted ones against held-out pairs.

Run as `python -m benchmarks.stage prompts [tuning|test] [MODEL]`, or with `spread CACHE [RUNS]`.
With RUNS, the paper's ablations are trained there for a few steps each and added.
"""

import sys
import tomllib
from collections import defaultdict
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
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.report import Figure, Table, mean_of
from egotwin_demo.evaluation.shots import actions_shown, shots_shown
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.staging import director_of
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.stage.camera_path import raw_cameras
from egotwin_demo.stage.network import StageNetwork
from egotwin_demo.stage.representation import FILM_LENS, from_placement_tokens
from egotwin_demo.stage.screenplay import ShotText, read_screenplay
from egotwin_demo.stage.toric import to_toric
from egotwin_demo.training.commands import start
from egotwin_demo.training.options import WORD_VECTORS, TrainOptions
from egotwin_demo.training.shards import read_shard, shard_paths
from egotwin_demo.training.stages import train_stage

ENDS = [PELVIS, HEAD, *WRISTS, *ANKLES]
VARIANTS = ("full", "no interaction", "no separation")
ABLATION_STEPS, SAMPLES = 300, 80


def prompts(split: str = "test", model: str = "compact", text_scale: str = "2") -> None:
    rows, found = (
        tomllib.loads(Path(__file__).with_name("stage_prompts.toml").read_text("utf-8"))[split],
        defaultdict(list),
    )
    for seed, (prompt, action, shot) in enumerate(rows):
        cast, cameras, tokens = director_of(load_models(model), seed, text_scale=float(text_scale)).shoot(
            read_screenplay(prompt)[0]
        )
        heads, centres = np.stack([motion.positions[:, HEAD] for motion in cast], axis=1), cameras[:, :3, 3]
        shots, actions = shots_shown(cast, cameras), actions_shown(cast)
        if not (shots[shot] and actions[action]):
            print("missed", shot * (not shots[shot]), action * (not actions[action]), f"in {prompt!r}")
        _, other_action, other_shot = rows[(seed + 13) % len(rows)]
        raw = to_toric(raw_cameras(tokens, cast), heads[::4], FILM_LENS)
        measures = {
            "shot as asked": shots[shot],
            "action as asked": actions[action],
            "control: another prompt's shot": shots[other_shot],
            "control: another prompt's action": actions[other_action],
            "frames with both heads": (
                np.abs(to_toric(cameras, heads, FILM_LENS).on_screen - 0.5).max((1, 2)) < 0.5
            ).mean(),
            "the same before the camera is steadied": (np.abs(raw.on_screen - 0.5).max((1, 2)) < 0.5).mean(),
            "closest pelvises, m": np.linalg.norm(cast[0].pelvis - cast[1].pelvis, axis=1).min(),
            "lowest camera, m": centres[:, 1].min(),
            "camera to the nearest joint, m": min(
                np.linalg.norm(m.positions - centres[:, None], axis=-1).min() for m in cast
            ),
            "camera's greatest acceleration, m/s²": np.linalg.norm(np.diff(centres, 2, axis=0), axis=1).max()
            * 16**2,
            "its greatest angular acceleration, °/s²": np.degrees(
                np.abs(np.diff(rot.to_rotvec(cameras[:-1, :3, :3].mT @ cameras[1:, :3, :3]), axis=0)).max()
            )
            * 16**2,
            "lowest joint, m": min(motion.positions[..., 1].min() for motion in cast),
        }
        for name, value in measures.items():
            found[name].append(float(value))
        found["foot slide in walks, cm/s"] += [
            slide for motion in cast if (slide := foot_slide_cm_s(motion)) is not None
        ]
    for name, values in found.items():
        print(f"{name}: {mean_of(values)}, from {min(values):.2f} to {max(values):.2f} in {len(values)}")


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


def spread(cache: str, runs: str | None = None) -> None:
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
        folder = Path(runs, variant)
        run = start(
            TrainOptions(stage="stage", out=folder, cache=cache, steps=ABLATION_STEPS, learning_rate=2e-3),
            40,
            256,
            lambda: None,
        )
        if not (folder / "state").exists():
            run.path("stage").unlink()
            train_stage(run, variant)
        network = load_network(
            StageNetwork(models.config.dit.motion_channels, models.config.dit.text_width, variant),
            run.path("stage"),
        )
        with torch.no_grad():
            table.rows[f"short run, {variant}"] = row(unprompted(network))
    print(table)


if __name__ == "__main__":
    {"prompts": prompts, "spread": spread}[sys.argv[1]](*sys.argv[2:])
