"""A head-worn camera's path in metres, upright and over the floor, from its video."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array, runs
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.errors import Refusal
from egotwin_demo.reconstruction.point_map import point_map
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.tracking.drift import Hint, without_drift
from egotwin_demo.tracking.feature_tracks import follow_features
from egotwin_demo.tracking.odometry import Odometry
from egotwin_demo.tracking.repeats import without_repeats

Frame = UInt8[Array, "height width 3"]
_FRAMES_BETWEEN_HINTS = 32
_FEWEST_HINTS = 6
_LONGEST_GAP_FRAMES = 20
_LOWEST_STANDING_EYE_M = 1.4
_STANDING_SPAN_FRAMES = 12 * MOTION_FPS


@dataclass(frozen=True)
class TrackedCamera:
    """The first camera is over the origin and faces +Z."""

    Ts_world_camera: Float[Array, "frames 4 4"]
    lens: Lens
    lost_at_seconds: list[float]  # briefly, as at a cut


def _fresh(frames: Iterable[Frame], shown_at: list[int]) -> Iterator[Frame]:
    for index, frame in without_repeats(enumerate(frames)):
        shown_at.append(index)
        yield frame


def track_camera(
    frames: Callable[[], Iterable[Frame]],
    count: int,
    fov_degrees: float | None,
    eye_height_m: float,
    estimate_geometry: Callable[[Frame, float | None], Geometry],
    progress: Callable[[float], None],
) -> TrackedCamera:
    """`frames` gives `count` frames at `MOTION_FPS`. Depth and gravity in a few fix scale and tilt."""
    picked = np.linspace(0, count - 1, max(count // _FRAMES_BETWEEN_HINTS, _FEWEST_HINTS)).round().astype(int)
    stills = [frame for index, frame in enumerate(frames()) if index in picked]
    geometries = []
    for still in stills:
        geometries.append(estimate_geometry(still, fov_degrees))
        progress(0.5 * len(geometries) / len(stills))
    height, width, _ = stills[0].shape
    lens = Lens.from_fov(
        float(np.median([geometry.lens.fov_degrees for geometry in geometries])), width, height
    )

    shown_at: list[int] = []
    sightings = []
    for seen in follow_features(_fresh(frames(), shown_at), lens, 220):
        sightings.append(seen)
        progress(0.5 + 0.3 * shown_at[-1] / count)
    odometry = Odometry(sightings)
    _refuse_if_lost(np.array(shown_at), odometry.lost)

    odometry.adjust(free_lens=fov_degrees is None, on_step=lambda: progress(0.9))

    hints = []
    for index, geometry in zip(picked, geometries, strict=True):
        frame = int(np.searchsorted(shown_at, index, "right") - 1)
        depth = _in_camera_heights(geometry)
        column, row = (lens.project(sightings[frame].rays).clip(0, 0.999) * depth.shape[::-1]).astype(int).T
        stretches = depth[row, column] * eye_height_m / odometry.depths(frame)
        hints.append(
            Hint(
                frame, geometry.up_in_camera, geometry.along_wall_in_camera, stretches[np.isfinite(stretches)]
            )
        )
    Ts_world_camera, zoom = without_drift(odometry.Ts_first_camera, hints), odometry.zoom
    Ts_world_camera = _at_every_frame(Ts_world_camera, np.array(shown_at), count)
    lost_at = (np.array(shown_at[1:])[odometry.lost] / MOTION_FPS).tolist()
    return TrackedCamera(
        _over_floor(Ts_world_camera, eye_height_m), Lens(lens.tan_x * zoom, lens.tan_y * zoom), lost_at
    )


def _in_camera_heights(geometry: Geometry) -> Float[Array, "rows columns"]:
    T_world_photo = rot.rigid(facing_forward(geometry.up_in_camera), np.array([0, 1.0, 0]))
    return point_map(geometry, T_world_photo).depth_m


def _refuse_if_lost(shown_at: Array, lost: Array) -> None:
    longest = max(runs(lost), key=lambda run: shown_at[run.stop] - shown_at[run.start], default=None)
    if longest and (
        shown_at[longest.stop] - shown_at[longest.start] > _LONGEST_GAP_FRAMES or lost.mean() > 0.25
    ):
        raise Refusal(
            f"The camera could not be tracked at {shown_at[longest.start] / MOTION_FPS:.1f} s: the video "
            "is too dark, blank, blurred or jumpy there."
        )


def _at_every_frame(Ts_world_camera: Float[Array, "shown 4 4"], shown_at: Array, count: int) -> Array:
    # Repeats come in uneven runs, such as 3, 3, 4, although the frames were evenly spaced.
    times = smoothed_keeping_ends(shown_at.astype(float), 1.5)
    return rot.rigid_between(times, Ts_world_camera, np.arange(count).clip(times[0], times[-1]))


def _over_floor(Ts_world_camera: Float[Array, "frames 4 4"], eye_height_m: float) -> Array:
    """Height drifts, so a wearer who starts standing is taken to stand at least every twelve seconds."""
    heading = rot.heading(Ts_world_camera[0, :3, :3] @ rot.about("y", np.pi))
    T_world_first = rot.rigid(rot.about("y", heading), Ts_world_camera[0, :3, 3])
    cameras = np.linalg.inv(T_world_first) @ Ts_world_camera
    heights = ndimage.gaussian_filter1d(cameras[:, 1, 3], MOTION_FPS / 4, mode="nearest")
    usual = ndimage.grey_closing(
        np.pad(heights, _STANDING_SPAN_FRAMES, mode="reflect"), _STANDING_SPAN_FRAMES
    )
    standing = usual[_STANDING_SPAN_FRAMES:-_STANDING_SPAN_FRAMES]
    cameras[:, 1, 3] += eye_height_m - (standing if eye_height_m > _LOWEST_STANDING_EYE_M else heights[0])
    cameras[:, 1, 3] = cameras[:, 1, 3].clip(0.2)
    return cameras
