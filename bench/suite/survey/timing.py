"""A feature's times at both sizes, with its answers checked."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from suite.measure import OUT, Result, Row, Run, agree
from suite.report import amount
from suite.survey import spelling
from suite.survey.features import FEATURES
from suite.survey.interfaces import Servers, servers, sides
from suite.survey.job import Job

SMALL = 1000
LARGE = 200_000
# Through these the rows come as text or in a file, which a peer would have to read too.
FROM_TEXT = "HTTP", "Command"


def jobs(run: Run) -> dict[str, Job]:
    feature = FEATURES[run.case]
    thousands = max(round(LARGE * run.scale * feature.share / 1000), 2)
    return {"small": Job(run, feature, SMALL), "large": Job(run, feature, 1000 * thousands)}


def check(job: Job, ours: Result, theirs: Result, what: str) -> None:
    """Peers list coefficients in orders of their own, so all but the answers to rows are sorted."""

    def ordered(answers: Any) -> Any:
        numbers = np.ravel(np.asarray(answers, np.float64))
        return numbers if job.per_row else np.sort(numbers)

    agree(ordered(ours.answers), ordered(theirs.answers), f"{what}, {job.count:,} rows", job.feature.digits)


def reading_seconds(job: Job) -> float:
    """How long Polars takes to read the job's file, and to write the rows again if each has an answer."""
    if job.models and not job.per_row:
        return 0
    path, (_, read) = spelling.file(job), spelling.FORMATS[job.feature.file]
    copy = job.run.scratch / "copy.csv"
    return job.clocked(lambda: read(path).write_csv(copy) if job.per_row else read(path))()["seconds"]


def profile(run: Run) -> None:
    """Gives each interface but the command line, which has no profiler, servers and a folder of its own."""
    job = jobs(run)["large"]
    shutil.rmtree(OUT / "profiles" / run.case, ignore_errors=True)
    for name in "Go", "Python", "HTTP":
        with servers(replace(run, case=f"{run.case}/{name}")) as to:
            for side in sides(job, to, [name]).values():
                print(f"{run.case}, {name}: {amount(side()['seconds'], 's')}", flush=True)


def beside_peer(job: Job) -> Iterator[Row]:
    """Gives a row for each interface."""
    with servers(job.run) as to:
        ours = sides(job, to)
        *results, theirs = job.run.in_turns(*ours.values(), peers=[job.feature.peer.side(job)])
    reading = reading_seconds(job)
    for name, result in zip(ours, results, strict=True):
        check(job, result, theirs, name)
        yield Row(
            name, "s", result["seconds"], job.feature.peer.name, theirs["seconds"] + reading * (name in FROM_TEXT)
        )


class Alone:
    """Takes turns of a feature without its peer. The interfaces' answers must agree with each other."""

    def __init__(self, run: Run, to: Servers) -> None:
        self._sides = [(size, job, sides(job, to)) for size, job in jobs(run).items()]

    def turn(self, wanted: list[str]) -> Iterator[Row]:
        """Gives the wanted figures, or all if that is empty."""
        for size, job, ours in self._sides:
            first = None
            for name, side in ours.items():
                if wanted and f"{name}, {size}" not in wanted:
                    continue
                result = side()
                first = first or result
                check(job, result, first, name)
                yield Row(f"{name}, {size}", "s", result["seconds"])
