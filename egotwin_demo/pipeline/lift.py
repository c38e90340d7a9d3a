"""Lifts a take to 3D: its scene as points, splats and meshes, and its frames with their cameras."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.integrity import damaged_files, refuse_damage
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.take import CAMERAS, EGO_VIDEO, FORMAT_1_SCENE, MOTION, PHOTO, SCENE, Take

_POINTS = "points.ply"
_NEEDED = (MOTION, EGO_VIDEO, CAMERAS, PHOTO, SCENE)
_SURFELS = 600_000


class Lifting(Options):
    take: Annotated[UserPath, Field(description="a take's folder")]
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]


def lift(lifting: Lifting) -> list[str]:
    """Returns notes on what this take could not give."""
    take = Take.open(lifting.take)
    damage = damaged_files(take)
    refuse_damage(take, {name: damage[name] for name in damage if name.startswith(_NEEDED)})
    has_scene = any((take.folder / name).exists() for name in (SCENE, FORMAT_1_SCENE))
    has_video = (take.folder / EGO_VIDEO).is_file()
    if not (has_scene or has_video):
        raise Refusal(f"{take.folder} holds only a motion, so there is nothing to lift.")
    with job_into(lifting.out) as folder:
        if has_scene:
            _write_scene(take, folder)
        if has_video:
            _write_frames(take, folder, {"ply_file_path": _POINTS} if has_scene else {})
    return ["It has no scene, so only its frames and cameras were written."] * (not has_scene) + [
        "It has no video, so only its scene was written."
    ] * (not has_video)


def _write_frames(take: Take, folder: Path, more: dict[str, str]) -> None:
    try:
        cameras = json.loads((take.folder / "transforms.json").read_bytes()) | more
    except (OSError, ValueError, TypeError) as error:
        raise Refusal(f"{take.folder} has no readable transforms.json.") from error
    (folder / "frames").mkdir()
    pattern = Path(str(folder.absolute()).replace("%", "%%"), "frames/%05d.png")
    if transcode(
        take.folder / "ego.mp4", pattern, ["-start_number", "0", "-compression_level", "2"]
    ).returncode:
        raise Refusal(f"The frames of {take.folder / 'ego.mp4'} could not be written.")
    (folder / "transforms.json").write_text(json.dumps(cameras, indent=1), "utf-8")


def _write_scene(take: Take, folder: Path) -> None:
    # These take a second to import, which `egotwin --help` should not wait for.
    from egotwin_demo.formats.glb import write_glb
    from egotwin_demo.formats.ply import write_points, write_splats
    from egotwin_demo.pipeline.stored_state import reopened
    from egotwin_demo.scene.camera import Lens
    from egotwin_demo.scene.surfels import surfels_of

    state = reopened(take)
    scene, animation = state.scene, state.animation
    assert scene is not None
    surfels = surfels_of(scene, _SURFELS)
    write_points(surfels, folder / _POINTS)
    write_splats(surfels, folder / "splats.ply")
    lens, moved = Lens(*[float(animation.lens_tangents[-1])] * 2), animation.world.displacements
    write_glb(
        animation.motion, state.T_head_camera, lens, folder / "scene.glb", scene=scene, displacements=moved
    )
