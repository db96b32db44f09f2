"""The time by which the calls of a block must end."""

import contextlib
import contextvars
import math
import numbers
import time
from collections.abc import Iterator

from gramian._errors import DeadlineExceeded

_END = contextvars.ContextVar("deadline", default=math.inf)


def deadline(seconds: float) -> contextlib.AbstractContextManager[None]:
    """Gives this thread's calls in a `with` block so many seconds in all, retries included.

    A call that has not ended by then raises `DeadlineExceeded`. An inner block cannot outlast an outer one.
    """
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or math.isnan(seconds):
        raise TypeError(f"a deadline is a number of seconds, not {seconds!r}")
    return allow(min(seconds, seconds_left()))


@contextlib.contextmanager
def allow(seconds: float) -> Iterator[None]:
    """As `deadline`, whatever an outer block allows."""
    outer = _END.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _END.reset(outer)


def seconds_left() -> float:
    return max(0.0, _END.get() - time.monotonic())


def timeout() -> float | None:
    """The seconds left, as gRPC takes them. Given none, it may still make the call."""
    left = seconds_left()
    if not left:
        raise DeadlineExceeded("the deadline passed before the call began")
    return None if left == math.inf else left
