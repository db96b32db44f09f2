"""The client."""

import collections
import contextlib
import functools
import itertools
import os
import threading
import uuid
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, Unpack, cast

import numpy as np

from gramian import _plan, _settings
from gramian._connection import Connection, FilePath, is_local, tls_credentials
from gramian._errors import Error, InvalidInput, LimitExceeded, NotFound, UnansweredRowsWarning
from gramian._feed import Batch, Feed, Receipt, fit_stream
from gramian._fit import Fit, needs_rows
from gramian._frames import MESSAGE_BYTES, Data, Frame, Source, frames_of, is_single
from gramian._local import LocalConnection
from gramian._rows import Diagnostics, Prediction
from gramian._settings import Duration, IfExists, Interval, Options, Selector, Spec
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

_UNNAMED = "unnamed-"
_ADDING = (model_pb2.IF_EXISTS_ADD, model_pb2.IF_EXISTS_REPLACE_PARTS)
_REPLY_LIMITS = ("message_bytes", "memory_bytes")


def connect(
    address: str = "127.0.0.1:50051",
    *,
    token: str | None = None,
    tls: bool | None = None,
    ca: FilePath | None = None,
    cert: FilePath | None = None,
    key: FilePath | None = None,
    retry_seconds: float = 60,
) -> "Client":
    """Connects to a server at "host:port" or "unix:path".

    TLS is on unless the address is on this machine, or `tls` is False. `ca` is the PEM file of a private authority;
    `cert` and `key` are for mutual TLS. If the server goes away later, calls keep trying for `retry_seconds`.
    """
    if tls is False and (ca or cert or key):
        raise ValueError("ca, cert and key need TLS")
    if tls is None:
        tls = bool(ca or cert or key) or not is_local(address)
    connection = Connection(address, token, tls_credentials(ca, cert, key) if tls else None, retry_seconds)
    connection.check()
    return Client(connection)


def local(*flags: str) -> "Client":
    """Starts a private server, with any extra flags of `gramian serve`. It and its models end with the client."""
    return Client(LocalConnection(flags))


