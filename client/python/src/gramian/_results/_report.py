"""Words a fit's summaries as R's summary does, with all that the command line says."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from gramian._data._zones import moment
from gramian._results._losses import LOSSES, exponentiated
from gramian._results._mixed import variations
from gramian._results._printing import Document, Grid, number
from gramian._wire import optional
from gramian.v1 import model_pb2, summary_pb2

_SHOWN_GROUPS = 5
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_UNITS = {"d": 86_400, "h": 3600, "m": 60}
# A smooth's knots, if over four, but for the first and the last. Unlike a spline's, they hardly bear on the fit.
_INNER_KNOTS = re.compile(r"(\bs\([^~=]*, knots=c\([^,)]+)(?:, [^,)]+){3,}(, [^,)]+\))")


def document(summaries: Sequence[summary_pb2.Summary], spec: model_pb2.ModelSpec) -> Document:
    """The spec's options are those in force."""
    if not summaries:
        return ["The model has no groups."]
    formula = _INNER_KNOTS.sub(r"\1, ...\2", summaries[0].formula or spec.formula)
    lines: Document = [f"Formula: {formula}"]
    if spec.weights:
        frequencies = spec.weight_kind == model_pb2.WEIGHT_KIND_FREQUENCY
        lines.append(f"Weights: {spec.weights}" + (" (frequencies)" if frequencies else ""))
    for summary in summaries[:_SHOWN_GROUPS]:
        if summary.group:
            pairs = zip(spec.group_by, summary.group, strict=True)
            lines += ["", f"== {', '.join(f'{column} = {value}' for column, value in pairs)} =="]
        lines += [*_conditions(summary, spec), *_tables(summary, spec), "", *_statistics(summary, spec)]
        lines += _covariance_matrix(summary)
        if summary.notes:
            lines += ["", *(f"Note: {note.message}" for note in summary.notes)]
    if len(summaries) > _SHOWN_GROUPS:
        lines += ["", f"... and {len(summaries) - _SHOWN_GROUPS:,} more groups: see fit[key] and fit.to_pandas()"]
    return lines


def covariance_name(summary: summary_pb2.Summary) -> str | None:
    """As the argument `covariance` spells it."""
    name = model_pb2.Covariance.Name(summary.covariance).removeprefix("COVARIANCE_")
    return None if not summary.covariance else name if name.startswith("HC") else name.lower()


def _conditions(s: summary_pb2.Summary, spec: model_pb2.ModelSpec) -> Iterator[str]:
    """Says whatever makes this other than a plain fit of all the rows."""
    options, clock = spec.options, spec.time
    if title := LOSSES[s.loss].title:
        yield f"Loss: {title.format(s.loss_parameter)}"
    if s.first_stages:
        yield "Method: two-stage least squares"
    if s.random_effects or s.smooths:
        yield f"Method: {_reml_method(s)}"
    for scaling in s.scalings:
        yield f"{scaling.variable}: center {scaling.center:.10g}, scale {scaling.scale:.10g}"
    if s.HasField("span"):
        decay = f", with a half-life of {_duration(options.half_life, clock)}" if options.half_life else ""
        yield f"Span: {_time(s.span.start, clock)} up to {_time(s.span.end, clock)}{decay}"
    if penalty := _penalty(s, options):
        yield f"Penalty: {penalty}" + (", on standardised columns" if options.standardize else "")
    elif options.minimum_norm:
        yield "Solution: minimum norm"
    if bounds := [text for name in sorted(options.bounds) if (text := _bounds(name, options.bounds[name]))]:
        yield f"Bounds: {', '.join(bounds)}"
    if s.effects:
        yield f"Absorbed: {', '.join(f'{effect.name} ({effect.levels:,} levels)' for effect in s.effects)}"
    if s.covariance == model_pb2.COVARIANCE_CLUSTER:
        yield f"Standard errors: clustered by {' and '.join(f'{c.name} ({c.levels:,} clusters)' for c in s.clusters)}"
    elif s.covariance == model_pb2.COVARIANCE_NEWEY_WEST:
        yield f"Standard errors: {'Driscoll-Kraay' if s.driscoll_kraay else 'Newey-West'} ({s.lags} lags)"
    elif (name := covariance_name(s)) not in (None, "classical"):
        yield f"Standard errors: {name}"


