"""The peers' fits in memory. Each gives the intercept and then the slopes."""

from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from suite.data import Data, Floats
from suite.measure import Result, Run


def coefficients(estimator: Any, x: Floats, y: Floats) -> Floats:
    estimator.fit(x, y)
    return np.append(estimator.intercept_, estimator.coef_)


def scikit_learn(run: Run, data: Data) -> Result:
    """Takes the faster of the two layouts."""
    layouts = data.x, np.ascontiguousarray(data.x)
    results = [run.time(partial(coefficients, LinearRegression(), x, data.y)) for x in layouts]
    return min(results, key=lambda result: result["seconds"])


def ols(design: Floats, y: Floats) -> Any:
    """statsmodels, with the standard errors that it would otherwise put off."""
    fit = sm.OLS(y, design).fit()
    return (fit.params, fit.bse)[0]
