"""Real Spark, with two executor processes."""

import datetime
import decimal
import os
import signal
import sys
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
import pytest
from pyspark.errors import StreamingQueryException
from pyspark.sql import Observation, SparkSession, functions
from support import REPOSITORY, line, run_examples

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
            "spark.locality.wait": "120s",  # however slow this machine is, a task waits for the executor of its blocks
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
    frame["shop"] = rng.integers(0, 40, 8000)
    frame["fold"] = rng.integers(0, 3, 8000)
    mean = np.exp(0.1 * frame.x + np.sin(frame.shop) / 3)
    frame["visits"] = rng.poisson(mean * rng.gamma(4, 1 / 4, 8000))
    frame["cost"] = mean * rng.gamma(2, 1 / 2, 8000)
    frame["left"] = np.where(rng.uniform(size=8000) < mean / (2 + mean), "yes", "no")
    frame.loc[::97, "x"] = np.nan
    return frame


@pytest.fixture(scope="module")
def df(spark, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for start in range(0, len(frame), 2000):
        frame[start : start + 2000].to_parquet(folder / f"{start}.parquet", coerce_timestamps="us")
    spark.conf.set("spark.sql.files.minPartitionNum", 4)
    return spark.read.parquet(str(folder))


@pytest.fixture(scope="module")
def gappy(df):
    """The same rows, in partitions of which some are empty."""
    gappy = df.repartition(5, "fold").cache()
    assert gappy.rdd.getNumPartitions() == 5
    assert 1 < gappy.selectExpr("spark_partition_id()").distinct().count() < 5
    return gappy


def assert_same(fit, expected, rel=1e-12):
    assert (fit.rows, fit.skipped_rows) == (expected.rows, expected.skipped_rows)
    assert fit.params == pytest.approx(expected.params, rel=rel, abs=0)
    assert fit.bse == pytest.approx(expected.bse, rel=rel, abs=0, nan_ok=True)


def executors(spark):
    """The process ids of those that this test's Spark has started."""
    tasks = Path(f"/proc/{spark.sparkContext._gateway.proc.pid}/task")
    children = [int(pid) for task in tasks.glob("*/children") for pid in task.read_text().split()]
    return [pid for pid in children if b"CoarseGrainedExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def block_files(pids):
    """Those that some executors hold."""
    files = []
    for pid in pids:
        variables = dict(line.split("=", 1) for line in Path(f"/proc/{pid}/environ").read_text().split("\0") if line)
        files += Path(variables["SPARK_EXECUTOR_DIRS"]).glob("blockmgr-*/*/temp_local_*")
    return sorted(set(files))


def eventually(holds):
    for _ in range(1200):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("it never came to pass")


def after_waves(monkeypatch, act):
    """Calls act with the number of the waves of tasks so far, after each."""
    send, waves = gramian.spark._passes._send_answers, []

    def send_and_act(stream, wave):
        waves.append(wave)
        act(len(waves))
        send(stream, wave)

    monkeypatch.setattr(gramian.spark._passes, "_send_answers", send_and_act)
    return waves


def noting_attempts(df, folder, fails=False):
    """The same frame, which makes a file each time that a partition is computed. The second may fail at first."""

    def note(batches):
        task = pyspark.TaskContext.get()
        (folder / f"partition-{task.partitionId()}-task-{task.taskAttemptId()}").touch()
        (folder / f"executor-{os.getppid()}").touch()  # each executor has one parent of Python workers
        yield from batches
        if fails and task.partitionId() == 1 and not (folder / "failed").exists():
            (folder / "failed").touch()
            raise OSError("a disk failed after the last row")

    undotted = df.withColumnRenamed("soil.type", "soil")
    return undotted.mapInArrow(note, undotted.schema).toDF(*df.columns)


KINDS = {
    "y ~ x + wet": {"covariance": "HC3", "marginal_effects": True},
    "y ~ x + `soil.type`": {"loss": "huber"},
    "y ~ x + wet | shop + day": {"cluster": ["shop", "fold"]},
    "y ~ x + cost": {"lasso_cv": True, "partition_by": "fold"},
    "y ~ s(x) + (1 | shop)": {},
    "left ~ ns(log(x), df=3) + wet": {"loss": "logistic", "cluster": "shop"},
    "visits ~ x + cost": {"loss": "poisson", "cluster": "shop^fold"},
    "left ~ x + wet": {"loss": "probit", "covariance": "newey_west", "time": "day", "step": "1d"},
    "left ~ x + cost + `soil.type`": {"loss": "logistic", "lasso": 0.003},
    "visits ~ x | shop": {"loss": "poisson", "covariance": "HC1"},
    "visits ~ s(x, k=5) + (1 | shop)": {"loss": "poisson"},
    "visits ~ x + wet": {"loss": "quasipoisson", "weights": "cost"},
    "visits ~ I(scale(x)^2)": {"loss": "negative_binomial"},
    "cost ~ x": {"loss": "gamma", "ridge": 30},
    "cost ~ x + wet": {"loss": "tweedie", "bounds": {"x": (0, 0.05)}},
}
OF_SEVERAL_PASSES = [formula for formula, settings in KINDS.items() if "lasso_cv" not in settings]


@pytest.mark.parametrize("formula", KINDS)
def test_each_kind_of_fit_equals_one_machines_and_is_served(client, remote, gappy, frame, formula):
    fit = gramian.spark.fit(gappy, formula, remote, "m", **KINDS[formula])
    expected = client.fit(formula, frame, **KINDS[formula])
    assert_same(fit, expected, rel=1e-7)
    rows = frame.dropna()[:50]
    assert remote.predict("m", rows).values == pytest.approx(expected.predict(rows), rel=1e-7)


def test_groups_share_their_passes(client, gappy, frame, monkeypatch):
    waves = after_waves(monkeypatch, lambda _: None)
    fit = gramian.spark.fit(gappy, "visits ~ x", loss="poisson", group_by="shop")
    expected = client.fit("visits ~ x", frame, loss="poisson", group_by="shop")
    pd.testing.assert_frame_equal(fit.to_arrow().to_pandas(), expected.to_arrow().to_pandas(), rtol=1e-7)
    assert len(waves) < 15


def test_a_driver_with_little_room_takes_the_partitions_in_turn(client, gappy, frame, monkeypatch):
    monkeypatch.setattr(gramian.spark._passes, "wave_bytes", lambda df: 1)
    waves = after_waves(monkeypatch, lambda _: None)
    assert_same(gramian.spark.fit(gappy, FORMULA, covariance="HC1"), client.fit(FORMULA, frame, covariance="HC1"))
    with_rows = gappy.selectExpr("spark_partition_id()").distinct().count()
    assert len(waves) == 5 + with_rows  # the sums, and then the scores


def test_rows_are_handed_over_once_and_then_deleted(spark, client, df, frame, tmp_path, monkeypatch):
    eventually(lambda: not block_files(executors(spark)))
    most = []
    after_waves(monkeypatch, lambda _: most.append(len(block_files(executors(spark)))))
    fit = gramian.spark.fit(noting_attempts(df, tmp_path, fails=True), "left ~ x", loss="logistic")
    assert_same(fit, client.fit("left ~ x", frame, loss="logistic"), rel=1e-9)
    assert len(list(tmp_path.glob("partition-*"))) == 4 + 1  # and the attempt that failed
    assert len(most) > 3
    assert most[-1] == 4
    eventually(lambda: not block_files(executors(spark)))


def test_where_spark_encrypts_its_files_no_blocks_are_kept(client, gappy, frame, spark, monkeypatch):
    monkeypatch.setattr(gramian.spark._passes, "encrypts_files", lambda df: True)
    cached = spark.sparkContext._jsc.getPersistentRDDs
    names = []
    after_waves(monkeypatch, lambda _: names.extend(rdd.name() for rdd in cached().values()))
    fit = gramian.spark.fit(gappy, "visits ~ x", loss="poisson", cluster="shop")
    assert_same(fit, client.fit("visits ~ x", frame, loss="poisson", cluster="shop"), rel=1e-9)
    assert names
    assert "Gramian's blocks" not in names


def test_a_task_may_run_far_from_its_blocks(spark, client, df, frame, monkeypatch):
    settings = spark.sparkContext._jsc.sc().conf()

    def scatter(waves):
        settings.set("spark.locality.wait", "0")

    after_waves(monkeypatch, scatter)
    try:
        fit = gramian.spark.fit(df, "left ~ x", loss="logistic", cluster="shop")
    finally:
        settings.set("spark.locality.wait", "120s")
    assert_same(fit, client.fit("left ~ x", frame, loss="logistic", cluster="shop"), rel=1e-9)


def test_rows_that_change_between_passes_are_never_mixed(spark, monkeypatch):
    monkeypatch.setattr(gramian.spark._passes, "encrypts_files", lambda df: True)  # so each pass computes them anew
    drawn = spark.range(99, numPartitions=1).selectExpr(
        "id as x", "double(java_method('java.lang.Math', 'random')) as y"
    )
    with pytest.raises(gramian.FailedPrecondition, match=r"other rows each time.*checkpoint"):
        gramian.spark.fit(drawn, "y ~ x", covariance="HC1")


def test_partitions_agree_on_types_and_spellings(spark, client):
    rows = spark.range(0, 90, numPartitions=3).selectExpr(
        "sin(id) as y",
        "if(id < 30, null, id % 2 = 0) as on",
        "date_add(date'2024-03-01', int(id % 9)) as day",
        "string(date_add(date'2024-01-01', int(id))) as written",
        "if(id < 60, 'Oslo', 'oslo') as city",
    )
    settings = {"time": "day", "step": "1d", "window": "5d", "covariance": "HC1"}
    formula = "y ~ on + month(written)"
    assert_same(gramian.spark.fit(rows, formula, **settings), client.fit(formula, rows.toArrow(), **settings))
    for formula in ("y ~ city", "y ~ id | city"):
        with pytest.raises(gramian.InvalidInput, match=r'"Oslo".*"oslo"|"oslo".*"Oslo"'):
            gramian.spark.fit(rows.selectExpr("*", "cos(y) as id"), formula)


def test_columns_of_every_type_read_as_they_do_in_arrow(spark, client):
    rng, start = np.random.default_rng(3), datetime.datetime(1969, 12, 29, 1, 2, 3, 456789)
    kinds = {
        "tinyint": int,
        "bigint": lambda k: 2**60 + k,
        "float": lambda k: k / 10,
        "decimal(25, 0)": lambda k: decimal.Decimal(10**22 + k),
        "decimal(9, 2)": lambda k: decimal.Decimal(k) / 100,
        "boolean": lambda k: k > 2,
        "string": lambda k: ["é", "2", " 日本"][k % 3],
        "date": lambda k: (start + datetime.timedelta(k)).date(),
        "timestamp": lambda k: (start + datetime.timedelta(k)).replace(tzinfo=datetime.UTC),
        "timestamp_ntz": lambda k: start + datetime.timedelta(k),
        "interval day to second": lambda k: datetime.timedelta(seconds=k - 2.25),
    }
    levels = rng.integers(0, 5, (300, len(kinds))).tolist()
    rows = [
        [rng.normal(), *(make(k) if k else None for make, k in zip(kinds.values(), row, strict=True))] for row in levels
    ]
    names = [f"c{j}" for j in range(len(kinds))]
    schema = ", ".join(["y double", *(f"{name} {kind}" for name, kind in zip(names, kinds, strict=True))])
    df = spark.createDataFrame(rows, schema).coalesce(2).cache()
    as_numbers = [name for name in names if name not in ("c1", "c3")]  # whose doubles are all equal
    for formula in (
        "y ~ " + " + ".join(as_numbers),
        *(f"y ~ factor({a}) + factor({b})" for a, b in zip(names[:6], names[5:], strict=True)),
    ):
        assert_same(gramian.spark.fit(df, formula), client.fit(formula, df.toArrow()), rel=1e-9)
    with pytest.raises(gramian.InvalidInput, match=r"'v' has the type array<double>.*columns of their own"):
        gramian.spark.fit(df.selectExpr("y", "array(y) as v"), "y ~ v")


def test_it_equals_one_machine_when_a_task_fails_once(client, df, frame, tmp_path):
    fit = gramian.spark.fit(noting_attempts(df, tmp_path, fails=True), FORMULA)
    assert_same(fit, client.fit(FORMULA, frame))
    assert len(list(tmp_path.glob("partition-1-*"))) == 2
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


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keep_rows": True}, "keep_rows"),
        ({"loss": "quantile"}, "the quantile"),
        ({"lasso_cv": True}, "folds that are drawn"),
        ({"cross_validate": True}, "folds that are drawn"),
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(spark, settings, cause):
    with pytest.raises(gramian.InvalidInput, match=f"Spark cannot be combined with {cause}"):
        gramian.spark.fit(spark.range(9).selectExpr("id as y", "id % 4 as x"), "y ~ x", **settings)


def test_a_fit_is_an_action_of_its_session(spark):
    seen = Observation()
    days = "unix_timestamp(to_timestamp(concat('2024-1-', id % 9 + 1, ' and more'), if(id < 0, 'yyyy', 'yyyy-MM-d')))"
    rows = spark.range(0, 90, numPartitions=2).selectExpr(f"{days} % 7 as y", "sin(id) as x").repartition(2)
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")  # which the stage before the shuffle needs
    try:
        fit = gramian.spark.fit(rows.observe(seen, functions.count("*").alias("rows")), "y ~ x", covariance="HC1")
    finally:
        spark.conf.unset("spark.sql.legacy.timeParserPolicy")
    assert fit.rows == seen.get["rows"] == 90


def test_a_file_is_read_under_the_sessions_settings(spark, tmp_path):
    (tmp_path / "rows.csv").write_text("".join(f"{i},2024-1-{i % 9 + 1} 1:00:00\n" for i in range(20)))
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")  # without which every time would be null
    try:
        rows = spark.read.csv(str(tmp_path), schema="y double, t timestamp", timestampFormat="yyyy-MM-dd HH:mm:ss")
        assert gramian.spark.fit(rows, "y ~ t").rows == 20
    finally:
        spark.conf.unset("spark.sql.legacy.timeParserPolicy")


def test_a_session_may_have_jars_of_its_own(spark, tmp_path):
    with zipfile.ZipFile(tmp_path / "own.jar", "w") as jar:
        jar.writestr("own.txt", "")
    session = spark.newSession()
    session.sql(f"add jar {tmp_path / 'own.jar'}")
    assert gramian.spark.fit(session.range(9).selectExpr("id as y", "id % 4 as x"), "y ~ x").rows == 9


def test_an_interrupted_fit_leaves_no_job_and_no_file(spark):
    def interrupt(*_):
        raise KeyboardInterrupt

    def interrupt_the_job():
        eventually(lambda: block_files(executors(spark)))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    eventually(lambda: not block_files(executors(spark)))
    endless = spark.range(10**12, numPartitions=2).where("id % 100000 = 0").selectExpr("id as y", "sin(id) as x")
    before = signal.signal(signal.SIGUSR1, interrupt)
    threading.Thread(target=interrupt_the_job).start()
    with pytest.raises(KeyboardInterrupt):
        gramian.spark.fit(endless, "y ~ x", covariance="HC1")
    signal.signal(signal.SIGUSR1, before)
    eventually(lambda: not spark.sparkContext.statusTracker().getActiveJobsIds())
    eventually(lambda: not block_files(executors(spark)))


def test_only_sums_are_added(spark, remote):
    rows = spark.range(9).selectExpr("id as y", "id % 4 as x")
    gramian.spark.fit(rows, "y ~ x", remote, "m", covariance="HC1")
    with pytest.raises(gramian.AlreadyExists, match="if_exists"):
        gramian.spark.fit(rows.selectExpr("y", "double(raise_error('it ran')) as x"), "y ~ x", remote, "m")
    with pytest.raises(gramian.InvalidInput, match=r"Spark adds only sums.*HC errors"):
        gramian.spark.fit(rows, "y ~ x", remote, "m", covariance="HC1", if_exists="add")
    assert gramian.spark.fit(rows.where("y < 0"), "y ~ x", remote, "m", if_exists="add").rows == 9
    settings = {"partition_by": "x", "lasso_cv": True}  # which one label alone could not answer
    gramian.spark.fit(rows, "y ~ x", remote, "parts", **settings)
    assert (
        gramian.spark.fit(rows.where("y = 1"), "y ~ x", remote, "parts", if_exists="replace_parts", **settings).rows
        == 8
    )
    with pytest.raises(TypeError, match="DataFrame first"):
        gramian.spark.fit("y ~ x", rows)


def test_an_epoch_brings_no_rows_to_a_model(spark, remote):
    epoch = spark.range(9).selectExpr("id as y", "id % 4 as x")
    with pytest.raises(gramian.InvalidInput, match=r"Spark adds only sums.*df="):
        gramian.spark.foreach_batch(remote, "m", "y ~ ns(x, df=2)", source="s")(epoch, 0)
    remote.fit("y ~ x", line(10), "m", keep_rows=True)
    with pytest.raises(gramian.FailedPrecondition, match="one model keeps its rows, and the other has only their sums"):
        gramian.spark.foreach_batch(remote, "m", "y ~ x", source="s")(epoch, 0)


def test_bad_rows_raise_a_typed_error(spark):
    rows = spark.range(0, 2000, numPartitions=2).selectExpr("id as y", "abs(id - 1700) as x")
    with pytest.raises(gramian.InvalidInput, match=r"^partition 1, row 700: "):
        gramian.spark.fit(rows, "y ~ log(x)")
    with pytest.raises(gramian.InvalidInput, match=r"^partition 0, row 2: .*logistic"):
        gramian.spark.fit(rows, "y ~ x", loss="logistic")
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
    scope = run_examples(REPOSITORY / "docs/spark.md", server, spark=spark)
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


# Near the end, since the executor that replaces the killed one takes a while to start.
@pytest.mark.parametrize(
    "formula",
    OF_SEVERAL_PASSES if os.environ.get("GRAMIAN_TEST_SPARK") == "faults" else ["left ~ ns(log(x), df=3) + wet"],
)
def test_a_task_may_fail_and_an_executor_be_killed(spark, client, gappy, frame, tmp_path, monkeypatch, formula):
    def kill_an_executor(waves):
        if waves == 1:
            killed = max(executors(spark), key=lambda pid: sum(file.stat().st_size for file in block_files([pid])))
            lost.extend(block_files([killed]))
            before = known()
            os.kill(killed, signal.SIGKILL)
            eventually(lambda: before - known())  # or a task would wait out spark.locality.wait for it
            for file in lost:  # as its machine would lose them; Spark does so only when the application ends
                file.unlink()

    def known():
        return {each.port() for each in spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()}

    eventually(lambda: not block_files(executors(spark)))
    lost, waves = [], after_waves(monkeypatch, kill_an_executor)
    fit = gramian.spark.fit(noting_attempts(gappy, tmp_path, fails=True), formula, **KINDS[formula])
    assert_same(fit, client.fit(formula, frame, **KINDS[formula]), rel=1e-7)
    assert len(waves) > 1
    assert (tmp_path / "failed").exists()
    assert 5 + 1 < len(list(tmp_path.glob("partition-*"))) <= 5 + 1 + len(lost)  # only those are computed again


def test_a_context_may_be_restarted(spark):
    spark.stop()
    with SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate() as again:
        assert gramian.spark.fit(again.range(9).selectExpr("id as y", "id % 4 as x"), "y ~ x").rows == 9
