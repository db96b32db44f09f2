"""A scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from gramian import _wire
from gramian._client import private
from gramian._errors import InvalidInput
from gramian._fit import Fit
from gramian._frames import WIDE_MESSAGE_BYTES, Data


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares, as in `sklearn.linear_model.LinearRegression`, with an exact `partial_fit`.

    The sums live in the estimator, and this process's private server only adds to them and solves them. So the
    estimator pickles and copies like any other, and a call that fails leaves its sums as they were.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether the model has an intercept.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The slopes: the shortest such vector if the features are collinear.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept, or 0.
    std_errors_ : ndarray of the shape of `coef_`
        The slopes' standard errors, NaN where undefined.
    rank_ : int
        The rank of X, centred if there is an intercept.
    n_samples_seen_ : int
        The rows so far whose weight is not 0.
    """

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        self._exports: tuple[bytes, ...] = ()
        return self.partial_fit(X, y, sample_weight)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Adds rows. The result is that of one `fit` on all the rows so far."""
        first = not self.__sklearn_is_fitted__()
        # The server reads every value anyway, so a pass to look for NaN is made only once it has found one.
        X, y = validate_data(
            self, X, y, reset=first, accept_sparse="csr", ensure_all_finite=False, multi_output=True, y_numeric=True
        )
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        weights = _weights(sample_weight, y, first)
        targets = y.reshape(len(y), -1).T
        earlier: list[bytes | None] = [None] * len(targets) if first else list(self._exports)
        if len(earlier) != len(targets):
            raise ValueError(f"y has {len(targets)} targets, but the estimator was fitted with {len(earlier)}")
        fits, exports = zip(*(self._add(X, t, weights, e) for t, e in zip(targets, earlier, strict=True)), strict=True)

        def gather(rows: list[list[float]]) -> _wire.Floats:
            return np.array(rows[0] if y.ndim == 1 else rows)

        slopes = [f"x{j}" for j in range(X.shape[1])]
        params, errors = [fit.params for fit in fits], [fit.bse for fit in fits]
        self.coef_ = gather([[p[name] for name in slopes] for p in params])
        self.std_errors_ = gather([[e[name] for name in slopes] for e in errors])
        intercepts = np.array([p.get("(Intercept)", 0.0) for p in params])
        self.intercept_ = intercepts if y.ndim > 1 else intercepts[0]
        self.rank_ = fits[0].rank - bool(self.fit_intercept)
        self.n_samples_seen_ = fits[0].rows
        self._exports = exports
        return self

    def predict(self, X: Any) -> _wire.Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse=["csr", "csc", "coo"])
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(getattr(self, "_exports", ()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _add(self, X: Any, y: _wire.Floats, weights: _wire.Floats, earlier: bytes | None) -> tuple[Fit, bytes]:
        # Every model has weights, since sums with and without them could not be added.
        formula = "y ~ ." if self.fit_intercept else "y ~ 0 + ."
        client = private()
        with client._temporary() as model_id:
            if earlier:
                client.import_model(model_id, earlier)
            try:
                frames = _frames(X, y, weights)
                fit = client.fit(formula, frames, model_id, if_exists="add", weights="w", minimum_norm=True)
            except InvalidInput:
                assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
                raise
            if fit.skipped_rows or not weights.all():
                assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
            return fit, fit.export()


def _weights(sample_weight: Any, y: _wire.Floats, first: bool) -> _wire.Floats:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(len(y), 1.0 if sample_weight is None else sample_weight)
    weights: _wire.Floats = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    check_consistent_length(weights, y)
    if weights.ndim != 1 or weights.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight, or it has more than one dimension")
    if first and not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    return weights


def _frames(X: Any, y: _wire.Floats, weights: _wire.Floats) -> Data:
    """Views X as columns. A sparse X is made dense a block of rows at a time."""

    def frame(block: Any, rows: slice) -> dict[str, Any]:
        return {f"x{j}": column for j, column in enumerate(block.T)} | {"y": y[rows], "w": weights[rows]}

    if not scipy.sparse.issparse(X):
        return frame(X, slice(None))
    step = max(1, WIDE_MESSAGE_BYTES // (8 * X.shape[1]))
    blocks = (slice(start, start + step) for start in range(0, len(y), step))
    return (frame(X[rows].toarray(order="F"), rows) for rows in blocks)
