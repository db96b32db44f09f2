import gc
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gramian.v1 import model_pb2, service_pb2, table_pb2
from support import Server, estimates, least_squares, line, take

import gramian


def test_the_printout_follows_r(client, penguins):
    text = str(client.fit("body_mass_g ~ flipper_length_mm", penguins))
    assert "Estimate  Std. Error  t value  Pr(>|t|)" in text
    assert "flipper_length_mm     49.686       1.518   32.722   < 2e-16  ***" in text
    assert "Residual standard error: 394.3 on 340 degrees of freedom" in text
    assert "Multiple R-squared: 0.759,  Adjusted R-squared: 0.7583" in text
    assert "F-statistic: 1071 on 1 and 340 DF" in text


def test_names_stay_text_in_notebooks_and_terminals(client):
    fit = client.fit("y ~ g", {"y": [1, 2, 3, 5], "g": ["!", "<script>\x1b[2J"] * 2, "k": ["<b>"] * 4}, group_by="k")
    assert "&lt;script&gt;" in fit._repr_html_()
    assert "<script>" not in fit._repr_html_()
    assert "<b>" not in fit._repr_html_()
    assert "\x1b" not in str(fit)


def test_an_aliased_coefficient_has_no_estimate(client):
    data = line(10)
    fit = client.fit("y ~ x + twice", data | {"twice": 2 * data["x"]})
    assert np.isnan(fit.params["twice"])
    assert "1 not defined because of singularities" in str(fit)
    assert pl.DataFrame(fit)["estimate"].is_null().to_list() == [False, False, True]


def test_options(client):
    data = line(50)
    x, y = data["x"], data["y"]
    fit = client.fit("y ~ x + log(x)", data, anova=True, covariance_matrix=True, contrasts={"twice": {"x": 2}})
    assert np.sqrt(fit.covariance_matrix.diagonal()) == pytest.approx(list(fit.bse.values()))
    assert fit.contrasts().set_index("contrast").estimate["twice"] == pytest.approx(2 * fit.params["x"])
    assert "Analysis of variance" in str(fit)
    smaller = fit.summary(submodel="y ~ x")
    assert estimates(smaller) == pytest.approx(least_squares(y, x))
    assert smaller.predict({"x": [0.5]}).values == pytest.approx([least_squares(y, x) @ [1, 0.5]])
    ridge = client.fit("y ~ 0 + x", data, ridge=30)
    assert ridge.params["x"] == pytest.approx(x @ y / (x @ x + 30))
    with pytest.raises(TypeError, match="rigde"):
        client.fit("y ~ x", data, rigde=1)
    with pytest.raises(gramian.InvalidInput, match="if_exists must be one of"):
        client.fit("y ~ x", data, if_exists="append")


def test_frequency_weights_stand_for_repeated_rows(client):
    data = line(10) | {"n": np.arange(10)}
    repeated = client.fit("y ~ x", {name: values.repeat(data["n"]) for name, values in data.items()})
    assert client.fit("y ~ x", data, weights="n", frequency_weights=True).bse == pytest.approx(repeated.bse)


@pytest.mark.parametrize("model_id", [None, "named"])
def test_groups_page_to_the_end(tmp_path, model_id):
    groups = 12_000
    data = line(4 * groups) | {"g": np.arange(groups).repeat(4)}
    with Server(tmp_path, "--max-message-bytes", "2MiB") as server, gramian.connect(server.address) as remote:
        fit = remote.fit("y ~ x", data, model_id, group_by="g", anova=True)
        assert [model.model_id for model in remote.models()] == ([model_id] if model_id else [])
    assert len(fit) == groups
    assert sum(summary.ByteSize() for summary in fit.summaries) > 3 << 20
    assert estimates(fit[groups - 1]) == pytest.approx(least_squares(data["y"][-4:], data["x"][-4:]))
    assert fit.to_pandas().columns[:3].to_list() == ["g", "term", "estimate"]
    assert "11,995 more groups" in str(fit)
    with pytest.raises(gramian.Error, match="pick one"):
        _ = fit.params


