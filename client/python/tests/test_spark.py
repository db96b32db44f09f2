"""Real Spark, with two executor processes."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
import pytest
from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession
from support import PYTHON_PAGE, line, run_examples

import gramian
import gramian.spark

FORMULA = "y ~ poly(x, 2) + `soil.type` + log(x):wet"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    # The workers write under SPARK_HOME, so they get one of their own.
    installed = Path(pyspark.__file__).parent
    for name in ("bin", "jars", "python"):
        (scratch / name).symlink_to(installed / name)
    with pytest.MonkeyPatch.context() as environment:
        environment.chdir(scratch)  # where Java resolves relative paths
        environment.setenv("SPARK_HOME", str(scratch))
        environment.setenv("SPARK_SCALA_VERSION", "2.13")
        environment.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        environment.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        environment.setenv("PYSPARK_PYTHON", sys.executable)
        quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.master.rest.enabled": False,
            "spark.driver.extraJavaOptions": quick_start,
            "spark.executor.extraJavaOptions": quick_start,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.cores.max": 2,
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.execution.arrow.maxRecordsPerBatch": 500,
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        }
        with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(line(8000))
    frame["soil.type"] = np.sort(rng.choice(["clay", "loam", "sand"], 8000))  # no partition has every level
    frame["wet"] = rng.uniform(size=8000) < 0.3
    frame["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(np.arange(8000) // 800, "D")
    frame.loc[::97, "x"] = np.nan
    return frame


@pytest.fixture(scope="module")
def df(spark, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for start in range(0, len(frame), 2000):
        frame[start : start + 2000].to_parquet(folder / f"{start}.parquet", coerce_timestamps="us")
    spark.conf.set("spark.sql.files.minPartitionNum", 4)
    return spark.read.parquet(str(folder))


def assert_same(fit, expected):
    assert (fit.rows, fit.skipped_rows) == (expected.rows, expected.skipped_rows)
    assert fit.params == pytest.approx(expected.params, rel=1e-12, abs=0)
    assert fit.bse == pytest.approx(expected.bse, rel=1e-12, abs=0)


def test_it_equals_one_machine_when_a_task_fails_once(client, df, frame, tmp_path):
    def fail_once(batches):
        task = pyspark.TaskContext.get()
        (tmp_path / f"attempt-{task.partitionId()}-{task.attemptNumber()}").touch()
        (tmp_path / f"executor-{os.getppid()}").touch()  # each executor has one parent of Python workers
        yield from batches
        if (task.partitionId(), task.attemptNumber()) == (1, 0):
            raise OSError("a disk failed after the last row")

    undotted = df.withColumnRenamed("soil.type", "soil")
    fit = gramian.spark.fit(undotted.mapInArrow(fail_once, undotted.schema).toDF(*df.columns), FORMULA)
    assert_same(fit, client.fit(FORMULA, frame))
    assert (tmp_path / "attempt-1-1").exists()
    assert len(list(tmp_path.glob("executor-*"))) == 2
    assert len(fit.predict(frame.dropna())) == fit.rows


def test_splines_windows_and_a_served_model(client, remote, df, frame):
    formula, spec = "y ~ ns(log(x), df=3)", {"time": "day", "step": 86_400, "window": 3 * 86_400}
    assert_same(gramian.spark.fit(df, formula, remote, "served", **spec), client.fit(formula, frame, **spec))
    assert remote.model("served").spec.time.epoch_seconds


def test_frequencies_count_in_knots_and_constants(client, df, frame):
    counted = df.withColumn("n", ((df.x > 5).cast("int") * 3 + df.wet.cast("int")))
    repeated = frame.loc[frame.index.repeat((frame.x > 5) * 3 + frame.wet)].dropna()
    formula = "scale(y) ~ ns(x, df=3)"
    fit = gramian.spark.fit(counted, formula, weights="n", frequency_weights=True)
    assert fit.params == pytest.approx(client.fit(formula, repeated).params, rel=1e-10, abs=0)
    assert fit.scalings == {"scale(y)": pytest.approx((repeated.y.mean(), repeated.y.std()), rel=1e-13)}


def test_random_terms_and_smooths_with_knots_come_from_sums(client, df, frame):
    formula = "y ~ s(x, knots=c(1, 3, 5, 8, 10)) + (x | day) + (1 | `soil.type`)"
    fit, expected = gramian.spark.fit(df, formula), client.fit(formula, frame)
    assert fit.reml_criterion == pytest.approx(expected.reml_criterion, rel=1e-10)
    pd.testing.assert_frame_equal(fit.effects("day"), expected.effects("day"), atol=1e-5)
    with pytest.raises(gramian.InvalidInput, match=r"sends only sums.*s\(\) without knots="):
        gramian.spark.fit(df, "y ~ s(x) + ns(log(x), df=2)")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keep_rows": True}, "keep_rows"),
        ({"loss": "huber"}, "other losses"),
        ({"lasso_cv": True}, "drawn folds"),
        ({"cross_validate": True}, "drawn folds"),
        ({"covariance": "HC1"}, "HC errors"),
        ({"cluster": "x"}, "clusters"),
        ({"marginal_effects": True}, "marginal effects"),
    ],
)
def test_what_needs_the_rows_is_refused(spark, settings, cause):
    with pytest.raises(gramian.InvalidInput, match=f"gramian.spark sends only sums.*{cause}"):
        gramian.spark.fit(spark.range(9).selectExpr("id as y", "id % 4 as x"), "y ~ x", **settings)


def test_an_epoch_brings_no_rows_to_a_model(spark, remote):
    epoch = spark.range(9).selectExpr("id as y", "id % 4 as x")
    with pytest.raises(gramian.InvalidInput, match="in a stream, df="):
        gramian.spark.foreach_batch(remote, "m", "y ~ ns(x, df=2)", source="s")(epoch, 0)
    remote.fit("y ~ x", line(10), "m", keep_rows=True)
    with pytest.raises(gramian.FailedPrecondition, match="one model keeps its rows, and the other has only their sums"):
        gramian.spark.foreach_batch(remote, "m", "y ~ x", source="s")(epoch, 0)


def test_bad_rows_raise_a_typed_error(spark):
    rows = spark.range(0, 2000, numPartitions=2).selectExpr("id as y", "abs(id - 1700) as x")
    with pytest.raises(gramian.InvalidInput, match=r"^partition 1, row 700: "):
        gramian.spark.fit(rows, "y ~ log(x)")
    with pytest.raises(gramian.InvalidInput, match="inside another function"):
        gramian.spark.fit(rows, "y ~ I(center(x)^2)")
    with pytest.raises(gramian.FailedPrecondition, match="no usable row"):
        gramian.spark.fit(rows.where("y < 0"), "y ~ x")


def test_an_epoch_follows_the_calendar_of_its_model(spark, remote):
    rows = pd.DataFrame({"t": pd.to_datetime(["2024-03-01"], utc=True), "y": [1.0]})
    remote.fit("y ~ 1", rows, "weekly", time="t", step="1w", first_weekday=4, time_zone="Asia/Tokyo")
    add_epoch = gramian.spark.foreach_batch(remote, "weekly", "y ~ 1", source="s", time="t", step="1w")
    add_epoch(spark.sql("select timestamp'2024-03-02' as t, 3.0d as y"), 0)
    assert remote.summary("weekly").rows == 2


def test_a_replayed_epoch_counts_once_however_it_is_partitioned(spark, client, remote, df, frame, tmp_path):
    add_epoch = gramian.spark.foreach_batch(remote, "streamed", FORMULA)
    epochs = []

    def crash_once_after_adding(rows, epoch):
        epochs.append(epoch)
        add_epoch(rows.repartition(len(epochs)), epoch)
        if epochs == [0, 1]:
            raise OSError("the driver failed before Spark noted the epoch")

    def run():
        folder = df.inputFiles()[0].rpartition("/")[0]
        rows = spark.readStream.schema(df.schema).option("maxFilesPerTrigger", 2).parquet(folder)
        query = rows.writeStream.foreachBatch(crash_once_after_adding).option("checkpointLocation", str(tmp_path / "c"))
        query.trigger(availableNow=True).start().awaitTermination()

    with pytest.raises(StreamingQueryException, match="the driver failed"):
        run()
    run()
    assert epochs == [0, 1, 1]
    assert_same(remote.summary("streamed"), client.fit(FORMULA, frame))


def test_the_manuals_examples(spark, server):
    scope = run_examples(PYTHON_PAGE, server, lambda code: "spark" in code, spark=spark)
    assert scope["client"].model("readings").rows > 0


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "GMT+9"])
def test_months_are_those_of_the_sessions_zone(spark, zone):
    rows = "(timestamp'2024-01-31 23:30', 1), (timestamp'2024-02-01 00:30', 5), (timestamp'2024-02-01 10:00', 7)"
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        fit = gramian.spark.fit(spark.sql(f"select * from values {rows} as rows(t, y)"), "y ~ 0 + factor(month(t))")
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert list(fit.params.values()) == pytest.approx([1, 6])
