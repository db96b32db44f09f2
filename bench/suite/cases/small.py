"""Fits from Python whose time is overhead: few rows, or many targets."""

from collections.abc import Callable, Iterator
from typing import Any

import gramian
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression

from suite import peers
from suite.data import generate
from suite.measure import Result, Row, Run, Side, clocked, race

ROWS = 100
TARGETS = 10


def each(run: Run, fit: Callable[[], Any]) -> Side:
    """Times one of many calls in a row, as cross-validation or a bootstrap makes them."""
    calls = run.scaled(200, least=5)
    turn = clocked(lambda: [fit() for _ in range(calls)][-1])

    def side() -> Result:
        result = turn()
        return Result({"seconds": result["seconds"] / calls}, result.answers)

    return side


def few_rows(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, ROWS, 10)
    frame = pd.DataFrame(data.columns())
    formula = f"y ~ {' + '.join(data.names)}"

    def with_errors(fit: Any) -> Any:
        return np.append(fit.params, fit.bse)

    estimator, by_formula, scikit_learn, statsmodels = run.in_turns(
        each(run, lambda: peers.coefficients(gramian.LinearRegression(), data.x, data.y)),
        each(run, lambda: with_errors(gramian.fit(formula, frame))),
        peers=[
            each(run, lambda: peers.coefficients(LinearRegression(), data.x, data.y)),
            each(run, lambda: with_errors(smf.ols(formula, frame).fit())),
        ],
    )
    yield race(f"Python estimator, {data}", estimator, "scikit-learn", scikit_learn, 1 / 2)
    yield race(f"Python formula, {data}", by_formula, "statsmodels", statsmodels, 5)


def many_targets(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, run.scaled(200_000, least=200), 100)
    y = data.y[:, None] + np.random.default_rng(2).standard_normal((len(data.y), TARGETS))
    ours, one, theirs = run.in_turns(
        clocked(peers.coefficients, gramian.LinearRegression(), data.x, y),
        clocked(peers.coefficients, gramian.LinearRegression(), data.x, data.y),
        peers=[clocked(peers.coefficients, LinearRegression(), data.x, y)],
    )
    work = f"Python estimator, {data}, {TARGETS} targets"
    yield race(work, ours, "scikit-learn", theirs)
    yield Row(work, "s", ours["seconds"], "one target", one["seconds"], 1 / 2)
