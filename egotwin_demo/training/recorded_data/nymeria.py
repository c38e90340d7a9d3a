"""A Nymeria download: its sequences' bodies, head cameras and narrations, brought onto one clock."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.scene.camera import LEVEL_MOUNT, head_mount
from egotwin_demo.training.recorded_data.aria import ARIA_LENS, AriaCamera
from egotwin_demo.training.recorded_data.recording import Recording, Source, timed_rows
from egotwin_demo.training.recorded_data.xsens import read_xsens

_BODY, _VIDEO = "body/xdata.npz", "recording_head/data/data.vrs"
_TRAJECTORY = "recording_head/mps/slam/closed_loop_trajectory.csv"
# Their rows span about 5 s. The activity summaries span far more.
_NARRATIONS = ("narration/atomic_action.csv", "narration/motion_narration.csv")
_TRAJECTORY_COLUMNS = ("tracking_timestamp_us", *(f"q{axis}_world_device" for axis in "xyzw"))


def nymeria_sources(download: Path) -> list[Source]:
    """`download` holds sequence folders, or is one."""
    sources = []
    for folder in (download, *sorted(download.glob("*/"))):
        if any((folder / part).exists() for part in (_BODY, _VIDEO)):
            try:
                about = json.loads((folder / "metadata.json").read_bytes())
                person, place = str(about["fake_name"]), str(about["location"])
            except (OSError, ValueError, LookupError, TypeError) as error:
                raise Refusal(
                    f"{folder} has no metadata.json with fake_name and location, which the split needs."
                ) from error
            sources.append(Source(folder.resolve().name, person, place, partial(read_sequence, folder)))
    return sources


def _narration(folder: Path, device_ns: Int[Array, " poses"]) -> list[tuple[int, str]]:
    """Its times are the head device's, in seconds. It calls the wearer C."""
    captions = []
    for path in (folder / name for name in _NARRATIONS if (folder / name).exists()):
        for start, _, row in timed_rows(path):
            text = " ".join(said for column, said in row.items() if column.startswith("describe") and said)
            if text and device_ns[0] <= start * 1e9:
                first = int(np.abs(device_ns - start * 1e9).argmin())
                captions.append((first, re.sub(r"\bC\b", "the person", text)))
    return captions


def _mount(path: Path, camera: AriaCamera, motion: Motion, device_ns: Array) -> Float[Array, "4 4"]:
    """The head and the glasses turn together, so their turns' axes differ by the mount."""
    if not path.exists():
        return LEVEL_MOUNT
    try:
        with path.open(encoding="utf-8-sig") as file:
            names = file.readline().strip().split(",")
            rows = np.loadtxt(
                file, delimiter=",", usecols=[names.index(name) for name in _TRAJECTORY_COLUMNS]
            )
        tracked = (rows[0, 0] <= device_ns / 1000) & (device_ns / 1000 <= rows[-1, 0])
        devices = Rotation.from_quat(rows[np.searchsorted(rows[:, 0], device_ns[tracked] / 1000), 1:])
        cameras = devices * Rotation.from_matrix(camera.R_device_camera)
        heads = Rotation.from_matrix(motion.Rs_world_joint[tracked, HEAD])
        turns = ((poses[:-2].inv() * poses[2:]).as_rotvec() for poses in (heads, cameras))
        return head_mount(Rotation.align_vectors(*turns)[0].as_matrix())
    except (ValueError, IndexError) as error:
        raise Refusal(f"{path.name} is damaged, or does not cover the body's recording.") from error


def read_sequence(folder: Path) -> Recording:
    for part in (_BODY, _VIDEO, "narration"):
        if not (folder / part).exists():
            raise Refusal(f"Its {part} has not been downloaded.")
    motion, timecode_ns = read_xsens(folder / _BODY)
    camera = AriaCamera(folder / _VIDEO)
    device_ns = np.array([camera.device_ns(stamp) for stamp in timecode_ns])
    # Outside the head's recording the conversion stands still at its first or last time.
    both = np.flatnonzero(np.diff(device_ns) > 0.9 * np.diff(timecode_ns))
    if len(both) < WINDOW_POSES:
        raise Refusal("The body and the head camera were not recorded at the same time.")
    motion, device_ns = motion[both[0] : both[-1] + 2], device_ns[both[0] : both[-1] + 2]

    def frames(first: int) -> list[Array]:
        seen = map(camera.frame_at, device_ns[first : first + WINDOW_POSES : POSES_PER_FRAME])
        return [frame for frame in seen if frame is not None]

    mount = _mount(folder / _TRAJECTORY, camera, motion, device_ns)
    return Recording(motion, _narration(folder, device_ns), frames, ARIA_LENS, mount)
