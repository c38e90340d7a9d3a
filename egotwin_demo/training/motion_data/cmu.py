"""The CMU motion capture, retargeted, calibrated and split."""

import csv
import lzma
import zlib
from itertools import groupby
from pathlib import Path

import numpy as np
from tqdm import tqdm

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, floor_gaps
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.joint_map import map_joints
from egotwin_demo.body.motion import MOTION_FPS, Motion, resampled
from egotwin_demo.body.retarget import in_our_world, posed_like
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.skeleton import (
    ANKLES,
    CHEST,
    HEAD,
    JOINT_COUNT,
    NECK,
    PELVIS,
)
from egotwin_demo.formats.bvh import parse_bvh
from egotwin_demo.training.motion_data.archive import Clip

SECOND_PARTNERS = {19, 21, 23, 34, 61}


def is_held_out(subject: int, description: str) -> bool:
    """One in twelve. A subject's retakes of an action, and a partner's half of it, stay together."""
    scene = subject - (subject in SECOND_PARTNERS)
    action = "".join(filter(str.isalpha, description.split("(")[0].lower()))
    return zlib.crc32(f"{scene} {action}".encode()) % 12 == 5


def import_clips(mocap: Path) -> list[Clip]:
    def table(name: str) -> list[dict[str, str]]:
        lines = (mocap / name).read_text("utf-8").splitlines()
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))

    themes = {row["subject"]: row["theme"] for row in table("subjects.tsv")}
    rows = [row for row in table("index.tsv") if row["quality"] == "ok" and int(row["frames"]) > 20]
    clips = []
    for subject, group in groupby(tqdm(rows, "retargeting"), key=lambda row: row["subject"]):
        own = list(group)
        texts = (lzma.decompress((mocap / f"cmu/{r['clip']}.bvh.xz").read_bytes()) for r in own)
        motions = [_retargeted(parse_bvh(text.decode())) for text in texts]
        for row, motion in zip(own, _calibrated(motions), strict=True):
            description = row["description"] or themes.get(subject, "")
            held_out = is_held_out(int(subject), description)
            clips.append(Clip(row["clip"], description, held_out, motion))
    return clips


def _retargeted(rig: Rig) -> Motion:
    """The first two frames are an added T-pose and the jump out of it."""
    joints = map_joints(rig)
    rig = in_our_world(rig, joints)
    motion = place_ankles(
        posed_like(rig, joints), rig.positions[:, [joints.limbs[ankle] for ankle in ANKLES]]
    )
    return resampled(motion[2:], rig.fps, MOTION_FPS)


def _calibrated(motions: list[Motion]) -> list[Motion]:
    """Removes one subject's marker offsets, which tilt the head (our camera) by tens of degrees."""
    motions = [_grounded(motion) for motion in motions]
    world = np.concatenate([motion.Rs_world_joint for motion in motions])
    positions = np.concatenate([motion.positions for motion in motions])
    contacts = np.concatenate([detect_contacts(motion) for motion in motions])
    trunk = rot.unit(positions[:, NECK] - positions[:, PELVIS])
    upright = (trunk[:, 1] > 0.95) & (positions[:, PELVIS, 1] > 0.8)
    if upright.sum() < 16:
        return motions
    Rs_heading_world = rot.about("y", -rot.heading(world[:, CHEST]))
    fixes = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    for joint, usual_pitch in ((NECK, 6.0), (HEAD, 3.0)):
        typical = np.median(rot.to_6d((Rs_heading_world @ world[:, joint])[upright]), axis=0)
        fixes[joint] = rot.from_6d(typical).T @ rot.about("x", np.radians(usual_pitch))
    for ankle, planted in zip(ANKLES, contacts[:, ::2].T & upright, strict=True):
        if planted.any():
            up_in_foot = np.median(world[planted, ankle, 1], axis=0)
            fixes[[ankle, ankle + 1]] = rot.between(np.array([0, 1.0, 0]), up_in_foot)
    return [_grounded(Motion.from_world(m.pelvis, m.Rs_world_joint @ fixes)) for m in motions]


def _grounded(motion: Motion) -> Motion:
    lowest = floor_gaps(motion).min(1)
    return motion.shifted(np.array([[0, -np.percentile(lowest, 25), 0]]))
