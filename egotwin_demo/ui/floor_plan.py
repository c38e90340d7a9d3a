"""A scene from above, as SVG, with a planned or a walked route. floor_plan.js takes its clicks.

Its units are centimetres, with the scene's +Z up and so its +X to the left.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

import cv2
import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import metres_along
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.stored_state import read_state
from egotwin_demo.pipeline.take import SCENE, Take
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.planning.waypoints import Waypoints, legs_through
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.objects import STRUCTURE, Vector
from egotwin_demo.scene.routes import Routes
from egotwin_demo.scene.scene import Scene
from egotwin_demo.ui.messages import alert

_FARTHEST_M, _MARGIN_M = 9.0, 0.9
_FRAME_PIXELS = np.array([440, 300])  # about how large it is shown
_FOOTPRINTS_M2 = (0.08, 12)
_HIGHEST_FOOT_M, _LOWEST_TOP_M = 0.6, 0.25  # of furniture that is drawn
_DOORWAY = ("door", "door frame")
_LETTER_PIXELS = np.array([6.0, 12])


def _on_plan(points: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
    return -100 * points[..., ::2]


def _listed(corners: Float[Array, "corners 2"]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in corners)


def _cells(floor: FloorMap, points: Float[Array, "points 3"]) -> tuple[Array, ...]:
    cells = ((points[:, ::2] - floor.origin) / floor.cell_m).astype(int)
    return tuple(cells.clip(0, np.subtract(floor.blocked.shape, 1)).T)


def _free_around(floor: FloorMap, spots: Float[Array, "spots 3"]) -> Bool[Array, "rows columns"]:
    """The free cells that are joined to any of these spots."""
    _, regions = cv2.connectedComponents((~floor.blocked).astype(np.uint8), connectivity=4)
    return np.isin(regions, regions[_cells(floor, spots)]) & ~floor.blocked


def _free_floor(floor: FloorMap, spots: Float[Array, "spots 3"]) -> str:
    free = _free_around(floor, spots).astype(np.uint8)
    contours, _ = cv2.findContours(free, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = (cv2.approxPolyDP(contour, 1.2, True)[:, 0] for contour in contours)
    outline = "".join(f"M{_listed(_on_plan(floor.points[ring[:, 1], ring[:, 0]]))}Z" for ring in rings)
    return f'<path class="floor" d="{outline}"/>'


def _furniture(
    scene: Scene, floor: FloorMap, spots: Float[Array, "spots 3"]
) -> Iterator[tuple[str, Float[Array, "corners 2"]]]:
    """The names and footprints of the doors, and of what stands in the rooms that these spots are in."""
    walls = [item.triangles for item in scene.objects if item.name in ("wall", *_DOORWAY)]
    bare = replace(floor, blocked=np.zeros_like(floor.blocked))
    indoors = _free_around(bare.with_obstacle(np.concatenate(walls)) if walls else bare, spots)
    for item in scene.objects:
        hull = cv2.convexHull(_on_plan(item.vertices).astype(np.float32))[:, 0]
        is_piece = not (item.name in (*STRUCTURE, *_DOORWAY) or item.parent or item.joint)
        stands = item.bounds[0, 1] < _HIGHEST_FOOT_M and item.bounds[1, 1] > _LOWEST_TOP_M
        is_sized = _FOOTPRINTS_M2[0] < cv2.contourArea(hull) / 100**2 < _FOOTPRINTS_M2[1]
        if (
            item.name == "door"
            or is_piece
            and stands
            and is_sized
            and indoors[_cells(floor, item.centre[None])]
        ):
            yield item.name, cv2.approxPolyDP(hull, 2, True)[:, 0]


def _names(pieces: list[tuple[str, Array]], box: Float[Array, "2 2"], pixel: float) -> Iterator[str]:
    """The largest pieces' first. One that would cover another is left out."""
    taken: list[tuple[Array, Array]] = []
    for name, hull in sorted(pieces, key=lambda piece: -cv2.contourArea(piece[1])):
        middle, half = (hull.min(0) + hull.max(0)) / 2, pixel * _LETTER_PIXELS * [len(name), 1] / 2
        is_clear = all((np.abs(middle - other) > half + reach).any() for other, reach in taken)
        if is_clear and (box[0] < middle).all() and (middle < box[1]).all():
            taken.append((middle, half))
            yield f'<text x="{middle[0]:.0f}" y="{middle[1]:.0f}">{escape(name)}</text>'


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """`box` bounds what is drawn, `pixel` is about a pixel's side, and `room` is the SVG of the scene."""

    floor: FloorMap
    start: Vector
    heading: float
    box: Float[Array, "2 2"]
    pixel: float
    room: str

    @classmethod
    def of(cls, state: InitialState) -> "FloorPlan":
        """Round the first pose, and wide enough for all of the others."""
        assert state.scene is not None
        now = Targets.of(state.animation[:1])
        floor, start = Surroundings(state.scene, now).floor(), now.stance[0]
        spots = Routes(floor, start).spots
        near = spots[np.abs(spots - start).max(1) < _FARTHEST_M]
        spots = np.vstack([near, state.animation.motion.positions[:, HEAD]])
        shown = _on_plan(spots)
        box = np.array([shown.min(0), shown.max(0)]) + 100 * _MARGIN_M * np.array([[-1], [1]])
        pixel = float((np.ptp(box, axis=0) / _FRAME_PIXELS).max())
        pieces = list(_furniture(state.scene, floor, spots))
        room = [
            *(
                f'<polygon class="piece" points="{_listed(hull)}"><title>{escape(name)}</title></polygon>'
                for name, hull in pieces
            ),
            _free_floor(floor, spots),
            *_names(pieces, box, pixel),
        ]
        return cls(floor, start, float(now.heading[0]), box, pixel, "".join(room))

    def with_route_through(self, waypoints: Waypoints) -> tuple[str, str]:
        """With the route that the planner finds. Also returns a caption, as HTML."""
        legs = legs_through(self.floor, self.start, waypoints)
        route = np.vstack([self.start, *(leg.path for leg in legs)])
        if missed := [str(number) for number, leg in enumerate(legs, start=1) if not leg.arrives]:
            words = alert(f"No way leads to waypoint {', '.join(missed)}.")
        elif legs:
            words = f"{metres_along(route)[-1]:.1f} m. A click on a waypoint removes it."
        else:
            words = "Click the floor to add waypoints."
        return self._drawn(route, self._marks(waypoints)), words

    def with_walk(self, heads: Float[Array, "poses 3"], waypoints: Waypoints) -> str:
        """The head's path in a take, with a dot that follows the video."""
        dot = f'<circle class="playhead" r="{5 * self.pixel:.0f}" data-fps="{MOTION_FPS}"/>'
        words = f"The head travels {metres_along(heads * [1, 0, 1])[-1]:.1f} m. The dot follows the video."
        return self._drawn(heads, self._marks(waypoints) + dot) + f"<p>{words}</p>"

    def _marks(self, waypoints: Waypoints) -> str:
        return "".join(
            f'<g class="waypoint" data-index="{index}" transform="translate({-100 * x:.0f} {-100 * z:.0f})">'
            f'<circle r="{9 * self.pixel:.0f}"/><text>{index + 1}</text></g>'
            for index, (x, z) in enumerate(waypoints)
        )

    def _drawn(self, route: Float[Array, "points 3"], marks: str) -> str:
        (x, y), (left, top), (width, height) = _on_plan(self.start), self.box[0], np.ptp(self.box, axis=0)
        placed = f"translate({x:.0f} {y:.0f}) rotate({-np.degrees(self.heading):.0f}) scale({self.pixel:.2f})"
        bar = f"translate({left + 8 * self.pixel:.0f} {top + height - 6 * self.pixel:.0f})"
        return (
            f'<svg class="floor-plan" role="img" aria-label="Floor plan" font-size="{11 * self.pixel:.0f}" '
            f'viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}">{self.room}'
            f'<g class="bar" transform="{bar}"><path d="M0,0h100"/><text x="50" dy="-0.8em">1 m</text></g>'
            f'<polyline class="route" points="{_listed(_on_plan(route))}"/>'
            f'<path class="start" d="M0,-10L7,7L0,3L-7,7Z" transform="{placed}"/>{marks}</svg>'
        )


def plan_of_take(take: Take) -> str:
    if not (take.folder / SCENE).exists():
        return "This take has no scene to draw a floor plan of."
    state, waypoints = read_state(take.folder), take.record["request"].get("waypoints")
    return FloorPlan.of(state).with_walk(state.animation.motion.positions[:, HEAD], waypoints or ())
