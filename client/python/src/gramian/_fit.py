"""The result of a fit."""

import copy
import functools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, cast

import numpy as np
import pyarrow as pa

from gramian import _printing, _wire
from gramian._errors import Error, NotFound
from gramian._frames import Data
from gramian._rows import Diagnostics, Prediction, Tabular
from gramian._settings import Interval, Options, group_key
from gramian.v1 import model_pb2, summary_pb2

if TYPE_CHECKING:
    from gramian._client import Client

T = TypeVar("T", int, float)

_COEFFICIENT_FIELDS = ("estimate", "std_error", "t_value", "p_value", "lower", "upper")


class _Statistic(Generic[T]):
    """The field of the same name in a Summary. One that is undefined is NaN."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._field = summary_pb2.Summary.DESCRIPTOR.fields_by_name[name]

    def __get__(self, fit: "Fit", owner: type) -> T:
        if fit is None:
            return self
        name = self._field.name
        return cast(
            T, _printing.optional(fit.message, name) if self._field.has_presence else getattr(fit.message, name)
        )


class Fit(Tabular):
    """A solved model. With `group_by` it holds every group: iterate over it, or pick one with `fit[key]`."""

    rows = _Statistic[int]()
    skipped_rows = _Statistic[int]()
    rank = _Statistic[int]()
    residual_df = _Statistic[float]()
    sigma = _Statistic[float]()
    r_squared = _Statistic[float]()
    adjusted_r_squared = _Statistic[float]()
    within_r_squared = _Statistic[float]()
    f_statistic = _Statistic[float]()
    f_p_value = _Statistic[float]()
    log_likelihood = _Statistic[float]()
    aic = _Statistic[float]()
    bic = _Statistic[float]()
    condition_number = _Statistic[float]()
    effective_rows = _Statistic[float]()
    ridge = _Statistic[float]()
    cross_validation_error = _Statistic[float]()

    def __init__(
        self,
        summaries: Sequence[summary_pb2.Summary],
        spec: model_pb2.ModelSpec,
        options: Options,
        client: "Client | None",
        model_id: str | None,
        version: int,
    ) -> None:
        self.summaries = list(summaries)
        self.spec = spec
        self.model_id = model_id
        self.version = version
        #: The batch id had been counted before, so the call changed nothing.
        self.duplicate = False
        self._options = options
        self._client = client

    @property
    def message(self) -> summary_pb2.Summary:
        """The API's Summary, with every field."""
        if len(self.summaries) != 1:
            raise _Grouped(f"this fit has {len(self)} groups: pick one with fit[key], or use fit.to_pandas()")
        return self.summaries[0]

    @property
    def params(self) -> dict[str, float]:
        """The estimates by name, in R's order. An aliased one is NaN."""
        return self._by_name("estimate")

    @property
    def bse(self) -> dict[str, float]:
        """The standard errors by name."""
        return self._by_name("std_error")

    @property
    def tvalues(self) -> dict[str, float]:
        return self._by_name("t_value")

    @property
    def pvalues(self) -> dict[str, float]:
        return self._by_name("p_value")

    @property
    def notes(self) -> dict[str, str]:
        """What a reader should know about this fit, by code."""
        return {note.code: note.message for note in self.message.notes}

    @property
    def covariance_matrix(self) -> _wire.Floats:
        """The covariance of `params`, if the option of this name was set."""
        values = self.message.covariance_matrix
        if not values:
            raise Error("this fit has no covariance matrix: ask for it with covariance_matrix=True")
        return np.array(values).reshape(math.isqrt(len(values)), -1)

    @property
    def group(self) -> tuple[str, ...]:
        return tuple(self.message.group)

    def __len__(self) -> int:
        return len(self.summaries)

    def __iter__(self) -> Iterator["Fit"]:
        return map(self._only, self.summaries)

    def __contains__(self, key: Any) -> bool:
        return group_key(key) in self._by_group

    def __getitem__(self, key: Any) -> "Fit":
        if key not in self:
            raise NotFound(f"the fit has no group {key!r}", "GROUP_NOT_FOUND")
        return self._only(self._by_group[group_key(key)])

    def predict(self, data: Data, interval: Interval | None = None, **options: Unpack[Options]) -> Prediction:
        """As `Client.predict`, with this result's options."""
        client, model_id = self._model()
        return client._predict(model_id, data, interval, self._inherited() | options)

    def summary(self, **options: Unpack[Options]) -> "Fit":
        """Reads the model again, as it is now, with more options."""
        client, model_id = self._model()
        return client.summary(model_id, **self._inherited() | options)

    def diagnose(self, data: Data, **options: Unpack[Options]) -> Diagnostics:
        """As `Client.diagnose`, with this result's options."""
        client, model_id = self._model()
        return client.diagnose(model_id, data, **self._inherited() | options)

    def export(self) -> bytes:
        """The model as a file, for `Client.import_model`."""
        client, model_id = self._model()
        return client.export_model(model_id)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row for each coefficient of each group."""
        rows = [(summary, c) for summary in self.summaries for c in summary.coefficients]
        columns = {"term": pa.array([c.name for _, c in rows], pa.string())}
        for field in _COEFFICIENT_FIELDS:
            columns[field] = pa.array([_printing.optional(c, field) for _, c in rows], pa.float64(), from_pandas=True)
        groups = {
            f"group_{name}" if name in columns else name: pa.array([s.group[i] for s, _ in rows], pa.string())
            for i, name in enumerate(self.spec.group_by)
        }
        return pa.table(groups | columns)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the numbers, without the connection."""
        return self.__dict__ | {"_client": None}

    @functools.cached_property
    def _by_group(self) -> dict[tuple[str, ...], summary_pb2.Summary]:
        return {tuple(summary.group): summary for summary in self.summaries}

    def _only(self, summary: summary_pb2.Summary) -> "Fit":
        return Fit([summary], self.spec, self._options, self._client, self.model_id, self.version)

    def _by_name(self, field: str) -> dict[str, float]:
        return {c.name: _printing.optional(c, field) for c in self.message.coefficients}

    def _model(self) -> tuple["Client", str]:
        if self.model_id is None:
            raise Error("the server stored nothing of this fit: give it a model_id, or use gramian.local()")
        if self._client is None:
            raise Error("a fit that was pickled has no server: save fit.export(), and load it with import_model")
        return self._client, self.model_id

    def _inherited(self) -> Options:
        """The HC estimators describe one pass over the rows, so later reads cannot have them."""
        options = copy.copy(self._options)
        if needs_rows(options):
            del options["covariance"]
        return options

    def _document(self) -> _printing.Document:
        clustered = self.spec.options.covariance == model_pb2.COVARIANCE_CLUSTER
        covariance = self._options.get("covariance") or ("cluster" if clustered else "classical")
        return _printing.fit_document(self.summaries, covariance, self.spec.time.epoch_seconds)


class _Grouped(Error, AttributeError):
    """An AttributeError too, so that tools which look through attributes pass over it."""


def needs_rows(options: Options) -> bool:
    return str(options.get("covariance")).upper().startswith("HC")
