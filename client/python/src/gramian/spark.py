"""Fits Spark data frames. Each executor sums its own partitions, and only the sums cross the network."""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from gramian import _fit, _model, _plan, _settings, _wire
from gramian._client import Client
from gramian._data._frames import Frame
from gramian._data._source import Source
from gramian._data._values import as_numbers
from gramian._data._zones import zone_of
from gramian._errors import Error, FailedPrecondition, InvalidInput, LimitExceeded, NotFound, relocate
from gramian._feed import Batch, Feed, fit_stream
from gramian._fit import Fit
from gramian._local import private
from gramian._model import Model
from gramian._settings import IfExists, Spec
from gramian.v1 import model_pb2
from gramian.v1 import service_pb2 as api

__all__ = ["fit", "foreach_batch"]

_NEEDS_ROWS = (
    "gramian.spark sends only sums, and this fit needs the rows, as do keep_rows, other losses, HC errors, drawn folds,"
    " marginal effects, effects or clusters other than the partition_by column, random terms beside another"
    " partition_by, s() without knots=, scale() inside another function and, in a stream, df=."
    " Give df.toArrow() to gramian.fit or to client.partial_fit"
)


def fit(
    df: DataFrame,
    formula: str,
    client: Client | None = None,
    model_id: str | None = None,
    *,
    if_exists: IfExists = "fail",
    **spec: Unpack[Spec],
) -> Fit:
    """Fits a Spark data frame. With a client and a model id, the model is stored on that client's server."""
    if (client is None) != (model_id is None):
        raise TypeError("give both client and model_id, or neither")
    _settings.enum(model_pb2.IfExists, "if_exists", if_exists)
    total = _model.unnamed(private())
    plan = _prepare(df, formula, spec)
    if client and model_id and if_exists in ("add", "replace_parts"):
        _follow_calendar(plan, spec, client, model_id)
    _sum(df, _place_knots(df, plan), total)
    if if_exists != "add" and not total.get().rows:
        raise FailedPrecondition("there is no usable row to fit", "NO_ROWS")
    # Read first, so that options which cannot be answered store nothing.
    alone = _fit.summarize(total, None, {})
    if client is None or model_id is None:
        return alone
    client.import_model(model_id, total.export(), if_exists=if_exists)
    return client.summary(model_id, **_settings.options_of(spec))


def foreach_batch(
    client: Client,
    model_id: str,
    formula: str,
    *,
    source: str | None = None,
    uid: str | None = None,
    **spec: Unpack[Spec],
) -> Callable[[DataFrame, int], None]:
    """Makes a function for `writeStream.foreachBatch` that adds each epoch to a model exactly once.

    Epochs are told apart by number and by `source`, which is by default the id in the query's checkpoint.
    After a rollback the next epoch fails, unless `uid` is the model's new one.
    """

    def add_epoch(df: DataFrame, epoch: int) -> None:
        query = source or df.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
        if not query:
            raise TypeError("outside a streaming query, foreach_batch needs a source")
        plan = _prepare(df, formula, spec)
        _follow_calendar(plan, spec, client, model_id)
        with _model.temporary(private()) as total:
            _sum(df, plan, total)
            export = total.export()
        # A position, unlike a batch id, never expires, and holds although a replay's sums round differently.
        position = (f"spark/{query}", epoch, epoch + 1)
        client.import_model(model_id, export, if_exists="add", position=position, uid=uid)

    return add_epoch


def _prepare(df: DataFrame, formula: str, spec: Spec) -> _plan.Plan:
    if _settings.weights_column(spec.get("weights")):
        raise TypeError("with Spark, weights must be the name of a column")
    if spec.get("keep_rows"):
        raise InvalidInput(_NEEDS_ROWS, "BAD_SPEC")
    inputs = Client(private()).describe(formula, df.columns, **spec).inputs
    needed = {column.name for column in inputs}
    no_rows = _select(df, [name for name in df.columns if name in needed]).limit(0).toArrow()
    columns: dict[str, Any] = {
        name: _in_session_zone(df, no_rows[name]) if name in needed else [] for name in df.columns
    }
    return _plan.for_new_model(private(), formula, spec, Frame(columns))


def _follow_calendar(plan: _plan.Plan, spec: Spec, client: Client, model_id: str) -> None:
    """Sums that join a model take its zone and its first weekday, unless the caller gave others."""
    if not plan.spec.HasField("time"):
        return
    try:
        held = client.model(model_id).spec.time
    except NotFound:
        return
    plan.spec.time.zone = spec.get("time_zone") or held.zone
    plan.spec.time.first_weekday = spec.get("first_weekday") or held.first_weekday


def _in_session_zone(df: DataFrame, column: Any) -> Any:
    """Spark shows a timestamp, and takes its month, in the session's zone, but gives it to Arrow in UTC."""
    if not zone_of(column):
        return column
    session: Any = df.sparkSession
    zones = session._jvm.java.time.ZoneId  # which also reads "GMT+9" and "PST"
    zone = zones.of(session.conf.get("spark.sql.session.timeZone"), zones.SHORT_IDS).normalized().getId()
    return column.cast(pa.timestamp(column.type.unit, zone))


