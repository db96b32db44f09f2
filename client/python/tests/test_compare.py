"""Fits side by side. R's answers are from data/compare.R."""

import html
import itertools
import json
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gramian
from _gramian_command import BINARY

DATA = Path(__file__).parent / "data"
ANSWERS = json.loads((DATA / "compare.json").read_text())
PANEL = pd.read_csv(DATA / "panel.csv").assign(
    spread=lambda d: d.visits * (1 + d.t % 4), count=lambda d: d.t * 7 % 3 + d.won, times=lambda d: d["count"] + 1
)


def fit(formula, data=PANEL, **settings):
    return gramian.fit(formula, data, **settings)


def adding_g(response):
    return [f"{response} ~ x", f"{response} ~ x + g"]


CASES = {
    "plain": ("F", adding_g("y"), {}),
    "chain": ("F", ["y ~ 1", "y ~ x", "y ~ g * x"], {}),
    "larger_first": ("F", ["y ~ x * g", "y ~ x"], {}),
    "no_intercept": ("F", ["y ~ 0 + x", "y ~ 0 + g + x"], {}),
    "powers": ("F", ["y ~ x", "y ~ poly(x, 3)"], {}),
    "spline": ("F", ["y ~ x", "y ~ ns(x, df=3)"], {}),
    "lack_of_fit": ("F", ["y ~ year", "y ~ factor(year)"], {}),
    "effects": ("F", ["y ~ x", "y ~ x | firm", "y ~ x + z | firm + year"], {}),
    "weights": ("F", adding_g("y"), {"weights": "w"}),
    "frequencies": ("F", adding_g("y"), {"weights": "times", "frequency_weights": True}),
    "offset": ("F", ["y ~ x + offset(z)", "y ~ x + g + offset(z)"], {}),
    "groups": ("F", ["y ~ x", "y ~ x + z"], {"group_by": "g"}),
    "window": ("F", adding_g("y"), {"time": "year", "step": 1, "window": 3}),
    "logistic": ("LIKELIHOOD_RATIO", adding_g("won"), {"loss": "logistic"}),
    "probit": ("LIKELIHOOD_RATIO", adding_g("won"), {"loss": "probit"}),
    "poisson": ("LIKELIHOOD_RATIO", adding_g("count"), {"loss": "poisson"}),
    "poisson_effects": ("LIKELIHOOD_RATIO", ["count ~ x | year", "count ~ x + g | year"], {"loss": "poisson"}),
    "quasipoisson": ("F", adding_g("spread"), {"loss": "quasipoisson"}),
    "gamma": ("F", adding_g("w"), {"loss": "gamma"}),
    "tweedie": ("F", adding_g("spread"), {"loss": "tweedie"}),
    "negative_binomial": ("LIKELIHOOD_RATIO", adding_g("spread"), {"loss": "negative_binomial"}),
    "robust": ("WALD", adding_g("y"), {"covariance": "HC3"}),
    "robust_powers": ("WALD", ["y ~ x", "y ~ poly(x, 3)"], {"covariance": "HC1"}),
    "clustered": ("WALD", ["y ~ x | firm", "y ~ x + g | firm"], {"cluster": "firm"}),
    "robust_poisson": ("WALD", adding_g("spread"), {"loss": "poisson", "covariance": "HC0"}),
    "clustered_gamma": ("WALD", adding_g("w"), {"loss": "gamma", "cluster": "firm"}),
    "instruments": ("WALD", ["y ~ x | price ~ z", "y ~ x + g | price ~ z"], {}),
    "huber": ("WALD", adding_g("y"), {"loss": "huber"}),
    "fixed_terms": ("WALD", ["y ~ x + (1 | firm)", "y ~ x + g + (1 | firm)"], {}),
    "random_terms": ("LIKELIHOOD_RATIO", ["y ~ x + (1 | firm)", "y ~ x + (1 | firm) + (1 | year)"], {}),
    "random_slopes": ("LIKELIHOOD_RATIO", ["y ~ price + (1 | firm)", "y ~ price + (1 + price | firm)"], {}),
    "any_random_term": ("LIKELIHOOD_RATIO", ["y ~ x", "y ~ x + (1 | firm)"], {"weights": "w"}),
}
# R's iterations stop sooner than these.
ITERATED = ("negative_binomial", "huber", "fixed_terms", "random_terms", "random_slopes", "any_random_term")


