"""The one call behind the page, the command line and the Python API."""

import hashlib
import json
import secrets
from collections.abc import Callable

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.model.config import Scales
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import EARLIER, FORMAT_VERSION, PHOTO, RECORD, Take, staged

Progress = Callable[[float, str], None]


def fingerprint(request: Request, without: tuple[str, ...] = ()) -> str:
    """Tells whether a take answers this request, without storing the user's paths in it."""
    return hashlib.sha256(request.model_dump_json(exclude={"out", *without}).encode()).hexdigest()[:16]


def answers(take: Take, request: Request) -> bool:
    # Takes from before each model had its own scales were fingerprinted with the defaults of that time.
    first_defaults = request.model_copy(update=request.scales(Scales()).as_options())
    first_form = None if request.continue_from else fingerprint(first_defaults, without=("continue_from",))
    return take.record.get("fingerprint", "") in (fingerprint(request), first_form)


def generate(request: Request, progress: Progress = lambda fraction, stage: None) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work."""
    photo = None if request.image is None else read_photo(request.image)
    earlier = None if request.continue_from is None else Take.open(request.continue_from)
    with staged(request.out) as folder:
        progress(0, "Loading the models")
        # Imported only now, so that bad input is refused before torch has loaded.
        from egotwin_demo.pipeline.exports import write_motion_files
        from egotwin_demo.pipeline.filming import film
        from egotwin_demo.pipeline.models import load_models
        from egotwin_demo.pipeline.opening import Opening, end_of, keep_end_of, write_sources
        from egotwin_demo.pipeline.performer import Performer
        from egotwin_demo.pipeline.setting import build_setting

        models, opening = load_models(request.model), Opening(preset_pose(request.pose))
        seed = secrets.randbelow(10**6) if request.seed is None else request.seed
        repeatable = request.model_dump(mode="json", exclude={"out"}) | {"seed": seed}
        repeatable |= request.scales(models.config.scales).as_options()
        if earlier is not None:
            opening = end_of(earlier)
            keep_end_of(earlier, opening, folder)
            repeatable |= {"continue_from": EARLIER}
        if photo is not None:
            estimate_geometry, fov = models.estimate_geometry, request.fov or photo.fov_degrees
            progress(0.03, "Reading the room")
            opening = Opening(
                opening.motion, build_setting(photo, estimate_geometry(photo.pixels, fov), opening.motion)
            )
            repeatable |= {"image": PHOTO}

        performer = Performer(
            models, request, seed, opening, lambda done: progress(0.15 + 0.5 * done, "Performing")
        )
        motion, setting = performer.perform(), opening.setting
        write_motion_files(motion, setting, folder)
        if setting is not None:
            write_sources(setting, opening.paint, folder)
        if setting is not None and not request.motion_only:
            film(setting, opening.paint, motion, folder, lambda done: progress(0.65 + 0.35 * done, "Filming"))
        elif not request.motion_only:
            performer.notes.add("The earlier take has no photo, so only the motion was made.")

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
