"""scikit-learn estimators for least squares, with and without a penalty."""

import contextlib
import dataclasses
import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from gramian import _wire
from gramian._errors import InvalidInput
from gramian._sklearn import _matrices
from gramian._sklearn._matrices import Rows, Sums
from gramian.v1 import model_pb2, summary_pb2

_MAX_COLUMNS = 2048
# A sum also holds the products of its targets with each other, which are wasted.
_TARGETS_PER_SUM = 32


T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def parameters(estimator: type[T]) -> type[T]:
    """Makes the annotated attributes keyword arguments. They stay the class's too, for pickles that lack some."""
    return dataclasses.dataclass(estimator, kw_only=True, eq=False, repr=False)


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """What every estimator here shares."""

    fit_intercept: bool
    coef_: _wire.Floats
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validate(self, X: Any, y: Any, reset: bool, **checks: bool) -> tuple[Any, Any]:
        check_scalar(self.fit_intercept, "fit_intercept", (bool, np.bool_))
        self._single_precision = _matrices.single_precision(X)
        plain = _is_plain(X) and _is_plain_target(y) and len(X) == len(y)
        if plain and (reset or self._has_unnamed_features(X.shape[1])):
            # scikit-learn's checks would find nothing, and take longer than a small fit.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, y
        # The server reads every value anyway, so `_finite` looks for NaN only once that has found one.
        X, y = validate_data(self, X, y, reset=reset, accept_sparse="csr", ensure_all_finite=False, **checks)
        return X, y

    @contextlib.contextmanager
    def _finite(self, rows: Rows) -> Iterator[list[summary_pb2.Summary]]:
        """Refuses NaN and infinities in X as scikit-learn does. The block puts its summaries in the list."""
        summaries: list[summary_pb2.Summary] = []
        try:
            yield summaries
        except InvalidInput:
            assert_all_finite(rows.X, estimator_name=type(self).__name__, input_name="X")
            raise
        if summaries[0].skipped_rows or not rows.weights.all():
            assert_all_finite(rows.X, estimator_name=type(self).__name__, input_name="X")

    def _gather(self, summaries: list[summary_pb2.Summary], field: str) -> tuple[_wire.Floats, _wire.Floats]:
        """A field of the intercept and of the slopes, with a row for each summary."""
        values = np.array([[_wire.optional(c, field) for c in summary.coefficients] for summary in summaries])
        has_intercept = summaries[0].coefficients[0].name == "(Intercept)"
        return (values[:, 0], values[:, 1:]) if has_intercept else (np.zeros(len(values)), values)

    def _linear_predictor(self, X: Any) -> _wire.Floats:
        if _is_plain(X) and self._shows_faults(X.shape[1]):
            with np.errstate(all="ignore"):
                values: _wire.Floats = X @ self.coef_.T + self.intercept_
            if np.isfinite(values).all():  # then so is X, and scikit-learn's checks would take longer than this has
                return values
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, accept_sparse=["csr", "csc", "coo"])
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _shows_faults(self, features: int) -> bool:
        """Whether all that can be wrong with a plain array shows in its predictions. BLAS may skip a slope of 0."""
        return hasattr(self, "coef_") and self._has_unnamed_features(features) and bool(np.all(self.coef_))

    def _has_unnamed_features(self, count: int) -> bool:
        return getattr(self, "n_features_in_", None) == count and not hasattr(self, "feature_names_in_")


