"""Cuts the caller's frames into the tables of requests, and points errors back at the caller's rows."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from google.protobuf.message import Message

from gramian import _wire
from gramian._connection import Call, Connection
from gramian._data._blocks import Block
from gramian._data._columns import Column, Matrix, encoders
from gramian._data._frames import Data, Frame, frames_of, is_single
from gramian._errors import DeadlineExceeded, Error, InvalidInput, bad_column, relocate
from gramian._ring import Lease
from gramian.v1 import model_pb2, table_pb2

# Just under the size of the server's largest pooled buffer.
MESSAGE_BYTES = 2_000_000
# A reply grows with the rows, however narrow they are.
_MOST_ROWS = 250_000
# The server makes a sum for each message, so a wide table needs more rows to pay for it.
WIDE_MESSAGE_BYTES = 16_000_000
# Up to this size, starting a stream or storing a model costs more than summing the rows.
SMALL_BYTES = 500_000
# The server answers some pieces while the next is being made.
_CALLS_AT_ONCE = 3


class Piece(NamedTuple):
    """One message's table, and the rows of a frame that it holds."""

    blocks: Sequence[Block]
    start: int
    stop: int

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    def copy(self) -> "Piece":
        """The same rows, safe from later changes to the caller's arrays."""
        return self._replace(blocks=[block.copy() for block in self.blocks])

    def request(self, settings: Message, lease: Lease | None = None) -> bytes:
        """Serialises any request with this as its table. The values go through the call's ring, if that has room."""
        if lease and (slot := lease.slot(self.size)):
            table = [block.share(slot) for block in self.blocks]
            table += _wire.nested(table_pb2.Table.RING_FIELD_NUMBER, [slot.reference(self.stop - self.start)])
        else:
            table = [part for block in self.blocks for part in block.encode()]
        field = settings.DESCRIPTOR.fields_by_name["table"].number
        return b"".join([settings.SerializeToString(), *_wire.nested(field, table)])

    def call(self, connection: Connection, method: str, settings: Message) -> bytes:
        """Makes a unary call that is safe to repeat."""

        def attempt() -> bytes:
            lease = Lease(connection.ring)
            try:
                return connection.once(method, self.request(settings, lease))
            finally:
                lease.close()

        return connection.retry(attempt)


def stream_pieces(connection: Connection, method: str, settings: Message, pieces: Iterable[Piece]) -> list[bytes]:
    """Sends the settings with the first piece, and returns every reply."""
    stream = connection.stream(method)
    headers = itertools.chain([settings], itertools.repeat(type(settings)()))
    return stream.exchange(map(Piece.request, pieces, headers, itertools.repeat(stream.lease)))


class Reading(NamedTuple):
    """The columns that a model reads, and the zone in which its datetimes are spelt as keys."""

    inputs: Sequence[model_pb2.Input]
    zone: str


