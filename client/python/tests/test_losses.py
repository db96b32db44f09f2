"""The losses other than squares. test_translating.py checks their numbers against R's."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import line

import gramian

RNG = np.random.default_rng(0)
X = RNG.normal(size=(201, 4))
SIGNAL = X @ [1, -0.5, 0.2, 0]
WEIGHTS = RNG.uniform(0.5, 2, 201)
LABELS = np.where(SIGNAL + RNG.logistic(size=201) > 0, "won", "lost")
COUNTS = RNG.poisson(np.exp(SIGNAL))
HEAVY_TAILED = SIGNAL + RNG.standard_t(2, 201)
AMOUNTS = RNG.gamma(2, np.exp(SIGNAL))
EXACT = {"solver": "newton-cholesky", "tol": 1e-12}
SAGA = {"solver": "saga", "tol": 1e-12, "max_iter": 10_000, "random_state": 0}


@parametrize_with_checks(
    [
        gramian.GammaRegressor(),
        gramian.HuberRegressor(),
        gramian.LogisticRegression(),
        gramian.PoissonRegressor(),
        gramian.QuantileRegressor(),
        gramian.TweedieRegressor(),
        gramian.TweedieRegressor(power=1.5),
    ]
)
@pytest.mark.filterwarnings("ignore:half of the rows")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (gramian.LogisticRegression(C=0.2), linear_model.LogisticRegression(C=0.2, **EXACT), LABELS),
        (gramian.LogisticRegression(C=np.inf), linear_model.LogisticRegression(C=np.inf, **EXACT), LABELS),
        (gramian.PoissonRegressor(alpha=0.3), linear_model.PoissonRegressor(alpha=0.3, **EXACT), COUNTS),
        (
            gramian.PoissonRegressor(alpha=0, fit_intercept=False),
            linear_model.PoissonRegressor(alpha=0, fit_intercept=False, **EXACT),
            COUNTS,
        ),
        (gramian.GammaRegressor(alpha=0.3), linear_model.GammaRegressor(alpha=0.3, **EXACT), AMOUNTS),
        *(
            (gramian.TweedieRegressor(**settings), linear_model.TweedieRegressor(**settings, **EXACT), y)
            for settings, y in [
                ({}, HEAVY_TAILED),
                ({"power": 1, "alpha": 0}, COUNTS),
                ({"power": 1.3, "link": "log", "alpha": 0.1}, COUNTS),
                ({"power": 2, "fit_intercept": False}, AMOUNTS),
            ]
        ),
        (gramian.QuantileRegressor(quantile=0.8), linear_model.QuantileRegressor(quantile=0.8, alpha=0), HEAVY_TAILED),
        *(
            (gramian.LogisticRegression(**penalty), linear_model.LogisticRegression(**penalty, **SAGA), LABELS)
            for penalty in ({"C": 0.1, "l1_ratio": 1}, {"C": 0.1, "l1_ratio": 0.4})
        ),
        (
            gramian.QuantileRegressor(quantile=0.3, alpha=0.05),
            linear_model.QuantileRegressor(quantile=0.3, alpha=0.05),
            HEAVY_TAILED,
        ),
        (gramian.HuberRegressor(epsilon=1e6, alpha=30), linear_model.Ridge(30), HEAVY_TAILED),
    ],
)
def test_estimators_match_scikit_learn(ours, theirs, y, weights):
    ours.fit(X, y, weights)
    theirs.fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-7)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-5)
    method = "predict_proba" if hasattr(ours, "predict_proba") else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)


def test_hubers_estimator_solves_its_equations():
    huber = gramian.HuberRegressor(epsilon=1.5).fit(X, HEAVY_TAILED)
    residuals = HEAVY_TAILED - huber.predict(X)
    assert huber.scale_ == pytest.approx(np.median(abs(residuals)) / 0.6745)
    np.testing.assert_allclose(np.clip(residuals / huber.scale_, -1.5, 1.5) @ X, 0, atol=1e-6)


def test_hubers_penalty_is_scikit_learns_times_the_scale():
    theirs = linear_model.HuberRegressor(alpha=30, tol=1e-10).fit(X, HEAVY_TAILED)
    our_scale = np.median(abs(HEAVY_TAILED - theirs.predict(X))) / 0.6745
    same_threshold = theirs.epsilon * theirs.scale_ / our_scale
    ours = gramian.HuberRegressor(epsilon=same_threshold, alpha=30 * theirs.scale_).fit(X, HEAVY_TAILED)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_poissons_elastic_net_is_at_its_optimum():
    fit = gramian.PoissonRegressor(alpha=0.3, l1_ratio=0.7).fit(X, COUNTS, WEIGHTS)
    pull = (WEIGHTS * (COUNTS - fit.predict(X))) @ X / WEIGHTS.sum() - 0.3 * 0.3 * fit.coef_
    free = fit.coef_ != 0
    assert 0 < free.sum() < 4
    np.testing.assert_allclose(pull[free], 0.3 * 0.7 * np.sign(fit.coef_[free]), atol=1e-7)
    assert (abs(pull[~free]) < 0.3 * 0.7).all()


def test_with_a_scale_of_0_hubers_estimator_is_the_medians():
    with pytest.warns(RuntimeWarning, match="median regression"):
        huber = gramian.HuberRegressor().fit(X, np.where(np.arange(201) < 20, HEAVY_TAILED, SIGNAL))
    assert (huber.scale_, huber.coef_) == (0, pytest.approx([1, -0.5, 0.2, 0]))


def test_a_logistic_result_prints_predicts_and_pickles():
    fit = gramian.fit("won ~ x", {"won": LABELS == "won", "x": SIGNAL}, loss="logistic")
    for said in ("Loss: logistic", "z value", f"Residual deviance: {fit.deviance:.5g} on 199", "Null deviance"):
        assert said in str(fit)
    assert pickle.loads(pickle.dumps(fit)).predict({"x": 1})[0] == pytest.approx(1 / (1 + np.exp(-fit.params.sum())))


def test_a_likelihood_has_an_analysis_of_deviance_and_diagnostics():
    rows = pd.DataFrame({"n": COUNTS, "a": X[:, 0], "b": X[:, 1]})
    fit = gramian.fit("n ~ a + b", rows, loss="poisson", anova=True, cross_validate=True)
    nested = [smf.glm(f"n ~ {terms}", rows, family=sm.families.Poisson()).fit() for terms in ("1", "a", "a + b")]
    table = fit.anova()
    assert list(table) == ["term", "df", "deviance", "p_value"]
    np.testing.assert_allclose(table.deviance, -np.diff([each.deviance for each in nested]))
    assert re.search(rf"\na +1 +\S+ +199 +{nested[1].deviance:.1f} ", str(fit))
    assert f"Cross-validated mean deviance: {fit.cross_validation_error:.4g} over 10 drawn folds" in str(fit)
    diagnostics, influence = fit.diagnose(rows), nested[2].get_influence()
    np.testing.assert_allclose(diagnostics.cooks_distances, influence.cooks_distance[0], rtol=1e-6)
    assert np.isnan(diagnostics.loo_residuals).all()


def test_diagnose_keeps_the_errors_that_only_the_fit_can_give():
    rows = {"y": HEAVY_TAILED, "x": SIGNAL}
    fit = gramian.fit("y ~ x", rows, loss="huber", covariance="HC1")
    diagnostics = fit.diagnose(rows)
    assert (diagnostics.fit.covariance, diagnostics.fit.bse) == ("HC1", fit.bse)
    np.testing.assert_allclose(diagnostics.residuals, HEAVY_TAILED - fit.predict(rows).values, atol=1e-12)
    with pytest.raises(gramian.InvalidInput, match="in the fit that makes the model"):
        fit.diagnose(rows, covariance="HC3")


def test_a_frozen_model_takes_no_rows(client, model_id):
    client.fit("y ~ x", line(30), model_id, loss="quantile", quantile=0.9)
    with pytest.raises(gramian.FailedPrecondition) as caught:
        client.partial_fit(model_id, line(5))
    assert caught.value.reason == "MODEL_FROZEN"


def test_a_text_response_with_a_separated_level():
    rows = {"arm": list("aaabbcc"), "bought": ["Yes", "No", "No", "Yes", "No", "No", "No"]}
    fit = gramian.fit("bought ~ arm", rows, loss="logistic")
    for said in ('Formula: bought == "Yes" ~ arm', "Rows: 5 used, 2 separated", "no finite estimate of arm[c]"):
        assert said in str(fit)
    assert fit.separated_rows == 2
    np.testing.assert_allclose([fit.params[name] for name in ("arm[b]", "arm[c]")], [np.log(2), np.nan])
    assert [fit.predict({"arm": arm})[0] for arm in "bc"] == pytest.approx([0.5, 0])


def test_successes_and_failures():
    fit = gramian.fit("cbind(s, f) ~ x", {"x": [0, 1], "s": [1, 3], "f": [2, 1]}, loss="logistic")
    assert fit.params["x"] == pytest.approx(np.log(6))


@pytest.mark.parametrize("estimator", [gramian.LogisticRegression(C=np.inf), gramian.PoissonRegressor(alpha=0)])
def test_an_estimator_refuses_separation_since_it_predicts_from_its_coefficients(estimator):
    with pytest.raises(gramian.FailedPrecondition, match=r"no finite estimate.*penalty"):
        estimator.fit([[0], [0], [0], [1], [1]], [0, 1, 1, 0, 0])