def test_predictions_line_up_with_a_large_frame(client):
    frame = pd.DataFrame(line(300_000), index=np.arange(300_000)[::-1])
    fit = client.fit("y ~ x", frame)
    frame.iloc[250_000, 0] = np.nan
    with pytest.warns(gramian.UnansweredRowsWarning, match="1 of 300000 rows .* row 250000"):
        prediction = fit.predict(frame, "confidence")
    np.testing.assert_allclose(prediction, fit.params["(Intercept)"] + fit.params["x"] * frame.x)
    table = prediction.to_pandas()
    assert table.index.equals(frame.index)
    assert table.problem.dropna().index.to_list() == [frame.index[250_000]]
    assert "[300000 rows x 6 columns]" in str(prediction)


def test_predicting_without_rows_or_predictors(client):
    assert len(client.fit("y ~ x", line(5)).predict({"x": []})) == 0
    assert client.fit("y ~ 1", {"y": [1, 3]}).predict({"other": ["a", "b", "c"]}).values.tolist() == [2, 2, 2]
    with pytest.raises(gramian.InvalidInput, match='no column "x"'):
        client.fit("y ~ x", line(5)).predict({"z": [1]})


def test_hc3_and_diagnostics_over_many_messages(remote):
    data = line(200_000)
    X = np.column_stack([np.ones(200_000), data["x"]])
    bread = np.linalg.inv(X.T @ X)
    residuals, leverages = data["y"] - X @ least_squares(data["y"], data["x"]), (X @ bread * X).sum(1)
    expected = np.sqrt((bread @ (X.T * (residuals / (1 - leverages)) ** 2) @ X @ bread).diagonal())
    fit = remote.fit("y ~ x", data, covariance="HC3")
    assert list(fit.bse.values()) == pytest.approx(expected, rel=1e-9)
    assert "Standard errors: robust (HC3)" in str(fit)
    assert remote.models() == []
    diagnostics = remote.fit("y ~ x", data, "m").diagnose(data, covariance="HC3")
    np.testing.assert_allclose(diagnostics.residuals, residuals, atol=1e-9)
    np.testing.assert_allclose(diagnostics.leverages, leverages)
    assert diagnostics.fit.bse == pytest.approx(fit.bse)
    streamed = remote.fit("y ~ x", (take(data, i, i + 30_000) for i in range(0, 200_000, 30_000)), covariance="HC3")
    assert list(streamed.bse.values()) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("rows", [50, 50_000])
def test_a_result_keeps_its_robust_errors(rows):
    fit = gramian.fit("y ~ x", line(rows), covariance="HC3")
    assert fit.bse != pytest.approx(gramian.fit("y ~ x", line(rows)).bse, rel=1e-3)
    for result in (fit, pickle.loads(pickle.dumps(fit)), pickle.loads(pickle.dumps(fit.summary()))):
        again = result.summary(confidence_level=0.9)
        assert (again.covariance, again.bse) == ("HC3", pytest.approx(fit.bse))
        assert result.contrasts("2 * x").std_error[0] == pytest.approx(2 * fit.bse["x"])
        assert result.predict({"x": 0}, "confidence").std_errors[0] == pytest.approx(fit.bse["(Intercept)"])


@pytest.mark.parametrize("options", [{"covariance": "HC3"}, {"contrasts": "x - nonesuch"}, {"submodel": "y ~ z"}])
def test_an_exception_means_that_nothing_was_stored(client, model_id, options):
    client.fit("y ~ x", line(10), model_id)
    with pytest.raises(gramian.InvalidInput):
        client.fit("y ~ x", line(10, 1), model_id, if_exists="add", **options)
    assert client.model(model_id).rows == 10


