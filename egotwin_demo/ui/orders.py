"""What one press of a button asked for: its jobs, their progress, and what to show when they end."""

import secrets
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from html import escape
from typing import Any

from egotwin_demo.ui.jobs import Job, Jobs
from egotwin_demo.ui.studio import Values


@dataclass(eq=False)
class Order:
    """`show` gets the last job's result, unless that is a take.

    Of several jobs, the last joins what the others made.
    """

    title: str
    user: str | None
    jobs: list[Job]
    show: Callable[[Any], Values] | None
    sessions: set[str] = field(default_factory=set)  # those that follow it
    key: Hashable = None  # equal for orders that would make the same thing
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def current(self) -> Job | None:
        """The job that is running or is next. None once the order is over."""
        return next((job for job in self.jobs if not (job.done.is_set() or job.cancelled)), None)

    @property
    def failure(self) -> str | None:
        return next((job.failure for job in self.jobs if job.failure), None)

    def cancel(self) -> None:
        """What is already made is still joined."""
        *parts, last = self.jobs
        has_some = any(job.result is not None for job in parts)
        spares_last = has_some and self.current is not last and not self.failure
        for job in parts if spares_last else self.jobs:
            job.cancelled = True


def order_row(order: Order, queue: Jobs) -> str:
    """Its progress and its Cancel button, as HTML. Empty once it is over."""
    if (job := order.current) is None:
        return ""
    number, count = order.jobs.index(job), len(order.jobs)
    if job.started is None:
        state = f"Waiting, with {max(queue.ahead_of(job), 1)} ahead"
    else:
        left = "" if job.seconds_left is None else f", about {job.seconds_left:.0f} s left"
        state = f"{f'Step {number + 1} of {count}: ' * (count > 1)}{job.stage}{left}"
    return (
        f'<div class="order"><progress value="{(number + job.fraction) / count:.2f}"></progress>'
        f"<b>{escape(order.title)}</b><span>{escape(state)}</span>"
        f'<button data-order="{order.id}">Cancel</button></div>'
    )
