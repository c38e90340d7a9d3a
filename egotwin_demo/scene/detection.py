"""Things in a picture, by name and place."""

from collections.abc import Callable
from typing import NamedTuple

from jaxtyping import UInt8

from egotwin_demo.arrays import Array


class Detection(NamedTuple):
    """The box is in fractions of the picture, from its top left."""

    name: str
    score: float
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


Detect = Callable[[UInt8[Array, "height width 3"]], list[Detection]]
