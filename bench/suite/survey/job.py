"""A feature, and the job of timing it at one size."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from suite.measure import Result, Run, Side
from suite.survey import rows

MOST_RUNS = 7
# How many stored models a call reads.
READS = dict.fromkeys(["predict", "diagnose", "history", "estimates", "summary", "copy", "move"], 1) | {"merge": 2}


@dataclass(frozen=True)
class Peer:
    name: str
    side: Callable[["Job"], Side]


@dataclass(frozen=True)
class Feature:
    formula: str
    peer: Peer
    settings: dict[str, Any] = field(default_factory=dict)  # of the model, as Python spells them
    call: str = "fit"  # what is timed, as interfaces.py names it
    asking: dict[str, Any] = field(default_factory=dict)  # the call's own arguments
    answer: str = "coefficients.estimate"  # what is checked, as a path in the API's reply
    digits: int = 6
    share: float = 1  # of the large input's rows
    file: str = "csv"  # any other format is for the command line alone


@dataclass(frozen=True)
class Job:
    run: Run
    feature: Feature
    count: int

    @cached_property
    def frame(self) -> Any:
        """The columns that the feature names, in Polars."""
        table = rows.table(self.count)
        words = re.findall(r"\w+", f"{self.feature.formula} {list(self.feature.settings.values())}")
        return table.select(name for name in dict.fromkeys(words) if name in table.columns)

    def pieces(self, count: int) -> list[Any]:
        return list(self.frame.iter_slices(self.count // count))

    @property
    def models(self) -> list[str]:
        """The ids of the stored models that the call reads. Each has an equal share of the rows."""
        return [f"{self.count}-{i}" for i in range(READS.get(self.feature.call, 0))]

    @property
    def per_row(self) -> bool:
        return self.feature.call in ("predict", "diagnose")

    @property
    def small(self) -> bool:
        """Threads only slow a peer on so few rows."""
        return self.count < 5000

    @property
    def patience(self) -> float:
        """For how many seconds a turn repeats its work. A comparison of builds takes more turns instead."""
        return 1.5 if self.run.profile else 0.015 if self.run.alone else 0.2

    @property
    def least_runs(self) -> int:
        """The best run counts, and the first is cold."""
        return 1 if self.run.alone else 2

    @property
    def most_runs(self) -> int:
        return 1000 if self.run.profile else MOST_RUNS

    def clocked(self, work: Callable[[], Any], read: Callable[[Any], Any] = lambda answers: answers) -> Side:
        """Times work, and not the reading of the answers from what it returns."""

        def turn() -> Result:
            samples: list[float] = []
            while len(samples) < self.least_runs or (len(samples) < self.most_runs and sum(samples) < self.patience):
                start = time.perf_counter()
                reply = work()
                samples.append(time.perf_counter() - start)
            return Result({"seconds": min(samples)}, read(reply))

        return turn