def _reml_method(s: summary_pb2.Summary) -> str:
    if s.loss not in (model_pb2.LOSS_UNSPECIFIED, model_pb2.LOSS_SQUARED):
        return "REML on each iteration's weighted problem"
    return "REML, with Satterthwaite's degrees of freedom" if any(c.HasField("df") for c in s.coefficients) else "REML"


def _penalty(s: summary_pb2.Summary, options: model_pb2.Options) -> str:
    if s.HasField("ridge"):
        return f"ridge {number(s.ridge)}" + (", chosen by generalised cross-validation" if options.ridge_gcv else "")
    if not s.HasField("lasso"):
        return ""
    penalty = number(s.lasso) + (", chosen by cross-validation" if options.lasso_cv else "")
    penalty += " and the one-standard-error rule" if options.one_standard_error else ""
    mixed = options.HasField("l1_ratio")
    return f"elastic net {penalty}, L1 ratio {number(options.l1_ratio)}" if mixed else f"lasso {penalty}"


def _bounds(name: str, bounds: model_pb2.Bounds) -> str:
    lower, upper = optional(bounds, "lower"), optional(bounds, "upper")
    if not math.isfinite(upper):
        return f"{name} >= {lower:.10g}" if math.isfinite(lower) else ""
    return (f"{lower:.10g} <= " if math.isfinite(lower) else "") + f"{name} <= {upper:.10g}"


def _tables(s: summary_pb2.Summary, spec: model_pb2.ModelSpec) -> Document:
    aliased = sum(c.aliased and not c.HasField("estimate") for c in s.coefficients)
    singular = f" ({aliased} not defined because of singularities)" if aliased else ""
    lines: Document = []
    if s.random_effects:
        counts = {effect.name: f"{effect.name}, {effect.levels:,}" for effect in s.random_effects}
        lines += ["", "Random effects:", _random_effects(s), f"Number of levels: {'; '.join(counts.values())}"]
    if s.coefficients:
        title = "Fixed effects" if s.random_effects else "Parametric coefficients" if s.smooths else "Coefficients"
        lines += ["", f"{title}:{singular}", _coefficients(s.coefficients, spec)]
    if s.smooths:
        lines += ["", "Approximate significance of smooth terms:", _smooths(s)]
    if s.coefficients and (ratios := LOSSES[s.loss].ratios):
        lines += ["", f"Exponentiated ({ratios}):", _estimates(exponentiated(s), _interval(spec))]
    if s.marginal_effects:
        lines += ["", "Average marginal effects:", _coefficients(s.marginal_effects, spec)]
    if s.contrasts:
        lines += ["", "Contrasts:", _coefficients(s.contrasts, spec)]
    if s.tests:
        lines += ["", "Joint tests (Wald):", _tests(s.tests, "name")]
    if s.first_stages:
        lines += ["", "First stages:", _tests(s.first_stages, "term")]
    if s.anova and s.HasField("deviance"):
        lines += ["", "Analysis of deviance (sequential):", _deviance_table(s)]
    elif s.anova:
        lines += ["", "Analysis of variance (sequential):", _anova(s.anova)]
    tested = (*s.coefficients, *s.smooths, *s.marginal_effects, *s.contrasts, *s.tests, *s.first_stages, *s.anova)
    if any(_stars(row).strip() for row in tested):
        lines += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    return lines


def _random_effects(s: summary_pb2.Summary) -> Grid:
    """As lme4 lays them out, with each factor's correlations in a triangle."""
    rows, above = [], None
    for v in variations(s):
        factor = "" if v.factor == above else v.factor
        correlations = ("NA" if math.isnan(r) else f"{r:.2f}" for r in v.correlations.values())
        rows.append([factor, v.term, number(v.variance), number(v.std_dev), *correlations])
        above = v.factor
    if s.HasField("sigma"):
        rows.append(["Residual", "", number(s.sigma**2), number(s.sigma)])
    width = max(map(len, rows))
    titles = ["Groups", "Name", "Variance", "Std.Dev.", "Corr"]
    header, *padded = ([*row, *[""] * width][:width] for row in (titles, *rows))
    return Grid(header, padded, naming_columns=2)