class _LeastSquares(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    """The sums live in the estimator, and this process's private server only adds to them and solves them.

    So the estimator pickles and copies like any other, and a call that fails leaves its sums as they were.
    """

    positive: bool
    _exports: tuple[Sums, ...] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        return self._add(X, y, sample_weight, ())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Adds rows. The result is that of one `fit` on all the rows so far."""
        return self._add(X, y, sample_weight, self._exports)

    def predict(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds sums, and never rows."""
        state = dict(super().__getstate__())
        return state | {"_exports": tuple(map(_matrices.exported, self._exports))} if self._exports else state

    def _options(self, targets: int) -> list[model_pb2.Options]:
        raise NotImplementedError

    def _add(self, X: Any, y: Any, sample_weight: Any, earlier: tuple[Sums, ...]) -> Self:
        X, y = self._validate(X, y, not earlier, multi_output=True, y_numeric=True)
        if not (isinstance(y, np.ndarray) and y.dtype == np.float64):
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        rows = Rows(X, y.reshape(len(y), -1), check_weights(sample_weight, y, not earlier), self._single_precision)
        targets = rows.targets.shape[1]
        if earlier and targets != (fitted := len(np.atleast_2d(self.coef_))):
            raise ValueError(f"y has {targets} targets, but the estimator was fitted with {fitted}")
        options = self._options(targets)
        if check_scalar(self.positive, "positive", (bool, np.bool_)):
            options = [_positive(each, rows.features) for each in options]
        count = len(earlier) or math.ceil(targets / max(1, min(_TARGETS_PER_SUM, _MAX_COLUMNS - X.shape[1])))
        exports = []
        with self._finite(rows) as summaries:
            for i, before in enumerate(earlier or [None] * count):
                chosen = slice(targets * i // count, targets * (i + 1) // count)
                some = rows._replace(targets=rows.targets[:, chosen])
                sums, solved = _matrices.add(before, some, self.fit_intercept, options[chosen])
                exports.append(sums)
                summaries += solved
        self._exports = tuple(exports)
        self._note(summaries, slice(None) if y.ndim > 1 else 0)
        return self

    def _note(self, summaries: list[summary_pb2.Summary], targets: Any) -> None:
        intercepts, slopes = self._gather(summaries, "estimate")
        self.intercept_ = intercepts[targets] if self.fit_intercept else 0.0
        # A penalty too small for the columns' precision leaves one of several collinear columns out.
        self.coef_ = np.where(np.isnan(slopes), 0, slopes)[targets]
        self.n_samples_seen_ = summaries[0].rows


@parameters
class LinearRegression(_LeastSquares):
    """Least squares, as in `sklearn.linear_model.LinearRegression`, with an exact `partial_fit`.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether the model has an intercept.
    positive : bool, default=False
        Whether the slopes must be 0 or more. They then have no standard errors.
    copy_X, tol, n_jobs
        Accepted as scikit-learn's are. They cannot change an exact answer.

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

    fit_intercept: bool = True
    positive: bool = False
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None

    def _options(self, targets: int) -> list[model_pb2.Options]:
        return [model_pb2.Options(minimum_norm=True)] * targets

    def _note(self, summaries: list[summary_pb2.Summary], targets: Any) -> None:
        super()._note(summaries, targets)
        self.std_errors_ = self._gather(summaries, "std_error")[1][targets]
        self.rank_ = summaries[0].rank - bool(self.fit_intercept)


class _Penalised(_LeastSquares):
    def _note(self, summaries: list[summary_pb2.Summary], targets: Any) -> None:
        super()._note(summaries, targets)
        if len(summaries) == 1:  # scikit-learn's give a vector for one target, even if y is a column
            self.coef_ = self.coef_.ravel()
        self.n_iter_ = 1


@parameters
class Ridge(_Penalised):
    """Minimises RSS + alpha * |w|^2, as `sklearn.linear_model.Ridge` does, with an exact `partial_fit`.

    `alpha` is a number, or one for each target. `positive` keeps the slopes at 0 or more. The parameters after it
    cannot change an exact answer. The attributes are `coef_`, `intercept_` and `n_samples_seen_`.
    """

    alpha: Any = dataclasses.field(default=1.0, kw_only=False)
    fit_intercept: bool = True
    positive: bool = False
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    random_state: Any = None

    def _options(self, targets: int) -> list[model_pb2.Options]:
        alphas = [check_penalty(alpha) for alpha in np.broadcast_to(self.alpha, targets).tolist()]
        return [model_pb2.Options(ridge=alpha, minimum_norm=not alpha) for alpha in alphas]


@parameters
class Lasso(_Penalised):
    """Minimises RSS / 2n + alpha * |w|_1, as `sklearn.linear_model.Lasso` does, with an exact `partial_fit`.

    With `l1_ratio` under 1 it is scikit-learn's `ElasticNet`. `positive` keeps the slopes at 0 or more. The
    parameters after it cannot change the result, which is the optimum. The attributes are `coef_`, `intercept_` and
    `n_samples_seen_`.
    """

    alpha: float = dataclasses.field(default=1.0, kw_only=False)
    l1_ratio: float = 1.0
    fit_intercept: bool = True
    positive: bool = False
    precompute: Any = False
    copy_X: bool = True
    max_iter: int | None = 1000
    tol: float = 1e-4
    warm_start: bool = False
    random_state: Any = None
    selection: str = "cyclic"

    def _options(self, targets: int) -> list[model_pb2.Options]:
        alpha = check_penalty(self.alpha)
        ratio = check_ratio(self.l1_ratio)
        return [model_pb2.Options(lasso=alpha, l1_ratio=ratio if alpha else None, minimum_norm=not alpha)] * targets


def _positive(options: model_pb2.Options, features: Sequence[str]) -> model_pb2.Options:
    bounded = model_pb2.Options(bounds=dict.fromkeys(features, model_pb2.Bounds(lower=0)))
    bounded.MergeFrom(options)
    bounded.minimum_norm = False
    return bounded


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0


def _is_plain_target(y: Any) -> bool:
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf" and bool(np.isfinite(y).all())


def check_penalty(alpha: Any) -> float:
    return float(check_scalar(alpha, "alpha", numbers.Real, min_val=0))


def check_ratio(l1_ratio: Any) -> float:
    return float(check_scalar(l1_ratio, "l1_ratio", numbers.Real, min_val=0, max_val=1))


def check_weights(sample_weight: Any, y: Any, first: bool) -> _wire.Floats:
    if sample_weight is None:
        return np.ones(len(y))
    if np.isscalar(sample_weight):
        sample_weight = np.full(len(y), sample_weight)
    weights: _wire.Floats = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    check_consistent_length(weights, y)
    if weights.ndim != 1 or weights.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight, or it has more than one dimension")
    if first and not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    return weights