@pytest.mark.parametrize("case", ANSWERS)
def test_the_tests_are_those_of_r(case):
    kind, formulas, settings = CASES[case]
    tests = gramian.compare([fit(formula, **settings) for formula in formulas]).tests
    assert set(tests.test) == {kind}, tests.note.to_list()
    got = tests[["statistic", "df", "denominator_df", "p_value"]].to_numpy(float)
    np.testing.assert_allclose(got, np.array(ANSWERS[case], float), rtol=1e-4 if case in ITERATED else 1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "quantile"},
        {"time": "t", "step": 1, "half_life": 30},
        {"time": "t", "step": 1, "covariance": "newey_west"},
    ],
)
def test_other_fits_get_the_wald_test_of_their_added_terms(settings):
    small, large = (fit(formula, **settings) for formula in ("y ~ x", "y ~ z + x + g"))
    (test,) = gramian.compare([small, large]).tests.itertuples()
    assert (test.test, test.p_value) == ("WALD", pytest.approx(large.test("z", "g").p_value))


ROBUST, POISSON = {"covariance": "HC1"}, {"loss": "poisson"}
BY_YEAR = {"time": "year", "step": 1}


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        (("y ~ x", {}), ("y ~ z + g", {}), r"only \(1\) has x, and only \(2\) has z"),
        (("y ~ x * g", {}), ("y ~ g * x", {}), "the same terms"),
        (("y ~ ns(x, df=2)", {}), ("y ~ ns(x, df=3)", {}), "neither is nested"),
        (("y ~ x", {}), ("y ~ x + I(2 * x)", {}), "combinations of the others"),
        (("y ~ x", {}), ("w ~ x + z", {}), "different responses"),
        (("y ~ x", {}), ("y ~ x + z", {"data": PANEL[1:]}), "different rows, 87 and 86"),
        (("y ~ x", {"data": PANEL[:-1]}), ("y ~ x + z", {"data": PANEL[1:]}), "different rows"),
        (("y ~ x", BY_YEAR | {"window": 2, "as_of": 2019}), ("y ~ x + z", BY_YEAR | {"window": 2}), "different rows"),
        (("y ~ x", BY_YEAR | {"window": 2}), ("y ~ x + z", BY_YEAR), "cover different times"),
        (("y ~ x", {}), ("y ~ x + z", {"data": PANEL.assign(x=PANEL.t % 2, z=PANEL.t % 3)}), "other values"),
        (("y ~ x", {}), ("y ~ x + z", {"weights": "w"}), "different weights"),
        (("y ~ x", {"weights": PANEL.w}), ("y ~ x + z", {"weights": 2 * PANEL.w}), "different weights"),
        (("y ~ x", {}), ("y ~ x + g + offset(z)", {}), "different offsets"),
        (("won ~ x", {"loss": "probit"}), ("won ~ x + z", {"loss": "logistic"}), "different losses"),
        (("y ~ x", {"loss": "quantile"}), ("y ~ x + z", {"loss": "quantile", "quantile": 0.9}), "different losses"),
        (("y ~ x", {}), ("y ~ x + z", {"ridge": 1}), "penalty or bounds"),
        (("y ~ x", {"lasso": 0.1}), ("y ~ x + z", {}), "penalty or bounds"),
        (("y ~ x", {}), ("y ~ x + z", {"bounds": {"z": (0, None)}}), "penalty or bounds"),
        (("y ~ x", {}), ("y ~ x | price ~ z", {}), "only one has instruments"),
        (("y ~ x", ROBUST), ("y ~ x + z", {}), "give both the same covariance"),
        (("y ~ x", ROBUST), ("y ~ x | firm", ROBUST), "absorbed firm has no coefficients"),
        (("y ~ x", ROBUST), ("y ~ ns(x, df=3)", ROBUST), r"must be written as \(1\) and more terms"),
        (("y ~ x", {"cluster": "won"}), ("y ~ x + g", {"cluster": "won"}), "too poorly known"),
        (("spread ~ x", POISSON), ("spread ~ x + g", POISSON), "vary more than Poisson's"),
        (("won ~ x", {"loss": "logistic"}), ("won ~ x | firm", {"loss": "logistic"}), "separate different rows"),
        (("y ~ x + (1 | firm)", {}), ("y ~ x + z + (1 | firm) + (1 | year)", {}), "same fixed terms"),
        (("y ~ x + (1 | firm)", {}), ("y ~ x + (1 | year)", {}), "their random terms"),
        (("count ~ x", POISSON), ("count ~ x + (1 | firm)", POISSON), "only under least squares"),
        (("y ~ x", {}), ("y ~ s(x)", {}), "differ in a smooth"),
        (("I(x + z) ~ x", {}), ("I(x + z) ~ x + z", {}), "exactly"),
    ],
)
def test_no_test_is_printed_that_is_not_valid(first, second, why):
    comparison = gramian.compare([fit(formula, **settings) for formula, settings in (first, second)])
    assert comparison.tests.p_value.isna().all()
    assert "p-value  " not in str(comparison)
    assert re.search(rf"^No test of \(2\) against \(1\): .*{why}", str(comparison), re.MULTILINE)


