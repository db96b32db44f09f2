"""A model on a server, and the calls that read, move and delete it. It deals in messages, and makes no results."""

import contextlib
import copy
import os
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gramian import _deadline, _settings
from gramian._connection import Connection
from gramian._data._source import MESSAGE_BYTES
from gramian._errors import Aborted, NotFound, PermissionDenied
from gramian._local import LocalConnection, private
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

_CLEANUP_SECONDS = 1


class Model:
    def __init__(self, connection: Connection, model_id: str, uid: str = "") -> None:
        """With a uid, the id stands for that model alone, and not for one that replaces it."""
        self.connection = connection
        self.id = _settings.text("model_id", model_id) or ""
        self.uid = uid
        self._snapshot = (-1, b"")

    def get(self, for_predict: bool = False) -> model_pb2.Model:
        request = api.GetModelRequest(model_id=self.id, for_predict=for_predict)
        model = self.connection.call("GetModel", request, api.GetModelResponse).model
        if self.uid not in ("", model.uid):
            sentence = f"model {self.id!r} has been replaced since this result was made: read it with client.summary"
            raise Aborted(sentence, "MODEL_REPLACED", {"model_id": self.id})
        return model

    def spec_under(self, options: model_pb2.Options, stored: model_pb2.Model) -> model_pb2.ModelSpec:
        """The model's spec, with the options that a read would use in place of its defaults."""
        spec = copy.deepcopy(stored.spec)
        if options.ListFields():
            request = api.GetModelRequest(model_id=self.id, options=options)
            spec.options.CopyFrom(self.connection.call("GetModel", request, api.GetModelResponse).options)
        return spec

    def summarize(self, request: api.SummarizeRequest) -> tuple[list[summary_pb2.Summary], int]:
        """The summaries of every page, and the version of the last."""
        request.model_id = self.id
        pages = list(self.connection.pages("Summarize", request, api.SummarizeResponse))
        return [summary for page in pages for summary in page.summaries], pages[-1].version

    def update(self, request: api.UpdateModelRequest) -> model_pb2.Model:
        request.model_id = self.id
        # A log that is moved back again would count the rows replayed in between once more.
        repeatable = not request.positions
        return self.connection.call("UpdateModel", request, api.UpdateModelResponse, repeatable).model

    def export(self, omit_rows: bool = False) -> bytes:
        """The model as a file."""
        request = api.ExportModelRequest(model_id=self.id, omit_rows=_settings.flag("omit_rows", omit_rows))
        replies = self.connection.replies("ExportModel", request)
        return b"".join(api.ExportModelResponse.FromString(reply).data for reply in replies)

    def export_sql(self, request: api.ExportSqlRequest) -> str:
        request.model_id = self.id
        replies = self.connection.replies("ExportSql", request)
        return "".join(api.ExportSqlResponse.FromString(reply).sql for reply in replies)

    def export_under(self, options: Mapping[str, Any], omit_rows: bool) -> bytes:
        """The model as a file, in which the given options are the defaults."""
        stored = self.get()
        wanted = self.spec_under(_settings.options_message(options, stored.spec.time), stored).options
        if wanted == stored.spec.options:
            return self.export(omit_rows)
        try:
            data = self.export()
        except PermissionDenied as error:
            error.add_note("This result's options are not the model's defaults, so even omit_rows=True needs the rows.")
            raise
        with temporary(private()) as twin:  # since this model's own defaults are not ours to change
            twin.load(data)
            twin.update(api.UpdateModelRequest(options=wanted, update_mask={"paths": ["options"]}))
            return twin.export(omit_rows)

    def snapshot(self) -> bytes:
        """As `export`, but the same object until the model changes, so that a pickle of many results holds it once."""
        if (version := self.get().version) != self._snapshot[0]:
            self._snapshot = (version, self.export())
        return self._snapshot[1]

    def load(self, data: bytes, settings: api.ImportModelRequest | None = None) -> api.ImportModelResponse:
        """Imports an exported model."""

        def requests() -> Iterator[bytes]:
            request = api.ImportModelRequest(model_id=self.id)
            request.MergeFrom(settings or api.ImportModelRequest())
            for start in range(0, max(len(data), 1), MESSAGE_BYTES):
                request.data = data[start : start + MESSAGE_BYTES]
                yield request.SerializeToString()
                request.Clear()

        (reply,) = self.connection.retry(lambda: self.connection.stream("ImportModel").exchange(requests()))
        return api.ImportModelResponse.FromString(reply)

    def delete(self) -> None:
        """Sees that the model is gone. An attempt whose reply was lost may have deleted it already."""
        with contextlib.suppress(NotFound, Aborted):
            request = api.DeleteModelRequest(model_id=self.id, uid=self.uid)
            self.connection.call("DeleteModel", request, api.DeleteModelResponse)


@contextlib.contextmanager
def temporary(connection: Connection) -> Iterator[Model]:
    model = Model(connection, _new_id())
    try:
        yield model
    finally:
        # A deadline that has passed must not leave the model behind.
        with _deadline.allow(max(_CLEANUP_SECONDS, _deadline.seconds_left())):
            model.delete()


def unnamed(connection: LocalConnection) -> Model:
    """An id on a private server. Its model is deleted once nothing refers to the object returned."""
    delete_unreferenced(connection)
    model = Model(connection, _new_id())
    # The garbage collector may run anywhere, even inside gRPC, so the deletion waits for a later call.
    weakref.finalize(model, connection.unreferenced.append, (os.getpid(), model.id))
    return model


def delete_unreferenced(connection: LocalConnection) -> None:
    with contextlib.suppress(IndexError):
        while True:
            owner, model_id = connection.unreferenced.popleft()
            if owner == os.getpid():
                Model(connection, model_id).delete()


def _new_id() -> str:
    return f"unnamed-{uuid.uuid4().hex}"


class Deferred:
    """An unnamed model that is stored only if it is needed: that of a small fit, or of a result from a pickle.

    Storing costs several times what a small fit does, and most results are never asked for more than their numbers.
    """

    def __init__(self, store: Callable[[Model], object], connection: LocalConnection | None = None) -> None:
        """Without a connection, the model goes to the private server of whichever process needs it."""
        self._store = store
        self._connection = connection
        self._model: Model | None = None
        self._lock = threading.Lock()

    def model(self) -> Model:
        with self._lock:
            connection = self._connection or private()
            if self._model is None or self._model.connection is not connection:
                model = unnamed(connection)
                self._store(model)
                self._model = model
            return self._model
