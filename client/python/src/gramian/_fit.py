"""The result of a fit, and the reads of a model that make results."""

import contextlib
import functools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack, cast

import pandas as pd

from gramian import _effects, _kept, _plots, _settings, _tables
from gramian._data._frames import Data
from gramian._data._source import Reading, Source
from gramian._errors import Error, InvalidInput, NotFound, UnansweredRowsWarning
from gramian._local import LocalConnection
from gramian._model import Deferred, Model
from gramian._results import _mixed
from gramian._results._rows import PerRow, Prediction, Reply, Tests
from gramian._results._summary import Summaries, Unanswerable
from gramian._settings import Contrast, Dialect, Hypotheses, Interval, Options
from gramian._times import Instant
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

_NOT_STORED = "the server stored nothing of this fit: give it a model_id, or use gramian.fit"
_NOT_PICKLED = "this fit was pickled without its model, which is on a shared or closed server: save fit.export() too"


def _instead(advice: str) -> property:
    """Stands for an attribute of statsmodels' results."""

    def refuse(_: object) -> None:
        raise Unanswerable(f"use {advice}")

    return property(refuse)


class Fit(Summaries):
    """A solved model. With `group_by` it holds every group: iterate over it, or pick one with `fit[key]`."""

    #: The batch id had been counted before, so the call changed nothing.
    duplicate = False
    #: The rows that retention deleted during the call, or that came too old to keep.
    expired_rows = 0
    _groups: list[tuple[str, ...]] | None = None

    def __init__(
        self,
        summaries: Sequence[summary_pb2.Summary],
        spec: model_pb2.ModelSpec,
        options: Options,
        home: Model | Deferred | None,
        version: int,
    ) -> None:
        self.summaries = list(summaries)
        self.spec = spec
        self.version = version
        self._options = options
        self._home: Model | Deferred | str = home or _NOT_STORED  # or else why there is none

    @property
    def model_id(self) -> str | None:
        return None if isinstance(self._home, str) else self._model().id

    def __len__(self) -> int:
        return len(self.summaries)

    def __iter__(self) -> Iterator["Fit"]:
        return map(self._only, self.summaries)

    def __contains__(self, key: Any) -> bool:
        return _settings.group_key(key, self.spec) in self._by_group

    def __getitem__(self, key: Any) -> "Fit":
        if key not in self:
            advice = "" if self.spec.group_by else ", nor any other; for a coefficient, use fit.params[name]"
            raise NotFound(f"the fit has no group {key!r}{advice}", "GROUP_NOT_FOUND")
        return self._only(self._by_group[_settings.group_key(key, self.spec)])

    def predict(
        self,
        data: Data,
        interval: Interval | None = None,
        *,
        weights: Any = None,
        score: bool = False,
        link: bool = False,
        **options: Unpack[Options],
    ) -> Prediction:
        """As `Client.predict`, with this result's options. One group's result needs no group columns in the data."""
        group = dict(zip(self.spec.group_by, self.group, strict=True)) if self._groups and len(self) == 1 else {}
        return predict(self._model(), data, interval, weights, score, link, self._options | options, group)

    def summary(self, **options: Unpack[Options]) -> "Fit":
        """Reads the model again, as it is now, with more options."""
        if isinstance(self._home, str) and not options:
            return self
        fit = summarize(self._model(), self._groups, self._options | options)
        fit._home = self._home
        return fit

    def diagnose(self, data: Data | None = None, *, weights: Any = None, **options: Unpack[Options]) -> "Diagnostics":
        """As `Client.diagnose`, with this result's options. Of kept rows, it takes those of this result's groups."""
        return diagnose(self._model(), self._groups, data, weights, self._options | options)

    def export(self, *, omit_rows: bool = False) -> bytes:
        """As `Client.export_model`, with this result's options as the defaults."""
        return self._model().export_under(self._options, omit_rows)

    def to_sql(self, table: str, dialect: Dialect, **options: Unpack[Options]) -> str:
        """A SELECT of the table's columns and `prediction`, which is what `predict` gives, or NULL for its NaN.

        It scores the rows of every group of the model.
        """
        request = api.ExportSqlRequest(
            table=_settings.text("table", table),
            dialect=_settings.enum(api.Dialect, "dialect", dialect),
            options=_for_values(self._options | options, self.spec.time),
        )
        return self._checked_model().export_sql(request)

    def effects(self, name: str | None = None) -> Any:
        """A pandas frame of a random or absorbed factor's effects, with a row for each level of each group.

        `name` is the factor's, as the summary prints it. A model's only factor needs none.
        """
        solved = [fit for fit in self if "NOT_SOLVED" not in fit.notes] or self  # and then the server says why none is
        groups = [dict(zip(self.spec.group_by, fit.group, strict=True)) for fit in solved]
        message = _for_values(self._options, self.spec.time)
        return _effects.read(self._checked_model(), _settings.text("name", name), message, groups)

    def partial_effects(self) -> Any:
        """A pandas frame of each numeric input's curve and its band, on the scale of the link."""
        fit = self if self.spec.options.partial_effects else self.summary(partial_effects=True)
        return fit.table(_mixed.points, ("input", "estimate", "lower", "upper"), term="term", level="level").to_pandas()

    def plot(
        self,
        kind: _plots.Kind | None = None,
        data: Data | None = None,
        *,
        weights: Any = None,
        exponentiate: bool = False,
    ) -> _plots.Figure:
        """Draws a figure, by default the one that suits the model. Rows are taken as `diagnose` takes them."""
        return _plots.draw(self, kind, data, weights, _settings.flag("exponentiate", exponentiate))

    def conf_int(self, alpha: float | None = None) -> Any:
        """A pandas frame of the confidence intervals, with the columns 0 and 1. By default, at `confidence_level`."""
        if not (alpha is None or (isinstance(alpha, float) and 0 < alpha < 1)):
            raise InvalidInput(f"alpha must be between 0 and 1, such as 0.05, not {alpha!r}", "BAD_OPTIONS")
        known = alpha is None or abs(1 - alpha - (self.spec.options.confidence_level or 0.95)) < 1e-15
        fit = self if alpha is None or known else self.summary(confidence_level=1 - alpha)
        return pd.DataFrame({0: fit._by_name("lower").to_pandas(), 1: fit._by_name("upper").to_pandas()})

    def cov_params(self) -> Any:
        """The covariance of `params`, as a pandas frame."""
        fit = self if self.message.covariance_matrix else self.summary(covariance_matrix=True)
        return pd.DataFrame(fit.covariance_matrix, list(fit.params), list(fit.params))

    def anova(self) -> Any:
        """R's sequential analysis of variance, as a pandas frame with a row for each term of each group.

        Under a likelihood it is the analysis of deviance, which needs `keep_rows` or a fit with `anova=True`.
        """
        fit = self if self.spec.options.anova else self.summary(anova=True)
        of_deviance = any(summary.HasField("deviance") for summary in fit.summaries)
        measures = ["deviance" if of_deviance else "sum_of_squares"]
        if not of_deviance or any(summary.HasField("dispersion") for summary in fit.summaries):
            measures.append("f_statistic")
        return fit.table(lambda summary: summary.anova, ["df", *measures, "p_value"], term="term").to_pandas()

    def marginal_effects(self) -> Any:
        """Each input's average effect on the response, as a pandas frame with a row for each of each group.

        It needs `keep_rows`, or a fit with `marginal_effects=True`.
        """
        fit = self if self.spec.options.marginal_effects else self.summary(marginal_effects=True)
        return fit._estimates_table("marginal_effects", "term").to_pandas()

    def contrasts(self, *contrasts: Contrast | Sequence[Contrast] | Mapping[str, Contrast]) -> Any:
        """Estimates and tests functions such as "a - b" or "a / b", or else those of the option, as a pandas frame.

        A dict of numbers weighs coefficients. A list of contrasts, or a dict of them by name, is as the option takes.
        """
        wanted: Any = contrasts
        if len(contrasts) == 1 and not _is_weights(contrasts[0]):
            wanted = contrasts[0]
        fit = self.summary(contrasts=wanted) if contrasts else self
        return fit._estimates_table("contrasts", "contrast").to_pandas()

    def test(self, *hypotheses: Hypotheses) -> "Tests":
        """Tests together that the hypotheses hold, or else gives the tests of the option, under this covariance.

        A hypothesis is a term's name, all of whose coefficients are 0, or an equation such as "2 * a = b + 1".
        Commas separate several in one string.
        """
        listed = [each for some in hypotheses for each in (some if isinstance(some, list | tuple) else [some])]
        fit = self.summary(tests=[cast(list[str], listed)]) if hypotheses else self
        own_df = any(test.HasField("denominator_df") for summary in fit.summaries for test in summary.tests)
        fields = ["df", *["denominator_df"] * own_df, "f_statistic", "p_value"]
        return Tests(fit.table(lambda summary: summary.tests, fields, test="name"))

    def history(
        self,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        fields: str | Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """As `Client.history`, with this result's options."""
        inherited = {name: value for name, value in self._options.items() if name != "as_of"}
        return _tables.history(self._model(), self._groups, start, end, inherited | options, fields)

    resid = _instead("fit.diagnose(data).residuals; with keep_rows=True it needs no data")
    fittedvalues = _instead("fit.predict(data), or fit.diagnose().fitted with keep_rows=True")
    get_prediction = _instead('fit.predict(data, "prediction").to_pandas()')
    get_influence = _instead("fit.diagnose(data)")
    get_margeff = _instead("fit.marginal_effects()")
    t_test = _instead('fit.contrasts("a = b")')
    f_test = wald_test = _instead('fit.test("a = b", "c = 0")')

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the numbers and, if the model would end with this process, its sums and kept rows."""
        home: bytes | str = self._home if isinstance(self._home, str) else _NOT_PICKLED
        with contextlib.suppress(Error):
            if isinstance((model := self._model()).connection, LocalConnection):
                home = model.snapshot()
        return self.__dict__ | {"_home": home}

    def __setstate__(self, state: dict[str, Any]) -> None:
        home = state.get("_home", _NOT_PICKLED)
        self.__dict__ = state | {"_home": Deferred(lambda model: model.load(home)) if isinstance(home, bytes) else home}

    @functools.cached_property
    def _by_group(self) -> dict[tuple[str, ...], summary_pb2.Summary]:
        return {
            key: summary
            for summary in self.summaries
            for key in (tuple(summary.group), _settings.held_key(summary.group, self.spec))
        }

    def _only(self, summary: summary_pb2.Summary) -> "Fit":
        fit = Fit([summary], self.spec, self._options, None, self.version)
        fit._home = self._home
        fit._groups = [tuple(summary.group)] if summary.group else None
        return fit

    def _model(self) -> Model:
        if isinstance(self._home, str):
            raise Error(self._home)
        return self._home.model() if isinstance(self._home, Deferred) else self._home

    def _checked_model(self) -> Model:
        """The model, unless it has been replaced."""
        model = self._model()
        model.get()
        return model


class Diagnostics(PerRow):
    """The residuals and influence of each row, in order, and in `fit` the summaries under the chosen covariance."""

    _kept: Any = None

    def __init__(self, replies: Sequence[Reply], index: Any, fit: Fit, kept: Any = None) -> None:
        super().__init__(replies, index)
        self._kept = kept
        self.fit = fit
        self.fitted = self._column("fitted")
        self.residuals = self._column("residuals")
        self.standardized = self._column("standardized")
        self.studentized = self._column("studentized")
        self.loo_residuals = self._column("loo_residuals")
        self.leverages = self._column("leverages")
        self.cooks_distances = self._column("cooks_distances")

    @property
    def data(self) -> Any:
        """A pandas frame of the kept rows that were diagnosed. None if rows were sent, or the token cannot write."""
        return None if self._kept is None else self._kept.to_pandas()

    def to_arrow(self) -> Any:
        table = super().to_arrow()
        for position, name in enumerate(() if self._kept is None else self._kept.column_names):
            table = table.add_column(position, f"data_{name}" if name in table.column_names else name, self._kept[name])
        return table


def summarize(model: Model, groups: Iterable[Any] | None, options: Options, current: bool = False) -> Fit:
    """With `current`, the summaries have every write, whatever `max_staleness` allows later reads."""
    stored = model.get()
    request = api.SummarizeRequest(
        groups=_settings.groups_message(groups, stored.spec),
        options=_settings.options_message(options, stored.spec.time),
    )
    spec = model.spec_under(request.options, stored)
    if current:
        request.options.max_staleness = 0
    summaries, version = model.summarize(request)
    model.uid = stored.uid
    fit = Fit(summaries, spec, options, model, version)
    fit._groups = [tuple(group.values) for group in request.groups] or None
    return fit


def predict(
    model: Model,
    data: Data,
    interval: Interval | None,
    weights: Any,
    score: bool,
    link: bool,
    options: Options,
    extra: dict[str, Any],
) -> Prediction:
    stored = model.get(for_predict=not options)  # which is all that a predict token may ask
    clock = stored.spec.time
    request = api.PredictRequest(
        model_id=model.id,
        interval=_settings.enum(api.Interval, "interval", interval),
        score=_settings.flag("score", score),
        link=_settings.flag("link", link),
        options=_settings.options_message(options, clock) if interval or score else _for_values(options, clock),
    )
    weighted = request.interval == api.INTERVAL_PREDICTION
    inputs = [i for i in stored.inputs if score or i.predictor or (weighted and i.name == stored.spec.weights)]
    source = Source(data, extra | _weights(weights, stored.spec), predicting=True)
    replies = source.ask(model.connection, "Predict", request, Reading(inputs, stored.spec.time.zone))
    prediction = Prediction([Reply.parse(api.PredictResponse, r) for r in replies], source.index, stored.spec.time)
    if problems := prediction.problems:
        sentence = f"{len(problems)} of {len(prediction)} rows have no prediction"
        warnings.warn(f"{sentence}; row {problems[0].row}: {problems[0].message}", UnansweredRowsWarning, 3)
    return prediction


def diagnose(
    model: Model, groups: list[tuple[str, ...]] | None, data: Data | None, weights: Any, options: Options
) -> Diagnostics:
    stored = model.get()
    if data is None and not stored.spec.keep_rows:
        raise TypeError("diagnose needs the data, unless the model was made with keep_rows=True")
    if data is None and weights is not None:
        raise TypeError("weights= needs data: the rows that a model keeps have their weights")
    if data is not None and weights is None and stored.spec.weights == _settings.WEIGHTS_COLUMN:
        raise TypeError("the fit was given its weights as an array, so diagnose needs weights= too")
    request = api.DiagnoseRequest(model_id=model.id, options=_settings.options_message(options, stored.spec.time))
    request.covariance = request.options.covariance
    request.options.ClearField("covariance")
    spec = model.spec_under(request.options, stored)
    if data is None:
        index = None
        replies, kept = _kept.diagnose(model, stored, request, groups)
    else:
        source = Source(data, _weights(weights, stored.spec))
        index, kept = source.index, None
        sent = source.exchange(model.connection, "Diagnose", request, Reading(stored.inputs, stored.spec.time.zone))
        replies = [Reply.parse(api.DiagnoseResponse, reply) for reply in sent]
    model.uid = stored.uid
    summaries = [summary for reply in replies for summary in reply.rest.summaries]
    fit = Fit(summaries, spec, options, model, replies[-1].rest.version)
    fit._groups = groups if data is None else None
    return Diagnostics(replies, index, fit, kept)


def _is_weights(contrast: Any) -> bool:
    return isinstance(contrast, Mapping) and not any(isinstance(entry, str | Mapping) for entry in contrast.values())


def _for_values(options: Options, clock: model_pb2.Time) -> model_pb2.Options:
    """Leaves out HC errors, whose rows a model may lack, and which values do not need."""
    message = _settings.options_message(options, clock)
    if _settings.needs_rows(options):
        message.ClearField("covariance")
    return message


def _weights(weights: Any, spec: model_pb2.ModelSpec) -> dict[str, Any]:
    if weights is None:
        return {}
    if isinstance(weights, str) or not spec.weights:
        raise TypeError("weights= takes the rows' weights, as an array or a number, for a model that has weights")
    return {spec.weights: weights}
