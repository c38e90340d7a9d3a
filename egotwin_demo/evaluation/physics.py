"""Whether a motion stands on its feet and moves smoothly."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import CONTACT_JOINTS, OFFSETS, PARENTS
from egotwin_demo.evaluation.kinematics import Kinematics
from egotwin_demo.evaluation.report import Figure, Row, mean_of

_LONGEST_FLIGHT_POSES = 13


def jerk(motion: Motion) -> Float[Array, " steps"]:
    """In m/s³, averaged over the joints."""
    return np.linalg.norm(np.diff(motion.positions, 3, axis=0), axis=-1).mean(1) * MOTION_FPS**3


def foot_slide_cm_s(motion: Motion) -> float | None:
    """The speed of the slowest foot joint while walking, or None if the motion is not a walk."""
    speed = Kinematics(motion).speed[1:]
    walking = (speed > 0.4) & (speed < 2)
    steps = np.linalg.norm(np.diff(motion.positions[:, CONTACT_JOINTS], axis=0), axis=-1).min(1)
    return 100 * MOTION_FPS * float(steps[walking].mean()) if walking.mean() > 0.5 else None


def floats(motion: Motion) -> bool:
    """Clear of the floor by 3 cm for longer than a jump lasts."""
    airborne = floor_gaps(motion).min(1) > 0.03
    return bool(ndimage.binary_erosion(airborne, np.ones(_LONGEST_FLIGHT_POSES + 1)).any())


def _bone_error_m(motion: Motion) -> float:
    lengths = np.linalg.norm(motion.positions - motion.positions[:, PARENTS], axis=-1)
    return float(np.abs(lengths - np.linalg.norm(OFFSETS, axis=1))[:, 1:].max())


def physics_row(motions: Sequence[Motion], asked: Sequence[str]) -> Row:
    """A walk is a motion whose words say "walk" and that travels at a walking pace."""
    walks = [motion for motion, words in zip(motions, asked, strict=True) if "walk" in words.lower()]
    slides = [slide for motion in walks if (slide := foot_slide_cm_s(motion)) is not None]
    return {
        "Foot slide in walks, cm/s": mean_of(slides),
        "Deepest joint under the floor, cm": Figure(
            100 * max(0, *(-m.positions[..., 1].min() for m in motions))
        ),
        "Floating, %": mean_of([100 * floats(motion) for motion in motions]),
        "Worst bone length error, mm": Figure(1000 * max(map(_bone_error_m, motions))),
        "Jerk, m/s³": mean_of([jerk(motion).mean() for motion in motions]),
    }
