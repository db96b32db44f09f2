"""What the estimators share whose `partial_fit` keeps the rows, and refits them when the fit is read."""

import contextlib
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from sklearn.base import RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite

from gramian import _wire
from gramian._data._source import SMALL_BYTES
from gramian._errors import FailedPrecondition
from gramian._sklearn import _matrices
from gramian._sklearn._estimators import LinearModel, check_weights
from gramian._sklearn._matrices import Rows, Unsummed
from gramian._sklearn._seen import Seen
from gramian.v1 import model_pb2, summary_pb2


class Objective(NamedTuple):
    """A loss, as fields of a spec, plus alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) * |w|^2 / 2)."""

    loss: dict[str, Any]
    alpha: float = 0
    l1_ratio: float = 0
    per_row: bool = True  # the penalty is added to the rows' mean loss, and not to their total
    class_weight: Any = None
    constant: float = 0  # if not 0, the intercept is a last feature of this value, and so is penalised

    def has_loss_of(self, other: "Objective") -> bool:
        """Whether the two differ in nothing but their penalties."""
        return self._replace(alpha=other.alpha, l1_ratio=other.l1_ratio) == other

    def options(self, weight: float) -> model_pb2.Options:
        """The server's lasso is beside the mean loss, and its ridge beside the total."""
        if not (self.alpha and weight):
            return model_pb2.Options()
        if not self.l1_ratio:
            return model_pb2.Options(ridge=self.alpha * weight if self.per_row else self.alpha)
        ratio = self.l1_ratio if self.l1_ratio < 1 else None
        return model_pb2.Options(lasso=self.alpha if self.per_row else self.alpha / weight, l1_ratio=ratio)


