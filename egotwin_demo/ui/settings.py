"""Between the Create panel's controls and a request's options, both ways."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.request import NAMED_POSES, POSES, Request
from egotwin_demo.pipeline.take import END_POSE, MOTION, PHOTO, POSE, SCENE, VIDEO, read_record
from egotwin_demo.ui.scene_sources import SceneSource
from egotwin_demo.ui.studio import uploaded

FROM_FILE, ANY_POSE = "from a file", "any"
SOURCES = {"photo": "photo", "file": "mesh or ZIP", "room": "generated room"}
# The controls that each mode uses, beside its uploads.
SHARED = ("text_scale", "steps", "fps", "size", "fast")
USED = {
    "t2vm": (*SHARED, "video_scale", "motion_scale", "seconds", *NAMED_POSES),
    "tm2v": (*SHARED, "motion_scale"),
    "tv2m": (*SHARED, "video_scale"),
}
_UPLOADS: dict[str, dict[str, str]] = {
    "t2vm": {},
    "tm2v": {"image": "a photo", "motion": "a motion file"},
    "tv2m": {"video": "a video"},
}


def _timeline(table: dict[str, Any]) -> tuple[str, float] | None:
    """As one prompt, with its length."""
    rows = [
        (str(action).strip(), seconds) for action, seconds, *_ in table["data"] if str(action or "").strip()
    ]
    try:
        timed = [(action, float(str(seconds).replace(",", "."))) for action, seconds in rows]
    except ValueError as error:
        raise Refusal("Give every action in the timeline its seconds, as a number.") from error
    if not all(1 <= seconds <= 60 for _, seconds in timed):
        raise Refusal("An action in the timeline must last from 1 to 60 seconds.")
    return (
        ("; ".join(f"{action} for {seconds:g} s" for action, seconds in timed), sum(s for _, s in timed))
        if timed
        else None
    )


def scene_options(values: dict[str, Any], new_folder: Callable[[], Path]) -> dict[str, Any]:
    """The `image`, or a `SceneSource` as the `scene`."""
    if values["source"] == "room":
        return {"scene": SceneSource.of_room(values["room"], values["room_seed"], new_folder())}
    if values["source"] == "file":
        return {"scene": SceneSource.of_upload(uploaded(values["scene_file"], "a mesh or a scene's ZIP"))}
    return {"image": uploaded(values["image"], "a photo")}


def options_of(values: dict[str, Any], new_folder: Callable[[], Path]) -> dict[str, Any]:
    """From the controls' raw values."""
    mode = values["mode"]
    if mode not in USED:
        raise Refusal("Choose what to start from.")
    options = {name: values[name] for name in ("mode", *USED[mode])}
    options |= {"prompt": values["prompt"] or "", "seed": (values["seed"] or "").strip() or None}
    options |= {name: uploaded(values[name], what) for name, what in _UPLOADS[mode].items()}
    if mode != "t2vm":
        return options
    options |= scene_options(values, new_folder)
    options["target"] = (values["target"] or "").replace(",", " ").split() or None
    options["seconds"] = options["seconds"] or None
    if values["use_timeline"] and (timeline := _timeline(values["timeline"])):
        options["prompt"], options["seconds"] = timeline
    for name, what in (("pose", "a start pose"), ("end_pose", "an end pose")):
        if values[name] == FROM_FILE:
            options[name] = uploaded(values[f"{name}_file"], f"a file for {what}")
            options[f"{name}_frame"] = values[f"{name}_frame"]
        elif values[name] == ANY_POSE:
            del options[name]
        elif values[name] not in NAMED_POSES[name]:  # through the API it could be any path on this machine
            raise Refusal(f"Choose {what}, or upload a file for it.")
    return options


def values_of(asked: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """From a take's request. With its `folder`, its own copies of the inputs come back too."""
    mode, pose, end = asked.get("mode", "t2vm"), asked.get("pose", "stand"), asked.get("end_pose") or ANY_POSE
    if mode not in tuple(USED):
        return {}
    names = {"prompt", "seed", "target", "model", *USED["t2vm"]} - NAMED_POSES.keys()
    given = names & asked.keys() - ({"seconds"} if mode != "t2vm" else set())
    given |= {"plan"} & asked.keys()  # which stands in for the prompt
    request = Request(out=Path(), image=Path(), **{name: asked[name] for name in given})
    values = {name: value for name in names if (value := getattr(request, name)) is not None}
    values |= {
        "mode": mode,
        "seed": "" if request.seed is None else str(request.seed),
        "use_timeline": False,
        "target": ", ".join(f"{part:g}" for part in request.target or ()),
        "seconds": request.seconds or 0,
        "pose": pose if pose in POSES else FROM_FILE,
        "end_pose": end if end in (ANY_POSE, *NAMED_POSES["end_pose"]) else FROM_FILE,
    }
    sources = {"image": PHOTO, "video": VIDEO, "pose_file": POSE, "end_pose_file": END_POSE} | (
        {"motion": MOTION} if mode == "tm2v" else {}
    )
    has_no_photo = folder and (folder / SCENE).exists() and not (folder / PHOTO).exists()
    values["source"] = "file" if has_no_photo or asked.get("scene") else "photo"
    sources |= {"scene_file": SCENE} if has_no_photo else {}
    return values | {
        name: folder / file for name, file in sources.items() if folder and (folder / file).exists()
    }


def asked_in(record: Path) -> dict[str, Any]:
    try:
        return dict(read_record(record)["request"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise Refusal(f"{record.name} is not a take's take.json.") from error
