"""Encodes columns as the API's numbers, integers, booleans or strings, a block of rows at a time."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from gramian import _wire
from gramian._data._blocks import Block, Codes, Encoded, Nonzeros, Numbers
from gramian._data._values import (
    Values,
    as_floats,
    as_written,
    is_datetime,
    is_short_float,
    is_text,
    is_wall_clock,
    keys,
    nulls,
)
from gramian._errors import bad_column
from gramian.v1 import model_pb2, table_pb2

_Column = table_pb2.Column
_EXACT_IN_A_DOUBLE = 2**53
# Up to this length, copying a column costs less than an encoder of its own.
_SHORT_ROWS = 8192
# Sending a string costs as much as looking through so many rows for it.
_ROWS_FOR_A_STRING = 16


class Column:
    """One input of a model, ready to be cut into messages."""

    def __init__(self, name: str, values: Values, read_as: model_pb2.InputType, zone: str, from_objects: bool) -> None:
        try:
            self._values, self._encode = _encoding(values, read_as, zone)
        except (pa.ArrowException, TypeError) as error:
            raise bad_column(name, f"cannot be read as numbers, text or datetimes: {error}") from None
        holds = model_pb2.INPUT_TYPE_DATETIME if is_datetime(self._values) else model_pb2.INPUT_TYPE_NUMERIC
        mark = None if self._encode in (_strings, _booleans) else holds
        text = self._encode is _strings and not pa.types.is_dictionary(self._values.type)
        self._heading = _heading(name, mark, is_wall_clock(self._values), text and from_objects)
        self.bytes_per_row: int = max(8, self._values.nbytes // max(len(values), 1)) if text else 8

    def block(self, start: int, stop: int) -> Block:
        return self._encode(self._heading, self._values[start:stop])


class Matrix:
    """The columns of a two-dimensional array of numbers."""

    def __init__(self, names: tuple[str, ...], rows: NDArray[Any]) -> None:
        self._headings = _matrix_headings(names)
        self._rows = rows
        self.bytes_per_row = 8 * len(names)

    def block(self, start: int, stop: int) -> Block:
        return Numbers(self._headings, self._rows[start:stop])


class SparseMatrix(Matrix):
    """The columns of a SciPy CSR matrix, which travel without their zeros."""

    def __init__(self, names: tuple[str, ...], rows: Any) -> None:
        super().__init__(names, rows)
        self.bytes_per_row = math.ceil(12 * rows.nnz / max(rows.shape[0], 1))

    def block(self, start: int, stop: int) -> Block:
        rows: Any = self._rows[start:stop]
        by_column = rows.tocsc()
        by_column.sum_duplicates()
        return Nonzeros.of(self._headings, by_column)


@functools.lru_cache(maxsize=32)
def _matrix_headings(names: tuple[str, ...]) -> tuple[bytes, ...]:
    return tuple(_heading(name, model_pb2.INPUT_TYPE_NUMERIC) for name in names)


@functools.lru_cache(maxsize=4096)
def _heading(
    name: str, holds: model_pb2.InputType | None, wall_clock: bool = False, from_objects: bool = False
) -> bytes:
    return _Column(name=name, type=holds, wall_clock=wall_clock, from_objects=from_objects).SerializeToString()


def encoders(
    columns: dict[str, Values], types: Mapping[str, model_pb2.InputType], zone: str, from_objects: bool
) -> list[Column | Matrix]:
    """Makes the encoders of equally long columns, in their order, which "." follows.

    Neighbours share one if they are short numbers, or evenly spaced views of a matrix.
    """
    runs: list[dict[str, Values] | Column] = []
    for name, values in columns.items():
        as_text = types[name] == model_pb2.INPUT_TYPE_TEXT
        short = isinstance(values, np.ndarray) and len(values) <= _SHORT_ROWS and _fits_doubles(values, as_text)
        if not short and (as_text or len(values) <= _SHORT_ROWS or not _is_in_matrix(values)):
            runs.append(Column(name, values, types[name], zone, from_objects))
        elif runs and isinstance(last := runs[-1], dict) and (short or _extends(list(last.values())[-2:], values)):
            last[name] = values
        else:
            runs.append({name: values})
    return [_matrix(run) if isinstance(run, dict) else run for run in runs]


def _matrix(run: dict[str, Values]) -> Matrix:
    first, *others = run.values()
    if len(first) <= _SHORT_ROWS:
        return Matrix(tuple(run), np.array([first, *others], np.float64).T)
    spacing = others[0].ctypes.data - first.ctypes.data if others else 0
    return Matrix(tuple(run), as_strided(first, (len(first), len(run)), (*first.strides, spacing), writeable=False))


def _is_in_matrix(values: Values) -> bool:
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "f"):
        return False
    return not values.flags.contiguous or getattr(values.base, "ndim", 1) == 2


def _extends(last_two: list[Values], values: Values) -> bool:
    last = last_two[-1]
    if values.base is not last.base or (values.dtype, values.strides) != (last.dtype, last.strides):
        return False
    return len(last_two) == 1 or bool(values.ctypes.data + last_two[0].ctypes.data == 2 * last.ctypes.data)


def _encoding(values: Values, read_as: model_pb2.InputType, zone: str) -> tuple[Values, Callable[[bytes, Any], Block]]:
    as_text = read_as == model_pb2.INPUT_TYPE_TEXT
    if isinstance(values, np.ndarray):
        if _fits_doubles(values, as_text):
            return values, _numbers
        values = pa.chunked_array([values.astype(values.dtype.newbyteorder("="), copy=False)])
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        undecided = read_as == model_pb2.INPUT_TYPE_UNSPECIFIED and not types.is_boolean(kind.value_type)
        if undecided or is_text(kind.value_type):
            chunks = [pa.DictionaryArray.from_arrays(c.indices, keys(c.dictionary, zone)) for c in values.chunks]
            return pa.chunked_array(chunks, pa.dictionary(kind.index_type, pa.large_string())), _strings
        return _encoding(values.cast(kind.value_type), read_as, zone)
    if is_text(kind):
        return values.cast(pa.large_string()), _strings
    if types.is_boolean(kind):
        return values, _booleans
    if is_short_float(kind) and as_text:
        return as_written(values), _arrow_numbers
    # An id that no int64 holds stays exact as text. As a quantity it is rounded like any other number.
    if types.is_uint64(kind) and (pc.max(values).as_py() or 0) >= 2**63:
        return (values.cast(pa.large_string()), _strings) if as_text else (values, _arrow_numbers)
    if types.is_decimal(kind) and kind.scale == 0 and as_text:
        return values.cast(pa.large_string()), _strings
    if types.is_integer(kind):
        return values, _integers
    as_floats(pa.nulls(0, kind))  # refuses any other type before a row is sent
    return values, _arrow_numbers


def _fits_doubles(values: NDArray[Any], as_text: bool) -> bool:
    if values.dtype.kind == "f":
        return values.itemsize >= 8 or not as_text
    if values.dtype.kind == "b":
        return False
    return int(values.min(initial=0)) >= -_EXACT_IN_A_DOUBLE and int(values.max(initial=0)) <= _EXACT_IN_A_DOUBLE


def _contiguous(block: Any) -> Any:
    return block.chunk(0) if block.num_chunks == 1 else block.combine_chunks()


def _numbers(heading: bytes, block: NDArray[Any]) -> Block:
    return Numbers((heading,), block[:, None])


def _arrow_numbers(heading: bytes, block: Any) -> Block:
    return _numbers(heading, as_floats(_contiguous(block)))


def _integers(heading: bytes, block: Any) -> Block:
    array = _contiguous(block)
    values = array.fill_null(0).to_numpy()
    if _fits_doubles(values, as_text=False):
        return _numbers(heading, as_floats(array) if array.null_count else values)
    return _with_missing(heading, _wire.packed(_Column.INTEGERS_FIELD_NUMBER, _wire.varints(values)), array)


def _booleans(heading: bytes, block: Any) -> Block:
    array = _contiguous(block)
    values = array.fill_null(False).to_numpy(zero_copy_only=False)
    return _with_missing(heading, _wire.packed(_Column.BOOLEANS_FIELD_NUMBER, values.view(np.uint8)), array)


def _with_missing(heading: bytes, values: _wire.Pieces, array: Any) -> Block:
    missing = _wire.packed(_Column.MISSING_FIELD_NUMBER, _wire.varints(np.flatnonzero(nulls(array))))
    return Encoded(b"".join([heading, *values, *missing]))


def _strings(heading: bytes, block: Any) -> Block:
    """Sends a dictionary and a code for each row. Of many categories, it sends only those in this block."""
    array = _contiguous(block)
    if not pa.types.is_dictionary(array.type):
        coded = array.dictionary_encode(null_encoding="encode")
        levels, codes = coded.dictionary, coded.indices
    elif len(array.dictionary) * _ROWS_FOR_A_STRING > len(array):
        coded = array.indices.dictionary_encode(null_encoding="encode")
        levels, codes = array.dictionary.take(coded.dictionary), coded.indices
    elif array.null_count:
        levels = pa.concat_arrays([array.dictionary, pa.nulls(1, array.dictionary.type)])
        codes = array.indices.cast(pa.int32()).fill_null(len(array.dictionary))
    else:
        levels, codes = array.dictionary, array.indices
    dictionary = _Column(strings=levels.fill_null("").to_pylist()).SerializeToString()
    return Codes(heading + dictionary, codes.to_numpy())
