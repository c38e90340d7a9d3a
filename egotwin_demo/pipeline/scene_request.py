"""`egotwin scene`: prepares a scene once, for many takes."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.mesh_limits import MESH_SUFFIXES
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.job import job_into

RoomKind = Literal["kitchen", "living-room", "bedroom", "office", "dining-room", "hallway"]


class SceneRequest(Options):
    source: Annotated[
        tuple[UserPath, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str | os.PathLike) else given or ()),
        Field(
            description="a photo, a panorama, photos or a video taken by turning on one spot, "
            "or a GLB, glTF, OBJ or PLY mesh"
        ),
    ] = ()
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    room: Annotated[
        RoomKind | None,
        Field(description="generate a kitchen, living-room, bedroom, office, dining-room or hallway"),
    ] = None
    seed: Annotated[int, Field(description="which generated room", ge=0)] = 0
    fov: Annotated[
        float | None,
        Field(
            description="the horizontal angle of a photo, a video or a wide panorama, in degrees; "
            "else EXIF, else estimated",
            ge=20,
            le=360,
        ),
    ] = None

    @model_validator(mode="after")
    def _has_one_source(self) -> "SceneRequest":
        if bool(self.source) == bool(self.room):
            raise Refusal("Give either a file to make the scene from, or the kind of room to generate.")
        return self


def prepare_scene(request: SceneRequest) -> Path:
    """Returns the scene's folder, which `generate` takes as its `scene`."""
    from egotwin_demo.formats.scene_folder import write_scene
    from egotwin_demo.rooms.generated import generated_room

    for path in request.source:
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
            raise Refusal(f"There is no file at {path}.")
    with job_into(request.out) as folder:
        if request.room:
            write_scene(generated_room(request.room, request.seed), folder)
        elif len(request.source) == 1 and request.source[0].suffix.lower() in MESH_SUFFIXES:
            from egotwin_demo.reconstruction.from_mesh import scene_from_mesh

            write_scene(scene_from_mesh(request.source[0]), folder)
        else:
            _from_pictures(request.source, request.fov, folder)
    return request.out


def _from_pictures(paths: tuple[Path, ...], fov_degrees: float | None, folder: Path) -> None:
    from egotwin_demo.pipeline.sweep_inputs import Sweep, read_pictures

    pictures = read_pictures(paths, fov_degrees)
    # Imported only now, so that bad input is refused before torch has loaded.
    from egotwin_demo.body.poses import preset_pose
    from egotwin_demo.formats.scene_folder import write_scene
    from egotwin_demo.pipeline.loading import load_models
    from egotwin_demo.pipeline.scenes import photo_scene
    from egotwin_demo.pipeline.sweeps import estimate_sweep, scene_from_sweep

    models = load_models("compact")
    if isinstance(pictures, Sweep):
        write_scene(scene_from_sweep(*estimate_sweep(models, pictures)), folder)
    else:
        photo_scene(models, pictures, preset_pose("stand"), fov_degrees, None, folder, lambda: None)
