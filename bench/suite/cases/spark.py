"""A cached DataFrame in local Spark."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import gramian.spark
import pyarrow as pa
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession

from suite.measure import Row, Run, clocked, race

BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


def fit(run: Run) -> Iterator[Row]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.local.dir": str(run.scratch),
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    rows, names = run.scaled(5_000_000), [f"x{j + 1}" for j in range(50)]
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as spark:
        # Seeds are far apart, since Spark adds each partition's number to them.
        frame = spark.range(rows).selectExpr(*(f"randn({10_000 * j}) as {name}" for j, name in enumerate(names, 1)))
        frame = frame.selectExpr(f"3 + {' + '.join(names)} + randn(0) as y", *names).cache()
        frame.count()
        vectors = VectorAssembler(inputCols=names, outputCol="features").transform(frame).select("y", "features")
        vectors.cache().count()

        def spark_ml() -> list[float]:
            model = LinearRegression(labelCol="y", solver="normal").fit(vectors)
            return [model.intercept, *model.coefficients]

        def count_rows(batches: Iterable[Any]) -> Iterator[Any]:
            yield pa.record_batch({"rows": [sum(batch.num_rows for batch in batches)]})

        def in_batches(batch_rows: int) -> list[float]:
            spark.conf.set(BATCH_ROWS, batch_rows)
            fit = gramian.spark.fit(frame, "y ~ .")
            spark.conf.unset(BATCH_ROWS)
            return list(fit.params.values())

        ours, larger, theirs, handed = run.in_turns(
            clocked(in_batches, 10_000),  # Spark's default
            clocked(in_batches, 100_000),
            peers=[clocked(spark_ml), clocked(lambda: frame.mapInArrow(count_rows, "rows long").collect())],
        )
        work = f"Spark, {rows:,} × {len(names)}"
        yield race(work, ours, "Spark ML", theirs)
        yield race(work, ours, "Arrow batches of ten times the rows", larger)
        yield Row(work, "s", ours["seconds"], "handing the rows to Python alone", handed["seconds"])
