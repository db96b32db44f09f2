"""Factors of many levels, as terms, from Python."""

from collections.abc import Iterator

import glum
import gramian
import numpy as np
import pandas as pd

from suite import peers
from suite.data import response
from suite.measure import Row, Run, Side, clocked, loosest, race

LEVELS = {"a": 30, "b": 200, "c": 600}
NUMBERS = ["x1", "x2"]


def fit(run: Run, loss: str) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rows = run.scaled(1_000_000, least=50_000)  # with fewer, some level would have no event
    x = pd.DataFrame({name: rng.standard_normal(rows) for name in NUMBERS})
    signal = x.sum(axis=1).to_numpy()
    for name, count in LEVELS.items():
        codes = rng.integers(count, size=rows)
        x[name] = pd.Categorical.from_codes(codes, [f"level{i}" for i in range(count)])
        signal = signal + rng.standard_normal(count)[codes] / 2
    y = response(rng, signal, loss, grouped=False)
    frame, settings = x.assign(y=y), {"loss": loss} if loss else {}

    def with_gramian() -> list[float]:
        return list(gramian.fit("y ~ .", frame, **settings).params.values())

    def with_glum(tolerance: float) -> Side:
        family = "binomial" if loss else "normal"
        rival = glum.GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, gradient_tol=tolerance)
        return clocked(peers.coefficients, rival, x, y)

    answers = with_gramian()
    ours, theirs = run.in_turns(clocked(with_gramian), peers=[loosest(run, with_glum, 1e-4, answers)])
    work = f"factors of {' + '.join(map(str, LEVELS.values()))} levels, {rows:,} rows"
    yield race(", ".join(filter(None, ["Python", loss, work])), ours, "glum", theirs, 1.5)
