"""The client."""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from gramian import _fit, _model, _plan, _settings, _tables, _times
from gramian._connection import Connection, FilePath, is_local, tls_credentials
from gramian._data._frames import Data, Frame, frames_of, is_single
from gramian._data._source import Source
from gramian._errors import NotFound
from gramian._feed import Batch, Feed, Receipt
from gramian._fit import Diagnostics, Fit
from gramian._local import LocalConnection, private
from gramian._model import Model
from gramian._results._rows import Prediction
from gramian._settings import IfExists, Interval, Options, Selector, Spec
from gramian._times import Duration, Instant
from gramian._writes import ADDING, Write
from gramian.v1 import model_pb2
from gramian.v1 import service_pb2 as api


def fit(formula: str, data: Data, **spec: Unpack[Spec]) -> Fit:
    """Fits a frame or an iterable of frames, on a private server that starts by itself and ends with Python."""
    return Client(private()).fit(formula, data, **spec)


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
    if not isinstance(address, str):
        raise TypeError(f'address must be text such as "127.0.0.1:50051", not {address!r}')
    if tls is False and (ca or cert or key):
        raise ValueError("ca, cert and key need TLS")
    if tls is None:
        tls = bool(ca or cert or key) or not is_local(address)
    connection = Connection(
        address,
        _settings.text("token", token) if token else None,
        tls_credentials(ca, cert, key) if tls else None,
        retry_seconds,
    )
    connection.check()
    return Client(connection)


def local(*flags: str) -> "Client":
    """Starts a private server, with any extra flags of `gramian serve`. It and its models end with the client."""
    return Client(LocalConnection(flags))


