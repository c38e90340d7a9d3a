"""Finds a mesh's up axis, its floor and its unit, which files often leave unsaid or get wrong."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.errors import Refusal
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster, surface_samples

_SAMPLES, _BINS = 40_000, 200
_LEVEL = np.cos(np.radians(15))
_USUAL_CEILING_M = 2.6
# Metres for each unit, and how unlikely that unit is.
_UNITS = {1.0: 0.0, 0.01: 0.5, 0.001: 0.5, 0.0254: 1.5, 0.3048: 2.0}
_ODD_UNIT_COST = 4.0
_LEAST_FLOOR_SHARE, _LEAST_FLOOR_M2 = 0.12, 1.0
_NO_FLOOR = "it has no floor: there is no level surface low in it that is large enough to stand on"


class Alignment(NamedTuple):
    """The room's frame is the file's, turned so that Y is up, scaled to metres, with the floor at y = 0."""

    T_room_file: Float[Array, "4 4"]
    has_floor: bool  # or else only a level on which its furniture stands


class _Surface(NamedTuple):
    """Points spread evenly over a mesh."""

    points: Float[Array, "samples 3"]
    normals: Float[Array, "samples 3"]
    sample_area: float

    def turned(self, R: Float[Array, "3 3"]) -> "_Surface":
        return self._replace(points=self.points @ R.T, normals=self.normals @ R.T)

    @property
    def bounds(self) -> Float[Array, "2 3"]:
        """Without strays."""
        return np.percentile(self.points, [0.2, 99.8], axis=0)

    @property
    def is_level(self) -> Array:
        return np.abs(self.normals[:, 1]) > _LEVEL


def aligned(parts: list[Float[Array, "faces 3 3"]], is_gltf: bool) -> Alignment:
    """glTF asks for Y up, so another axis needs more evidence there than in the formats that don't say."""
    triangles = np.concatenate(parts)
    centre, size = np.median(triangles[:, 0], axis=0), np.ptp(triangles, axis=(0, 1)).max()
    triangles = (triangles - centre) / size
    area = np.linalg.norm(np.cross(*np.diff(triangles, axis=1).swapaxes(0, 1)), axis=1).sum() / 2
    if not area > 1e-9:
        raise Refusal(_NO_FLOOR)
    caster, (points, faces) = RayCaster(triangles), surface_samples(triangles, _SAMPLES)
    surface = _Surface(points, caster.normals[faces], area / _SAMPLES)
    priors = np.array([0, 0.75, 0.45] if is_gltf else [0, 0.3, 0.3])
    R = max(
        map(_levelling, _room_axes(surface.normals)),
        key=lambda R: _uprightness(surface.turned(R)) + priors @ (R[1] > 0.9),
    )
    surface = surface.turned(R)
    low, high = surface.bounds
    height = max(high[1] - low[1], 1e-3)
    headroom = caster.cast(points + 0.004 * height * R[1], R[1]).distances
    # The underside of a wall is level and has room above it, but none beside it.
    sideways = caster.cast((points + 0.02 * height * R[1])[:, None, None], np.stack([R[::2], -R[::2]]))
    is_roomy = (headroom > 0.15 * height) & (sideways.distances.sum(1).min(1) > 0.15 * height)

    floor = _floor_samples(surface, is_roomy)
    if floor is not None:
        R = _fitted_levelling(surface.points[floor]) @ R
        surface = _Surface(points, caster.normals[faces], surface.sample_area).turned(R)
        level = float(np.median(surface.points[floor, 1]))
    else:
        level = _standing_level([((part - centre) / size) @ R[1] for part in parts], low[1], height)
    covered = floor is not None and np.isfinite(headroom[floor]).mean() > 0.6
    ceiling = float(np.median(headroom[floor])) if covered else None
    scale = _metres_per_unit(surface, level, ceiling, size)
    if floor is not None and floor.sum() * surface.sample_area * (scale * size) ** 2 < _LEAST_FLOOR_M2:
        raise Refusal(_NO_FLOOR)
    return Alignment(rot.rigid(scale * R, -scale * UP * (level * size + R[1] @ centre)), floor is not None)


