"""Time zones of columns and of single times. The server applies a model's zone to rows."""

import datetime
import zoneinfo
from typing import Any

import numpy as np

from gramian._errors import InvalidInput

_UTC_NAMES = ("", "UTC", "Etc/UTC", "+00:00", "Z")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def zone_of(values: Any) -> str:
    """The zone of a column of datetimes, as Arrow names it, or "" for any other column."""
    if isinstance(values, np.ndarray):
        return ""
    return getattr(getattr(values.type, "value_type", values.type), "tz", None) or ""


def is_utc(zone: str) -> bool:
    return zone in _UTC_NAMES


def moment(seconds: float, zone: str, wall_clock: bool = False) -> datetime.datetime:
    """A time in a zone, from seconds since 1970 in UTC, or else on the zone's own clocks."""
    utc = _EPOCH + datetime.timedelta(seconds=seconds)
    return utc.replace(tzinfo=_rules(zone)) if wall_clock else utc.astimezone(_rules(zone))


def _rules(zone: str) -> datetime.tzinfo | None:
    if is_utc(zone):
        return datetime.UTC
    try:
        return datetime.datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else zoneinfo.ZoneInfo(zone)
    except (ValueError, KeyError, OSError):
        raise InvalidInput(f'time_zone={zone!r} is not a zone such as "Europe/Paris" or "+09:00"', "BAD_SPEC") from None
