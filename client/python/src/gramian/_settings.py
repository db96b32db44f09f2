"""The keyword arguments that describe a model and how to read it, and their messages."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np

from gramian._columns import as_numbers, as_values, keys
from gramian._errors import InvalidInput
from gramian.v1 import model_pb2, service_pb2, table_pb2

Duration = float | datetime.timedelta | np.timedelta64
Instant = float | datetime.date | np.datetime64
Covariance = Literal["classical", "cluster", "HC0", "HC1", "HC2", "HC3"]
IfExists = Literal["fail", "replace", "add", "replace_parts"]
Interval = Literal["confidence", "prediction"]


class Position(NamedTuple):
    """Where a batch lies in a log such as a Kafka partition: offsets `first` up to, but without, `end`."""

    source: str
    first: int
    end: int


class Options(TypedDict, total=False):
    """How to read a model. Given to a fit, they are the model's defaults."""

    confidence_level: float
    submodel: str
    anova: bool
    contrasts: Mapping[str, Mapping[str, float]]
    ridge: float
    ridge_gcv: bool
    lasso: float
    l1_ratio: float
    minimum_norm: bool
    window: Duration
    half_life: Duration
    as_of: Instant
    covariance: Covariance
    covariance_matrix: bool
    variance_inflation: bool
    eigenvalues: bool
    cross_validate: bool


class Spec(Options, total=False):
    """What a model sums, besides its formula."""

    weights: str
    frequency_weights: bool
    group_by: str | Sequence[str]
    partition_by: str
    time: str
    step: Duration
    epoch_seconds: bool
    retention: Duration
    on_invalid: Literal["refuse", "skip"]


class Selector(TypedDict, total=False):
    """Picks the stored parts that meet every condition given."""

    groups: Iterable[Any]
    labels: Iterable[Any]
    start: Instant
    end: Instant


def options_message(options: Mapping[str, Any]) -> model_pb2.Options:
    _refuse_unknown(options, Options.__annotations__)
    fields = {name: value for name, value in options.items() if value is not None}
    for name in fields.keys() & {"window", "half_life", "as_of"}:
        fields[name] = seconds(fields[name])
    if "covariance" in fields:
        fields["covariance"] = enum(model_pb2.Covariance, "covariance", fields["covariance"])
    contrasts = [model_pb2.Contrast(name=name, weights=w) for name, w in fields.pop("contrasts", {}).items()]
    return model_pb2.Options(formula=fields.pop("submodel", None), contrasts=contrasts, **fields)


def options_of(spec: Spec) -> Options:
    return cast(Options, {name: value for name, value in spec.items() if name in Options.__annotations__})


def spec_message(formula: str, spec: Spec) -> model_pb2.ModelSpec:
    _refuse_unknown(spec, Spec.__annotations__)
    for name in ("weights", "partition_by", "time"):
        if not isinstance(spec.get(name), str | None):
            raise TypeError(f"{name} must be the name of a column")
    group_by = spec.get("group_by")
    message = model_pb2.ModelSpec(
        formula=formula,
        weights=spec.get("weights"),
        weight_kind=model_pb2.WEIGHT_KIND_FREQUENCY if spec.get("frequency_weights") else None,
        group_by=[group_by] if isinstance(group_by, str) else group_by,
        partition_by=spec.get("partition_by"),
        on_invalid=enum(model_pb2.OnInvalid, "on_invalid", spec.get("on_invalid")),
        options=options_message(options_of(spec)),
        retention=seconds(spec.get("retention")),
    )
    if spec.get("time") or spec.get("step"):
        message.time.column = spec.get("time", "")
        message.time.step = seconds(spec.get("step")) or 0
        message.time.epoch_seconds = spec.get("epoch_seconds", False)
    return message


def position_message(position: tuple[str, int, int] | None) -> model_pb2.Position | None:
    return model_pb2.Position(**Position(*position)._asdict()) if position else None


def selector_message(selector: Selector) -> service_pb2.PartSelector:
    _refuse_unknown(selector, Selector.__annotations__)
    return service_pb2.PartSelector(
        groups=groups_message(selector.get("groups")),
        labels=[group_key(label)[0] for label in _choices("labels", selector.get("labels"))],
        start_time=seconds(selector.get("start")),
        end_time=seconds(selector.get("end")),
    )


def groups_message(groups: Iterable[Any] | None) -> list[table_pb2.Group]:
    return [table_pb2.Group(values=group_key(group)) for group in _choices("groups", groups)]


def group_key(group: Any) -> tuple[str, ...]:
    """Spells a value, or a tuple of them, as the server does."""
    values = group if isinstance(group, tuple | list) else (group,)
    return tuple(v if isinstance(v, str) else keys(_column(v).chunk(0))[0].as_py() for v in values)


def seconds(value: Duration | Instant | None) -> float | None:
    """Converts a time or a duration as a column of them is converted."""
    return None if value is None else float(as_numbers(repr(value), _column(value))[0])


def enum(kind: Any, argument: str, value: str | None) -> Any:
    """Looks up "add" as IF_EXISTS_ADD."""
    prefix = f"{argument.upper()}_"
    choices = {name.removeprefix(prefix).lower(): number for name, number in kind.items() if number}
    if value is not None and value.lower() not in choices:
        raise InvalidInput(f"{argument} must be one of {', '.join(choices)}, not {value!r}", "BAD_OPTIONS")
    return choices[value.lower()] if value else 0


def _column(value: Any) -> Any:
    column = np.array([value]) if isinstance(value, np.datetime64 | np.timedelta64) else [value]
    return as_values(repr(value), column)


def _choices(argument: str, values: Iterable[Any] | None) -> list[Any]:
    # The API reads an empty list as "all", which is never what an empty list of things to delete means.
    if values is None:
        return []
    if isinstance(values, str) or not (chosen := list(values)):
        raise InvalidInput(f"{argument} must be a list with at least one entry", "BAD_REQUEST")
    return chosen


def _refuse_unknown(arguments: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name in arguments.keys() - known.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; the choices are {', '.join(known)}")