def _smooths(s: summary_pb2.Summary) -> Grid:
    """As in mgcv, a known scale makes the statistic a chi-squared."""
    by_f = LOSSES[s.loss].statistic == "t"

    def row(t: summary_pb2.Smooth) -> list[str]:
        statistic = optional(t, "f_statistic") * (1 if by_f else t.reference_df)
        return [t.term, number(t.edf, 4), _field(t, "reference_df", 4), number(statistic), _p(t), _stars(t)]

    return Grid(["", "edf", "Ref.df", "F" if by_f else "Chi.sq", "p-value", ""], [row(t) for t in s.smooths])


def _coefficients(coefficients: Sequence[summary_pb2.Coefficient], spec: model_pb2.ModelSpec) -> Grid:
    statistic = LOSSES[spec.loss].statistic
    titles = {"std_error": "Std. Error"} | (_interval(spec) if spec.options.confidence_level else {})
    grid = _estimates(coefficients, titles | {"variance_inflation": "VIF", "df": "df", "t_value": f"{statistic} value"})
    if not any(c.HasField("t_value") for c in coefficients):
        return grid
    tested = [[*row, _p(c), _stars(c)] for row, c in zip(grid.rows, coefficients, strict=True)]
    return Grid([*grid.header, f"Pr(>|{statistic}|)", ""], tested)


def _estimates(coefficients: Sequence[summary_pb2.Coefficient], titles: dict[str, str]) -> Grid:
    """The estimates, and those of the titled fields that some row has a value for."""
    present = {field: title for field, title in titles.items() if any(c.HasField(field) for c in coefficients)}
    shown = {"estimate": "Estimate"} | present
    return Grid(["", *shown.values()], [[c.name, *(_field(c, field) for field in shown)] for c in coefficients])


def _interval(spec: model_pb2.ModelSpec) -> dict[str, str]:
    level = spec.options.confidence_level or 0.95
    return {"lower": f"{50 * (1 - level):g} %", "upper": f"{50 * (1 + level):g} %"}


def _tests(tests: Sequence[Any], label: str) -> Grid:
    own_df = any(getattr(t, "denominator_df", 0) for t in tests)
    fields = ["denominator_df", "f_statistic"] if own_df else ["f_statistic"]
    rows = [[getattr(t, label), str(t.df), *(_field(t, field) for field in fields), _p(t), _stars(t)] for t in tests]
    return Grid(["", *(["NumDF", "DenDF"] if own_df else ["Df"]), "F value", "Pr(>F)", ""], rows)


def _anova(terms: Sequence[summary_pb2.AnovaRow]) -> Grid:
    def row(a: summary_pb2.AnovaRow) -> list[str]:
        squares = a.sum_of_squares, a.sum_of_squares / a.df if a.df else math.nan
        return [a.term, str(a.df), *map(number, squares), _field(a, "f_statistic"), _p(a), _stars(a)]

    return Grid(["", "Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)", ""], [row(term) for term in terms])


def _deviance_table(s: summary_pb2.Summary) -> Grid:
    """R's anova of a glm. Its first row is the fit without any of the terms."""
    df = s.residual_df + sum(a.df for a in s.anova)
    left = s.deviance + sum(a.deviance for a in s.anova)
    by_f = s.HasField("dispersion")
    titles = ["F value", "Pr(>F)", ""] if by_f else ["Pr(>Chi)", ""]
    rows = [["NULL", "", "", number(df, 12), number(left), *[""] * len(titles)]]
    for a in s.anova:
        df, left = df - a.df, left - a.deviance
        test = [*([_field(a, "f_statistic")] if by_f else []), _p(a), _stars(a)]
        rows.append([a.term, str(a.df), _field(a, "deviance"), number(df, 12), number(left), *test])
    return Grid(["", "Df", "Deviance", "Resid. Df", "Resid. Dev", *titles], rows)


