"""T2VM: video and motion from a photo and words, or from where an earlier take ends."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.ending import Ending
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.making import Making
from egotwin_demo.pipeline.opening import (
    Opening,
    keep_end_of,
    keep_frames_of,
    last_poses,
    reopened,
)
from egotwin_demo.pipeline.performer import Performer
from egotwin_demo.pipeline.reel import Frame, Reel
from egotwin_demo.pipeline.request import LOOP
from egotwin_demo.pipeline.take import EARLIER, Take
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS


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


def _continued(making: Making, earlier: Take) -> tuple[Motion, Opening, list[Frame]]:
    """The poses before the new take's first, what it opens with, and the frames up to its first."""
    request = making.request
    opening = reopened(earlier, lambda picture: making.models.find_things(picture))
    if request.target and opening.setting is None:
        raise Refusal("A target is a point of the photo, and the earlier take has none.")
    whole = _until(opening.motion, request.continue_at)
    kept = replace(opening, motion=whole if request.keep_earlier else last_poses(whole))
    keep_end_of(earlier, kept, making.folder)
    frames = keep_frames_of(earlier, kept, len(whole), request.size, making.folder) if making.draws else []
    making.sources |= {"continue_from": EARLIER, "continue_at": None}
    before = whole[:-1] if request.keep_earlier else whole[:0]
    return before, replace(opening, motion=last_poses(whole)), frames


def make_t2vm(making: Making) -> None:
    request, inputs = making.request, making.inputs
    if inputs.earlier is not None:
        before, opening, frames = _continued(making, inputs.earlier)
    else:
        setting = making.surveyed().setting(inputs.start) if inputs.photo else None
        before, opening = inputs.start[:0], Opening(inputs.start, setting)
        frames = making.first_frame(setting, inputs.start) if setting and making.draws else []
    if opening.setting:
        making.prepare(opening.setting)
    reel = Reel(making.models, frames) if frames and not making.repainter else None
    performing = making.stage("Performing", 0.25, 0.9 if reel else 0.6)
    ending = Ending(inputs.end) if inputs.end else None
    if request.end_pose == LOOP:
        ending = Ending(before[:1] or opening.motion[-1:], loops=True)
    performer = Performer(making.models, request, making.seed, opening, performing, reel, ending)
    motion = performer.perform()
    making.notes, making.poses = making.notes | performer.notes, len(motion)
    if opening.setting is None:
        write_motion_files(before.followed_by(motion), LEVEL_MOUNT, USUAL_LENS, making.folder)
        if not request.motion_only:
            making.notes.add("The earlier take has no photo, so only the motion was made.")
        return
    later: Iterable[Frame] | None = reel.frames[len(frames) :] if reel else None
    if making.repainter:
        later = making.repainted(opening.setting, opening.paint, opening.motion[:-1], motion, frames)
    ego = None if later is None else chain(frames if len(before) else frames[-1:], later)
    making.finish_in(opening.setting, opening.paint, before.followed_by(motion), ego)
