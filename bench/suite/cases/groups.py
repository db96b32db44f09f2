"""Many small fits."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import gramian
import numpy as np
import pandas as pd
import polars as pl
import polars_ols
from sklearn.linear_model import LogisticRegression
from statsmodels.api import add_constant

from suite import peers
from suite.data import Data, Floats, generate
from suite.measure import MOST_MIB, Row, Run, Side, agree, clocked, race
from suite.processes import drive, driven, serve
from suite.r import in_r

TERMS = 5
ROWS_EACH = 100
LOGISTIC_ROWS_EACH = 50


def fit(run: Run, sort: bool) -> Iterator[Row]:
    groups = run.scaled(10_000)
    data = generate(run.scratch, ROWS_EACH * groups, TERMS, groups, sort)
    frame = pl.DataFrame(data.columns() | {"g": data.keys})
    others = {
        "a statsmodels loop over arrays": clocked(array_loop, data),
        "polars-ols": clocked(with_polars_ols, frame, data.names),
    }
    if find_spec("polars_online"):
        others["polars-online"] = clocked(with_polars_online, frame, data.names)
    with serve(run) as server:
        streamed, stored, fed, loop, bare, *results = run.in_turns(
            driven(run, "fit-stream", data, server=server.address, stored=False),
            driven(run, "fit-stream", data, server=server.address),
            driven(run, "partial-fit", data, server=server.address),
            peers=[clocked(pandas_loop, frame.to_pandas(), data.names), r_loop(run, data), *others.values()],
        )
    rows = f"{len(data.y):,} rows in {groups:,} {'sorted' if sort else 'interleaved'} groups"
    work, peer = f"FitStream, {rows}", "a statsmodels loop over pandas groups"
    yield race(work, streamed, peer, loop, 20)
    for other, result in zip(others, results, strict=True):
        yield race(work, streamed, other, result)
    yield race(work, streamed, "a loop over R's .lm.fit, coefficients only", bare)
    if "polars-online" not in others:
        yield Row(work, "s", streamed["seconds"], "polars-online: not run, it needs Python 3.12")
    fastest, best = min(zip(others, results, strict=True), key=lambda pair: pair[1]["seconds"])
    yield race(f"{work}, stored", stored, fastest, best)
    yield race(f"PartialFit, {rows}", fed, fastest, best, 1 if sort else 1.5)


def members(data: Data) -> list[Any]:
    assert data.keys is not None
    return np.split(np.argsort(data.keys, kind="stable"), np.cumsum(np.bincount(data.keys))[:-1])


def pandas_loop(frame: Any, names: list[str]) -> Any:
    return [peers.ols(add_constant(rows[names]), rows["y"]) for _, rows in frame.groupby("g")]


def array_loop(data: Data) -> Any:
    design = data.design()
    return [peers.ols(design[rows], data.y[rows]) for rows in members(data)]


def r_loop(run: Run, data: Data) -> Side:
    assert data.keys is not None
    prepare = 'd$g <- as.integer(d$g); x <- cbind(1, as.matrix(d[grep("^x", names(d))]))'
    loop = "lapply(split(seq_along(d$g), d$g), function(i) .lm.fit(x[i, ], d$y[i])$coefficients)"
    return in_r(run, {**data.columns(), "g": data.keys}, prepare, f"unlist({loop}, use.names = FALSE)")


def with_polars_ols(frame: Any, names: list[str]) -> Any:
    fit = polars_ols.compute_least_squares("y", *names, add_intercept=True, mode="coefficients")
    return frame.group_by("g").agg(fit).sort("g").unnest("coefficients").select("const", *names).to_numpy()


def with_polars_online(frame: Any, names: list[str]) -> Any:
    import polars_online

    # It first solves a group once that has enough rows. This puts its only other solve at the last row.
    interval = float(ROWS_EACH - (TERMS + 1))
    spec = polars_online.spec.ewridge(
        "fit", targets=["y"], features=names, group="g", half_life=np.inf, ridge=0.0, solve_every=interval
    )
    bank = polars_online.ModelBank([spec])
    bank.fit(frame)
    return bank.coef().sort(pl.col("group").cast(pl.Int64), maintain_order=True)["coef"].to_numpy()


def logistic(run: Run) -> Iterator[Row]:
    """Ten times the groups should take ten times as long."""
    few = run.scaled(10_000)
    tables = [generate(run.scratch, LOGISTIC_ROWS_EACH * n, TERMS, n, loss="logistic") for n in (few, 10 * few)]
    with serve(run) as server:
        small, large = run.in_turns(
            *(driven(run, "fit-stream", data, server=server.address, loss="logistic") for data in tables)
        )
    for data, result in zip(tables, (small, large), strict=True):
        agree(result.answers, newton(data), "Newton's method in numpy")
    work = f"FitStream, logistic, {10 * few:,} interleaved groups of {LOGISTIC_ROWS_EACH} rows, stored"
    yield Row(work, "s", large["seconds"], f"{few:,} groups", small["seconds"], 1 / 10)


def logistic_from_python(run: Run) -> Iterator[Row]:
    groups, rows_each = run.scaled(2000), 200
    data = generate(run.scratch, rows_each * groups, TERMS, groups, loss="logistic")
    frame = pd.DataFrame(data.columns() | {"g": data.keys})

    def with_gramian() -> Any:
        return gramian.fit("y ~ .", frame, group_by="g", loss="logistic").to_pandas()

    def with_scikit_learn() -> Any:
        learner = LogisticRegression(C=np.inf)
        return [peers.coefficients(learner, data.x[rows], data.y[rows]) for rows in members(data)]

    ours, theirs = run.in_turns(clocked(with_gramian), peers=[clocked(with_scikit_learn)])
    estimates = ours.answers.astype({"g": int}).sort_values("g", kind="stable")["estimate"]
    agree(estimates, newton(data), "Newton's method in numpy")
    if not run.alone:  # At its default tolerance the loop is quickest, and right to two decimals.
        np.testing.assert_allclose(estimates, np.ravel(theirs.answers), atol=0.01, err_msg="scikit-learn disagrees")
    work = f"Python, {groups:,} logistic groups of {rows_each} rows"
    yield Row(work, "s", ours["seconds"], "a scikit-learn loop", theirs["seconds"], 10, "peer")


def newton(data: Data) -> Floats:
    """The logistic coefficients of all groups at once."""
    rows = np.array(members(data))
    x, y = data.design()[rows], data.y[rows, None]
    coefficients = np.zeros((len(rows), TERMS + 1, 1))
    for _ in range(30):
        mean = 1 / (1 + np.exp(-x @ coefficients))
        step = np.linalg.solve(x.mT @ (mean * (1 - mean) * x), x.mT @ (y - mean))
        coefficients += step
        if np.abs(step).max() < 1e-10:
            break
    return coefficients


def model_size(run: Run) -> Iterator[Row]:
    """A write and a Predict should cost the same in a model of ten times the groups."""
    few, many = run.scaled(10_000), run.scaled(100_000)
    results, peaks = {}, {}
    for groups in few, many:
        data = generate(run.scratch, 20 * groups, TERMS, groups)
        with serve(run) as server:
            results[groups] = drive(run, "one-group", data, server=server.address)
            peaks[groups] = server.peak_mib()
        design = data.design()
        expected = [np.linalg.lstsq(design[rows], data.y[rows])[0] for rows in members(data)]
        agree(results[groups].answers, expected, "numpy lstsq")
    work, smaller = f"{many:,} groups", f"{few:,} groups"
    yield Row(f"{work}: the server's peak memory", "MiB", peaks[many], target=MOST_MIB)
    yield Row(f"{work}: a durable write to one", "s", results[many]["write"], smaller, results[few]["write"])
    yield Row(f"{work}: a Predict for that one", "s", results[many]["predict"], smaller, results[few]["predict"])
