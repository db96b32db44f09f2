"""Works out, with the server, what a write must send: only the server parses formulas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gramian import _wire
from gramian._columns import as_numbers, is_datetime
from gramian._connection import Connection
from gramian._errors import InvalidInput, bad_column
from gramian._frames import Frame
from gramian.v1 import model_pb2
from gramian.v1 import service_pb2 as api

if TYPE_CHECKING:
    from gramian._client import Client

# Computes the quantiles that a df= asks for, over all the rows.
Quantiles = Callable[[api.Quantiles], Sequence[float]]


@dataclass
class Plan:
    spec: model_pb2.ModelSpec
    inputs: Sequence[model_pb2.Input]
    uid: str = ""  # of the model to add to, if it exists


def describe(connection: Connection, request: api.DescribeFormulaRequest) -> api.DescribeFormulaResponse:
    return connection.call("DescribeFormula", request, api.DescribeFormulaResponse)


def resolve(connection: Connection, spec: model_pb2.ModelSpec, names: list[str], quantiles: Quantiles | None) -> Plan:
    """Spells out "." and df=. Without `quantiles`, a df= is left for the server to refuse."""
    request = api.DescribeFormulaRequest(spec=spec, columns=names)
    description = describe(connection, request)
    for column in description.inputs:
        if column.name not in names:
            raise bad_column(column.name, f"is not in the data, whose columns are {_some(names)}")
    if description.quantiles and quantiles:
        for wanted in description.quantiles:
            wanted.values[:] = quantiles(wanted)
            if not wanted.values:
                raise InvalidInput(f"df= needs rows where {wanted.expression} has a value", "BAD_TABLE")
        request.quantiles.extend(description.quantiles)
        description = describe(connection, request)
    request.spec.formula = description.formula
    return Plan(request.spec, list(description.inputs))


def note_datetimes(plan: Plan, frame: Frame) -> None:
    columns = frame.load(column.name for column in plan.inputs)
    plan.spec.datetime_columns[:] = [name for name, values in columns.items() if is_datetime(values)]
    if plan.spec.time.column in plan.spec.datetime_columns:
        plan.spec.time.epoch_seconds = True


def for_model(model: model_pb2.Model, spec: model_pb2.ModelSpec | None) -> Plan:
    """Plans to add to a model. The server checks that the spec, if the caller gave one, is the model's."""
    if spec and spec.HasField("time"):
        spec.time.epoch_seconds |= model.spec.time.epoch_seconds
    return Plan(spec or model.spec, list(model.inputs), model.uid)


def finite_values(wanted: api.Quantiles, frame: Frame, private: Callable[[], "Client"]) -> _wire.Floats:
    """The values in one frame of the column or expression whose quantiles are wanted."""
    if wanted.column:
        values = np.concatenate([[], *(as_numbers(*column) for column in frame.load([wanted.column]).items())])
    else:
        values = _evaluate(private(), wanted.expression, frame)
    return np.extract(np.isfinite(values), values)


def _evaluate(client: "Client", expression: str, frame: Frame) -> _wire.Floats:
    """Computes an expression such as log(x) exactly as a fit will: it is the residual of a model that predicts 0."""
    response = f"I({expression})"
    columns = frame.load(column.name for column in client.describe(f"{response} ~ 1").inputs)
    data = columns | {"(zero)": np.broadcast_to(0.0, max(map(len, columns.values()), default=0))}
    with client._temporary() as model_id:
        return client.fit(f"{response} ~ 0 + `(zero)`", data, model_id, on_invalid="skip").diagnose(data).residuals


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
