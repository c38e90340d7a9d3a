"""Reads Biovision Hierarchy text, in the file's own units and axes."""

import numpy as np
from scipy.spatial.transform import Rotation

from egotwin_demo.body.retarget import RigMotion
from egotwin_demo.errors import Refusal


def parse_bvh(text: str) -> RigMotion:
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
