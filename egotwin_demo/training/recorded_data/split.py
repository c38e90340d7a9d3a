"""Holds out recordings so that no person and no place is on both sides."""

from random import Random
from typing import NamedTuple

from egotwin_demo.training.recorded_data.recording import Source

_HELD_OUT_SHARE = 1 / 12


class HeldOut(NamedTuple):
    people: list[str]
    places: list[str]

    def side(self, source: Source) -> bool | None:
        """Whether it is held out. None for one that would tie the two sides together."""
        person, place = source.person in self.people, source.place in self.places
        return person if person == place else None


def choose_held_out(sources: list[Source], seed: int) -> HeldOut:
    """Whole places with everyone recorded there. Those that cost the fewest other recordings go first."""

    def holding(places: list[str]) -> HeldOut:
        return HeldOut(sorted({source.person for source in sources if source.place in places}), places)

    def count(held: HeldOut, side: bool | None) -> int:
        return sum(held.side(source) is side for source in sources)

    places = sorted({source.place for source in sources})
    Random(seed).shuffle(places)
    held, wanted = holding([]), _HELD_OUT_SHARE * len(sources)
    for place in sorted(places, key=lambda place: count(holding([place]), None)):
        more = holding([*held.places, place])
        if count(held, True) < wanted and count(more, False) >= len(sources) / 2:
            held = more
    return held
