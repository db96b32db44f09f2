"""One call of `fit`: sends the rows once, and makes the result from the reply."""

import dataclasses
import uuid
import warnings

from gramian import _fit, _model, _settings
from gramian._connection import Connection
from gramian._data._source import Source
from gramian._errors import Error, FailedPrecondition, InvalidInput, LimitExceeded
from gramian._feed import FitReply, fit_piece, fit_rows
from gramian._fit import Fit
from gramian._local import LocalConnection
from gramian._model import Deferred, Model
from gramian._plan import Plan
from gramian._settings import Options
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

ADDING = (model_pb2.IF_EXISTS_ADD, model_pb2.IF_EXISTS_REPLACE_PARTS)
_REPLY_LIMITS = ("message_bytes", "memory_bytes")


@dataclasses.dataclass
class Write:
    connection: Connection
    source: Source
    plan: Plan
    options: Options
    if_exists: model_pb2.IfExists
    batch_id: str | None

    def __post_init__(self) -> None:
        self._small = self.source.small(self.plan.reading)

    def named(self, model: Model) -> Fit:
        """Stores the fit. Once the server has committed it, nothing raises."""
        if self.plan.uid:
            self._check_options(model)
        reply = self._send(model.id)
        model.uid = reply.uid
        try:
            fit = self._read(model, reply)
        except Error as error:
            sentence = f"the rows are stored in model {model.id!r}, but it could not be summarised: {error}"
            warnings.warn(sentence, RuntimeWarning, 3)
            unsolved = summary_pb2.Summary(
                group=[""] * len(self.plan.spec.group_by), notes=[summary_pb2.Note(code="NOT_SOLVED", message=sentence)]
            )
            fit = Fit([unsolved], self.plan.spec, self.options, model, reply.version)
        else:
            _warn_if_unsolved(fit)
        fit.duplicate = reply.duplicate
        fit.expired_rows = reply.expired_rows
        return fit

    def private(self, connection: LocalConnection) -> Fit:
        """Keeps the model for as long as its results."""
        if (piece := self._small) is None or self.plan.spec.keep_rows or self.plan.spec.retention:
            model = _model.unnamed(connection)
            fit = self._read_unnamed(model)
            _warn_if_unsolved(fit)
            return fit
        spec, rows = self.plan.spec, piece.copy()
        home = Deferred(
            lambda model: fit_piece(connection, api.FitRequest(model_id=model.id, spec=spec), rows), connection
        )
        return Fit(self._send("").summaries, spec, self.options, home, 0)

    def unstored(self) -> Fit:
        """Leaves a shared server's store alone, unless there are more groups than one reply holds."""
        try:
            return Fit(self._send("").summaries, self.plan.spec, self.options, None, 0)
        except LimitExceeded as error:
            pages_help = error.metadata.get("limit") in _REPLY_LIMITS and self.plan.spec.group_by
            if not (pages_help and self.source.repeatable):
                raise
        with _model.temporary(self.connection) as model:
            fit = self._read_unnamed(model)
        return Fit(fit.summaries, fit.spec, self.options, None, 0)

    def _read_unnamed(self, model: Model) -> Fit:
        """Raises for a fit that the server stored to wait for more rows, which nobody can add to an unnamed model."""
        fit = self._read(model, self._send(model.id))
        if (cause := _unsolved(fit)) and not fit.spec.keep_rows:
            raise FailedPrecondition(cause, "NOT_CONVERGED")
        return fit

    def _send(self, model_id: str) -> FitReply:
        batch_id = self.batch_id if model_id else None
        # A private server's connection never breaks, so it need not digest the rows.
        if model_id and not batch_id and not isinstance(self.connection, LocalConnection):
            batch_id = uuid.uuid4().hex
        settings = api.FitRequest(
            model_id=model_id,
            spec=self.plan.spec,
            uid=self.plan.uid,
            if_exists=self.if_exists if model_id else None,
            batch_id=batch_id,
            omit_summaries=self._reads_anew,
        )
        return fit_rows(self.connection, settings, self.source, self.plan, self._small)

    @property
    def _reads_anew(self) -> bool:
        """A model that existed would answer under its own options, and only for the groups of these rows."""
        return bool(self.plan.uid and (self.options or self.plan.spec.group_by))

    def _read(self, model: Model, reply: FitReply) -> Fit:
        if self._reads_anew or _lacks_summary(reply):
            return _fit.summarize(model, None, self.options, current=True)
        summaries = list(reply.summaries)
        if reply.next_page_token:
            rest = api.SummarizeRequest(page_token=reply.next_page_token, options={"max_staleness": 0})
            summaries += model.summarize(rest)[0]
        spec = model.get().spec if self.if_exists in ADDING else self.plan.spec  # the server may have set keep_rows
        return Fit(summaries, spec, self.options, model, reply.version)

    def _check_options(self, model: Model) -> None:
        """Refuses, before any row is added, the options under which the result could not be read."""
        if _settings.needs_rows(self.options) and not model.get().spec.keep_rows:
            advice = 'add without them, then call diagnose(all_the_rows, covariance="HC3").fit'
            raise InvalidInput(
                f"HC errors need all of a model's rows, and these are only some: {advice}", "BAD_OPTIONS"
            )
        if self.options:
            request = api.SummarizeRequest(model_id=model.id, options=self.plan.spec.options, page_size=1)
            self.connection.call("Summarize", request, api.SummarizeResponse)


def _unsolved(fit: Fit) -> str | None:
    """Returns why a model without groups has no fit, if it was stored to wait for more rows."""
    return None if fit.spec.group_by else fit.notes.get("NOT_SOLVED")


def _warn_if_unsolved(fit: Fit) -> None:
    if cause := _unsolved(fit):
        warnings.warn(f"the rows are {'kept' if fit.spec.keep_rows else 'stored'}, but {cause}", RuntimeWarning, 4)


def _lacks_summary(reply: FitReply) -> bool:
    """A committed write never fails. It leaves a note instead, and Summarize has the summary or the error."""
    if not reply.summaries:  # as for a token that can only append
        return True
    return any(note.code in ("NOT_SOLVED", "TOO_LARGE") for note in reply.summaries[0].notes)
