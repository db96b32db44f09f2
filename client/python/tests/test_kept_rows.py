"""Models that keep their rows."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import Server, estimates

import gramian


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.uniform(1, 9, 600), "wet": rng.random(600) < 0.4, "w": rng.uniform(1, 2, 600)})
    rows["shop"] = rng.integers(12, size=600)
    rows["arm"] = pd.Categorical(rng.choice(["old", "new"], 600), ["old", "new"])
    rows["day"] = pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(np.arange(600) // 100, "D")
    rows["y"] = rows.x / 4 + rows.wet + rng.normal(size=600)
    rows["n"] = rng.poisson(np.exp(rows.x / 5))
    rows["won"] = (rows.x / 3 + rng.logistic(size=600) > 1.5).astype(float)
    rows["said"] = np.where(rows.won, "yes", "no")
    rows.loc[::50, "x"] = np.nan
    return rows


def assert_same(fit, expected):
    pd.testing.assert_frame_equal(fit.to_pandas(), expected.to_pandas(), rtol=1e-6)


def logit(rows, formula="won ~ x", **settings):
    return smf.glm(formula, rows, family=sm.families.Binomial()).fit(tol=1e-12, **settings)


@pytest.mark.parametrize(
    ("formula", "spec"),
    [
        ("said ~ x + arm", {"loss": "logistic", "group_by": "wet"}),
        ("n ~ x | shop", {"loss": "poisson", "cluster": "shop"}),
        ("y ~ x", {"loss": "huber", "weights": "w"}),
        ("y ~ x", {"loss": "quantile", "quantile": 0.9, "time": "day", "step": "1d", "window": "3d"}),
        ("y ~ x | shop + arm", {}),
        ("y ~ x + arm", {"covariance": "HC3"}),
        ("y ~ ns(x, df=4)", {}),
    ],
)
def test_every_way_of_adding_gives_one_fit_of_all_the_rows(client, model_id, rows, formula, spec):
    expected = client.fit(formula, rows, **spec)
    client.partial_fit(model_id, [rows[:1], rows[1:150]], formula, **spec)
    client.partial_fit(model_id, pl.from_pandas(rows[150:300]), formula, **spec)
    client.fit(None, [rows[300:350], rows[350:400]], model_id, if_exists="add")
    assert client.fit(formula, rows[400:500], f"{model_id}-2", if_exists="add", **spec).spec.keep_rows
    client.merge(model_id, [f"{model_id}-2"], if_exists="add")
    assert_same(client.fit(formula, rows[500:], model_id, if_exists="add", **spec), expected)
    model = client.model(model_id)
    assert (model.spec.keep_rows, model.frozen, model.spec.formula) == (True, False, formula)


def test_a_plain_fit_keeps_rows_only_if_told_to(remote, rows):
    remote.partial_fit("sums", rows, "y ~ x")
    remote.fit("won ~ x", rows, "frozen", loss="logistic")
    remote.fit("won ~ x", rows[:300], "live", loss="logistic", keep_rows=True)
    said = {model.model_id: (model.spec.keep_rows, model.frozen) for model in remote.models()}
    assert said == {"sums": (False, False), "frozen": (False, True), "live": (True, False)}
    remote.partial_fit("live", rows[300:])
    assert estimates(remote.summary("live")) == pytest.approx(list(logit(rows).params))


def test_a_read_may_ask_for_another_fit(rows):
    rows = rows.dropna()
    fit = gramian.fit("won ~ x + w", rows, loss="logistic", keep_rows=True, time="day", step="1d")
    fit = pickle.loads(pickle.dumps(fit))
    smaller = fit.summary(submodel="won ~ x", covariance="HC0")
    assert smaller.bse.values == pytest.approx(logit(rows, cov_type="HC0").bse.values)
    assert_same(fit.summary(ridge=30), gramian.fit("won ~ x + w", rows, loss="logistic", ridge=30))
    assert fit.anova().deviance[1] == pytest.approx(logit(rows).deviance - logit(rows, "won ~ x + w").deviance)
    slopes = [logit(rows[rows.day <= day], "won ~ x + w").params.x for day in rows.day.unique()]
    assert list(fit.history().x) == pytest.approx(slopes)


def test_diagnose_gives_the_kept_rows_beside_their_residuals(rows):
    rows = rows.dropna().rename(columns={"w": "fitted"})
    fit = gramian.fit("y ~ x + wet + arm + month(day) + fitted", rows, keep_rows=True, covariance="HC1")
    diagnostics = fit.diagnose()
    assert_same(diagnostics.fit, fit)
    columns = ["y", "x", "wet", "arm", "day", "fitted"]
    expected = rows[columns].astype({"arm": str}).sort_values("y", ignore_index=True)
    kept = diagnostics.data.sort_values("y", ignore_index=True)
    pd.testing.assert_frame_equal(kept, expected, check_dtype=False, check_like=True)
    assert diagnostics.data.wet.dtype == bool
    frame = diagnostics.to_pandas().sort_values("y")
    influence = smf.ols("y ~ x + wet + arm + fitted", expected).fit().get_influence()
    np.testing.assert_allclose(frame.cooks_distances, influence.cooks_distance[0])
    np.testing.assert_array_equal(frame.data_fitted, expected.fitted)


def test_a_groups_result_diagnoses_its_own_rows(rows):
    rows = rows.dropna().assign(won=lambda rows: rows.won.where(rows.shop != 7, 1))
    fit = gramian.fit("won ~ x", rows, loss="logistic", group_by="shop", keep_rows=True)
    own = fit[3].diagnose()
    assert (len(own), own.fit.group, own.problems) == ((rows.shop == 3).sum(), ("3",), [])
    np.testing.assert_allclose(own.fitted, logit(rows[rows.shop == 3]).predict(own.data))
    assert [problem.row for problem in fit[7].diagnose().problems] == list(range((rows.shop == 7).sum()))


def test_diagnose_says_what_it_lacks(rows):
    with pytest.raises(TypeError, match="keep_rows=True"):
        gramian.fit("y ~ x", rows).diagnose()
    fit = gramian.fit("y ~ x", rows, weights=rows.w, keep_rows=True)
    assert len(fit.diagnose()) == fit.rows
    with pytest.raises(TypeError, match="weights= needs data"):
        fit.diagnose(weights=rows.w)


def test_an_export_may_omit_the_rows(client, model_id, rows):
    fit = client.fit("won ~ x", rows, model_id, loss="logistic", keep_rows=True)
    penalised = fit.summary(ridge=30)
    for data, shown, frozen in (
        (client.export_model(model_id), fit, False),
        (client.export_model(model_id, omit_rows=True), fit, True),
        (penalised.export(), penalised, False),
        (penalised.export(omit_rows=True), penalised, True),
    ):
        assert client.import_model(f"{model_id}-2", data, if_exists="replace").model.frozen == frozen
        assert_same(client.summary(f"{model_id}-2"), shown)


def test_a_token_that_cannot_write_gets_no_rows(tmp_path, rows):
    (tmp_path / "tokens").write_text(f"{'w' * 32} write\n{'r' * 32} read\n")
    with Server(tmp_path, "--tokens", tmp_path / "tokens") as server:
        writer, reader = (gramian.connect(server.address, token=32 * letter) for letter in "wr")
        writer.partial_fit("m", rows, "won ~ x", loss="logistic")
        diagnostics = reader.diagnose("m")
        assert (len(diagnostics), diagnostics.data) == (len(rows.dropna()), None)
        assert reader.summary("m").export(omit_rows=True)
        with pytest.raises(gramian.PermissionDenied, match="omit_rows"):
            reader.export_model("m")


def test_a_model_without_a_fit_says_why_and_takes_more_rows(client, model_id, rows):
    with pytest.warns(RuntimeWarning, match="the rows are kept, but .*the same in every row") as caught:
        fit = client.fit("won ~ x", rows[rows.won == 1], model_id, loss="logistic", keep_rows=True)
    assert caught.pop(RuntimeWarning).filename == __file__
    assert "the same in every row" in str(fit)
    with pytest.raises(gramian.Error, match="the same in every row"):
        fit.cov_params()
    with pytest.raises(KeyError, match="the same in every row"):
        fit.params["x"]
    with pytest.warns(gramian.UnansweredRowsWarning, match="the same in every row"):
        assert np.isnan(fit.predict({"x": 1})[0])
    client.partial_fit(model_id, rows[rows.won == 0])
    assert estimates(fit.summary()) == pytest.approx(list(logit(rows).params))


@pytest.mark.parametrize("hour", [3600, datetime.timedelta(hours=1), np.timedelta64(1, "h")])
def test_a_read_may_be_stale_but_a_fits_result_is_not(client, model_id, rows, hour):
    spec = {"loss": "logistic", "max_staleness": hour, "if_exists": "add"}
    before = client.fit("won ~ x", rows[:200], model_id, **spec)
    assert before.spec.options.max_staleness == 3600
    receipt = client.partial_fit(model_id, rows[200:400])
    assert client.predict(model_id, {"x": 1}).version == before.version
    assert client.predict(model_id, {"x": 1}, max_staleness=0).version == receipt.version
    after = client.fit("won ~ x", rows[400:], model_id, **spec)
    assert estimates(after) == pytest.approx(list(logit(rows).params))
    with pytest.raises(TypeError, match="a number of seconds or a timedelta"):
        client.summary(model_id, max_staleness="1h")
