"""Cameras as people hold them while filming someone."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import aimed

_KINDS = {"tripod": 0.35, "held": 0.15, "panning": 0.15, "following": 0.2, "wandering": 0.15}


def wander(rng: np.random.Generator, shape: tuple[int, ...], frames_wide: float) -> Array:
    """Noise of unit strength that is smooth along axis 1."""
    smooth = ndimage.gaussian_filter1d(rng.standard_normal(shape), frames_wide, axis=1, mode="wrap")
    return smooth * (2 * np.sqrt(np.pi) * frames_wide) ** 0.5


def film_cameras(
    pelvis: Float[Array, "clips frames 3"], rng: np.random.Generator, tame: bool = False
) -> Float[Array, "clips frames 4 4"]:
    """T_world_camera. `tame` ones stay under a room's ceiling, and near enough to render small."""
    clips = len(pelvis)
    kind = rng.choice(list(_KINDS), (clips, 1, 1), p=list(_KINDS.values()))

    def each(low: float, high: float, width: int = 1) -> Array:
        return rng.uniform(low, high, (clips, 1, width))

    middle, lagging = pelvis.mean(1, keepdims=True), ndimage.gaussian_filter1d(pelvis, 6, 1, mode="nearest")
    distance = 2.2 + each(0, 1.5) if tame else 1.5 * 7 ** each(0, 1)
    roams = np.linalg.norm(pelvis - middle, axis=-1, keepdims=True).max(1, keepdims=True)
    distance = distance + np.where(kind == "following", 0, roams)
    high = (each(0, 1) < 0.25) & (not tame)
    height = np.where(high, 1 + each(0, 1.2) * distance, each(0.3, 2.1))
    time = np.linspace(-0.5, 0.5, pelvis.shape[1])[:, None] * pelvis.shape[1] / 64
    moving = np.isin(kind, ("following", "wandering"))
    azimuth = each(0, 2 * np.pi) + moving * time * each(-2.5, 2.5) * each(0, 1) / distance
    distance = distance * (1 + moving * time * each(-0.4, 0.4))
    around = np.concatenate(
        [distance * np.sin(azimuth), height + 0 * azimuth, distance * np.cos(azimuth)], -1
    )
    centres = np.where(kind == "following", lagging, middle) * [1, 0, 1] + around
    centres += (kind != "tripod") * (0.01 + 0.05 * moving) * wander(rng, pelvis.shape, 5) * [1, 0.5, 1]

    Rs = aimed(centres, np.where(np.isin(kind, ("tripod", "held")), middle, lagging))[..., :3, :3]
    roll = np.where(each(0, 1) < 0.15, each(-0.9, 0.9), rng.normal(0, 0.07, (clips, 1, 1)))
    aside = each(-0.3, 0.3, 3) * [1, 1, 0] * (0.25 if tame else 1)
    shake = (
        (kind != "tripod")
        * each(0, 1)
        * (0.02 * wander(rng, pelvis.shape, 8) + 0.004 * wander(rng, pelvis.shape, 1.2))
    )
    return rot.rigid(Rs @ rot.from_rotvec(aside + shake) @ rot.about("z", roll[..., 0]), centres)
