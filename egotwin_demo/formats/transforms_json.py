"""`transforms.json`, nerfstudio's camera file."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import Lens


def write_transforms(
    Ts_world_camera: Float[Array, "frames 4 4"],
    lens: Lens | Sequence[Lens],
    size: tuple[int, int],
    fps: int,
    path: Path,
) -> None:
    """Given a lens for each frame, the last is the file's. If they differ, each frame has its own too."""
    lenses, (cx, cy) = (
        [lens] * len(Ts_world_camera) if isinstance(lens, Lens) else lens,
        (size[0] / 2, size[1] / 2),
    )
    focals = [{"fl_x": cx / own.tan_x, "fl_y": cy / own.tan_y} for own in lenses]
    zooms = any(own != focals[-1] for own in focals)
    frames = [
        {"file_path": f"frames/{index:05}.png", "time": index / fps, "transform_matrix": T.tolist()}
        | (focal if zooms else {})
        for index, (T, focal) in enumerate(zip(Ts_world_camera, focals, strict=True))
    ]
    intrinsics = focals[-1] | {"cx": cx, "cy": cy}
    content = {"camera_model": "OPENCV", **intrinsics, "w": size[0], "h": size[1], "frames": frames}
    path.write_text(json.dumps(content, indent=1), "utf-8")


def read_transforms(path: Path) -> tuple[Float[Array, "frames 4 4"], Lens]:
    content = json.loads(path.read_bytes())
    lens = Lens(content["w"] / 2 / content["fl_x"], content["h"] / 2 / content["fl_y"])
    return np.array([frame["transform_matrix"] for frame in content["frames"]]), lens
