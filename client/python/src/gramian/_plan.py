"""Works out, with the server, what a write must send: only the server parses formulas and durations."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from gramian import _settings
from gramian._connection import Connection
from gramian._data._frames import Frame
from gramian._data._source import Reading
from gramian._data._values import Values, is_datetime, is_single_precision
from gramian._data._zones import is_utc, zone_of
from gramian._errors import InvalidInput, bad_column
from gramian._settings import Spec
from gramian.v1 import model_pb2
from gramian.v1 import service_pb2 as api


@dataclass
class Plan:
    spec: model_pb2.ModelSpec
    inputs: Sequence[model_pb2.Input]
    uid: str = ""  # of the model to add to, if it exists

    @property
    def reading(self) -> Reading:
        return Reading(self.inputs, self.spec.time.zone)


def describe(connection: Connection, request: api.DescribeFormulaRequest) -> api.DescribeFormulaResponse:
    return api.DescribeFormulaResponse.FromString(connection.recall("DescribeFormula", request.SerializeToString()))


def for_new_model(connection: Connection, formula: str, spec: Spec, first: Frame) -> Plan:
    """Spells out ".", and notes what the columns' types say."""
    request = api.DescribeFormulaRequest(spec=_settings.columns_message(formula, spec), columns=first.names)
    description = describe(connection, request)
    inputs = list(description.inputs)
    _check_present([column.name for column in inputs], first)
    message = request.spec
    message.formula = description.formula
    columns = first.load(column.name for column in inputs)
    if not message.time.zone and (zone := _zone_of_columns(columns, message.time.column)):
        message.time.zone = zone
    if message.time.column and is_datetime(columns[message.time.column]):
        message.time.epoch_seconds = True
    _settings.add_step(message, spec)
    message = _read_durations(connection, message)
    _settings.complete(message, spec, message.time)
    message = _read_durations(connection, message)
    as_numbers = (column.name for column in inputs if column.type != model_pb2.INPUT_TYPE_TEXT)
    message.datetime_columns[:] = [name for name in as_numbers if is_datetime(columns[name])]
    message.single_precision_columns[:] = [name for name, values in columns.items() if is_single_precision(values)]
    terms = columns.keys() - {*message.group_by, *message.cluster_by}
    for name, order in first.category_orders(terms, message.time.zone).items():
        message.level_orders[name].values[:] = order
        message.level_orders[name].ordered = columns[name].type.ordered
    return Plan(message, inputs)


def for_model(model: model_pb2.Model, formula: str | None, spec: Spec) -> Plan:
    """Plans to add to a model. The server checks that the spec, if the caller gave one, is the model's."""
    if formula is None:
        return Plan(model.spec, list(model.inputs), model.uid)
    message = _settings.columns_message(formula, spec)
    if message.time.column:
        message.time.epoch_seconds |= model.spec.time.epoch_seconds
    if model.spec.time.zone:
        message.time.zone = message.time.zone or model.spec.time.zone
    _settings.add_step(message, spec)
    _settings.complete(message, spec, model.spec.time)
    return Plan(message, list(model.inputs), model.uid)


def _read_durations(connection: Connection, message: model_pb2.ModelSpec) -> model_pb2.ModelSpec:
    """Asks the server what the spec's lengths of time in text come to, if it has any."""
    parts = (message, message.time, message.options)
    if not any(field.name.endswith("_text") for part in parts for field, _ in part.ListFields()):
        return message
    return describe(connection, api.DescribeFormulaRequest(spec=message)).spec


def _zone_of_columns(columns: dict[str, Values], time_column: str) -> str:
    """The zone whose days and months the columns mean: that of the time column, or else their only one but UTC."""
    zones = {name: zone_of(values) for name, values in columns.items()}
    if zones.get(time_column):
        zones = {time_column: zones[time_column]}
    local = sorted({zone for zone in zones.values() if not is_utc(zone)})
    if len(local) > 1:
        advice = "pass time_zone= to say whose days and months the model counts"
        raise InvalidInput(f"the columns' datetimes are in the zones {' and '.join(local)}: {advice}", "BAD_SPEC")
    return local[0] if local else ""


def _check_present(wanted: list[str], frame: Frame) -> None:
    for name in wanted:
        if name not in frame:
            names = frame.names
            listed = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
            advice = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, names, 1))
            raise bad_column(name, f"is not in the data, whose columns are {listed}{advice}")
