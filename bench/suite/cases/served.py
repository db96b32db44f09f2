"""Large tables through the server, from Go and from Python."""

import cProfile
from collections.abc import Iterator

import gramian
import numpy as np

from suite import peers
from suite.data import dense
from suite.measure import Row, Run, agree, clocked, fastest, race
from suite.processes import DRIVER, background, drive, driven, serve


def from_go(run: Run, columns: int, target: float, bytes_target: float | None = None) -> Iterator[Row]:
    data = dense(run, columns)
    with serve(run) as server, background(DRIVER, "sink") as sink:
        ours, moved, lstsq, *layouts = run.in_turns(
            driven(run, "partial-fit", data, server=server.address),
            peers=[
                driven(run, "move", data, server=sink.address),
                clocked(peers.lstsq, data.design(), data.y),
                *peers.scikit_learn(data),
            ],
        )
    work = f"Go client, durable PartialFit, {data}"
    yield race(work, ours, "scikit-learn", fastest(layouts), target)
    yield race(work, ours, "numpy lstsq", lstsq)
    yield Row(work, "s", ours["seconds"], "moving the bytes alone", moved["seconds"], bytes_target)


def from_python(run: Run) -> Iterator[Row]:
    data = dense(run, 100)
    estimators = {
        layout: clocked(peers.coefficients, gramian.LinearRegression(), x, data.y)
        for layout, x in (("row", np.ascontiguousarray(data.x)), ("column", data.x))
    }
    with serve(run) as server, gramian.connect(server.address) as client:
        by_row, by_column, by_client, lstsq, *layouts = run.in_turns(
            *estimators.values(),
            clocked(lambda: list(client.fit("y ~ .", data.columns()).params.values())),
            peers=[clocked(peers.lstsq, data.design(), data.y), *peers.scikit_learn(data)],
        )
    work, theirs = f"Python estimator, {data}", fastest(layouts)
    yield race(f"{work}, stored by row", by_row, "scikit-learn", theirs, 3)
    yield race(f"{work}, stored by row", by_row, "numpy lstsq", lstsq)
    yield race(f"{work}, stored by column", by_column, "scikit-learn", theirs, 3)
    yield race(f"Python client, {data}", by_client, "scikit-learn", theirs)
    if run.profile:
        for layout, fit in estimators.items():
            profiler = cProfile.Profile()
            profiler.runcall(fit)
            profiler.dump_stats(run.profile_path(f"estimator-by-{layout}.pstats"))


def ten_times(run: Run) -> Iterator[Row]:
    """Sends the same rows ten times in one stream, which leaves the coefficients as they were."""
    data = dense(run, 100)
    for command, call in ("fit-stream", "FitStream"), ("partial-fit", "PartialFit"):
        results, peaks = {}, {}
        for times in 1, 10:
            with serve(run) as server:
                results[times] = drive(run, command, data, server=server.address, times=times, repeats=1)
                peaks[times] = server.peak_mib()
        work, tenth = f"{call}, {10 * len(data.y):,} × 100", "a tenth of the rows"
        agree(results[10].answers, results[1].answers, work)
        yield Row(work, "s", results[10]["seconds"], tenth, results[1]["seconds"])
        yield Row(f"{work}: the server's peak memory", "MiB", peaks[10], tenth, peaks[1])