def _statistics(s: summary_pb2.Summary, spec: model_pb2.ModelSpec) -> Iterator[str]:
    df = _field(s, "residual_df", 12 if s.residual_df.is_integer() else 4)
    # Under clustering the degrees of freedom are the tests', and not the residuals'.
    own = s.HasField("residual_df") and s.covariance != model_pb2.COVARIANCE_CLUSTER
    on_df = f" on {df} degrees of freedom" if own else ""
    if s.HasField("reml_criterion"):
        yield f"REML criterion: {s.reml_criterion:.1f}"
    if s.HasField("sigma") and not s.random_effects:  # whose table has it
        yield f"Residual standard error: {number(s.sigma, 4)}{on_df}"
    if s.HasField("deviance"):
        yield f"Null deviance: {_field(s, 'null_deviance')}"
        yield f"Residual deviance: {number(s.deviance)}{on_df}"
    if s.HasField("dispersion"):
        yield f"Dispersion: {number(s.dispersion)}"
    if s.loss == model_pb2.LOSS_NEGATIVE_BINOMIAL and s.HasField("loss_parameter"):
        yield f"Theta: {number(s.loss_parameter)}"
    yield f"Rows: {_row_counts(s)}"
    shares = {"r_squared": "Multiple", "adjusted_r_squared": "Adjusted", "within_r_squared": "Within"}
    if shown := [f"{label} R-squared: {_field(s, field, 4)}" for field, label in shares.items() if s.HasField(field)]:
        yield ",  ".join(shown)
    if s.HasField("f_statistic"):
        yield f"F-statistic: {number(s.f_statistic, 4)} on {s.f_df} and {df} DF,  p-value: {_p(s, 'f_p_value')}"
    yield from _instrument_tests(s.instrument_tests)
    if s.HasField("log_likelihood"):
        yield f"Log-likelihood: {s.log_likelihood:.1f},  AIC: {optional(s, 'aic'):.1f},  BIC: {optional(s, 'bic'):.1f}"
    if s.iterations:
        yield f"Iterations: {s.iterations}"
    if s.HasField("cross_validation_error"):
        error = LOSSES[s.loss].validation_error
        yield f"Cross-validated {error}: {number(s.cross_validation_error, 4)} over {_folds(s, spec)}"
    if s.eigenvalues:
        yield f"Eigenvalues: {'  '.join(number(value, 4) for value in s.eigenvalues)}"
        yield f"Condition number: {_field(s, 'condition_number', 4)}"


def _instrument_tests(tests: summary_pb2.InstrumentTests) -> Iterator[str]:
    for field, name in {"sargan": "Sargan", "wu_hausman": "Wu-Hausman"}.items():
        if tests.HasField(field):
            yield f"{name}: {_field(tests, field, 4)},  p-value: {_p(tests, f'{field}_p_value')}"
    if tests.HasField("cragg_donald"):
        yield f"Cragg-Donald: {number(tests.cragg_donald, 4)}"


def _folds(s: summary_pb2.Summary, spec: model_pb2.ModelSpec) -> str:
    drawn = spec.options.folds or not spec.partition_by
    return f"{s.folds:,} {'drawn folds' if drawn else 'partitions'}"


def _row_counts(s: summary_pb2.Summary) -> str:
    text = f"{s.rows:,} used"
    if s.HasField("effective_rows") and s.effective_rows != s.rows:
        text += f" (worth {s.effective_rows:.1f})"
    if s.separated_rows:
        text += f", {s.separated_rows:,} separated"
    if s.skipped_rows:
        text += f", {s.skipped_rows:,} dropped"
    if costs := sorted(s.skipped_by_column.items(), key=lambda cost: (-cost[1], cost[0])):
        text += f" ({', '.join(f'{count:,} for {column}' for column, count in costs)})"
    return text


def _covariance_matrix(s: summary_pb2.Summary) -> Document:
    if not s.covariance_matrix:
        return []
    names = [c.name for c in s.coefficients]
    n = len(names)
    rows = [[name, *map(number, s.covariance_matrix[i * n : (i + 1) * n])] for i, name in enumerate(names)]
    return ["", "Covariance matrix:", Grid(["", *names], rows)]


def _time(value: float, clock: model_pb2.Time) -> str:
    if clock.epoch_seconds and abs(value) < 2**35:
        return moment(value, clock.zone).strftime("%Y-%m-%d %H:%M:%S %Z")
    return number(value, 15)


def _duration(value: float, clock: model_pb2.Time) -> str:
    if clock.months or not clock.epoch_seconds:
        return number(value, 15) + ("mo" if clock.months else "")
    unit = next((unit for unit, seconds in _UNITS.items() if value % seconds == 0), "s")
    return number(value / _UNITS.get(unit, 1), 15) + unit


def _field(message: Any, field: str, digits: int = 5) -> str:
    return number(optional(message, field), digits)


def _p(message: Any, field: str = "p_value") -> str:
    return "<2e-16" if optional(message, field) < 2e-16 else _field(message, field, 3)


def _stars(message: Any) -> str:
    return next((stars for level, stars in _STARS if optional(message, "p_value") < level), "").ljust(3)
