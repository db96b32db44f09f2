"""Diagnoses the rows that a model keeps, and reads them back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gramian import _times
from gramian._errors import PermissionDenied
from gramian._model import Model
from gramian._results._rows import Reply
from gramian.v1 import model_pb2, table_pb2
from gramian.v1 import service_pb2 as api


def diagnose(
    model: Model, stored: model_pb2.Model, request: api.DiagnoseRequest, groups: Sequence[tuple[str, ...]] | None
) -> tuple[list[Reply], Any]:
    """The replies for all groups or some, and an Arrow table of their rows: None, if the token may not have those."""
    try:
        replies = _exchange(model, request, return_rows=True)
    except PermissionDenied:
        if groups:  # only the rows tell whose each residual is
            raise
        return _exchange(model, request, return_rows=False), None
    rows = _joined([reply.rest.table for reply in replies], stored)
    if not (groups and len(rows)):
        return replies, rows
    wanted = set(groups)
    keys = zip(*(rows[name].cast(pa.string()).to_pylist() for name in stored.spec.group_by), strict=True)
    chosen = np.array([key in wanted for key in keys], bool)
    ends = np.cumsum([len(reply.columns.get("fitted", ())) for reply in replies])
    narrowed = [_only(reply, own, wanted) for reply, own in zip(replies, np.split(chosen, ends[:-1]), strict=True)]
    return narrowed, rows.filter(chosen)


def _exchange(model: Model, request: api.DiagnoseRequest, return_rows: bool) -> list[Reply]:
    request.return_rows = return_rows
    return [Reply.parse(api.DiagnoseResponse, reply) for reply in model.connection.replies("Diagnose", request)]


def _only(reply: Reply, chosen: Any, groups: set[tuple[str, ...]]) -> Reply:
    rest = api.DiagnoseResponse(version=reply.rest.version)
    rest.summaries.extend(summary for summary in reply.rest.summaries if tuple(summary.group) in groups)
    places = np.cumsum(chosen) - 1
    for problem in reply.rest.problems:
        if chosen[problem.row]:
            rest.problems.add(row=places[problem.row], reason=problem.reason, message=problem.message)
    return Reply({name: values[chosen] for name, values in reply.columns.items()}, rest)


def _joined(tables: Sequence[table_pb2.Table], stored: model_pb2.Model) -> Any:
    types = {column.name: column.type for column in stored.inputs}
    chunks: dict[str, list[Any]] = {}
    for table in tables:
        for column in table.columns:
            chunks.setdefault(column.name, []).append(_values(column, types[column.name], stored.spec.time.zone))
    for own in chunks.values():
        if len({chunk.type for chunk in own}) > 1:  # keys may be integers in one table, and text in the next
            own[:] = [chunk.cast(pa.string()) for chunk in own]
    return pa.table({name: pa.chunked_array(own) for name, own in chunks.items()})


def _values(column: table_pb2.Column, kind: model_pb2.InputType, zone: str) -> Any:
    if column.strings:
        strings = pa.array([text or None for text in column.strings], pa.string())
        return strings.take(np.array(column.codes)) if column.codes else strings
    numbers = np.array(column.integers or column.numbers)
    if column.sparse_length:
        numbers = np.zeros(column.sparse_length)
        numbers[np.array(column.sparse_rows, int)] = column.sparse_numbers
    if kind == model_pb2.INPUT_TYPE_DATETIME:
        return _times.as_column(numbers, model_pb2.Time(epoch_seconds=True, zone=zone))
    values = pa.array(numbers, from_pandas=True)
    return values.cast(pa.bool_()) if kind == model_pb2.INPUT_TYPE_BOOLEAN else values
