"""A thing to look for again in a photo, because a take names or clicks it and the scene lacks it."""

from typing import Literal, NamedTuple

Use = Literal["carry", "open", "other"]


class Query(NamedTuple):
    """`phrase` is what the detector is asked for, and `point` is in fractions of the photo."""

    name: str
    phrase: str
    use: Use
    point: tuple[float, float] | None = None
