"""What the DiT paints, kept on the shell so that every look at a spot shows the same."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import PanoramaLens, panorama_uv
from egotwin_demo.scene.scene import Scene
from egotwin_demo.scene.surface import Surface

_ROWS, _COLUMNS = 64, 128
_TRUST = 0.6  # the DiT has seen only rendered places, and at full strength it greys real colours


def _blurred(sums: Float[Array, "64 128 4"]) -> Float[Array, "64 128 4"]:
    """Widely: the DiT knows where a room grows lighter or darker, but its shapes are blotches."""
    wrapped = np.pad(sums, ((0, 0), (16, 16), (0, 0)), mode="wrap")
    return cv2.GaussianBlur(wrapped, (0, 0), 5)[:, 16:-16]


@dataclass
class Paint:
    """Changes of colour, by direction from where the photo was taken: weighted sums, then weights."""

    sums: Float[Array, "64 128 4"] = field(default_factory=lambda: np.zeros((_ROWS, _COLUMNS, 4)))
    wet: Float[Array, "64 128"] = field(default_factory=lambda: np.ones((_ROWS, _COLUMNS)))

    @classmethod
    def settled(cls, sums: Float[Array, "64 128 4"]) -> "Paint":
        """An earlier take's paint, which stays as it is wherever that take looked."""
        return cls(sums, np.exp(-_blurred(sums.reshape(_ROWS, _COLUMNS, 4))[..., 3]))

    def add(
        self, scene: Scene, T_world_camera: Float[Array, "4 4"], sums: Float[Array, "size size 4"]
    ) -> None:
        """One view: changes of colour times how unknown their pixels are, then that weight."""
        rays = scene.surface.lens.central_square.rays(*sums.shape[:2]) @ T_world_camera[:3, :3].T
        uv = panorama_uv(scene.room.hit(T_world_camera[:3, 3], rays) - scene.surface.eye)
        column, row = np.moveaxis((uv * [_COLUMNS, _ROWS]).astype(int), -1, 0)
        cells = np.minimum(row, _ROWS - 1), column % _COLUMNS
        np.add.at(self.sums, cells, sums * self.wet[cells][..., None])

    def panorama(self, surface: Surface) -> Float[Array, "64 128 3"]:
        """The mean change. It fades where little was looked at, and towards the photo's edge."""
        smooth = _blurred(self.sums)
        directions = PanoramaLens(1, 1).rays(_COLUMNS, _ROWS) * [-1, 1, -1]
        outside = (
            np.abs(surface.seen_from_photo(surface.eye + directions)[0] - 0.5).max(-1, keepdims=True) - 0.5
        )
        return (_TRUST * rot.ease(outside / 0.4) * smooth[..., :3] / (smooth[..., 3:] + 8)).astype(np.float32)
