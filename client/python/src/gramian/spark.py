"""Fits Spark data frames. Each executor sums its own partitions, and only the sums cross the network."""

import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Unpack

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from gramian import _plan, _settings
from gramian._client import Client, private
from gramian._errors import Error, InvalidInput, LimitExceeded, relocate
from gramian._feed import fit_stream
from gramian._fit import Fit, needs_rows
from gramian._frames import Frame, Source
from gramian._settings import IfExists, Spec
from gramian.v1 import model_pb2
from gramian.v1 import service_pb2 as api

__all__ = ["fit", "foreach_batch"]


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
    driver = private()
    total = driver._unnamed()
    _sum(df, _prepare(df, formula, spec, functools.partial(_quantiles, df)), total)
    if client is None or model_id is None:
        return driver.summary(total)
    client.import_model(model_id, driver.export_model(total), if_exists=if_exists)
    return client.summary(model_id, **_settings.options_of(spec))


def foreach_batch(
    client: Client, model_id: str, formula: str, *, source: str | None = None, **spec: Unpack[Spec]
) -> Callable[[DataFrame, int], None]:
    """Makes a function for `writeStream.foreachBatch` that adds each epoch to a model exactly once.

    Epochs are told apart by number and by `source`, which is by default the id in the query's checkpoint.
    """

    def add_epoch(df: DataFrame, epoch: int) -> None:
        query = source or df.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
        if not query:
            raise TypeError("outside a streaming query, foreach_batch needs a source")
        driver = private()
        with driver._temporary() as total:
            _sum(df, _prepare(df, formula, spec, None), total)
            export = driver.export_model(total)
        # A position, unlike a batch id, never expires, and holds although a replay's sums round differently.
        client.import_model(model_id, export, if_exists="add", position=(f"spark/{query}", epoch, epoch + 1))

    return add_epoch


def _prepare(df: DataFrame, formula: str, spec: Spec, quantiles: _plan.Quantiles | None) -> _plan.Plan:
    if needs_rows(spec):
        raise InvalidInput(
            "HC errors need a second pass over the rows, which gramian.spark does not make", "BAD_OPTIONS"
        )
    return _plan.resolve(private()._connection, _settings.spec_message(formula, spec), df.columns, quantiles)


def _sum(df: DataFrame, plan: _plan.Plan, model_id: str) -> None:
    """Sums a data frame into a new model on the driver's private server."""
    df = _select(df, [column.name for column in plan.inputs])
    no_rows = Source(df.limit(0).toArrow())
    _plan.note_datetimes(plan, no_rows.first)
    driver = private()
    # Made first, so that a bad spec is refused before the cluster does any work.
    fit_stream(driver._connection, api.FitStreamRequest(model_id=model_id, spec=plan.spec), no_rows, plan)

    # Options and retention are about the whole model, and may make no sense for one partition.
    sums_only = model_pb2.ModelSpec.FromString(plan.spec.SerializeToString())
    sums_only.ClearField("options")
    sums_only.ClearField("retention")
    task = functools.partial(_sum_partition, _plan.Plan(sums_only, plan.inputs))
    # Spark returns one result for each partition, however many times its task ran.
    for row in _map(df, task, "export binary, error binary").collect():
        if row.error:
            raise pickle.loads(row.error)
        driver.import_model(model_id, bytes(row.export), if_exists="add")


def _sum_partition(plan: _plan.Plan, batches: Iterator[Any]) -> Iterator[Any]:
    if (first := next(batches, None)) is None:
        return
    client, export, refusal = private(), None, None
    with client._temporary() as model_id:
        try:
            settings = api.FitStreamRequest(model_id=model_id, spec=plan.spec)
            fit_stream(client._connection, settings, _Partition(itertools.chain([first], batches)), plan)
            export = client.export_model(model_id)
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
    inputs = private().describe(f"I({wanted.expression}) ~ 1").inputs
    values = _map(_select(df, [column.name for column in inputs]), functools.partial(_values, wanted), "x double")
    return list(values.agg(sql.percentile("x", list(wanted.probabilities))).collect()[0][0] or ())


def _values(wanted: api.Quantiles, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        yield pa.record_batch({"x": _plan.finite_values(wanted, Frame(batch), private)})


def _select(df: DataFrame, names: list[str]) -> DataFrame:
    return df.select(*(sql.col("`" + name.replace("`", "``") + "`") for name in names))


def _map(df: DataFrame, task: Callable[[Iterator[Any]], Iterator[Any]], schema: str) -> DataFrame:
    """As mapInArrow, which cannot take a column with a dot in its name."""
    names = df.columns

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        return task(batch.rename_columns(names) for batch in batches)

    return df.toDF(*(f"c{i}" for i in range(len(names)))).mapInArrow(run, schema)
