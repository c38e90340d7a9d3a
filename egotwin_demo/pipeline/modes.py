"""The three ways to make a take, each of which fills its folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.features import start_frame
from egotwin_demo.body.motion import MOTION_FPS, Motion, resampled
from egotwin_demo.body.skeleton import EYES_IN_HEAD
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import import_footage
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.filming import Shots, draft_frames, ego_frames, film, scene_shots
from egotwin_demo.pipeline.follower import Follower
from egotwin_demo.pipeline.inputs import Inputs
from egotwin_demo.pipeline.models import load_models, load_repainter
from egotwin_demo.pipeline.opening import (
    Opening,
    keep_end_of,
    keep_frames_of,
    last_poses,
    reopened,
    write_photo,
    write_scene,
)
from egotwin_demo.pipeline.painting import paint_along
from egotwin_demo.pipeline.performer import Performer
from egotwin_demo.pipeline.reel import Frame, Reel
from egotwin_demo.pipeline.request import POSES, Request
from egotwin_demo.pipeline.setting import Setting, setting_around, starts_level
from egotwin_demo.pipeline.survey import Survey, remembered_survey
from egotwin_demo.pipeline.take import EARLIER, MOTION, PHOTO, POSE, VIDEO, Progress, Take
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.pictures import resized
from egotwin_demo.scene.tracking import track_camera


def _until(motion: Motion, seconds: float | None) -> Motion:
    """Cut at a frame of the video."""
    if seconds is None:
        return motion
    last = round(seconds * MOTION_FPS / POSES_PER_FRAME) * POSES_PER_FRAME
    if last > len(motion):
        raise Refusal(
            f"The earlier take lasts {(len(motion) - 1) / MOTION_FPS:g} s, so it has no second {seconds:g}."
        )
    return motion[: last + 1]


class Making:
    """`sources` gets the options that name the take's own copies of the inputs."""

    def __init__(
        self,
        request: Request,
        inputs: Inputs,
        seed: int,
        folder: Path,
        progress: Progress,
        on_body: Callable[[Path], None],
    ) -> None:
        self.asked, self.inputs, self.seed, self.folder = request, inputs, seed, folder
        self.progress, self.on_body, self.notes = progress, on_body, set(inputs.notes)
        self.sources: dict[str, object] = {}
        self.poses, self._done = 0, 0.0
        if not request.motion_only:
            renderer_name()  # so that a machine without OpenGL is told before the work, not after
        self.models = load_models(request.model, request.base_model, request.fast)
        if request.base_model and not (request.model == "cogvideox" or self.models.config.base_model):
            raise Refusal("That model has no use for a base model; leave it out, or use the model cogvideox.")
        makes_video = not request.motion_only and request.mode != "tv2m"
        repaints = makes_video and request.model == "cogvideox"
        # Otherwise the frames are rendered from the scene.
        self.draws = repaints or makes_video and not self.models.config.dit.anchor
        if self.draws and request.fps != VIDEO_FPS:
            raise Refusal(f"That model draws {VIDEO_FPS} frames a second; leave out fps.")
        self.repainter = load_repainter(request.base_model, request.fast) if repaints else None
        # The steps and the shortcuts are the repainting's, where nearly all the time goes.
        self.request = request.model_copy(update={"steps": None, "fast": False}) if repaints else request

    def make(self) -> None:
        if self.request.pose not in POSES:
            (self.folder / POSE).parent.mkdir()
            write_motion_npz(self.inputs.start, self.folder / POSE)
            self.sources |= {"pose": POSE, "pose_frame": 0}
        {"t2vm": self._from_text, "tm2v": self._from_motion, "tv2m": self._from_video}[self.request.mode]()

    def _stage(self, name: str, start: float, end: float) -> Callable[[float], None]:
        def report(share: float) -> None:
            self._done = max(self._done, start + (end - start) * share)
            self.progress(self._done, name)

        if self.repainter:  # all else is over in a moment beside it
            start, end = (start / 20, end / 20) if end < 1 else (start / 20, end)
        report(0)
        return report

    def _surveyed(self) -> Survey:
        assert self.inputs.photo is not None
        request = self.request
        self.sources["image"] = PHOTO
        if not starts_level(self.inputs.start):
            self.notes.add(
                "The head starts far from level, so the video opens on what it sees, not on the photo."
            )
        return remembered_survey(
            self.models,
            self.inputs.photo,
            request.fov,
            request.depth_model,
            partial(self._stage("Reading the room", 0.03, 0.25), 0.3),
        )

    def _continued(self, earlier: Take) -> tuple[Motion, Opening, list[Frame]]:
        """The poses before the new take's first, what it opens with, and the frames up to its first."""
        request = self.request
        opening = reopened(earlier, lambda picture: self.models.find_things(picture))
        if request.target and opening.setting is None:
            raise Refusal("A target is a point of the photo, and the earlier take has none.")
        whole = _until(opening.motion, request.continue_at)
        kept = replace(opening, motion=whole if request.keep_earlier else last_poses(whole))
        keep_end_of(earlier, kept, self.folder)
        frames = keep_frames_of(earlier, kept, len(whole), request.size, self.folder) if self.draws else []
        self.sources |= {"continue_from": EARLIER, "continue_at": None}
        before = whole[:-1] if request.keep_earlier else whole[:0]
        return before, replace(opening, motion=last_poses(whole)), frames

    def _prepare(self, setting: Setting) -> None:
        """Saving the photo and building the walls each keep one core busy, so they go together."""
        with ThreadPoolExecutor(1) as aside:
            saving = aside.submit(write_photo, setting.photo, self.folder)
            if not self.request.motion_only:
                _ = setting.scene.shell, setting.scene.layers
            saving.result()

    def _first_frame(self, setting: Setting, motion: Motion) -> list[Frame]:
        pixels = (self.repainter or self.models).config.dit.video_pixels
        return list(ego_frames(setting, Paint(), motion[:1], max(pixels, self.request.size)))

    def _from_text(self) -> None:
        request, inputs = self.request, self.inputs
        if inputs.earlier is not None:
            before, opening, frames = self._continued(inputs.earlier)
        else:
            setting = self._surveyed().setting(inputs.start) if inputs.photo else None
            before, opening = inputs.start[:0], Opening(inputs.start, setting)
            frames = self._first_frame(setting, inputs.start) if setting and self.draws else []
        if opening.setting:
            self._prepare(opening.setting)
        reel = Reel(self.models, frames) if frames and not self.repainter else None
        performing = self._stage("Performing", 0.25, 0.9 if reel else 0.6)
        performer = Performer(self.models, request, self.seed, opening, performing, reel)
        motion = performer.perform()
        self.notes, self.poses = self.notes | performer.notes, len(motion)
        if opening.setting is None:
            write_motion_files(before.followed_by(motion), LEVEL_MOUNT, USUAL_LENS, self.folder)
            if not request.motion_only:
                self.notes.add("The earlier take has no photo, so only the motion was made.")
            return
        later: Iterable[Frame] | None = reel.frames[len(frames) :] if reel else None
        if self.repainter:
            later = self._repainted(opening.setting, opening.paint, opening.motion[:-1], motion, frames)
        ego = None if later is None else chain(frames if len(before) else frames[-1:], later)
        self._finish_in(opening.setting, opening.paint, before.followed_by(motion), ego)

    def _from_motion(self) -> None:
        assert self.inputs.photo is not None and self.inputs.motion is not None
        T_world_stage = start_frame(self.inputs.motion)
        motion = self.inputs.motion.transformed(np.linalg.inv(T_world_stage))
        setting = replace(
            setting_around(self.inputs.photo, self._surveyed().geometry, motion), T_world_stage=T_world_stage
        )
        if setting.scene.stretch > 1:
            self.notes.add(
                f"The room was made {setting.scene.stretch:.1f} times as deep, so that the motion fits in it."
            )
        self.sources["motion"] = MOTION
        self._prepare(setting)
        first, paint, ego = self._first_frame(setting, motion) if self.draws else [], Paint(), None
        if self.models.config.dit.anchor:
            painting = self._stage("Painting", 0.25, 0.6)
            paint = paint_along(self.models, self.request, self.seed, setting, motion, painting)
        else:
            drawing = self._stage("Filming", 0.25, 1)
            ego = chain(first, Reel(self.models, first).along(motion, self.request, self.seed, drawing))
        if self.repainter:
            ego = chain(first, self._repainted(setting, paint, motion[:0], motion, first))
        self._finish_in(setting, paint, motion, ego)

    def _repainted(
        self, setting: Setting, paint: Paint, carried: Motion, motion: Motion, frames: list[Frame]
    ) -> Iterator[Frame]:
        """The frames after the first of `motion`, which the `carried` poses lead up to."""
        assert self.repainter is not None
        filmed, pixels = (
            carried.followed_by(motion)[::POSES_PER_FRAME],
            self.repainter.config.dit.video_pixels,
        )
        return Reel(self.repainter, frames[-1 - len(carried) // POSES_PER_FRAME :]).repainting(
            lambda part: draft_frames(setting, paint, filmed[part], pixels),
            len(filmed),
            self.asked,
            self.seed,
            self._stage("Filming", 0.6, 1),
        )

    def _finish_in(self, setting: Setting, paint: Paint, motion: Motion, ego: Iterator[Frame] | None) -> None:
        lens = setting.geometry.lens.central_square
        write_motion_files(
            motion.transformed(setting.T_world_stage), setting.T_head_camera, lens, self.folder
        )
        write_scene(setting, paint, self.folder)
        shots = scene_shots(setting, paint, motion, self.request.fps, self.request.size)
        self._film(
            shots if ego is None else replace(shots, ego=(resized(frame, shots.size) for frame in ego))
        )

    def _from_video(self) -> None:
        assert self.request.video is not None
        request, start = self.request, self.inputs.start
        tracking = self._stage("Tracking the camera", 0.03, 0.5)
        footage = import_footage(
            self.request.video, self.folder / VIDEO, request.seconds, on_wait=partial(tracking, 0)
        )
        self.sources["video"] = VIDEO
        count = (round(footage.seconds * MOTION_FPS) - 1) // POSES_PER_FRAME * POSES_PER_FRAME + 1
        eye_height_m = float(start.Ts_world_head[0, 1] @ np.append(EYES_IN_HEAD, 1))
        tracked = track_camera(
            footage.frames, count, request.fov, eye_height_m, self.models.estimate_geometry, tracking
        )
        if tracked.lost_at_seconds:
            first = tracked.lost_at_seconds[0]
            self.notes.add(
                f"Tracking skipped a cut or a blur, first at {first:.1f} s; the path may be off from there."
            )
        heads = tracked.Ts_world_camera @ np.linalg.inv(LEVEL_MOUNT)
        follower = Follower(self.models, request, self.seed, start, heads)
        motion = follower.follow(footage, self._stage("Performing", 0.5, 0.6))
        self.notes.update(follower.notes)
        lens, fps = tracked.lens.central_square, request.fps
        write_motion_files(motion, LEVEL_MOUNT, lens, self.folder)
        filmed, seconds = resampled(motion, MOTION_FPS, fps), np.arange(count) / MOTION_FPS
        cameras = rot.rigid_between(seconds, tracked.Ts_world_camera, np.arange(len(filmed)) / fps)
        self._film(Shots(footage.squares(request.size, fps), filmed, cameras, lens, fps, request.size))

    def _film(self, shots: Shots) -> None:
        if self.request.seconds and (len(shots.filmed) - 1) / shots.fps * MOTION_FPS + 4 < self.request.poses:
            self.notes.add("The input ends before the seconds asked for, and the take ends with it.")
        if not self.request.motion_only:
            self.on_body(self.folder)
            film(shots, self.inputs.smplx, self.folder, self._stage("Filming", 0.6, 1))
