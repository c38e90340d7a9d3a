"""T2VM: video and motion from a photo and words, or from where an earlier take ends."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline import refinement
from egotwin_demo.pipeline.ending import Ending
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.filming import ego_frames
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.making import Making
from egotwin_demo.pipeline.motion_generator import MotionGenerator
from egotwin_demo.pipeline.request import LOOP
from egotwin_demo.pipeline.scene_estimate import find_instances
from egotwin_demo.pipeline.stored_state import keep_earlier, keep_frames_of, last_poses, reopened
from egotwin_demo.pipeline.take import EARLIER, EGO_VIDEO, Take
from egotwin_demo.pipeline.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS


def _until(animation: Animation, seconds: float | None) -> Animation:
    """Cut at a frame of the video."""
    if seconds is None:
        return animation
    last = round(seconds * MOTION_FPS / POSES_PER_FRAME) * POSES_PER_FRAME
    if last > len(animation):
        length_s = (len(animation) - 1) / MOTION_FPS
        raise Refusal(f"The earlier take lasts {length_s:g} s, so it has no second {seconds:g}.")
    return animation[: last + 1]


def _continued(making: Making, earlier: Take) -> tuple[Animation, InitialState, list[Frame]]:
    """The poses before the new take's first, what it starts from, and the frames up to its first."""
    request, state = making.request, reopened(earlier, partial(find_instances, making.models))
    if request.target and state.scene is None:
        raise Refusal("A target is a point of the photo, and the earlier take has none.")
    whole = _until(state.animation, request.continue_at)
    kept = whole if request.keep_earlier else last_poses(whole)
    state, frames = keep_earlier(earlier, replace(state, animation=kept), making.folder), []
    if making.draws and state.scene is not None:
        if (earlier.folder / EGO_VIDEO).exists():
            frames = keep_frames_of(earlier, len(kept), len(whole), request.size, making.folder)
        else:
            frames = list(ego_frames(state, kept[::POSES_PER_FRAME], request.size))
    making.sources |= {"continue_from": EARLIER, "continue_at": None}
    return (
        whole[:-1] if request.keep_earlier else whole[:0],
        replace(state, animation=last_poses(whole)),
        frames,
    )


def _earlier_outcomes(earlier: Take | None, kept_s: float) -> list[Outcome]:
    """A segment that is cut short is not done."""
    return [
        own._replace(end=min(own.end, kept_s), done=own.done and own.end <= kept_s)
        for own in (earlier.outcomes if earlier else [])
        if own.start < kept_s
    ]


def _started(making: Making) -> tuple[Animation, InitialState, list[Frame]]:
    scene, pose = making.scene(), making.inputs.start
    if scene is None:
        state = InitialState.without_scene(pose)
        return state.animation[:0], state, []
    making.notes.update(scene.notes)
    state = InitialState.in_scene(scene, pose, making.request.start_at)
    bent = replace(state.animation, motion=refinement.straightening(state.animation.motion, state.crouch_m))
    return state.animation[:0], state, making.first_frame(state, bent) if making.draws else []


def make_t2vm(making: Making) -> None:
    request, inputs = making.request, making.inputs
    before, state, frames = _continued(making, inputs.earlier) if inputs.earlier else _started(making)
    video_sampler = VideoWindowSampler(making.models, frames) if frames and not making.repainter else None
    ending = Ending(inputs.end) if inputs.end else None
    if request.end_pose == LOOP:
        first = before.motion[:1] or refinement.straightening(state.animation.motion[-1:], state.crouch_m)
        ending = Ending(first, loops=True)
    progress = making.stage("Performing", 0.25, 0.9 if video_sampler else 0.6)
    generated = MotionGenerator(
        making.models, request, making.seed, state, progress, video_sampler, ending
    ).generate()
    animation, earlier_s = before.followed_by(generated.animation), len(before) / MOTION_FPS
    making.notes, making.poses = making.notes | generated.notes, len(generated.animation)
    making.outcomes = _earlier_outcomes(inputs.earlier, earlier_s) + [
        own._replace(start=own.start + earlier_s, end=own.end + earlier_s) for own in generated.outcomes
    ]
    if state.scene is None:
        write_motion_files(animation.motion, LEVEL_MOUNT, USUAL_LENS, making.folder)
        if not request.motion_only:
            making.notes.add("The earlier take has no photo, so only the motion was made.")
        return
    later: Iterable[Frame] | None = video_sampler.frames[len(frames) :] if video_sampler else None
    if making.repainter:
        later = making.repainted(state, state.animation[:-1], generated.animation, frames)
    ego = None if later is None else chain(frames if len(before) else frames[-1:], later)
    making.finish_in(state, animation, ego, generated.frames)
