"""The one call behind the page, the command line and the Python API."""

import hashlib
import json
import secrets
from collections.abc import Callable
from itertools import count

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import FORMAT_VERSION, RECORD, Take, staged

Progress = Callable[[float, str], None]


def fingerprint(request: Request) -> str:
    """Tells whether a take answers this request, without storing the user's paths in it."""
    return hashlib.sha256(request.model_dump_json(exclude={"out"}).encode()).hexdigest()[:16]


def generate(request: Request, progress: Progress = lambda fraction, stage: None) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work."""
    photo = None if request.image is None else read_photo(request.image)
    with staged(request.out) as folder:
        progress(0, "Loading the models")
        # Imported only now, so that bad input is refused before torch has loaded.
        from egotwin_demo.model.config import VIDEO_FPS
        from egotwin_demo.pipeline.exports import SOURCE_PHOTO, write_motion_files, write_sources
        from egotwin_demo.pipeline.filming import film
        from egotwin_demo.pipeline.models import load_models
        from egotwin_demo.pipeline.performer import Performer
        from egotwin_demo.pipeline.setting import build_setting
        from egotwin_demo.pipeline.timeline import plan_beats

        models, start = load_models(request.model), preset_pose(request.pose)
        seed = secrets.randbelow(10**6) if request.seed is None else request.seed
        repeatable = request.model_dump(mode="json", exclude={"out"}) | {"seed": seed}
        setting = None
        if photo is not None:
            estimate_geometry, fov = models.estimate_geometry, request.fov or photo.fov_degrees
            progress(0.03, "Reading the room")
            setting = build_setting(photo, estimate_geometry(photo.pixels, fov), start)
            repeatable |= {"image": SOURCE_PHOTO}

        poses = round(request.seconds * VIDEO_FPS) * MOTION_FPS // VIDEO_FPS + 1
        steps, most = count(1), 1.75 * request.steps * len(plan_beats(request.prompt, poses))
        performer = Performer(
            models,
            request,
            seed,
            start,
            setting,
            lambda: progress(0.15 + 0.5 * min(next(steps) / most, 1), "Performing"),
        )
        motion = performer.perform(poses)
        write_motion_files(motion, setting, folder)
        if setting is not None:
            write_sources(setting, performer.paint, folder)
        if setting is not None and not request.motion_only:
            film(
                setting, performer.paint, motion, folder, lambda done: progress(0.65 + 0.35 * done, "Filming")
            )

        record = {
            "format_version": FORMAT_VERSION,
            "request": repeatable,
            "seed": seed,
            "weights": models.identity,
            "fingerprint": fingerprint(request),
            "notes": sorted(performer.notes),
        }
        (folder / RECORD).write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return Take(request.out, record)
