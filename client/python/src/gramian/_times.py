"""Converts lengths of time and instants for a model's time column."""

import datetime
import math
import numbers
from typing import Any

import numpy as np
import pyarrow as pa

from gramian._data._values import as_numbers, is_wall_clock, scalar_values
from gramian._data._zones import moment
from gramian._errors import InvalidInput
from gramian.v1 import model_pb2

#: A number in the time column's units, text such as "7d" or "3mo", a timedelta, or a pandas offset.
Duration = Any
#: A number in the time column's units, text such as "2024-03-01", a date, a datetime, or a pandas Period.
Instant = Any

_MOST_MONTHS = 50_000  # and fewer than the seconds of a day
# The fields of pandas.DateOffset, and the rules of the offsets that start where our steps do.
_OFFSET_FIELDS = {"years": "y", "months": "mo", "weeks": "w", "days": "d", "hours": "h", "minutes": "m", "seconds": "s"}
_OFFSET_RULES = {
    **dict.fromkeys(["YE-DEC", "YS-JAN"], ("y", 1)),
    **dict.fromkeys(["QE-DEC", "QS-JAN", "QS-MAR"], ("mo", 3)),
    **dict.fromkeys(["ME", "MS"], ("mo", 1)),
    **{rule: (rule.lower(), 1) for rule in ("W", "D", "h", "min", "s", "ms")},
}


def duration(name: str, value: Duration, clock: model_pb2.Time) -> dict[str, Any]:
    """The field that gives a length of time: a number as it is, and the rest as text, which the server reads."""
    if _is_number(value):
        _check_units(name, value, clock)
        return {name: float(value)}
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] in "YM":
        value = f"{value / np.timedelta64(1, 'M')}mo"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        if not clock.months:  # so it also suits a column of durations
            return {name: seconds(name, value)}
        value = f"{seconds(name, value)}s"
    return {f"{name}_text": value if isinstance(value, str) else _offset_text(name, value)}


def seconds(name: str, value: Any) -> float:
    """A length of time on the clock, whatever the time column's units."""
    if _is_number(value):
        return float(value)
    if not isinstance(value, datetime.timedelta | np.timedelta64):
        raise TypeError(f"{name} must be a number of seconds or a timedelta, not {value!r}")
    return float(as_numbers(name, scalar_values(name, value))[0])


def _check_units(name: str, value: float, clock: model_pb2.Time) -> None:
    if clock.months and value > _MOST_MONTHS:
        raise _refusal(name, value, 'would be in months, as the step is: write "6mo" or "2y"')
    # Nobody means a half-life of 30 seconds on daily steps.
    if name == "half_life" and clock.epoch_seconds and 0 < value < clock.step:
        raise _refusal(name, value, f'would be in seconds, and under one step: write "{value}d" or "{value}s"')


def instant(name: str, value: Instant, clock: model_pb2.Time) -> float:
    if _is_number(value):
        return float(value)
    if isinstance(value, str):
        _need_datetimes(name, value, clock)
        try:
            value = np.datetime64(value) if len(value) == len("2024-03") else datetime.datetime.fromisoformat(value)
        except ValueError:
            raise _refusal(name, value, 'is not a time such as "2024-03-01" or "2024-03-01 14:30+01:00"') from None
    if hasattr(value, "end_time") and name == "as_of":  # all of a pandas Period
        value = value.end_time.floor("s")
    if not (isinstance(value, datetime.date | datetime.timedelta | np.generic) or hasattr(value, "start_time")):
        raise TypeError(f"{name} must be a time, not {value!r}")
    values = scalar_values(name, value)
    time = float(as_numbers(name, values)[0])
    if clock.zone and is_wall_clock(values) and math.isfinite(time):
        return moment(time, clock.zone, wall_clock=True).timestamp()
    return time


def as_column(times: Any, clock: model_pb2.Time) -> Any:
    """The server's times as an Arrow array: of datetimes, if the model's are."""
    times = np.asarray(times, np.float64)
    if not clock.epoch_seconds:
        return pa.array(times, from_pandas=True)
    naive = pa.array(np.round(times * 1e6).astype("M8[us]"), from_pandas=True)
    return naive.cast(pa.timestamp("us", clock.zone or None))


def _offset_text(name: str, offset: Any) -> str:
    if not hasattr(offset, "freqstr") or not hasattr(offset, "kwds"):
        raise TypeError(f'{name} must be a number, a timedelta or text such as "30d", not {offset!r}')
    if offset.kwds and offset.kwds.keys() <= _OFFSET_FIELDS.keys():
        return "".join(f"{offset.n * n}{_OFFSET_FIELDS[field]}" for field, n in offset.kwds.items())
    if offset.base.freqstr not in _OFFSET_RULES:
        raise _refusal(name, offset, 'is not a length such as "30d", "1h30m" or "3mo"')
    unit, n = _OFFSET_RULES[offset.base.freqstr]
    return f"{offset.n * n}{unit}"


def _need_datetimes(name: str, value: Any, clock: model_pb2.Time) -> None:
    if not clock.column:
        raise _refusal(name, value, "needs a model fitted with time= and step=")
    if not clock.epoch_seconds:
        advice = "give a number in its units, or fit with epoch_seconds=True if they are seconds since 1970"
        raise _refusal(name, value, f"needs datetimes, but column {clock.column!r} has none: {advice}")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64)


def _refusal(name: str, value: Any, problem: str) -> InvalidInput:
    return InvalidInput(f"{name}={value!r} {problem}", "BAD_OPTIONS")
