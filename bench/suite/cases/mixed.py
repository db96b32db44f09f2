"""Random terms and smooths, from Python."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import gramian
import numpy as np
import pandas as pd

from suite.data import Floats
from suite.measure import MOST_MIB, NOT_RUN, Result, Row, Run, Side, agree, clocked, once, race
from suite.processes import serve
from suite.r import in_r

# What lmer's search leaves of the variances. The criterion is flat there, so it has all the usual digits.
LMER_DIGITS = 3
# bam rounds each input to one of 1,000 values.
BAM_DIGITS = 3
# glmer maximises Laplace's approximation, and Gramian each iteration's restricted likelihood.
GLMER_DIGITS = 1

LME4_ESTIMATES = "fixef(fit), sqrt(diag(vcov(fit))), as.data.frame(VarCorr(fit))$sdcor"
COMPARED_ROWS = 20
DAYS = 5


def estimates(fit: gramian.Fit) -> list[float]:
    """In the order of LME4_ESTIMATES, but for the residuals' standard deviation."""
    variation = [number for e in fit.message.random_effects for number in (*e.std_devs, *e.correlations)]
    return [*fit.params.values(), *fit.bse.values(), *variation]


def with_lme4(run: Run, columns: Mapping[str, Any], work: str) -> Side:
    """The columns of integers are factors."""
    factors = [f"d${name} <- factor(d${name})" for name, values in columns.items() if values.dtype.kind == "i"]
    return in_r(run, columns, "; ".join(["suppressMessages(library(lme4))", *factors]), work)


def against_lmer(run: Run, what: str, formula: str, columns: Mapping[str, Any], target: float) -> Iterator[Row]:
    frame = pd.DataFrame(columns)

    def ours() -> list[float]:
        fit = gramian.fit(formula, frame)
        return [*estimates(fit), fit.sigma, fit.reml_criterion]

    lmer = with_lme4(run, columns, f"fit <- lmer({formula}, d); c({LME4_ESTIMATES}, REMLcrit(fit))")
    result, theirs = run.in_turns(clocked(ours), peers=[lmer])
    if theirs is not NOT_RUN:
        agree(result.answers[-1], theirs.answers[-1], "lmer's criterion")
    yield race(f"Python, {what}, {len(frame):,} rows", result, "lme4's lmer", theirs, target, digits=LMER_DIGITS)


def lines(rng: np.random.Generator, levels: int) -> Floats:
    """Draws an intercept and a slope for each level."""
    return rng.multivariate_normal([3, 1], [[1, 0.25], [0.25, 0.25]], levels)


def slopes(run: Run) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    levels = run.scaled(20_000, least=100)
    g = rng.integers(levels, size=50 * levels)
    x, noise = rng.standard_normal((2, len(g)))
    intercept, slope = lines(rng, levels)[g].T
    columns = {"y": intercept + slope * x + noise, "x": x, "g": g}
    yield from against_lmer(run, f"random slopes of {levels:,} levels", "y ~ x + (x | g)", columns, 20)


def crossed(run: Run) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    few = run.scaled(1000, least=20)
    many, rows = 3 * few, 75 * few
    a, b = rng.integers(many, size=rows), rng.integers(few, size=rows)
    x, noise = rng.standard_normal((2, rows))
    y = 3 + x + rng.normal(0, 1, many)[a] + rng.normal(0, 0.5, few)[b] + noise
    what = f"crossed random intercepts of {many:,} + {few:,} levels"
    yield from against_lmer(run, what, "y ~ x + (1 | a) + (1 | b)", {"y": y, "x": x, "a": a, "b": b}, 2)


def logistic(run: Run) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    levels = run.scaled(5000, least=100)
    g = rng.integers(levels, size=40 * levels)
    x = rng.standard_normal(len(g))
    odds = x - 0.5 + rng.normal(0, 0.7, levels)[g]
    columns = {"y": np.asarray(rng.logistic(size=len(g)) < odds, np.float64), "x": x, "g": g}
    frame, formula = pd.DataFrame(columns), "y ~ x + (1 | g)"
    glmer = with_lme4(run, columns, f"fit <- glmer({formula}, d, binomial, nAGQ = 0); c({LME4_ESTIMATES})")
    ours, theirs = run.in_turns(clocked(lambda: estimates(gramian.fit(formula, frame, loss="logistic"))), peers=[glmer])
    work = f"Python, logistic, random intercepts of {levels:,} levels, {len(g):,} rows"
    yield race(work, ours, "lme4's glmer, nAGQ = 0", theirs, 5, digits=GLMER_DIGITS)


