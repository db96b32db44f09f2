"""The peers' fits in memory. Each gives the intercept and then the slopes."""

from typing import Any

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from suite.data import Data, Floats
from suite.measure import Side, clocked


def coefficients(estimator: Any, x: Floats, y: Floats) -> Floats:
    estimator.fit(x, y)
    return np.append(estimator.intercept_, estimator.coef_)


def scikit_learn(data: Data) -> list[Side]:
    """Has a side for each layout of the array, of which the faster counts."""
    return [clocked(coefficients, LinearRegression(), x, data.y) for x in (data.x, np.ascontiguousarray(data.x))]


def lstsq(design: Floats, y: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(design, y)[0], np.float64)


def ols(design: Floats, y: Floats) -> Any:
    """statsmodels, with the standard errors that it would otherwise put off."""
    fit = sm.OLS(y, design).fit()
    return (fit.params, fit.bse)[0]
