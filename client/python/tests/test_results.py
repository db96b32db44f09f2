"""Results do what users of pandas and statsmodels try first."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import line

import gramian


@pytest.fixture
def fit(penguins):
    return gramian.fit("body_mass_g ~ flipper_length_mm + species", penguins)


def test_params_is_a_dict(fit):
    plain = dict(fit.params)
    assert isinstance(fit.params, dict)
    assert list(fit.params) == ["(Intercept)", "flipper_length_mm", "species[Chinstrap]", "species[Gentoo]"]
    assert fit.params == plain == json.loads(json.dumps(fit.params)) == pd.Series(fit.params).to_dict()
    assert repr(fit.params) == repr(plain)
    assert fit.params | {"a": 1} == plain | {"a": 1}
    assert ("Intercept" in fit.params, fit.params.get("nonesuch")) == (False, None)
    assert list(fit.params.values()) == list(plain.values())
    with pytest.raises(KeyError, match=r"the names are .* species\[Gentoo\]"):
        fit.params["species[T.Gentoo]"]


@pytest.mark.parametrize(
    "use",
    [
        lambda p: p * 100,
        lambda p: 1 - p / p**2,
        lambda p: np.exp(p / 1000) - 1,
        lambda p: np.arange(4) * p,
        lambda p: pd.Series({"species[Gentoo]": 2}) * p,
        lambda p: p[p > 0],
        lambda p: p[["species[Gentoo]", "(Intercept)"]],
        lambda p: p[1:],
        lambda p: pd.Series(100 * p.values, p.index),
        lambda p: round(abs(-p), 1),
        lambda p: p.drop("(Intercept)").sort_values(),
        lambda p: pd.DataFrame({"estimate": p}).estimate.rename(None),
        lambda p: pd.Series([p.iloc[1], p.flipper_length_mm, np.ones(4) @ p, *(np.ones((2, 4)) @ p)]),
    ],
)
def test_params_is_also_a_series(fit, use):
    pd.testing.assert_series_equal(use(fit.params), use(pd.Series(dict(fit.params))))


def test_the_names_of_statsmodels(fit):
    assert (fit.nobs, fit.df_resid, fit.df_model) == (342, 338, 3)
    assert (fit.rsquared, fit.fvalue, fit.llf) == (fit.r_squared, fit.f_statistic, fit.log_likelihood)
    assert fit.params["Intercept"] == fit.params["(Intercept)"]
    assert np.sqrt(np.diag(fit.cov_params())) == pytest.approx(np.array(fit.bse))
    # The quantiles of t on 338 degrees of freedom.
    for interval, t in (
        (fit.conf_int(), 1.967007),
        (fit.conf_int(0.05), 1.967007),
        (fit.conf_int(alpha=0.1), 1.649374),
    ):
        assert ((interval[1] - fit.params) / fit.bse).to_list() == pytest.approx([t] * 4, rel=1e-6)
        assert ((fit.params - interval[0]) / fit.bse).to_list() == pytest.approx([t] * 4, rel=1e-6)
    with pytest.raises(AttributeError, match="diagnose"):
        _ = fit.resid


def test_a_prediction_is_an_array_of_numbers(fit, penguins):
    rows = penguins.dropna().copy()
    prediction = fit.predict(rows)
    rows["p"] = prediction
    assert rows.p.dtype == float
    assert rows.p.to_list() == prediction.values.tolist() == list(prediction)
    assert (rows.body_mass_g - prediction).equals(rows.body_mass_g - rows.p)
    assert (prediction[0], (2 * prediction).max(), prediction.shape) == (rows.p.iloc[0], 2 * rows.p.max(), (333,))
    assert pl.DataFrame(prediction).columns == ["values", "problem"]


def test_one_row_in_any_form(fit, penguins):
    expected = fit.predict(penguins[:1]).values
    row = penguins.iloc[0]
    records = penguins[:1].to_records()
    for data in (
        row,
        row.to_dict(),
        [row.to_dict()],
        next(penguins.itertuples()),
        records,
        pl.from_pandas(penguins)[0],
    ):
        assert fit.predict(data).values == expected
    assert fit.predict({"flipper_length_mm": [row.flipper_length_mm] * 2, "species": "Adelie"})[1] == expected


def test_one_groups_result_stays_with_its_group(penguins):
    fit = gramian.fit("body_mass_g ~ flipper_length_mm", penguins, group_by="island")
    dream = fit["Dream"]
    assert dream.summary(confidence_level=0.5).params == dream.params
    assert dream.predict({"flipper_length_mm": [0, 1]})[1] == pytest.approx(dream.params.sum())
    assert fit.statistics().set_index("island").sigma["Dream"] == dream.sigma


def test_contrasts_and_anova_are_frames(fit):
    gap = fit.params["species[Gentoo]"] - fit.params["species[Chinstrap]"]
    contrasts = fit.contrasts("species[Gentoo] = species[Chinstrap]", "twice = 2 * flipper_length_mm")
    assert contrasts.estimate.to_list() == pytest.approx([gap, 2 * fit.params["flipper_length_mm"]])
    assert contrasts.contrast[1] == "twice"
    anova = fit.anova().set_index("term")
    assert anova.df.to_dict() == {"flipper_length_mm": 1, "species": 2}
    assert anova.sum_of_squares.sum() / 3 / fit.sigma**2 == pytest.approx(fit.f_statistic)


def test_a_test_of_groups_has_a_row_for_each(penguins):
    fit = gramian.fit("body_mass_g ~ flipper_length_mm + sex", penguins, group_by="island")
    tests = fit.test(["flipper_length_mm", "sex"])
    assert tests.f_statistic == pytest.approx([group.f_statistic for group in fit])
    assert fit.test("flipper_length_mm = 0, sex").f_statistic == pytest.approx(tests.f_statistic)
    assert tests.to_pandas().island.to_list() == ["Biscoe", "Dream", "Torgersen"]


def test_first_stages_are_a_frame_and_are_printed(penguins):
    rows = penguins.dropna()
    fit = gramian.fit("body_mass_g ~ sex | flipper_length_mm ~ species", rows)
    first = gramian.fit("flipper_length_mm ~ sex + species", rows).test("species")
    assert fit.first_stages().set_index("term").f_statistic["flipper_length_mm"] == pytest.approx(first.f_statistic)
    assert f"First-stage F-statistic, flipper_length_mm: {first.f_statistic:.4g} on 2 DF" in str(fit)


def test_effects_and_clusters_are_printed_and_survive_a_pickle(penguins):
    fit = gramian.fit("body_mass_g ~ flipper_length_mm | species + year", penguins, cluster="island")
    assert "Absorbed: species (3 levels), year (3 levels)\nStandard errors: clustered by island (3" in str(fit)
    dummies = gramian.fit("body_mass_g ~ flipper_length_mm + species + factor(year)", penguins)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.predict(penguins[:3]).values == pytest.approx(dummies.predict(penguins[:3]).values)
    assert copy.summary().bse == fit.bse


def test_a_cross_validated_lasso_shows_its_path():
    data = line(60) | {"noise": line(60, 1)["x"], "fold": np.arange(60) % 5}
    fit = gramian.fit("y ~ x + noise", data, partition_by="fold", lasso_cv=True, standardize=True)
    assert fit.lasso == fit.lasso_path().set_index("penalty").cross_validation_error.idxmin()
    assert f"lasso {fit.lasso:.4g}, chosen by cross-validation, on standardised columns" in str(fit)
    assert fit.cross_validation_error == fit.lasso_path().cross_validation_error.min()
    assert f"Cross-validated mean squared error: {fit.cross_validation_error:.4g} over 5 partitions" in str(fit)


def test_the_one_standard_error_rule_on_drawn_folds():
    data = line(60) | {"noise": line(60, 1)["x"]}
    fit = gramian.fit("y ~ x + noise", data, lasso_cv=True, folds=4, one_standard_error=True, cross_validate=True)
    path = fit.lasso_path()
    best = path.loc[path.cross_validation_error.idxmin()]
    within = path[path.cross_validation_error <= best.cross_validation_error + best.std_error]
    assert fit.lasso == within.penalty.max() > best.penalty
    for said in ("cross-validation and the one-standard-error rule", "mean squared error: ", "over 4 drawn folds"):
        assert said in str(fit)


def test_clustered_degrees_of_freedom_are_not_printed_beside_sigma():
    fit = gramian.fit("y ~ x", line(60) | {"g": np.arange(60) % 6}, partition_by="g", covariance="cluster")
    assert f"Residual standard error: {fit.sigma:.4g}\n" in str(fit)
    assert "clustered by g (6 clusters)" in str(fit)
    assert "on 1 and 5 DF" in str(fit)


def test_a_history_is_a_frame_of_rolling_fits(client, model_id):
    data = pd.DataFrame(line(120) | {"t": pd.date_range("2024-01-01", periods=10).repeat(12), "g": ["a", "b"] * 60})
    fit = client.fit("y ~ x", data, model_id, group_by="g", time="t", step="1d", window="3d")
    history = client.history(model_id, start="2024-01-04")
    assert list(zip(history.g, history.time.dt.day, strict=True)) == [(g, day) for g in "ab" for day in range(4, 11)]
    rows = data[data.g == "b"]
    window = gramian.fit("y ~ x", rows[rows.t.between("2024-01-07", "2024-01-09")])
    errors = rows.y[-6:] - window.predict(rows[-6:])
    before, last = history.iloc[-2], history.iloc[-1]
    assert [before.x, before["std_error(x)"], before.rows] == pytest.approx([window.params["x"], window.bse["x"], 18])
    assert [last.forecast_rows, last.forecast_bias] == pytest.approx([6, errors.mean()])
    assert fit["b"].history().x[3:].to_list() == pytest.approx(history.x[7:].to_list())
    assert fit.predict(rows).to_pandas().newest_times.iloc[0] == pd.Timestamp("2024-01-10")
    with pytest.raises(gramian.NotFound, match="no group c"):
        client.history(model_id, ["c"])


def test_scores(client, model_id):
    fit = client.fit("y ~ x", line(30), model_id)
    new = line(5, 1)
    scored = fit.predict(new, score=True)
    assert scored.residuals == pytest.approx(new["y"] - scored)
    spread = np.hypot(fit.sigma, fit.predict(new, "confidence").std_errors)
    assert scored.z_scores == pytest.approx(scored.residuals / spread)
    assert scored.uid == client.model(model_id).uid


@pytest.mark.parametrize(("step", "name"), [(1, "Newey-West"), (2, "Driscoll-Kraay")])
def test_the_errors_of_a_panel_are_named(step, name):
    fit = gramian.fit("y ~ x", line(10) | {"t": range(10)}, time="t", step=step, covariance="newey_west", lags=2)
    assert f"Standard errors: {name} (2 lags)" in str(fit)


def test_a_cold_start_answers_from_the_prior():
    fit = gramian.fit("y ~ 0 + x", line(10) | {"arm": ["a"] * 10}, group_by="arm", ridge=4, cold_start=True)
    prediction = fit.predict({"x": 6, "arm": "new"})
    assert (prediction[0], prediction.leverages[0]) == (0, 9)


def test_a_history_keeps_its_notes(client):
    rows = {"t": [0, 1, 1, 1], "x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}
    first, second = client.fit("y ~ x", rows, time="t", step=1).history().notes
    assert "ALIASED: " in first
    assert "ALIASED: " not in str(second)


def test_tables_of_groups_say_when_each_window_ends(client):
    days = pd.to_datetime(["2024-01-01"] * 3 + ["2024-03-01"] * 3)
    rows = {"g": list("aaabbb"), "day": days, "x": [1, 2, 3] * 2, "y": [1, 3, 2] * 2}
    fit = client.fit("y ~ x", rows, group_by="g", time="day", step="1d", window="7d")
    ends = pd.to_datetime(["2024-01-02", "2024-03-02"])
    assert fit.statistics().span_end.to_list() == ends.to_list()
    assert fit.to_pandas().span_end.to_list() == ends.repeat(2).to_list()