def _room_axes(normals: Float[Array, "samples 3"]) -> Float[Array, "6 3"]:
    """Both ways along the three directions that most surfaces face. Near a file's axis, exactly that."""
    axes: list[Array] = []
    normals = normals[:: len(normals) // 4000]
    for _ in range(2):
        seeds = np.vstack([np.eye(3), normals[::10]])
        seeds = rot.unit(seeds - (seeds @ axes[0])[:, None] * axes[0]) if axes else seeds
        axis = seeds[(np.abs(normals @ seeds.T) > 0.99).sum(0).argmax()]
        cosines = normals @ axis
        mean = axis + (np.sign(cosines) * (np.abs(cosines) > 0.98)) @ normals
        axes.append(rot.unit(mean - (mean @ axes[0]) * axes[0] if axes else mean))
    found = np.array([*axes, np.cross(axes[0], axes[1])])
    found = np.where(np.abs(found).max(1, keepdims=True) > np.cos(np.radians(0.3)), found.round(), found)
    return np.vstack([found, -found])


def _levelling(up: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """R_room_file. Z up becomes Y up by a turn about X, as in Blender's exports."""
    half_turn = rot.about("x", np.pi) if up[1] < -0.9 else np.eye(3)
    return rot.between(half_turn @ up, UP) @ half_turn


def _uprightness(surface: _Surface) -> float:
    """A room is wider than it is tall, has a floor at the bottom, and has most of its furniture low down."""
    low, high = surface.bounds
    size = np.maximum(high - low, 1e-3)
    fractions = (surface.points[:, 1] - low[1]) / size[1]
    is_level = surface.is_level
    floor_share = (is_level & (fractions < 0.08)).sum() * surface.sample_area / (size[0] * size[2])
    shelves = fractions[is_level & (fractions > 0.08) & (fractions < 0.9)]
    slopes = fractions[np.abs(surface.normals[:, 1]) < _LEVEL]
    lowness = sum((1 - 2 * own).sum() / (len(own) + 0.01 * _SAMPLES) for own in (shelves, slopes))
    flatness = np.log(min(size[0], size[2]) / size[1]).clip(-0.7, 0.7)
    return float(0.8 * min(floor_share, 0.5) + 1.5 * lowness + flatness)


def _floor_samples(surface: _Surface, is_roomy: Bool[Array, " samples"]) -> Array | None:
    """A mask of the lowest level that has room above it and is about as large as any such."""
    low, high = surface.bounds
    height = max(high[1] - low[1], 1e-3)
    bins = ((surface.points[:, 1] - low[1]) / height * _BINS).clip(0, _BINS).astype(int)
    is_open = surface.is_level & is_roomy & (bins < _BINS / 2)
    areas = ndimage.convolve1d(np.bincount(bins[is_open], minlength=_BINS), np.ones(5, int), mode="constant")
    if areas.max() * surface.sample_area < _LEAST_FLOOR_SHARE * (high - low)[::2].prod() or not areas.any():
        return None
    peaks = (areas == ndimage.maximum_filter1d(areas, 9)) & (areas > 0.4 * areas.max())
    return is_open & (np.abs(bins - peaks.argmax()) <= 2)


def _fitted_levelling(floor: Float[Array, "points 3"]) -> Float[Array, "3 3"]:
    """Takes out the tilt that a scan's floor has left. Rugs and steps count for little."""
    rows, weights = np.column_stack([floor[:, ::2], np.ones(len(floor))]), np.ones(len(floor))
    for _ in range(8):
        plane = np.linalg.lstsq(rows * weights[:, None], floor[:, 1] * weights)[0]
        weights = (np.abs(rows @ plane - floor[:, 1]) + 1e-5) ** -0.5
    tilt = np.hypot(*plane[:2])
    return rot.between(rot.unit(np.array([-plane[0], 1, -plane[1]])), UP) if 0.002 < tilt < 0.1 else np.eye(3)


def _standing_level(heights: list[Array], lowest: float, height: float) -> float:
    """Simulators add the floor themselves, and leave a file whose furniture stands on nothing."""
    ranges = np.array([(own.min(), own.max()) for own in heights])
    stands = (np.abs(ranges[:, 0] - lowest) < 0.02 * height) & (ranges[:, 1] < lowest + 0.6 * height)
    stands &= ranges[:, 1] > lowest + 0.08 * height
    if stands.sum() < 3:
        raise Refusal(_NO_FLOOR)
    return float(np.median(ranges[stands, 0]))


def _metres_per_unit(surface: _Surface, level: float, ceiling: float | None, size: float) -> float:
    """The usual unit that gives the likeliest ceiling and table tops, or else a usual ceiling's scale."""
    heights = (surface.points[:, 1] - level) * size
    top = max(ceiling * size if ceiling else np.percentile(heights, 99), 1e-9)
    tops = heights[surface.is_level & (heights > 0.08 * top) & (heights < 0.6 * top)]
    width = np.ptp(surface.bounds, axis=0)[::2].max() * size
    is_flat = top < 0.01 * width

    def cost(scale: float) -> float:
        too_tall = 0 if is_flat else np.log(top * scale / _USUAL_CEILING_M)
        # With no ceiling, a scan may stop low down, and a street has tall fronts.
        misfit = (
            too_tall * (2.6 if scale == 1 else 4.5)
            if too_tall > 0
            else -too_tall * (14 if ceiling else 1.5 if scale == 1 else 5)
        )
        usable = ((tops * scale > 0.3) & (tops * scale < 1.1)).sum() / (len(tops) + 0.005 * _SAMPLES)
        return (
            (misfit if ceiling or scale != 1 else min(misfit, 4.5))
            - 2 * usable
            + 9 * (not 1.2 < width * scale < 300)
        )

    by_height = 6 / width if is_flat else _USUAL_CEILING_M / top
    units = _UNITS | {by_height: _UNITS.get(by_height, _ODD_UNIT_COST)}
    return float(min(units, key=lambda scale: units[scale] + cost(scale)))
