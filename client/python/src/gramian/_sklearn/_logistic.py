"""The scikit-learn classifier."""

import copy
import math
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import scipy.special
from sklearn.base import ClassifierMixin
from sklearn.utils import check_scalar, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from gramian import _wire
from gramian._sklearn._estimators import check_penalty, check_ratio, check_weights, parameters
from gramian._sklearn._refitting import Objective, RefittingModel
from gramian.v1 import model_pb2, summary_pb2

_L1_RATIOS = {"l1": 1.0, "l2": 0.0}


@parameters
class LogisticRegression(ClassifierMixin, RefittingModel):  # type: ignore[misc]
    """Minimises deviance + |w|^2 / C for two classes, as `sklearn.linear_model.LogisticRegression` does.

    `l1_ratio` is the share of the penalty that is 2 * |w|_1 instead. Releases of scikit-learn differ in how they name
    the penalty, so `alpha` is 1 / C, and `penalty` may be "l1", "l2", "elasticnet" or None. As there, the solver
    "liblinear" penalises the intercept too, as a feature of the value `intercept_scaling`. Other solvers, and the
    parameters from `dual` on, cannot change an exact answer.

    The attributes are `classes_`, `coef_`, `intercept_`, `n_iter_` and, without a penalty, `std_errors_`.
    """

    C: float = 1.0
    alpha: float = 1.0
    l1_ratio: float | None = 0.0
    penalty: str | None = "auto"
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    solver: str = "auto"
    intercept_scaling: float = 1.0
    multi_class: str = "auto"
    dual: bool = False
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        objective = self._objective()
        X, y = self._validate(X, y, True)
        labels = _check_binary(_without_repeats(y), "y")
        weights = check_weights(sample_weight, y, True)
        classes = _two_classes(labels if weights.all() else _without_repeats(y[weights > 0]), "y")
        second = y == classes[1]
        self._fit(X, second, self._weighted(weights, second, classes), objective)
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Adds rows. The result is that of one `fit` on all the rows so far.

        The first call needs `classes`, the two labels, since a batch may hold only one.
        """
        objective = self._objective()
        if self.class_weight == "balanced":
            advice = "give a dict, such as sklearn.utils.compute_class_weight makes of a large sample"
            raise ValueError(f"partial_fit cannot take class_weight='balanced', which depends on later rows: {advice}")
        classes = self._check_classes(classes)
        X, y = self._validate(X, y, not self._has_rows())
        second = y == classes[1]
        if len(others := y[~second & (y != classes[0])]):
            raise ValueError(f"y has the label {others.tolist()[0]!r}, but the classes are {classes.tolist()}")
        self._add(X, second, self._weighted(check_weights(sample_weight, y, False), second, classes), objective)
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)[:, 0]

    def predict_proba(self, X: Any) -> _wire.Floats:
        return np.asarray(scipy.special.expit(self.decision_function(X)[:, None] * [-1, 1]))

    def predict_log_proba(self, X: Any) -> _wire.Floats:
        return np.asarray(scipy.special.log_expit(self.decision_function(X)[:, None] * [-1, 1]))

    def predict(self, X: Any) -> Any:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _objective(self) -> Objective:
        if self.multi_class not in ("auto", "ovr"):
            raise ValueError(f"multi_class must be 'auto' or 'ovr', for two classes, not {self.multi_class!r}")
        scaling = _check_positive(self.intercept_scaling, "intercept_scaling")
        return Objective(
            {"loss": model_pb2.LOSS_LOGISTIC},
            self._alpha(),
            self._l1_ratio(),
            per_row=False,
            class_weight=copy.copy(self.class_weight),
            constant=scaling if self.solver == "liblinear" and self.fit_intercept else 0,
        )

    def _alpha(self) -> float:
        alpha, C = check_penalty(self.alpha), _check_positive(self.C, "C")
        if alpha != 1 and C != 1:
            raise ValueError(f"alpha is 1 / C, so set only one of them, not alpha={alpha} and C={C}")
        return 0 if self.penalty in (None, "none") else alpha / C

    def _l1_ratio(self) -> float:
        if self.penalty not in ("auto", "elasticnet", *_L1_RATIOS, None, "none"):
            raise ValueError(f"penalty must be 'l1', 'l2', 'elasticnet' or None, not {self.penalty!r}")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs l1_ratio")
        given = check_ratio(self.l1_ratio or 0)
        ratio = _L1_RATIOS.get(self.penalty or "", given)
        if given and given != ratio:
            raise ValueError(f"penalty={self.penalty!r} contradicts l1_ratio={given}: write penalty='elasticnet'")
        return ratio

    def _weighted(self, weights: _wire.Floats, second: Any, classes: Any) -> _wire.Floats:
        """Multiplies the rows' weights by those of their classes."""
        if self.class_weight is None:
            return weights
        if self.class_weight == "balanced":
            factors = weights.sum() / (2 * np.bincount(second, weights))
        else:
            factors = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise ValueError(f"class_weight must be finite and not negative, but is {self.class_weight!r}")
        return np.asarray(weights * np.where(second, factors[1], factors[0]))

    def _estimates(self, summary: summary_pb2.Summary, objective: Objective) -> dict[str, Any]:
        return {name: np.array([value]) for name, value in super()._estimates(summary, objective).items()}

    def _check_classes(self, classes: Any) -> Any:
        if not self._has_rows():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return _two_classes(_check_binary(np.asarray(classes), "classes"), "classes")
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as before, when it was {self.classes_!r}")
        return self.classes_


def _check_positive(value: Any, name: str) -> float:
    return float(check_scalar(value, name, numbers.Real, min_val=0, max_val=math.inf, include_boundaries="right"))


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
