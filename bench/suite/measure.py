"""What a case works with, and what it yields."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HOME = Path(__file__).parents[1]
OUT = HOME / "out"

# Slow work is repeated only until it has taken this long in all.
PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Run:
    case: str
    scale: float
    repeats: int
    profile: bool
    scratch: Path

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    def profile_path(self, name: str) -> Path:
        folder = OUT / "profiles" / self.case
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{len(list(folder.iterdir())):03}-{name}"

    def rounds(self) -> Iterator[int]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        for i in range(self.repeats):
            yield i
            if time.monotonic() > deadline:
                return

    def time(self, work: Callable[[], Any]) -> "Result":
        """Gives the median time of work, which returns its coefficients."""
        samples = []
        for _ in self.rounds():
            gc.collect()
            start = time.perf_counter()
            answers = work()
            samples.append(time.perf_counter() - start)
        return Result({"seconds": statistics.median(samples)}, answers)


@dataclass(frozen=True)
class Result:
    figures: dict[str, float]
    answers: Any = None

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure]


@dataclass(frozen=True)
class Row:
    """Our figure beside another. The target is the least advantage or, with no other figure, a bound on ours."""

    work: str
    unit: str
    ours: float
    against: str = ""
    theirs: float | None = None
    target: float | None = None
    headline: str = ""  # the row's label in the chart

    def over(self, other: float) -> float:
        """How many times better than other our figure is."""
        return self.ours / other if self.unit in ("/s", "%") else other / self.ours

    @property
    def met(self) -> bool:
        assert self.target is not None
        return self.over(self.target) >= 1 if self.theirs is None else self.over(self.theirs) >= self.target


def agree(ours: Any, theirs: Any, what: str) -> None:
    np.testing.assert_allclose(
        np.ravel(ours), np.ravel(theirs), rtol=1e-8, atol=1e-9, equal_nan=False, err_msg=f"{what} disagrees"
    )


def race(work: str, ours: Result, peer: str, theirs: Result, target: float | None = None, headline: str = "") -> Row:
    """Compares the times of two fits, which must agree."""
    agree(ours.answers, theirs.answers, f"{work}: {peer}")
    return Row(work, "s", ours["seconds"], peer, theirs["seconds"], target, headline)
