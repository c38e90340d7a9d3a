"""What one picture says about the space in front of the camera."""

from dataclasses import dataclass

from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.parsed import Parsed


@dataclass(frozen=True)
class Geometry:
    """Depth runs along the optical axis, in units of the camera's height above the floor."""

    depth: Float[Array, "rows columns"]
    floor: Float[Array, "rows columns"]  # a probability
    up_in_camera: Float[Array, "3"]
    lens: Lens
    along_wall_in_camera: Float[Array, "3"] | None = None
    parsed: Parsed | None = None
    seen: Bool[Array, "rows columns"] | None = None  # of a partial panorama; elsewhere the rest means nothing
