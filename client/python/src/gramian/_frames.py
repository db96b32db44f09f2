"""Reads the caller's data frames, and cuts them into the tables of requests."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from google.protobuf.message import Message

from gramian import _wire
from gramian._columns import Values, as_values, encoders
from gramian._connection import Connection
from gramian._errors import Error, InvalidInput, bad_column, relocate
from gramian.v1 import model_pb2

# A pandas, Polars or Arrow frame, a dict of columns, or an iterable of those.
Data = Any

# Just under the size of the server's largest pooled buffer.
MESSAGE_BYTES = 2_000_000
# The server makes a sum for each message, so a wide table needs more rows to pay for it.
WIDE_MESSAGE_BYTES = 16_000_000


class Frame:
    """One frame. It converts, or for a lazy frame computes, only the columns that are asked for."""

    def __init__(self, data: Data) -> None:
        if isinstance(data, pa.RecordBatch):
            data = pa.Table.from_batches([data])
        self._loaded: dict[str, Values] = {}
        self.index: Any = None
        if isinstance(data, Mapping):
            self._data: Any = data
            labels = list(data)
        else:
            try:
                self._data = nw.from_native(data)
            except nw.exceptions.DuplicateError as error:
                raise InvalidInput(str(error), "BAD_TABLE") from None
            except TypeError:
                raise TypeError(f"expected a data frame or a dict of columns, not {type(data).__name__}") from None
            self.index = nw.maybe_get_index(self._data)
            labels = self._data.collect_schema().names() if self._is_lazy else self._data.columns
        self._labels = {str(label): label for label in labels}

    @property
    def names(self) -> list[str]:
        return list(self._labels)

    @property
    def _is_lazy(self) -> bool:
        return isinstance(self._data, nw.LazyFrame)

    def load(self, names: Iterable[str]) -> dict[str, Values]:
        """Returns those of the columns that exist. The server knows which of the others it can do without."""
        names = [name for name in names if name in self._labels]
        if any(name not in self._loaded for name in names):
            # A lazy frame may order its rows differently each time, so its columns are computed together.
            data = self._data.select(names).collect() if self._is_lazy else self._data
            self._loaded = {name: as_values(name, self._column(data, self._labels[name])) for name in names}
        return {name: self._loaded[name] for name in names}

    @staticmethod
    def _column(data: Any, label: Any) -> Any:
        return data[label] if isinstance(data, Mapping) else data.get_column(label).to_native()


class Piece(NamedTuple):
    """An encoded Table message, and the rows of a frame that it holds."""

    table: _wire.Pieces
    start: int
    stop: int

    @property
    def size(self) -> int:
        return sum(map(len, self.table))

    def request(self, settings: Message) -> bytes:
        """Serialises any request with this as its table."""
        field = settings.DESCRIPTOR.fields_by_name["table"].number
        return b"".join([settings.SerializeToString(), *_wire.nested(field, self.table)])


class Table:
    """The columns of one frame that a model reads."""

    def __init__(self, frame: Frame, inputs: Iterable[model_pb2.Input]) -> None:
        types = {column.name: column.type for column in inputs}
        loaded = frame.load(types)
        if not loaded and frame.names:  # as for y ~ 1, where the server still needs the number of rows
            ((name, values),) = frame.load(frame.names[:1]).items()
            loaded, types = {name: np.zeros(len(values))}, {name: model_pb2.INPUT_TYPE_NUMERIC}
        self.rows = len(next(iter(loaded.values()), ()))
        for name, values in loaded.items():
            if len(values) != self.rows:
                raise bad_column(name, f"has {len(values)} rows, but column {next(iter(loaded))!r} has {self.rows}")
        self._width = len(loaded)
        self._columns = encoders(loaded, types)
        self._row_bytes = max(8, sum(column.bytes_per_row for column in self._columns))
        self.size = self.rows * self._row_bytes

    def whole(self) -> Piece:
        return self._piece(0, self.rows)

    def pieces(self) -> Iterator[Piece]:
        """Cuts the table into messages: always at the same rows, and at least one."""
        wide = min(2 * self._width, WIDE_MESSAGE_BYTES // self._row_bytes)
        step = max(1, wide, MESSAGE_BYTES // self._row_bytes)
        for start in range(0, max(self.rows, 1), step):
            yield from self._bounded(start, min(start + step, self.rows))

    def _bounded(self, start: int, stop: int) -> Iterator[Piece]:
        piece = self._piece(start, stop)
        if piece.size <= 2 * WIDE_MESSAGE_BYTES or stop - start == 1:
            yield piece
        else:  # these rows hold much longer text than the average
            middle = (start + stop) // 2
            yield from self._bounded(start, middle)
            yield from self._bounded(middle, stop)

    def _piece(self, start: int, stop: int) -> Piece:
        return Piece([part for column in self._columns for part in column.encode(start, stop)], start, stop)


def is_single(data: Data) -> bool:
    """Tells one frame from an iterable of them."""
    if isinstance(data, Mapping | pa.RecordBatch | np.ndarray | str) or nw.dependencies.is_into_dataframe(data):
        return True
    return not (isinstance(data, Iterable) or hasattr(data, "__arrow_c_stream__")) or hasattr(data, "columns")


def frames_of(data: Data) -> Iterable[Data]:
    if is_single(data):
        return [data]
    if not hasattr(data, "__arrow_c_stream__"):
        frames: Iterable[Data] = data
        return frames
    reader = pa.RecordBatchReader.from_stream(data)
    return itertools.chain([next(reader, reader.schema.empty_table())], reader)


class Place(NamedTuple):
    """Where a message's rows lie in the caller's data."""

    frame: int
    first_row: int
    rows_before: int  # over all the frames


class Source:
    """The rows of one call: a frame, a list of frames, or a stream of them that can be read once."""

    def __init__(self, data: Data) -> None:
        self.single = is_single(data)
        frames = frames_of(data)
        self.repeatable = isinstance(frames, list | tuple)
        rest = (frame if isinstance(frame, Frame) else Frame(frame) for frame in frames)
        first = next(rest, None)
        if first is None:
            raise InvalidInput("the data holds no frames", "BAD_TABLE")
        self.first = first
        self.frames: Iterable[Frame] = [first, *rest] if self.repeatable else itertools.chain([first], rest)
        self.index = first.index if self.single else None
        self._places: list[Place] = []

    def pieces(self, inputs: Sequence[model_pb2.Input]) -> Iterator[Piece]:
        self._places, rows = [], 0
        for number, frame in enumerate(self.frames):
            try:
                table = Table(frame, inputs)
            except Error as error:  # told as the server would tell it of the next message
                error.metadata["batch"] = str(len(self._places))
                self._places.append(Place(number, 0, rows))
                raise
            for piece in table.pieces():
                self._places.append(Place(number, piece.start, rows))
                rows += piece.stop - piece.start
                yield piece

    def exchange(
        self, connection: Connection, method: str, settings: Message, inputs: Sequence[model_pb2.Input]
    ) -> list[bytes]:
        """Streams all the rows, from the start again if the connection breaks, and returns the replies."""

        def attempt() -> list[bytes]:
            headers = itertools.chain([settings], itertools.repeat(type(settings)()))
            return connection.stream(method).exchange(map(Piece.request, self.pieces(inputs), headers))

        try:
            return connection.retry(attempt, self.repeatable)
        except Error as error:
            self.locate(error, error.batch)
            raise

    def locate(self, error: Error, message: int | None) -> None:
        """Points an error about a message of the latest `pieces` at the caller's rows."""
        if message is not None and self._places:
            frame, first_row, _ = self._places[message]
            relocate(error, None if self.single else frame, first_row)
