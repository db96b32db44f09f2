"""The keyword arguments that describe a model and how to read it, and their messages."""

import contextlib
import datetime
import difflib
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np
import pyarrow as pa

from gramian import _times
from gramian._data._values import datetime_key, is_scalar, keys, scalar_values
from gramian._errors import InvalidInput
from gramian._times import Duration, Instant
from gramian.v1 import model_pb2, service_pb2, table_pb2

Covariance = Literal["classical", "cluster", "HC0", "HC1", "HC2", "HC3", "newey_west"]
Loss = Literal[
    "squared",
    "huber",
    "quantile",
    "logistic",
    "probit",
    "poisson",
    "quasipoisson",
    "negative_binomial",
    "gamma",
    "tweedie",
]
IfExists = Literal["fail", "replace", "add", "replace_parts"]
Interval = Literal["confidence", "prediction"]
Dialect = Literal["duckdb", "postgres", "sqlite"]
Contrast = str | Mapping[str, float]
Hypotheses = str | Sequence[str]
Bounds = tuple[float | None, float | None]

#: The name under which weights that were given as an array travel.
WEIGHTS_COLUMN = "(weights)"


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
    contrasts: str | Sequence[Contrast] | Mapping[str, Contrast]
    tests: str | Sequence[Hypotheses] | Mapping[str, Hypotheses]
    marginal_effects: bool
    partial_effects: bool
    bounds: Mapping[str, Bounds]
    ridge: float
    ridge_gcv: bool
    lasso: float
    l1_ratio: float
    lasso_cv: bool
    one_standard_error: bool
    folds: int
    standardize: bool
    minimum_norm: bool
    window: Duration
    half_life: Duration
    as_of: Instant
    covariance: Covariance
    lags: int
    covariance_matrix: bool
    variance_inflation: bool
    eigenvalues: bool
    cross_validate: bool
    cold_start: bool
    max_staleness: float | datetime.timedelta | np.timedelta64


class Spec(Options, total=False):
    """What a model sums and keeps, besides its formula."""

    loss: Loss
    huber_k: float
    quantile: float
    tweedie_power: float
    weights: Any
    frequency_weights: bool
    group_by: str | Sequence[str]
    partition_by: str
    cluster: str | Sequence[str]
    time: str
    step: Duration
    time_zone: str
    first_weekday: int
    epoch_seconds: bool
    retention: Duration
    on_invalid: Literal["refuse", "skip"]
    level_case: Literal["keep", "lower", "upper"]
    keep_rows: bool


class Selector(TypedDict, total=False):
    """Picks the stored parts that meet every condition given."""

    groups: Iterable[Any]
    labels: Iterable[Any]
    start: Instant
    end: Instant


