"""Turns one column of any type into the API's numbers, integers or strings, a block of rows at a time."""

import datetime
import itertools
from collections.abc import Callable, Mapping, Sized
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from gramian import _wire
from gramian._errors import bad_column
from gramian.v1 import model_pb2, table_pb2

# A NumPy array of plain numbers or an Arrow chunked array: either is sliced without a copy.
Values = Any

_Column = table_pb2.Column
_TABLE_COLUMNS = table_pb2.Table.COLUMNS_FIELD_NUMBER
_EXACT_IN_A_DOUBLE = 2**53
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_DAY = 86_400


def as_values(name: str, column: Any) -> Values:
    """Views a list, an array or a series as NumPy or Arrow."""
    sequence = isinstance(column, Sized) and not isinstance(column, str | bytes | set | dict)
    if not sequence or getattr(column, "ndim", 1) != 1:
        raise bad_column(name, "must be a one-dimensional array or a list")
    if isinstance(column, pa.Array):
        return pa.chunked_array([column])
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        if dtype.kind in "fiub" and not np.ma.isMaskedArray(column):
            return np.asarray(column)
        if dtype.kind in "mM" and np.datetime_data(dtype)[0] not in _TICKS_PER_SECOND:
            column = column.astype(f"{dtype.kind}8[s]")
        if dtype.kind == "T":
            column = column.astype(object)
    elif str(getattr(getattr(dtype, "categories", None), "dtype", "")).startswith(("interval", "period")):
        column = getattr(column, "array", column).rename_categories(str)  # such as the bins of pandas.cut
    try:
        if hasattr(column, "get_chunks"):  # Polars, whose export as a stream loses some types in older releases
            return pa.chunked_array([chunk.to_arrow() for chunk in column.get_chunks() or [column]])
        # pandas' own export would read NaN among strings as text of the wrong type.
        if hasattr(column, "__arrow_c_stream__") and not isinstance(dtype, np.dtype):
            return pa.chunked_array(column)
        try:
            array = pa.array(column, from_pandas=True)
        except OverflowError:
            array = pa.array(column, pa.uint64(), from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        raise bad_column(name, f"must hold values of one type: {error}") from None
    # Arrow would drop the time of day from a datetime that follows a date.
    if pa.types.is_date(array.type) and any(isinstance(value, datetime.datetime) for value in column):
        raise bad_column(name, "must hold values of one type, but mixes dates with datetimes")
    return pa.chunked_array(array if isinstance(array, pa.ChunkedArray) else [array])


def as_numbers(name: str, values: Values) -> _wire.Floats:
    """A whole column as the doubles that a fit reads."""
    if isinstance(values, np.ndarray):
        return np.asarray(values, np.float64)
    try:
        return _as_floats(values.cast(_decoded(values.type)).combine_chunks())
    except TypeError as error:
        raise bad_column(name, f"must hold numbers or times, but {error}") from None


def is_datetime(values: Values) -> bool:
    if isinstance(values, np.ndarray):
        return False
    kind = _decoded(values.type)
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


class Column:
    """One input of a model, ready to be cut into messages."""

    def __init__(self, name: str, values: Values, read_as: model_pb2.InputType) -> None:
        self._name = _Column(name=name).SerializeToString()
        try:
            self._values, self._encode = _encoding(values, read_as)
        except (pa.ArrowException, TypeError) as error:
            raise bad_column(name, f"cannot be read as numbers, text or datetimes: {error}") from None
        text = self._encode is _strings and not pa.types.is_dictionary(self._values.type)
        self.bytes_per_row: int = max(8, self._values.nbytes // max(len(values), 1)) if text else 8

    def encode(self, start: int, stop: int) -> _wire.Pieces:
        """Some rows, as an entry of Table.columns."""
        fields = [self._name, *self._encode(self._values[start:stop])]
        return _wire.nested(_TABLE_COLUMNS, fields)


class Matrix:
    """Columns of floats that are evenly spaced views of one array, such as a C-ordered X.

    One NumPy call transposes each block while it is in the cache, three times as fast as a call for each column.
    """

    def __init__(self, columns: dict[str, NDArray[Any]]) -> None:
        first, second, *_ = columns.values()
        self._names = [_Column(name=name).SerializeToString() for name in columns]
        strides = (second.ctypes.data - first.ctypes.data, *first.strides)
        self._transposed = as_strided(first, (len(columns), len(first)), strides, writeable=False)
        self._headers: dict[int, _wire.Pieces] = {}
        self.bytes_per_row = 8 * len(columns)

    def encode(self, start: int, stop: int) -> _wire.Pieces:
        block = np.ascontiguousarray(self._transposed[:, start:stop], "<f8")
        if (rows := stop - start) not in self._headers:
            *numbers, data = _numbers(block[0])
            entries = (_wire.nested(_TABLE_COLUMNS, [name, *numbers, data]) for name in self._names)
            self._headers[rows] = [b"".join(entry[:-1]) for entry in entries]
        pieces = 2 * self._headers[rows]
        pieces[::2], pieces[1::2] = self._headers[rows], block.view(np.uint8)
        return pieces


def encoders(columns: dict[str, Values], types: Mapping[str, model_pb2.InputType]) -> list[Column | Matrix]:
    """Makes the encoders of equally long columns."""
    runs: list[list[str]] = []
    for name, values in columns.items():
        if runs and _extends([columns[earlier] for earlier in runs[-1][-2:]], values):
            runs[-1].append(name)
        else:
            runs.append([name])
    return [
        Matrix({name: columns[name] for name in run}) if run[1:] else Column(run[0], columns[run[0]], types[run[0]])
        for run in runs
    ]


def _extends(last_two: list[Values], values: Values) -> bool:
    views = [*last_two, values]
    if not all(isinstance(view, np.ndarray) and view.dtype.kind == "f" and view.size for view in views):
        return False
    alike = len({(id(view.base), view.dtype, view.strides) for view in views}) == 1 and values.base is not None
    return alike and len({b.ctypes.data - a.ctypes.data for a, b in itertools.pairwise(views)}) == 1


def _encoding(values: Values, read_as: model_pb2.InputType) -> tuple[Values, Callable[[Any], _wire.Pieces]]:
    as_text = read_as == model_pb2.INPUT_TYPE_TEXT
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "fb" or values.itemsize < 8:
            return values, _numbers
        values = pa.chunked_array([values.astype(values.dtype.newbyteorder("="), copy=False)])
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        if _is_text(kind.value_type) or read_as == model_pb2.INPUT_TYPE_UNSPECIFIED:
            chunks = [pa.DictionaryArray.from_arrays(c.indices, keys(c.dictionary)) for c in values.chunks]
            return pa.chunked_array(chunks, pa.dictionary(kind.index_type, pa.large_string())), _strings
        return _encoding(values.cast(kind.value_type), read_as)
    if _is_text(kind):
        return values.cast(pa.large_string()), _strings
    # An id that no int64 holds stays exact as text. As a quantity it is rounded like any other number.
    if types.is_uint64(kind) and (pc.max(values).as_py() or 0) >= 2**63:
        return (values.cast(pa.large_string()), _strings) if as_text else (values, _arrow_numbers)
    if types.is_decimal(kind) and kind.scale == 0 and as_text:
        return values.cast(pa.large_string()), _strings
    if types.is_integer(kind):
        return values, _integers
    _as_floats(pa.nulls(0, kind))  # refuses any other type before a row is sent
    return values, _arrow_numbers


def _decoded(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_text(kind: Any) -> bool:
    return str(kind) in {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def keys(levels: Any) -> Any:
    """Spells an Arrow array of a few distinct values as the server spells keys, so that 7.0 is "7"."""
    if not (_is_text(levels.type) or pa.types.is_integer(levels.type)):
        levels = pa.array(map(_number_key, _as_floats(levels).tolist()), pa.string())
    return levels.cast(pa.large_string()).fill_null("")


def _number_key(x: float) -> str:
    if x.is_integer() and -(2**63) <= x < 2**63:
        return str(int(x))
    if 1e-4 <= abs(x) < 1e21:
        return np.format_float_positional(x, trim="-")
    return "" if np.isnan(x) else repr(x)


def _as_floats(array: Any) -> _wire.Floats:
    """Converts an Arrow array to doubles, times to seconds, with NaN for null."""
    kind, types = array.type, pa.types
    if types.is_date32(kind):
        return _as_floats(array.view(pa.int32())) * _SECONDS_PER_DAY
    if types.is_date64(kind):
        return _as_floats(array.view(pa.timestamp("ms")))
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_time(kind):
        ticks = array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
        # Nanoseconds since 1970 do not fit a double, so divide before converting.
        per_second = _TICKS_PER_SECOND[kind.unit]
        whole, rest = np.divmod(ticks.fill_null(0).to_numpy(), per_second)
        return np.where(_nulls(array), np.nan, whole + rest / per_second)
    if types.is_decimal(kind):
        array = array.cast(pa.string())  # Arrow's direct cast does not round correctly
    elif not (types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind) or types.is_null(kind)):
        raise TypeError(f"its type is {kind}")
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _nulls(array: Any) -> NDArray[np.bool_]:
    return np.asarray(array.is_null().to_numpy(zero_copy_only=False))


def _contiguous(block: Any) -> Any:
    return block.chunk(0) if block.num_chunks == 1 else block.combine_chunks()


def _numbers(block: NDArray[Any]) -> _wire.Pieces:
    return _wire.packed(_Column.NUMBERS_FIELD_NUMBER, np.ascontiguousarray(block, "<f8"))


def _arrow_numbers(block: Any) -> _wire.Pieces:
    return _numbers(_as_floats(_contiguous(block)))


def _integers(block: Any) -> _wire.Pieces:
    array = _contiguous(block)
    values = array.fill_null(0).to_numpy()
    if int(values.min(initial=0)) >= -_EXACT_IN_A_DOUBLE and int(values.max(initial=0)) <= _EXACT_IN_A_DOUBLE:
        return _numbers(_as_floats(array))
    return [
        *_wire.packed(_Column.INTEGERS_FIELD_NUMBER, _wire.varints(values)),
        *_wire.packed(_Column.MISSING_FIELD_NUMBER, _wire.varints(np.flatnonzero(_nulls(array)))),
    ]


def _strings(block: Any) -> _wire.Pieces:
    """Sends the distinct values of this block alone, and a code for each row."""
    array = _contiguous(block)
    if pa.types.is_dictionary(array.type):
        coded = array.indices.dictionary_encode(null_encoding="encode")
        used = array.dictionary.take(coded.dictionary)
    else:
        coded = array.dictionary_encode(null_encoding="encode")
        used = coded.dictionary
    dictionary = _Column(strings=used.fill_null("").to_pylist()).SerializeToString()
    return [dictionary, *_wire.packed(_Column.CODES_FIELD_NUMBER, _wire.varints(coded.indices.to_numpy()))]
