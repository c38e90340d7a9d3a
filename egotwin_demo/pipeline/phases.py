"""A take's progress, as one bar that never goes back."""

from collections.abc import Callable

from egotwin_demo.pipeline.take import Progress


class Phases:
    """`last_is_long` gives nearly all of the bar to the phase that ends it, as a repainted take needs."""

    def __init__(self, progress: Progress, last_is_long: bool = False) -> None:
        self._progress, self._last_is_long, self._done = progress, last_is_long, 0.0

    def begin(self, name: str, start: float, end: float) -> Callable[[float], None]:
        """Returns what to call with the share of this phase that is done."""

        def report(share: float) -> None:
            self._done = max(self._done, start + (end - start) * share)
            self._progress(self._done, name)

        if self._last_is_long:
            start, end = start / 20, end / 20 if end < 1 else end
        report(0)
        return report

    def reading_the_room(self) -> Callable[[], None]:
        """Returns what to call between the networks, so that the take can be cancelled there."""
        report = self.begin("Reading the room", 0.03, 0.25)
        return lambda: report(0.3)

    def filming(self) -> Callable[[float], None]:
        return self.begin("Filming", 0.6, 1)
