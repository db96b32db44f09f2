"""Says what a Spark frame's columns are, and casts them to the few types that Blocks.java writes."""

import collections
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import to_arrow_type

from gramian._data._frames import Frame
from gramian._errors import bad_column
from gramian.v1 import model_pb2

_TEXT = (types.StringType, types.CharType, types.VarcharType, types.BinaryType)
_AS_THEY_ARE = (
    types.BooleanType,
    types.DoubleType,
    types.LongType,
    types.TimestampType,
    types.TimestampNTZType,
    types.DayTimeIntervalType,
)


def without_rows(df: DataFrame, inputs: Sequence[model_pb2.Input]) -> Frame:
    """Has all the frame's names, and the types of the inputs."""
    needed, counts = {column.name for column in inputs}, collections.Counter(df.columns)
    columns: dict[str, Any] = dict.fromkeys(df.columns, ())
    for field in df.schema:
        if field.name in needed:
            if counts[field.name] > 1:
                raise bad_column(field.name, "appears twice, but names must be unique")
            columns[field.name] = pa.array([], _arrow_type(df, field))
    return Frame(columns)


def _arrow_type(df: DataFrame, field: types.StructField) -> Any:
    kind = field.dataType
    if isinstance(kind, types.TimestampType):
        return pa.timestamp("us", _session_zone(df))
    if isinstance(kind, _TEXT):
        return pa.string()
    if isinstance(kind, (*_AS_THEY_ARE, types.NumericType, types.DateType, types.NullType)) or _is_time_of_day(kind):
        return to_arrow_type(kind)
    advice = "select its parts as columns of their own"
    if isinstance(kind, types.YearMonthIntervalType):
        advice = "cast it to a number of months"
    if kind.typeName() == "vectorudt":
        advice = "name the columns that it was assembled from, or split it with pyspark.ml.functions.vector_to_array"
    raise bad_column(field.name, f"has the type {kind.simpleString()}, which is no number, text or datetime: {advice}")


def _is_time_of_day(kind: types.DataType) -> bool:
    return kind.simpleString().startswith("time(")  # a class that Spark 4.0 lacks


def _session_zone(df: DataFrame) -> str:
    """Spark shows a timestamp, and takes its month, in the session's zone."""
    session: Any = df.sparkSession
    zones = session._jvm.java.time.ZoneId  # which also reads "GMT+9" and "PST"
    return str(zones.of(session.conf.get("spark.sql.session.timeZone"), zones.SHORT_IDS).normalized().getId())


def for_blocks(df: DataFrame, inputs: Sequence[model_pb2.Input]) -> DataFrame:
    """Selects the inputs, in their order."""
    places = {name: place for place, name in enumerate(df.columns)}
    kinds = [field.dataType for field in df.schema]
    # By place, since Spark takes names that differ only in case for the same.
    renamed = df.toDF(*(f"c{place}" for place in range(len(kinds))))
    return renamed.selectExpr(
        *(_cast(f"c{places[c.name]}", kinds[places[c.name]], c.type == model_pb2.INPUT_TYPE_TEXT) for c in inputs)
    )


def _cast(name: str, kind: types.DataType, as_text: bool) -> str:
    """Gives the values that gramian.fit takes from the same column in Arrow."""
    if isinstance(kind, _AS_THEY_ARE):
        return name
    if isinstance(kind, _TEXT) or (as_text and isinstance(kind, types.DecimalType) and kind.scale == 0):
        return f"cast({name} as string)"
    if isinstance(kind, types.DateType):
        return f"unix_date({name}) * 86400d"
    if _is_time_of_day(kind):
        return f"cast(cast({name} as decimal(14, 9)) as double)"
    if as_text and isinstance(kind, types.FloatType):  # so that the level 0.1 is not 0.10000000149
        return f"cast(cast({name} as string) as double)"
    return f"cast({name} as double)"
