"""Between the Create panel's controls and a request's options, both ways."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.request import MAX_WAYPOINTS, NAMED_POSES, POSES, Request
from egotwin_demo.pipeline.take import (
    EARLIER,
    END_POSE,
    MOTION,
    PHOTO,
    PLAN,
    POSE,
    SCENE,
    VIDEO,
    Take,
    read_record,
)
from egotwin_demo.ui.scene_sources import SceneSource
from egotwin_demo.ui.studio import uploaded
from egotwin_demo.ui.timeline import plan_options, rows_in
from egotwin_demo.ui.video_picker import video_options

FROM_FILE, ANY_POSE = "from a file", "any"
SOURCES = {"photo": "photo", "file": "mesh or files", "room": "generated room", "earlier": "its earlier take"}
# The controls that each mode uses, beside its uploads.
SHARED = ("text_scale", "steps", "fps", "size", "fast")
USED = {
    "t2vm": (*SHARED, "video_scale", "motion_scale", "seconds", "lens", "target", "waypoints"),
    "tm2v": (*SHARED, "motion_scale", "seconds", "lens"),
    "tv2m": (*SHARED, "video_scale"),
}
_WITHOUT_CONTROLS = ("start_at", "ignore_obstacles", "free_feet", "motion_only", "raw")
_UPLOADS: dict[str, dict[str, str]] = {
    "t2vm": {},
    "tm2v": {"image": "a photo", "motion": "a motion file"},
    "tv2m": {"video": "a video"},
}
TYPED = ("seed", "fov", "lens", "target", "waypoints")


def typed_option(name: str, text: object) -> Any:
    """The value of one of the `TYPED` options. Raises `Refusal` if a request cannot have it."""
    if not (words := str(text or "").strip()):
        return None
    parts = words.replace(",", " ").replace(";", " ").split()
    if name == "target" and len(parts) != 2:
        raise Refusal("A target is two numbers from 0 to 1: how far across the picture, and how far down.")
    if name == "waypoints" and len(parts) > 2 * MAX_WAYPOINTS:
        raise Refusal(f"A take has at most {MAX_WAYPOINTS} waypoints.")
    value: Any = parts if name in ("target", "waypoints") else words
    return getattr(Request(out=Path(), image=Path(), prompt="stand", **{name: value}), name)


def pose_options(values: dict[str, Any], name: str) -> dict[str, Any]:
    """Of the `pose` or the `end_pose`."""
    what = "a start pose" if name == "pose" else "an end pose"
    if values[name] == FROM_FILE:
        file = uploaded(values[f"{name}_file"], f"a file for {what}")
        return {name: file, f"{name}_frame": values[f"{name}_frame"]}
    if values[name] == ANY_POSE:
        return {}
    if values[name] not in NAMED_POSES[name]:  # through the API it could be any path on this machine
        raise Refusal(f"Choose {what}, or upload a file for it.")
    return {name: values[name]}


def scene_options(values: dict[str, Any], new_folder: Callable[..., Path]) -> dict[str, Any]:
    """The `image`, or a `SceneSource` as the `scene`."""
    if values["source"] == "room":
        kind, seed = values["room"], values["room_seed"] or 0
        return {"scene": SceneSource.of_room(kind, seed, new_folder(f"room {kind} {seed}"))}
    if values["source"] == "file":
        files = [uploaded(own, "a scene's files") for own in values["scene_file"] or [None]]
        return {"scene": SceneSource.of_uploads(*files)}
    return {"image": uploaded(values["image"], "a photo")}


def options_of(values: dict[str, Any], new_folder: Callable[..., Path]) -> dict[str, Any]:
    """From the controls' raw values."""
    mode = values["mode"]
    if mode not in USED:
        raise Refusal("Choose what to start from.")
    options = {name: values[name] for name in ("mode", "seed", "fov", *USED[mode])}
    options |= {name: typed_option(name, options[name]) for name in TYPED if name in options}
    options |= {"prompt": values["prompt"] or "", "seconds": values["seconds"] or None}
    if mode == "tv2m":
        return options | video_options(values, "a video", new_folder)
    if mode == "tm2v":
        return options | {name: uploaded(values[name], what) for name, what in _UPLOADS[mode].items()}
    if values["source"] == "earlier":
        if values["earlier"] is None or not values["earlier"].exists():
            raise Refusal("Reopen the continued take from History first.")
        options |= {"continue_from": values["earlier"], "keep_earlier": values["keep_earlier"]}
    else:
        options |= scene_options(values, new_folder) | pose_options(values, "pose")
    if "image" not in options:
        del options["fov"]
    if values["use_timeline"]:
        options |= {"prompt": ""} | plan_options(values["timeline"]["data"], new_folder())
    return options | pose_options(values, "end_pose")


