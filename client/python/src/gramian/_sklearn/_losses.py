"""scikit-learn estimators for the losses other than squares. Each needs all its rows at once."""

import math
import numbers
import warnings
from typing import Any, Self

import numpy as np
import scipy.special
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from gramian import _wire
from gramian._errors import FailedPrecondition
from gramian._sklearn import _matrices
from gramian._sklearn._estimators import LinearModel, check_penalty, check_weights
from gramian._sklearn._matrices import Rows
from gramian.v1 import model_pb2, summary_pb2


class _Loss(LinearModel):
    def _solve(self, X: Any, y: Any, weights: _wire.Floats, **settings: Any) -> summary_pb2.Summary:
        rows = Rows(X, np.asarray(y, np.float64)[:, None], weights, self._single_precision)
        # In scikit-learn, a weight of 2 is two rows.
        spec = rows.spec(self.fit_intercept, weight_kind=model_pb2.WEIGHT_KIND_FREQUENCY, **settings)
        with self._finite(rows) as summaries:
            summaries.append(_matrices.fit(rows, spec))
        for note in summaries[0].notes:
            if note.code == "SEPARATED":  # an estimator predicts from its coefficients, so it needs them all
                raise FailedPrecondition(f"{note.message}; give the estimator a penalty", "NOT_CONVERGED")
        intercepts, slopes = self._gather(summaries, "estimate")
        self.intercept_ = intercepts[0]
        self.coef_ = np.where(np.isnan(slopes[0]), 0, slopes[0])  # a collinear feature has no estimate
        self.std_errors_ = self._gather(summaries, "std_error")[1][0]
        return summaries[0]


class HuberRegressor(RegressorMixin, _Loss):  # type: ignore[misc]
    """Huber's robust regression, as R's `MASS::rlm` defines it: the scale is the residuals' median size.

    Residuals over `epsilon` scales count linearly. `alpha` is the penalty of `Ridge`, which this is as `epsilon`
    grows. It has `coef_`, `intercept_`, `scale_` and, with `alpha=0`, `std_errors_`.
    """

    def __init__(self, *, epsilon: float = 1.345, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.epsilon = epsilon
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        k = check_scalar(self.epsilon, "epsilon", numbers.Real, min_val=0, include_boundaries="neither")
        X, y = self._validate(X, y, True, y_numeric=True)
        weights = check_weights(sample_weight, y, True)
        ridge = check_penalty(self.alpha)
        try:
            self.scale_ = self._solve(
                X, y, weights, loss=model_pb2.LOSS_HUBER, huber_k=k, options={"ridge": ridge}
            ).sigma
        except FailedPrecondition:
            if ridge:
                raise
            # As the scale falls to 0, Huber's loss becomes the absolute one.
            self._solve(X, y, weights, loss=model_pb2.LOSS_QUANTILE)
            exact = abs(y - X @ self.coef_ - self.intercept_) <= 1e-9 * np.ptp(np.append(y, 0))
            if weights[exact].sum() < weights.sum() / 2:
                del self.coef_
                raise
            warnings.warn("half of the rows are fitted exactly, so this is median regression", RuntimeWarning, 2)
            self.scale_ = 0.0
        return self

    def predict(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)


class QuantileRegressor(RegressorMixin, _Loss):  # type: ignore[misc]
    """Minimises the mean pinball loss + alpha * |w|_1, as `sklearn.linear_model.QuantileRegressor` does.

    `alpha` is 0 by default. The attributes are `coef_`, `intercept_` and, with `alpha=0`, `std_errors_`.
    """

    def __init__(self, *, quantile: float = 0.5, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        tau = check_scalar(self.quantile, "quantile", numbers.Real, min_val=0, max_val=1, include_boundaries="neither")
        X, y = self._validate(X, y, True, y_numeric=True)
        weights = check_weights(sample_weight, y, True)
        options = {"lasso": check_penalty(self.alpha)}
        self._solve(X, y, weights, loss=model_pb2.LOSS_QUANTILE, quantile=tau, options=options)
        return self

    def predict(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)


class PoissonRegressor(RegressorMixin, _Loss):  # type: ignore[misc]
    """Minimises deviance / 2n + alpha * |w|^2 / 2, as `sklearn.linear_model.PoissonRegressor` does.

    With `l1_ratio` above 0 the penalty is `ElasticNet`'s. The attributes are `coef_`, `intercept_` and, with
    `alpha=0`, `std_errors_`.
    """

    def __init__(self, *, alpha: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._validate(X, y, True, y_numeric=True)
        weights = check_weights(sample_weight, y, True)
        options = _elastic_net(check_penalty(self.alpha), self.l1_ratio, weights)
        self._solve(X, y, weights, loss=model_pb2.LOSS_POISSON, options=options)
        return self

    def predict(self, X: Any) -> _wire.Floats:
        return np.exp(self._linear_predictor(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class LogisticRegression(ClassifierMixin, _Loss):  # type: ignore[misc]
    """Minimises deviance + |w|^2 / C for two classes, as `sklearn.linear_model.LogisticRegression` does.

    `l1_ratio` is the share of the penalty that is 2 * |w|_1 instead. The attributes are `classes_`, `coef_`,
    `intercept_` and, with `C=numpy.inf`, `std_errors_`.
    """

    def __init__(self, *, C: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        C = check_scalar(self.C, "C", numbers.Real, min_val=0, max_val=math.inf, include_boundaries="right")
        X, y = self._validate(X, y, True)
        labels = _without_repeats(y)
        check_classification_targets(labels)
        if (kind := type_of_target(labels, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        weights = check_weights(sample_weight, y, True)
        classes = np.unique(labels if weights.all() else _without_repeats(y[weights > 0]))
        if len(classes) < 2:
            raise ValueError(f"y needs two classes, but has one class: {classes[0]}")
        options = _elastic_net(1 / (C * weights.sum()), self.l1_ratio, weights)
        self._solve(X, y == classes[1], weights, loss=model_pb2.LOSS_LOGISTIC, options=options)
        self.classes_ = classes
        self.intercept_ = np.array([self.intercept_])
        self.coef_ = self.coef_[None]
        self.std_errors_ = self.std_errors_[None]
        return self

    def decision_function(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)[:, 0]

    def predict_proba(self, X: Any) -> _wire.Floats:
        return np.asarray(scipy.special.expit(self.decision_function(X)[:, None] * [-1, 1]))

    def predict(self, X: Any) -> Any:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _without_repeats(y: Any) -> Any:
    """Shortens labels that are two numbers, since scikit-learn's checks would sort them several times."""
    if y.dtype.kind not in "biuf":
        return y
    ends = np.array([y.min(), y.max()])
    return ends if ((y == ends[0]) | (y == ends[1])).all() else y


def _elastic_net(alpha: float, l1_ratio: Any, weights: _wire.Floats) -> model_pb2.Options:
    """The options that add alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) * |w|^2 / 2) to deviance / 2n."""
    check_scalar(l1_ratio, "l1_ratio", numbers.Real, min_val=0, max_val=1)
    if alpha and l1_ratio:
        return model_pb2.Options(lasso=alpha, l1_ratio=l1_ratio)
    return model_pb2.Options(ridge=alpha * weights.sum())
