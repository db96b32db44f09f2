import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import gramian


@pytest.fixture
def panel():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"t": np.arange(8).repeat(10), "rows": rng.normal(size=80), "y": rng.normal(size=80)})
    # The level b comes late, and sorts before c.
    return frame.assign(f=np.where(frame.t < 4, ["a", "c"] * 40, ["a", "b", "c", "b"] * 20), time="g")


def test_chosen_fields_follow_levels_that_come_late(client, model_id, panel):
    client.fit("y ~ rows + f", panel, model_id, group_by="time", time="t", step=1, window=3)
    history = client.history(model_id, fields=["aic", "estimate", "p_value", "rows", "span_start"])
    terms = ["(Intercept)", "rows", "f[c]", "f[b]"]
    estimates = ["(Intercept)", "estimate(rows)", "f[c]", "f[b]"]
    p_values = [f"p_value({term})" for term in terms]
    assert list(history) == ["group_time", "time", "aic", *estimates, *p_values, "rows", "span_start"]
    assert history.rows.dtype == np.int64
    for step, row in history.iterrows():
        want = smf.ols("y ~ rows + f", panel[panel.t.between(step - 2, step)]).fit()
        names = ["Intercept", "rows", "f[T.c]", "f[T.b]"]
        assert list(row[estimates]) == pytest.approx(list(want.params.reindex(names)), nan_ok=True)
        assert list(row[p_values]) == pytest.approx(list(want.pvalues.reindex(names)), nan_ok=True)
        assert (row.time, row.span_start, row.rows) == (step, max(step - 2, 0), want.nobs)


def test_a_history_without_steps_has_its_columns(client, model_id, panel):
    client.fit("y ~ f", panel, model_id, time="t", step=1)
    history = client.history(model_id, start=100)
    assert list(history) == [name for name in client.history(model_id) if "(" not in name and "[" not in name]
    assert history[history.notes.str.contains("ALIASED")].empty


def test_bad_fields_are_named(client, model_id, panel):
    fit = client.fit("y ~ f", panel, model_id, time="t", step=1)
    with pytest.raises(gramian.InvalidInput, match=r'"params", which is none of estimate, '):
        fit.history(fields="params")
    with pytest.raises(TypeError, match="fields must be names"):
        client.history(model_id, fields=[])
