"""Views a column of any library as NumPy or Arrow, and converts its values to doubles or to the server's keys."""

import contextlib
import datetime
import functools
import numbers
from collections.abc import Callable, Sized
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gramian import _wire
from gramian._data._zones import is_utc, moment, zone_of
from gramian._errors import InvalidInput, bad_column

# A NumPy array of plain numbers or an Arrow chunked array: either is sliced without a copy.
Values = Any

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_DAY = 86_400
# A category with more is an id to absorb, and its levels would not fit in a spec.
_MOST_ORDERED_LEVELS = 10_000


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Sized) or getattr(value, "ndim", 1) == 0


def as_values(name: str, column: Any) -> Values:
    """Views a list, an array or a series as NumPy or Arrow."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _viewed(column)
    if is_scalar(column) or isinstance(column, set | dict) or getattr(column, "ndim", 1) != 1:
        raise bad_column(name, "must be a one-dimensional array or a list")
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and not np.ma.isMaskedArray(column):
        return np.asarray(getattr(column, "values", column))
    try:
        return _viewed(_as_arrow(_in_arrow_types(name, column)))
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        found = " and ".join(sorted({type(value).__name__ for value in column if value is not None}))
        problem = f"must hold values of one type (real numbers, valid text, booleans or times), but has {found}"
        raise bad_column(name, problem) from None


def as_mixed_values(name: str, column: Any) -> Values:
    """As `as_values`, but text among other values makes them all text, so that the server judges each alone."""
    holds_objects = isinstance(column, list | tuple) or str(getattr(column, "dtype", None)) == "object"
    if holds_objects and any(isinstance(value, str) for value in column):
        if pd.api.types.infer_dtype(column) == "string":
            with contextlib.suppress(InvalidInput):  # Arrow knows fewer kinds of NaN than pandas does
                return as_values(name, column)
        column = [_as_text(value) for value in column]
    return as_values(name, column)


def _as_text(value: Any) -> Any:
    if not is_scalar(value) or isinstance(value, str):
        return value
    if pd.isna(value):
        return None
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    return number_key(float(value)) if isinstance(value, numbers.Real) else str(value)


def scalar_values(name: str, value: Any, rows: int = 1) -> Values:
    """A column that repeats one value."""
    return as_values(name, np.full(rows, value) if isinstance(value, np.generic | np.ndarray) else [value] * rows)


def _in_arrow_types(name: str, column: Any) -> Any:
    """Converts the types of NumPy and pandas that Arrow lacks or misreads."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit, _ = np.datetime_data(dtype)
        if dtype.kind == "m" and unit in ("Y", "M"):
            raise bad_column(name, "holds months or years, which have no fixed length: divide it by one of them")
        finest = "ns" if unit in ("ps", "fs", "as") else "s"
        # Arrow would also ignore the 100 in m8[100ms].
        return column.astype(f"{dtype.kind}8[{unit if unit in _TICKS_PER_SECOND else finest}]")
    if isinstance(dtype, np.dtype) and dtype.kind == "T":
        return column.astype(object)
    if type(column) is np.ndarray and column.dtype.kind == "U" and column.nbytes:
        return _narrowed(column)
    if isinstance(column, list | tuple) or str(dtype) == "object":
        periods = hasattr(next((value for value in column if value is not None), None), "start_time")
        return [getattr(value, "start_time", value) for value in column] if periods else column
    array = getattr(column, "array", column)
    if str(dtype).startswith("Sparse"):
        return array.to_dense()
    if str(dtype).startswith("period"):
        return array.to_timestamp()
    if str(dtype).startswith("interval"):
        return _in_arrow_types(name, array.astype("category"))
    if str(getattr(getattr(dtype, "categories", None), "dtype", "")).startswith(("interval", "period")):
        return array.rename_categories(str)  # such as the bins of pandas.cut
    return column


def _narrowed(text: NDArray[np.str_]) -> Any:
    """Arrow reads ASCII several times faster than NumPy's four bytes to a character."""
    characters = np.ascontiguousarray(text).view(np.uint32)
    if characters.max() > 127:
        return text
    return pa.array(characters.astype(np.uint8).view(f"S{text.itemsize // 4}")).cast(pa.string())


def _as_arrow(column: Any) -> Any:
    if hasattr(column, "get_chunks"):  # Polars, whose export as a stream loses some types in older releases
        return pa.chunked_array([chunk.to_arrow() for chunk in column.get_chunks() or [column]])
    # pandas' own export would read NaN among strings as text of the wrong type.
    if hasattr(column, "__arrow_c_stream__") and not isinstance(getattr(column, "dtype", None), np.dtype):
        return pa.chunked_array(column)
    try:
        array = pa.array(column, from_pandas=True)
    except OverflowError:
        array = pa.array(column, pa.uint64(), from_pandas=True)
    # Arrow would drop the time of day from a datetime that follows a date.
    if pa.types.is_date(array.type) and any(isinstance(value, datetime.datetime) for value in column):
        raise TypeError
    return array


