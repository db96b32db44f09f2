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

from suite.arguments import parse_arguments
from suite.catalogue import CASES, FEATURE_CASES
from suite.measure import HOME, OUT, Row
from suite.report import aligned, amount, markdown


@dataclass(frozen=True)
class Plan:
    scale: float
    repeats: int
    most_worse: float


FOR_A_CASE = Plan(scale=0.05, repeats=4, most_worse=1.1)
# There are hundreds of these figures, of milliseconds each, so noise alone would put a few over a tighter bound.
FOR_A_FEATURE = Plan(scale=0.2, repeats=1, most_worse=1.25)
# A figure that looks worse doubles its turns, in new processes, until it has this many.
ENOUGH_TURNS = 16
TABLE = OUT / "change.md"


@dataclass(frozen=True)
class Turn:
    figures: dict[str, Row]
    error: str


# Takes a turn of a case at a scale. It may leave out figures that are not listed, if any are.
Build = Callable[[str, float, list[str]], Turn]


def own_figures(rows: list[Row]) -> dict[str, Row]:
    """No peer has run, so a row's other figure is Gramian's too, if it has one."""
    figures = {}
    for row in rows:
        figures[row.work] = row
        if row.theirs is not None and not math.isnan(row.theirs):
            figures[f"{row.work} [{row.against}]"] = replace(row, ours=row.theirs)
    return figures


@contextmanager
def worker(**variables: str) -> Iterator[Build]:
    """Each build has a process of its own, since each has its own Python client."""
    command, pipe = [sys.executable, "-m", "suite.worker"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=HOME, env=os.environ | variables) as process:

        def take_turn(case: str, scale: float, wanted: list[str]) -> Turn:
            assert process.stdin and process.stdout
            print(json.dumps([case, scale, wanted]), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"the worker stopped in {case}")
            reply = json.loads(line)
            return Turn(own_figures([Row(**row) for row in reply["rows"]]), reply["error"])

        yield take_turn


@dataclass
class Figure:
    base: list[Row] = field(default_factory=list)  # empty if the base cannot give it
    head: list[Row] = field(default_factory=list)

    @property
    def ratio(self) -> float:
        """How many times worse it has become: the lesser of two estimates, which noise seldom raises together.

        Within a pair of turns the machine's speed drifts little, and a build's best turn met the fewest interruptions.
        """
        paired = statistics.median(base.over(head.ours) for base, head in zip(self.base, self.head, strict=True))
        return min(paired, best(self.base).over(best(self.head).ours))


@dataclass
class Comparison:
    case: str
    plan: Plan
    figures: dict[str, Figure] = field(default_factory=dict)
    turns: int = 0
    failure: str = ""
    base_error: str = ""

    def take_round(self, base: Build, head: Build) -> None:
        """The first round takes every figure, and each later one those that look worse."""
        request = self.case, self.plan.scale, self.worse()
        for _ in range(self.turns or self.plan.repeats):
            if self.turns % 2:  # so that neither always goes first
                now, before = head(*request), base(*request)
            else:
                before, now = base(*request), head(*request)
            self._add(before, now)
            if self.failure or not before.figures:
                return

    def _add(self, before: Turn, now: Turn) -> None:
        """The base may lack a figure, but then it must lack it in every turn."""
        self.turns += 1
        self.base_error = before.error or self.base_error
        for name, row in now.figures.items():
            figure = self.figures.setdefault(name, Figure())
            figure.head.append(row)
            if name in before.figures:
                figure.base.append(before.figures[name])
            if len(figure.base) not in (0, len(figure.head)):
                self.failure = f"The base failed in only some turns: {self.base_error}"
        if now.error:
            self.failure = f"The working tree failed: {now.error}"

    def worse(self) -> list[str]:
        if self.failure:
            return []
        return [name for name, figure in self.figures.items() if figure.base and figure.ratio > self.plan.most_worse]

    def progress(self) -> str:
        if self.failure:
            return self.failure
        ratios = [figure.ratio for figure in self.figures.values() if figure.base]
        if not ratios:
            return "new"
        doubts = "; ".join(f"{name} {self.figures[name].ratio:.2f}" for name in self.worse())
        return f"{min(ratios):.2f} to {max(ratios):.2f} times worse" + (f". In doubt: {doubts}" if doubts else "")

    def lines(self, changed_only: bool) -> Iterator[list[str]]:
        if self.failure:
            yield [self.case, "", "", "", "", "", "**failed**"]
            return
        for name, figure in self.figures.items():
            now, turns = median(figure.head), str(len(figure.head))
            if not figure.base:
                yield [self.case, name, "", now, "", turns, "new"]
            elif (worse := name in self.worse()) or not changed_only:
                yield [self.case, name, median(figure.base), now, f"{figure.ratio:.2f}", turns, "**worse**" * worse]


def best(rows: list[Row]) -> Row:
    return max(rows, key=lambda row: row.over(1))


def median(rows: list[Row]) -> str:
    return amount(statistics.median(row.ours for row in rows), rows[0].unit)


def take_round(comparisons: list[Comparison], tree: Path) -> None:
    with worker(BENCH_TREE=str(tree), PYTHONPATH=str(tree / "site")) as base, worker() as head:
        for comparison in comparisons:
            start = time.monotonic()
            comparison.take_round(base, head)
            print(f"{comparison.case} ({time.monotonic() - start:.1f} s): {comparison.progress()}", flush=True)


def plan_for(case: str, arguments: argparse.Namespace) -> Plan:
    plan = FOR_A_CASE if case in CASES else FOR_A_FEATURE
    return replace(plan, scale=arguments.scale or plan.scale, repeats=arguments.repeats or plan.repeats)


def report(comparisons: list[Comparison]) -> None:
    """The features' figures are too many to read, so of those it prints only the worse and the new."""
    header = ["Case", "Figure", "Base", "Now", "Times worse", "Turns", ""]
    TABLE.write_text(markdown(header, [line for c in comparisons for line in c.lines(changed_only=False)]) + "\n")
    if lines := [line for c in comparisons for line in c.lines(changed_only=c.case in FEATURE_CASES)]:
        print(f"\n{aligned(header, lines)}")
    print(f"\nEvery figure is in {TABLE}")
    for comparison in comparisons:
        if comparison.failure:
            print(f"{comparison.case}: {comparison.failure}")
        elif comparison.base_error:
            print(f"{comparison.case}: the base cannot run it all: {comparison.base_error}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite.change", description=__doc__)
    parser.add_argument("--base", type=Path, required=True, help="the base's tree, built")
    arguments = parse_arguments(parser, [*FEATURE_CASES, *CASES], default=list(FEATURE_CASES), sized=False)
    comparisons = [Comparison(name, plan_for(name, arguments)) for name in arguments.cases]
    take_round(comparisons, arguments.base.resolve())
    while doubtful := [c for c in comparisons if c.worse() and c.turns < max(ENOUGH_TURNS, 2 * c.plan.repeats)]:
        print(f"\nMore turns for {len(doubtful)} in doubt:", flush=True)
        take_round(doubtful, arguments.base.resolve())

    report(comparisons)
    if bad := [comparison.case for comparison in comparisons if comparison.failure or comparison.worse()]:
        sys.exit(f"Failed, or worse: {' '.join(bad)}")
    print("No figure is worse.")


main()
