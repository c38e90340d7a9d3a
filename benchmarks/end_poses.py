"""How near the model gets to an end pose by itself, and how abrupt the blend that makes up the rest is.

Run as `python -m benchmarks.end_poses`.
"""

from pathlib import Path

import numpy as np

from egotwin_demo import Request
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.pipeline.ending import Ending
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.motion_generator import MotionGenerator

PROMPTS = ("wave", "walk forward", "dance", "jump", "look around", "box", "sweep the floor", "jog")


def measured(prompt: str, seed: int, ending: Ending, told: bool) -> tuple[float, float]:
    request = Request(prompt=prompt, out=Path(), motion_only=True)
    state = InitialState.without_scene(preset_pose("stand"))
    generator = MotionGenerator(load_models("compact"), request, seed, state, ending=ending if told else None)
    last_second = generator.generate().animation.motion.positions[-MOTION_FPS:]
    reached = generator.sampler.motion[request.poses - 1 :][:1]
    missed = np.linalg.norm(reached.positions - ending.placed(reached).positions, axis=-1).mean()
    accelerations = np.linalg.norm(np.diff(last_second, 2, axis=0), axis=-1).mean(1) * MOTION_FPS**2
    return 100 * missed, accelerations.max()


def main() -> None:
    table = Table("End poses, from standing", [])
    for name in ("stand", "sit", "crouch"):
        ending = Ending(preset_pose(name), loops=name == "stand")
        free, told = (
            np.array([measured(prompt, seed, ending, told) for seed, prompt in enumerate(PROMPTS * 2)])
            for told in (False, True)
        )
        table.rows[name] = {
            "Missed by, not told, cm": mean_of(free[:, 0]),
            "Told, cm": mean_of(told[:, 0]),
            "Peak acceleration, no end pose, m/s²": mean_of(free[:, 1]),
            "With it, m/s²": mean_of(told[:, 1]),
        }
    print(table)


if __name__ == "__main__":
    main()
