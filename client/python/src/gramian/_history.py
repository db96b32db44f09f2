"""A model's history, as a frame with a row for each group and time step."""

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
    tables = [table for reply in replies for table in api.HistoryResponse.FromString(reply).tables]
    if replies and not tables:
        raise Error("the server is older than this client, and sends no history as columns: upgrade it")
    columns = _joined(tables, len(spec.group_by)) if tables else _without_rows(spec, fields)
    for row in np.flatnonzero(np.isnan(columns["step_start"]))[:1]:
        group = ", ".join(columns[f"group({name})"][row].as_py() for name in spec.group_by)
        raise NotFound(f"the model has no group {group}", "GROUP_NOT_FOUND")
    return _table(columns, spec, fields).to_pandas()


def _joined(tables: Sequence[table_pb2.Table], groups: int) -> dict[str, Any]:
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
        rows += len(table.columns[groups].numbers)
    texts = {column.name for column in tables[0].columns if column.strings}
    return {
        name: pa.array(own, pa.string()) if name in texts else np.array(own + [math.nan] * (rows - len(own)))
        for name, own in values.items()
    }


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
