"""Biovision Hierarchy text."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_NAMES, BONE_OFFSETS, BONE_PARENTS, FINGER_BONES
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.rig import Rig, check_finite, check_size
from egotwin_demo.body.skeleton import HEAD, JOINT_COUNT
from egotwin_demo.errors import Refusal


class _Skeleton(NamedTuple):
    names: list[str]
    parents: list[int]
    offsets: list[list[float]]
    channels: list[list[tuple[str, str]]]  # an axis, and "position", "rotation" or "scale"


def write_bvh(motion: Motion, path: Path, fps: float = MOTION_FPS) -> None:
    """Metres and Y up. Zero rotations give a T-pose, and the root's channels are its world position."""
    fingers = motion.finger_rotvecs.reshape(len(motion), -1, 3)

    def channels(bone: int) -> Float[Array, "frames 3"]:
        is_finger = bone >= JOINT_COUNT
        Rs = rot.from_rotvec(fingers[:, bone - JOINT_COUNT]) if is_finger else motion.Rs_parent_joint[:, bone]
        angles = rot.to_scipy(Rs).as_euler(_order(bone), degrees=True, suppress_warnings=True)
        return np.unwrap(angles, period=360, axis=0)  # importers interpolate channels, not rotations

    header = [
        "HIERARCHY",
        *_hierarchy(0),
        "MOTION",
        f"Frames: {len(motion)}",
        f"Frame Time: {1 / fps:.8g}",
    ]
    bones = list(_depth_first(0))
    formats = ["%.5f"] * 3 + ["%.5f" if bone < JOINT_COUNT else "%.2f" for bone in bones for _ in "XYZ"]
    rows = np.hstack([motion.pelvis, *map(channels, bones)])
    np.savetxt(path, rows, formats, header="\n".join(header), comments="")


def _order(bone: int) -> str:
    """A finger bends past 90 degrees about Z, which as the middle axis would lock the other two."""
    return "YZX" if bone < JOINT_COUNT else "ZYX"


def _children(bone: int) -> list[int]:
    """Without the twist bones, which only a skin needs."""
    return [child for child in range(FINGER_BONES["Right"].stop) if BONE_PARENTS[child] == bone]


def _depth_first(bone: int) -> Iterator[int]:
    yield bone
    for child in _children(bone):
        yield from _depth_first(child)


def _hierarchy(bone: int) -> Iterator[str]:
    def offset(metres: Iterable[float]) -> str:
        return "OFFSET " + " ".join(f"{value:.5f}" for value in metres)

    position = "3" if bone else "6 Xposition Yposition Zposition"
    rotations = " ".join(f"{axis}rotation" for axis in _order(bone))
    inside = [offset(BONE_OFFSETS[bone]), f"CHANNELS {position} {rotations}"]
    inside += [line for child in _children(bone) for line in _hierarchy(child)]
    if not _children(bone):
        tip = (
            (0, 0.16, 0) if bone == HEAD else BONE_OFFSETS[bone] * (1 if bone >= JOINT_COUNT else [0, 0, 0.5])
        )
        inside += ["End Site", "{", "\t" + offset(tip), "}"]
    yield from (
        f"{'JOINT' if bone else 'ROOT'} {BONE_NAMES[bone]}",
        "{",
        *("\t" + line for line in inside),
        "}",
    )


