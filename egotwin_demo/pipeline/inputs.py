"""The files that a request names, read and checked before any model loads."""

import math
import os
import secrets
from dataclasses import dataclass, field, replace

from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import check_footage
from egotwin_demo.formats.mesh_limits import checked_content, naming_the_mesh
from egotwin_demo.formats.motion_file import Recording, pose_in, read_motion
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.formats.smplx_model import SmplxModel, read_smplx_model
from egotwin_demo.pipeline.initial_state import starts_level
from egotwin_demo.pipeline.plan_keyframes import keyframes_of
from egotwin_demo.pipeline.request import MAX_GIVEN_SECONDS, Request
from egotwin_demo.pipeline.take import Take
from egotwin_demo.planning.plan import POSES, Plan, read_plan


@dataclass(frozen=True)
class Inputs:
    seed: int
    start: Motion
    end: Motion | None  # None for a loop too, since its pose is the take's own
    photo: Photo | None
    earlier: Take | None
    motion: Motion | None
    smplx: SmplxModel | None
    plan: Plan | None
    keyframes: tuple[Keyframe, ...]
    notes: list[str] = field(default_factory=list)


def _cut(recording: Recording, request: Request) -> Motion:
    needed = math.ceil((request.seconds or MAX_GIVEN_SECONDS + 1) * recording.fps) + 16
    motion = replace(recording, motion=recording.motion[:needed]).at(MOTION_FPS)
    motion = motion if request.seconds is None else motion[: request.poses]
    if len(motion) < 3:
        raise Refusal("The motion is too short to film; to start from one pose, give the file as the pose.")
    if len(motion) > MAX_GIVEN_SECONDS * MOTION_FPS + 1:
        raise Refusal(
            f"The motion is longer than the limit of {MAX_GIVEN_SECONDS} s; cut it, or set seconds."
        )
    return motion


def _plan_of(request: Request) -> Plan | None:
    plan = None if request.plan is None else read_plan(request.plan)
    if plan and plan.segments and request.prompt:
        raise Refusal("A plan with segments has no use for a prompt; leave out prompt.")
    if plan and not (plan.segments or request.prompt):
        raise Refusal("A plan with only constraints needs a prompt beside it.")
    return plan


def read_inputs(request: Request) -> Inputs:
    if request.scene and not os.path.exists(request.scene):  # noqa: PTH110 (Path.exists raises on long names)
        raise Refusal(f"There is no scene or mesh at {request.scene}.")
    if request.scene and not request.scene.is_dir():
        with naming_the_mesh(request.scene):
            checked_content(request.scene)
    if request.video:
        check_footage(request.video, request.seconds)
    recording, ending = (
        None if file is None else read_motion(file, request.animation, request.file_fps)
        for file in (request.motion or request.file_of("pose"), request.file_of("end_pose"))
    )
    end = preset_pose(request.end_pose) if request.end_pose in POSES else None
    motion = _cut(recording, request) if recording and request.motion else None
    start = (
        preset_pose(request.pose)
        if recording is None
        else pose_in(recording, 0 if motion else request.pose_frame)
    )
    plan = _plan_of(request)
    notes = [note for read in (recording, ending) if read for note in read.notes]
    if request.image and not starts_level(start):
        notes.append("The head starts far from level, so the video opens on what it sees, not on the photo.")
    return Inputs(
        secrets.randbelow(10**6) if request.seed is None else request.seed,
        start,
        end if ending is None else pose_in(ending, request.end_pose_frame),
        None if request.image is None else read_photo(request.image),
        None if request.continue_from is None else Take.open(request.continue_from),
        motion,
        None if request.smplx is None else read_smplx_model(request.smplx),
        plan,
        keyframes_of(plan, request.plan.parent) if plan and request.plan else (),
        notes,
    )


def short_input_notes(request: Request, poses: int) -> list[str]:
    """For a take as long as its given motion or video, which has `poses` poses."""
    is_short = request.seconds is not None and poses + 3 < request.poses
    return ["The input ends before the seconds asked for, and the take ends with it."] * is_short
