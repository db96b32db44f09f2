"""Least-squares regression, with R's answers, on a private server or a shared one.

print(gramian.fit("y ~ x + group", frame))
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from gramian._client import Client, connect, fit, local
from gramian._compare import Comparison, compare
from gramian._deadline import deadline
from gramian._errors import (
    Aborted,
    AlreadyExists,
    DeadlineExceeded,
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
from gramian._fit import Diagnostics, Fit
from gramian._plots import Figure
from gramian._results._estimates import Estimates
from gramian._results._rows import Prediction, Problem, Tests
from gramian._settings import Options, Position, Selector, Spec

if TYPE_CHECKING:
    from gramian._sklearn._estimators import Lasso as Lasso
    from gramian._sklearn._estimators import LinearRegression as LinearRegression
    from gramian._sklearn._estimators import Ridge as Ridge
    from gramian._sklearn._logistic import LogisticRegression as LogisticRegression
    from gramian._sklearn._losses import GammaRegressor as GammaRegressor
    from gramian._sklearn._losses import HuberRegressor as HuberRegressor
    from gramian._sklearn._losses import PoissonRegressor as PoissonRegressor
    from gramian._sklearn._losses import QuantileRegressor as QuantileRegressor
    from gramian._sklearn._losses import TweedieRegressor as TweedieRegressor

__all__ = [
    "Aborted",
    "AlreadyExists",
    "Batch",
    "Client",
    "Comparison",
    "DeadlineExceeded",
    "Diagnostics",
    "Error",
    "Estimates",
    "FailedPrecondition",
    "Figure",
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
    "Tests",
    "UnansweredRowsWarning",
    "Unauthenticated",
    "Unavailable",
    "compare",
    "connect",
    "deadline",
    "fit",
    "local",
]

# Tracebacks and pickles name these as users do, whichever module defines them in a later release.
for _name in __all__:
    globals()[_name].__module__ = __name__


_ESTIMATORS = {
    **dict.fromkeys(["Lasso", "LinearRegression", "Ridge"], "gramian._sklearn._estimators"),
    **dict.fromkeys(
        ["GammaRegressor", "HuberRegressor", "PoissonRegressor", "QuantileRegressor", "TweedieRegressor"],
        "gramian._sklearn._losses",
    ),
    "LogisticRegression": "gramian._sklearn._logistic",
}


def __getattr__(name: str) -> Any:
    """Imports scikit-learn only for those who use an estimator."""
    if name not in _ESTIMATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not importlib.util.find_spec("sklearn"):
        raise ImportError(f"gramian.{name} needs scikit-learn: pip install scikit-learn")
    estimator = getattr(importlib.import_module(_ESTIMATORS[name]), name)
    estimator.__module__ = __name__
    return estimator
