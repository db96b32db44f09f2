"""Fits Spark data frames. The driver's private server plans each fit, and the executors send it only totals."""

from collections.abc import Callable
from typing import Unpack

from pyspark.sql import DataFrame

from gramian import _fit, _model, _plan, _settings
from gramian._client import Client
from gramian._errors import AlreadyExists, NotFound
from gramian._fit import Fit
from gramian._local import private
from gramian._settings import IfExists, Spec
from gramian.spark._columns import without_rows
from gramian.spark._passes import fit_partitions
from gramian.v1 import model_pb2, spark_pb2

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
    total = _model.unnamed(private())
    plan = _prepare(df, formula, spec)
    if client is None or model_id is None:
        fit_partitions(df, plan, total, spark_pb2.FitPartitionsRequest())
        return _fit.summarize(total, None, {})
    joins = if_exists in ("add", "replace_parts")
    held = _held(client, model_id)  # now, since a fit may take long
    if held and if_exists == "fail":
        advice = 'choose another id, or pass if_exists="replace"'
        raise AlreadyExists(f'the model "{model_id}" exists; {advice}', "MODEL_EXISTS", {"model_id": model_id})
    if joins:
        _follow_calendar(plan, spec, held)
    fit_partitions(df, plan, total, spark_pb2.FitPartitionsRequest(joins=joins))
    if not joins:
        _fit.summarize(total, None, {})  # so that options which cannot be answered store nothing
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
        _follow_calendar(plan, spec, _held(client, model_id))
        with _model.temporary(private()) as total:
            fit_partitions(df, plan, total, spark_pb2.FitPartitionsRequest(joins=True, streams=True))
            export = total.export()
        # A position, unlike a batch id, never expires, and holds although a replay's sums round differently.
        position = (f"spark/{query}", epoch, epoch + 1)
        client.import_model(model_id, export, if_exists="add", position=position, uid=uid)

    return add_epoch


def _prepare(df: DataFrame, formula: str, spec: Spec) -> _plan.Plan:
    if not isinstance(df, DataFrame):
        raise TypeError(f"gramian.spark takes a Spark DataFrame first, and then the formula, not {type(df).__name__}")
    if not hasattr(df, "_jdf"):
        raise TypeError("gramian.spark runs on the driver, which Spark Connect does not reach; use a classic session")
    if not isinstance(spec.get("weights"), str | None):
        raise TypeError("with Spark, weights must be the name of a column")
    inputs = Client(private()).describe(formula, df.columns, **spec).inputs
    return _plan.for_new_model(private(), formula, spec, without_rows(df, inputs))


def _held(client: Client, model_id: str) -> model_pb2.ModelSpec | None:
    try:
        return client.model(model_id).spec
    except NotFound:
        return None


def _follow_calendar(plan: _plan.Plan, spec: Spec, held: model_pb2.ModelSpec | None) -> None:
    """Sums that join a model take its zone and its first weekday, unless the caller gave others."""
    if held and plan.spec.HasField("time"):
        plan.spec.time.zone = spec.get("time_zone") or held.time.zone
        plan.spec.time.first_weekday = spec.get("first_weekday") or held.time.first_weekday