def parse_bvh(text: str, fps: float | None = None, needed: Callable[[Rig], list[int]] | None = None) -> Rig:
    """End sites become joints, named after their parent with " end".

    `needed` is shown the first frame, and lists the joints to keep, with all their ancestors.
    """
    parts = re.split(
        r"\bMOTION\s+Frames\s*:\s*(\S+)\s+Frame\s+Time\s*:\s*(\S+)", text, maxsplit=1, flags=re.IGNORECASE
    )
    if len(parts) != 4:
        raise Refusal("it is not a complete BVH file: MOTION, Frames or Frame Time is missing")
    try:
        skeleton = _skeleton(parts[0])
        frames, fps = int(parts[1]), fps or 1 / float(parts[2])
    except Refusal:
        raise
    except (ValueError, IndexError, StopIteration, ZeroDivisionError) as error:
        raise Refusal("its BVH header is damaged, or has a number that is not written like 0.5") from error
    check_size(frames, len(skeleton.names), fps)
    try:
        values = np.fromstring(parts[3].strip(), sep=" ")
    except ValueError as error:
        raise Refusal("its frames hold something that is not a number written like 0.5") from error
    width = sum(map(len, skeleton.channels))
    # Exporters miscount by one, and people append rows without changing the count.
    rows_are_whole = (
        len(parts[3].lstrip().partition("\n")[0].split()) == width > 0 and len(values) % width == 0
    )
    if rows_are_whole and len(values) // width >= frames - 1:
        check_size(frames := len(values) // width, len(skeleton.names), fps)
    if len(values) != frames * width:
        cause = "it is cut short" if len(values) < frames * width else "its frame count is wrong"
        raise Refusal(f"{cause}: it announces {frames} frames and holds {len(values) / max(width, 1):.6g}")
    check_finite(values)
    del text, parts  # a long file's text is as large as its poses

    rows, kept = values.reshape(frames, width), list(range(len(skeleton.names)))
    fps = round(fps) if abs(fps / round(fps) - 1) < 5e-4 else fps
    return _posed(skeleton, rows, fps, needed(_posed(skeleton, rows[:1], fps, kept)) if needed else kept)


def _adds_positions(skeleton: _Skeleton, row: Float[Array, " channels"]) -> bool:
    """Whether position channels add to the offsets, as MakeHuman's do, or replace them, as Blender's do."""
    firsts, near_zero = np.cumsum([0, *map(len, skeleton.channels)]), []
    for parent, offset, channels, first in zip(*skeleton[1:], firsts, strict=False):
        moved = [row[column] for column, (_, kind) in enumerate(channels, first) if kind == "position"]
        if parent >= 0 and moved and any(offset):
            near_zero.append(np.linalg.norm(moved) < 0.25 * np.linalg.norm(offset))
    return 2 * sum(near_zero) > len(near_zero)


def _posed(skeleton: _Skeleton, rows: Float[Array, "frames channels"], fps: float, kept: list[int]) -> Rig:
    parents = [kept.index(parent) if (parent := skeleton.parents[joint]) >= 0 else -1 for joint in kept]
    firsts, rest = np.cumsum([0, *map(len, skeleton.channels)]), np.array(skeleton.offsets)[kept]
    positions, world = np.empty((len(rows), len(kept), 3)), np.empty((len(rows), len(kept), 3, 3), np.float32)
    adds_positions, scales = _adds_positions(skeleton, rows[0]), {-1: np.ones(3)}
    for joint, (theirs, parent) in enumerate(zip(kept, parents, strict=True)):
        offset, local = np.tile(rest[joint], (len(rows), 1)), np.eye(3)
        kept_offset = rest[joint] * (adds_positions and parent >= 0)
        scales[joint] = scales[parent]
        for column, (axis, kind) in enumerate(skeleton.channels[theirs], firsts[theirs]):
            if kind == "position":
                offset[:, "xyz".index(axis)] = rows[:, column] + kept_offset["xyz".index(axis)]
            elif kind == "scale":
                scales[joint] = scales[joint] * np.where(np.array(list("xyz")) == axis, rows[:, [column]], 1)
            else:
                local = local @ rot.about(axis, np.radians(rows[:, column]))
        world[:, joint] = world[:, parent] @ local if parent >= 0 else local
        positions[:, joint] = (
            positions[:, parent] + rot.apply(world[:, parent], offset * scales[parent])
            if parent >= 0
            else offset
        )
        rest[joint] += rest[parent] if parent >= 0 else 0
    return Rig([skeleton.names[joint] for joint in kept], parents, fps, positions, world, rest)


def _skeleton(hierarchy: str) -> _Skeleton:
    names, parents, offsets, channels = skeleton = _Skeleton([], [], [], [])
    open_joints, words = [-1], iter(re.findall(r"[{}]|[^\s{}]+", hierarchy))
    for word in map(str.upper, words):
        if word in ("ROOT", "JOINT", "END"):
            name = " ".join(iter(words.__next__, "{"))
            names.append(f"{names[open_joints[-1]]} end" if word == "END" else name)
            parents.append(open_joints[-1])
            offsets.append([0.0, 0.0, 0.0])
            channels.append([])
            open_joints.append(len(names) - 1)
        elif word == "}":
            open_joints.pop()
        elif word == "OFFSET":
            offsets[open_joints[-1]] = [float(next(words)) for _ in range(3)]
        elif word == "CHANNELS":
            named = [next(words).lower() for _ in range(int(next(words)))]
            if not all(re.fullmatch("[xyz](position|rotation|scale)", name) for name in named):
                raise Refusal(
                    f"its joint {names[-1]!r:.40} has a channel that is not a position, a rotation or a scale"
                )
            channels[open_joints[-1]] = [(name[0], name[1:]) for name in named]
    if open_joints != [-1] or not names:
        raise ValueError("unbalanced braces")
    return skeleton
