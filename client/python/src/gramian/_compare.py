"""Fits side by side, with the tests of those that are nested."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from gramian import _local, _settings, _wire
from gramian._errors import Error, InvalidInput
from gramian._fit import Fit
from gramian._render import render
from gramian.v1 import service_pb2 as api

_MOST_COLUMNS = 100


def compare(
    fits: Iterable[Fit] | Mapping[str, Fit],
    *,
    coefficients: str | Sequence[str] | Mapping[str, str] | None = None,
    statistics: str | Sequence[str] | None = None,
    digits: int = 3,
    stars: Sequence[float] = (0.05, 0.01, 0.001),
    exponentiate: bool = False,
    marginal_effects: bool = False,
    tests: bool = True,
) -> "Comparison":
    """Sets fits side by side, with a column for each group, and tests each against the one before.

    A dict of fits names the columns. `coefficients` lists the coefficients or terms to show, and as a dict labels them.
    `statistics` lists the rows to show under those, by title.
    """
    columns = _columns(fits, _settings.flag("marginal_effects", marginal_effects))
    request = api.CompareRequest(fits=[{"name": name, "spec": f.spec, "summary": f.message} for name, f in columns])
    response = _test(request, [fit for _, fit in columns]) if _settings.flag("tests", tests) else api.CompareResponse()
    if not isinstance(digits, int):
        raise TypeError(f"digits must be a whole number, not {digits!r}")
    if not isinstance(stars, Iterable) or not all(isinstance(p, float) for p in stars):
        raise TypeError(f"stars must list p-values, such as (0.1, 0.05, 0.01), or be () for none, not {stars!r}")
    flags = [
        f"--digits={digits}",
        f"--stars={','.join(map(str, stars)) or 0}",
        f"--exponentiate={_settings.flag('exponentiate', exponentiate)}",
        f"--marginal-effects={marginal_effects}",
        *(f"--statistic={title}" for title in _titles(statistics)),
        *(f"--coefficient={choice}" for choice in _choices(coefficients)),
    ]
    return Comparison(request, response, flags)


class Comparison:
    """A table of fits. It prints as text, and a notebook shows it as HTML."""

    def __init__(self, request: api.CompareRequest, response: api.CompareResponse, flags: list[str]) -> None:
        self._request = request
        self._response = response
        self._flags = flags
        self._text = self._render("text")  # so that a bad choice fails where it is made

    @property
    def tests(self) -> Any:
        """A pandas frame with a row for each fit but a group's first. Where no test is valid, `note` says why."""
        fits = self._request.fits
        rows = [
            (
                fits[t.second].name,
                fits[t.first].name,
                tuple(fits[t.second].summary.group),
                api.NestedTestKind.Name(t.kind).removeprefix("NESTED_TEST_KIND_") if t.kind else None,
                _wire.optional(t, "statistic"),
                t.df or float("nan"),
                _wire.optional(t, "denominator_df"),
                _wire.optional(t, "p_value"),
                t.note.message or None,
            )
            for t in self._response.tests
        ]
        titles = ["fit", "against", "group", "test", "statistic", "df", "denominator_df", "p_value", "note"]
        frame = pd.DataFrame(rows, columns=titles)
        return frame if any(fit.summary.group for fit in fits) else frame.drop(columns="group")

    def to_markdown(self) -> str:
        return self._render("markdown")

    def to_html(self) -> str:
        return self._render("html")

    def to_latex(self) -> str:
        """A `tabular` and its notes, which need no package."""
        return self._render("latex")

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        return self.to_html()

    def _render(self, form: str) -> str:
        return render(["compare", f"--format={form}", *self._flags], [self._request, self._response]).decode()


def _columns(fits: Any, marginal_effects: bool) -> list[tuple[str, Fit]]:
    """Each group of each fit, under the fit's name."""
    listed = [fits] if isinstance(fits, Fit) or not isinstance(fits, Iterable) else fits
    named = fits.items() if isinstance(fits, Mapping) else [(f"({i})", fit) for i, fit in enumerate(listed, 1)]
    columns = []
    for name, fit in named:
        if not isinstance(fit, Fit):
            raise TypeError(f"compare takes a list or a dict of fits; {name} is a {type(fit).__name__}")
        lacks_effects = marginal_effects and not fit.spec.options.marginal_effects
        shown = fit.summary(marginal_effects=True) if lacks_effects else fit
        columns += [(str(name), group) for group in shown]
    if not 0 < len(columns) <= _MOST_COLUMNS:
        advice = "; each group takes one, so pick some with fit[key]" if columns else ""
        raise InvalidInput(f"a table has from 1 to {_MOST_COLUMNS} columns, not {len(columns)}{advice}", "BAD_REQUEST")
    return columns


def _choices(coefficients: str | Sequence[str] | Mapping[str, str] | None) -> list[str]:
    if coefficients is None:
        return []
    if isinstance(coefficients, Mapping):
        choices = [f"{name}={label}" for name, label in coefficients.items()]
    else:
        choices = [coefficients] if isinstance(coefficients, str) else list(coefficients)
    if not choices or not all(isinstance(choice, str) and choice for choice in choices):
        raise TypeError(f"coefficients must list some names, or be a dict of labels by name, not {coefficients!r}")
    return choices


def _titles(statistics: str | Sequence[str] | None) -> list[str]:
    if statistics is None:
        return []
    titles = [statistics] if isinstance(statistics, str) or not isinstance(statistics, Iterable) else list(statistics)
    if not titles or not all(isinstance(title, str) for title in titles):
        raise TypeError(f'statistics must list the titles of rows, such as ["Rows", "AIC"], not {statistics!r}')
    return titles


def _test(request: api.CompareRequest, fits: Sequence[Fit]) -> api.CompareResponse:
    """Asks the private server, since the fits' own may have gone. It may want a Wald test from some fit's model."""
    response = _local.private().call("Compare", request, api.CompareResponse)
    wanted = defaultdict(list)
    for test in response.tests:
        if test.HasField("wald_test"):
            wanted[test.larger].append(list(test.wald_test.hypotheses))
    if not wanted:
        return response
    again = api.CompareRequest(fits=request.fits)
    for place, tests in wanted.items():
        with contextlib.suppress(Error):  # the test's note then says that it needs the model
            tested = fits[place].summary(tests=tests).message
            if tested.rows == fits[place].message.rows:
                again.fits[place].summary.CopyFrom(tested)
    return _local.private().call("Compare", again, api.CompareResponse)
