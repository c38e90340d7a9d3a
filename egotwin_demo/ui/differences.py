"""The settings in which takes differ, in plain words."""

import hashlib
from contextlib import suppress

from egotwin_demo.pipeline.take import EARLIER, END_POSE, MOTION, PHOTO, POSE, SCENE, VIDEO, Take
from egotwin_demo.ui.studio import as_text

LETTERS = "ABCD"
SCALES = {"text_scale": "Text guidance", "video_scale": "Video guidance", "motion_scale": "Motion guidance"}
_LABELS = SCALES | {
    "prompt": "Action",
    "mode": "Made from",
    "image": "Photo",
    "pose": "Start pose",
    "plan": "Timeline",
    "fps": "Frames a second",
    "fov": "Photo's angle",
    "lens": "Head camera's angle",
    "continue_from": "Earlier take",
    "a": "Character A",
    "b": "Character B",
}
_MODES = {
    "t2vm": "words",
    "tm2v": "a motion",
    "tv2m": "a video",
    "capture": "a capture",
    "edit": "a reworded take",
    "stage": "a staged scene",
}
# What each input is called, and the take's own copy of it.
_INPUTS = {
    "image": ("photo", PHOTO),
    "motion": ("motion file", MOTION),
    "video": ("video", VIDEO),
    "scene": ("scene", f"{SCENE}/scene.glb"),
    "pose": ("pose from a file", POSE),
    "end_pose": ("pose from a file", END_POSE),
    "continue_from": ("take", f"{EARLIER}/{MOTION}"),
    "take": ("take", f"{EARLIER}/{MOTION}"),
    "a": ("motion file", "motion_a.npz"),
    "b": ("motion file", "motion_b.npz"),
    "capture": ("captured motion", MOTION),
}


def _digest_of_copy(take: Take, option: str) -> str | None:
    """None if the take has no such input."""
    request = take.record["request"]
    if request.get(option) or request.get("mode") == option:
        with suppress(OSError), (take.folder / _INPUTS[option][1]).open("rb") as copy:
            return hashlib.file_digest(copy, "sha256").hexdigest()
    return None


def _in_words(take: Take, option: str) -> str:
    value = take.record["request"].get(option)
    if option == "plan" and value:
        return "; ".join(f"{own.action}, {own.end - own.start:g} s" for own in take.outcomes)
    if isinstance(value, bool):
        return "yes" if value else "no"
    words = f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)
    return _MODES.get(words, words) if option == "mode" else words


def _cells(takes: list[Take], option: str) -> list[str]:
    """Takes give their inputs the same names, so files go by their contents."""
    cells = [_in_words(take, option) for take in takes]
    if option not in _INPUTS:
        return cells
    copies = [_digest_of_copy(take, option) for take in takes]
    # One motion file gives different copies at different lengths. A pose file has many frames.
    originals = {take.record.get("inputs", {}).get(option) for take in takes}
    is_one_file = len(originals) == 1 and None not in originals and option in ("motion", "video")
    first, noun = next(filter(None, copies), None), _INPUTS[option][0]
    return [
        cell if copy is None else f"one {noun}" if copy == first or is_one_file else f"another {noun}"
        for cell, copy in zip(cells, copies, strict=True)
    ]


def differences(takes: list[Take]) -> str:
    """A Markdown table."""
    options = dict.fromkeys([*(name for take in takes for name in take.record["request"]), "capture"])
    rows = [
        [_LABELS.get(name, name.replace("_", " ").capitalize()), *_cells(takes, name)] for name in options
    ]
    if not (rows := [row for row in rows if len(set(row[1:])) > 1]):
        return "Their settings are the same."
    head, *lines = (
        "| " + " | ".join(map(as_text, row)) + " |" for row in [["Differs in", *LETTERS[: len(takes)]], *rows]
    )
    return "\n".join([head, "|---" * len(rows[0]) + "|", *lines])
