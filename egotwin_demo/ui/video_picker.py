"""An uploaded video, and the part of it to read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import MAX_FOOTAGE_SECONDS, Footage, check_footage, import_footage
from egotwin_demo.formats.photo import is_photo
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.studio import RAW, Studio, Values, uploaded

_SHORT_SIDE = 720  # the most that any reader keeps


@dataclass(frozen=True)
class VideoPart:
    """A video from `start_s` on, which is written to `path` when a job first needs it."""

    video: Path
    start_s: float
    seconds: float
    path: Path

    def prepare(self, job: Job) -> None:
        if not self.path.exists():
            cutting = partial(job.progress, 0, "Cutting the video")
            unfinished = self.path.with_suffix(".part.mp4")
            import_footage(self.video, unfinished, self.seconds, _SHORT_SIDE, cutting, self.start_s)
            unfinished.rename(self.path)


def _checked_length_s(video: Path, start_s: float, seconds: float | None) -> float | None:
    """The whole video's length, if it states one. Raises `Refusal` if that part cannot be read."""
    check_footage(video, 1)
    if start_s < 0 or seconds is not None and seconds < 1:
        raise Refusal("A part starts at second 0 or later, and lasts at least a second.")
    if not (length_s := Footage.at(video).seconds):
        return None
    if start_s and start_s > length_s - 1:
        raise Refusal(f"The video lasts {length_s:.1f} s, so choose an earlier second to start from.")
    if min(length_s - start_s, seconds or length_s) > MAX_FOOTAGE_SECONDS + 0.5:
        raise Refusal(
            f"The video lasts {length_s:.0f} s. Choose a part of at most {MAX_FOOTAGE_SECONDS} s, "
            "with “From second” and “For seconds”."
        )
    return length_s


def video_options(values: dict[str, Any], what: str, new_folder: Callable[[], Path]) -> dict[str, Any]:
    """A request's `seconds` and its `video`, which is a `VideoPart` if it starts late."""
    video = uploaded(values["video"], what)
    start_s, seconds = values["video_start"] or 0, values["video_seconds"] or None
    if is_photo(video):
        return {"video": video, "seconds": None}
    _checked_length_s(video, start_s, seconds)
    if not start_s:
        return {"video": video, "seconds": seconds}
    part = VideoPart(video, start_s, seconds or MAX_FOOTAGE_SECONDS, new_folder() / f"{video.stem}.mp4")
    return {"video": part, "seconds": seconds}


def video_picker(studio: Studio, label: str, name: str) -> dict[str, Any]:
    """Its controls, by the names that `video_options` reads."""
    with gr.Column(elem_id=name):
        file = gr.File(label=label, height=110)
        with gr.Row():
            start = gr.Number(0, label="From second", min_width=130)
            seconds = gr.Number(0, label="For seconds (0: to its end)", min_width=130)
        line = MessageLine(studio, name)

    def check(upload: dict[str, Any] | None, start_s: float | None, part_s: float | None) -> Values:
        with suppress(OSError):  # it has expired, which Generate says
            if upload and not is_photo(video := Path(upload["path"])):
                length_s = _checked_length_s(video, start_s or 0, part_s or None)
                return line.saying(f"It lasts {length_s:.1f} s.") if length_s else {}
        return {}

    controls: list[Any] = [file, start, seconds]
    gr.on([own.change for own in controls], **line.event(check, controls), trigger_mode="always_last", **RAW)
    file.upload(None, None, start, js="() => 0", api_visibility="private")
    return {"video": file, "video_start": start, "video_seconds": seconds}
