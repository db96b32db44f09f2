"""Random terms, smooths and the effects of levels, beside statsmodels and closed forms."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as smf

import gramian

STORES, DAYS = 24, 12
RNG = np.random.default_rng(0)
# Every store has every day, so each coefficient has one degree of freedom fewer than there are stores.
ROWS = pd.DataFrame({"store": np.tile(np.arange(STORES), DAYS), "day": np.arange(DAYS).repeat(STORES)})
ROWS["region"] = np.where(ROWS.store % 2, "north", "south")
ROWS["x"], ROWS["z"] = RNG.uniform(-2, 2, (2, len(ROWS)))
OWN = RNG.multivariate_normal([5, 1, 0], [[4, 0.5, -1], [0.5, 0.25, 0], [-1, 0, 1]], STORES)[ROWS.store]
ROWS["y"] = OWN[:, 0] + OWN[:, 1] * ROWS.day + RNG.normal(size=len(ROWS))
ROWS["tilted"] = ROWS.y + OWN[:, 2] * ROWS.x
ROWS["wavy"] = 3 + np.sin(2 * ROWS.x) + RNG.normal(0, 0.3, len(ROWS))
ROWS["won"] = RNG.logistic(size=len(ROWS)) < ROWS.x + OWN[:, 2]
SLOPES = "y ~ day + (day | store)"


def mixedlm(formula, random, rows=ROWS):
    return smf.mixedlm(formula, rows, groups="store", re_formula=random).fit(method="bfgs", gtol=1e-7)


@pytest.fixture(scope="module")
def fit():
    return gramian.fit(SLOPES, ROWS)


@pytest.fixture(scope="module")
def expected():
    return mixedlm("y ~ day", "day")


def test_coefficients_have_their_own_degrees_of_freedom(fit, expected):
    np.testing.assert_allclose([fit.params, fit.bse], [expected.fe_params, expected.bse_fe], rtol=1e-4)
    assert fit.reml_criterion == fit.statistics().reml_criterion[0] == pytest.approx(-2 * expected.llf)
    np.testing.assert_allclose([*fit.to_pandas().df, *fit.contrasts("2 * day").df], STORES - 1, rtol=1e-3)
    test = fit.test("day = 1")
    assert test.denominator_df == pytest.approx(STORES - 1, rel=1e-3)
    assert test.p_value == pytest.approx(scipy.stats.f.sf(test.f_statistic, 1, STORES - 1), rel=1e-3)


def test_other_fits_have_none_of_this():
    plain = gramian.fit("y ~ day", ROWS)
    assert "df" not in plain.to_pandas()
    assert plain.test("day").denominator_df is None
    assert np.isnan(plain.reml_criterion)
    assert plain.random_effects().empty
    assert plain.smooths().empty
    assert set(plain.partial_effects().term) == {"day"}
    with pytest.raises(gramian.Error, match="effect"):
        plain.effects()


def test_each_correlation_stands_beside_its_terms():
    frame = gramian.fit("tilted ~ day + x + (day + x | store)", ROWS).random_effects()
    covariance = mixedlm("tilted ~ day + x", "day + x").cov_re.to_numpy()
    std_devs = np.sqrt(np.diag(covariance))
    below = np.where(np.tri(3, k=-1), covariance / np.outer(std_devs, std_devs), np.nan)
    assert frame.iloc[:, :3].values.tolist() == [["store", term, STORES] for term in ("(Intercept)", "day", "x")]
    np.testing.assert_allclose([frame.variance, frame.std_dev], [std_devs**2, std_devs], rtol=1e-3)
    np.testing.assert_allclose(frame[["correlation((Intercept))", "correlation(day)"]], below[:, :2], atol=1e-3)


def test_the_printout_reads_as_lmer_tests(fit):
    first, second = fit.random_effects().itertuples(index=False)
    lines = [
        "Random effects:",
        "Groups Name Variance Std.Dev. Corr",
        f"store (Intercept) {first.variance:.4f} {first.std_dev:.4f}",
        f"day {second.variance:.4f} {second.std_dev:.4f} {second[-1]:.2f}",
        f"Residual {fit.sigma**2:.4f} {fit.sigma:.4f}",
        f"Number of levels: store, {STORES}",
        "",
        "Fixed effects:",
        "Estimate Std. Error df t value Pr(>|t|)",
    ]
    text = "\n".join(" ".join(line.split()) for line in str(fit.summary(tests="day")).splitlines())
    assert "\n".join(lines) in text
    assert "NumDF DenDF F value" in text
    assert f"REML criterion: {fit.reml_criterion:.1f}\n" in text
    assert re.search(r">Corr</th></tr>\n<tr><td [^>]*>store</td>", fit._repr_html_())


def test_random_effects_of_a_fit_without_an_id(fit, expected):
    effects = fit.effects("store")
    assert list(effects) == ["store", "(Intercept)", "day", "std_error((Intercept))", "std_error(day)"]
    assert sorted(map(int, effects.store)) == list(range(STORES))
    for store, *numbers in effects.itertuples(index=False):
        errors = np.sqrt(np.diag(expected.random_effects_cov[int(store)]))
        np.testing.assert_allclose(numbers, [*expected.random_effects[int(store)], *errors], atol=1e-3)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).effects(), effects)
    with pytest.raises(gramian.Error, match="store"):
        fit.effects("shop")


def test_absorbed_effects_of_two_columns_and_many_pages():
    count = 30_000
    shops = np.char.mod("%0120d", np.arange(count))  # more than a page holds
    rows = pd.DataFrame({"shop": shops, "till": np.arange(count) % 3, "y": np.sqrt(np.arange(count))})
    fit = gramian.fit("y ~ 1 | shop^till", rows)
    effects = fit.effects()
    assert list(effects) == ["shop", "till", "(Intercept)"]
    assert (list(effects.shop), list(effects.till)) == (list(shops), list(rows.till.astype(str)))
    np.testing.assert_allclose(effects["(Intercept)"] + sum(fit.params.values()), rows.y, atol=1e-9)


def test_a_new_level_gets_the_populations_answer(fit, expected):
    prediction = fit.predict({"store": [3, 99], "day": 2})
    population = expected.fe_params @ [1, 2]
    np.testing.assert_allclose(prediction, [population + expected.random_effects[3] @ [1, 2], population], rtol=1e-4)
    assert list(prediction.notes) == ["NEW_LEVEL"]


@pytest.mark.parametrize("kind", ["category", "str", "float32", "uint8"])
def test_a_grouping_column_of_any_type_holds_keys(fit, kind):
    other = gramian.fit(SLOPES, ROWS.astype({"store": kind}))
    pd.testing.assert_frame_equal(other.effects(), fit.effects(), atol=1e-6)


def test_long_ids_stay_apart(fit):
    effects = gramian.fit(SLOPES, ROWS.assign(store=ROWS.store + 2**62)).effects()
    assert list(effects.store) == [str(2**62 + store) for store in range(STORES)]


def test_groups_have_their_own_variances_and_effects():
    fit = gramian.fit("y ~ day + (1 | store)", ROWS, group_by="region")
    variances, effects = fit.random_effects().set_index("region").variance, fit.effects()
    for region, rows in ROWS.groupby("region"):
        expected = mixedlm("y ~ day", "1", rows)
        assert variances[region] == pytest.approx(expected.cov_re.iat[0, 0], rel=1e-3)
        own = effects[effects.region == region].reset_index(drop=True)
        np.testing.assert_allclose(
            own["(Intercept)"], [expected.random_effects[int(s)].item() for s in own.store], 1e-3
        )
        pd.testing.assert_frame_equal(fit[region].effects(), own)


def test_a_group_without_a_fit_has_no_effects():
    fit = gramian.fit(SLOPES, ROWS.assign(size=np.where(ROWS.index, "large", "tiny")), group_by="size")
    assert list(fit.effects()["size"]) == ["large"] * STORES
    with pytest.raises(gramian.FailedPrecondition, match="rows"):
        fit["tiny"].effects()


def test_it_learns_from_a_stream_and_has_a_history(remote):
    formula = "y ~ day + (1 | store)"
    remote.partial_fit("m", (rows for _, rows in ROWS.groupby("day")), formula, time="day", step=1)
    assert not remote.model("m").spec.keep_rows
    history = remote.history("m", start=5, window=6, fields=["estimate", "std_dev", "reml_criterion"])
    assert list(history) == ["time", "(Intercept)", "day", "std_dev((Intercept) | store)", "reml_criterion"]
    for step, *numbers in history[::3].itertuples(index=False):
        want = mixedlm("y ~ day", "1", ROWS[ROWS.day.between(step - 5, step)])
        np.testing.assert_allclose(numbers, [*want.fe_params, want.cov_re.iat[0, 0] ** 0.5, -2 * want.llf], rtol=1e-4)
    windowed = remote.summary("m", window=6).effects()
    np.testing.assert_allclose(
        windowed["(Intercept)"], [want.random_effects[int(s)].item() for s in windowed.store], 1e-3
    )


def test_a_logistic_model_takes_more_rows(client, model_id):
    formula = "won ~ x + (1 | store)"
    client.partial_fit(model_id, [ROWS[:100], ROWS[100:]], formula, loss="logistic")
    fit = client.summary(model_id)
    assert fit.params == pytest.approx(gramian.fit(formula, ROWS, loss="logistic").params, rel=1e-5)
    effects = fit.effects()
    odds = fit.predict({"store": effects.store, "x": 0}, link=True)
    np.testing.assert_allclose(odds, fit.params["(Intercept)"] + effects["(Intercept)"])
    assert not re.search(r"^Residual +\d", str(fit), re.MULTILINE)


def test_a_smooth_and_its_curve():
    fit = gramian.fit("wavy ~ s(x) + s(z, k=5)", ROWS)
    smooths, curves = fit.smooths().set_index("term"), fit.partial_effects()
    assert dict(smooths.max_df) == {"s(x)": 9, "s(z)": 4}
    assert smooths.edf["s(z)"] < 3 < smooths.edf["s(x)"]
    curve = curves[curves.term == "s(x)"]
    assert (curve.input.iat[0], curve.input.iat[-1]) == pytest.approx((ROWS.x.min(), ROWS.x.max()))
    assert np.ptp(fit.predict({"x": curve.input, "z": 0}) - curve.estimate.to_numpy()) < 1e-9
    truth = np.sin(2 * curve.input) - np.sin(2 * ROWS.x).mean()
    assert truth.between(curve.lower, curve.upper).mean() > 0.8
    assert (curve.upper - curve.lower).max() < 0.6
    assert f"Formula: wavy ~ s(x, knots=c({ROWS.x.min()}, ..., {ROWS.x.max()})) + s(z, " in str(fit)
    assert "Parametric coefficients:" in str(fit)
    assert re.search(
        rf"smooth terms:\n +edf +Ref.df +F +p-value\ns\(x\) +{smooths.edf['s(x)']:.4g} .* \*\*\*\n", str(fit)
    )


def test_a_model_waits_for_the_rows_that_tell_its_variances(remote):
    first = ROWS[ROWS.store == ROWS.store[0]]
    with pytest.warns(RuntimeWarning, match="stored, but .* has one level"):
        remote.fit(SLOPES, first, model_id="m", if_exists="add")
    with pytest.raises(gramian.FailedPrecondition, match="has one level"):
        gramian.fit(SLOPES, first)
