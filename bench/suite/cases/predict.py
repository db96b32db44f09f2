"""Answers for many rows: Predict and Diagnose."""

import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import gramian
import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf

from suite import peers
from suite.data import Data, generate
from suite.measure import Row, Run, agree, clocked, race
from suite.processes import GRAMIAN, driven, output, serve


def rows(run: Run, columns: int) -> Data:
    return generate(run.scratch, run.scaled(1_000_000, least=1000), columns)


def intervals(prediction: Any) -> Any:
    return prediction.predicted_mean, prediction.se_mean, *prediction.conf_int(obs=True).T


def influence(of: Any) -> Any:
    return of.resid, of.hat_matrix_diag, of.resid_studentized_internal, of.cooks_distance[0]


def fields(result: Any, *names: str) -> list[Any]:
    return [getattr(result, name) for name in names]


def from_python(run: Run) -> Iterator[Row]:
    data = rows(run, 20)
    frame, formula = pd.DataFrame(data.columns()), f"y ~ {' + '.join(data.names)}"
    fit = gramian.fit(formula, frame)
    model = None if run.alone else smf.ols(formula, frame).fit()

    def compare(work: str, ours: Callable[[], Any], peer: str, theirs: Callable[[Any], Any], target: float) -> Row:
        result, other = run.in_turns(clocked(ours), peers=[clocked(theirs, model)])
        return race(f"Python, {work}, {data}", result, f"statsmodels' {peer}", other, target)

    yield compare("Predict", lambda: fit.predict(frame).values, "formula predict", lambda m: m.predict(frame), 5)
    yield compare(
        "Predict with intervals",
        lambda: fields(fit.predict(frame, "prediction"), "values", "std_errors", "lower", "upper"),
        "get_prediction",
        lambda m: intervals(m.get_prediction(frame)),
        1.5,
    )
    yield compare(
        "Diagnose",
        lambda: fields(fit.diagnose(frame), "residuals", "leverages", "standardized", "cooks_distances"),
        "influence",
        lambda m: influence(m.get_influence()),
        1,
    )


def from_go(run: Run) -> Iterator[Row]:
    data = rows(run, 20)
    with serve(run) as server:
        predicted, fitted = run.in_turns(
            driven(run, "predict-all", data, server=server.address),
            driven(run, "fit-stream", data, server=server.address, stored=False),
        )
    design = data.design()
    agree(predicted.answers, design @ peers.lstsq(design, data.y), "numpy lstsq")
    yield Row(f"Go client, Predict, {data}", "s", predicted["seconds"], "Fit of the same rows", fitted["seconds"], 1)


def from_file(run: Run) -> Iterator[Row]:
    data = rows(run, 6)
    path, ours, theirs = (run.scratch / f"{name}.csv" for name in ("new", "ours", "theirs"))
    store = f"--store={run.scratch / 'predict.db'}"
    pl.DataFrame(data.columns()).write_csv(path, float_precision=6)
    output(GRAMIAN, "fit", "y ~ .", path, "--model=m", "--replace", store)
    written = pl.read_csv(path).to_numpy()
    intercept, *slopes = peers.lstsq(np.column_stack([np.ones(len(written)), written[:, 1:]]), written[:, 0])
    prediction = intercept + pl.sum_horizontal(pl.col(name) * b for name, b in zip(data.names, slopes, strict=True))

    def with_gramian() -> None:
        with ours.open("wb") as file:
            subprocess.run([GRAMIAN, "predict", "m", path, store], stdout=file, check=True)

    def with_polars() -> None:
        pl.scan_csv(path).with_columns(prediction=prediction).sink_csv(theirs)

    result, other = run.in_turns(clocked(with_gramian), peers=[clocked(with_polars)])
    if not run.alone:
        agree(pl.read_csv(ours)["prediction"], pl.read_csv(theirs)["prediction"], "Polars")
    work = f"`gramian predict`, CSV of {len(data.y):,} × 7"
    yield Row(work, "s", result["seconds"], "Polars", other["seconds"], 0.7, "peer")
