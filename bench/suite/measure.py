"""What a case works with, and what it yields."""

import gc
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

HOME = Path(__file__).parents[1]
OUT = HOME / "out"

# Slow work is repeated only until it has taken this long in all.
PATIENCE_SECONDS = 40
# A turn's first run is cold, so it gives the median of several, unless one takes very long.
RUNS_IN_A_TURN = 3
VERY_LONG_SECONDS = 8
# The digits to which answers must agree.
DIGITS = 8
# What a server may hold: its default memory_bytes, and the runtime beside it.
MOST_MIB = 1024

# What a row's other figure is of. A peer does the same work, and a shortcut does it for a rougher or another answer.
# A yardstick is anything else, such as Gramian on a tenth of the rows.
Role = Literal["peer", "shortcut", "yardstick"]


@dataclass(frozen=True)
class Run:
    case: str
    scale: float
    repeats: int
    profile: bool
    scratch: Path
    alone: bool = False  # runs only Gramian's side

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    @property
    def duration(self) -> str:
        """How long a load lasts, as Go spells it."""
        return f"{max(0.2, self.scale)}s"

    def profile_path(self, name: str) -> Path:
        folder = OUT / "profiles" / self.case
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{len(list(folder.iterdir())):03}-{name}"

    def in_turns(self, *ours: "Side", peers: Iterable["Side"] = ()) -> list["Result"]:
        """Gives each side's medians. Taking turns, all meet the same drift in the machine's speed."""
        if self.alone:
            return self._medians(ours) + [NOT_RUN for _ in peers]
        return self._medians((*ours, *peers))

    def _medians(self, sides: tuple["Side", ...]) -> list["Result"]:
        samples: list[list[Result]] = [[] for _ in sides]
        spent = [0.0] * len(sides)
        for _ in range(self.repeats):
            for i, side in enumerate(sides):
                if spent[i] < PATIENCE_SECONDS:
                    start = time.monotonic()
                    samples[i].append(side())
                    spent[i] += time.monotonic() - start
        return [medians(results) for results in samples]


@dataclass(frozen=True)
class Result:
    figures: dict[str, float]
    answers: Any = None

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure]


Side = Callable[[], Result]

# A peer's result, where Gramian runs alone.
NOT_RUN = Result(defaultdict(lambda: math.nan))


def medians(results: list[Result]) -> Result:
    last = results[-1]
    return Result({name: statistics.median(result[name] for result in results) for name in last.figures}, last.answers)


def once(work: Callable[..., Any], *arguments: Any) -> Result:
    gc.collect()
    start = time.perf_counter()
    answers = work(*arguments)
    return Result({"seconds": time.perf_counter() - start}, answers)


def clocked(work: Callable[..., Any], *arguments: Any) -> Side:
    """Times work in this process. It returns its coefficients."""

    def turn() -> Result:
        first = once(work, *arguments)
        more = 0 if first["seconds"] > VERY_LONG_SECONDS else RUNS_IN_A_TURN - 1
        return medians([first, *(once(work, *arguments) for _ in range(more))])

    return turn


@dataclass(frozen=True)
class Row:
    """Our figure beside another. The target is the least advantage or, with no other figure, a bound on ours."""

    work: str
    unit: str
    ours: float
    against: str = ""
    theirs: float | None = None
    target: float | None = None
    role: Role = "yardstick"

    def over(self, other: float) -> float:
        """How many times better than other our figure is."""
        return self.ours / other if self.unit in ("/s", "%") else other / self.ours

    @property
    def advantage(self) -> float:
        assert self.theirs is not None
        return self.over(self.theirs)

    @property
    def met(self) -> bool:
        assert self.target is not None
        return self.over(self.target) >= 1 if self.theirs is None else self.advantage >= self.target


def agree(ours: Any, theirs: Any, what: str, digits: int = DIGITS) -> None:
    np.testing.assert_allclose(
        np.ravel(ours), np.ravel(theirs), rtol=10**-digits, atol=1e-9, equal_nan=False, err_msg=f"{what} disagrees"
    )


def race(
    work: str,
    ours: Result,
    peer: str,
    theirs: Result,
    target: float | None = None,
    digits: int = DIGITS,
    role: Role = "peer",
) -> Row:
    """Compares the times of two fits, which must agree."""
    if theirs is not NOT_RUN:
        agree(ours.answers, theirs.answers, f"{work}: {peer}", digits)
    return Row(work, "s", ours["seconds"], peer, theirs["seconds"], target, role)


def races(work: str, ours: Result, rivals: dict[str, Result], target: float, digits: int = DIGITS) -> Iterator[Row]:
    """The target is against the fastest of the rivals."""
    best = fastest(rivals.values())
    for peer, theirs in rivals.items():
        yield race(work, ours, peer, theirs, target if theirs is best else None, digits)


def fastest(results: Iterable[Result]) -> Result:
    return min(results, key=lambda result: result["seconds"])


def loosest(run: Run, peer: Callable[[float], Side], start: float, answers: Any, digits: int = DIGITS) -> Side:
    """Tightens a peer's tolerance tenfold until it has these answers. If it never does, the race says so."""
    if run.alone:
        return peer(start)
    for step in range(8):
        side = peer(start / 10**step)
        theirs = side().answers
        with suppress(AssertionError):
            agree(answers, theirs, "the peer", digits)
            break
    return side
