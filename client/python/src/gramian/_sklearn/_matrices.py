"""Fits arrays on the private server, for the scikit-learn estimators."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import scipy.sparse

from gramian import _model, _wire
from gramian._data._columns import Matrix, SparseMatrix
from gramian._data._source import SMALL_BYTES, WIDE_MESSAGE_BYTES, Piece, Table, stream_pieces
from gramian._feed import FitReply, fit_piece
from gramian._local import private
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api


class Rows(NamedTuple):
    """A dense or sparse X, a column for each target, and the weights."""

    X: Any
    targets: _wire.Floats
    weights: _wire.Floats
    single_precision: Sequence[int]  # the columns of X that were float32

    def spec(self, intercept: bool, **settings: Any) -> model_pb2.ModelSpec:
        """The targets after the first are terms, so that one sum holds all that any of them needs."""
        terms = (*self.features, *self._responses[1:])
        # Every model has weights, since sums with and without them could not be added.
        spec = model_pb2.ModelSpec(formula=_formula("y", terms, intercept), weights="w", **settings)
        spec.single_precision_columns[:] = [terms[j] for j in self.single_precision]
        return spec

    def formulas(self, intercept: bool) -> list[str]:
        """The sub-model of each target."""
        return [_formula(response, self.features, intercept) for response in self._responses]

    def small(self) -> Piece | None:
        table = self._table()
        return table.whole().copy() if table.size <= SMALL_BYTES else None

    def pieces(self, message_bytes: int | None) -> Iterator[Piece]:
        """Each column of a sparse X costs a message as much as hundreds of its values, so those messages are large."""
        return self._table().pieces(WIDE_MESSAGE_BYTES // 2 if scipy.sparse.issparse(self.X) else message_bytes)

    @property
    def features(self) -> tuple[str, ...]:
        return _names("x", self.X.shape[1])

    @property
    def _responses(self) -> tuple[str, ...]:
        return ("y", *_names("y", self.targets.shape[1])[1:])

    @property
    def _width(self) -> int:
        return int(self.X.shape[1] + self.targets.shape[1] + 1)

    def _table(self) -> Table:
        matrix = SparseMatrix if scipy.sparse.issparse(self.X) else Matrix
        columns = [
            matrix(self.features, self.X),
            Matrix(self._responses, self.targets),
            Matrix(("w",), self.weights[:, None]),
        ]
        return Table(columns, len(self.weights), self._width)


def single_precision(X: Any) -> list[int]:
    """Finds the float32 columns, before validation widens those of a mixed frame."""
    if getattr(X, "ndim", 2) != 2:  # which validation refuses
        return []
    if hasattr(X, "dtypes"):
        return [j for j, dtype in enumerate(X.dtypes) if str(dtype).lower() == "float32"]
    return list(range(X.shape[1])) if str(getattr(X, "dtype", "")) == "float32" else []


class Unsummed(NamedTuple):
    """The few rows of a small fit. Summing them again, if ever needed, is cheaper than storing every such fit."""

    spec: model_pb2.ModelSpec
    piece: Piece


#: All the rows so far: an export, or what makes one.
Sums = bytes | Unsummed


def exported(sums: Sums) -> bytes:
    if isinstance(sums, bytes):
        return sums
    with _model.temporary(private()) as model:
        store(sums, model)
        return model.export()


def fit(rows: Rows, spec: model_pb2.ModelSpec) -> tuple[summary_pb2.Summary, Piece | None]:
    """Fits one target, and stores nothing. If the rows are few, it returns the copy that it made of them."""
    if piece := rows.small():
        return fit_piece(private(), api.FitRequest(spec=spec), piece).summaries[0], piece
    return send(rows, spec, "").summaries[0], None


def add(
    earlier: Sums | None, rows: Rows, intercept: bool, options: Sequence[model_pb2.Options]
) -> tuple[Sums, list[summary_pb2.Summary]]:
    """Adds rows to sums, and solves for each target under its options."""
    if earlier is None and len(options) == 1 and (piece := rows.small()):
        spec = rows.spec(intercept, options=options[0])
        return Unsummed(spec, piece), list(fit_piece(private(), api.FitRequest(spec=spec), piece).summaries)
    requests = [api.SummarizeRequest(options=each) for each in options]
    for request, formula in zip(requests, rows.formulas(intercept), strict=True):
        request.options.formula = formula
    with _model.temporary(private()) as model:
        if earlier:
            store(earlier, model)
        # A write answers under the model's defaults, which saves solving for the first target again.
        spec = rows.spec(intercept, options=requests[0].options)
        summaries = list(send(rows, spec, model.id).summaries)
        if not summaries[0].coefficients or model.get().spec.options != spec.options:
            summaries.clear()
        for request in requests[len(summaries) :]:
            if not request.options.bounds:
                request.options.bounds.get_or_create("")  # turns off those of an earlier call
            summaries += model.summarize(request)[0]
        return model.export(), summaries


def store(sums: Sums, model: _model.Model) -> int:
    """Makes a model, and returns its version."""
    if isinstance(sums, bytes):
        return model.load(sums).model.version
    request = api.FitRequest(model_id=model.id, spec=sums.spec, omit_summaries=True)
    return fit_piece(model.connection, request, sums.piece).version


def send(rows: Rows, spec: model_pb2.ModelSpec, model_id: str, omit_summaries: bool = False) -> FitReply:
    """Adds rows to a model, or without an id only fits them."""
    mode = model_pb2.IF_EXISTS_ADD if model_id else None
    if piece := rows.small():
        request = api.FitRequest(model_id=model_id, spec=spec, if_exists=mode, omit_summaries=omit_summaries)
        return fit_piece(private(), request, piece)
    first = api.FitStreamRequest(model_id=model_id, spec=spec, if_exists=mode, omit_summaries=omit_summaries)
    connection = private()
    (reply,) = stream_pieces(connection, "FitStream", first, rows.pieces(connection.message_bytes))
    return api.FitStreamResponse.FromString(reply)


@functools.lru_cache(maxsize=32)
def _names(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{j}" for j in range(count))


def _formula(response: str, terms: Sequence[str], intercept: bool) -> str:
    return f"{response} ~ {'' if intercept else '0 + '}{' + '.join(terms)}"
