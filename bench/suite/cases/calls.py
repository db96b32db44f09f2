"""Calls of one row."""

from collections.abc import Iterator

import numpy as np

from suite import mlserver
from suite.data import dense, generate
from suite.measure import Row, Run, agree
from suite.processes import DRIVER, background, drive, driven, serve

CALLERS = 16
WRITERS = 64


def latency(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, 1000, 10)
    with serve(run) as server:
        idle = drive(run, "latency", data, server=server.address)
        design = data.design()
        agree(idle.answers, design[0] @ np.linalg.lstsq(design, data.y)[0], "numpy lstsq")
        yield Row("One-row Predict: median", "s", idle["median"], "a health check", idle["health"], 1 / 1.5)
        for columns in 100, 1000:
            with background(DRIVER, "ingest", f"-server={server.address}", *dense(run, columns).flags):
                busy = drive(run, "latency", data, server=server.address)
            work = f"One-row Predict while {columns:,} columns are ingested: 99th percentile"
            yield Row(work, "s", busy["p99"], "the idle median", idle["median"], 1 / 20)


def rate(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, 1000, 10)
    with serve(run, http=True) as server:
        ours = drive(run, "predict-rate", data, server=server.address, callers=CALLERS)
        ours_http = drive(run, "http-rate", data, server=server.address, http=server.http, callers=CALLERS)
    work, http_work = f"One-row Predict, {CALLERS} callers", f"One-row Predict as JSON over HTTP, {CALLERS} callers"
    if run.alone:
        yield Row(work, "/s", ours["rate"])
        yield Row(http_work, "/s", ours_http["rate"])
        return
    rates, rest_rates = {}, {}
    for workers in mlserver.WORKERS:
        with mlserver.serve(run, data, workers) as (grpc, rest):
            theirs = drive(run, "mlserver-rate", data, server=grpc, callers=CALLERS)
            theirs_rest = drive(run, "mlserver-rest-rate", data, http=rest, callers=CALLERS)
        agree(ours.answers, theirs.answers, "MLServer")
        agree(ours_http.answers, theirs_rest.answers, "MLServer's REST")
        rates[f"MLServer (parallel_workers={workers})"] = theirs["rate"]
        rest_rates[f"MLServer's REST (parallel_workers={workers})"] = theirs_rest["rate"]
    peer, best = max(rates.items(), key=lambda item: item[1])
    yield Row(work, "/s", ours["rate"], peer, best, 5, "peer")
    peer, best = max(rest_rates.items(), key=lambda item: item[1])
    yield Row(http_work, "/s", ours_http["rate"], peer, best, 5, "peer")


def writers(run: Run) -> Iterator[Row]:
    data = generate(run.scratch, 1000, 5)
    with serve(run) as server:
        one, many, theirs = run.in_turns(
            *(driven(run, "writers", data, server=server.address, callers=WRITERS, models=n) for n in (1, WRITERS)),
            peers=[driven(run, "commits", data, store=run.scratch / "commits.db")],
        )
    for ours, where in (one, "one model"), (many, "a model each"):
        work = f"One-row durable batches, {WRITERS} writers, {where}"
        yield Row(work, "/s", ours["rate"], "one SQLite commit per row", theirs["rate"], 3)