_KINDS: dict[Any, tuple[Any, str]] = {
    bool: (bool | np.bool_, "True or False"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}
# What people mean by the values of a wrong type that they give most often.
_ADVICE = {
    "ridge": "ridge_gcv=True chooses the penalty",
    "lasso": "lasso_cv=True chooses the penalty",
    **dict.fromkeys(["cross_validate", "lasso_cv"], "the folds have an argument of their own, as in folds=5"),
    "folds": "for a column of folds, use partition_by",
    "frequency_weights": 'write weights="COLUMN", frequency_weights=True',
    **dict.fromkeys(["partition_by", "time"], "give the name of a column"),
}
# The names that other packages have for our arguments.
_SYNONYMS = {
    **dict.fromkeys(["cov_type", "vcov"], "covariance"),
    **dict.fromkeys(["q", "tau"], "quantile"),
    **dict.fromkeys(["cv", "nfolds"], "folds"),
    **dict.fromkeys(["power", "var_power"], "tweedie_power"),
    **dict.fromkeys(["positive", "lower_bounds", "upper_bounds"], "bounds"),
    "family": "loss",
    "maxlags": "lags",
    "freq_weights": "weights",
    "split": "group_by",
}


def options_message(options: Mapping[str, Any], clock: model_pb2.Time) -> model_pb2.Options:
    fields = _checked(options, Options)
    for name in fields.keys() & {"window", "half_life"}:
        fields.update(_times.duration(name, fields.pop(name), clock))
    if "max_staleness" in fields:
        fields["max_staleness"] = _times.seconds("max_staleness", fields["max_staleness"])
    if "as_of" in fields:
        fields["as_of"] = _times.instant("as_of", fields["as_of"], clock)
    if "covariance" in fields:
        fields["covariance"] = enum(model_pb2.Covariance, "covariance", fields["covariance"])
    # In each of these, one empty entry turns a model's default off.
    if "contrasts" in fields:
        fields["contrasts"] = [_contrast(*named) for named in _named(fields["contrasts"])] or [{}]
    if "tests" in fields:
        fields["tests"] = [_test(*named) for named in _named(fields["tests"])] or [{}]
    if "bounds" in fields:
        fields["bounds"] = _bounds(fields["bounds"]) or {"": {}}
    return model_pb2.Options(**{option_field(name): value for name, value in fields.items()})


def defaults_message(options: Mapping[str, Any], clock: model_pb2.Time) -> model_pb2.Options:
    """A model's own options, among which an empty list has no default to turn off."""
    message = options_message(options, clock)
    for name, value in options.items():
        if isinstance(value, list | tuple | Mapping) and not value:
            message.ClearField(cast(Any, name))
    return message


def option_field(name: str) -> str:
    return "formula" if name == "submodel" else name


def options_of(spec: Spec) -> Options:
    return cast(Options, {k: v for k, v in spec.items() if k in Options.__annotations__ and v is not None})


def needs_rows(options: Options) -> bool:
    return str(options.get("covariance")).upper().startswith("HC")


def check_formula(formula: str | None) -> None:
    if not isinstance(formula, str | None):
        raise TypeError(f'the formula must be text such as "y ~ x", not {_kind(formula)}: check the order of arguments')


def columns_message(formula: str, spec: Spec) -> model_pb2.ModelSpec:
    """The part of a spec that decides which columns are read. `complete` adds the rest."""
    check_formula(formula)
    fields = _checked(spec, Spec)
    weights = WEIGHTS_COLUMN if weights_column(fields.get("weights")) else text("weights", fields.get("weights"))
    message = model_pb2.ModelSpec(
        formula=formula,
        loss=enum(model_pb2.Loss, "loss", fields.get("loss")),
        huber_k=fields.get("huber_k"),
        quantile=fields.get("quantile"),
        tweedie_power=fields.get("tweedie_power"),
        weights=weights,
        weight_kind=model_pb2.WEIGHT_KIND_FREQUENCY if fields.get("frequency_weights") else None,
        group_by=_names("group_by", fields.get("group_by")),
        partition_by=text("partition_by", fields.get("partition_by")),
        cluster_by=_names("cluster", fields.get("cluster")),
        on_invalid=enum(model_pb2.OnInvalid, "on_invalid", fields.get("on_invalid")),
        level_case=enum(model_pb2.LevelCase, "level_case", fields.get("level_case")),
        keep_rows=fields.get("keep_rows", False),
    )
    if fields.keys() & {"time", "step", "first_weekday"} or fields.get("epoch_seconds"):
        if not ("time" in fields and "step" in fields):
            raise InvalidInput('a model over time needs both time= and step=, as in time="date", step="1d"', "BAD_SPEC")
        message.time.column = text("time", fields["time"]) or ""
        message.time.step = 1  # until the column's type is known
        message.time.epoch_seconds = fields.get("epoch_seconds", False)
    if zone := text("time_zone", fields.get("time_zone")):
        message.time.zone = zone
    return message


def add_step(message: model_pb2.ModelSpec, spec: Spec) -> None:
    """Adds the step, once it is known whether the time column holds datetimes."""
    if message.time.column:
        message.time.ClearField("step")
        message.time.MergeFrom(model_pb2.Time(**_times.duration("step", spec["step"], message.time)))
        message.time.first_weekday = spec.get("first_weekday") or 0


def complete(message: model_pb2.ModelSpec, spec: Spec, clock: model_pb2.Time) -> None:
    """Adds the settings whose meaning depends on the step."""
    if spec.get("retention") is not None:
        message.MergeFrom(model_pb2.ModelSpec(**_times.duration("retention", spec["retention"], clock)))
    message.options.CopyFrom(defaults_message(options_of(spec), clock))


def weights_column(weights: Any, name: str = WEIGHTS_COLUMN) -> dict[str, Any]:
    """The column to add to the data, if the weights are not the name of one."""
    if weights is None or isinstance(weights, str):
        return {}
    if is_scalar(weights):
        raise TypeError(f"weights must be the name of a column, or an array with one for each row, not {weights!r}")
    return {name: weights}


def position_message(position: tuple[str, int, int] | None) -> model_pb2.Position | None:
    match position:
        case None:
            return None
        case (str(source), numbers.Integral() as first, numbers.Integral() as end):
            return model_pb2.Position(source=source, first=int(first), end=int(end))
    raise TypeError(f'position must be (source, first, end), such as ("orders/3", 0, 100), not {position!r}')


def selector_message(selector: Selector, spec: model_pb2.ModelSpec) -> service_pb2.PartSelector:
    fields = _checked(selector, Selector)
    return service_pb2.PartSelector(
        groups=groups_message(fields.get("groups"), spec),
        labels=[_key(label, spec) for label in _choices("labels", fields.get("labels"))],
        **{f"{end}_time": _times.instant(end, fields[end], spec.time) for end in fields.keys() & {"start", "end"}},
    )


def groups_message(groups: Iterable[Any] | None, spec: model_pb2.ModelSpec) -> list[table_pb2.Group]:
    return [table_pb2.Group(values=group_key(group, spec)) for group in _choices("groups", groups)]


def group_key(group: Any, spec: model_pb2.ModelSpec) -> tuple[str, ...]:
    """Spells a value, or a tuple of them, as the server does."""
    values = group if isinstance(group, tuple | list) else (group,)
    return tuple(_key(value, spec) for value in values)


def held_key(group: Sequence[str], spec: model_pb2.ModelSpec) -> tuple[str, ...]:
    """Respells a model's key as `group_key` would. Models of formats 1 and 2 hold some datetimes as seconds."""
    key = list(group)
    for i, column in enumerate(spec.group_by):
        if column in spec.datetime_columns:
            with contextlib.suppress(ValueError):
                key[i] = datetime_key(float(key[i]), spec.time.zone, wall_clock=False)
    return tuple(key)


def enum(kind: Any, argument: str, value: str | None) -> Any:
    """Looks up "add" as IF_EXISTS_ADD."""
    if value is None:
        return 0
    prefix = f"{argument.upper()}_"
    choices = {name.removeprefix(prefix).lower(): number for name, number in kind.items() if number}
    word = value.lower().replace("-", "_") if isinstance(value, str) else None
    if word not in choices:
        raise InvalidInput(f"{argument} must be one of {', '.join(choices)}, not {value!r}", "BAD_OPTIONS")
    return choices[word]


def text(argument: str, value: str | None) -> str | None:
    """Refuses empty text, which the API would read as none."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{argument} must be text, not {_kind(value)}")
    if value == "":
        raise InvalidInput(f"{argument} is empty: leave it out, or pass None, to have none", "BAD_REQUEST")
    return value


def flag(argument: str, value: bool) -> bool:
    if not _is_a(value, bool):
        raise TypeError(f"{argument} must be True or False, not {_kind(value)}")
    return bool(value)


def count(argument: str, value: int | None) -> int | None:
    """Refuses 0, which the API would read as none, and holds the rest to what an int32 can say."""
    if value is None:
        return None
    if not _is_a(value, int):
        raise TypeError(f"{argument} must be a whole number, not {_kind(value)}")
    if value < 1:
        raise InvalidInput(f"{argument} must be at least 1, not {value}", "BAD_REQUEST")
    return min(int(value), 2**31 - 1)


def _checked(arguments: Mapping[str, Any], known: type) -> dict[str, Any]:
    """The arguments that are not None, once their names and simple types are right."""
    kinds = known.__annotations__
    for name, value in arguments.items():
        if name in ("timeout", "deadline"):
            raise TypeError(
                f"unexpected keyword argument {name!r}; make the call inside `with gramian.deadline(seconds):`"
            )
        if name not in kinds:
            near = _SYNONYMS.get(name) or next(iter(difflib.get_close_matches(name, kinds, 1)), None)
            advice = f"did you mean {near!r}?" if near in kinds else f"the choices are {', '.join(kinds)}"
            raise TypeError(f"unexpected keyword argument {name!r}; {advice}")
        if value is not None and kinds[name] in _KINDS and not _is_a(value, kinds[name]):
            advice = f": {_ADVICE[name]}" if name in _ADVICE else ""
            raise TypeError(f"{name} must be {_KINDS[kinds[name]][1]}, not {_kind(value)}{advice}")
    return {name: kinds[name](v) if kinds[name] in _KINDS else v for name, v in arguments.items() if v is not None}


def _is_a(value: Any, kind: type) -> bool:
    if isinstance(value, bool):  # which Python counts as a number
        return kind is bool
    return isinstance(value, _KINDS[kind][0]) or (kind is bool and isinstance(value, int) and value in (0, 1))


def _kind(value: Any) -> str:
    return repr(value) if is_scalar(value) else f"a {type(value).__name__}"


def _names(argument: str, names: Any) -> list[str]:
    if names is None:
        return []
    listed = [names] if is_scalar(names) else list(names)
    # A Series of text is a column's values.
    if (hasattr(names, "to_frame") and not hasattr(names, "get_loc")) or not all(isinstance(n, str) for n in listed):
        raise TypeError(f"{argument} must be the name of a column, or a list of names, not {_kind(names)}")
    return [text(argument, name) or "" for name in listed]


def _named(entries: Any) -> list[tuple[str, Any]]:
    """One entry, a list of them or a dict, as pairs of a name and an entry."""
    if isinstance(entries, Mapping):
        return [(str(name), entry) for name, entry in entries.items()]
    return [("", entry) for entry in ([entries] if is_scalar(entries) else entries)]


def _test(name: str, hypotheses: Any) -> dict[str, Any]:
    listed = [hypotheses] if is_scalar(hypotheses) else list(hypotheses)
    if not (listed and all(isinstance(hypothesis, str) for hypothesis in listed)):
        raise TypeError('a hypothesis must be text: the name of a term, or an equation such as "a = b"')
    return {"name": name, "hypotheses": listed}


def _contrast(name: str, contrast: Any) -> model_pb2.Contrast:
    if isinstance(contrast, str):
        return model_pb2.Contrast(name=name, expression=text("a contrast", contrast))
    if not (isinstance(contrast, Mapping) and all(isinstance(c, str) and _is_a(w, float) for c, w in contrast.items())):
        raise TypeError('write contrasts as "a - b", as a list of those, or as {name: {coefficient: weight}}')
    return model_pb2.Contrast(name=name, weights=contrast)


def _bounds(bounds: Any) -> dict[str, model_pb2.Bounds]:
    if not (isinstance(bounds, Mapping) and all(isinstance(name, str) for name in bounds)):
        raise TypeError(f'bounds must be a dict by name, such as {{"x": (0, None)}}, not {_kind(bounds)}')
    messages = {}
    for name, pair in bounds.items():
        ends = list(pair) if isinstance(pair, tuple | list | np.ndarray) else []
        if len(ends) != 2 or not all(end is None or _is_a(end, float) for end in ends):
            raise TypeError(f"the bounds of {name!r} must be (lower, upper), each a number or None, not {pair!r}")
        messages[name] = model_pb2.Bounds(lower=ends[0], upper=ends[1])
    return messages


def _key(value: Any, spec: model_pb2.ModelSpec) -> str:
    if isinstance(value, str):
        return value
    values = scalar_values(repr(value), value)
    levels = pa.array(values) if isinstance(values, np.ndarray) else values.chunk(0)
    return str(keys(levels, spec.time.zone)[0].as_py())


def _choices(argument: str, values: Iterable[Any] | None) -> list[Any]:
    # The API reads an empty list as "all", which is never what an empty list of things to delete means.
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable) or not (chosen := list(values)):
        raise InvalidInput(f"{argument} must be a list with at least one entry", "BAD_REQUEST")
    return chosen
