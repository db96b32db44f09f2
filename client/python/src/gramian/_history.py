"""A model's history, as a frame with a row for each group and time step."""

import collections
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gramian import _settings, _times, _wire
from gramian._errors import Error, NotFound
from gramian._model import Model
from gramian._times import Instant
from gramian.v1 import model_pb2, summary_pb2, table_pb2
from gramian.v1 import service_pb2 as api

_USUAL_FIELDS = (
    *("estimate", "std_error", "rows", "sigma", "r_squared"),
    *("forecast_rows", "forecast_bias", "forecast_rmse", "notes"),
)
_TIMES = ("step_start", "span_start", "span_end")
_TEXTS = ("formula", "notes", "note_codes")


def read(
    model: Model,
    groups: Iterable[Any] | None,
    start: Instant | None,
    end: Instant | None,
    options: Mapping[str, Any],
    fields: str | Sequence[str] | None = None,
) -> Any:
    spec = model.get().spec
    fields = [fields] if isinstance(fields, str) else list(_USUAL_FIELDS if fields is None else fields)
    if not fields or not all(isinstance(field, str) for field in fields):
        raise TypeError(f'fields must be names such as ["estimate", "p_value"], not {fields!r}')
    request = api.HistoryRequest(
        model_id=model.id,
        groups=_settings.groups_message(groups, spec),
        options=_settings.options_message(options, spec.time),
        start_time=None if start is None else _times.instant("start", start, spec.time),
        end_time=None if end is None else _times.instant("end", end, spec.time),
        fields=fields,
    ).SerializeToString()
    replies = model.connection.retry(lambda: model.connection.stream("History").exchange([request]))
    tables = [table for reply in replies for table in _parts(reply, api.HistoryResponse.TABLES_FIELD_NUMBER)]
    if replies and not tables:
        raise Error("the server is older than this client, and sends no history as columns: upgrade it")
    columns = _joined([_columns(table) for table in tables]) if tables else _without_rows(spec, fields)
    for row in np.flatnonzero(np.isnan(columns["step_start"]))[:1]:
        group = ", ".join(columns[f"group({name})"][row].as_py() for name in spec.group_by)
        raise NotFound(f"the model has no group {group}", "GROUP_NOT_FOUND")
    return _table(columns, spec, fields).to_pandas()


def _parts(message: bytes | memoryview, field: int) -> list[memoryview]:
    """A field's entries, as they are on the wire."""
    return [content for number, _, content in _wire.fields(message) if number == field]


def _columns(table: memoryview) -> dict[str, Any]:
    """Numbers as NumPy arrays, and text as Arrow's."""
    columns = {}
    for encoded in _parts(table, table_pb2.Table.COLUMNS_FIELD_NUMBER):
        arrays, rest = _wire.split(encoded, [table_pb2.Column.NUMBERS_FIELD_NUMBER])
        column = table_pb2.Column.FromString(rest)
        values: Any
        if column.strings:
            codes = np.fromiter(column.codes, np.int32, len(column.codes))
            values = pa.array([text or None for text in column.strings], pa.string()).take(codes)
        elif column.integers:
            values = np.fromiter(column.integers, np.int64, len(column.integers))
        else:
            values = arrays[table_pb2.Column.NUMBERS_FIELD_NUMBER]
        columns[column.name] = values
    return columns


def _joined(tables: list[dict[str, Any]]) -> dict[str, Any]:
    sizes = [len(table["step_start"]) for table in tables]
    pieces = collections.defaultdict(list)
    for table, first in zip(tables, np.cumsum([0, *sizes]), strict=False):
        for name, values in table.items():
            pieces[name].append((first, values))
    columns = {}
    for name, placed in pieces.items():
        if len(placed) == len(tables):
            concatenate = np.concatenate if isinstance(placed[0][1], np.ndarray) else pa.concat_arrays
            columns[name] = concatenate([values for _, values in placed])
            continue
        columns[name] = np.full(sum(sizes), math.nan)  # a level has no coefficient until its first row
        for first, values in placed:
            columns[name][first : first + len(values)] = values
    return columns


def _without_rows(spec: model_pb2.ModelSpec, fields: Sequence[str]) -> dict[str, Any]:
    of_coefficients = summary_pb2.Coefficient.DESCRIPTOR.fields_by_name
    numbers = [name for name in ("step_start", *fields) if name not in of_coefficients]
    texts = [*(f"group({name})" for name in spec.group_by), *(name for name in fields if name in _TEXTS)]
    return dict.fromkeys(numbers, np.empty(0)) | dict.fromkeys(texts, pa.array([], pa.string()))


def _table(columns: dict[str, Any], spec: model_pb2.ModelSpec, fields: Sequence[str]) -> Any:
    """Orders the columns by field, and gives groups and estimates their bare names where those are free."""
    groups = {name: columns.pop(f"group({name})") for name in spec.group_by}
    order = {field: place for place, field in enumerate(("step_start", *fields))}
    titled = {}
    for name in sorted(columns, key=lambda name: order[name.partition("(")[0]]):
        field, _, rest = name.partition("(")
        term = rest.removesuffix(")")
        title = "time" if name == "step_start" else name
        if field == "estimate" and term != "time" and term not in columns:
            title = term
        titled[title] = _times.as_column(columns[name], spec.time) if name in _TIMES else columns[name]
    return pa.table({f"group_{name}" if name in titled else name: keys for name, keys in groups.items()} | titled)
