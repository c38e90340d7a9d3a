"""How much of a planned task the model does itself, and how much it leaves to IK.

Run as `egotwin eval --only planned-reaches`. The planner's targets were not trained on.
"""

from pathlib import Path

import numpy as np

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import CONTACT_JOINTS, WRISTS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.pipeline.generation.motion_generator import MotionGenerator
from egotwin_demo.pipeline.generation.refinement import refined
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.rooms.generated import generated_room

ROOMS = (("kitchen", 0), ("kitchen", 1), ("bedroom", 0), ("living-room", 0))
PROMPTS = (
    "open the door",
    "open the drawer",
    "pick up the cup, walk to the table, put it down",
    "pick up the book",
    "turn off the light",
)


def figures(models: Models, state: InitialState, prompt: str, seed: int) -> dict[str, float] | None:
    """None if the planner found nothing for a hand to do."""
    request = Request(prompt=prompt, out=Path(), motion_only=True)
    sampled = MotionGenerator(models, read_script(prompt, models), request, seed, state).sample()
    final, targets = refined(sampled, state, request)[0].motion, sampled.targets
    if not (held := targets.reach_weight > 0.99).any():
        return None
    raw_cm, final_cm = (
        100 * np.linalg.norm(motion.positions[:, WRISTS] - targets.Ts_world_wrist[..., :3, 3], axis=-1)[held]
        for motion in (sampled.motion[: len(final)], final)
    )
    steps = np.linalg.norm(np.diff(final.positions[:, CONTACT_JOINTS], axis=0), axis=-1).min(1)
    return {
        "Wrist's miss before IK, cm": raw_cm.mean(),
        "After IK, cm": final_cm.mean(),
        "Foot slide, cm/s": 100 * MOTION_FPS * steps.mean(),
        "Jerk, m/s³": jerk(final).mean(),
    }


def run(options: EvalOptions) -> None:
    models, table = load_models(options.model), Table(f"Tasks in {len(ROOMS)} generated rooms", [])
    states = [InitialState.in_scene(generated_room(*room), preset_pose("stand")) for room in ROOMS]
    made = {
        prompt: [row for seed, state in enumerate(states) if (row := figures(models, state, prompt, seed))]
        for prompt in PROMPTS
    }
    for name, rows in (made | {"all": sum(made.values(), [])}).items():
        columns = {column: mean_of([row[column] for row in rows]) for column in (rows[0] if rows else ())}
        table.rows[name] = {"Takes": len(rows)} | columns
    print(table)
