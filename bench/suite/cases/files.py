"""A CSV file, fitted by whole processes."""

import csv
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from suite.data import dense
from suite.measure import Result, Row, Run, Side, agree, race
from suite.processes import GRAMIAN, go_benchmark, output

PANDAS = """
import sys, pandas, statsmodels.api as sm
frame = pandas.read_csv(sys.argv[1], engine=sys.argv[2])
fit = sm.OLS(frame.pop("y"), sm.add_constant(frame)).fit()
pandas.DataFrame({"estimate": fit.params, "std_error": fit.bse}).to_csv(sys.stdout)
"""

POLARS = """
import sys, polars, sklearn.linear_model
frame = polars.read_csv(sys.argv[1])
fit = sklearn.linear_model.LinearRegression().fit(frame.drop("y").to_numpy(), frame["y"].to_numpy())
print("estimate", fit.intercept_, *fit.coef_, sep="\\n")
"""


def fit(run: Run) -> Iterator[Row]:
    data, path = dense(run, 10), run.scratch / "rows.csv"
    frame = pl.DataFrame(data.columns())
    frame.write_csv(path, float_precision=6)
    command = whole(run, GRAMIAN, "fit", "y ~ .", path, "--csv")
    peers = {
        "pandas + statsmodels": whole(run, sys.executable, "-c", PANDAS, path, "c"),
        "pandas with pyarrow + statsmodels": whole(run, sys.executable, "-c", PANDAS, path, "pyarrow"),
        "Polars + scikit-learn": whole(run, sys.executable, "-c", POLARS, path),
    }
    ours, *results = run.in_turns(command, peers=peers.values())
    work, memory = f"`gramian fit`, CSV of {data} ({path.stat().st_size / 1e6:,.0f} MB)", []
    for peer, theirs in zip(peers, results, strict=True):
        target = theirs is results[0]
        yield race(work, ours, peer, theirs, 2.5 if target else None)
        peak = f"{work}: peak memory"
        memory.append(Row(peak, "MiB", ours["MiB"], peer, theirs["MiB"], 10 if target else None, "peer"))
    yield from memory

    with path.open("ab") as file:
        for _ in range(9):
            frame.write_csv(file, float_precision=6, include_header=False)
    work, large = f"`gramian fit`, CSV of {path.stat().st_size / 1e6:,.0f} MB", run.in_turns(command)[0]
    curve = whole(run, GRAMIAN, "fit", "y ~ . - x1 + ns(x1, df = 5)", path, "--covariance", "HC3", "--csv")()
    path.unlink()
    agree(large.answers, ours.answers, work)
    yield Row(work, "s", large["seconds"], "a tenth of the rows", ours["seconds"])
    yield Row(f"{work}: peak memory", "MiB", large["MiB"], "a tenth of the rows", ours["MiB"])
    yield Row(f"{work}, with `df=` and HC3", "s", curve["seconds"], "the plain fit", large["seconds"])
    yield Row(f"{work}, with `df=` and HC3: peak memory", "MiB", curve["MiB"], target=300)
    if run.profile:  # The command has no profiler, so its reader stands for it.
        go_benchmark(run, "cmd/gramian/internal/tabular", "Read")


def whole(run: Run, *command: str | Path) -> Side:
    """GNU time reports the memory, since a child of this process would inherit its peak."""

    def side() -> Result:
        report, start = run.scratch / "peak", time.perf_counter()
        printed = output("time", "--format=%M", f"--output={report}", *command)
        figures = {"seconds": time.perf_counter() - start, "MiB": int(report.read_text()) / 1024}
        return Result(figures, [float(row["estimate"]) for row in csv.DictReader(printed.splitlines())])

    return side
