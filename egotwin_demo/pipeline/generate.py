"""The one call behind the page, the command line and the Python API."""

import hashlib
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from egotwin_demo.model.config import ModelConfig, Scales
from egotwin_demo.pipeline.inputs import read_inputs
from egotwin_demo.pipeline.integrity import input_hashes
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.request import USUAL_SECONDS, Request
from egotwin_demo.pipeline.take import Progress, Take, write_record

_MOST_ANCESTORS = 50
# Released takes were fingerprinted without the options that came after them, listed here from the latest.
_LATER_OPTIONS = (
    ("waypoints",),
    ("scene", "start_at", "plan", "lens"),
    ("end_pose", "end_pose_frame"),
    ("base_model", "fast", "free_feet"),
    ("target", "ignore_obstacles", "depth_model", "fps", "size", "continue_at", "keep_earlier"),
    ("continue_from", "motion", "video", "pose_frame", "animation", "file_fps", "smplx"),
)


def fingerprint(request: Request, without: tuple[str, ...] = ()) -> str:
    """Tells whether a take answers this request, without storing the user's paths in it."""
    return hashlib.sha256(request.model_dump_json(exclude={"out", *without}).encode()).hexdigest()[:16]


def answers(take: Take, request: Request) -> bool:
    # Earlier takes also had that time's defaults filled in.
    stepped = request.model_copy(update={"steps": request.steps or ModelConfig.steps})
    defaults = request.scales(Scales()).as_options() | {"seconds": request.seconds or USUAL_SECONDS}
    as_they_were = (request, request, request, stepped, stepped, stepped.model_copy(update=defaults))
    forms = [fingerprint(request)]
    without: tuple[str, ...] = ()
    for options, as_then in zip(_LATER_OPTIONS, as_they_were, strict=True):
        without += options
        if all(getattr(request, name) == Request.model_fields[name].default for name in without):
            forms.append(fingerprint(as_then, without))
    return take.record.get("fingerprint") in forms


def _without_ancestors(record: dict[str, Any], kept: int = _MOST_ANCESTORS) -> dict[str, Any]:
    """A record with no more than `kept` of the takes that led up to it."""
    parent = record.get("parent")
    return record | {
        "parent": _without_ancestors(parent, kept - 1) if isinstance(parent, dict) and kept > 1 else None
    }


def generate(
    request: Request,
    progress: Progress = lambda fraction, stage: None,
    on_body: Callable[[Path], None] = lambda folder: None,
) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work.

    `on_body` gets the unfinished folder once the motion files are in it, before any video is.
    """
    with job_into(request.out) as folder:
        inputs = read_inputs(request)
        identity = {"fingerprint": fingerprint(request), "inputs": input_hashes(request)}
        progress(0, "Loading the models")
        # Imported only now, so that bad input is refused before torch has loaded.
        from egotwin_demo.pipeline.making import Making
        from egotwin_demo.pipeline.t2vm import make_t2vm
        from egotwin_demo.pipeline.tm2v import make_tm2v
        from egotwin_demo.pipeline.tv2m import make_tv2m

        seed = secrets.randbelow(10**6) if request.seed is None else request.seed
        making = Making(request, inputs, seed, folder, progress, on_body)
        {"t2vm": make_t2vm, "tm2v": make_tm2v, "tv2m": make_tv2m}[request.mode](making)
        # The take's copies are already read, and the SMPL-X model is not ours to pass on.
        repeatable = request.model_dump(mode="json", exclude={"out", "animation", "file_fps", "smplx"})
        last = making.repainter or making.models
        repeatable |= {"seed": seed, "steps": request.steps_of(last.config)} | making.sources
        repeatable |= request.scales(making.models.config.scales).as_options()
        if request.mode == "t2vm" and making.poses == request.poses:
            repeatable["seconds"] = request.seconds or USUAL_SECONDS
        plan = {"segments": [outcome._asdict() for outcome in making.outcomes]}
        parent = inputs.earlier and _without_ancestors(inputs.earlier.record)
        record = write_record(
            folder, repeatable, seed, last.identity, making.notes, plan=plan, parent=parent, **identity
        )
    return Take(request.out, record)