def test_a_fit_that_is_called_nested_can_be_matched_exactly_by_the_larger():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.normal(size=200) for name in "xzy"})
    data = data.assign(a=rng.choice(list("pqr"), 200), b=rng.choice(list("st"), 200), k=rng.integers(0, 4, 200))
    data["flag"] = rng.random(200) < 0.5
    sides = (
        "1; 0 + x; x; 0 + a; a; a:b; a * b; x:a; x * a; x:a + a:b; x:a + a:b + z; x:a + a:b + x:b:a; poly(x, 2):a; k; "
        "factor(k); k:x; x:factor(k); 0 + ns(x, df=3); bs(x, df=4); flag; 0 + flag; flag:x; flag * x; i(k, ref=1); "
        "i(k, ref=1):flag; 0 + i(k, ref=1) + x; x | a; x | a^b; 1 | k; I(k > 1); center(x):z; x:z; x * z"
    )
    fits = {side: fit(f"y ~ {side}", data) for side in sides.split("; ")}
    pairs = list(itertools.combinations(fits, 2))
    nested = []
    for start in range(0, len(pairs), 50):
        some = pairs[start : start + 50]
        tests = gramian.compare([fits[side] for pair in some for side in pair]).tests[::2]
        assert not tests.note.str.contains("fits worse").any()
        nested += [pair for pair, test in zip(some, tests.test.notna(), strict=True) if test]
    for pair in nested:
        smaller, larger = sorted(pair, key=lambda side: fits[side].rank)
        assert fit(f"y ~ {larger}", data.assign(y=np.asarray(fits[smaller].predict(data)))).sigma < 1e-9, pair
    assert {("a", "a:b"), ("x", "x:a"), ("a * b", "x | a^b"), ("k:x", "x:factor(k)"), ("1", "0 + a")} <= set(nested)


def test_fits_need_no_server_but_for_a_wald_test(remote):
    with gramian.local() as client:
        pickled = pickle.dumps([client.fit(formula, PANEL, covariance="HC3") for formula in adding_g("y")])
    small, large = pickle.loads(pickled)
    assert gramian.compare([small, large]).tests.statistic[0] == pytest.approx(ANSWERS["robust"][0][0])
    unstored = remote.fit("y ~ x + g", PANEL, covariance="HC3")
    assert "needs the model of (2)" in str(gramian.compare([small, unstored]))
    plain = [fit("y ~ x"), remote.fit("y ~ x + g", PANEL)]
    remote.close()
    assert gramian.compare(plain).tests.statistic[0] == pytest.approx(ANSWERS["plain"][0][0])


def test_a_model_that_has_grown_since_it_was_read_gives_no_wald_test(client, model_id):
    client.partial_fit(model_id, PANEL, "y ~ x + g", covariance="HC1")
    large = client.summary(model_id)
    client.partial_fit(model_id, PANEL[:10])
    tests = gramian.compare([fit("y ~ x", **ROBUST), large]).tests
    assert tests.p_value.isna().all()
    assert "as it was when it was read" in tests.note[0]


@pytest.mark.parametrize("form", ["text", "markdown", "html", "latex"])
def test_the_command_line_prints_the_same(tmp_path, form):
    def run(*arguments):
        return subprocess.check_output([BINARY, *arguments, "--store", tmp_path / "models.db"], encoding="utf-8")

    formulas = {"small": "y ~ x | firm", "large": "y ~ x + g | firm"}
    for name, formula in formulas.items():
        run("fit", formula, DATA / "panel.csv", "--cluster", "firm", "--model", name)
    comparison = gramian.compare({name: fit(formula, cluster="firm") for name, formula in formulas.items()})
    shown = f"{comparison}\n" if form == "text" else getattr(comparison, f"to_{form}")()
    assert "Wald F" in shown
    assert shown == run("compare", *formulas, "--format", form)


def cells(comparison):
    return [re.split(r"  +", line) for line in str(comparison).splitlines()]


