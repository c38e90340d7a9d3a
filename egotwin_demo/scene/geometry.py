"""What one picture says about the space in front of the camera."""

from dataclasses import dataclass

from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import Lens


@dataclass(frozen=True)
class Geometry:
    """Depth runs along the optical axis, in units of the camera's height above the floor.

    `normals` and the next three are None where the network does not predict them. `wall` includes shut
    doors, windows, pictures and house fronts, but not cabinets. The sky counts as `ceiling`.
    """

    depth: Float[Array, "rows columns"]
    floor: Float[Array, "rows columns"]  # a probability
    up_in_camera: Float[Array, "3"]
    lens: Lens
    along_wall_in_camera: Float[Array, "3"] | None = None
    normals: Float[Array, "rows columns 3"] | None = None  # of unit length, in the camera's frame
    wall: Float[Array, "rows columns"] | None = None  # a probability
    ceiling: Float[Array, "rows columns"] | None = None  # a probability
    camera_height_m: float | None = None
    seen: Bool[Array, "rows columns"] | None = None  # of a partial panorama; elsewhere the rest means nothing
