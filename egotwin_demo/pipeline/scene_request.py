"""`egotwin scene`: prepares a scene once, for many takes."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo import is_photo, read_photo
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.job import job_into

RoomKind = Literal["kitchen", "living-room", "bedroom", "office", "dining-room", "hallway"]


class SceneRequest(Options):
    source: Annotated[
        UserPath | None, Field(description="a photo, a panorama, or a GLB, glTF, OBJ or PLY mesh")
    ] = None
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    room: Annotated[
        RoomKind | None,
        Field(description="generate a kitchen, living-room, bedroom, office, dining-room or hallway"),
    ] = None
    seed: Annotated[int, Field(description="which generated room", ge=0)] = 0
    fov: Annotated[
        float | None,
        Field(
            description="the photo's horizontal angle in degrees; else EXIF, else estimated", ge=20, le=130
        ),
    ] = None

    @model_validator(mode="after")
    def _has_one_source(self) -> "SceneRequest":
        if (self.source is None) == (self.room is None):
            raise Refusal("Give either a file to make the scene from, or the kind of room to generate.")
        return self


def prepare_scene(request: SceneRequest) -> Path:
    """Returns the scene's folder, which `generate` takes as its `scene`."""
    from egotwin_demo.body.poses import preset_pose
    from egotwin_demo.formats.scene_folder import write_scene
    from egotwin_demo.pipeline.loading import load_models
    from egotwin_demo.pipeline.scenes import given_scene, photo_scene
    from egotwin_demo.rooms.generated import generated_room

    if request.source and not os.path.exists(request.source):  # noqa: PTH110 (Path.exists raises on long names)
        raise Refusal(f"There is no photo or mesh at {request.source}.")
    with job_into(request.out) as folder:
        if request.source is None:
            write_scene(generated_room(str(request.room), request.seed), folder)
        elif is_photo(request.source):
            photo, models = read_photo(request.source), load_models("compact")
            photo_scene(models, photo, preset_pose("stand"), request.fov, None, folder, lambda: None)
        else:
            given_scene(request.source, folder)
    return request.out
