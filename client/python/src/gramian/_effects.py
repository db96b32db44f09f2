"""The effects of a factor's levels, as a frame with a row for each."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gramian._model import Model
from gramian.v1 import model_pb2, table_pb2
from gramian.v1 import service_pb2 as api

# More than a page can hold, so that each is as full as the server allows.
_PAGE_LEVELS = 1_000_000


def read(model: Model, name: str | None, options: model_pb2.Options, groups: Sequence[dict[str, str]]) -> Any:
    """Each group is given as its values by column. A model without `group_by` has one, which is empty."""
    tables = [table for group in groups for table in _tables(model, name, options, group)]
    return pa.concat_tables(tables or [pa.table({})], promote_options="default").to_pandas()


def _tables(model: Model, name: str | None, options: model_pb2.Options, group: dict[str, str]) -> Iterator[Any]:
    chosen = table_pb2.Group(values=group.values()) if group else None
    request = api.ListEffectsRequest(
        model_id=model.id, group=chosen, name=name, page_size=_PAGE_LEVELS, options=options
    )
    for page in model.connection.pages("ListEffects", request, _flat_page()):
        columns = _columns(page)
        count = len(page.levels.level) // len(page.columns)
        keys = {f"group_{column}" if column in columns else column: pa.repeat(v, count) for column, v in group.items()}
        yield pa.table(keys | columns)


def _columns(page: Any) -> dict[str, Any]:
    """Names them as a history does: an estimate by its term alone, where that name is free."""
    levels, width = pa.array(page.levels.level[:], pa.string()), len(page.columns)
    columns = {name: levels[i::width] for i, name in enumerate(page.columns)}
    estimates = [f"estimate({term})" if term in columns else term for term in page.terms]
    columns |= _dealt(page.levels.estimates, estimates)
    if page.levels.std_errors:
        columns |= _dealt(page.levels.std_errors, [f"std_error({term})" for term in page.terms])
    return columns


def _dealt(numbers: Any, names: Sequence[str]) -> dict[str, Any]:
    values = np.array(numbers[:], np.float64)
    return {name: values[i :: len(names)] for i, name in enumerate(names)}


@functools.cache
def _flat_page() -> Any:
    """ListEffectsResponse, but with a single message for `levels`.

    The parser merges all the levels into that one by joining their lists, so Python never visits a level.
    """
    file = descriptor_pb2.FileDescriptorProto(name="flat_page.proto", package="gramian.v1", syntax="proto3")
    api.LevelEffects.DESCRIPTOR.CopyToProto(file.message_type.add())
    api.ListEffectsResponse.DESCRIPTOR.CopyToProto(page := file.message_type.add())
    (levels,) = (field for field in page.field if field.name == "levels")
    levels.label = levels.LABEL_OPTIONAL
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(api.ListEffectsResponse.DESCRIPTOR.full_name))
