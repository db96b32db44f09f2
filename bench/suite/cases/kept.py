"""A live logistic model, which keeps its rows."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import linear_model, optim
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from suite.cases.live import Model
from suite.data import Data, Floats, events, generate
from suite.measure import MOST_MIB, Result, Row, Run, Side, agree, clocked, fastest, loosest, medians, race
from suite.processes import serve

BATCHES, BATCH_ROWS, COLUMNS = 1000, 1000, 20
# The last batches, each of which is followed by a Predict.
ROUNDS = 9
STEADY_ROWS_A_SECOND = 100_000
# River's default comes first.
LEARNING_RATES = 0.01, 0.03, 0.1, 0.3, 1
LEVELS = 4, 5, 6

newton = partial(LogisticRegression, C=np.inf, solver="newton-cholesky")


def count(run: Run, times: int = 1) -> int:
    return times * BATCH_ROWS * run.scaled(BATCHES, least=2 * ROUNDS)


def rows(run: Run, times: int = 1) -> Data:
    return generate(run.scratch, count(run, times), COLUMNS, loss="logistic")


def ours(run: Run, data: Data, command: str, spec: dict[str, Any] | None = None, **flags: Any) -> Side:
    """Each turn has a server and a store of its own."""
    model = Model(run, "m", data, spec={"loss": "LOSS_LOGISTIC"} | (spec or {}))
    flags |= {"batch-rows": BATCH_ROWS, "repeats": ROUNDS}

    def turn() -> Result:
        with tempfile.TemporaryDirectory(dir=run.scratch) as folder:
            with serve(run, f"--store={folder}/models.db") as server:
                result = model.drive(server, command, **flags)
                peak = server.peak_mib()
            file = sum(path.stat().st_size for path in Path(folder).iterdir())
        return Result(result.figures | {"peak": peak, "file": file}, result.answers)

    return turn


def answers(fit: Any, x: Floats) -> Floats:
    """As the driver gives them: the coefficients, and the prediction of the first row."""
    return np.concatenate([fit.intercept_, fit.coef_[0], fit.predict_proba(x[:1])[:, 1]])


def true_fit(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    return answers(newton(tol=1e-12).fit(x, y, weights), x)


def add_and_predict(run: Run) -> Iterator[Row]:
    data = rows(run)
    truth = true_fit(data.x, data.y)

    def warm_started(order: Any, tolerance: float) -> Side:
        def turn() -> Result:
            learner, rounds = newton(warm_start=True, tol=tolerance), []
            for end in len(data.y) - BATCH_ROWS * np.arange(ROUNDS, -1, -1):
                x = np.array(data.x[:end], order=order)  # it is not charged for adding the rows
                start = time.perf_counter()
                found = answers(learner.fit(x, data.y[:end]), x)
                rounds.append(Result({"seconds": time.perf_counter() - start}, found))
            return medians(rounds[1:])

        return turn

    default = newton().tol
    rivals = [loosest(run, partial(warm_started, order), default, truth) for order in "CF"]
    rivals += [warm_started(order, default) for order in "CF"]
    result, *results = run.in_turns(ours(run, data, "refit"), peers=rivals)
    agree(result.answers, truth, "the true fit")
    work = f"Live logistic, {data}: adding {BATCH_ROWS:,} rows and an exact Predict"
    yield race(work, result, "scikit-learn, warm-started", fastest(results[:2]), 2)
    rough = fastest(results[2:])
    yield Row(work, "s", result["seconds"], "that, at its default tolerance", rough["seconds"], role="shortcut")


def ingest(run: Run) -> Iterator[Row]:
    data = rows(run)
    frame, response = pd.DataFrame(data.x, columns=data.names), pd.Series(data.y)
    batches = [
        (frame[i : i + BATCH_ROWS].copy(), response[i : i + BATCH_ROWS]) for i in range(0, len(frame), BATCH_ROWS)
    ]

    def river(rate: float) -> list[float]:
        learner = linear_model.LogisticRegression(optim.SGD(rate), intercept_lr=rate)
        for x, y in batches:
            learner.learn_many(x, y)
        return [learner.intercept, *(learner.weights[name] for name in data.names)]

    pipelined, waiting, theirs = run.in_turns(
        ours(run, data, "keep"), ours(run, data, "keep", waiting=True), peers=[clocked(river, LEARNING_RATES[0])]
    )
    truth = true_fit(data.x, data.y)
    work, peer = f"Live logistic, {data}: durable batches of {BATCH_ROWS:,}", "River, which stores nothing"
    for result, how, target in (pipelined, "pipelined", 1), (waiting, "each awaited", None):
        agree(result.answers, truth, "the true fit")
        yield Row(f"{work}, {how}", "s", result["seconds"], peer, theirs["seconds"], target, "peer")
    if run.alone:
        return
    distance = partial(farthest, truth[:-1], standard_errors(data, truth[:-1]))
    distances = {rate: distance(river(rate)) for rate in LEARNING_RATES}
    best = min(distances, key=distances.__getitem__)
    work = f"Live logistic, {data}: the farthest coefficient from the true fit"
    for rate, which in (LEARNING_RATES[0], "default"), (best, "best"):
        peer = f"River, at its {which} learning rate ({rate})"
        yield Row(work, "standard errors", distance(pipelined.answers[:-1]), peer, distances[rate])


def standard_errors(data: Data, coefficients: Floats) -> Floats:
    design = data.design()
    chance = expit(design @ coefficients)
    return np.asarray(np.sqrt(np.diag(np.linalg.inv((design.T * chance * (1 - chance)) @ design))), np.float64)


def farthest(truth: Floats, errors: Floats, coefficients: Any) -> float:
    return float(np.max(np.abs(coefficients - truth) / errors))


def stale_predict(run: Run) -> Iterator[Row]:
    data = rows(run)
    loads = {
        f"{STEADY_ROWS_A_SECOND:,} rows a second": (BATCH_ROWS / STEADY_ROWS_A_SECOND, 1 / 2),
        "all the rows that the server takes": (0, None),
    }
    for load, (pace, target) in loads.items():
        result = ours(run, data, "beside-ingest", options={"max_staleness": 1}, pace=f"{pace}s")()
        laps, rest = divmod(int(result["rows"]), len(data.y))
        agree(result.answers, true_fit(data.x, data.y, laps + 1.0 * (np.arange(len(data.y)) < rest)), "the true fit")
        work = f"Live logistic, {data}, adding {load}"
        yield Row(f"{work}: the rows added", "/s", result["rate"])
        work += ": one-row Predict, 1 s stale at most"
        yield Row(f"{work}, median", "s", result["median"], "the idle median", result["idle"], target)
        yield Row(f"{work}, 99th percentile", "s", result["p99"])
        yield Row(f"{work}, longest", "s", result["longest"])


def ten_times(run: Run) -> Iterator[Row]:
    few, many = rows(run), rows(run, 10)
    once, tenfold = run.in_turns(ours(run, few, "refit"), ours(run, many, "refit"))
    for result, data in (once, few), (tenfold, many):
        agree(result.answers, true_fit(data.x, data.y), "the true fit")
    work = f"Live logistic, {many}"
    refit = f"{work}: adding {BATCH_ROWS:,} rows and an exact Predict"
    yield Row(refit, "s", tenfold["seconds"], str(few), once["seconds"], 1 / 10)
    yield Row(f"{work}: the first Predict", "s", tenfold["first"], str(few), once["first"])
    yield Row(f"{work}: the server's peak memory", "MiB", tenfold["peak"], target=MOST_MIB)


def categories(run: Run) -> Iterator[Row]:
    few, many = (events(run.scratch, count(run, times), LEVELS) for times in (1, 10))
    spec = {"formula": "y ~ " + " + ".join(f"factor({name})" for name in few.names)}
    once, tenfold = run.in_turns(ours(run, few, "refit", spec), ours(run, many, "refit", spec))
    for result, data in (once, few), (tenfold, many):
        agree(result.answers, true_fit(*tabulated(data)), "the true fit")
    work, against = f"Live logistic, {len(many.y):,} events of three factors", f"{len(few.y):,} events"
    refit = f"{work}: adding {BATCH_ROWS:,} and an exact Predict"
    yield Row(refit, "s", tenfold["seconds"], against, once["seconds"], 1)
    yield Row(f"{work}: the model's bytes", "KiB", tenfold["bytes"] / 1024, against, once["bytes"] / 1024, 1)
    yield Row(f"{work}: the file, with its batch ids", "KiB", tenfold["file"] / 1024, against, once["file"] / 1024)


def tabulated(data: Data) -> tuple[Floats, Floats, Floats]:
    """The dummies, response and count of each distinct row, in the order that they first came."""
    counts = pd.DataFrame(data.columns()).groupby(["y", *data.names], sort=False).size().reset_index(name="count")
    dummies = pd.get_dummies(counts[data.names], columns=data.names, drop_first=True)
    return dummies.to_numpy(float), counts["y"].to_numpy(), counts["count"].to_numpy(float)