def values_of(asked: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """From a take's request. With its `folder`, its own copies of the inputs come back too."""
    mode, pose, end = asked.get("mode", "t2vm"), asked.get("pose", "stand"), asked.get("end_pose") or ANY_POSE
    if mode not in tuple(USED):
        return {}
    names = {"prompt", "seed", "model", "fov", *USED["t2vm"]}
    given = (names | {"plan"}) & asked.keys()  # a plan stands in for the prompt
    stand_in: dict[str, Any] = {name: Path() for name in _UPLOADS[mode] or ["image"]}
    request = Request(out=Path(), **{name: asked[name] for name in given} | stand_in)
    rows = rows_in(folder / PLAN) if folder else asked.get("timeline")
    values = {name: value for name in names if (value := getattr(request, name)) is not None}
    values |= {
        "mode": mode,
        "seed": "" if request.seed is None else str(request.seed),
        **{name: f"{angle:g}" if (angle := getattr(request, name)) else "" for name in ("fov", "lens")},
        "use_timeline": bool(rows),
        "target": ", ".join(f"{part:g}" for part in request.target or ()),
        "waypoints": "; ".join(f"{x:g}, {z:g}" for x, z in request.waypoints or ()),
        "seconds": 0 if mode == "tv2m" else request.seconds or 0,
        "video_start": 0,
        "video_seconds": request.seconds or 0 if mode == "tv2m" else 0,
        "pose": pose if pose in POSES else FROM_FILE,
        "end_pose": end if end in (ANY_POSE, *NAMED_POSES["end_pose"]) else FROM_FILE,
    }
    sources = {"image": PHOTO, "video": VIDEO, "pose_file": POSE, "end_pose_file": END_POSE} | (
        {"motion": MOTION} if mode == "tm2v" else {}
    )
    has_no_photo = folder and (folder / SCENE).exists() and not (folder / PHOTO).exists()
    values["source"] = "file" if has_no_photo or asked.get("scene") else "photo"
    sources |= {"scene_file": SCENE} if has_no_photo else {}
    values |= {"timeline": rows} if rows else {}
    if folder and (folder / EARLIER).exists():
        values |= {"source": "earlier", "keep_earlier": bool(asked.get("keep_earlier"))}
        sources |= {"earlier": EARLIER}
    return values | {
        name: folder / file for name, file in sources.items() if folder and (folder / file).exists()
    }


def unrestored(asked: dict[str, Any]) -> list[str]:
    """The options that a take was made with through the API, and that the page has no control for."""
    return [name for name in _WITHOUT_CONTROLS if asked.get(name)]


def asked_in(record: Path) -> dict[str, Any]:
    """The request in a take.json, with the segments of its plan as `timeline`."""
    try:
        take = Take(record.parent, read_record(record))
        asked = dict(take.record["request"])
        rows = [[own.action, round(own.end - own.start, 2)] for own in take.outcomes if asked.get("plan")]
        return asked | {"timeline": rows}
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise Refusal(f"{record.name} is not a take's take.json.") from error