class Client:
    """Calls a server. Made by `connect` or `local`, and safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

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
        _settings.check_formula(formula)
        mode = _settings.enum(model_pb2.IfExists, "if_exists", if_exists)
        model = None if model_id is None else self._model(model_id)
        source = Source(data, _settings.weights_column(spec.get("weights")))
        plan = self._prepare(formula, spec, source.first, model if mode in ADDING else None)
        options = _settings.options_of(spec)
        write = Write(self._connection, source, plan, options, mode, _settings.text("batch_id", batch_id))
        if model:
            return write.named(model)
        return write.private(self._connection) if isinstance(self._connection, LocalConnection) else write.unstored()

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
        earlier receipt, the call fails if the model has been deleted or replaced since. After a replacement or a
        rollback, a position may skip ahead only with the new `uid`.
        """
        _settings.check_formula(formula)
        if "if_exists" in spec:
            raise TypeError(
                "partial_fit only adds, so it has no if_exists: use fit(None, data, model_id, if_exists=...)"
            )
        single = is_single(data)
        weights = _settings.weights_column(spec.get("weights"))
        if not single and (batch_id or position):
            raise TypeError("batch_id and position describe one frame: wrap each of several in gramian.Batch")
        batches = (b if isinstance(b, Batch) else Batch(b, batch_id, position) for b in frames_of(data, weights))
        framed = ((batch, Frame(batch.data, weights)) for batch in batches)
        if (first := next(framed, None)) is None:
            return Receipt()
        plan = self._prepare(formula, spec, first[1], self._model(model_id))
        feed = Feed(self._connection, model_id, plan, numbered=not single, uid=_settings.text("uid", uid))
        with contextlib.closing(feed):
            try:
                for batch, frame in itertools.chain([first], framed):
                    feed.add(batch, frame)
            except Exception:
                feed.flush()  # so that the frames before a failing one have all been counted
                raise
            feed.flush()
        return feed.receipt

    def predict(
        self,
        model_id: str,
        data: Data,
        interval: Interval | None = None,
        *,
        weights: Any = None,
        score: bool = False,
        link: bool = False,
        **options: Unpack[Options],
    ) -> Prediction:
        """Answers every row, in order. Warns if some answers are NaN.

        A prediction interval is for the weight in the model's weights column or, if the data lacks that, in `weights`.
        With `score`, the data holds the response too, and the result has `residuals` and `z_scores`. With `link`, the
        answers are on the scale of the loss's link, such as log odds.
        """
        return _fit.predict(self._model(model_id), data, interval, weights, score, link, options, {})

    def summary(self, model_id: str, groups: Iterable[Any] | None = None, **options: Unpack[Options]) -> Fit:
        """Solves every group of a model, or those listed."""
        return _fit.summarize(self._model(model_id), groups, options)

    def summary_table(
        self,
        model_id: str,
        groups: Iterable[Any] | None = None,
        *,
        fields: str | Sequence[str] | None = None,
        order_by: str | None = None,
        descending: bool = False,
        limit: int | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """A pandas frame with a row for each group, of `fields` such as ["estimate", "r_squared"].

        The server sorts by the column `order_by`, such as "estimate(x)", and sends no more than `limit` rows.
        """
        return _tables.summaries(self._model(model_id), groups, options, fields, order_by, descending, limit)

    def history(
        self,
        model_id: str,
        groups: Iterable[Any] | None = None,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        fields: str | Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """A pandas frame of the fit as of each time step, and of how well the fit before predicted that step's rows.

        `fields`, such as ["estimate", "p_value", "aic"], chooses other columns. Fewer take less time.
        """
        return _tables.history(self._model(model_id), groups, start, end, options, fields)

    def diagnose(
        self, model_id: str, data: Data | None = None, *, weights: Any = None, **options: Unpack[Options]
    ) -> Diagnostics:
        """Makes a second pass over rows, for residuals and influence. HC errors need exactly the fitted rows.

        Without `data`, the rows are those that the model keeps, and the result has them beside their residuals.
        """
        return _fit.diagnose(self._model(model_id), None, data, weights, options)

    def describe(self, formula: str, columns: Sequence[str] = (), **spec: Unpack[Spec]) -> api.DescribeFormulaResponse:
        """Says which of the columns a formula reads, and spells it out."""
        request = api.DescribeFormulaRequest(spec=_settings.columns_message(formula, spec), columns=list(columns))
        return _plan.describe(self._connection, request)

    def model(self, model_id: str) -> model_pb2.Model:
        """Describes a model: its spec, uid, version and size, whether it is frozen, and its logs' positions."""
        return self._model(model_id).get()

    def models(self, prefix: str = "") -> list[model_pb2.Model]:
        if isinstance(self._connection, LocalConnection):
            _model.delete_unreferenced(self._connection)
        pages = self._connection.pages("ListModels", api.ListModelsRequest(prefix=prefix), api.ListModelsResponse)
        return [model for page in pages for model in page.models]

    def update_model(
        self,
        model_id: str,
        *,
        options: Options | None = None,
        retention: Duration | None = None,
        positions: Mapping[str, int] | None = None,
    ) -> model_pb2.Model:
        """Changes the default options named, clearing those that are None; the retention; or log positions.

        A position can only move back, for a deliberate replay: the offsets from it on will count again.
        """
        model = self._model(model_id)
        stored = model.get()
        request = api.UpdateModelRequest(uid=stored.uid, positions=positions)
        if options is not None:
            request.options.CopyFrom(_settings.defaults_message(options, stored.spec.time))
            paths = [f"options.{_settings.option_field(name)}" for name in options]
            request.update_mask.paths[:] = paths or ["options"]
        if retention is not None:
            request.MergeFrom(api.UpdateModelRequest(**_times.duration("retention", retention, stored.spec.time)))
        return model.update(request)

    def delete_model(self, model_id: str) -> None:
        Model(self._connection, model_id, self.model(model_id).uid).delete()

    def parts(self, model_id: str, **selector: Unpack[Selector]) -> list[api.Part]:
        chosen = _settings.selector_message(selector, self.model(model_id).spec)
        request = api.ListPartsRequest(model_id=model_id, selector=chosen)
        pages = self._connection.pages("ListParts", request, api.ListPartsResponse)
        return [part for page in pages for part in page.parts]

    def delete_parts(self, model_id: str, **selector: Unpack[Selector]) -> api.DeletePartsResponse:
        """Deletes the selected parts. It is never resent, since that could delete rows that arrived in between."""
        stored = self.model(model_id)
        chosen = _settings.selector_message(selector, stored.spec)
        request = api.DeletePartsRequest(model_id=model_id, selector=chosen, uid=stored.uid)
        return self._connection.call("DeleteParts", request, api.DeletePartsResponse, repeatable=False)

    def merge(
        self, model_id: str, sources: Sequence[str], *, if_exists: IfExists = "fail", batch_id: str | None = None
    ) -> api.MergeModelsResponse:
        """Writes the sum of models with equal specs. Merging the same sources again never counts them twice."""
        request = api.MergeModelsRequest(
            model_id=model_id,
            source_ids=[sources] if isinstance(sources, str) else sources,
            if_exists=_settings.enum(model_pb2.IfExists, "if_exists", if_exists),
            batch_id=_settings.text("batch_id", batch_id),
        )
        return self._connection.call("MergeModels", request, api.MergeModelsResponse)

    def copy(
        self,
        model_id: str,
        source_id: str,
        *,
        if_exists: IfExists = "fail",
        uid: str | None = None,
        version: int | None = None,
    ) -> api.CopyModelResponse:
        """Copies a model at once, with its batch ids and log positions: a snapshot, a promotion or a rollback.

        With the `uid` or the `version` of the model to replace, it fails if that has changed. Only then is it
        resent, since a second replacement could undo rows that were added after the first.
        """
        request = api.CopyModelRequest(
            model_id=_settings.text("model_id", model_id),
            source_id=_settings.text("source_id", source_id),
            if_exists=_settings.enum(model_pb2.IfExists, "if_exists", if_exists),
            uid=_settings.text("uid", uid),
            version=version,
        )
        return self._connection.call("CopyModel", request, api.CopyModelResponse, repeatable=bool(uid or version))

    def export_model(self, model_id: str, *, omit_rows: bool = False) -> bytes:
        """The model as a file. With `omit_rows`, a model that keeps its rows gives only its fit."""
        return self._model(model_id).export(omit_rows)

    def import_model(
        self,
        model_id: str,
        data: bytes,
        *,
        if_exists: IfExists = "fail",
        batch_id: str | None = None,
        position: tuple[str, int, int] | None = None,
        uid: str | None = None,
    ) -> api.ImportModelResponse:
        """Writes an exported model. Importing the same model again never counts it twice.

        `position` and `uid` are as in `partial_fit`.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"data must be the bytes of an export, not {type(data).__name__}")
        settings = api.ImportModelRequest(
            if_exists=_settings.enum(model_pb2.IfExists, "if_exists", if_exists),
            batch_id=_settings.text("batch_id", batch_id),
            position=_settings.position_message(position),
            uid=_settings.text("uid", uid),
        )
        return self._model(model_id).load(bytes(data), settings)

    def _model(self, model_id: str) -> Model:
        return Model(self._connection, model_id)

    def _prepare(self, formula: str | None, spec: Spec, first: Frame, adding_to: Model | None) -> _plan.Plan:
        if formula is None and (spec or not adding_to):
            raise TypeError("a formula is needed, except to add to a model as it is")
        if adding_to:
            try:
                return _plan.for_model(adding_to.get(), formula, spec)
            except NotFound:
                if formula is None:
                    raise
        assert formula is not None
        return _plan.for_new_model(self._connection, formula, spec, first)
