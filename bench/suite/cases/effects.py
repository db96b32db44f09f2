"""Absorbed effects with clustered errors, from Python."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gramian
import numpy as np
import pandas as pd
import pyfixest
from numpy.typing import NDArray

from suite.data import Floats
from suite.measure import Row, Run, Side, clocked, loosest, race
from suite.r import in_r

ROWS = 2_000_000
POISSON_ROWS = 1_000_000
PREDICTORS = 5
YEARS = 10
MOVES = 0.05  # the share of workers who change firm in a year
REACH = 20  # how many firms away they go, at most

# The peers stop at their default tolerances, which on weak connections leave about this many.
DIGITS = 4

Levels = dict[str, NDArray[np.int64]]
Targets = tuple[float | None, float | None]  # over fixest and pyfixest


def draw(rng: np.random.Generator, levels: Levels) -> tuple[Floats, dict[str, Floats]]:
    """Gives the sum of the effects and the predictors, and the predictors, which vary with the effects."""
    effects = np.sum([rng.standard_normal(codes.max() + 1)[codes] for codes in levels.values()], axis=0)
    x = {f"x{j + 1}": rng.standard_normal(len(effects)) + effects / (j + 1) for j in range(PREDICTORS)}
    return sum(x.values()) + effects, x


def with_gramian(formula: str, frame: Any, **settings: Any) -> list[float]:
    fit = gramian.fit(formula, frame, **settings)
    return [*fit.params.values(), *fit.bse.values()]


def with_fixest(run: Run, columns: dict[str, Any], levels: Levels, call: str) -> Side:
    integers = "; ".join(f"d${name} <- as.integer(d${name})" for name in levels)
    prepare = f"library(fixest); setFixest_nthreads(0); setFixest_notes(FALSE); {integers}"
    return in_r(run, columns, prepare, f"fit <- {call}; c(coef(fit), se(fit))")


def compare(run: Run, what: str, levels: Levels, targets: Targets, **settings: Any) -> Iterator[Row]:
    """Clusters by the first effect, and compares estimates and standard errors. The settings are pyfixest's."""
    rng = np.random.default_rng(2)
    cluster = next(iter(levels))
    rows = len(levels[cluster])
    signal, x = draw(rng, levels)
    columns: dict[str, Any] = {"y": signal + rng.standard_normal(rows)} | x | levels
    frame = pd.DataFrame(columns)
    formula = f"y ~ {' + '.join(x)} | {' + '.join(levels)}"

    def in_python() -> list[float]:
        fit = pyfixest.feols(formula, frame, vcov={"CRV1": cluster}, fixef_rm="none", **settings)
        return [*fit.coef(), *fit.se()]

    ours = clocked(lambda: with_gramian(formula, frame, cluster=cluster))
    fixest = with_fixest(run, columns, levels, f'feols({formula}, d, cluster = ~{cluster}, fixef.rm = "none")')
    result, *peers = run.in_turns(ours, peers=[fixest, clocked(in_python)])
    for peer, theirs, target in zip(("fixest", "pyfixest"), peers, targets, strict=True):
        yield race(f"Python, {what}, {rows:,} × {PREDICTORS}", result, peer, theirs, target, DIGITS)


def at_random(run: Run, count: int) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rows = run.scaled(ROWS, least=10_000)
    sizes = dict([("worker", rows // 10), ("firm", rows // 100), ("year", 20)][:count])
    levels = {name: rng.integers(size, size=rows) for name, size in sizes.items()}
    yield from compare(run, f"effects of {' + '.join(f'{size:,}' for size in sizes.values())} levels", levels, (1.5, 2))


def poisson(run: Run) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rows = run.scaled(POISSON_ROWS, least=10_000)
    workers, firms = rows // 20, rows // 2000
    levels = {"worker": rng.integers(workers, size=rows), "firm": rng.integers(firms, size=rows)}
    signal, x = draw(rng, levels)
    rate = np.exp(signal / signal.std() / 2)
    columns: dict[str, Any] = {"y": rng.poisson(2 * rate / rate.mean())} | x | levels
    formula = f"y ~ {' + '.join(x)} | worker + firm"
    fit = partial(with_gramian, formula, pd.DataFrame(columns), loss="poisson", cluster="worker")

    def fepois(tolerance: float) -> Side:
        # Like Gramian, it keeps singletons and leaves out the levels whose counts are all 0.
        # Levels at random leave little error from a loose fixef.tol.
        settings = f'fixef.rm = "infinite_coef", glm.tol = {tolerance}, fixef.tol = {tolerance**0.5}'
        return with_fixest(run, columns, levels, f"fepois({formula}, d, cluster = ~worker, {settings})")

    answers = fit()
    ours, theirs = run.in_turns(clocked(fit), peers=[loosest(run, fepois, 1e-2, answers, DIGITS)])
    work = f"Python, Poisson, effects of {workers:,} + {firms:,} levels, {rows:,} × {PREDICTORS}"
    yield race(work, ours, "fixest", theirs, 1.5, digits=DIGITS)


def weakly_connected(run: Run) -> Iterator[Row]:
    """Firms lie on a ring, and the few workers who move stay near."""
    rng = np.random.default_rng(1)
    workers = run.scaled(ROWS, least=10_000) // YEARS
    steps = rng.integers(-REACH, REACH + 1, size=(workers, YEARS)) * (rng.random((workers, YEARS)) < MOVES)
    firms = (rng.integers(workers // 10, size=(workers, 1)) + steps.cumsum(axis=1)) % (workers // 10)
    levels = {"worker": np.repeat(np.arange(workers), YEARS), "firm": firms.ravel()}
    lsmr = pyfixest.LsmrDemeaner()  # its default demeaner does not converge
    yield from compare(run, "weakly connected workers and firms", levels, (None, 1.5), demeaner=lsmr)
