"""Rolling regressions."""

import uuid
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import gramian
import numpy as np
import polars as pl
import polars_ols
from statsmodels.regression.rolling import RollingOLS

from suite.cases.live import TIME, Model
from suite.data import Data, generate
from suite.measure import Row, Run, agree, clocked, race
from suite.processes import serve

WINDOW = 250
DAYS = 2500

# Every side answers with the total of each group's coefficients over the days whose window is full.


def length(run: Run) -> Iterator[Row]:
    few = run.scaled(1000, least=WINDOW)
    short, long = (Model(run, f"m{n}", generate(run.scratch, n, 1), n, spec={"time": TIME}) for n in (few, 10 * few))
    with serve(run) as server:
        short.drive(server, "fill")
        long.drive(server, "fill")
        small, large = run.in_turns(
            lambda: short.drive(server, "history", {"window": WINDOW}),
            lambda: long.drive(server, "history", {"window": WINDOW}),
        )
    agree(large.answers, with_statsmodels(long.data, 1, long.steps), "statsmodels")
    yield Row(f"History, {long.steps:,} steps", "s", large["seconds"], f"{few:,} steps", small["seconds"], 1 / 12)


def groups(run: Run) -> Iterator[Row]:
    count = run.scaled(500)
    data = generate(run.scratch, count * DAYS, 1, count, True)
    model = Model(run, "m", data, DAYS, spec={"time": TIME, "group_by": ["g"]})
    with serve(run) as server:
        model.drive(server, "fill")
        ours = model.drive(server, "history", {"window": WINDOW}, repeats=1)
    work = f"History, {count} groups of {DAYS:,} days, a window of {WINDOW}"
    if run.alone:
        yield Row(work, "s", ours["seconds"])
        return

    # The loop treats all groups alike, so a few give its time for each.
    some = max(count // 20, 1)
    loop = clocked(with_statsmodels, data, some, DAYS)()
    agree(ours.answers[: 2 * some], loop.answers, "statsmodels")
    peer = f"a loop over statsmodels' RollingOLS, of {some} groups"
    yield Row(f"{work}: each group", "s", ours["seconds"] / count, peer, loop["seconds"] / some, 3, "peer")

    frame = pl.DataFrame(data.columns() | {"g": data.keys})
    yield race(work, ours, "polars-ols, coefficients only", clocked(with_polars_ols, frame)())
    if find_spec("polars_online"):
        yield race(work, ours, "polars-online, coefficients only", clocked(with_polars_online, frame)())
    else:
        yield Row(work, "s", ours["seconds"], "polars-online: not run, it needs Python 3.12")


def frame_to_frame(run: Run) -> Iterator[Row]:
    count, steps = run.scaled(100), 2000
    data = generate(run.scratch, count * steps, 3, count, True)
    frame = pl.DataFrame(data.columns() | {"g": data.keys, "t": np.tile(np.arange(steps), count)})
    full = np.tile(np.arange(steps) >= WINDOW - 1, count)

    def with_gramian(client: Any) -> Any:
        name = uuid.uuid4().hex
        client.fit("y ~ .", frame, name, group_by="g", time="t", step=1, window=WINDOW)
        return client.history(name, fields="estimate")

    with gramian.local() as client:
        ours, theirs = run.in_turns(clocked(with_gramian, client), peers=[clocked(rolling_frame, frame, data.names)])
    if not run.alone:
        estimates = ours.answers.astype({"g": int}).sort_values(["g", "time"])[["(Intercept)", *data.names]]
        agree(estimates[full], theirs.answers.to_numpy()[full], "polars-ols")
    work = f"Python, rolling fits, {count} groups of {steps:,} steps, from a frame to a frame"
    yield Row(work, "s", ours["seconds"], "polars-ols, coefficients only", theirs["seconds"], 0.2, "peer")


def totals(coefficients: Any, days: int) -> Any:
    return np.reshape(coefficients, (-1, days, 2))[:, WINDOW - 1 :].sum(axis=1)


def with_statsmodels(data: Data, count: int, days: int) -> Any:
    design, coefficients = data.design(), []
    for first in range(0, count * days, days):
        fit = RollingOLS(data.y[first : first + days], design[first : first + days], window=WINDOW).fit()
        coefficients.append((fit.params, fit.bse)[0])
    return totals(coefficients, days)


def rolling_frame(frame: Any, names: list[str]) -> Any:
    rolling = polars_ols.RollingKwargs(window_size=WINDOW)
    fit = polars_ols.compute_rolling_least_squares(
        "y", *names, add_intercept=True, mode="coefficients", rolling_kwargs=rolling
    )
    return frame.select(fit.over("g")).unnest("coefficients").select("const", *names)


def with_polars_ols(frame: Any) -> Any:
    return totals(rolling_frame(frame, ["x1"]).to_numpy(), DAYS)


def with_polars_online(frame: Any) -> Any:
    import polars_online

    spec = polars_online.spec.ewridge(
        "fit",
        targets=["y"],
        features=["x1"],
        group="g",
        half_life=np.inf,
        ridge=0.0,
        window_size=float(WINDOW),
        max_rows_between_solves=1,
        coef_every=0,
    )
    coefficients = polars_online.ModelBank([spec]).fit_predict(frame)["fit"].struct.field("coef")
    return totals(coefficients.list.to_array(2).to_numpy(), DAYS)
