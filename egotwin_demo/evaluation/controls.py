"""Spoils real takes, for the rows that show what a metric gives for nonsense."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.evaluation.evaluators import Video
from egotwin_demo.scene.pictures import resized


def spoiled_motion(motion: Motion, rng: np.random.Generator) -> Motion:
    """Its first pose alone: shaken, dragged over the floor, and lifted or sunk."""
    shake = rot.from_rotvec(rng.normal(0, 0.06, (*motion.Rs_parent_joint.shape[:2], 3)))
    drift = np.outer(np.arange(len(motion)), [0.03, 0, 0.02]) + [0, rng.choice((-0.2, 0.2)), 0]
    return Motion(motion.pelvis[0] + drift, motion.Rs_parent_joint[0] @ shake)


def spoiled_video(video: Video, rng: np.random.Generator) -> Video:
    """Out of order, and blurred."""
    return resized(resized(rng.permutation(video), 12), video.shape[1])
