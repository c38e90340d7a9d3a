"""A plain folder of recordings: a video, a motion file and a text that share a name and start together."""

from functools import partial
from itertools import islice
from pathlib import Path

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import Footage
from egotwin_demo.formats.motion_file import SUFFIXES, read_motion
from egotwin_demo.model.config import VIDEO_FPS, WINDOW_FRAMES
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.training.recorded_data.recording import CLIP_PIXELS, Recording, Source, timed_rows

_VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".avi")
_MOST_APART_SECONDS = 0.5


def own_sources(root: Path) -> list[Source]:
    """A first level of folders stands for people, and a second for places."""
    sources = []
    for video in sorted(root.rglob("[!.]*")):
        if video.suffix.lower() in _VIDEOS and video.is_file():
            parts = video.relative_to(root).parts
            place = parts[1] if len(parts) > 2 else f"of {parts[0]}"
            sources.append(Source("/".join(parts), parts[0], place, partial(read_own, video)))
    return sources


def _beside(video: Path, suffixes: tuple[str, ...]) -> Path:
    found = [
        path
        for path in video.parent.iterdir()
        if path.stem.lower() == video.stem.lower() and path.suffix.lower() in suffixes
    ]
    if len(found) != 1:
        raise Refusal(f"It needs one {' or '.join(suffixes)} file of its name, and has {len(found)}.")
    return found[0]


def _captions(path: Path, poses: int) -> list[tuple[int, str]]:
    """A .txt describes the whole recording. A span longer than a clip gives several."""
    if path.suffix.lower() == ".csv":
        spans = [(start, end, row.get("text", "")) for start, end, row in timed_rows(path)]
    else:
        try:
            spans = [(0, poses / MOTION_FPS, " ".join(path.read_text("utf-8-sig").split()))]
        except UnicodeDecodeError as error:
            raise Refusal(f"{path.name} is not UTF-8 text; save it as UTF-8.") from error
    captions = []
    for start, end, text in spans:
        first, last = round(start * MOTION_FPS), min(round(end * MOTION_FPS), poses) - WINDOW_POSES + 1
        captions += [(pose, text) for pose in range(first, max(last, first) + 1, WINDOW_POSES - 1) if text]
    return captions


def read_own(video: Path) -> Recording:
    recorded = read_motion(_beside(video, SUFFIXES))
    try:
        footage = Footage.at(video)
    except (OSError, RuntimeError) as error:
        raise Refusal("It could not be read as a video.") from error
    if abs(footage.seconds - recorded.seconds) > _MOST_APART_SECONDS:
        raise Refusal(
            f"It lasts {footage.seconds:.1f} s and its motion {recorded.seconds:.1f} s; cut them alike."
        )
    motion = recorded.at(MOTION_FPS)

    def frames(first: int) -> list[Array]:
        return list(islice(footage.squares(CLIP_PIXELS, VIDEO_FPS, first), WINDOW_FRAMES))

    return Recording(
        motion, _captions(_beside(video, (".txt", ".csv")), len(motion)), frames, USUAL_LENS, LEVEL_MOUNT
    )
