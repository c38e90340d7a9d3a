"""How faithfully other tools' motion files come onto our skeleton.

Run as `egotwin eval --only motion-files FOLDER`.
"""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.joint_map import map_joints
from egotwin_demo.body.retarget import in_our_world, retarget
from egotwin_demo.body.skeleton import ARMS, LEGS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Figure, Table
from egotwin_demo.formats import motion_file

LIMBS = np.array([*ARMS.values(), *LEGS.values()])


def row(path: Path) -> dict:
    with patch.object(motion_file, "retarget", wraps=retarget) as watched:
        started = time.perf_counter()
        motion = motion_file.read_motion(path).motion
        seconds = time.perf_counter() - started
    [rig] = watched.call_args.args
    joints = map_joints(rig)
    theirs = in_our_world(rig, joints).positions[:, np.vectorize(joints.limbs.get)(LIMBS)]
    ours, theirs = (rot.unit(np.diff(points, axis=2)) for points in (motion.positions[:, LIMBS], theirs))
    gaps = 100 * floor_gaps(motion).min(1)
    figures = {"Worst limb, °": np.degrees(np.linalg.norm(ours - theirs, axis=-1).max())}
    figures |= {
        "Median gap to the floor, cm": np.median(gaps),
        "Deepest, cm": -gaps.min(),
        "Seconds": seconds,
    }
    return {name: Figure(value) for name, value in figures.items()}


def run(options: EvalOptions) -> None:
    paths = [path for path in sorted(options.inputs[0].iterdir()) if path.suffix in motion_file.SUFFIXES]
    print(Table("Retargeting", [], {path.name: row(path) for path in paths}))
