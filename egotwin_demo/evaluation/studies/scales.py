"""What the text and video guidance scales do, on the tuning prompts.

Run as `egotwin eval --only scales`.
"""

import torch

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.physics import physics_row
from egotwin_demo.evaluation.prompt_table import PROMPTS, attempts, percent
from egotwin_demo.evaluation.report import Table
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.generation.motion_generator import generate_motion
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_estimate import estimate_scene
from egotwin_demo.pipeline.scenes import reconstruct
from egotwin_demo.resources import ASSETS

COLUMNS = ("Foot slide in walks, cm/s", "Jerk, m/s³")


def row(actions: list[str], motions: list) -> dict:
    physics, done = physics_row(motions, actions), list(map(does, actions, motions))
    return {"Done as asked, %": percent(done)} | {column: physics[column] for column in COLUMNS}


def text_scales(model: str) -> Table:
    prompts = [(action, prompt) for action, own in PROMPTS["tuning"].items() for prompt in own]
    table = Table(f"Text scale, on {len(prompts)} prompts", [])
    for scale in (0, 1, 1.5, 2, 2.5, 3, 4, 6):
        made = attempts(Candidate(load_models(model), text_scale=scale), prompts)
        table.rows[str(scale)] = row([a.action for a in made], [a.motion for a in made])
    return table


def video_scales(model: str) -> Table:
    models, photo, start = (
        load_models(model),
        read_photo(ASSETS / "examples/street.jpg"),
        preset_pose("stand"),
    )
    state = InitialState.in_scene(reconstruct(photo, estimate_scene(models, photo), start), start)
    prompts = [(action, own[0]) for action, own in PROMPTS["tuning"].items() if action != "stand up"][::2]
    table = Table(f"Video scale, on {len(prompts)} prompts in a street", [])
    for scale in (0, 1, 4):
        requests = [Request(prompt=prompt, image="-", out="-", video_scale=scale) for _, prompt in prompts]
        motions = [
            generate_motion(models, request, seed, state).motion for seed, request in enumerate(requests)
        ]
        table.rows[str(scale)] = row([action for action, _ in prompts], motions)
    return table


def run(options: EvalOptions) -> None:
    with torch.no_grad():
        for table in (text_scales, video_scales):
            print(table(options.model), flush=True)
