"""TV2M: the body for a first-person video that is given."""

from functools import partial

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, resampled
from egotwin_demo.body.skeleton import EYES_IN_HEAD
from egotwin_demo.formats.footage import import_footage
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.filming import Shots
from egotwin_demo.pipeline.head_conditioned import HeadConditionedGenerator
from egotwin_demo.pipeline.making import Making
from egotwin_demo.pipeline.take import VIDEO
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import LEVEL_MOUNT
from egotwin_demo.tracking.camera_path import track_camera


def make_tv2m(making: Making) -> None:
    assert making.request.video is not None
    request, start = making.request, making.inputs.start
    tracking = making.stage("Tracking the camera", 0.03, 0.5)
    footage = import_footage(
        making.request.video, making.folder / VIDEO, request.seconds, on_wait=partial(tracking, 0)
    )
    making.sources["video"] = VIDEO
    count = (round(footage.seconds * MOTION_FPS) - 1) // POSES_PER_FRAME * POSES_PER_FRAME + 1
    eye_height_m = float(start.Ts_world_head[0, 1] @ np.append(EYES_IN_HEAD, 1))
    estimate = partial(making.models.estimate_geometry, quick=True)
    tracked = track_camera(footage.frames, count, request.fov, eye_height_m, estimate, tracking)
    if tracked.lost_at_seconds:
        first = tracked.lost_at_seconds[0]
        making.notes.add(
            f"Tracking skipped a cut or a blur, first at {first:.1f} s; the path may be off from there."
        )
    heads = tracked.Ts_world_camera @ np.linalg.inv(LEVEL_MOUNT)
    follower = HeadConditionedGenerator(making.models, request, making.seed, start, heads)
    motion = follower.follow(footage, making.stage("Performing", 0.5, 0.6))
    making.notes.update(follower.notes)
    lens, fps = tracked.lens.central_square, request.fps
    write_motion_files(motion, LEVEL_MOUNT, lens, making.folder)
    filmed, seconds = resampled(motion, MOTION_FPS, fps), np.arange(count) / MOTION_FPS
    cameras = rot.rigid_between(seconds, tracked.Ts_world_camera, np.arange(len(filmed)) / fps)
    making.film(
        Shots(
            footage.squares(request.size, fps), Animation.of(filmed, lens.tan_x), cameras, fps, request.size
        )
    )
