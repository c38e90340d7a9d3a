"""Fills a staged scene's folder."""

import secrets
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from egotwin_demo.body.motion import MOTION_FPS, resampled
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.glb import write_stage_glb
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.transforms_json import write_transforms
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import USUAL_PIXELS
from egotwin_demo.pipeline.stage_request import MOST_SHOTS, StageRequest
from egotwin_demo.pipeline.take import Progress, write_record
from egotwin_demo.render.overview import render_overview
from egotwin_demo.render.studio import View, render_studio
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, Lens
from egotwin_demo.stage.blocking import face_to_face
from egotwin_demo.stage.director import Director, Staging
from egotwin_demo.stage.representation import FILM_LENS, SHOT_SECONDS, STAGE_FPS, Cast
from egotwin_demo.stage.screenplay import read_screenplay

_WIDTH, _HEIGHT = 832, 468
_EYES = Lens.from_fov(80)


def director_of(models: Models, seed: int, **options: Any) -> Director:
    if not (models.folder / "stage.safetensors").exists():
        models = load_models(
            "compact"
        )  # its tokens mean something only beside the encoders it was trained with
    return Director(
        models.stage_network,
        models.motion_vae,
        models.text_encoder,
        torch.Generator().manual_seed(seed),
        **options,
    )


def _given_cast(a: Path, b: Path, notes: list[str]) -> Cast:
    """At 20 poses a second. The shorter holds its last pose."""
    recordings = [read_motion(path) for path in (a, b)]
    notes += {note for recording in recordings for note in recording.notes}
    if (
        max((len(recording.motion) - 1) / recording.fps for recording in recordings)
        > MOST_SHOTS * SHOT_SECONDS
    ):
        raise Refusal(
            f"A character's motion is longer than the limit of {MOST_SHOTS * SHOT_SECONDS} s; cut it."
        )
    motions = [resampled(recording.motion, recording.fps, STAGE_FPS) for recording in recordings]
    poses = np.arange(max(*map(len, motions), STAGE_FPS))
    cast = motions[0][poses.clip(max=len(motions[0]) - 1)], motions[1][poses.clip(max=len(motions[1]) - 1)]
    if np.linalg.norm((cast[0].pelvis[0] - cast[1].pelvis[0])[::2]) > 0.25:
        return cast
    notes.append("Both motions start on the same spot, so B was moved to face A.")
    return face_to_face(cast)


def stage_into(folder: Path, request: StageRequest, progress: Progress) -> dict[str, Any]:
    """Returns the record."""
    notes: list[str] = []
    given = _given_cast(request.a, request.b, notes) if request.a and request.b else None
    models, seed = (
        load_models(request.model),
        secrets.randbelow(10**6) if request.seed is None else request.seed,
    )
    screenplay = read_screenplay(request.prompt.encode(errors="replace").decode())
    director = director_of(
        models, seed, text_scale=request.text_scale, on_step=partial(progress, 0.1, "Performing")
    )
    if given is None:
        for words in screenplay:
            director.shoot(words)
        staging = director.staging()
    else:
        a, b = (resampled(motion, STAGE_FPS, MOTION_FPS) for motion in given)
        director.film([words._replace(a="", b="") for words in screenplay], (a, b))
        _, cameras, cuts = director.staging()
        staging = Staging(given, cameras[np.arange(len(given[0])).clip(max=len(cameras) - 1)], cuts)
        if len(screenplay) > len(director.shots):
            notes.append(f"A shot lasts {SHOT_SECONDS} s, so the motions end before the last ones asked for.")

    _write_files(staging, folder)
    if not request.motion_only:
        _film(staging, request.first_person, folder, progress)
    asked = request.model_dump(mode="json", exclude={"out", "prompt"}) | {"mode": "stage", "seed": seed}
    asked |= {"prompt": request.prompt.encode(errors="replace").decode()} | {
        who: given and f"motion_{who}.npz" for who in "ab"
    }
    return write_record(folder, asked, seed, models.identity, notes, cuts=staging.cuts)


def _write_files(staging: Staging, folder: Path) -> None:
    for who, motion in zip("ab", staging.cast, strict=True):
        write_motion_files(motion, LEVEL_MOUNT, USUAL_LENS, folder, f"motion_{who}", STAGE_FPS)
    write_transforms(
        staging.Ts_world_camera, FILM_LENS, (_WIDTH, _HEIGHT), STAGE_FPS, folder / "transforms.json"
    )
    write_stage_glb(staging.cast, staging.Ts_world_camera, FILM_LENS, folder / "scene.glb", STAGE_FPS)


def _film(staging: Staging, first_person: str | None, folder: Path, progress: Progress) -> None:
    cast, film = staging.cast, View(staging.Ts_world_camera, FILM_LENS, _WIDTH, _HEIGHT)
    videos = [
        ("shot", film, render_studio(cast, film)),
        ("overview", film, render_overview(cast, film, staging.cuts)),
    ]
    if first_person:
        who = "ab".index(first_person)
        eyes = View(cast[who].Ts_world_head @ LEVEL_MOUNT, _EYES, USUAL_PIXELS, USUAL_PIXELS, who)
        videos.append((f"ego_{first_person}", eyes, render_studio(cast, eyes)))
    for number, (name, view, frames) in enumerate(videos):
        with mp4_writer(folder / f"{name}.mp4", view.width, view.height, STAGE_FPS) as write:
            for index, frame in enumerate(frames):
                write(frame)
                progress(0.2 + 0.8 * (number + index / len(cast[0])) / len(videos), "Filming")