def _viewed(array: Any) -> Values:
    """NumPy cuts a plain run of doubles many times faster than Arrow does."""
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    if len(chunks) == 1 and pa.types.is_float64(array.type) and not array.null_count:
        return chunks[0].to_numpy()
    return pa.chunked_array(chunks, array.type)


def category_order(column: Any, values: Values, zone: str) -> list[str]:
    """The keys of a categorical's levels, in the order that its maker chose. Other columns have none."""
    if not is_categorical(values) or not values.num_chunks:
        return []
    # An Arrow dictionary or a Polars Categorical lists its levels as they happened to come.
    chosen = values.type.ordered or hasattr(getattr(column, "dtype", None), "ordered")
    if not chosen:
        return []
    levels = values.chunk(0).dictionary
    if len(levels) > _MOST_ORDERED_LEVELS:  # as after a filter, which keeps the levels that it leaves without rows
        levels = levels.take(pc.unique(values.combine_chunks().indices).drop_null().sort())
    return [key for key in keys(levels, zone).to_pylist() if key] if len(levels) <= _MOST_ORDERED_LEVELS else []


def as_numbers(name: str, values: Values) -> _wire.Floats:
    """A whole column as the doubles that a fit reads."""
    if isinstance(values, np.ndarray):
        return np.asarray(values, np.float64)
    try:
        return as_floats(values.cast(_decoded(values.type)).combine_chunks())
    except TypeError:
        raise bad_column(name, "must hold numbers or times") from None


def as_floats(array: Any) -> _wire.Floats:
    """Converts an Arrow array to doubles, times to seconds, with NaN for null."""
    kind, types = array.type, pa.types
    if types.is_date32(kind):
        return as_floats(array.view(pa.int32())) * _SECONDS_PER_DAY
    if types.is_date64(kind):
        return as_floats(array.view(pa.timestamp("ms")))
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_time(kind):
        ticks = array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
        # Nanoseconds since 1970 do not fit a double, so divide before converting.
        per_second = _TICKS_PER_SECOND[kind.unit]
        whole, rest = np.divmod(ticks.fill_null(0).to_numpy(), per_second)
        return np.asarray(np.where(nulls(array), np.nan, whole + rest / per_second))
    if types.is_decimal(kind):
        array = array.cast(pa.string())  # Arrow's direct cast does not round correctly
    elif not (types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind) or types.is_null(kind)):
        raise TypeError("it holds lists, records or other compound values")
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def nulls(array: Any) -> NDArray[np.bool_]:
    return np.asarray(array.is_null().to_numpy(zero_copy_only=False))


def is_datetime(values: Values) -> bool:
    if isinstance(values, np.ndarray):
        return False
    kind = _decoded(values.type)
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def is_wall_clock(values: Values) -> bool:
    """Dates, and datetimes without a zone, are what the clocks of the model's zone show."""
    return is_datetime(values) and not zone_of(values)


def is_categorical(values: Values) -> bool:
    return not isinstance(values, np.ndarray) and bool(pa.types.is_dictionary(values.type))


def is_text(kind: Any) -> bool:
    return str(kind) in {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def is_short_float(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) and kind.bit_width < 64)


def is_single_precision(values: Values) -> bool:
    return bool(values.dtype == np.float32 if isinstance(values, np.ndarray) else pa.types.is_float32(values.type))


def as_written(array: Any) -> Any:
    """Widens single floats by their shortest decimals, so that the level 0.1 is not 0.10000000149."""
    return array.cast(pa.float32()).cast(pa.string()).cast(pa.float64())


def keys(levels: Any, zone: str) -> Any:
    """Spells an Arrow array of a few distinct values as the server spells keys, so that 7.0 is "7"."""
    kind = levels.type
    whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
    if not (whole or is_text(kind)):
        spell: Callable[[float], str] = number_key
        if is_datetime(levels):
            spell = functools.partial(datetime_key, zone=zone, wall_clock=is_wall_clock(levels))
        floats = as_floats(as_written(levels) if is_short_float(kind) else levels)
        levels = pa.array([None if np.isnan(x) else spell(x) for x in floats.tolist()], pa.string())
    return levels.cast(pa.large_string()).fill_null("")


def number_key(x: float) -> str:
    if x.is_integer() and -(2**63) <= x < 2**63:
        return str(int(x))
    return np.format_float_positional(x, trim="-") if 1e-4 <= abs(x) < 1e21 else repr(x)


def datetime_key(seconds: float, zone: str, wall_clock: bool) -> str:
    time = moment(seconds, zone, wall_clock)
    if time.time() == datetime.time():
        return time.date().isoformat()
    text = time.replace(tzinfo=None).isoformat(" ", "microseconds").rstrip("0").rstrip(".")
    offset = time.isoformat(timespec="seconds")[len("2024-02-29T12:00:00") :].replace("+00:00", "Z")
    return text if is_utc(zone) else text + offset


def _decoded(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind
