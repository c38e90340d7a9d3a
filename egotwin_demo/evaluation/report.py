"""Figures with their 95% intervals, and tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array

_RESAMPLES = 200


class Figure(NamedTuple):
    value: float
    margin: float | None = None  # half of the 95% interval

    def __str__(self) -> str:
        size = max(abs(self.value), 1e-3)
        digits = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3
        return f"{self.value:.{digits}f}" + ("" if self.margin is None else f" ± {self.margin:.{digits}f}")


def bootstrapped(statistic: Callable[[Int[Array, " rows"]], float], count: int) -> Figure:
    """`statistic` takes the rows to use, of `count` independent ones."""
    rng = np.random.default_rng(0)
    spread = np.std([statistic(rng.integers(count, size=count)) for _ in range(_RESAMPLES)])
    return Figure(float(statistic(np.arange(count))), 1.96 * float(spread))


def mean_of(values: Sequence[float] | Float[Array, " rows"]) -> Figure | None:
    if len(values) < 2:
        return Figure(float(values[0])) if len(values) else None
    return Figure(float(np.mean(values)), 1.96 * float(np.std(values, ddof=1)) / len(values) ** 0.5)


Row = dict[str, Any]  # figures, with the odd None or text


@dataclass
class Table:
    title: str
    notes: list[str]
    rows: dict[str, Row] = field(default_factory=dict)

    def __str__(self) -> str:
        """As Markdown."""
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns], ["---"] * (len(columns) + 1)]
        lines += [
            [name, *(str(row.get(column) or "") for column in columns)] for name, row in self.rows.items()
        ]
        body = "\n".join("| " + " | ".join(line) + " |" for line in lines)
        return "\n\n".join([f"## {self.title}", body, *self.notes]) + "\n"