def smooths(run: Run) -> Iterator[Row]:
    """Compares sigma and the first rows' fitted values."""
    rng = np.random.default_rng(1)
    x1, x2, x3 = rng.uniform(size=(3, run.scaled(1_000_000, least=10_000)))
    y = 10 + np.sin(2 * np.pi * x1) + np.exp(2 * x2) / 3 + 4 * (x3 - 0.5) ** 2 + rng.standard_normal(len(x1))
    columns = {"y": y, "x1": x1, "x2": x2, "x3": x3}
    frame = pd.DataFrame(columns)

    def ours() -> list[float]:
        fit = gramian.fit("y ~ s(x1) + s(x2) + s(x3)", frame)
        return [fit.sigma, *fit.predict(frame[:COMPARED_ROWS])]

    terms = " + ".join(f's(x{j}, bs = "cr")' for j in (1, 2, 3))
    call = f"bam(y ~ {terms}, data = d, discrete = TRUE, nthreads = parallel::detectCores())"
    answers = f"c(sqrt(fit$sig2), fitted(fit)[1:{COMPARED_ROWS}])"
    bam = in_r(run, columns, "suppressMessages(library(mgcv))", f"fit <- {call}; {answers}")
    result, theirs = run.in_turns(clocked(ours), peers=[bam])
    yield race(f"Python, three smooths, {len(y):,} rows", result, "mgcv's bam, discrete", theirs, 2, digits=BAM_DIGITS)


def balanced_reml(y: Floats) -> list[float]:
    """Where each level has a row for each day, REML has a closed form in the levels' own lines."""
    design = np.vander(np.arange(DAYS), 2, increasing=True)
    own, squares, *_ = np.linalg.lstsq(design, y.T)
    variance = squares.mean() / (DAYS - 2)
    spread = np.cov(own)
    between = spread - variance * np.linalg.inv(design.T @ design)
    std_devs = np.sqrt(np.diag(between))
    return [*own.mean(axis=1), *np.sqrt(np.diag(spread) / len(y)), *std_devs, between[0, 1] / std_devs.prod()]


def stored_growth(run: Run, levels: int) -> Result:
    """Fits a line for each level, on a server of its own with the default limits. The rows come in any order."""
    rng = np.random.default_rng(1)
    y = lines(rng, levels) @ [np.ones(DAYS), np.arange(DAYS)] + rng.standard_normal((levels, DAYS))
    order = rng.permutation(y.size)
    frame = pd.DataFrame({"y": y.ravel()[order], "day": order % DAYS, "g": order // DAYS})
    with serve(run) as server, gramian.connect(server.address) as client:
        fitted = once(client.fit, "y ~ day + (day | g)", frame, "growth")
        listed = once(fitted.answers.effects)
        peak = server.peak_mib()
    agree(estimates(fitted.answers), balanced_reml(y), "the closed form", digits=5)
    agree(len(listed.answers), levels, "the number of effects")
    return Result({"fit": fitted["seconds"], "effects": listed["seconds"], "peak": peak})


def ten_times(run: Run) -> Iterator[Row]:
    levels = run.scaled(100_000, least=1000)
    few, many = run.in_turns(partial(stored_growth, run, levels), partial(stored_growth, run, 10 * levels))
    work, tenth = f"Python, random slopes of {10 * levels:,} levels, stored", "a tenth of the levels and rows"
    yield Row(work, "s", many["fit"], tenth, few["fit"], 1 / 10)
    yield Row(f"{work}: a frame of their effects", "s", many["effects"], tenth, few["effects"])
    yield Row(f"{work}: the server's peak memory", "MiB", many["peak"], target=MOST_MIB)
