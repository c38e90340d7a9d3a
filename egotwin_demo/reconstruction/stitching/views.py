"""Pictures from one spot, each with its place in a panorama."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP, bearing
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.panorama import Picture

_COLUMNS, _ROWS = 180, 90
_MOST_VIEWS = 16


class View(NamedTuple):
    picture: Picture
    lens: Lens
    R_panorama_view: Float[Array, "3 3"]

    def sees(self, rays: Float[Array, "*batch 3"], share: float = 1.0) -> Bool[Array, "*batch"]:
        """Whether rays of the panorama fall within this `share` of the picture's width and height."""
        return np.abs(self.lens.project(rays @ self.R_panorama_view) - 0.5).max(-1) < share / 2

    def turned(self, R_new_old: Float[Array, "3 3"]) -> "View":
        return self._replace(R_panorama_view=R_new_old @ self.R_panorama_view)


def covering(views: Sequence[View]) -> list[View]:
    """A few that between them show nearly all that the others do, and still overlap. They stay in order."""
    rays = PanoramaLens(1, 1).rays(_COLUMNS, _ROWS).reshape(-1, 3)
    areas = np.array([view.sees(rays, 0.75) for view in views]) * np.hypot(rays[:, 0], rays[:, 2])
    kept, is_new = [0], areas[0] == 0
    while len(kept) < _MOST_VIEWS and (gains := areas @ is_new / areas.sum(1)).max() > 0.2:
        kept.append(int(gains.argmax()))
        is_new &= areas[kept[-1]] == 0
    return [views[index] for index in sorted(kept)]


def levelled(views: Sequence[View], ups_in_views: Sequence[Float[Array, "3"]]) -> list[View]:
    """Turned so that up is +Y, and the middle of what they show is ahead; in a full turn, the first is."""
    ups = np.array([view.R_panorama_view @ up for view, up in zip(views, ups_in_views, strict=True)])
    up = ups.mean(0)
    for _ in range(10):  # the geometric median, since a view of a bare wall can be far out
        up = rot.unit(np.average(ups, 0, 1 / (np.linalg.norm(ups - up, axis=1) + 0.01)))
    views = [view.turned(rot.between(up, UP)) for view in views]

    yaws = np.array([bearing(view.R_panorama_view[:, 2]) for view in views])
    around = np.sort(yaws)
    gaps = np.diff(around, append=around[0] + 2 * np.pi)
    is_full_turn = gaps.max() < 2 * np.arctan(views[0].lens.tan_x)
    ahead = yaws[0] if is_full_turn else around[gaps.argmax()] + gaps.max() / 2 + np.pi
    return [view.turned(rot.about("y", -ahead)) for view in views]
