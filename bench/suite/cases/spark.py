"""A cached DataFrame in local Spark."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gramian.spark
from gramian._local import private
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import DataFrame, SparkSession

from suite.measure import Row, Run, Side, clocked, loosest, once, race
from suite.processes import Process

# Spark ML's L-BFGS stops once its objective does, which leaves it about half of a double's digits.
LOGISTIC_DIGITS = 5


@contextlib.contextmanager
def session(run: Run) -> Iterator[SparkSession]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.local.dir": str(run.scratch),
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as spark:
        yield spark


@contextlib.contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    frame.cache().count()
    yield frame
    frame.unpersist(blocking=True)


def draw(spark: SparkSession, rows: int, columns: int, logistic: bool, partitions: int | None = None) -> DataFrame:
    names = [f"x{j + 1}" for j in range(columns)]
    # Seeds are far apart, since Spark adds each partition's number to them.
    draws = (f"randn({10_000 * j}) as {name}" for j, name in enumerate(names, 1))
    linear = f"0.3 + 0.25 * ({' + '.join(names)})"
    response = f"double(rand(0) < 1 / (1 + exp(-({linear}))))" if logistic else f"{linear} + randn(0)"
    return spark.range(0, rows, numPartitions=partitions).selectExpr(*draws).selectExpr(f"{response} as y", *names)


def fit(run: Run) -> Iterator[Row]:
    with session(run) as spark:
        for logistic, rows, columns in [(False, 3_000_000, 30), (True, 3_000_000, 30), (False, 10_000, 10)]:
            with cached(draw(spark, run.scaled(rows, 10_000), columns, logistic)) as frame:
                yield from against_spark_ml(run, frame, logistic)


def against_spark_ml(run: Run, frame: DataFrame, logistic: bool) -> Iterator[Row]:
    assembler = VectorAssembler(inputCols=frame.columns[1:], outputCol="features")
    digits = LOGISTIC_DIGITS if logistic else 8

    def ours() -> list[float]:
        return list(gramian.spark.fit(frame, "y ~ .", loss="logistic" if logistic else "squared").params.values())

    def spark_ml(vectors: DataFrame | None, tolerance: float) -> list[float]:
        estimator: Any = LogisticRegression(tol=tolerance) if logistic else LinearRegression(solver="normal")
        model = estimator.setLabelCol("y").fit(assembler.transform(frame) if vectors is None else vectors)
        return [model.intercept, *model.coefficients]

    answers = ours()  # which also compiles the Java
    # Unless Spark's cache can tell them apart, it would give the cached vectors to both.
    with cached(assembler.transform(frame.where("y > -1e300")).select("y", "features")) as vectors:
        tolerances: list[float] = []

        def assembled(tolerance: float) -> Side:
            tolerances.append(tolerance)
            return clocked(spark_ml, vectors, tolerance)

        given_vectors = loosest(run, assembled, 1e-6, answers, digits)
        peers = [clocked(spark_ml, None, tolerances[-1]), given_vectors]
        mine, from_frame, from_vectors = run.in_turns(clocked(ours), peers=peers)
    work = f"Spark, {'logistic' if logistic else 'least squares'}, {frame.count():,} × {len(frame.columns) - 1}"
    yield race(work, mine, "Spark ML", from_frame, 1.5 if logistic else 2, digits)
    yield race(work, mine, "Spark ML, given cached vectors", from_vectors, digits=digits, role="shortcut")


def traffic(run: Run) -> Iterator[Row]:
    """What a logistic fit's tasks and answers come to, and what its driver holds."""
    with session(run) as spark:
        for partitions, columns in [(4, 30), (40, 30), (400, 30), (4, 300), (40, 300), (400, 300)]:
            rows = run.scaled(30_000_000, 3_000_000) // columns
            with cached(draw(spark, rows, columns, True, partitions)) as frame:
                private().close()  # so that the next one's peak is this fit's
                figures = watched_fit(frame)
            work = f"Spark, logistic, {rows:,} × {columns} in {partitions} partitions"
            yield from (Row(f"{work}: {what}", unit, figure) for (what, unit), figure in figures.items())


def watched_fit(frame: DataFrame) -> dict[tuple[str, str], float]:
    passes: Any = sys.modules["gramian.spark._passes"]
    receive, send, tasks, answers = passes._receive_waves, passes._send_answers, [], []

    def receive_and_count(stream: Any, wave: Path) -> Iterator[bool]:
        for keep in receive(stream, wave):
            tasks.append(wave.stat().st_size)
            yield keep

    def count_and_send(stream: Any, wave: Path) -> None:
        answers.append(wave.stat().st_size)
        send(stream, wave)

    with mock.patch.multiple(passes, _receive_waves=receive_and_count, _send_answers=count_and_send):
        seconds = once(lambda: gramian.spark.fit(frame, "y ~ .", loss="logistic"))["seconds"]
    shell = private()._process.pid
    server = int(Path(f"/proc/{shell}/task/{shell}/children").read_text())
    jobs = [(task + answer) / 2**20 for task, answer in zip(tasks, answers, strict=True)]
    return {
        ("time", "s"): seconds,
        ("jobs", ""): len(jobs),
        ("all traffic", "MiB"): sum(jobs),
        ("the largest job's, which the driver's JVM holds", "MiB"): max(jobs),
        ("the peak of the driver's server", "MiB"): Process(server, "").peak_mib(),
    }
