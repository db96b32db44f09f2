"""Times the working tree and a base commit in turns, and fails if a figure has become worse."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from suite.catalogue import CASES, parse_arguments
from suite.measure import HOME, Row
from suite.report import amount, markdown

MOST_WORSE = 1.1
# A case with a figure that looks worse takes more turns, in new processes, for this many rounds in all.
ROUNDS = 3


@dataclass(frozen=True)
class Turn:
    figures: dict[str, Row]
    error: str


Build = Callable[[str], Turn]


def own_figures(rows: list[Row]) -> dict[str, Row]:
    """No peer has run, so a row's other figure is Gramian's too, if it has one."""
    figures = {}
    for row in rows:
        figures[row.work] = row
        if row.theirs is not None and not math.isnan(row.theirs):
            figures[f"{row.work} [{row.against}]"] = replace(row, ours=row.theirs)
    return figures


@contextmanager
def worker(scale: float, **variables: str) -> Iterator[Build]:
    """Each build has a process of its own, since each has its own Python client."""
    command, pipe = [sys.executable, "-m", "suite.worker", str(scale)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=HOME, env=os.environ | variables) as process:

        def take_turn(case: str) -> Turn:
            assert process.stdin and process.stdout
            print(case, file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"the worker stopped in {case}")
            reply = json.loads(line)
            return Turn(own_figures([Row(**row) for row in reply["rows"]]), reply["error"])

        yield take_turn


@dataclass
class Comparison:
    case: str
    base: list[Turn] = field(default_factory=list)
    head: list[Turn] = field(default_factory=list)

    def add_turns(self, base: Build, head: Build, count: int) -> None:
        for _ in range(count):
            sides = [(base, self.base), (head, self.head)]
            if len(self.head) % 2:  # so that neither always goes first
                sides.reverse()
            for build, turns in sides:
                turns.append(build(self.case))
            if self.failure() or not self.base[0].figures:
                return

    def failure(self) -> str:
        """The base may lack a figure, but then it must lack it in every turn."""
        if self.head[-1].error:
            return f"The working tree failed: {self.head[-1].error}"
        if self.base[-1].figures.keys() != self.base[0].figures.keys():
            return f"The base failed in only some turns: {self.base[-1].error or self.base[0].error}"
        return ""

    def ratios(self) -> dict[str, float]:
        """How many times worse each figure has become. Within a pair of turns, the machine's speed drifts little."""
        pairs = list(zip(self.base, self.head, strict=True))
        return {
            name: statistics.median(base.figures[name].over(head.figures[name].ours) for base, head in pairs)
            for name in self.head[0].figures
            if name in self.base[0].figures
        }

    def worse(self) -> list[str]:
        return [] if self.failure() else [name for name, ratio in self.ratios().items() if ratio > MOST_WORSE]

    def lines(self) -> Iterator[list[str]]:
        if self.failure():
            yield [self.case, "", "", "", "", "", "**failed**"]
            return
        ratios, worse, turns = self.ratios(), self.worse(), str(len(self.head))
        for name in self.head[0].figures:
            if name in ratios:
                before, now, mark = median(self.base, name), median(self.head, name), "**worse**" * (name in worse)
                yield [self.case, name, before, now, f"{ratios[name]:.2f}", turns, mark]
            else:
                yield [self.case, name, "", median(self.head, name), "", turns, "new"]


def median(turns: list[Turn], name: str) -> str:
    rows = [turn.figures[name] for turn in turns]
    return amount(statistics.median(row.ours for row in rows), rows[0].unit)


def take_round(comparisons: list[Comparison], tree: Path, scale: float, repeats: int) -> None:
    with worker(scale, BENCH_TREE=str(tree), PYTHONPATH=str(tree / "site")) as base, worker(scale) as head:
        for comparison in comparisons:
            start = time.monotonic()
            comparison.add_turns(base, head, repeats)
            remark = "failed" if comparison.failure() else f"{len(comparison.worse())} worse"
            print(f"{comparison.case} ({time.monotonic() - start:.0f} s): {remark}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite.change", description=__doc__)
    parser.add_argument("--base", type=Path, required=True, help="the base's tree, built")
    arguments = parse_arguments(parser, list(CASES), default=[name for name in CASES if name != "spark"])
    comparisons = doubtful = [Comparison(name) for name in arguments.cases]
    for _ in range(ROUNDS):
        take_round(doubtful, arguments.base.resolve(), arguments.scale, arguments.repeats)
        doubtful = [comparison for comparison in doubtful if comparison.worse()]
        if not doubtful:
            break

    lines = [line for comparison in comparisons for line in comparison.lines()]
    print(f"\n{markdown(['Case', 'Figure', 'Base', 'Now', 'Times worse', 'Turns', ''], lines)}\n")
    for comparison in comparisons:
        if comparison.failure():
            print(f"{comparison.case}: {comparison.failure()}")
        elif comparison.base[0].error:
            print(f"{comparison.case}: the base cannot run it all: {comparison.base[0].error}")
    if bad := [comparison.case for comparison in comparisons if comparison.failure() or comparison.worse()]:
        sys.exit(f"Failed, or more than {MOST_WORSE - 1:.0%} worse: {' '.join(bad)}")
    print(f"No figure is more than {MOST_WORSE - 1:.0%} worse.")


main()
