"""scikit-learn estimators for the losses other than squares."""

import math
import numbers
import warnings
from typing import Any, Self

import numpy as np
import scipy.special
from sklearn.base import ClassifierMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from gramian import _wire
from gramian._errors import FailedPrecondition
from gramian._sklearn._estimators import check_penalty, check_weights
from gramian._sklearn._refitting import Estimate, Objective, RefittingModel, RefittingRegressor
from gramian.v1 import model_pb2, summary_pb2


class HuberRegressor(RefittingRegressor):
    """Huber's robust regression, as R's `MASS::rlm` defines it: the scale is the residuals' median size.

    Residuals over `epsilon` scales count linearly. `alpha` is the penalty of `Ridge`, which this is as `epsilon`
    grows. It has `coef_`, `intercept_`, `scale_` and, with `alpha=0`, `std_errors_`.
    """

    scale_: Any = Estimate()

    def __init__(self, *, epsilon: float = 1.345, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.epsilon = epsilon
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        objective = self._objective()
        X, y = self._validate(X, y, True, y_numeric=True)
        weights = check_weights(sample_weight, y, True)
        try:
            self._fit(X, y, weights, objective)
        except FailedPrecondition:
            if objective.alpha:
                raise
            # As the scale falls to 0, Huber's loss becomes the absolute one.
            self._fit(X, y, weights, objective, stand_in=Objective({"loss": model_pb2.LOSS_QUANTILE}))
            exact = abs(y - X @ self.coef_ - self.intercept_) <= 1e-9 * np.ptp(np.append(y, 0))
            if weights[exact].sum() < weights.sum() / 2:
                self._forget()
                raise
            warnings.warn("half of the rows are fitted exactly, so this is median regression", RuntimeWarning, 2)
            self.scale_ = 0.0
        return self

    def _objective(self) -> Objective:
        k = check_scalar(self.epsilon, "epsilon", numbers.Real, min_val=0, include_boundaries="neither")
        return Objective({"loss": model_pb2.LOSS_HUBER, "huber_k": k}, check_penalty(self.alpha), per_row=False)

    def _estimates(self, summary: summary_pb2.Summary) -> dict[str, Any]:
        return super()._estimates(summary) | {"scale_": summary.sigma}


class QuantileRegressor(RefittingRegressor):
    """Minimises the mean pinball loss + alpha * |w|_1, as `sklearn.linear_model.QuantileRegressor` does.

    `alpha` is 0 by default. The attributes are `coef_`, `intercept_` and, with `alpha=0`, `std_errors_`.
    """

    def __init__(self, *, quantile: float = 0.5, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def _objective(self) -> Objective:
        tau = check_scalar(self.quantile, "quantile", numbers.Real, min_val=0, max_val=1, include_boundaries="neither")
        return Objective({"loss": model_pb2.LOSS_QUANTILE, "quantile": tau}, check_penalty(self.alpha), l1_ratio=1)


class PoissonRegressor(RefittingRegressor):
    """Minimises deviance / 2n + alpha * |w|^2 / 2, as `sklearn.linear_model.PoissonRegressor` does.

    With `l1_ratio` above 0 the penalty is `ElasticNet`'s. The attributes are `coef_`, `intercept_` and, with
    `alpha=0`, `std_errors_`.
    """

    def __init__(self, *, alpha: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept

    def predict(self, X: Any) -> _wire.Floats:
        return np.exp(self._linear_predictor(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def _objective(self) -> Objective:
        return Objective({"loss": model_pb2.LOSS_POISSON}, check_penalty(self.alpha), _check_ratio(self.l1_ratio))


class LogisticRegression(ClassifierMixin, RefittingModel):  # type: ignore[misc]
    """Minimises deviance + |w|^2 / C for two classes, as `sklearn.linear_model.LogisticRegression` does.

    `l1_ratio` is the share of the penalty that is 2 * |w|_1 instead. The attributes are `classes_`, `coef_`,
    `intercept_` and, with `C=numpy.inf`, `std_errors_`.
    """

    def __init__(self, *, C: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        objective = self._objective()
        X, y = self._validate(X, y, True)
        labels = _check_binary(_without_repeats(y), "y")
        weights = check_weights(sample_weight, y, True)
        classes = _two_classes(labels if weights.all() else _without_repeats(y[weights > 0]), "y")
        self._fit(X, y == classes[1], weights, objective)
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Adds rows. The result is that of one `fit` on all the rows so far.

        The first call needs `classes`, the two labels, since a batch may hold only one.
        """
        objective = self._objective()
        classes = self._check_classes(classes)
        X, y = self._validate(X, y, not self._has_rows())
        second = y == classes[1]
        if len(others := y[~second & (y != classes[0])]):
            raise ValueError(f"y has the label {others.tolist()[0]!r}, but the classes are {classes.tolist()}")
        self._add(X, second, check_weights(sample_weight, y, False), objective)
        self.classes_ = classes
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

    def _objective(self) -> Objective:
        C = check_scalar(self.C, "C", numbers.Real, min_val=0, max_val=math.inf, include_boundaries="right")
        return Objective({"loss": model_pb2.LOSS_LOGISTIC}, 1 / C, _check_ratio(self.l1_ratio), per_row=False)

    def _estimates(self, summary: summary_pb2.Summary) -> dict[str, Any]:
        return {name: np.array([value]) for name, value in super()._estimates(summary).items()}

    def _check_classes(self, classes: Any) -> Any:
        if not self._has_rows():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return _two_classes(_check_binary(np.asarray(classes), "classes"), "classes")
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as before, when it was {self.classes_!r}")
        return self.classes_


def _check_binary(labels: Any, name: str) -> Any:
    check_classification_targets(labels)
    if (kind := type_of_target(labels, input_name=name)) != "binary":
        raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
    return labels


def _two_classes(labels: Any, name: str) -> Any:
    if len(classes := np.unique(labels)) < 2:
        raise ValueError(f"{name} needs two classes, but has {f'one class: {classes[0]}' if len(classes) else 'none'}")
    return classes


def _without_repeats(y: Any) -> Any:
    """Shortens labels that are two numbers, since scikit-learn's checks would sort them several times."""
    if y.dtype.kind not in "biuf":
        return y
    ends = np.array([y.min(), y.max()])
    return ends if ((y == ends[0]) | (y == ends[1])).all() else y


def _check_ratio(l1_ratio: Any) -> float:
    return float(check_scalar(l1_ratio, "l1_ratio", numbers.Real, min_val=0, max_val=1))
