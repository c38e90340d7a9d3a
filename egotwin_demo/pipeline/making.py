"""A take in the making: what the three modes share as they fill its folder."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.photo import Photo
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.filming import Shots, draft_frames, ego_frames, film, scene_shots, write_video
from egotwin_demo.pipeline.initial_state import InitialState, starts_level
from egotwin_demo.pipeline.inputs import Inputs
from egotwin_demo.pipeline.loading import load_models, load_repainter
from egotwin_demo.pipeline.missing import queries_for
from egotwin_demo.pipeline.reading import read_tasks
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_estimate import SceneEstimate, estimate_scene
from egotwin_demo.pipeline.scenes import given_scene, photo_scene
from egotwin_demo.pipeline.script import script_of
from egotwin_demo.pipeline.stored_state import write_state
from egotwin_demo.pipeline.take import END_POSE, GENERATED_VIDEO, PHOTO, PLAN, POSE, SCENE, Progress
from egotwin_demo.pipeline.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.pictures import resized
from egotwin_demo.scene.scene import Scene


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
        self.outcomes: list[Outcome] = []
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
        for option, pose, copy in (("pose", inputs.start, POSE), ("end_pose", inputs.end, END_POSE)):
            if pose and request.file_of(option):
                (folder / copy).parent.mkdir(exist_ok=True)
                write_motion_npz(pose, folder / copy)
                self.sources |= {option: copy, f"{option}_frame": 0}
        if inputs.plan:
            (folder / PLAN).parent.mkdir(exist_ok=True)
            (folder / PLAN).write_text(inputs.plan.model_dump_json(exclude_none=True), "utf-8")
            self.sources["plan"] = PLAN

    def stage(self, name: str, start: float, end: float) -> Callable[[float], None]:
        def report(share: float) -> None:
            self._done = max(self._done, start + (end - start) * share)
            self.progress(self._done, name)

        if self.repainter:  # all else is over in a moment beside it
            start, end = (start / 20, end / 20) if end < 1 else (start / 20, end)
        report(0)
        return report

    def _kept_photo(self, photo: Photo) -> Callable[[], None]:
        """Copies the photo into the take. Returns what to call between the steps of reading it."""
        (self.folder / PHOTO).parent.mkdir(exist_ok=True)
        photo.save_png(self.folder / PHOTO)
        self.sources["image"] = PHOTO
        if not starts_level(self.inputs.start):
            self.notes.add(
                "The head starts far from level, so the video opens on what it sees, not on the photo."
            )
        return partial(self.stage("Reading the room", 0.03, 0.25), 0.3)

    def estimate(self) -> SceneEstimate:
        photo, request = self.inputs.photo, self.request
        assert photo is not None
        return estimate_scene(self.models, photo, request.fov, request.depth_model, self._kept_photo(photo))

    def scene(self) -> Scene | None:
        """The one that the request gives, stored in the take."""
        photo, request, folder = self.inputs.photo, self.request, self.folder / SCENE
        if request.scene:
            self.stage("Reading the room", 0.03, 0.25)
            self.sources["scene"] = SCENE
            return given_scene(request.scene, folder)
        if photo is None:
            return None
        on_step = self._kept_photo(photo)
        build = partial(
            photo_scene,
            self.models,
            photo,
            self.inputs.start,
            request.fov,
            request.depth_model,
            folder,
            on_step,
        )
        scene = build()
        tasks = read_tasks(script_of(request, self.models).parts, scene, request.target)
        if photo.is_panorama or not (queries := queries_for(scene, tasks)):
            return scene
        shutil.rmtree(folder)
        return build(queries)

    def first_frame(self, state: InitialState, animation: Animation) -> list[Frame]:
        pixels = (self.repainter or self.models).config.dit.video_pixels
        return list(ego_frames(state, animation[:1], max(pixels, self.request.size)))

    def repainted(
        self, state: InitialState, carried: Animation, animation: Animation, frames: list[Frame]
    ) -> Iterator[Frame]:
        """The frames after the first of `animation`, which the `carried` poses lead up to."""
        assert self.repainter is not None
        filmed, pixels = (
            carried.followed_by(animation)[::POSES_PER_FRAME],
            self.repainter.config.dit.video_pixels,
        )
        return VideoWindowSampler(self.repainter, frames[-1 - len(carried) // POSES_PER_FRAME :]).repainting(
            lambda part: draft_frames(state, filmed[part], pixels),
            len(filmed),
            self.asked,
            self.seed,
            self.stage("Filming", 0.6, 1),
        )

    def finish_in(
        self, state: InitialState, animation: Animation, ego: Iterator[Frame] | None, generated: list[Frame]
    ) -> None:
        """Writes the take. `ego` replaces the rendered view, and `generated` is the video branch's own."""
        lens, moved = Lens(*[float(animation.lens_tangents[-1])] * 2), animation.world.displacements
        write_motion_files(
            animation.motion, state.T_head_camera, lens, self.folder, scene=state.scene, displacements=moved
        )
        write_state(animation, state.T_head_camera, self.folder)
        shots = scene_shots(state, animation, self.request.fps, self.request.size)
        self.film(shots if ego is None else replace(shots, ego=(resized(frame, shots.size) for frame in ego)))
        if generated:
            write_video(generated, len(generated[0]), VIDEO_FPS, self.folder / GENERATED_VIDEO)

    def film(self, shots: Shots) -> None:
        if self.request.seconds and (len(shots.filmed) - 1) / shots.fps * MOTION_FPS + 4 < self.request.poses:
            self.notes.add("The input ends before the seconds asked for, and the take ends with it.")
        if not self.request.motion_only:
            self.on_body(self.folder)
            film(shots, self.inputs.smplx, self.folder, self.stage("Filming", 0.6, 1))
