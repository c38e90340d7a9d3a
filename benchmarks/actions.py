"""How often takes do what unseen wording asks, and how well they stand on their feet.

Run as `python -m benchmarks.actions [MODEL] [SEEDS] [TEXT_SCALE]`.
"""

import sys

import numpy as np

from benchmarks.prompts import PROMPTS
from egotwin_demo import Request
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import CONTACT_JOINTS
from egotwin_demo.evaluation.actions import RULES
from egotwin_demo.pipeline.models import load_models
from egotwin_demo.pipeline.performer import Performer


def main(model: str = "compact", seeds: str = "3", text_scale: str | None = None) -> None:
    models, scale = load_models(model), {"text_scale": text_scale} if text_scale else {}
    slides, sinks = [], []
    for action, prompts in PROMPTS.items():
        passed = np.zeros((len(prompts), int(seeds)), bool)
        for row, seed in np.ndindex(passed.shape):
            request = Request(prompt=prompts[row], out=".", motion_only=True, **scale)
            seed_of_take = 100 * row + seed
            motion = Performer(models, request, seed_of_take, preset_pose("stand"), None).perform(
                WINDOW_POSES
            )
            passed[row, seed] = RULES[action](motion)
            sinks.append(-floor_gaps(motion).min())
            if action == "walk":
                steps = np.linalg.norm(np.diff(motion.positions[:, CONTACT_JOINTS], axis=0), axis=-1)
                slides.append(steps.min(1).mean() * MOTION_FPS)
        print(f"{action}: {passed.sum()} of {passed.size}, by wording {passed.sum(1)}", flush=True)
    print(f"slowest foot joint in walks: {100 * np.mean(slides):.1f} cm/s")
    print(f"deepest under the floor: {100 * max(sinks):.1f} cm")


if __name__ == "__main__":
    main(*sys.argv[1:])
