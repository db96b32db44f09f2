"""The numbers of a fit, which need no server."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from google.protobuf.message import Message

from gramian import _times, _wire
from gramian._errors import Error, InvalidInput
from gramian._render import render
from gramian._results import _mixed
from gramian._results._estimates import Estimates
from gramian._results._rows import Tabular
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

T = TypeVar("T", int, float)

_COEFFICIENT_FIELDS = ("estimate", "std_error", "df", "t_value", "p_value", "lower", "upper")
_SHOWN_GROUPS = 5
# Under these, whose link is the log or the logit, the exponential of a slope is a ratio.
_LOSSES_WITH_RATIOS = (
    model_pb2.LOSS_LOGISTIC,
    model_pb2.LOSS_POISSON,
    model_pb2.LOSS_QUASIPOISSON,
    model_pb2.LOSS_NEGATIVE_BINOMIAL,
    model_pb2.LOSS_GAMMA,
    model_pb2.LOSS_TWEEDIE,
)


class _Statistic(Generic[T]):
    """A field of a Summary: by default, that of the same name. One that is undefined is NaN."""

    def __init__(self, field: str = "") -> None:
        self._field = field

    def __set_name__(self, owner: type, name: str) -> None:
        self._field = self._field or name

    def __get__(self, summaries: "Summaries", owner: type) -> T:
        return self if summaries is None else cast(T, value(summaries.message, self._field))


class Summaries(Tabular):
    """The summary of each group of a model. The statistics are those of the only one."""

    rows = _Statistic[int]()
    skipped_rows = _Statistic[int]()
    separated_rows = _Statistic[int]()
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
    reml_criterion = _Statistic[float]()
    condition_number = _Statistic[float]()
    effective_rows = _Statistic[float]()
    ridge = _Statistic[float]()
    lasso = _Statistic[float]()
    lags = _Statistic[float]()
    cross_validation_error = _Statistic[float]()
    deviance = _Statistic[float]()
    null_deviance = _Statistic[float]()
    pseudo_r_squared = _Statistic[float]()
    dispersion = _Statistic[float]()
    loss_parameter = _Statistic[float]()
    iterations = _Statistic[int]()

    # The same, as statsmodels names them.
    nobs = _Statistic[int]("rows")
    df_resid = _Statistic[float]("residual_df")
    df_model = _Statistic[int]("f_df")
    rsquared = _Statistic[float]("r_squared")
    rsquared_adj = _Statistic[float]("adjusted_r_squared")
    fvalue = _Statistic[float]("f_statistic")
    f_pvalue = _Statistic[float]("f_p_value")
    llf = _Statistic[float]("log_likelihood")

    summaries: list[summary_pb2.Summary]
    #: The model's spec, with the options that these summaries were read under.
    spec: model_pb2.ModelSpec

    @property
    def message(self) -> summary_pb2.Summary:
        """The API's Summary, with every field."""
        if len(self.summaries) != 1:
            groups = len(self.summaries)
            raise Unanswerable(f"this fit has {groups} groups: pick one with fit[key], or use fit.to_pandas()")
        return self.summaries[0]

    @property
    def params(self) -> Estimates:
        """The estimates by name, in R's order. An aliased or separated one is NaN."""
        return self._by_name("estimate")

    @property
    def bse(self) -> Estimates:
        """The standard errors by name."""
        return self._by_name("std_error")

    @property
    def tvalues(self) -> Estimates:
        return self._by_name("t_value")

    @property
    def pvalues(self) -> Estimates:
        return self._by_name("p_value")

    @property
    def theta(self) -> float:
        """The negative binomial's theta, which is infinite at the Poisson limit. NaN under another loss."""
        return self.loss_parameter if self.message.loss == model_pb2.LOSS_NEGATIVE_BINOMIAL else math.nan

    @property
    def covariance(self) -> str | None:
        """The covariance behind the standard errors, such as "classical" or "HC3"."""
        if not self.message.covariance:
            return None
        name = model_pb2.Covariance.Name(self.message.covariance).removeprefix("COVARIANCE_")
        return name if name.startswith("HC") else name.lower()

    @property
    def notes(self) -> dict[str, str]:
        """What a reader should know about this fit, by code. Several notes of one code have a line each."""
        notes = self.message.notes
        return {note.code: "\n".join(same.message for same in notes if same.code == note.code) for note in notes}

    @property
    def scalings(self) -> dict[str, tuple[float, float]]:
        """The center and the scale that each center() and scale() took from this fit's rows."""
        return {scaling.variable: (scaling.center, scaling.scale) for scaling in self.message.scalings}

    @property
    def covariance_matrix(self) -> _wire.Floats:
        """The covariance of `params`, if the option of this name was set."""
        values = self.message.covariance_matrix
        if not values and "NOT_SOLVED" in self.notes:
            raise Unanswerable(f"there is no covariance matrix: {self.notes['NOT_SOLVED']}")
        if not values:
            raise Unanswerable("this fit has no covariance matrix: use cov_params(), or set covariance_matrix=True")
        return np.array(values).reshape(math.isqrt(len(values)), -1)

    @property
    def group(self) -> tuple[str, ...]:
        return tuple(self.message.group)

    def statistics(self) -> Any:
        """A pandas frame with a row for each group: its rows, sigma, R-squared, the other statistics and its notes."""
        names = [name for name, field in vars(Summaries).items() if getattr(field, "_field", None) == name]
        frame = self.table(lambda summary: [summary], names).to_pandas()
        frame = frame if frame["iterations"].any() else frame.drop(columns="iterations")
        if self.spec.loss == model_pb2.LOSS_NEGATIVE_BINOMIAL:
            frame["theta"] = frame["loss_parameter"]
        frame = frame.drop(columns="loss_parameter")  # which is otherwise a setting
        frame["notes"] = notes_column(self.summaries).to_pandas()
        return frame.dropna(axis="columns", how="all")

    def exponentiated(self) -> Any:
        """Under a log or logit link, a pandas frame of the coefficients and their intervals as ratios."""
        if self.spec.loss not in _LOSSES_WITH_RATIOS:
            advice = 'for exp(x) itself, use fit.contrasts("exp(x)")'
            raise InvalidInput(f"only a loss with a log or logit link has ratios; {advice}", "BAD_OPTIONS")
        ratios = ["estimate", "lower", "upper"]
        frame = self.table(attrgetter("coefficients"), [*ratios, "p_value"], term="name").to_pandas()
        with np.errstate(over="ignore"):
            frame[ratios] = np.exp(frame[ratios].astype(float))
        return frame

    def instrument_tests(self) -> Any:
        """For a formula with instruments, a pandas frame of the Sargan, Wu-Hausman and Cragg-Donald statistics."""
        fields = [field.name for field in summary_pb2.InstrumentTests.DESCRIPTOR.fields]
        return self.table(lambda s: [s.instrument_tests] if s.HasField("instrument_tests") else [], fields).to_pandas()

    def first_stages(self) -> Any:
        """For a formula with instruments, a pandas frame of their F test for each instrumented term."""
        return self.table(lambda s: s.first_stages, ("df", "f_statistic", "p_value"), term="term").to_pandas()

    def lasso_path(self) -> Any:
        """Under `lasso_cv`, a pandas frame of the penalties tried, their errors and the standard errors of those."""
        return self.table(lambda s: s.lasso_path, ("penalty", "cross_validation_error", "std_error")).to_pandas()

    def random_effects(self) -> Any:
        """A pandas frame of how each random term varies by level, and of its correlations with the terms before it."""
        table = self.table(_mixed.variations, ("levels", "variance", "std_dev"), factor="factor", term="term")
        correlations = [row.correlations for summary in self.summaries for row in _mixed.variations(summary)]
        return table.to_pandas().join(pd.DataFrame(correlations).rename(columns="correlation({})".format))

    def smooths(self) -> Any:
        """A pandas frame of each smooth's effective degrees of freedom, and of the test that it is 0."""
        fields = ("edf", "max_df", "reference_df", "f_statistic", "p_value")
        return self.table(lambda s: s.smooths, fields, term="term").to_pandas()

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row for each coefficient of each group."""
        inflation = ["variance_inflation"] if self.spec.options.variance_inflation else []
        return self._estimates_table("coefficients", "term", *inflation)

    def table(
        self, entries: Callable[[summary_pb2.Summary], Iterable[Any]], fields: Sequence[str], **labels: str
    ) -> Any:
        """A row for each entry of each summary: its group, its labels under new names, and its numeric fields."""
        by_summary = [list(entries(summary)) for summary in self.summaries]
        rows = list(itertools.chain.from_iterable(by_summary))
        columns = {title: pa.array(map(attrgetter(field), rows), pa.string()) for title, field in labels.items()}
        columns |= {field: pa.array(_values(rows, field), from_pandas=True) for field in fields}
        owners = [summary for summary, own in zip(self.summaries, by_summary, strict=True) for _ in own]
        if self.spec.group_by and (self.spec.options.window or self.spec.options.half_life):
            # Each group's fit is as of its own newest step.
            columns["span_end"] = _times.as_column([_span_end(summary) for summary in owners], self.spec.time)
        return pa.table(group_columns(owners, self.spec, columns) | columns)

    def _estimates_table(self, listed: str, title: str, *more: str) -> Any:
        """A row for each Coefficient in one of the summaries' lists. It has `df` only if that is each one's own."""
        mixed = any(summary.random_effects for summary in self.summaries)
        own_df = mixed and any(c.HasField("df") for summary in self.summaries for c in getattr(summary, listed))
        fields = [field for field in _COEFFICIENT_FIELDS if own_df or field != "df"]
        return self.table(attrgetter(listed), [*fields, *more], **{title: "name"})

    def _by_name(self, field: str) -> Estimates:
        estimates = Estimates({c.name: _wire.optional(c, field) for c in self.message.coefficients})
        estimates._why_none = "" if estimates else self.notes.get("NOT_SOLVED", "")
        return estimates

    def __repr__(self) -> str:
        return self._printout("text").strip("\n")

    def _repr_html_(self) -> str:
        return self._printout("html")

    def _printout(self, form: str) -> str:
        arguments = ["summary", f"--format={form}"]
        if not self.summaries:
            arguments.append("--remark=The model has no groups.")
        elif (hidden := len(self.summaries) - _SHOWN_GROUPS) > 0:
            arguments.append(f"--remark=... and {hidden:,} more groups: see fit[key] and fit.to_pandas()")
        return render(arguments, [self.spec, api.SummarizeResponse(summaries=self.summaries[:_SHOWN_GROUPS])]).decode()


class Unanswerable(Error, AttributeError):
    """An AttributeError too, so that tools which look through attributes pass over it."""


def value(message: Any, field: str) -> Any:
    has_presence = isinstance(message, Message) and message.DESCRIPTOR.fields_by_name[field].has_presence
    return _wire.optional(message, field) if has_presence else getattr(message, field)


def _values(messages: Sequence[Any], field: str) -> Any:
    """An absent number reads as 0, so only the zeros need a closer look."""
    numbers = list(map(attrgetter(field), messages))
    return np.array([number or value(message, field) for number, message in zip(numbers, messages, strict=True)])


def _span_end(summary: summary_pb2.Summary) -> float:
    return summary.span.end if summary.HasField("span") else math.nan


def notes_column(summaries: Sequence[summary_pb2.Summary]) -> Any:
    """Each summary's notes, a line each, or null."""
    lines = ("\n".join(f"{note.code}: {note.message}" for note in summary.notes) for summary in summaries)
    return pa.array([text or None for text in lines], pa.string())


def group_columns(
    summaries: Sequence[summary_pb2.Summary], spec: model_pb2.ModelSpec, taken: Iterable[str]
) -> dict[str, Any]:
    return {
        f"group_{name}" if name in taken else name: pa.array([summary.group[i] for summary in summaries], pa.string())
        for i, name in enumerate(spec.group_by)
    }
