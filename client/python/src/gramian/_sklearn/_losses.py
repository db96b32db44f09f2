"""scikit-learn regressors for the losses other than squares."""

import numbers
import warnings
from typing import Any, Self

import numpy as np
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import check_scalar

from gramian import _wire
from gramian._errors import FailedPrecondition
from gramian._sklearn._estimators import check_penalty, check_ratio, check_weights, parameters
from gramian._sklearn._refitting import Estimate, Objective, RefittingRegressor
from gramian.v1 import model_pb2, summary_pb2


@parameters
class HuberRegressor(RefittingRegressor):
    """Huber's robust regression, as R's `MASS::rlm` defines it: the scale is the residuals' median size.

    Residuals over `epsilon` scales count linearly. `alpha` is the penalty of `Ridge`, which this is as `epsilon`
    grows. The parameters from `max_iter` on cannot change an exact answer. It has `coef_`, `intercept_`, `scale_`,
    `n_iter_` and, with `alpha=0`, `std_errors_`.
    """

    epsilon: float = 1.345
    alpha: float = 0.0
    fit_intercept: bool = True
    max_iter: int = 100
    tol: float = 1e-5
    warm_start: bool = False

    scale_ = Estimate()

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
            self.__dict__["scale_"] = 0.0
        return self

    def _objective(self) -> Objective:
        k = check_scalar(self.epsilon, "epsilon", numbers.Real, min_val=0, include_boundaries="neither")
        return Objective({"loss": model_pb2.LOSS_HUBER, "huber_k": k}, check_penalty(self.alpha), per_row=False)

    def _estimates(self, summary: summary_pb2.Summary, objective: Objective) -> dict[str, Any]:
        return super()._estimates(summary, objective) | {"scale_": summary.sigma}


@parameters
class QuantileRegressor(RefittingRegressor):
    """Minimises the mean pinball loss + alpha * |w|_1, as `sklearn.linear_model.QuantileRegressor` does.

    `alpha` is 0 by default. `solver` and `solver_options` cannot change an exact answer. The attributes are `coef_`,
    `intercept_`, `n_iter_` and, with `alpha=0`, `std_errors_`.
    """

    quantile: float = 0.5
    alpha: float = 0.0
    fit_intercept: bool = True
    solver: str = "highs"
    solver_options: dict[str, Any] | None = None

    def _objective(self) -> Objective:
        tau = check_scalar(self.quantile, "quantile", numbers.Real, min_val=0, max_val=1, include_boundaries="neither")
        return Objective({"loss": model_pb2.LOSS_QUANTILE, "quantile": tau}, check_penalty(self.alpha), l1_ratio=1)


@parameters
class _Family(RefittingRegressor):
    """A member of Tweedie's family, with the log link unless its power is 0."""

    alpha: float = 1.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    solver: str = "auto"
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    verbose: int = 0

    def predict(self, X: Any) -> _wire.Floats:
        values = self._linear_predictor(X)
        return np.exp(values) if self._fitted_power else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=self._fitted_power))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def _objective(self) -> Objective:
        return Objective(self._loss(), check_penalty(self.alpha), check_ratio(self.l1_ratio))

    def _loss(self) -> dict[str, Any]:
        raise NotImplementedError


class PoissonRegressor(_Family):
    """Minimises deviance / 2n + alpha * |w|^2 / 2, as `sklearn.linear_model.PoissonRegressor` does.

    With `l1_ratio` above 0 the penalty is `ElasticNet`'s. The parameters from `solver` on cannot change an exact
    answer. The attributes are `coef_`, `intercept_`, `n_iter_` and, with `alpha=0`, `std_errors_`.
    """

    _fitted_power = 1

    def _loss(self) -> dict[str, Any]:
        return {"loss": model_pb2.LOSS_POISSON}


class GammaRegressor(_Family):
    """`sklearn.linear_model.GammaRegressor`, for positive targets. The rest is as in `PoissonRegressor`."""

    _fitted_power = 2

    def _loss(self) -> dict[str, Any]:
        return {"loss": model_pb2.LOSS_GAMMA}


@parameters
class TweedieRegressor(_Family):
    """`sklearn.linear_model.TweedieRegressor`, whose variance goes with a `power` of the mean.

    That is 0 with the identity link, which is ridge regression, or from 1 to 2 with the log link. The rest is as in
    `PoissonRegressor`.
    """

    power: float = 0.0
    link: str = "auto"

    _fitted_power = Estimate()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.power != 0
        return tags

    def _loss(self) -> dict[str, Any]:
        power = check_scalar(self.power, "power", numbers.Real)
        if power == 0 and self.link in ("auto", "identity"):
            return {"loss": model_pb2.LOSS_SQUARED}
        if 1 <= power <= 2 and self.link in ("auto", "log"):
            return {"loss": model_pb2.LOSS_TWEEDIE, "tweedie_power": power}
        choices = "power=0 with link='identity', or a power from 1 to 2 with link='log'"
        raise ValueError(f"TweedieRegressor fits {choices}, not power={power} with link={self.link!r}")

    def _estimates(self, summary: summary_pb2.Summary, objective: Objective) -> dict[str, Any]:
        return super()._estimates(summary, objective) | {"_fitted_power": objective.loss.get("tweedie_power", 0)}
