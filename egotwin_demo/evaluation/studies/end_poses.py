"""How near the model gets to an end pose by itself, and how abrupt the blend that makes up the rest is.

Run as `egotwin eval --only end-poses`.
"""

from pathlib import Path

import numpy as np

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.pipeline.generation.ending import Ending
from egotwin_demo.pipeline.generation.motion_generator import MotionGenerator
from egotwin_demo.pipeline.generation.refinement import refined
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.script import read_script

PROMPTS = ("wave", "walk forward", "dance", "jump", "look around", "box", "sweep the floor", "jog")


def measured(models: Models, prompt: str, seed: int, ending: Ending, told: bool) -> tuple[float, float]:
    request = Request(prompt=prompt, out=Path(), motion_only=True)
    state = InitialState.without_scene(preset_pose("stand"))
    script, given = read_script(prompt, models), ending if told else None
    sampled = MotionGenerator(models, script, request, seed, state, ending=given).sample()
    last_second = refined(sampled, state, request, given)[0].motion.positions[-MOTION_FPS:]
    reached = sampled.motion[request.poses - 1 :][:1]
    missed = np.linalg.norm(reached.positions - ending.placed(reached).positions[-1], axis=-1).mean()
    accelerations = np.linalg.norm(np.diff(last_second, 2, axis=0), axis=-1).mean(1) * MOTION_FPS**2
    return 100 * missed, accelerations.max()


def run(options: EvalOptions) -> None:
    table = Table("End poses, from standing", [])
    for name in ("stand", "sit", "crouch"):
        ending = Ending(preset_pose(name), preset_pose(name) if name == "stand" else None, name == "stand")
        free, told = (
            np.array(
                [
                    measured(load_models(options.model), prompt, seed, ending, told)
                    for seed, prompt in enumerate((PROMPTS * 2)[: options.most])
                ]
            )
            for told in (False, True)
        )
        table.rows[name] = {
            "Missed by, not told, cm": mean_of(free[:, 0]),
            "Told, cm": mean_of(told[:, 0]),
            "Peak acceleration, no end pose, m/s²": mean_of(free[:, 1]),
            "With it, m/s²": mean_of(told[:, 1]),
        }
    print(table)