def _place_knots(df: DataFrame, plan: _plan.Plan) -> _plan.Plan:
    """Writes the knots of each df= into the formula, since no executor sees all the rows."""
    request = api.DescribeFormulaRequest(spec=plan.spec)
    while quantiles := _plan.describe(private(), request).quantiles:
        for wanted in quantiles:
            wanted.values[:] = _quantiles(df, wanted)
        request.quantiles.extend(quantiles)
        request.spec.formula = _plan.describe(private(), request).formula
        request.ClearField("quantiles")
    return _plan.Plan(request.spec, plan.inputs)


def _sum(df: DataFrame, plan: _plan.Plan, total: Model) -> None:
    """Sums a data frame into a new model on the driver's private server."""
    df = _select(df, [column.name for column in plan.inputs])
    _create(total, plan, df.limit(0).toArrow())

    # Options and retention are about the whole model, and may make no sense for one partition.
    sums_only = model_pb2.ModelSpec.FromString(plan.spec.SerializeToString())
    sums_only.ClearField("options")
    sums_only.ClearField("retention")
    task = functools.partial(_sum_partition, _plan.Plan(sums_only, plan.inputs))
    # Spark returns one result for each partition, however many times its task ran.
    for row in _map(df, task, "export binary, error binary").collect():
        if row.error:
            raise pickle.loads(row.error)
        total.load(bytes(row.export), api.ImportModelRequest(if_exists=model_pb2.IF_EXISTS_ADD))


def _create(total: Model, plan: _plan.Plan, no_rows: Any) -> None:
    """Makes a model as a stream would, so that a spec which is bad or needs all the rows is refused before any sums."""
    with contextlib.closing(Feed(total.connection, total.id, plan, numbered=False)) as feed:
        feed.add(Batch(no_rows), Frame(no_rows))
        feed.flush()
    if total.get().spec.keep_rows:
        raise InvalidInput(_NEEDS_ROWS, "BAD_SPEC")


def _sum_partition(plan: _plan.Plan, batches: Iterator[Any]) -> Iterator[Any]:
    if (first := next(batches, None)) is None:
        return
    export, refusal = None, None
    with _model.temporary(private()) as model:
        try:
            # Added, since a partition may have no usable row.
            settings = api.FitStreamRequest(model_id=model.id, spec=plan.spec, if_exists=model_pb2.IF_EXISTS_ADD)
            fit_stream(model.connection, settings, _Partition(itertools.chain([first], batches)), plan)
            export = model.export()
        except (InvalidInput, LimitExceeded) as error:
            # Returned, not raised: another attempt would fail alike, and the driver can raise it with its type.
            refusal = pickle.dumps(error)
    yield pa.record_batch({"export": pa.array([export], pa.binary()), "error": pa.array([refusal], pa.binary())})


class _Partition(Source):
    """Counts rows from the start of the partition, since users do not see Spark's Arrow batches."""

    def locate(self, error: Error, message: int | None) -> None:
        if message is not None and (task := TaskContext.get()):
            relocate(error, task.partitionId(), self._places[message].rows_before, "partition")


def _quantiles(df: DataFrame, wanted: api.Quantiles) -> list[float]:
    """Spark's exact percentile interpolates as R's quantile does."""
    inputs = Client(private()).describe(f"I({wanted.expression}) ~ 1", weights=wanted.frequencies or None).inputs
    columns = _select(df, [column.name for column in inputs])
    values = _map(columns, functools.partial(_values, wanted), "x double, times long")
    if not (quantiles := values.agg(sql.percentile("x", list(wanted.probabilities), sql.col("times"))).collect()[0][0]):
        raise InvalidInput(f"df= needs rows where {wanted.expression} has a value", "BAD_TABLE")
    return list(quantiles)


def _values(wanted: api.Quantiles, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        values = _numbers(wanted.column, batch) if wanted.column else _evaluate(wanted.expression, batch)
        times = np.ceil(_numbers(wanted.frequencies, batch)) if wanted.frequencies else np.ones(len(batch))
        counts = np.isfinite(values) & np.isfinite(times) & (times > 0)
        yield pa.record_batch({"x": values[counts], "times": times[counts].astype(np.int64)})


def _numbers(column: str, batch: Any) -> _wire.Floats:
    return as_numbers(column, Frame(batch).load([column])[column])


def _evaluate(expression: str, batch: Any) -> _wire.Floats:
    """Computes an expression such as log(x) exactly as a fit will: it is the residual of a model that predicts 0."""
    data = batch.append_column("(zero)", pa.array(np.zeros(len(batch))))
    model = Client(private()).fit(f"I({expression}) ~ 0 + `(zero)`", data, on_invalid="skip")
    return model.diagnose(data).residuals


def _select(df: DataFrame, names: list[str]) -> DataFrame:
    return df.select(*(sql.col("`" + name.replace("`", "``") + "`") for name in names))


def _map(df: DataFrame, task: Callable[[Iterator[Any]], Iterator[Any]], schema: str) -> DataFrame:
    """As mapInArrow, which cannot take a column with a dot in its name."""
    names = df.columns

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        return task(batch.rename_columns(names) for batch in batches)

    return df.toDF(*(f"c{i}" for i in range(len(names)))).mapInArrow(run, schema)
