"""Biovision Hierarchy text."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.retarget import RigMotion
from egotwin_demo.body.skeleton import HEAD, HUMANOID_NAMES, OFFSETS, PARENTS, WRISTS
from egotwin_demo.errors import Refusal


def write_bvh(motion: Motion, path: Path) -> None:
    """Metres and Y up. Zero rotations give a T-pose, and the root's channels are its world position."""
    angles = Rotation.from_matrix(motion.Rs_parent_joint).as_euler(
        "YZX", degrees=True, suppress_warnings=True
    )
    angles = np.unwrap(angles, period=360, axis=0)  # importers interpolate channels, not rotations
    header = [
        "HIERARCHY",
        *_hierarchy(0),
        "MOTION",
        f"Frames: {len(motion)}",
        f"Frame Time: {1 / MOTION_FPS}",
    ]
    rows = np.hstack([motion.pelvis, angles.reshape(len(motion), -1)])
    np.savetxt(path, rows, "%.5f", header="\n".join(header), comments="")


def _hierarchy(joint: int) -> Iterator[str]:
    """Depth first, which is also the order of our joints."""

    def offset(metres: Iterable[float]) -> str:
        return "OFFSET " + " ".join(f"{value:.5f}" for value in metres)

    position = "3" if joint else "6 Xposition Yposition Zposition"
    inside = [offset(OFFSETS[joint]), f"CHANNELS {position} Yrotation Zrotation Xrotation"]
    inside += [line for child, parent in enumerate(PARENTS) if parent == joint for line in _hierarchy(child)]
    if joint not in PARENTS:
        tip = (0, 0.16, 0) if joint == HEAD else OFFSETS[joint] * (0.7 if joint in WRISTS else [0, 0, 0.5])
        inside += ["End Site", "{", "\t" + offset(tip), "}"]
    yield from (
        f"{'JOINT' if joint else 'ROOT'} {HUMANOID_NAMES[joint]}",
        "{",
        *("\t" + line for line in inside),
        "}",
    )


def parse_bvh(text: str) -> RigMotion:
    """In the file's own units and axes."""
    try:
        return _parse(text)
    except (ValueError, IndexError, StopIteration, ZeroDivisionError) as error:
        raise Refusal(f"This is not a complete BVH file ({error}).") from error


def _parse(text: str) -> RigMotion:
    hierarchy, samples = text.split("MOTION", 1)
    names: list[str] = []
    parents: list[int] = []
    offsets: list[list[float]] = []
    channels: list[list[str]] = []
    open_joints: list[int | None] = [-1]
    words = iter(hierarchy.split())
    for word in words:
        if word in ("ROOT", "JOINT"):
            parents.append(-1 if open_joints[-1] is None else open_joints[-1])
            open_joints.append(len(names))
            names.append(next(words))
        elif word == "End":
            open_joints.append(None)
        elif word == "}":
            open_joints.pop()
        elif word == "OFFSET" and open_joints[-1] is not None:
            offsets.append([float(next(words)) for _ in range(3)])
        elif word == "CHANNELS":
            channels.append([next(words) for _ in range(int(next(words)))])

    _, frames, _, _, frame_time, *numbers = samples.split()
    values = np.array(numbers, dtype=float).reshape(int(frames), sum(map(len, channels)))
    columns = np.split(values, np.cumsum([len(own) for own in channels])[:-1], axis=1)
    rotations = []
    for own, own_values in zip(channels, columns, strict=True):
        turning = [index for index, name in enumerate(own) if name.endswith("rotation")]
        order = "".join(own[index][0] for index in turning)
        rotations.append(Rotation.from_euler(order, own_values[:, turning], True).as_matrix())
    root = columns[0][:, [channels[0].index(axis + "position") for axis in "XYZ"]]
    fps = 1 / float(frame_time)
    return RigMotion(names, parents, np.array(offsets), root, np.stack(rotations, axis=1), fps)
