"""The jobs that are timed, and their small and large inputs, made from the examples."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from egotwin_demo.body.motion import MOTION_FPS, resampled
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.resources import ASSETS

_EXAMPLES = ASSETS / "examples"


class Workload(NamedTuple):
    """`options` makes the inputs, and gives the command's options but for where the result goes."""

    command: str
    options: Callable[[], dict[str, Any]]
    plays_seconds: float | None = None


class Workloads:
    def __init__(self, folder: Path, photo: Path | None) -> None:
        self.folder, self.count = folder, 0
        self.pixels = read_photo(photo or _EXAMPLES / "living_room.jpg").pixels
        self.take, self.seen_photo = cache(self._take), cache(self._seen_photo)

    def new_path(self, suffix: str = "") -> Path:
        self.count += 1
        return self.folder / f"{self.count}{suffix}"

    def photo(self, megapixels: float = 2) -> Path:
        """Each is cropped a little differently, so that none is remembered."""
        path, cropped = self.new_path(".jpg"), Image.fromarray(self.pixels[:, self.count % 50 :])
        scale = (megapixels * 1e6 / (cropped.width * cropped.height)) ** 0.5
        cropped.resize((round(cropped.width * scale), round(cropped.height * scale))).save(path, quality=92)
        return path

    def bvh(self, seconds: float, fps: int = 30) -> Path:
        dance, path = read_motion_npz(_EXAMPLES / "dance.npz"), self.new_path(".bvh")
        there_and_back = np.pad(np.arange(len(dance)), (0, round(seconds * MOTION_FPS)), "reflect")
        write_bvh(
            resampled(dance[there_and_back[: round(seconds * MOTION_FPS) + 1]], MOTION_FPS, fps), path, fps
        )
        return path

    def video(self, name: str, width: int) -> Path:
        path = self.new_path(".mp4")
        transcode(_EXAMPLES / name, path, f"-vf fps=30,scale={width}:-2 -t 5 -preset ultrafast".split())
        return path

    def _take(self) -> Path:
        return generate(
            Request(image=self.seen_photo(), prompt="step forward", seed=1, out=self.new_path())
        ).folder

    def _seen_photo(self) -> Path:
        prepare_scene(SceneRequest(source=(_EXAMPLES / "kitchen.jpg",), out=self.new_path()))
        return _EXAMPLES / "kitchen.jpg"

    def panorama(self) -> Path:
        """Each is turned a little differently, so that none is remembered."""
        path = self.new_path(".jpg")
        Image.fromarray(np.roll(read_photo(_EXAMPLES / "panorama.jpg").pixels, self.count, 1)).save(
            path, quality=92
        )
        return path

    def in_seen_room(self, prompt: str, **options: Any) -> Workload:
        more: dict[str, Any] = {"prompt": prompt, "seed": 1, "seconds": 5} | options
        return Workload("generate", lambda: {"image": self.seen_photo()} | more, more["seconds"])

    def from_photo(self, prompt: str, megapixels: float = 2) -> Workload:
        return Workload("generate", lambda: {"image": self.photo(megapixels), "prompt": prompt, "seed": 1}, 5)

    def motion_only(self, prompt: str, seconds: float) -> Workload:
        return Workload("generate", partial(dict, prompt=prompt, seconds=seconds, motion_only=True), seconds)

    def filmed_bvh(self, seconds: float) -> Workload:
        return Workload(
            "generate",
            lambda: {"image": self.photo(), "motion": self.bvh(seconds), "prompt": "dance"},
            seconds,
        )

    def conversion(self, seconds: float) -> Workload:
        return Workload("convert", lambda: {"source": self.bvh(seconds)}, seconds)

    def features(self) -> dict[str, Workload]:
        def tv2m(width: int) -> Workload:
            return Workload("generate", lambda: {"video": self.video("walk.mp4", width), "prompt": "walk"}, 5)

        def capture(width: int) -> Workload:
            return Workload("capture", lambda: {"video": self.video("handshake.mp4", width)}, 5)

        return {
            "take, 2 MP photo": self.from_photo("walk forward, then turn right"),
            "take, 48 MP photo": self.from_photo("look around, then crouch", 48),
            "take, panorama": Workload("generate", lambda: {"image": self.panorama(), "prompt": "spin"}, 5),
            "seen photo": self.in_seen_room("walk forward, then turn right"),
            "seen photo, open the fridge, 8 s": self.in_seen_room("open the fridge", seconds=8),
            "seen photo, 24 fps at 720": self.in_seen_room("kneel down", fps=24, size=720),
            "seen photo, 60 s": self.in_seen_room("stroll about, then look around, then dance", seconds=60),
            "take, continued": Workload(
                "generate", lambda: {"continue_from": self.take(), "prompt": "bow"}, 5
            ),
            "motion only": self.motion_only("jump twice", 5),
            "tm2v": self.filmed_bvh(5),
            "tv2m, 480 px": tv2m(480),
            "tv2m, 4K": tv2m(3840),
            "capture, 832 px": capture(832),
            "capture, 4K": capture(3840),
            "stage": Workload("stage", partial(dict, prompt="two people dance, slow orbit"), 6),
            "lift": Workload("lift", lambda: {"take": self.take()}),
            "convert, 5 s BVH": self.conversion(5),
            "convert, 10 min BVH": self.conversion(600),
        }

    def short_and_long(self) -> dict[str, tuple[Workload, Workload]]:
        """The second is ten times as long."""
        return {
            "take, 5 and 50 s": (self.in_seen_room("dance"), self.in_seen_room("dance", seconds=50)),
            "motion only, 5 and 50 s": (self.motion_only("march", 5), self.motion_only("march", 50)),
            "tm2v, 5 and 50 s": (self.filmed_bvh(5), self.filmed_bvh(50)),
            "convert, 1 and 10 min": (self.conversion(60), self.conversion(600)),
        }
