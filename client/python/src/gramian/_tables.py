"""Chosen fields of many summaries, as a frame with a row for each group, or for each group and time step."""

import collections
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gramian import _settings, _times
from gramian._errors import Error, NotFound
from gramian._model import Model
from gramian._times import Instant
from gramian.v1 import model_pb2, summary_pb2, table_pb2
from gramian.v1 import service_pb2 as api

_USUAL_FIELDS = ("estimate", "std_error", "rows", "sigma", "r_squared")
_FORECAST_FIELDS = ("forecast_rows", "forecast_bias", "forecast_rmse")
# Each gives a column for every coefficient, random term or smooth.
_LISTS = (*summary_pb2.Coefficient.DESCRIPTOR.fields_by_name, "std_dev", "correlation", "levels", "edf")
_OLD_SERVER = "the server is older than this client, and sends no summaries as columns: upgrade it"
_TIMES = ("step_start", "span_start", "span_end")
_TEXTS = ("formula", "notes", "note_codes")


def history(
    model: Model,
    groups: Iterable[Any] | None,
    start: Instant | None,
    end: Instant | None,
    options: Mapping[str, Any],
    fields: str | Sequence[str] | None = None,
) -> Any:
    spec = model.get().spec
    fields = _names([*_USUAL_FIELDS, *_FORECAST_FIELDS, "notes"] if fields is None else fields)
    request = api.HistoryRequest(
        model_id=model.id,
        groups=_settings.groups_message(groups, spec),
        options=_settings.options_message(options, spec.time),
        start_time=None if start is None else _times.instant("start", start, spec.time),
        end_time=None if end is None else _times.instant("end", end, spec.time),
        fields=fields,
    )
    replies = model.connection.replies("History", request)
    tables = [table for reply in replies for table in api.HistoryResponse.FromString(reply).tables]
    if replies and not tables:
        raise Error(_OLD_SERVER)
    fields = ["step_start", *fields]
    columns = _joined(tables) if tables else _without_rows(spec, fields)
    if len(unknown := np.flatnonzero(np.isnan(columns["step_start"]))):
        group = ", ".join(columns[f"group({name})"][unknown[0]].as_py() for name in spec.group_by)
        raise NotFound(f"the model has no group {group}", "GROUP_NOT_FOUND")
    return _table(columns, spec, fields).to_pandas()


def summaries(
    model: Model,
    groups: Iterable[Any] | None,
    options: Mapping[str, Any],
    fields: str | Sequence[str] | None,
    order_by: str | None,
    descending: bool,
    limit: int | None,
) -> Any:
    spec = model.get().spec
    fields = _names([*_USUAL_FIELDS, "notes"] if fields is None else fields)
    request = api.SummarizeRequest(
        model_id=model.id,
        groups=_settings.groups_message(groups, spec),
        options=_settings.options_message(options, spec.time),
        fields=fields,
        order_by=_settings.text("order_by", order_by),
        descending=_settings.flag("descending", descending),
        page_size=_settings.count("limit", limit),
    )
    tables: list[table_pb2.Table] = []
    for page in model.connection.pages("Summarize", request, api.SummarizeResponse):
        if page.summaries:
            raise Error(_OLD_SERVER)
        tables += page.tables
        if limit:
            request.page_size -= sum(map(_rows, page.tables))
            if not request.page_size:
                break
    return _table(_joined(tables) if tables else _without_rows(spec, fields), spec, fields).to_pandas()


def _names(fields: str | Sequence[str]) -> list[str]:
    names = [fields] if isinstance(fields, str) else list(fields)
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f'fields must be names such as ["estimate", "p_value"], not {names!r}')
    return names


def _rows(table: table_pb2.Table) -> int:
    if not table.columns:
        return 0
    first = table.columns[0]
    return len(first.codes or first.integers or first.numbers)


def _joined(tables: Sequence[table_pb2.Table]) -> dict[str, Any]:
    """Numbers as NumPy arrays, and text as Arrow's. Where levels come and go there are many tables of few rows."""
    values: dict[str, list[Any]] = collections.defaultdict(list)
    rows = 0
    for table in tables:
        for column in table.columns:
            own = values[column.name]
            own += [math.nan] * (rows - len(own))  # a level has no coefficient until its first row
            if strings := [text or None for text in column.strings]:
                own += map(strings.__getitem__, column.codes)
            else:
                own += column.integers or column.numbers
        rows += _rows(table)
    texts = {column.name for column in tables[0].columns if column.strings}
    return {
        name: pa.array(own, pa.string()) if name in texts else np.array(own + [math.nan] * (rows - len(own)))
        for name, own in values.items()
    }


def _without_rows(spec: model_pb2.ModelSpec, fields: Sequence[str]) -> dict[str, Any]:
    numbers = [name for name in fields if name not in _LISTS]
    texts = [*(f"group({name})" for name in spec.group_by), *(name for name in fields if name in _TEXTS)]
    return dict.fromkeys(numbers, np.empty(0)) | dict.fromkeys(texts, pa.array([], pa.string()))


def _table(columns: dict[str, Any], spec: model_pb2.ModelSpec, fields: Sequence[str]) -> Any:
    """Orders the columns by field, and gives groups and estimates their bare names where those are free."""
    groups = {name: columns.pop(f"group({name})") for name in spec.group_by}
    order = {field: place for place, field in enumerate(fields)}
    titled = {}
    for name in sorted(columns, key=lambda name: order[name if name in order else name.partition("(")[0]]):
        field, _, rest = name.partition("(")
        term = rest.removesuffix(")")
        title = "time" if name == "step_start" else name
        if field == "estimate" and term != "time" and term not in columns:
            title = term
        titled[title] = _times.as_column(columns[name], spec.time) if name in _TIMES else columns[name]
    return pa.table({f"group_{name}" if name in titled else name: keys for name, keys in groups.items()} | titled)
