"""Huber and quantile fits, by the Go solver and from Python, and what the families' cases share with them."""

from collections.abc import Iterator
from typing import Any

import gramian
import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import HuberRegressor

from suite import peers
from suite.data import Data, Floats, generate
from suite.measure import MOST_MIB, NOT_RUN, Result, Row, Run, Side, agree, clocked, race, races
from suite.processes import drive, driven, serve
from suite.r import in_r

ROWS = 1_000_000
QUANTILE = 0.9

# Every peer is asked for the digits that the comparison checks.
TOLERANCE = 1e-10
MATRIX = "x <- cbind(1, as.matrix(d[-1]))"


def rows(run: Run, loss: str) -> Data:
    columns = 20 if loss in ("huber", "quantile") else 50
    return generate(run.scratch, run.scaled(ROWS, least=100 * columns), columns, loss=loss)


def fit(data: Data, loss: Any, **settings: Any) -> gramian.Fit:
    return gramian.fit("y ~ .", data.columns(), loss=loss, **settings)


def coefficients(data: Data, loss: str, **settings: Any) -> list[float]:
    return list(fit(data, loss, **settings).params.values())


def solver_and_python(run: Run, data: Data, loss: str, **settings: Any) -> list[Side]:
    return [driven(run, "solver", data, loss=loss, **settings), clocked(lambda: coefficients(data, loss, **settings))]


def both_against(work: str, both: list[Result], peer: str, theirs: Result, targets: tuple[float, float]) -> list[Row]:
    ways = zip(("Solver", "Python"), both, targets, strict=True)
    return [race(f"{way}, {work}", ours, peer, theirs, target) for way, ours, target in ways]


def huber(run: Run) -> Iterator[Row]:
    data = rows(run, "huber")

    def scikit_learn() -> Floats:
        return peers.coefficients(HuberRegressor(alpha=0), data.x, data.y)

    *both, rlm, learner = run.in_turns(
        *solver_and_python(run, data, "huber"),
        peers=[
            in_r(run, data.columns(), MATRIX, f"coef(MASS::rlm(x, d$y, acc = {100 * TOLERANCE}, maxit = 100))"),
            clocked(scikit_learn),
        ],
    )
    yield from both_against(f"Huber, {data}", both, "MASS::rlm", rlm, (4, 2.5))
    peer = "scikit-learn (another scale)"
    yield Row(f"Python, Huber, {data}", "s", both[1]["seconds"], peer, learner["seconds"], role="shortcut")


def quantile(run: Run) -> Iterator[Row]:
    data = rows(run, "quantile")
    solve = f"suppressWarnings(rq.fit.pfn(x, d$y, {QUANTILE}, eps = {TOLERANCE}))$coefficients"
    *both, pfn = run.in_turns(
        *solver_and_python(run, data, "quantile", quantile=QUANTILE),
        peers=[in_r(run, data.columns(), f"suppressMessages(library(quantreg)); {MATRIX}", solve)],
    )
    yield from both_against(f"quantile {QUANTILE}, {data}", both, 'quantreg "pfn"', pfn, (1.5, 1))


def wide_quantile(run: Run) -> Iterator[Row]:
    """The peers stop near the optimum, where a wide fit's loss is flat, so it is the losses that must agree."""
    data = generate(run.scratch, run.scaled(20_000, least=1000), 120, loss="quantile")
    design, prepare = data.design(), f"suppressMessages(library(quantreg)); {MATRIX}"

    def with_loss(result: Result) -> Result:
        return result if result is NOT_RUN else Result(result.figures, np.abs(data.y - design @ result.answers).sum())

    rivals = {"statsmodels": clocked(lambda: sm.QuantReg(data.y, design).fit().params)}
    for method, name in ("fnb", "fn"), ("pfn", "pfn"):
        solve = f"suppressWarnings(rq.fit.{method}(x, d$y))$coefficients"
        rivals[f'quantreg "{name}"'] = in_r(run, data.columns(), prepare, solve)
    result, *results = map(with_loss, run.in_turns(clocked(coefficients, data, "quantile"), peers=rivals.values()))
    yield from races(f"Python, median, {data}", result, dict(zip(rivals, results, strict=True)), 2, digits=6)


def ten_times(run: Run) -> Iterator[Row]:
    """Sends the same rows ten times in one stream, which leaves the coefficients as they were."""
    for loss in "logistic", "huber", "quantile":
        data = rows(run, loss)
        once = drive(run, "solver", data, loss=loss, repeats=1)
        with serve(run) as server:
            tenfold = drive(run, "fit-stream", data, server=server.address, loss=loss, times=10, repeats=1)
            work = f"FitStream, {loss}, {10 * len(data.y):,} × {data.x.shape[1]}"
            agree(tenfold.answers, once.answers, work)
            yield Row(work, "s", tenfold["seconds"])
            yield Row(f"{work}: the server's peak memory", "MiB", server.peak_mib(), target=MOST_MIB)
