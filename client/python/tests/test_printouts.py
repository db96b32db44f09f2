"""What a fit prints, which the bundled binary words."""

import pickle
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY

import gramian
from _gramian_command import BINARY

RNG = np.random.default_rng(3)
DAYS = RNG.integers(0, 900, 300)
ROWS = pd.DataFrame(
    {
        "t": pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, "D"),
        "day": DAYS + (pd.Timestamp("2020-01-01") - pd.Timestamp(0)).days,
        "x": RNG.normal(size=300),
        "g": RNG.choice(["n", "s"], 300),
        "firm": RNG.integers(0, 150, 300),
        "y": DAYS / 400 + RNG.normal(size=300),
        "n": RNG.poisson(0.7, 300),
    }
)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("--anova --contrast flipper_length_mm", {"anova": True, "contrasts": "flipper_length_mm"}),
        ("--weights year --covariance hc1", {"weights": "year", "covariance": "HC1"}),
        ("--loss huber --test sex", {"loss": "huber", "tests": "sex"}),
        ("--loss gamma", {"loss": "gamma"}),
        ("--cluster island,year", {"cluster": ["island", "year"]}),
        ("--ridge 2", {"ridge": 2}),
        ("--lasso 2 --l1-ratio 0.5", {"lasso": 2, "l1_ratio": 0.5}),
        ("--partition-by island --cross-validate", {"partition_by": "island", "cross_validate": True}),
        ("--eigenvalues --covariance-matrix", {"eigenvalues": True, "covariance_matrix": True}),
    ],
)
def test_it_is_the_command_lines(penguins, flags, settings):
    formula = "body_mass_g ~ flipper_length_mm + sex"
    command = [BINARY, "fit", formula, REPOSITORY / "examples" / "penguins.csv", *flags.split()]
    expected = subprocess.check_output(command, text=True)
    assert f"{gramian.fit(formula, penguins, **settings)}\n" == expected


def test_it_needs_no_server_and_heeds_no_variables(remote, monkeypatch):
    fit = remote.fit("y ~ x", ROWS)
    printed, pickled = str(fit), pickle.dumps(fit)
    remote.close()
    monkeypatch.setenv("GRAMIAN_REMARK", "no part of it")
    assert str(pickle.loads(pickled)) == printed


def test_advice_is_in_pythons_spelling(penguins):
    printed = str(gramian.fit("body_mass_g ~ sex", penguins, loss="poisson"))
    advised = re.findall(r'(\w+)="(\w+)"', printed)
    assert advised == [("loss", "quasipoisson"), ("loss", "negative_binomial"), ("covariance", "HC1")]
    for name, value in advised:
        assert not gramian.fit("body_mass_g ~ sex", penguins, **{"loss": "poisson", name: value}).notes


def test_the_empty_cells_of_an_interaction_are_counted_and_not_listed():
    rows = ROWS.assign(a=ROWS.firm % 10, b=ROWS.firm % 10 + ROWS.n.clip(upper=1))
    fit = gramian.fit("y ~ factor(a) * factor(b)", rows)
    aliased = int(np.isnan(fit.params).sum())
    assert aliased == 110 - len(rows.groupby(["a", "b"]))
    assert f"({aliased} not defined because of singularities, and not shown)" in str(fit)
    assert " NA" not in str(fit)
    assert str(fit).count("Note:") <= 7
    assert "more are 0 in every row" in str(fit)


def table(fit):
    return str(fit).partition("Coefficients:")[2].partition("Residual")[0].split()


@pytest.mark.parametrize("terms", ["{} * g", "poly({}, 2):x", "center({})"])
def test_trends_are_per_day(terms):
    in_seconds, in_days = (gramian.fit(f"y ~ {terms.format(column)}", ROWS) for column in ("t", "day"))
    numbers = [[word for word in table(fit) if re.match(r"-?\d", word)] for fit in (in_seconds, in_days)]
    assert numbers[0] == numbers[1]
    assert "(per day" in str(in_seconds)
    assert "outside this printout their slopes are per second" in str(in_seconds)


def test_the_note_on_datetimes_comes_once_and_only_if_a_term_has_one():
    assert str(gramian.fit("y ~ t", ROWS, group_by="g")).count("seconds since 1970") == 1
    assert "1970" not in str(gramian.fit("y ~ x", ROWS, time="t", step="1d"))


def test_the_knots_of_a_datetime_print_as_times_that_a_formula_takes():
    fit = gramian.fit("y ~ bs(t, df=5)", ROWS, time_zone="Europe/Paris")
    printed = str(fit).splitlines()[0].removeprefix("Formula: ")
    assert f'Boundary.knots=c("{ROWS.t.min().date()}", "{ROWS.t.max().date()}")' in printed
    assert gramian.fit(printed, ROWS, time_zone="Europe/Paris").params == pytest.approx(fit.params)


@pytest.mark.parametrize("option", [{"submodel": "y ~ x"}, {"tests": "x"}])
def test_errors_shorten_a_smooths_knots(option):
    knots = f's(t, knots=c("{ROWS.t.min().date()}", ..., "{ROWS.t.max().date()}"))'
    with pytest.raises(gramian.InvalidInput, match=re.escape(knots)):
        gramian.fit("y ~ s(t)", ROWS).summary(**option)


def test_an_r_squared_without_an_intercept_is_called_uncentred():
    assert "Multiple R-squared (uncentred): " in str(gramian.fit("y ~ 0 + x", ROWS))
    assert "uncentred" not in str(gramian.fit("y ~ x | g", ROWS))


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("y ~ x | firm + g", {}),
        ("y ~ x | firm", {"partition_by": "firm"}),
        ("y ~ x | firm + g", {"keep_rows": True}),
        ("n ~ x | firm", {"loss": "poisson"}),
    ],
)
def test_singletons_are_counted(formula, settings):
    rows = pd.concat([ROWS, ROWS[:40]])  # kept rows that are equal are held once
    fitted = rows[rows.groupby("firm").n.transform("sum") > 0] if "loss" in settings else rows
    sizes = fitted.firm.value_counts()
    assert f"firm ({len(sizes)} levels, {sum(sizes == 1)} singletons)" in str(gramian.fit(formula, rows, **settings))


@pytest.mark.parametrize("settings", [{}, {"partition_by": "firm"}])
def test_a_row_with_a_frequency_is_no_singleton(settings):
    rows = ROWS.assign(times=ROWS.n + 1)
    fit = gramian.fit("y ~ x | firm", rows, weights="times", frequency_weights=True, **settings)
    assert fit.message.effects[0].singletons == sum(rows.groupby("firm").times.sum() == 1)


@pytest.mark.parametrize(
    ("contrasts", "names"),
    [
        ([{"gap": {"x": 1, "g[s]": -1}}], ["gap"]),
        ([{"gap": "x - g[s]", "again": {"x": 1, "g[s]": -1}}], ["gap", "again"]),
        ([["gap = x - g[s]"]], ["gap"]),
        ([{"x": 1, "g[s]": -1}], None),
        (["x - g[s]", {"x": 1, "g[s]": -1}], None),
    ],
)
def test_contrasts_come_in_every_form_that_the_option_takes(contrasts, names):
    fit = gramian.fit("y ~ x + g", ROWS)
    frame = fit.contrasts(*contrasts)
    np.testing.assert_allclose(frame.estimate, fit.params["x"] - fit.params["g[s]"])
    assert names is None or list(frame.contrast) == names
