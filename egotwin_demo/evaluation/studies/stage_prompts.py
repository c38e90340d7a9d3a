"""Staged scenes from unseen prompts, judged by rules: `egotwin eval --only stage-prompts`."""

import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.report import mean_of
from egotwin_demo.evaluation.shots import actions_shown, shots_shown
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.staging import director_of
from egotwin_demo.stage.camera_path import raw_cameras
from egotwin_demo.stage.representation import FILM_LENS
from egotwin_demo.stage.screenplay import read_screenplay
from egotwin_demo.stage.toric import to_toric


def run(options: EvalOptions) -> None:
    rows, found = (
        tomllib.loads(Path(__file__).with_name("stage_prompts.toml").read_text("utf-8"))[options.split],
        defaultdict(list),
    )
    for seed, (prompt, action, shot) in enumerate(rows):
        cast, cameras, tokens = director_of(
            load_models(options.model),
            seed,
            text_scale=2 if options.text_scale is None else options.text_scale,
        ).shoot(read_screenplay(prompt)[0])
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
