"""Some rows of a table's columns, and their two ways to the server: in the message, or through a ring."""

import functools
import itertools
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gramian import _ring, _wire
from gramian.v1 import table_pb2

_Column = table_pb2.Column
_TABLE_COLUMNS = table_pb2.Table.COLUMNS_FIELD_NUMBER


class Numbers(NamedTuple):
    """Columns of numbers. A heading is a Column message without its values."""

    headings: tuple[bytes, ...]
    values: NDArray[Any]  # a column for each heading

    @property
    def size(self) -> int:
        return 8 * self.values.size

    def copy(self) -> Self:
        return self._replace(values=self.values.copy("K"))

    def encode(self) -> _wire.Pieces:
        """One NumPy call transposes a block while it is in the cache, three times as fast as one for each column."""
        block = np.ascontiguousarray(self.values.T, "<f8")
        headers = _number_headers(self.headings, len(self.values))
        pieces = 2 * headers
        pieces[::2] = headers
        pieces[1::2] = block.view(np.uint8)
        return pieces

    def share(self, slot: _ring.Slot) -> bytes:
        slot.put(_ring.NUMBERS, self.values)
        return _entries(self.headings)


class Codes(NamedTuple):
    """A column of text, whose heading has the dictionary."""

    heading: bytes
    codes: NDArray[Any]

    @property
    def size(self) -> int:
        return len(self.heading) + 4 * (len(self.codes) + 1)  # a ring pads them to whole words

    def copy(self) -> Self:
        return self._replace(codes=self.codes.copy())

    def encode(self) -> _wire.Pieces:
        codes = _wire.packed(_Column.CODES_FIELD_NUMBER, _wire.varints(self.codes))
        return _wire.nested(_TABLE_COLUMNS, [self.heading, *codes])

    def share(self, slot: _ring.Slot) -> bytes:
        slot.put(_ring.CODES, self.codes[:, None])
        return _entry(self.heading)


class Encoded(NamedTuple):
    """A Column message, whole."""

    message: bytes

    @property
    def size(self) -> int:
        return len(self.message)

    def copy(self) -> Self:
        return self

    def encode(self) -> _wire.Pieces:
        return _wire.nested(_TABLE_COLUMNS, [self.message])

    def share(self, slot: _ring.Slot) -> bytes:
        slot.skip()
        return _entry(self.message)


class Nonzeros(NamedTuple):
    """The columns of a sparse matrix, as entries of Table.columns."""

    entries: bytes
    columns: int

    @classmethod
    def of(cls, headings: tuple[bytes, ...], matrix: Any) -> Self:
        """Takes a SciPy CSC matrix without duplicates."""
        length = _Column(sparse_length=matrix.shape[0]).SerializeToString()
        rows, numbers = matrix.indices.astype("<u4"), np.ascontiguousarray(matrix.data, "<f8")
        pieces = []
        for heading, (start, stop) in zip(headings, itertools.pairwise(matrix.indptr.tolist()), strict=True):
            listed = _wire.packed(_Column.SPARSE_ROWS_FIELD_NUMBER, rows[start:stop])
            listed += _wire.packed(_Column.SPARSE_NUMBERS_FIELD_NUMBER, numbers[start:stop])
            pieces += _wire.nested(_TABLE_COLUMNS, [heading, length, *listed])
        return cls(b"".join(pieces), len(headings))

    @property
    def size(self) -> int:
        return len(self.entries)

    def copy(self) -> Self:
        return self

    def encode(self) -> _wire.Pieces:
        return [self.entries]

    def share(self, slot: _ring.Slot) -> bytes:
        for _ in range(self.columns):
            slot.skip()
        return self.entries


Block = Numbers | Codes | Encoded | Nonzeros


def _entry(column: bytes) -> bytes:
    return b"".join(_wire.nested(_TABLE_COLUMNS, [column]))


@functools.lru_cache(maxsize=4096)
def _entries(headings: tuple[bytes, ...]) -> bytes:
    return b"".join(map(_entry, headings))


@functools.lru_cache(maxsize=4096)
def _number_headers(headings: tuple[bytes, ...], rows: int) -> _wire.Pieces:
    """All that precedes each column's numbers."""
    numbers = _wire.packed(_Column.NUMBERS_FIELD_NUMBER, np.empty(rows))
    return [b"".join(_wire.nested(_TABLE_COLUMNS, [heading, *numbers])[: 3 if rows else 2]) for heading in headings]
