"""Fills a capture's folder: finds the person, recovers their motion and shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from PIL import Image, ImageOps

from egotwin_demo.arrays import runs
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.capture.blazepose import Frame
from egotwin_demo.capture.following import Person, people_in
from egotwin_demo.capture.recovery import Recovered, recover
from egotwin_demo.capture.watching import Moment, Watched, first_people, held_still, watch
from egotwin_demo.errors import Refusal
from egotwin_demo.folders import temporary_folder
from egotwin_demo.formats.footage import Footage, import_footage
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.photo import Photo, is_photo, read_photo
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import USUAL_PIXELS
from egotwin_demo.pipeline.take import Progress, write_record
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.overlay import numbered, overlaid
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, Lens
from egotwin_demo.scene.detection import Detect

_SHORT_SIDE = 720
_PHONE_TANGENT = 0.58  # of half the angle along the longer side
_DETECTOR_PIXELS = 360 * 480


def people_finder(models: Models) -> Detect:
    return lambda frame: models.find_things(frame, _DETECTOR_PIXELS)


def _lens(fov_degrees: float | None, frame: Frame) -> Lens:
    height, width, _ = frame.shape
    if fov_degrees:
        return Lens.from_fov(fov_degrees, width, height)
    return Lens(*(_PHONE_TANGENT * side / max(width, height) for side in (width, height)))


@contextmanager
def _opened(request: CaptureRequest, progress: Progress) -> Iterator[tuple[Footage | Photo, Moment]]:
    find_things = people_finder(load_models(request.model))
    if is_photo(request.video):
        photo = read_photo(request.video)
        if not (people := people_in(photo.pixels, find_things)):
            raise Refusal("Nobody was found in the photo.")
        yield photo, Moment(0, photo.pixels, people)
        return
    with temporary_folder() as scratch:
        footage = import_footage(
            request.video,
            scratch / "copy.mp4",
            request.seconds,
            _SHORT_SIDE,
            partial(progress, 0.02, "Reading the video"),
        )
        yield (
            footage,
            first_people(footage, request.at, find_things, partial(progress, 0.05, "Looking for people")),
        )


def line_up(request: CaptureRequest, progress: Progress) -> tuple[Frame, int]:
    """The picture in which people are counted, with their numbers on it, and how many there are."""
    with _opened(request, progress) as (_, moment):
        return numbered(moment.frame, [person.box for person in moment.people]), len(moment.people)


def _chosen(moment: Moment, number: int | None, notes: list[str]) -> Person:
    people, when = moment.people, f"at {moment.number / MOTION_FPS:.1f} s"
    if number and number > len(people):
        raise Refusal(f"There is no person {number}: {len(people)} can be seen {when}.")
    index = number - 1 if number else int(np.argmax([person.box.area for person in people]))
    if len(people) > 1 and not number:
        notes.append(
            f"{len(people)} people show {when}; this is number {index + 1} from the left, the largest."
        )
    return people[index]


def _gaps(watched: Watched, footage: Footage) -> Iterator[str]:
    hidden = watched.observation.visibility.max(1) == 0
    first, last = watched.first / MOTION_FPS, (watched.first + len(hidden)) / MOTION_FPS
    if first > 0.5 or last < footage.seconds - 0.5:
        yield f"The person shows from {first:.1f} s to {last:.1f} s, and the motion covers that."
    if gaps := runs(hidden, MOTION_FPS // 2 + 1):
        longest = max(gaps, key=lambda run: run.stop - run.start)
        start, stop = (first + frame / MOTION_FPS for frame in (longest.start, longest.stop))
        yield f"They are hidden from {start:.1f} s to {stop:.1f} s, where the motion is a guess."


def capture_into(folder: Path, request: CaptureRequest, progress: Progress) -> dict[str, Any]:
    """Returns the record."""
    notes: list[str] = []
    with _opened(request, progress) as (source, moment):
        models, person = load_models(request.model), _chosen(moment, request.person, notes)
        if isinstance(source, Photo):
            lens = _lens(request.fov or source.fov_degrees, moment.frame)
            watched = held_still(moment.frame, lens, person)
        else:
            lens, done = _lens(request.fov, moment.frame), count()

            def on_frame() -> None:  # every frame is read twice: for the person, and for the background
                progress(0.1 + 0.45 * min(next(done) / (2 * source.seconds * MOTION_FPS), 1), "Following")

            watched = watch(source, lens, moment, person, people_finder(models), on_frame)
            notes += _gaps(watched, source)
        recovered = recover(models.capture_network, watched.observation, watched.camera_stays_put)
        if isinstance(source, Photo):
            middle = len(recovered.motion) // 2
            recovered = Recovered(*(motion[middle : middle + 1] for motion in recovered))
        write_motion_files(recovered.motion, LEVEL_MOUNT, USUAL_LENS, folder)
        if not request.motion_only:
            _show(
                source,
                watched.first,
                recovered,
                lens,
                folder,
                lambda share: progress(0.55 + 0.45 * share, "Filming"),
            )
        asked = request.model_dump(mode="json", exclude={"out", "video"}) | {
            "mode": "capture",
            "image": None,
            "prompt": "",
        }
        return write_record(folder, asked, 0, models.identity, notes)


def _show(
    source: Footage | Photo,
    first: int,
    recovered: Recovered,
    lens: Lens,
    folder: Path,
    on_frame: Callable[[float], None],
) -> None:
    motion, size = recovered.motion, USUAL_PIXELS
    bodies = render_body_view(motion, motion.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, size, fps=MOTION_FPS)
    if isinstance(source, Photo):
        padded = np.asarray(ImageOps.pad(Image.fromarray(source.pixels), (size, size)))
        iio.imwrite(
            folder / "side_by_side.png",
            np.hstack([next(overlaid([padded], recovered.in_camera, lens, size)), next(bodies)]),
        )
        return
    views = zip(
        overlaid(source.letterboxed(size, first), recovered.in_camera, lens, size), bodies, strict=False
    )
    with mp4_writer(
        folder / "side_by_side.mp4", 2 * size, size, MOTION_FPS, (None, folder / "body.mp4")
    ) as write:
        for index, pair in enumerate(views):
            write(np.hstack(pair))
            on_frame(index / len(motion))
