"""The exceptions, and how a gRPC status becomes one."""

from collections.abc import Mapping
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2


class Error(Exception):
    """A failed call. `str()` gives the server's sentence, and `reason` a stable code such as "BAD_VALUE"."""

    def __init__(self, message: str, reason: str = "", metadata: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.metadata = dict(metadata or {})

    @property
    def column(self) -> str | None:
        """The column at fault."""
        return self.metadata.get("column")

    @property
    def row(self) -> int | None:
        """The position of the row at fault in the caller's frame, from 0."""
        return int(self.metadata["row"]) if "row" in self.metadata else None

    @property
    def batch(self) -> int | None:
        """Which frame was at fault, from 0, when the caller gave several."""
        return int(self.metadata["batch"]) if "batch" in self.metadata else None


class InvalidInput(Error, ValueError):
    """The formula, the options or the data cannot be used."""


class NotFound(Error, LookupError):
    """There is no such model or group."""


class AlreadyExists(Error):
    """The model exists, or the batch id was used for other rows."""


class FailedPrecondition(Error):
    """The call does not suit the model as it is: another spec, other rows, an overlapping position."""


class Aborted(Error):
    """The model was deleted, replaced or changed during the call."""


class LimitExceeded(Error):
    """The call is over one of the server's limits."""


class Unauthenticated(Error):
    """The server wants a token that it knows."""


class PermissionDenied(Error):
    """The token does not allow this call."""


class Unavailable(Error, ConnectionError):
    """The server could not be reached in time. A write may or may not have been counted."""


class DeadlineExceeded(Unavailable, TimeoutError):
    """The time that `gramian.deadline` gave ran out."""


class UnansweredRowsWarning(UserWarning):
    """Some rows have NaN for a prediction. `Prediction.problems` says why."""


_TYPES: dict[grpc.StatusCode, type[Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.ALREADY_EXISTS: AlreadyExists,
    grpc.StatusCode.FAILED_PRECONDITION: FailedPrecondition,
    grpc.StatusCode.ABORTED: Aborted,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitExceeded,
    grpc.StatusCode.UNAUTHENTICATED: Unauthenticated,
    grpc.StatusCode.PERMISSION_DENIED: PermissionDenied,
    grpc.StatusCode.UNAVAILABLE: Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceeded,
}


def from_status(failure: grpc.RpcError) -> Error:
    info = error_details_pb2.ErrorInfo()
    trailers: Any = failure.trailing_metadata()
    for detail in status_pb2.Status.FromString(dict(trailers or ()).get("grpc-status-details-bin", b"")).details:
        detail.Unpack(info)
    return _TYPES.get(failure.code(), Error)(failure.details() or failure.code().name, info.reason, info.metadata)


def bad_column(name: str, problem: str) -> InvalidInput:
    return InvalidInput(f"column {name!r} {problem}", "BAD_TABLE", {"column": name})


def relocate(error: Error, frame: int | None, first_row: int, unit: str = "batch") -> None:
    """Makes an error about one message name the caller's frame and row, since callers never see messages."""
    error.metadata.pop("batch", None)
    sentence = error.metadata.setdefault("cause", str(error))
    places = []
    if frame is not None:
        error.metadata["batch"] = str(frame)
        places.append(f"{unit} {frame}")
    if error.row is not None:
        error.metadata["row"] = str(first_row + error.row)
        places.append(f"row {error.row}")
    error.args = (f"{', '.join(places)}: {sentence}" if places else sentence,)