class Estimate:
    """Stands in for a fitted attribute that `partial_fit` has deleted, and refits when it is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: "RefittingModel | None", owner: type) -> Any:
        if model is None:
            return self
        model._refit()
        if self._name not in model.__dict__:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
        return model.__dict__[self._name]


class RefittingModel(LinearModel):
    """`fit` keeps its rows only if they are so few that it has copied them anyway."""

    coef_: Any = Estimate()
    intercept_: Any = Estimate()
    std_errors_: Any = Estimate()
    n_iter_: Any = Estimate()

    _seen: Seen | None = None
    _latest: Objective  # so that set_params, as in scikit-learn, changes no fit that has been asked for
    _fed = False  # by partial_fit

    def __getstate__(self) -> dict[str, Any]:
        """A pickle predicts without a server. It holds rows only after `partial_fit`."""
        with contextlib.suppress(NotFittedError):
            self._refit()
        state = dict(super().__getstate__())
        return state | {"_seen": self._seen.detached() if self._fed else None} if self._seen else state

    def _objective(self) -> Objective:
        raise NotImplementedError

    def _fit(
        self, X: Any, y: Any, weights: _wire.Floats, objective: Objective, stand_in: Objective | None = None
    ) -> None:
        """`stand_in` is minimised in place of the objective, for these rows alone."""
        rows, weight = self._rows(X, y, weights, objective), float(weights.sum())
        solved = stand_in or objective
        with self._finite(rows) as summaries:
            summary, piece = _matrices.fit(rows, self._spec(rows, solved, options=solved.options(weight)))
            summaries.append(summary)
        if reason := _why_unusable(summary):
            raise FailedPrecondition(reason, "NOT_CONVERGED")
        self._forget()
        self.__dict__.update(self._estimates(summary, objective))
        if piece:
            spec = self._spec(rows, objective, keep_rows=True)
            self._seen, self._latest = Seen(spec, Unsummed(spec, piece), weight), objective

    def _add(self, X: Any, y: Any, weights: _wire.Floats, objective: Objective) -> None:
        # The server would skip such a row, and keep the others.
        assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        rows = self._rows(X, y, weights, objective)
        spec = self._spec(rows, objective, keep_rows=True)
        if self._seen and not (objective.has_loss_of(self._latest) and spec.formula == self._seen.spec.formula):
            raise ValueError("only the penalty may change between calls of partial_fit: start again with a clone")
        seen = self._seen or Seen(spec)
        self._drop_estimates()  # first, since an interrupted call may have added its rows
        seen.add(rows)
        self._seen, self._latest, self._fed = seen, objective, True

    def _has_rows(self) -> bool:
        """Whether `partial_fit` goes on from earlier rows. It refuses to if those were not kept."""
        if self._seen is None and "coef_" in self.__dict__:
            raise ValueError(
                f"partial_fit needs the earlier rows, and fit keeps them only up to {SMALL_BYTES // 1000} kB, and not"
                " in a pickle or a copy: give them to partial_fit too, on a clone of this estimator"
            )
        return self._seen is not None

    def _refit(self) -> None:
        if self._seen is None or "coef_" in self.__dict__:
            return
        summary = self._seen.summary(self._latest.options(self._seen.weight))
        if reason := _why_unusable(summary):
            raise NotFittedError(f"the rows so far have no fit: {reason}")
        self.__dict__.update(self._estimates(summary, self._latest))

    def _forget(self) -> None:
        self._drop_estimates()
        self._seen, self._fed = None, False

    def _drop_estimates(self) -> None:
        for name in list(self.__dict__):
            if isinstance(getattr(type(self), name, None), Estimate):
                del self.__dict__[name]

    def _estimates(self, summary: summary_pb2.Summary, objective: Objective) -> dict[str, Any]:
        (intercept,), (slopes,) = self._gather([summary], "estimate")
        _, (errors,) = self._gather([summary], "std_error")
        slopes = np.where(np.isnan(slopes), 0, slopes)  # a collinear feature has no estimate
        if objective.constant:
            intercept, slopes, errors = objective.constant * slopes[-1], slopes[:-1], errors[:-1]
        return {"intercept_": intercept, "coef_": slopes, "std_errors_": errors, "n_iter_": max(1, summary.iterations)}

    def _linear_predictor(self, X: Any) -> _wire.Floats:
        self._refit()  # which says why there is no fit, where scikit-learn's check would not
        return super()._linear_predictor(X)

    def _rows(self, X: Any, y: Any, weights: _wire.Floats, objective: Objective) -> Rows:
        if objective.constant:
            both = [X, np.full((len(y), 1), objective.constant)]
            X = scipy.sparse.hstack(both, "csr") if scipy.sparse.issparse(X) else np.hstack(both)
        return Rows(X, np.asarray(y, np.float64)[:, None], weights, self._single_precision)

    def _spec(self, rows: Rows, objective: Objective, **settings: Any) -> model_pb2.ModelSpec:
        intercept = self.fit_intercept and not objective.constant
        # In scikit-learn, a weight of 2 is two rows.
        return rows.spec(intercept, weight_kind=model_pb2.WEIGHT_KIND_FREQUENCY, **objective.loss, **settings)


class RefittingRegressor(RegressorMixin, RefittingModel):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits these rows alone."""
        objective = self._objective()
        X, y = self._validate(X, y, True, y_numeric=True)
        self._fit(X, y, check_weights(sample_weight, y, True), objective)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Adds rows. The result is that of one `fit` on all the rows so far."""
        objective = self._objective()
        X, y = self._validate(X, y, not self._has_rows(), y_numeric=True)
        self._add(X, y, check_weights(sample_weight, y, False), objective)
        return self

    def predict(self, X: Any) -> _wire.Floats:
        return self._linear_predictor(X)


def _why_unusable(summary: summary_pb2.Summary) -> str:
    """An estimator predicts from its coefficients, so it needs them all."""
    notes = {note.code: note.message for note in summary.notes}
    if "SEPARATED" in notes:
        return f"{notes['SEPARATED']}; give the estimator a penalty"
    return "" if summary.rows else notes.get("NOT_SOLVED", "no row has a weight above 0")
