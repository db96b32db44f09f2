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


@pytest.fixture
def disks(client, model_id):
    """Gives the slope of each disk in the model."""
    rng = np.random.default_rng(6)
    frame = pd.DataFrame({"disk": np.arange(30).repeat(4), "t": np.tile(np.arange(4.0), 30)})
    frame["used"] = frame.t * rng.normal(size=30)[frame.disk] + rng.normal(size=120)
    client.fit("used ~ t", frame, model_id, group_by="disk")
    return pd.Series({str(disk): np.polyfit(own.t, own.used, 1)[0] for disk, own in frame.groupby("disk")})


def test_a_table_of_the_first_groups_in_an_order(client, model_id, disks):
    fields = ["std_error(t)", "rows", "estimate(t)"]
    top = client.summary_table(model_id, fields=fields, order_by="estimate(t)", descending=True, limit=5)
    assert list(top) == ["disk", "std_error(t)", "rows", "t"]
    assert list(top.disk) == list(disks.nlargest(5).index)
    assert list(top.t) == pytest.approx(list(disks.nlargest(5)))
    whole = client.summary_table(model_id, order_by="estimate(t)", limit=10**12)
    assert list(whole.disk) == list(disks.sort_values().index)
    assert list(whole)[:3] == ["disk", "(Intercept)", "t"]
    assert list(client.summary_table(model_id, [7], fields="estimate").t) == pytest.approx([disks["7"]])


def test_a_limit_holds_over_pages(client, model_id):
    names = [f"{i:05}" + "-" * 200 for i in range(16_000)]  # more than a page holds
    client.fit("y ~ 1", {"g": names, "y": np.arange(len(names))}, model_id, group_by="g")
    table = client.summary_table(model_id, fields="estimate", order_by="estimate((Intercept))", limit=15_999)
    assert list(table.g) == names[:-1]


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        ({"limit": 0}, "limit must be at least 1"),
        ({"limit": 2.5}, "limit must be a whole number"),
        ({"order_by": "t"}, 'order_by has "t", which is none of estimate, '),
        ({"descending": True}, "descending.*order_by"),
    ],
)
def test_a_bad_order_is_named(client, model_id, disks, arguments, sentence):
    with pytest.raises((TypeError, gramian.InvalidInput), match=sentence):
        client.summary_table(model_id, **arguments)