class _UnnamedId(str):
    """The id of a model that nobody named. The model is deleted once no result refers to this object."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class Client:
    """Calls a server. Made by `connect` or `local`, and safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unreferenced: collections.deque[tuple[int, str]] = collections.deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def fit(
        self,
        formula: str | None,
        data: Data,
        model_id: str | None = None,
        *,
        if_exists: IfExists = "fail",
        batch_id: str | None = None,
        **spec: Unpack[Spec],
    ) -> Fit:
        """Fits a frame or an iterable of frames, all or nothing, and stores the model if it has an id."""
        source = Source(data)
        options = _settings.options_of(spec)
        _settings.options_message(options)  # refuses a misspelling before anything is written
        if second_pass := needs_rows(options):
            if not source.repeatable:
                raise InvalidInput("HC errors read the rows twice: pass a frame or a list of frames", "BAD_OPTIONS")
            del spec["covariance"]
        mode = _settings.enum(model_pb2.IfExists, "if_exists", if_exists)
        adding_to = model_id if mode in _ADDING else None
        plan = self._prepare(formula, spec, source.first, adding_to, source if source.repeatable else None)

        on_private_server = isinstance(self._connection, LocalConnection)
        if not (batch_id or on_private_server):  # whose connection never breaks, so it need not digest the rows
            batch_id = uuid.uuid4().hex

        def store(model_id: str) -> Fit:
            settings = api.FitStreamRequest(
                model_id=model_id, spec=plan.spec, uid=plan.uid, if_exists=mode, batch_id=batch_id
            )
            reply = fit_stream(self._connection, settings, source, plan)
            if second_pass:
                fit = self.diagnose(model_id, source, **options).fit
            elif plan.uid or _lacks_summary(reply):  # a model that existed has answered under its own options
                fit = self.summary(model_id, **options)
            else:
                rest = api.SummarizeRequest(model_id=model_id, page_token=reply.next_page_token)
                summaries = [*reply.summaries, *(self._summarize(rest)[0] if rest.page_token else ())]
                fit = Fit(summaries, plan.spec, options, self, model_id, reply.version)
            fit.duplicate = reply.duplicate
            return fit

        if model_id or on_private_server:
            return store(model_id or self._unnamed())
        # Only pages and a second pass need a stored model. Other fits leave a shared server's store alone.
        if not second_pass:
            try:
                reply = fit_stream(self._connection, api.FitStreamRequest(spec=plan.spec, if_exists=mode), source, plan)
                return Fit(reply.summaries, plan.spec, options, None, None, 0)
            except LimitExceeded as error:
                if error.metadata.get("limit") not in _REPLY_LIMITS or not (plan.spec.group_by and source.repeatable):
                    raise
        with self._temporary() as temporary:
            fit = store(temporary)
        fit.model_id = None
        return fit

    def partial_fit(
        self,
        model_id: str,
        data: Data,
        formula: str | None = None,
        *,
        batch_id: str | None = None,
        position: tuple[str, int, int] | None = None,
        uid: str | None = None,
        **spec: Unpack[Spec],
    ) -> Receipt:
        """Adds a frame, or an iterable of frames or `Batch`es, and returns once all are durable.

        Each frame counts wholly and once, or not at all. `formula` creates a missing model. With the `uid` of an
        earlier receipt, the call fails if the model has been deleted or replaced since.
        """
        single = is_single(data)
        if not single and (batch_id or position):
            raise TypeError("batch_id and position describe one frame: wrap each of several in gramian.Batch")
        batches = (b if isinstance(b, Batch) else Batch(b, batch_id, position) for b in frames_of(data))
        framed = ((batch, Frame(batch.data)) for batch in batches)
        if (first := next(framed, None)) is None:
            return Receipt()
        plan = self._prepare(formula, spec, first[1], model_id, None)
        plan.uid = uid or plan.uid
        with contextlib.closing(Feed(self._connection, model_id, plan, numbered=not single)) as feed:
            try:
                for batch, frame in itertools.chain([first], framed):
                    feed.add(batch, frame)
            except Exception:
                feed.flush()  # so that the frames before a failing one have all been counted
                raise
            feed.flush()
        return feed.receipt

    def predict(
        self, model_id: str, data: Data, interval: Interval | None = None, **options: Unpack[Options]
    ) -> Prediction:
        """Answers every row, in order. Warns if some answers are NaN."""
        return self._predict(model_id, data, interval, options)

    def _predict(self, model_id: str, data: Data, interval: Interval | None, options: Options) -> Prediction:
        source = Source(data)
        settings = api.PredictRequest(
            model_id=model_id,
            interval=_settings.enum(api.Interval, "interval", interval),
            options=_settings.options_message(options),
        )
        replies: list[bytes] = []
        try:
            for piece in source.pieces([column for column in self.model(model_id).inputs if column.predictor]):
                replies.append(self._connection.repeat("Predict", piece.request(settings)))
        except Error as error:
            source.locate(error, None if error.column is None else len(replies))
            raise
        prediction = Prediction(replies, source.index)
        if problems := prediction.problems:
            sentence = f"{len(problems)} of {len(prediction)} rows have no prediction"
            warnings.warn(f"{sentence}; row {problems[0].row}: {problems[0].message}", UnansweredRowsWarning, 3)
        return prediction

    def summary(self, model_id: str, groups: Iterable[Any] | None = None, **options: Unpack[Options]) -> Fit:
        """Solves every group of a model, or those listed."""
        request = api.SummarizeRequest(
            model_id=model_id, groups=_settings.groups_message(groups), options=_settings.options_message(options)
        )
        summaries, version = self._summarize(request)
        return Fit(summaries, self.model(model_id).spec, options, self, model_id, version)

    def diagnose(self, model_id: str, data: Data, **options: Unpack[Options]) -> Diagnostics:
        """Makes a second pass over rows, for residuals and influence. HC errors need exactly the fitted rows."""
        source = data if isinstance(data, Source) else Source(data)
        model = self.model(model_id)
        settings = api.DiagnoseRequest(model_id=model_id, options=_settings.options_message(options))
        settings.covariance = settings.options.covariance
        settings.options.ClearField("covariance")
        replies = source.exchange(self._connection, "Diagnose", settings, model.inputs)
        summaries = [summary for reply in replies for summary in api.DiagnoseResponse.FromString(reply).summaries]
        version = api.DiagnoseResponse.FromString(replies[-1]).version
        return Diagnostics(replies, source.index, Fit(summaries, model.spec, options, self, model_id, version))

    def describe(self, formula: str, columns: Sequence[str] = (), **spec: Unpack[Spec]) -> api.DescribeFormulaResponse:
        """Says which of the columns a formula reads, and spells it out."""
        request = api.DescribeFormulaRequest(spec=_settings.spec_message(formula, spec), columns=columns)
        return _plan.describe(self._connection, request)

    def model(self, model_id: str) -> model_pb2.Model:
        """Describes a model: its spec, uid, version, size and log positions."""
        return self._connection.call("GetModel", api.GetModelRequest(model_id=model_id), api.GetModelResponse).model

    def models(self, prefix: str = "") -> list[model_pb2.Model]:
        self._delete_unreferenced()
        pages = self._pages("ListModels", api.ListModelsRequest(prefix=prefix), api.ListModelsResponse)
        return [model for page in pages for model in page.models]

    def update_model(
        self, model_id: str, *, options: Options | None = None, retention: Duration | None = None
    ) -> model_pb2.Model:
        """Replaces all of a model's default options, or its retention, or both."""
        request = api.UpdateModelRequest(
            model_id=model_id,
            options=None if options is None else _settings.options_message(options),
            retention=_settings.seconds(retention),
            uid=self.model(model_id).uid,
        )
        return self._connection.call("UpdateModel", request, api.UpdateModelResponse).model

    def delete_model(self, model_id: str) -> None:
        request = api.DeleteModelRequest(model_id=model_id, uid=self.model(model_id).uid)
        with contextlib.suppress(NotFound):  # the first attempt worked, and its reply was lost
            self._connection.call("DeleteModel", request, api.DeleteModelResponse)

    def parts(self, model_id: str, **selector: Unpack[Selector]) -> list[api.Part]:
        request = api.ListPartsRequest(model_id=model_id, selector=_settings.selector_message(selector))
        return [part for page in self._pages("ListParts", request, api.ListPartsResponse) for part in page.parts]

    def delete_parts(self, model_id: str, **selector: Unpack[Selector]) -> api.DeletePartsResponse:
        """Deletes the selected parts. It is never resent, since that could delete rows that arrived in between."""
        request = api.DeletePartsRequest(model_id=model_id, selector=_settings.selector_message(selector))
        return api.DeletePartsResponse.FromString(self._connection.once("DeleteParts", request.SerializeToString()))

    def merge(
        self, model_id: str, sources: Sequence[str], *, if_exists: IfExists = "fail", batch_id: str | None = None
    ) -> api.MergeModelsResponse:
        """Writes the sum of models with equal specs. Merging the same sources again never counts them twice."""
        request = api.MergeModelsRequest(
            model_id=model_id,
            source_ids=[sources] if isinstance(sources, str) else sources,
            if_exists=_settings.enum(model_pb2.IfExists, "if_exists", if_exists),
            batch_id=batch_id,
        )
        return self._connection.call("MergeModels", request, api.MergeModelsResponse)

    def export_model(self, model_id: str) -> bytes:
        request = api.ExportModelRequest(model_id=model_id).SerializeToString()
        replies = self._connection.retry(lambda: self._connection.stream("ExportModel").exchange([request]))
        return b"".join(api.ExportModelResponse.FromString(reply).data for reply in replies)

    def import_model(
        self,
        model_id: str,
        data: bytes,
        *,
        if_exists: IfExists = "fail",
        batch_id: str | None = None,
        position: tuple[str, int, int] | None = None,
    ) -> api.ImportModelResponse:
        """Writes an exported model. Importing the same model again never counts it twice."""
        mode = _settings.enum(model_pb2.IfExists, "if_exists", if_exists)

        def requests() -> Iterator[bytes]:
            request = api.ImportModelRequest(
                model_id=model_id, if_exists=mode, batch_id=batch_id, position=_settings.position_message(position)
            )
            for start in range(0, max(len(data), 1), MESSAGE_BYTES):
                request.data = data[start : start + MESSAGE_BYTES]
                yield request.SerializeToString()
                request.Clear()

        (reply,) = self._connection.retry(lambda: self._connection.stream("ImportModel").exchange(requests()))
        return api.ImportModelResponse.FromString(reply)

    def _prepare(
        self, formula: str | None, spec: Spec, first: Frame, adding_to: str | None, whole: Source | None
    ) -> _plan.Plan:
        if formula is None and (spec or not adding_to):
            raise TypeError("a formula is needed, except to add to a model as it is")
        message = None if formula is None else _settings.spec_message(formula, spec)
        if adding_to:
            try:
                return _plan.for_model(self.model(adding_to), message)
            except NotFound:
                if message is None:
                    raise
        assert message
        quantiles = functools.partial(_quantiles, whole) if whole else None
        plan = _plan.resolve(self._connection, message, first.names, quantiles)
        _plan.note_datetimes(plan, first)
        return plan

    def _summarize(self, request: api.SummarizeRequest) -> tuple[list[summary_pb2.Summary], int]:
        pages = list(self._pages("Summarize", request, api.SummarizeResponse))
        return [summary for page in pages for summary in page.summaries], pages[-1].version

    def _pages(self, method: str, request: Any, reply: type[Any]) -> Iterator[Any]:
        while True:
            page = self._connection.call(method, request, reply)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    @contextlib.contextmanager
    def _temporary(self) -> Iterator[str]:
        model_id = _UNNAMED + uuid.uuid4().hex
        try:
            yield model_id
        finally:
            self._discard(model_id)

    def _unnamed(self) -> str:
        self._delete_unreferenced()
        name = _UNNAMED + uuid.uuid4().hex
        model_id = _UnnamedId(name)
        # The garbage collector may run anywhere, even inside gRPC, so the deletion waits for a later call.
        weakref.finalize(model_id, self._unreferenced.append, (os.getpid(), name))
        return model_id

    def _delete_unreferenced(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                owner, model_id = self._unreferenced.popleft()
                if owner == os.getpid():
                    self._discard(model_id)

    def _discard(self, model_id: str) -> None:
        with contextlib.suppress(NotFound):
            self._connection.call("DeleteModel", api.DeleteModelRequest(model_id=model_id), api.DeleteModelResponse)


def _lacks_summary(reply: api.FitStreamResponse) -> bool:
    """A committed write never fails. It leaves a note instead, and Summarize has the summary or the error."""
    return any(note.code in ("NOT_SOLVED", "TOO_LARGE") for summary in reply.summaries[:1] for note in summary.notes)


def _quantiles(source: Source, wanted: api.Quantiles) -> list[float]:
    values = np.concatenate([_plan.finite_values(wanted, frame, private) for frame in source.frames])
    return list(np.quantile(values, list(wanted.probabilities), overwrite_input=True)) if values.size else []


_private: dict[int, Client] = {}
_private_locks: dict[int, threading.Lock] = {}


def private() -> Client:
    """The one private server of this process, for work that needs no set-up. It is started when needed."""
    process = os.getpid()
    with _private_locks.setdefault(process, threading.Lock()):
        if process not in _private or not cast(LocalConnection, _private[process]._connection).alive:
            _private[process] = local()
        return _private[process]
