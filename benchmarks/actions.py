"""How often takes do what unseen wording asks, and how well they stand on their feet.

Run as `python -m benchmarks.actions [MODEL] [SEEDS] [TEXT_SCALE]`.
"""

import sys

import numpy as np

from egotwin_demo import Request
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import CONTACT_JOINTS
from egotwin_demo.evaluation.actions import RULES
from egotwin_demo.pipeline.models import load_models
from egotwin_demo.pipeline.performer import Performer

# Model-written. The training captions cannot produce any of these sentences.
PROMPTS = {
    "walk": (
        "walk over to the far end",
        "I'm going to stroll onward",
        "make your way forward",
        "朝前面走一走",
    ),
    "run": ("run as if chased", "go running down the lane", "take off at a jog", "快点跑过去"),
    "turn left": ("hang a left", "turn yourself leftwards", "I spin to my left side", "把身体转到左侧"),
    "turn right": ("hang a right", "turn yourself rightwards", "I spin to my right side", "把身体转到右侧"),
    "jump": ("jump off the ground", "do a little hop", "give one big jump", "用力跳一次"),
    "sit": ("be seated", "plop down on a stool", "I'd like to sit for a while", "找个地方坐一会儿"),
    "kick": ("give the bin a good kick", "punt the football", "kick high", "抬腿踢出去"),
    "wave": ("wave farewell", "give them a friendly wave", "wave to the camera", "向朋友挥挥手"),
    "walk, turn left, wave": (
        "go on a few paces, hang a left, and wave farewell",
        "walk onward, turn leftwards, then wave at them",
    ),
}


def main(model: str = "compact", seeds: str = "5", text_scale: str | None = None) -> None:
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