def test_a_stored_fit_that_cannot_be_summarised_warns(client, model_id, monkeypatch):
    def lose_the_server(*_):
        raise gramian.Unavailable("gone")

    client.fit("y ~ x", line(10), model_id)
    monkeypatch.setattr("gramian._model.Model.summarize", lose_the_server)
    with pytest.warns(RuntimeWarning, match="the rows are stored"):
        fit = client.fit("y ~ x", line(10, 1), model_id, if_exists="add", anova=True)
    assert ("NOT_SOLVED" in fit.notes, fit.params, client.model(model_id).rows) == (True, {}, 20)


@pytest.mark.parametrize("options", [{"submodel": "y ~ x"}, {"lasso": 0.5}])
def test_an_export_is_of_the_fit_that_was_shown(remote, model_id, options):
    whole = remote.fit("y ~ x + log(x)", line(50), "whole")
    shown = whole.summary(**options)
    remote.import_model(model_id, shown.export())
    assert remote.summary(model_id).params == pytest.approx(shown.params)
    assert remote.summary("whole").params == whole.params != shown.params


def test_a_result_does_not_answer_from_a_replacement(client, model_id):
    first = client.fit("y ~ x", line(10), model_id)
    client.fit("y ~ log(x)", line(10), model_id, if_exists="replace")
    with pytest.raises(gramian.Aborted, match="replaced"):
        first.predict(line(3))


def test_update_model_changes_only_what_is_named(client, model_id):
    client.fit("y ~ x", line(10), model_id, ridge=2, confidence_level=0.9)
    options = client.update_model(model_id, options={"ridge": 3}).spec.options
    assert (options.ridge, options.confidence_level) == (3, 0.9)
    options = client.update_model(model_id, options={"ridge": None}).spec.options
    assert (options.HasField("ridge"), options.confidence_level) == (False, 0.9)
    assert not client.update_model(model_id, options={}).spec.options.ListFields()


def test_a_prediction_interval_is_for_the_rows_weight(client):
    data = line(40) | {"w": np.linspace(100, 300, 40)}
    fit = client.fit("y ~ x", data, weights="w")
    t = (fit.conf_int()[1]["x"] - fit.params["x"]) / fit.bse["x"]
    for prediction in (fit.predict({"x": 5, "w": 200}, "prediction"), fit.predict({"x": 5}, "prediction", weights=200)):
        assert prediction.upper - prediction == pytest.approx(t * np.hypot(prediction.std_errors, fit.sigma / 200**0.5))
    assert "weight" in str(fit.predict({"x": 5}, "prediction"))


@pytest.mark.parametrize("formula", ["y ~ ns(x, df=4)", "y ~ bs(log(x) + 1, df=5)"])
def test_spline_knots_are_those_of_a_unary_fit(client, formula):
    data = line(100_001)
    data["x"][:2] = np.nan
    table = table_pb2.Table(columns=[table_pb2.Column(name=name, numbers=values) for name, values in data.items()])
    request = service_pb2.FitRequest(spec=model_pb2.ModelSpec(formula=formula), table=table)
    (expected,) = client._connection.call("Fit", request, service_pb2.FitResponse).summaries
    for frames in (data, iter([take(data, 0, 10), take(data, 10, None)])):
        fit = client.fit(formula, frames)
        assert estimates(fit) == pytest.approx([c.estimate for c in expected.coefficients], rel=1e-11)


def test_a_failing_iterator_stores_nothing(client, model_id):
    def frames():
        yield line(100_000)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        client.fit("y ~ x", frames(), model_id)
    with pytest.raises(gramian.NotFound):
        client.model(model_id)


