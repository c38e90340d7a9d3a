"""Work runs on one thread of its own, so that it outlives a closed tab, and sessions take turns."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from egotwin_demo.errors import Refusal

_MOST_WAITING = 12  # for one session
_MOST_IN_ALL = 64  # each holds one of Gradio's threads, and Cancel needs one too
EVENT_THREADS = _MOST_IN_ALL + 16


class Cancelled(Exception):
    pass


@dataclass(eq=False)
class Job:
    """`work` reports through `progress`, and may name its `unfinished` take once that has a body."""

    work: Callable[["Job"], Any]
    stage: str = ""
    fraction: float = 0.0
    asked_at: float = field(default_factory=time.time)
    started: float | None = None
    unfinished: Path | None = None
    result: Any = None
    failure: str | None = None
    cancelled: bool = False
    done: threading.Event = field(default_factory=threading.Event)

    def progress(self, fraction: float, stage: str) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction, self.stage = fraction, stage

    @property
    def seconds_left(self) -> float | None:
        if self.started is None or self.fraction < 0.1:
            return None
        return (time.monotonic() - self.started) * (1 - self.fraction) / self.fraction

    def run(self) -> None:
        self.started = time.monotonic()
        try:
            self.progress(0, "Starting")
            self.result = self.work(self)
        except Cancelled:
            pass
        except Refusal as refusal:
            self.failure = str(refusal)
        except Exception as error:  # the page has to stay up, whatever one take does
            logging.getLogger(__name__).exception("A job failed")
            self.failure = (
                f"EgoTwin failed with {type(error).__name__}; the terminal that runs it shows where."
            )
        finally:
            self.done.set()


class Jobs:
    def __init__(self) -> None:
        self._lines: dict[str, deque[Job]] = {}  # in the order of their turns; the first job may be running
        self._changed = threading.Condition()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, session: str, works: list[Callable[[Job], Any]]) -> list[Job]:
        with self._changed:
            if len(self._lines.get(session, ())) + len(works) > _MOST_WAITING:
                raise Refusal("You have many takes waiting; let them finish, or cancel them.")
            if sum(map(len, self._lines.values())) + len(works) > _MOST_IN_ALL:
                raise Refusal("The app has many takes waiting; try again in a few minutes.")
            jobs = [Job(work) for work in works]
            self._lines.setdefault(session, deque()).extend(jobs)
            self._changed.notify()
        return jobs

    def cancel(self, session: str) -> None:
        with self._changed:
            for job in self._lines.get(session, ()):
                job.cancelled = True

    def stop(self, seconds: float) -> None:
        """Waits for the running job to clear its unfinished folder away."""
        with self._changed:
            jobs = [job for line in self._lines.values() for job in line]
            for job in jobs:
                job.cancelled = True
        if jobs:
            jobs[0].done.wait(seconds)

    def busy_since(self) -> float:
        """When the oldest unfinished job was asked for, or else now."""
        with self._changed:
            return min((line[0].asked_at for line in self._lines.values()), default=time.time())

    def ahead_of(self, job: Job) -> int:
        """How many jobs run before this one, unless more are asked for."""
        with self._changed:
            lines = list(self._lines.values())
            for turn, own in enumerate(lines):
                if job in own:
                    place = own.index(job)
                    return sum(min(len(line), place + (other < turn)) for other, line in enumerate(lines))
        return 0

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
                session, line = next(iter(self._lines.items()))
            line[0].run()
            with self._changed:
                line.popleft()
                del self._lines[session]
                if line:
                    self._lines[session] = line
