"""The results of glm's families, of marginal effects, bounds and instruments, beside statsmodels and SciPy."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import statsmodels.api as sm
import statsmodels.formula.api as smf

import gramian

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.normal(size=300), "z": RNG.normal(size=300), "arm": RNG.choice(["a", "b"], 300)})
SIGNAL = 0.5 * ROWS.x - 0.3 * ROWS.z + 0.4 * (ROWS.arm == "b")
ROWS["amount"] = RNG.gamma(2, np.exp(SIGNAL))
ROWS["count"] = RNG.poisson(ROWS.amount)
ROWS["won"] = RNG.binomial(1, 1 / (1 + np.exp(-SIGNAL)))
LOG = sm.families.links.Log()


@pytest.mark.parametrize(
    ("response", "settings", "family", "said"),
    [
        ("count", {"loss": "quasipoisson"}, sm.families.Poisson(), "quasi-Poisson"),
        ("amount", {"loss": "gamma"}, sm.families.Gamma(LOG), "gamma"),
        ("count", {"loss": "tweedie", "tweedie_power": 1.2}, sm.families.Tweedie(LOG, 1.2), "Tweedie, power 1.2"),
    ],
)
def test_families_with_a_dispersion(response, settings, family, said):
    fit = gramian.fit(f"{response} ~ x + z", ROWS, **settings)
    expected = smf.glm(f"{response} ~ x + z", ROWS, family=family).fit(scale="X2", use_t=True, rtol=1e-12, atol=0)
    np.testing.assert_allclose([fit.params, fit.bse], [expected.params, expected.bse], rtol=1e-5)
    assert fit.dispersion == fit.statistics().dispersion[0] == pytest.approx(expected.scale, rel=1e-5)
    assert np.isnan(fit.theta)
    ratios = fit.exponentiated()
    np.testing.assert_allclose(ratios.estimate, np.exp(expected.params), rtol=1e-5)
    np.testing.assert_allclose(ratios[["lower", "upper"]], np.exp(expected.conf_int()), rtol=1e-5)
    for text in (f"Loss: {said}\n", "t value", f"Dispersion: {fit.dispersion:.4g}\n"):
        assert text in str(fit)


def test_an_analysis_of_deviance_with_a_dispersion_tests_by_f():
    fit = gramian.fit("amount ~ x", ROWS, loss="gamma", anova=True)
    expected = smf.glm("amount ~ x", ROWS, family=sm.families.Gamma(LOG)).fit(rtol=1e-12, atol=0)
    (f,) = fit.anova().f_statistic
    assert f == pytest.approx((expected.null_deviance - expected.deviance) / expected.scale, rel=1e-5)
    assert re.search(rf"F +Pr\(>F\)\nNULL.*\nx .* {f:.3f} ", str(fit))


def test_the_negative_binomial():
    fit = gramian.fit("count ~ x + z", ROWS, loss="negative_binomial")
    *coefficients, alpha = smf.negativebinomial("count ~ x + z", ROWS).fit(gtol=1e-9, disp=False).params
    np.testing.assert_allclose([*fit.params.values(), fit.theta], [*coefficients, 1 / alpha], rtol=1e-5)
    assert fit.statistics().theta[0] == fit.theta
    assert "z value" in str(fit)
    assert f"Theta: {fit.theta:.4g}\n" in str(fit)
    limit = gramian.fit("won ~ x", ROWS, loss="negative_binomial")
    assert (limit.theta, list(limit.notes)) == (np.inf, ["POISSON_LIMIT"])


def test_probit_and_its_link():
    fit = gramian.fit("won ~ x + z", ROWS, loss="probit")
    expected = smf.probit("won ~ x + z", ROWS).fit(disp=False)
    np.testing.assert_allclose(fit.predict(ROWS), expected.predict(ROWS))
    np.testing.assert_allclose(fit.predict(ROWS, link=True), expected.predict(ROWS, which="linear"), atol=1e-8)
    assert "z value" in str(fit)
    with pytest.raises(gramian.InvalidInput, match="log or logit link"):
        fit.exponentiated()


@pytest.mark.parametrize("asked", ["marginal_effects", "keep_rows"])
def test_marginal_effects(asked):
    fit = gramian.fit("won ~ arm + x", ROWS, loss="logistic", **{asked: True})
    expected = smf.logit("won ~ arm + x", ROWS).fit(disp=False).get_margeff(dummy=True)
    effects = fit.marginal_effects()
    assert list(effects.term) == ["arm[b]", "x"]
    np.testing.assert_allclose([effects.estimate, effects.std_error], [expected.margeff, expected.margeff_se], 1e-6)
    printed = str(fit.summary(marginal_effects=True)).partition("Average marginal effects:")[2]
    assert re.search(rf"\nx +{effects.estimate[1]:.5f} +{effects.std_error[1]:.5f} ", printed)
    assert len(fit.predict(ROWS, "confidence")) == len(fit.diagnose(ROWS)) == len(ROWS)


def test_marginal_effects_say_that_they_need_the_rows():
    with pytest.raises(gramian.Error, match="keep_rows"):
        gramian.fit("won ~ x", ROWS, loss="logistic").marginal_effects()


def test_bounds():
    design = np.column_stack([np.ones(len(ROWS)), ROWS.x, ROWS.z])
    expected = scipy.optimize.lsq_linear(design, ROWS.amount, ([-np.inf, -1, 0], [np.inf, 0.5, np.inf]), "bvls").x
    fit = gramian.fit("amount ~ x + z", ROWS, bounds={"x": [-1, 0.5], "z": (0, None)})
    free = gramian.fit("amount ~ x + z", ROWS)
    np.testing.assert_allclose(fit.params, expected, atol=1e-12)
    np.testing.assert_allclose(fit.predict(ROWS), design @ expected)
    assert "Bounds: -1 <= x <= 0.5, z >= 0\n" in str(fit)
    assert free.summary(bounds={"x": (-np.inf, 0.5), "z": np.array([0, np.inf])}).params == pytest.approx(fit.params)
    assert fit.summary(bounds={}).bse == pytest.approx(free.bse)


def test_empty_lists_are_no_defaults(client, model_id):
    empty = {"bounds": {}, "contrasts": [], "tests": []}
    free = gramian.fit("amount ~ z", ROWS, **empty)
    assert client.fit("amount ~ z", ROWS, model_id, bounds={"z": (0, None)}).params["z"] == 0
    client.update_model(model_id, options=empty)
    assert client.summary(model_id).bse == pytest.approx(free.bse)


@pytest.mark.parametrize("bounds", [(0, None), {"x": 0}, {"x": (0,)}, {"x": ("0", None)}, {0: (0, 1)}])
def test_bounds_of_the_wrong_shape(bounds):
    with pytest.raises(TypeError, match=r"bounds.* must be"):
        gramian.fit("amount ~ x", ROWS, bounds=bounds)


def test_instrument_tests():
    rows = ROWS.assign(price=ROWS.x + ROWS.z + ROWS.won)
    fit = gramian.fit("amount ~ 1 | price ~ x + z", rows)
    (tests,) = fit.instrument_tests().itertuples()
    first = smf.ols("price ~ x + z", rows).fit()
    rows = rows.assign(error=rows.amount - fit.predict(rows), control=first.resid)
    assert tests.sargan == pytest.approx(len(rows) * smf.ols("error ~ x + z", rows).fit().rsquared)
    assert tests.wu_hausman_p_value == pytest.approx(smf.ols("amount ~ price + control", rows).fit().pvalues["control"])
    assert tests.cragg_donald == pytest.approx(first.fvalue)
    assert f"Sargan statistic: {tests.sargan:.4g},  p-value: " in str(fit)
    assert f"Cragg-Donald F-statistic: {tests.cragg_donald:.4g}" in str(fit)
    assert gramian.fit("amount ~ x", rows).instrument_tests().empty
