"""Least-squares regression, with R's answers, on a private server or a shared one.

with gramian.local() as client:
    print(client.fit("y ~ x + group", frame))
"""

from typing import TYPE_CHECKING, Any

from gramian._client import Client, connect, local
from gramian._errors import (
    Aborted,
    AlreadyExists,
    Error,
    FailedPrecondition,
    InvalidInput,
    LimitExceeded,
    NotFound,
    PermissionDenied,
    UnansweredRowsWarning,
    Unauthenticated,
    Unavailable,
)
from gramian._feed import Batch, Receipt
from gramian._fit import Fit
from gramian._rows import Diagnostics, Prediction, Problem
from gramian._settings import Options, Position, Selector, Spec

if TYPE_CHECKING:
    from gramian._estimator import LinearRegression as LinearRegression

__all__ = [
    "Aborted",
    "AlreadyExists",
    "Batch",
    "Client",
    "Diagnostics",
    "Error",
    "FailedPrecondition",
    "Fit",
    "InvalidInput",
    "LimitExceeded",
    "NotFound",
    "Options",
    "PermissionDenied",
    "Position",
    "Prediction",
    "Problem",
    "Receipt",
    "Selector",
    "Spec",
    "UnansweredRowsWarning",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "local",
]

# Tracebacks and pickles name these as users do, whichever module defines them in a later release.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> Any:
    """Imports scikit-learn only for those who use the estimator."""
    if name != "LinearRegression":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gramian._estimator import LinearRegression

    LinearRegression.__module__ = __name__
    return LinearRegression