def test_the_life_of_a_model(remote):
    data = line(30) | {"day": np.arange(30) // 10}
    first, rest = take(data, 0, 20), take(data, 20, 30)
    whole = pytest.approx(least_squares(data["y"], data["x"]))
    remote.fit("y ~ x", first, "a", partition_by="day")
    with pytest.raises(gramian.AlreadyExists):
        remote.fit("y ~ x", first, "a")
    with pytest.raises(gramian.FailedPrecondition):
        remote.fit("y ~ log(x)", first, "a", if_exists="add", partition_by="day")

    remote.import_model("b", remote.fit("y ~ x", rest, "c", partition_by="day").export())
    assert remote.merge("sum", ["a", "b"]).model.rows == 30
    assert estimates(remote.summary("sum")) == whole
    assert estimates(remote.fit(None, rest, "a", if_exists="add", batch_id="rest")) == whole
    assert remote.fit(None, rest, "a", if_exists="add", batch_id="rest").duplicate

    assert [part.label for part in remote.parts("a")] == ["0", "1", "2"]
    with pytest.raises(gramian.InvalidInput, match="at least one"):
        remote.delete_parts("a", labels=[], groups=[()])
    assert remote.delete_parts("a", labels=[2]).removed_rows == 10
    assert remote.update_model("a", options={"ridge": 2}).spec.options.ridge == 2
    remote.delete_model("b")
    assert [model.model_id for model in remote.models()] == ["a", "c", "sum"]
    with pytest.raises(gramian.NotFound):
        remote.delete_model("b")


def test_a_summary_that_the_write_could_not_give_is_fetched_or_raises(client):
    wide = {f"x{j}": column for j, column in enumerate(np.random.default_rng(0).normal(size=(650, 700)))}
    assert client.fit("x0 ~ .", wide, covariance_matrix=True).covariance_matrix.shape == (650, 650)
    with pytest.raises(gramian.InvalidInput, match="nonesuch"):
        client.fit("y ~ x", line(10), contrasts={"typo": {"nonesuch": 1}})


def test_a_copy_rolls_a_model_back(remote):
    before = remote.fit("y ~ x", line(10), "live")
    remote.copy("snapshot", "live")
    remote.partial_fit("live", line(10, 1))
    assert remote.copy("live", "snapshot", if_exists="replace").removed_rows == 20
    assert remote.summary("live").params == before.params


def test_adding_to_one_group_returns_them_all(client, model_id):
    client.fit("y ~ x", line(10) | {"g": [1, 2] * 5}, model_id, group_by="g")
    assert [group.rows for group in client.fit(None, line(3) | {"g": [2] * 3}, model_id, if_exists="add")] == [5, 8]


def test_options_apply_when_adding_to_a_model(client, model_id):
    client.fit("y ~ x", line(10), model_id)
    assert client.fit("y ~ x", line(10, 1), model_id, if_exists="add", ridge=5).ridge == 5


def test_an_unnamed_model_lives_as_long_as_its_results():
    with gramian.local() as client:
        derived = client.fit("y ~ x", line(10)).summary(anova=True)
        gc.collect()
        assert len(client.models()) == 1
        assert len(derived.predict(line(3))) == 3
        copy = pickle.loads(pickle.dumps(derived))
        assert copy.params == derived.params
        del derived
        gc.collect()
        assert client.models() == []
    assert copy.predict({"x": 0}).values == pytest.approx([copy.params["(Intercept)"]])


def test_a_private_server_keeps_and_erases_a_store_that_it_is_given(tmp_path):
    store = tmp_path / "kept.db"
    with gramian.local("--store", str(store)) as client:
        client.fit("y ~ x", line(10), "lasting")
        client.fit("y ~ x", line(10), "short-lived")
        client.delete_model("short-lived")
    assert b"short-lived" not in store.read_bytes()
    with gramian.local("--store", str(store)) as client:
        assert [model.model_id for model in client.models()] == ["lasting"]


def test_a_pickle_leaves_a_shared_servers_model_there(remote):
    fit = remote.fit("y ~ x", line(10), "m")
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.params == fit.params
    with pytest.raises(gramian.Error, match="pickled"):
        copy.predict(line(3))


def test_an_unnamed_fit_on_a_shared_server_cannot_predict(remote):
    with pytest.raises(gramian.Error, match="model_id"):
        remote.fit("y ~ x", line(10)).predict(line(3))


def test_errors_pickle(client):
    with pytest.raises(gramian.InvalidInput) as caught:
        client.fit("y ~ x", {"x": [1, np.inf], "y": [1, 2]})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.row, copy.reason) == (gramian.InvalidInput, str(caught.value), 1, "BAD_VALUE")
