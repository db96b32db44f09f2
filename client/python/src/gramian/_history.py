"""A model's history, as a frame with a row for each group and time step."""

import collections
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from gramian import _settings, _times, _wire
from gramian._errors import NotFound
from gramian._model import Model
from gramian._results._summary import group_columns, notes_column, value
from gramian._times import Instant
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api


def read(
    model: Model, groups: Iterable[Any] | None, start: Instant | None, end: Instant | None, options: Mapping[str, Any]
) -> Any:
    spec = model.get().spec
    request = api.HistoryRequest(
        model_id=model.id,
        groups=_settings.groups_message(groups, spec),
        options=_settings.options_message(options, spec.time),
        start_time=None if start is None else _times.instant("start", start, spec.time),
        end_time=None if end is None else _times.instant("end", end, spec.time),
    ).SerializeToString()
    replies = model.connection.retry(lambda: model.connection.stream("History").exchange([request]))
    summaries = [summary for reply in replies for summary in api.HistoryResponse.FromString(reply).summaries]
    for summary in summaries:
        if not summary.HasField("step"):
            raise NotFound(f"the model has no group {', '.join(summary.group)}", "GROUP_NOT_FOUND")
    return _table(summaries, spec).to_pandas()


def _table(summaries: list[summary_pb2.Summary], spec: model_pb2.ModelSpec) -> Any:
    when = {"time": _times.as_column([summary.step.start for summary in summaries], spec.time)}
    statistics = {field: np.array([value(s, field) for s in summaries]) for field in ("rows", "sigma", "r_squared")}
    for field in ("rows", "bias", "rmse"):
        statistics[f"forecast_{field}"] = np.array([value(summary.forecast, field) for summary in summaries])
    statistics["notes"] = notes_column(summaries)
    # A level has no coefficient until its first row.
    blank = functools.partial(np.full, len(summaries), np.nan)
    estimates: dict[str, _wire.Floats] = collections.defaultdict(blank)
    errors: dict[str, _wire.Floats] = collections.defaultdict(blank)
    for row, summary in enumerate(summaries):
        for c in (*summary.coefficients, *summary.contrasts):
            name = f"estimate({c.name})" if c.name in when or c.name in statistics else c.name
            estimates[name][row] = _wire.optional(c, "estimate")
            errors[f"std_error({c.name})"][row] = _wire.optional(c, "std_error")
    columns = when | estimates | errors | statistics
    return pa.table(group_columns(summaries, spec, columns) | columns)
