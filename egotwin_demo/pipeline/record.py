"""What a take keeps of its request: copies of the inputs, and the options that make it again."""

from functools import reduce
from pathlib import Path
from typing import Any

from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.pipeline.backend import Backend
from egotwin_demo.pipeline.inputs import Inputs
from egotwin_demo.pipeline.integrity import UNRECORDED
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import EARLIER, END_POSE, MOTION, PHOTO, PLAN, PLAN_POSES, POSE, SCENE, VIDEO
from egotwin_demo.planning.plan import Constraint, Plan

_COPIES = {
    "image": PHOTO,
    "scene": SCENE,
    "motion": MOTION,
    "video": VIDEO,
    "plan": PLAN,
    "continue_from": EARLIER,
}
_POSE_COPIES = {"pose": POSE, "end_pose": END_POSE}


def keep_inputs(request: Request, inputs: Inputs, folder: Path) -> None:
    """Copies the photo, the poses and the plan. The modes store the scene, the video and an earlier take."""

    def new(name: str) -> Path:
        (folder / name).parent.mkdir(exist_ok=True)
        return folder / name

    if inputs.photo:
        inputs.photo.save_png(new(PHOTO))
    for (option, copy), pose in zip(_POSE_COPIES.items(), (inputs.start, inputs.end), strict=True):
        if pose and request.file_of(option):
            write_motion_npz(pose, new(copy))
    if inputs.plan:
        new(PLAN).write_text(_with_own_poses(inputs.plan, inputs.keyframes, new(PLAN_POSES)), "utf-8")


def _with_own_poses(plan: Plan, keyframes: tuple[Keyframe, ...], path: Path) -> str:
    """The plan as JSON. The poses that it takes from files are written to `path`, and named there."""
    constraints: list[Constraint] = []
    poses: list[Motion] = []
    for constraint, key in zip(plan.constraints, keyframes, strict=True):
        if constraint.pose_file(Path()) and key.pose is not None:
            constraint = constraint.model_copy(update={"pose": path.name, "frame": len(poses)})
            poses.append(key.pose)
        constraints.append(constraint)
    if poses:
        write_motion_npz(reduce(Motion.followed_by, poses), path)
    return plan.model_copy(update={"constraints": constraints}).model_dump_json(exclude_defaults=True)


def recorded_options(request: Request, seed: int, backend: Backend, seconds: float | None) -> dict[str, Any]:
    """With the defaults filled in, and the take's own copies in place of the user's files."""
    options = request.model_dump(mode="json", exclude={"out", *UNRECORDED})
    options |= {"seed": seed, "steps": request.steps_of(backend.video_models.config), "continue_at": None}
    options |= {"seconds": request.seconds or seconds}
    options |= {option: copy for option, copy in _COPIES.items() if options[option]}
    for option, copy in _POSE_COPIES.items():
        if request.file_of(option):
            options |= {option: copy, f"{option}_frame": 0}
    return options | request.scales(backend.models.config.scales).as_options()
