"""Lays out results as R's summary does, for terminals and for notebooks."""

import datetime
import html
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gramian.v1 import summary_pb2

_SHOWN_GROUPS = 5
_SHOWN_ROWS = 10
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


class Grid(NamedTuple):
    """A table whose first column names its rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


# Lines of text and tables. An empty line separates paragraphs.
Document = list[str | Grid]


def as_text(document: Document) -> str:
    lines = []
    for block in document:
        if isinstance(block, str):
            lines.append(_printable(block))
            continue
        rows = [[_printable(cell) for cell in row] for row in (block.header, *block.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *cells in rows:
            aligned = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
            lines.append(" ".join([name.ljust(widths[0]), *aligned]).rstrip())
    return "\n".join(lines)


def as_html(document: Document) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [
        f"<div>{html.escape(block) or '<br>'}</div>"
        if isinstance(block, str)
        else f"<table>{row('th', block.header)}{''.join(row('td', cells) for cells in block.rows)}</table>"
        for block in document
    ]
    # The classes keep MathJax from typesetting names with dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def fit_document(summaries: Sequence[summary_pb2.Summary], covariance: str, dates: bool) -> Document:
    if not summaries:
        return ["The model has no groups."]
    document: Document = [f"Formula: {summaries[0].formula}"]
    if covariance != "classical":
        document.append(f"Standard errors: {covariance}")
    for summary in summaries[:_SHOWN_GROUPS]:
        document += ["", *_summary(summary, dates)]
    if len(summaries) > _SHOWN_GROUPS:
        document += ["", f"... and {len(summaries) - _SHOWN_GROUPS:,} more groups: see fit[key] and fit.to_pandas()"]
    return document


def rows_document(table: Any) -> Document:
    """Shows the first rows of an Arrow table."""
    rows = [
        [str(number), *(_number(v, 7) if isinstance(v, float) else v or "" for v in row.values())]
        for number, row in enumerate(table.slice(0, _SHOWN_ROWS).to_pylist())
    ]
    hidden = table.num_rows - len(rows)
    return [Grid(["", *table.column_names], rows), *([f"... and {hidden:,} more rows"] if hidden else [])]


def optional(message: Any, field: str) -> float:
    return float(getattr(message, field)) if message.HasField(field) else math.nan


def _summary(s: summary_pb2.Summary, dates: bool) -> Document:
    document: Document = [f"Group: {', '.join(s.group)}"] if s.group else []
    aliased = sum(c.aliased for c in s.coefficients)
    document += [
        "Coefficients:" + (f" ({aliased} not defined because of singularities)" if aliased else ""),
        _coefficients(s.coefficients),
    ]
    if s.contrasts:
        document += ["", "Contrasts:", _coefficients(s.contrasts)]
    if any(_stars(c).strip() for c in s.coefficients):
        document += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    document += ["", *_statistics(s, dates)]
    if s.anova:
        rows = [
            [a.term, str(a.df), _number(a.sum_of_squares), _field(a, "f_statistic"), _p(a, "p_value"), _stars(a)]
            for a in s.anova
        ]
        document += ["", "Analysis of variance:", Grid(["", "Df", "Sum Sq", "F value", "Pr(>F)", ""], rows)]
    if s.notes:
        document += ["", *(f"Note: {note.message}" for note in s.notes)]
    return document


def _coefficients(coefficients: Sequence[summary_pb2.Coefficient]) -> Grid:
    fields = {"Estimate": "estimate", "Std. Error": "std_error", "t value": "t_value"}
    if any(c.HasField("variance_inflation") for c in coefficients):
        fields["VIF"] = "variance_inflation"
    rows = [[c.name, *(_field(c, f) for f in fields.values()), _p(c, "p_value"), _stars(c)] for c in coefficients]
    return Grid(["", *fields, "Pr(>|t|)", ""], rows)


def _statistics(s: summary_pb2.Summary, dates: bool) -> Document:
    df = _field(s, "residual_df", 12 if s.residual_df.is_integer() else 4)
    lines: Document = [f"Residual standard error: {_field(s, 'sigma', 4)} on {df} degrees of freedom"]
    skipped = ", ".join(f"{name}: {count}" for name, count in sorted(s.skipped_by_column.items()))
    lines.append(f"  ({s.rows} rows used" + (f", {s.skipped_rows} skipped; {skipped})" if s.skipped_rows else ")"))
    lines.append(
        f"Multiple R-squared: {_field(s, 'r_squared', 4)},  Adjusted R-squared: {_field(s, 'adjusted_r_squared', 4)}"
    )
    if s.HasField("f_statistic"):
        lines.append(
            f"F-statistic: {_number(s.f_statistic, 4)} on {s.f_df} and {df} DF,  p-value: {_p(s, 'f_p_value')}"
        )
    extras = {
        "within_r_squared": "Within R-squared",
        "ridge": "Ridge penalty",
        "effective_rows": "Effective rows",
        "cross_validation_error": "Cross-validated mean squared error",
    }
    lines += [f"{label}: {_field(s, field, 4)}" for field, label in extras.items() if s.HasField(field)]
    if s.HasField("span"):
        lines.append(f"Span: {_time(s.span.start, dates)} up to {_time(s.span.end, dates)}")
    return lines


def _time(value: float, is_date: bool) -> str:
    if is_date and 0 <= value < 2**37:
        return datetime.datetime.fromtimestamp(value, datetime.UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    return _number(value, 15)


def _number(value: float, digits: int = 5) -> str:
    return "NA" if math.isnan(value) else f"{value:.{digits}g}"


def _field(message: Any, field: str, digits: int = 5) -> str:
    return _number(optional(message, field), digits)


def _p(message: Any, field: str) -> str:
    return "<2e-16" if optional(message, field) < 2e-16 else _field(message, field, 3)


def _stars(message: Any) -> str:
    return next((stars for level, stars in _STARS if optional(message, "p_value") < level), "").ljust(3)


def _printable(text: str) -> str:
    """Keeps a name from moving the cursor or starting a line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