def test_coefficients_are_chosen_labelled_and_starred():
    large = fit("y ~ x + g")
    rows = cells(gramian.compare([fit("y ~ x"), large], coefficients={"g": "Arm", "x": "Dose"}, stars=(0.5, 0.05)))
    assert [row[0] for row in rows[3:9]] == ["Arm: b", "", "Arm: c", "", "Dose", ""]
    assert rows[7][2] == f"{large.params['x']:.3f}**"
    assert rows[8][2] == f"({large.bse['x']:.3f})"
    assert rows[-1] == ["Standard errors in parentheses. * p < 0.5, ** p < 0.05"]
    assert "*" not in str(gramian.compare([large], stars=()))
    assert "Tested against" not in str(gramian.compare([fit("y ~ x"), large], tests=False))


def test_ratios_come_with_their_intervals():
    logistic = fit("won ~ x", loss="logistic")
    rows = cells(gramian.compare([logistic], exponentiate=True, coefficients="x"))
    ratio = logistic.exponentiated().iloc[1]
    assert float(rows[4][1].rstrip("*")) == pytest.approx(ratio.estimate, abs=0.005)
    assert json.loads(rows[5][1]) == pytest.approx([ratio.lower, ratio.upper], abs=0.005)
    assert logistic.pseudo_r_squared == pytest.approx(1 - logistic.llf / fit("won ~ 1", loss="logistic").llf)
    assert ["Pseudo R² (deviance)", f"{logistic.pseudo_r_squared:.3f}"] in rows


def test_marginal_effects_take_the_place_of_coefficients():
    probit = fit("won ~ x + g", loss="probit", marginal_effects=True)
    logit = fit("won ~ x + g", loss="logistic", keep_rows=True)
    rows = cells(gramian.compare([probit, logit], marginal_effects=True, coefficients="x", stars=(), digits=6))
    expected = [each.marginal_effects().estimate.iloc[0] for each in (probit, logit)]
    assert [float(cell) for cell in rows[4][1:]] == pytest.approx(expected, rel=1e-4)


def test_statistics_are_chosen():
    fits = [fit("y ~ x", cluster=["firm", "year"]), fit("y ~ x + (1 | firm)")]
    rows = cells(gramian.compare(fits, statistics=["Clusters", "R2", "R² with random effects"], coefficients="x"))
    assert [row[0] for row in rows if row[0].startswith(("C", "R", "A"))] == [
        "Response",
        "Clusters",
        "R²",
        "R² with random effects",
    ]
    assert ["Clusters", f"{PANEL.firm.nunique()}; {PANEL.year.nunique()}"] in rows
    assert ["R²", f"{fits[0].r_squared:.3f}"] in rows


def test_users_text_stays_text():
    name = r"<b>$a_1$ & 5% | \input{x} *"
    comparison = gramian.compare({name: fit("y ~ g", PANEL.assign(g=PANEL.g.replace("c", f"c{name}")))})
    assert comparison._repr_html_().count(html.escape(name)) == 2
    latex = r"\textless{}b\textgreater{}\$a\_1\$ \& 5\% \textbar{} \textbackslash{}input\{x\} {*}"
    assert comparison.to_latex().count(latex) == 2
    assert comparison.to_markdown().count(r"&lt;b&gt;\$a\_1\$ &amp; 5% \| \\input{x} \*") == 2


@pytest.mark.parametrize(
    ("arguments", "error", "said"),
    [
        ({"coefficients": ["prise"]}, gramian.InvalidInput, 'no fit has an estimate for "prise"; did you mean "price"'),
        ({"coefficients": []}, TypeError, "coefficients must list some names"),
        ({"digits": 0}, gramian.InvalidInput, "digits must be from 1 to 17"),
        ({"stars": (5.0,)}, gramian.InvalidInput, "stars takes p-values"),
        ({"stars": True}, TypeError, "stars must list p-values"),
        ({"exponentiate": True}, gramian.InvalidInput, r"\(1\) has the squared loss"),
    ],
)
def test_bad_arguments_are_named(arguments, error, said):
    with pytest.raises(error, match=said):
        gramian.compare([fit("y ~ price")], **arguments)


def test_only_fits_are_compared_and_not_too_many():
    with pytest.raises(TypeError, match=r"\(2\) is a str"):
        gramian.compare([fit("y ~ x"), "y ~ z"])
    by_row = fit("y ~ 1", group_by="t")
    with pytest.raises(gramian.InvalidInput, match=r"not 174; each group takes one, so pick some with fit\[key\]"):
        gramian.compare([by_row, by_row])
