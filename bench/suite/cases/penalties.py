"""The estimators Ridge and Lasso."""

from collections.abc import Iterator
from functools import partial

import gramian
import numpy as np
import scipy.sparse
from sklearn.linear_model import Lasso, Ridge

from suite import peers
from suite.data import generate
from suite.measure import Row, Run, Side, clocked, fastest, loosest, race

LASSO = 0.1
SPARSE_COLUMNS = 1500
VALUES_IN_A_ROW = 6
# scikit-learn solves a sparse ridge by conjugate gradients, which at their default tolerance leave this many.
SPARSE_DIGITS = 2


def dense(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, run.scaled(150_000, least=3000), 300)
    x = np.ascontiguousarray(data.x)

    def fitting(estimator: object) -> Side:
        return clocked(peers.coefficients, estimator, x, data.y)

    def lasso(tolerance: float, precompute: bool) -> Side:
        return fitting(Lasso(LASSO, precompute=precompute, tol=tolerance))

    answers = peers.coefficients(gramian.Lasso(LASSO), x, data.y)
    ours, theirs = run.in_turns(fitting(gramian.Ridge()), peers=[fitting(Ridge())])
    yield race(f"Python, Ridge, {data}", ours, "scikit-learn", theirs, 1)
    rivals = [loosest(run, partial(lasso, precompute=choice), 1e-6, answers) for choice in (False, True)]
    ours, *results = run.in_turns(fitting(gramian.Lasso(LASSO)), peers=rivals)
    yield race(f"Python, Lasso, {data}", ours, "scikit-learn", fastest(results), 1)


def sparse(run: Run) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rows = run.scaled(300_000, least=15_000)
    places = np.repeat(np.arange(rows), VALUES_IN_A_ROW), rng.integers(SPARSE_COLUMNS, size=VALUES_IN_A_ROW * rows)
    x = scipy.sparse.csr_array((rng.standard_normal(VALUES_IN_A_ROW * rows), places), (rows, SPARSE_COLUMNS))
    y = 3 + x @ rng.uniform(1, 2, SPARSE_COLUMNS) + rng.standard_normal(rows)
    ours, theirs = run.in_turns(
        clocked(peers.coefficients, gramian.Ridge(), x, y), peers=[clocked(peers.coefficients, Ridge(), x, y)]
    )
    work = f"Python, sparse Ridge, {rows:,} × {SPARSE_COLUMNS:,}, {VALUES_IN_A_ROW} values a row"
    yield race(work, ours, "scikit-learn", theirs, 0.2, digits=SPARSE_DIGITS)
