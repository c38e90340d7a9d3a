"""The room's floor, walls and ceiling, covered with the photo's own textures."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import pixel_centres
from egotwin_demo.scene.fill import Picture, detail_tile, fill_smoothly, grain
from egotwin_demo.scene.room import Room
from egotwin_demo.scene.surface import Surface

_FLOOR_TEXEL_M = 0.012
_SKY_M = 50


@dataclass(frozen=True)
class Shell:
    """Colours run from 0 to 1.

    `walls` holds the stretch that the photo saw, and is mirrored on round the room: `wall_u` is its
    coordinate at the points of `wall_path`. Its rows are even in log(1 + height / 3 m), which
    keeps detail near the foot of a tall front.
    """

    walls: Picture
    wall_path: Float[Array, "points 3"]
    wall_u: Float[Array, " points"]
    floor: Picture
    ceiling: Picture
    floor_detail: Picture
    floor_detail_m: float


class _Projector:
    def __init__(self, photo: UInt8[Array, "height width 3"], surface: Surface, longest: int) -> None:
        shrink = min(1, longest / max(photo.shape))
        self.photo = cv2.resize(photo, None, None, shrink, shrink, cv2.INTER_AREA)
        self.surface = surface

    def __call__(
        self, points: Float[Array, "height width 3"], belongs: Bool[Array, "rows columns"]
    ) -> tuple[Picture, Bool[Array, "height width"]]:
        """The photo's colours at these points, and whether they are of the surface that `belongs`."""
        uv, _ = self.surface.seen_from_photo(points.astype(np.float32))
        uv = uv.clip(-1, 2).astype(np.float32)

        def sample(picture: Array, border: int) -> Array:
            at = uv * np.array(picture.shape[1::-1], np.float32) - 0.5
            return cv2.remap(picture, at, None, cv2.INTER_LINEAR, None, border)

        inner = cv2.erode(belongs.astype(np.uint8) * 255, np.ones((3, 3)))
        return sample(self.photo, cv2.BORDER_REPLICATE), sample(inner, cv2.BORDER_CONSTANT) > 200


def build_shell(photo: UInt8[Array, "height width 3"], surface: Surface, room: Room, texels: int) -> Shell:
    """`texels` is the height of the walls' texture."""
    project = _Projector(photo, surface, 3 * texels)
    overhead = (surface.points[..., 1] > 0.9 * room.high[1]) | (surface.depth_m > _SKY_M)
    ceiling = _level(project, room, room.high[1], overhead, photo[: len(photo) // 16].mean((0, 1)))
    walls, path, u = _walls(project, room, texels, ceiling.mean((0, 1)))
    floor = _level(project, room, 0, surface.on_floor, 0.7 * photo[::16, ::16].mean((0, 1)))

    # A patch of floor straight ahead, aligned with the walls as boards and tiles are.
    steps = pixel_centres(texels, texels) * 384 * _FLOOR_TEXEL_M
    seen = surface.points[surface.on_floor] @ room.R_world_room
    nearest = seen[seen[:, 2] <= np.percentile(seen[:, 2], 30)] if len(seen) else np.zeros((1, 3))
    corner = [nearest[:, 0].mean() - steps.max() / 2, nearest[:, 2].min()]
    patch = np.insert(steps + corner, 1, 0, axis=-1) @ room.R_world_room.T
    tile = detail_tile(*project(patch, surface.on_floor))
    tile_m = 1.5 if tile is None else len(tile) * 384 * _FLOOR_TEXEL_M / texels
    return Shell(
        walls / 255, path, u, floor / 255, ceiling / 255, grain(0.1) if tile is None else tile, tile_m
    )


def _level(
    project: _Projector, room: Room, height_m: float, belongs: Bool[Array, "rows columns"], unseen: Array
) -> Picture:
    """The floor's or the ceiling's colour without its detail."""
    ground = room.low[::2] + pixel_centres(96, 96) * (room.high - room.low)[::2]
    colours, known = project(np.insert(ground, 1, height_m, axis=-1) @ room.R_world_room.T, belongs)
    if known.sum() < 6:
        return np.broadcast_to(unseen, colours.shape).astype(np.float32)
    # Far from the photo, its typical colour is a better guess than its nearest shadow or glare.
    typical = np.median(colours[known], axis=0)
    nearness = np.exp(-cv2.distanceTransform((~known).astype(np.uint8), cv2.DIST_L2, 3) / 14)[..., None]
    filled = typical + nearness * (fill_smoothly(colours, known) - typical)
    # A sliver, such as the shadow under a bed, says little about the rest.
    filled = unseen + min(belongs.mean() / 0.05, 1) * (filled - unseen)
    return cv2.GaussianBlur(filled.astype(np.float32), (0, 0), 1.2)


def _walls(
    project: _Projector, room: Room, texels: int, above: Float[Array, "3"]
) -> tuple[Picture, Array, Array]:
    surface, top_m = project.surface, float(room.high[1])
    outline, metres = room.outline()

    def foot(along: Array) -> Float[Array, "n 3"]:
        return np.stack([np.interp(along, metres, outline[:, axis]) for axis in range(3)], axis=-1)

    def strip(along: Array, rows: int) -> Float[Array, "rows n 3"]:
        heights = 3 * np.expm1((np.arange(rows) + 0.5) / rows * np.log1p(top_m / 3))
        return foot(along).astype(np.float32) + np.outer(heights, [0, 1, 0]).astype(np.float32)[:, None]

    everywhere = np.linspace(0, metres[-1], 720)
    in_view = project(strip(everywhere, 32), np.ones_like(surface.on_floor))[1].sum(0)
    seen = everywhere[in_view >= 0.6 * in_view.max()]
    first, last = seen.min(), max(seen.max(), seen.min() + 0.3)

    # What stands well clear of the walls would be flattened onto them as a giant.
    behind = np.linalg.norm(room.hit(surface.eye, surface.points - surface.eye) - surface.eye, axis=-1)
    own = np.linalg.norm(surface.points - surface.eye, axis=-1)
    belongs = ((own > 0.72 * behind) | (room.distance_to_walls(surface.points) < 0.3)) & ~surface.on_floor
    columns = int(np.clip(1.5 * texels * (last - first) / min(top_m, 6), texels / 2, 5 * texels))
    colours, known = project(
        strip(first + (np.arange(columns) + 0.5) / columns * (last - first), texels), belongs
    )
    weight = cv2.blur(cv2.erode(known.astype(np.float32), np.ones((3, 3))), (3, 3))
    # Where their tops are out of the picture, walls fade into the ceiling or the sky.
    colours[-2:], weight[-2:] = np.where(known[-2:, :, None], colours[-2:], above), 1
    walls = fill_smoothly(colours, weight)

    # An odd number of mirror images fills the rest, so that the last one meets the photo again.
    unseen_m = metres[-1] - (last - first)
    mirrors = 2 * int(unseen_m / (last - first) / 2) + 1
    behind_u = mirrors * first / max(unseen_m, 1e-6)
    stops = np.unique(np.concatenate([metres, [first, last]]).clip(0, metres[-1]))
    u = np.interp(stops, [0, first, last, metres[-1] + 1e-6], [-behind_u, 0, 1, 1 + mirrors - behind_u])
    return walls, foot(stops), u
