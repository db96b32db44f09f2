"""The other losses, by the Go solver and from Python."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import glum
import gramian
import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import HuberRegressor, LogisticRegression, PoissonRegressor

from suite import peers
from suite.data import Data, Floats, generate
from suite.measure import NOT_RUN, Result, Row, Run, Side, agree, clocked, loosest, race
from suite.processes import drive, driven, serve
from suite.r import in_r

ROWS = 1_000_000
QUANTILE = 0.9
LASSO = 0.016  # zeroes about half of the slopes
WHOLE_MIB = 1024  # the default memory_bytes, and the runtime beside it

# Every peer is asked for the digits that the comparison checks.
TOLERANCE = 1e-10
MATRIX = "x <- cbind(1, as.matrix(d[-1]))"


def rows(run: Run, loss: str) -> Data:
    columns = 50 if loss in ("logistic", "poisson") else 20
    return generate(run.scratch, run.scaled(ROWS, least=100 * columns), columns, loss=loss)


def ours(run: Run, data: Data, loss: str, **settings: Any) -> list[Side]:
    def fit() -> list[float]:
        return list(gramian.fit("y ~ .", data.columns(), loss=loss, **settings).params.values())

    gramian.fit("y ~ 1", {"y": data.y[:9]})  # starts the private server
    return [driven(run, "solver", data, loss=loss, **settings), clocked(fit)]


def from_python(work: str, ours: Result, peer: str, theirs: Result, target: float | None = None) -> Row:
    return race(f"Python, {work}", ours, peer, theirs, target, f"Python, {work}")


def races(work: str, results: list[Result], peer: str, theirs: Result, targets: tuple[float, float]) -> Iterator[Row]:
    yield race(f"Solver, {work}", results[0], peer, theirs, targets[0])
    yield from_python(work, results[1], peer, theirs, targets[1])


def glm(run: Run, loss: str) -> Iterator[Row]:
    data = rows(run, loss)
    design, by_row = data.design(), np.ascontiguousarray(data.x)
    if loss == "logistic":
        learner, family, target = partial(LogisticRegression, C=np.inf), sm.families.Binomial(), 3.0
    else:
        learner, family, target = partial(PoissonRegressor, alpha=0), sm.families.Poisson(), 1.5

    def with_scikit_learn(x: Floats, tolerance: float) -> Side:
        return clocked(peers.coefficients, learner(solver="newton-cholesky", tol=tolerance), x, data.y)

    answers = list(gramian.fit("y ~ .", data.columns(), loss=loss).params.values())
    rival = glum.GeneralizedLinearRegressor(family=type(family).__name__.lower(), alpha=0, gradient_tol=TOLERANCE)
    *both, by_glum, statsmodels, first, second = run.in_turns(
        *ours(run, data, loss),
        peers=[
            clocked(peers.coefficients, rival, data.x, data.y),
            clocked(lambda: sm.GLM(data.y, design, family).fit().params),
            *(loosest(run, partial(with_scikit_learn, x), 1e-6, answers) for x in (data.x, by_row)),
        ],
    )
    work = f"{'Poisson' if loss == 'poisson' else loss}, {data}"
    yield from races(work, both, "scikit-learn", peers.faster([first, second]), (3, target))
    yield from_python(work, both[1], "glum", by_glum)
    yield from_python(work, both[1], "statsmodels", statsmodels)


def lasso(run: Run) -> Iterator[Row]:
    data = rows(run, "logistic")

    def fit() -> list[float]:
        return list(gramian.fit("y ~ .", data.columns(), loss="logistic", lasso=LASSO).params.values())

    def with_glum(tolerance: float) -> Side:
        rival = glum.GeneralizedLinearRegressor(family="binomial", alpha=LASSO, l1_ratio=1, gradient_tol=tolerance)
        return clocked(peers.coefficients, rival, data.x, data.y)

    def with_glmnet(tolerance: float) -> Side:
        settings = f"lambda = {LASSO}, standardize = FALSE, control = list(thresh = {tolerance})"
        prepare = "suppressMessages(library(glmnet)); x <- as.matrix(d[-1])"
        return in_r(run, data.columns(), prepare, f'as.vector(coef(glmnet(x, d$y, "binomial", {settings})))')

    answers = fit()  # starts the private server
    rivals = {"glum": loosest(run, with_glum, 1e-4, answers), "glmnet": loosest(run, with_glmnet, 1e-10, answers)}
    result, *results = run.in_turns(clocked(fit), peers=rivals.values())
    for peer, theirs in zip(rivals, results, strict=True):
        target = 1.5 if theirs is peers.faster(results) else None
        yield race(f"Python, logistic lasso, {data}", result, peer, theirs, target)


def huber(run: Run) -> Iterator[Row]:
    data = rows(run, "huber")

    def scikit_learn() -> Floats:
        return peers.coefficients(HuberRegressor(alpha=0), data.x, data.y)

    *both, rlm, learner = run.in_turns(
        *ours(run, data, "huber"),
        peers=[
            in_r(run, data.columns(), MATRIX, f"coef(MASS::rlm(x, d$y, acc = {100 * TOLERANCE}, maxit = 100))"),
            clocked(scikit_learn),
        ],
    )
    yield from races(f"Huber, {data}", both, "MASS::rlm", rlm, (4, 2.5))
    yield Row(f"Python, Huber, {data}", "s", both[1]["seconds"], "scikit-learn (another scale)", learner["seconds"])


def quantile(run: Run) -> Iterator[Row]:
    data = rows(run, "quantile")
    solve = f"suppressWarnings(rq.fit.pfn(x, d$y, {QUANTILE}, eps = {TOLERANCE}))$coefficients"
    *both, pfn = run.in_turns(
        *ours(run, data, "quantile", quantile=QUANTILE),
        peers=[in_r(run, data.columns(), f"suppressMessages(library(quantreg)); {MATRIX}", solve)],
    )
    yield from races(f"quantile {QUANTILE}, {data}", both, 'quantreg "pfn"', pfn, (1.5, 1))


def wide_quantile(run: Run) -> Iterator[Row]:
    """The peers stop near the optimum, where a wide fit's loss is flat, so it is the losses that must agree."""
    data = generate(run.scratch, run.scaled(20_000, least=1000), 120, loss="quantile")
    design, prepare = data.design(), f"suppressMessages(library(quantreg)); {MATRIX}"

    def fit() -> list[float]:
        return list(gramian.fit("y ~ .", data.columns(), loss="quantile").params.values())

    def with_loss(result: Result) -> Result:
        return result if result is NOT_RUN else Result(result.figures, np.abs(data.y - design @ result.answers).sum())

    rivals = {"statsmodels": clocked(lambda: sm.QuantReg(data.y, design).fit().params)}
    for method, name in ("fnb", "fn"), ("pfn", "pfn"):
        solve = f"suppressWarnings(rq.fit.{method}(x, d$y))$coefficients"
        rivals[f'quantreg "{name}"'] = in_r(run, data.columns(), prepare, solve)
    gramian.fit("y ~ 1", {"y": data.y[:9]})  # starts the private server
    result, *results = map(with_loss, run.in_turns(clocked(fit), peers=rivals.values()))
    for peer, theirs in zip(rivals, results, strict=True):
        target = 2 if theirs is peers.faster(results) else None
        yield race(f"Python, median, {data}", result, peer, theirs, target, digits=6)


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
            yield Row(f"{work}: the server's peak memory", "MiB", server.peak_mib(), target=WHOLE_MIB)