class Table:
    """Equally long columns, ready to be cut into messages."""

    def __init__(self, columns: Sequence[Column | Matrix], rows: int, width: int) -> None:
        self._columns = columns
        self.rows = rows
        self._width = width
        self._row_bytes = max(8, sum(column.bytes_per_row for column in columns))
        self.size = rows * self._row_bytes

    @classmethod
    def of(cls, frame: Frame, reading: Reading) -> Self:
        """The columns of a frame that a model reads."""
        types = {column.name: column.type for column in reading.inputs}
        loaded = frame.load(types)
        if not loaded and frame.names:  # as for y ~ 1, where the server still needs the number of rows
            ((name, values),) = frame.load(frame.names[:1]).items()
            loaded, types = {name: np.zeros(len(values))}, {name: model_pb2.INPUT_TYPE_NUMERIC}
        rows = len(next(iter(loaded.values()), ()))
        for name, values in loaded.items():
            if len(values) != rows:
                raise bad_column(name, f"has {len(values)} rows, but column {next(iter(loaded))!r} has {rows}")
        return cls(encoders(loaded, types, reading.zone, frame.from_objects), rows, len(loaded))

    def whole(self) -> Piece:
        return self._piece(0, self.rows)

    def pieces(self, message_bytes: int | None) -> Iterator[Piece]:
        """Cuts the table into messages: always at the same rows, and at least one."""
        wide = min(2 * self._width, WIDE_MESSAGE_BYTES // self._row_bytes)
        usual = min((message_bytes or MESSAGE_BYTES) // self._row_bytes, _MOST_ROWS)
        step = max(1, wide, usual)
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
        return Piece([column.block(start, stop) for column in self._columns], start, stop)


class Place(NamedTuple):
    """Where a message's rows lie in the caller's data."""

    frame: int
    first_row: int
    rows_before: int  # over all the frames


class Source:
    """The rows of one call: a frame, a list of frames, or a stream of them that can be read once."""

    def __init__(self, data: Data, extra: Mapping[str, Any] | None = None, predicting: bool = False) -> None:
        """The arguments after `data` are those of each Frame."""
        self.single = is_single(data)
        frames = frames_of(data, extra)
        self.repeatable = isinstance(frames, list | tuple)
        rest = (frame if isinstance(frame, Frame) else Frame(frame, extra, predicting) for frame in frames)
        first = next(rest, None)
        if first is None:
            raise InvalidInput("the data holds no frames", "BAD_TABLE")
        self.first = first
        self.frames: Iterable[Frame] = [first, *rest] if self.repeatable else itertools.chain([first], rest)
        self._places: list[Place] = []
        self._frame_rows = 0  # of the frame that is being cut

    @property
    def index(self) -> Any:
        """The pandas index of the rows, if they have one."""
        return self.first.index if self.single else None

    def small(self, reading: Reading) -> Piece | None:
        """All the rows, if they are one small frame."""
        if not self.single or 8 * sum(map(len, self.first.load(i.name for i in reading.inputs).values())) > SMALL_BYTES:
            return None
        table = Table.of(self.first, reading)
        return table.whole() if table.size <= SMALL_BYTES else None

    def pieces(self, reading: Reading, message_bytes: int | None = None) -> Iterator[Piece]:
        self._places, rows = [], 0
        for number, frame in enumerate(self.frames):
            try:
                table = Table.of(frame, reading)
            except Error as error:  # told as the server would tell it of the next message
                error.metadata["batch"] = str(len(self._places))
                self._places.append(Place(number, 0, rows))
                raise
            self._frame_rows = table.rows
            for piece in table.pieces(message_bytes):
                self._places.append(Place(number, piece.start, rows))
                rows += piece.stop - piece.start
                yield piece

    def exchange(self, connection: Connection, method: str, settings: Message, reading: Reading) -> list[bytes]:
        """Streams all the rows, from the start again if the connection breaks, and returns the replies."""

        def attempt() -> list[bytes]:
            return stream_pieces(connection, method, settings, self.pieces(reading, connection.message_bytes))

        try:
            return connection.retry(attempt, self.repeatable)
        except Error as error:
            self.locate(error, error.batch)
            raise

    def ask(self, connection: Connection, method: str, settings: Message, reading: Reading) -> list[bytes]:
        """Makes a unary call for each piece, several at a time, and returns the replies in order."""
        replies: list[bytes] = []
        begun: collections.deque[tuple[Piece, Call]] = collections.deque()

        def finish(allowed: int) -> None:
            while len(begun) > allowed:
                piece, call = begun.popleft()
                try:
                    replies.append(call.reply())
                except Error as error:
                    if isinstance(error, DeadlineExceeded) or not connection.is_transient(error):
                        raise
                    replies.append(piece.call(connection, method, settings))

        try:
            for piece in self.pieces(reading, connection.message_bytes):
                last = piece.stop == self._frame_rows
                if last and not begun:  # which spares a small call the handover between threads
                    replies.append(piece.call(connection, method, settings))
                    continue
                begun.append((piece, connection.begin(method, functools.partial(piece.request, settings))))
                finish(0 if last else _CALLS_AT_ONCE - 1)  # the caller may put its next frame in the same arrays
        except Error as error:
            self.locate(error, None if error.column is None else len(replies))
            raise
        finally:
            for _, call in begun:
                call.cancel()
        return replies

    def locate(self, error: Error, message: int | None) -> None:
        """Points an error about a message of the latest `pieces` at the caller's rows."""
        if message is not None and self._places:
            frame, first_row, _ = self._places[message]
            relocate(error, None if self.single else frame, first_row)
