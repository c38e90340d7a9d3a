"""The named endpoints that `gradio_client` calls. Their docstrings are their documentation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.request import NAMED_POSES, Request
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Take
from egotwin_demo.ui.scene_sources import SceneSource
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.studio import Studio, Work, session_of
from egotwin_demo.ui.works import capturing, generating, lifted_zip, staging

Upload = dict[str, Any] | None


def _holds_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_holds_path, get_args(annotation)))


# These name files on the server, so they come only as uploads, or not at all.
_PATHS = {"base_model", "depth_model"} | {
    name
    for kind in (Request, CaptureRequest, StageRequest)
    for name, field in kind.model_fields.items()
    if _holds_path(field.annotation) and name != "continue_from"
}
_FILLED_IN: Any = None  # by Gradio


def _described(take: Take) -> dict[str, Any]:
    return {"take": take.folder.name, "files": [path.name for path in take.files], **take.record}


def add_api(studio: Studio) -> None:
    @contextmanager
    def refusals_raised() -> Iterator[None]:
        """A client gets the message as plain text."""
        try:
            yield
        except Refusal as refusal:
            raise gr.Error(studio.without_paths(str(refusal)), print_exception=False) from refusal

    def finished(visit: gr.Request, work: Work) -> Any:
        [job] = studio.submit(visit, [work])
        job.done.wait()
        if job.result is None:
            raise Refusal(job.failure or "It was cancelled.")
        return job.result

    def made(
        visit: gr.Request, kind: Callable[[Path, dict[str, Any]], Work], options: Any, **files: Upload
    ) -> dict[str, Any]:
        with refusals_raised():
            history, options = studio.history(visit), options or {}
            if not isinstance(options, dict):
                raise Refusal("The options must be one JSON object.")
            files_as_poses = [
                name for name, own in NAMED_POSES.items() if options.get(name) not in (None, *own)
            ]
            if named := sorted(_PATHS & options.keys()) + files_as_poses:
                raise Refusal(f"The option {named[0]} cannot name a file on the server; upload the file.")
            offered = studio.models.options(options.get("model", next(iter(studio.models.by_name))))
            options |= offered if kind is generating else {"model": offered["model"]}
            if options.get("continue_from") is not None:
                options["continue_from"] = studio.take_to_continue(visit, options["continue_from"]).folder
            for name, upload in files.items():
                if upload:
                    studio.scratch.let_go(path := Path(upload["path"]))
                    options[name] = SceneSource.of_uploads(path) if name == "scene" else upload["path"]
            return _described(finished(visit, kind(history.new_folder(), options)))

    def generate(
        options: Any,
        image: Upload = None,
        motion: Upload = None,
        video: Upload = None,
        pose: Upload = None,
        end_pose: Upload = None,
        scene: Upload = None,
        plan: Upload = None,
        visit: gr.Request = _FILLED_IN,
    ) -> dict[str, Any]:
        """Makes a take from `egotwin generate`'s options, and returns its name, files and record."""
        poses = {"pose": pose, "end_pose": end_pose}
        return made(
            visit,
            generating,
            options,
            image=image,
            motion=motion,
            video=video,
            scene=scene,
            plan=plan,
            **poses,
        )

    def capture(video: Upload, options: Any = None, visit: gr.Request = _FILLED_IN) -> dict[str, Any]:
        """Captures the motion in a video or the pose in a photo, with `egotwin capture`'s options."""
        return made(visit, capturing, options, video=video)

    def stage(
        options: Any, a: Upload = None, b: Upload = None, visit: gr.Request = _FILLED_IN
    ) -> dict[str, Any]:
        """Stages two characters and a camera, with `egotwin stage`'s options."""
        return made(visit, staging, options, a=a, b=b)

    def history(visit: gr.Request) -> list[dict[str, Any]]:
        """Your takes, the newest first."""
        return [_described(take) for take in studio.history(visit).takes()]

    def download(take: str, file: str = "take.zip", visit: gr.Request = _FILLED_IN) -> str:
        """One of a take's files, take.zip for all of it, or scene.zip for the take lifted to 3D."""
        with refusals_raised():
            own = studio.history(visit).open(take)
            folder = studio.folder_for(visit, [own])
            if file == "scene.zip":
                return str(finished(visit, lambda job: lifted_zip(own, folder, job))[0])
            if file == "take.zip":
                own.write_zip(whole := folder / file)
                return str(whole)
            if file not in [path.name for path in own.files]:
                raise Refusal("That take has no such file.")
            return copy_into(folder, own.folder / file)

    def delete(take: str, visit: gr.Request) -> None:
        """Deletes one of your takes for good."""
        with refusals_raised():
            studio.history(visit).delete(take, undoable=False)
        studio.scratch.trim()

    def cancel(visit: gr.Request) -> None:
        """Stops what this client has running or waiting."""
        studio.jobs.cancel(session_of(visit))

    def json() -> gr.JSON:
        return gr.JSON(visible=False)

    def files(count: int) -> list[gr.File]:
        return [gr.File(visible=False) for _ in range(count)]

    def text(value: str | None = None) -> gr.Textbox:
        return gr.Textbox(value, visible=False)

    endpoints: list[tuple[Callable[..., Any], list[Any], Any]] = [
        (generate, [json(), *files(7)], json()),
        (capture, [*files(1), json()], json()),
        (stage, [json(), *files(2)], json()),
        (history, [], json()),
        (download, [text(), text("take.zip")], files(1)),
        (delete, [text()], None),
        (cancel, [], None),
    ]
    for function, inputs, outputs in endpoints:
        gr.Button(visible=False).click(function, inputs, outputs, preprocess=False, concurrency_limit=None)
