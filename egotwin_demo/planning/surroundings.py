"""A scene as it is at one moment of a take, with what has been moved."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from egotwin_demo.body.ground import UP
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.objects import SceneObject, Vector
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.raycast import Hit, cast_ray
from egotwin_demo.scene.routes import Routes
from egotwin_demo.scene.scene import Scene


@lru_cache(maxsize=4)
def _floor_without(scene: Scene, left_out: frozenset[str]) -> FloorMap:
    return FloorMap.of([item for item in scene.objects if item.id not in left_out])


@dataclass(frozen=True, eq=False)
class Surroundings:
    """`now` ends in the moment."""

    scene: Scene
    now: Targets

    @cached_property
    def objects(self) -> list[SceneObject]:
        """Where they are now, without those in the hands."""
        moved, carried = self.now.world.at(-1), self.now.world.holding[-1]
        placed = (item for item in self.scene.objects if item.id not in carried)
        return [item.transformed(moved[item.id]) if item.id in moved else item for item in placed]

    def floor(self, without: str = "") -> FloorMap:
        """A seat that the body is on is no obstacle to it, and nor is what it can pick up."""
        stance, moved = self.now.stance[-1, ::2], self.now.world.at(-1)
        left_out = {without} | {
            item.id
            for item in self.scene.objects
            if (item.joint and item.joint.kind == "free")
            or (
                item.seat
                and (item.bounds[0, ::2] < stance).all()
                and (stance < item.bounds[1, ::2]).all()
                and self._is_under(item)
            )
        }
        floor = _floor_without(self.scene, frozenset(left_out | set(moved)) - {""})
        for item in self.objects:
            if item.id in moved and item.id not in left_out:
                floor = floor.with_obstacle(item.triangles)
        return floor

    def _is_under(self, item: SceneObject) -> bool:
        return bool(
            np.linalg.norm((item.vertices - self.now.stance[-1])[:, ::2], axis=1).min() < 0.2
            or cast_ray([item], self.now.eye, -UP)
        )

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.floor(), self.now.stance[-1])

    def obstacles(self) -> Obstacles:
        overhead = self.cast(self.now.eye, UP)
        return Obstacles(self.floor(), self.now.stance[-1], overhead.point[1] if overhead else np.inf)

    def cast(self, origin: Vector, direction: Vector) -> Hit | None:
        return cast_ray(self.objects, origin, direction)

    def can_see(
        self, eye: Vector, point: Vector, item: SceneObject | None = None, slack_m: float = 0.12
    ) -> bool:
        """Whether nothing shut lies between, and nothing fixed but `item` or in the last `slack_m`."""
        solid = [other for other in self._solids if item is None or other.id != item.id]
        hit = cast_ray(solid, eye, point - eye)
        return hit is None or bool(
            hit.distance_m > np.linalg.norm(point - eye) - slack_m * (hit.item.handle is None)
        )

    @cached_property
    def _solids(self) -> list[SceneObject]:
        return [other for other in self.objects if not (other.joint and other.joint.kind == "free")]
