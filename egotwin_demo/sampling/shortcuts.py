"""The fast preset: ways to sample with less work, each of which changes the result a little."""

from dataclasses import dataclass

from egotwin_demo.model.dit import PURE_NOISE
from egotwin_demo.sampling.schedule import CLEAN


@dataclass(frozen=True)
class Shortcuts:
    second_order: bool = False  # DPM-Solver++(2M) in place of DDIM, so that half the steps will do
    guided_above: int = CLEAN  # late steps only add detail, and run one unguided pass
    cached_between: tuple[int, int] = (PURE_NOISE, CLEAN)  # every other step here skips the upper layers

    def reuses_upper_layers(self, step: int, t_video: int) -> bool:
        """By a fixed schedule, so that the cost does not depend on the weights."""
        low, high = self.cached_between
        return step % 2 == 1 and low <= t_video <= high


EXACT = Shortcuts()
FAST = Shortcuts(second_order=True, guided_above=350, cached_between=(100, 800))
