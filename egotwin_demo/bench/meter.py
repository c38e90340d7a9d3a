"""Times a piece of work by its stages, and watches the memory of the processes that do it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise

import psutil


@dataclass
class Reading:
    watched: psutil.Process = field(default_factory=psutil.Process)
    seconds: float = 0
    peak_gb: float = 0
    _starts: dict[str, float] = field(default_factory=dict)

    def progress(self, fraction: float, stage: str) -> None:
        self._starts.setdefault(stage.lower(), time.perf_counter())

    @property
    def stages(self) -> str:
        spans = ((name, end - start) for (name, start), (_, end) in pairwise(self._starts.items()))
        told = len(self._starts) > 2  # else the work reported no stage of its own
        return ", ".join(f"{name} {seconds:.1f}" for name, seconds in spans if told and seconds >= 0.05)


def resident_gb(process: psutil.Process) -> float:
    """With its children. One that is still a fork of it, before its own program starts, shares its pages."""
    total = 0
    with suppress(psutil.Error):
        total = process.memory_info().rss
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                total += child.memory_info().rss * (child.cmdline() != process.cmdline())
    return total / 1e9


@contextmanager
def metered(watched: psutil.Process | None = None) -> Iterator[Reading]:
    reading, over = Reading(watched or psutil.Process()), threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            reading.peak_gb = max(reading.peak_gb, resident_gb(reading.watched))

    watcher, started = threading.Thread(target=watch), time.perf_counter()
    reading.progress(0, "reading the input")
    watcher.start()
    try:
        yield reading
    finally:
        reading.seconds = time.perf_counter() - started
        reading.progress(1, "")
        over.set()
        watcher.join()


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
