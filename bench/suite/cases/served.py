"""Large tables through the server, from Go and from Python."""

import cProfile
from collections.abc import Iterator
from functools import partial

import gramian
import numpy as np

from suite import peers
from suite.data import dense
from suite.measure import Row, Run, agree, race
from suite.processes import DRIVER, background, drive, serve


def from_go(run: Run, columns: int, target: float | None = None, bytes_target: float | None = None) -> Iterator[Row]:
    data = dense(run, columns)
    with serve(run) as server:
        ours = drive(run, "partial-fit", data, server=server.address)
    with background(DRIVER, "sink") as sink:
        moved = drive(run, "move", data, server=sink.address)
    work = f"Go client, durable PartialFit, {data}"
    yield race(
        work, ours, "scikit-learn", peers.scikit_learn(run, data), target, f"Over gRPC, {data}" if target else ""
    )
    yield Row(work, "s", ours["seconds"], "moving the bytes alone", moved["seconds"], bytes_target)


def from_python(run: Run) -> Iterator[Row]:
    data = dense(run, 100)
    theirs = peers.scikit_learn(run, data)
    gramian.LinearRegression().fit(data.x[:200], data.y[:200])  # starts the private server
    for layout, x in ("row", np.ascontiguousarray(data.x)), ("column", data.x):
        fit = partial(peers.coefficients, gramian.LinearRegression(), x, data.y)
        work = f"Python estimator, {data}"
        headline = work if layout == "row" else ""
        yield race(f"{work}, stored by {layout}", run.time(fit), "scikit-learn", theirs, 3, headline)
        if run.profile:
            profiler = cProfile.Profile()
            profiler.runcall(fit)
            profiler.dump_stats(run.profile_path(f"estimator-by-{layout}.pstats"))
    with serve(run) as server, gramian.connect(server.address) as client:
        ours = run.time(lambda: list(client.fit("y ~ .", data.columns()).params.values()))
    yield race(f"Python client, {data}", ours, "scikit-learn", theirs)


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
