"""Writes rows: all at once, or as a pipeline of batches, each kept until acknowledged and resent after a break."""

import collections
import functools
import uuid
from dataclasses import dataclass

from gramian._connection import Connection, Stream
from gramian._data._frames import Data, Frame
from gramian._data._source import SMALL_BYTES, Piece, Source, Table
from gramian._errors import Error, relocate
from gramian._plan import Plan
from gramian._settings import position_message, text
from gramian.v1 import model_pb2, service_pb2

# What may be unacknowledged at once. The server commits waiting batches together.
_WINDOW_BATCHES = 256
_WINDOW_BYTES = 32 << 20
# A larger frame goes as a stream of its own, so that it too counts wholly or not at all.
_ONE_MESSAGE_BYTES = 16 << 20

FitReply = service_pb2.FitResponse | service_pb2.FitStreamResponse


@dataclass(frozen=True)
class Batch:
    """A frame with an id or a position, either of which lets a restarted program send it again safely."""

    data: Data
    id: str | None = None
    position: tuple[str, int, int] | None = None


@dataclass
class Receipt:
    """What `partial_fit` sent, all of it now durable."""

    batches: int = 0
    #: The batches that had been counted before, by an earlier call or just before a connection broke.
    duplicates: int = 0
    rows: int = 0
    skipped_rows: int = 0
    version: int = 0
    uid: str = ""
    #: The rows that retention deleted, or that came too old to keep.
    expired_rows: int = 0


def fit_stream(
    connection: Connection, settings: service_pb2.FitStreamRequest, source: Source, plan: Plan
) -> service_pb2.FitStreamResponse:
    """Sends all of a source as one write."""
    (reply,) = source.exchange(connection, "FitStream", settings, plan.reading)
    return service_pb2.FitStreamResponse.FromString(reply)


def fit_piece(connection: Connection, settings: service_pb2.FitRequest, piece: Piece) -> service_pb2.FitResponse:
    """Sends a small table as one write, which spares the threads of a stream."""
    try:
        return service_pb2.FitResponse.FromString(piece.call(connection, "Fit", settings))
    except Error as error:
        relocate(error, None, 0)
        raise


def fit_rows(
    connection: Connection, settings: service_pb2.FitRequest, source: Source, plan: Plan, small: Piece | None
) -> FitReply:
    """Sends all of a source as one write: as `small`, if that holds it, or else as a stream."""
    if small:
        return fit_piece(connection, settings, small)
    first = service_pb2.FitStreamRequest(**{field.name: value for field, value in settings.ListFields()})
    return fit_stream(connection, first, source, plan)


class Feed:
    def __init__(
        self, connection: Connection, model_id: str, plan: Plan, numbered: bool, uid: str | None = None
    ) -> None:
        """`uid` is the caller's own, which lets a log skip ahead after a rollback."""
        self.receipt = Receipt(uid=uid or plan.uid)
        self._informed = bool(uid)
        self._connection = connection
        self._model_id = model_id
        self._plan = plan
        self._numbered = numbered
        self._stream: Stream | None = None
        self._unacknowledged: collections.deque[tuple[service_pb2.PartialFitRequest, Piece]] = collections.deque()
        self._bytes = 0
        self._sent = 0

    def add(self, batch: Batch, frame: Frame) -> None:
        try:
            table = Table.of(frame, self._plan.reading)
        except Error as error:
            self.flush()
            self._locate(error)
            raise
        batch_id = text("batch_id", batch.id) or (None if batch.position else uuid.uuid4().hex)
        # For the only batch of a call, opening a stream would cost as much as the write.
        small = bool(self._plan.uid) and not self._numbered and table.size <= SMALL_BYTES
        if (small or table.size > _ONE_MESSAGE_BYTES) and not batch.position:
            self._add_alone(frame, table.whole() if small else None, batch_id)
            return
        position = position_message(batch.position)
        piece = table.whole().copy()
        self._unacknowledged.append((service_pb2.PartialFitRequest(batch_id=batch_id, position=position), piece))
        self._bytes += piece.size
        self._drive(_WINDOW_BATCHES)

    def flush(self) -> None:
        self._drive(0)

    def close(self) -> None:
        if self._stream:
            self._stream.cancel()
        self._stream, self._sent = None, 0

    def _drive(self, allowed: int) -> None:
        """Sends what is unsent, and waits until no more than `allowed` batches are unacknowledged."""
        try:
            progress = True
            while progress and self._unacknowledged:
                progress = self._connection.retry(functools.partial(self._step, allowed))
        except Error as error:
            self._unacknowledged.clear()
            if error.batch is not None:
                self._locate(error)
            raise

    def _step(self, allowed: int) -> bool:
        """Takes one acknowledgement, if there is one or must be, and says whether it did."""
        try:
            stream = self._send()
            if len(self._unacknowledged) <= allowed and self._bytes <= _WINDOW_BYTES and not stream.ready():
                return False
            if (reply := stream.receive()) is None:
                raise Error("the server ended the stream before it acknowledged every batch")
        except Error:
            self.close()
            raise
        self._bytes -= self._unacknowledged.popleft()[1].size
        self._sent -= 1
        self._count(service_pb2.PartialFitResponse.FromString(reply))
        return True

    def _send(self) -> Stream:
        settings = b""
        if not self._stream:
            self._stream = self._connection.stream("PartialFit")
            # With the uid, a resumed stream cannot feed a model that has replaced this one.
            first = service_pb2.PartialFitRequest(model_id=self._model_id, spec=self._plan.spec, uid=self.receipt.uid)
            first.resumed = not self._informed
            settings = first.SerializeToString()
        while self._sent < len(self._unacknowledged):
            batch, piece = self._unacknowledged[self._sent]
            self._stream.send(settings + piece.request(batch, self._stream.lease))  # joined messages read as one
            self._sent += 1
            settings = b""
        return self._stream

    def _add_alone(self, frame: Frame, small: Piece | None, batch_id: str | None) -> None:
        self.flush()
        settings = service_pb2.FitRequest(
            model_id=self._model_id,
            spec=self._plan.spec,
            if_exists=model_pb2.IF_EXISTS_ADD,
            batch_id=batch_id,
            uid=self.receipt.uid,
            omit_summaries=True,
        )
        try:
            self._count(fit_rows(self._connection, settings, Source(frame), self._plan, small))
        except Error as error:
            self._locate(error)
            raise

    def _count(self, reply: service_pb2.PartialFitResponse | FitReply) -> None:
        self.receipt.batches += 1
        self.receipt.duplicates += reply.duplicate
        self.receipt.rows += reply.rows
        self.receipt.skipped_rows += reply.skipped_rows
        self.receipt.expired_rows += reply.expired_rows
        self.receipt.version = max(self.receipt.version, reply.version)
        self.receipt.uid = reply.uid

    def _locate(self, error: Error) -> None:
        """Every batch before the one at fault has been acknowledged."""
        relocate(error, self.receipt.batches if self._numbered else None, 0)
