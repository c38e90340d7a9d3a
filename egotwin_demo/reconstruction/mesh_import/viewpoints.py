"""Where a body can stand in an imported room, and which place and heading show the most."""

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.errors import Refusal
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster
from egotwin_demo.scene.floor_map import FloorMap

EYE_M = 1.61
BODY_RADIUS_M = 0.2
_SPOTS, _HEADINGS = 500, 48
_IN_VIEW = np.arange(-4, 5)  # headings to either side


def stands_at(points: Float[Array, "*batch 3"], floor: FloorMap, caster: RayCaster) -> Bool[Array, "*batch"]:
    """Whether there is floor under each point, and room for a body."""
    on_floor = caster.cast(points + 0.16 * UP, -UP).distances < 0.3
    return on_floor & (floor.clearance(points)[..., 0] > BODY_RADIUS_M)


def standing_spots(floor: FloorMap, caster: RayCaster) -> Float[Array, "spots 3"]:
    cells = floor.points[floor.clearances_m[0] > BODY_RADIUS_M]
    cells = np.random.default_rng(0).permutation(cells)[: 20 * _SPOTS]
    spots = cells[stands_at(cells, floor, caster)][:_SPOTS] if len(cells) else cells
    if not len(spots):
        raise Refusal("its floor has no free place that is large enough to stand on")
    return spots


def best_start(
    spots: Float[Array, "spots 3"], floor: FloorMap, caster: RayCaster, interest: Float[Array, " faces"]
) -> tuple[float, float, float]:
    """x, z and a heading in radians: interesting faces at a middle distance, and free floor ahead."""
    headings = np.linspace(0, 2 * np.pi, _HEADINGS, endpoint=False)
    pitches = np.radians(np.linspace(-8, 36, 8))
    rays = (rot.about("y", headings[:, None]) @ rot.about("x", pitches))[..., 2]
    distances, faces = caster.cast(spots[:, None, None] + EYE_M * UP, rays)
    heights = EYE_M + np.minimum(distances, 99) * rays[..., 1]
    # In a scan that has no named objects, furniture is what is level and off the floor.
    raised = (np.abs(caster.normals[faces, 1]) > 0.5) & (heights > 0.2) & (heights < 1.5)
    worth = np.maximum(interest[faces], raised) * np.interp(distances, [1.2, 2.8, 5, 9], [0, 1, 1, 0.1])
    worth += 0.15 * distances.clip(0, 4) / 4 - 0.6 * (distances < 1.1)
    worth = np.where(faces < 0, -0.5, worth).mean(-1)
    in_view = np.average([np.roll(worth, step, axis=1) for step in _IN_VIEW], 0, 7 - np.abs(_IN_VIEW))

    ahead = rot.about("y", headings)[:, None, :, 2] * np.linspace(0.3, 3.3, 9)[:, None]
    walk = np.minimum.accumulate(stands_at(spots[:, None, None] + ahead, floor, caster), axis=-1).mean(-1)
    room_m = floor.clearance(spots)[:, :1].clip(0, 0.55)
    spot, heading = np.unravel_index((in_view + 0.8 * walk + 1.5 * room_m).argmax(), walk.shape)
    return float(spots[spot, 0]), float(spots[spot, 2]), float(headings[heading])
