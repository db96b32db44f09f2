"""Arguments mean what they seem to, or are refused with a sentence."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from gramian.v1 import model_pb2, summary_pb2
from support import estimates, least_squares, line

import gramian


@pytest.fixture
def daily():
    return pd.DataFrame(line(120) | {"date": pd.date_range("2024-01-01", periods=120), "n": np.arange(120)})


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"ridge": True}, "ridge must be a number, not True: ridge_gcv"),
        ({"lasso": "0.1"}, "lasso must be a number"),
        ({"cross_validate": 10}, "must be True or False, not 10: the folds"),
        ({"frequency_weights": "n"}, 'write weights="COLUMN"'),
        ({"anova": "no"}, "True or False"),
        ({"covariance": 3}, "covariance must be one of"),
        ({"cov_type": "HC3"}, "did you mean 'covariance'"),
        ({"groupby": "n"}, "did you mean 'group_by'"),
        ({"weights": ""}, "weights is empty"),
        ({"weights": 2}, "name of a column, or an array"),
        ({"weights": [1, 2]}, "has 2 rows"),
        ({"group_by": ""}, "group_by is empty"),
        ({"group_by": pd.Series(["x", "n"])}, "name of a column"),
        ({"partition_by": ["n"]}, "name of a column"),
        ({"contrasts": {"x": 1}}, "write contrasts as"),
        ({"contrasts": [[0, 1]]}, "write contrasts as"),
        ({"batch_id": ""}, "batch_id is empty"),
        ({"model_id": ""}, "model_id is empty"),
        ({"model_id": 7}, "model_id must be text"),
        ({"time": "date"}, "both time= and step="),
        ({"epoch_seconds": True}, "both time= and step="),
        ({"window": "7d"}, "needs a model fitted with time and step"),
        ({"time": "n", "step": "1d"}, 'column "n" holds plain numbers'),
        ({"time": "date", "step": "daily"}, "is not a length such as"),
        ({"time": "date", "step": "1M"}, "is not a length such as"),
        ({"time": "date", "step": pd.offsets.BusinessDay()}, "is not a length such as"),
        ({"time": "date", "step": True}, "must be a number, a timedelta or text"),
        ({"time": "date", "step": "1d", "window": "2mo"}, "needs a step in months"),
        ({"time": "date", "step": "1mo", "window": "60d"}, "must be in months"),
        ({"time": "date", "step": "1mo", "window": 60 * 86_400}, "would be in months"),
        ({"time": "date", "step": "1d", "time_zone": "Paris"}, "zone"),
        ({"time": "date", "step": "1d", "half_life": 30}, 'write "30d"'),
        ({"time": "date", "step": "1d", "as_of": "01/02/2024"}, "is not a time such as"),
    ],
    ids=str,
)
def test_a_wrong_argument_gets_a_sentence(client, daily, settings, sentence):
    with pytest.raises((TypeError, gramian.InvalidInput), match=sentence):
        client.fit("y ~ x", daily, **settings)


def test_arguments_in_the_wrong_place(daily):
    with pytest.raises(TypeError, match="order of arguments"):
        gramian.fit(daily, "y ~ x")
    with pytest.raises(TypeError, match="read the file first"):
        gramian.fit("y ~ x", "data.csv")
    with pytest.raises(gramian.InvalidInput, match="did you mean 'date'"):
        gramian.fit("y ~ dates", daily)


@pytest.mark.parametrize(
    ("step", "window", "as_of"),
    [
        ("1d", "14d", "2024-02-29"),
        ("24h", "1w 7D", "2024-02-29T23:00Z"),
        (pd.offsets.Day(), pd.DateOffset(weeks=2), pd.Period("2024-02")),
        (np.timedelta64(1, "D"), dt.timedelta(days=14), np.datetime64("2024-02-29")),
    ],
    ids=str,
)
def test_lengths_of_time(daily, step, window, as_of):
    fit = gramian.fit("y ~ x", daily, time="date", step=step).summary(window=window, as_of=as_of)
    inside = daily[daily.date.between("2024-02-16", "2024-02-29")]
    assert estimates(fit) == pytest.approx(least_squares(inside.y, inside.x))


@pytest.mark.parametrize(
    ("step", "window"),
    [
        ("1mo", "2mo"),
        (pd.offsets.MonthEnd(), pd.DateOffset(months=2)),
        (np.timedelta64(1, "M"), pd.offsets.MonthBegin(2)),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "convert", [lambda t: t, lambda t: t.dt.to_period("M"), lambda t: t.dt.tz_localize("Asia/Tokyo")]
)
def test_calendar_months(daily, step, window, convert):
    fit = gramian.fit("y ~ x", daily.assign(date=convert(daily.date)), time="date", step=step, window=window)
    inside = daily[daily.date.dt.month.isin([2, 3])]
    assert estimates(fit.summary(as_of="2024-03")) == pytest.approx(least_squares(inside.y, inside.x))


@pytest.mark.parametrize("convert", [lambda t: t, lambda t: t.dt.date, lambda t: t.dt.tz_localize("America/New_York")])
def test_times_without_a_zone_are_in_the_models(daily, convert):
    data = daily.assign(date=convert(daily.date))
    fit = gramian.fit("y ~ x", data, time="date", step="1d", time_zone="America/New_York")
    week = fit.summary(window="7d", as_of=dt.date(2024, 3, 12))
    inside = daily[daily.date.between("2024-03-06", "2024-03-12")]
    assert estimates(week) == pytest.approx(least_squares(inside.y, inside.x))
    assert "2024-03-06 <= date < 2024-03-13" in str(week)


def test_a_date_that_is_a_level_keeps_its_day_in_any_zone():
    days = [dt.date(2024, 2, 28), dt.date(2024, 2, 29)]
    data = {"y": [1, 2], "day": days, "date": days}
    fit = gramian.fit("y ~ 0 + factor(day)", data, time="date", step="1d", time_zone="America/New_York")
    assert list(fit.params.keys()) == ["day[2024-02-28]", "day[2024-02-29]"]


def test_weights_as_an_array(daily):
    named = gramian.fit("y ~ x", daily.assign(w=1 / daily.x), weights="w")
    for weights in (1 / daily.x, (1 / daily.x)[::-1], 1 / daily.x.to_numpy(), list(1 / daily.x)):
        fit = gramian.fit("y ~ .", daily[["y", "x"]], weights=weights)
        assert fit.bse == pytest.approx(named.bse)
    assert fit.diagnose(daily, weights=weights).leverages.sum() == pytest.approx(2)
    with pytest.raises(TypeError, match="needs weights="):
        fit.diagnose(daily)
    with pytest.raises(TypeError, match="one frame"):
        gramian.fit("y ~ x", [daily, daily], weights=weights)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", dt.timezone(dt.timedelta(hours=9))])
def test_calendar_functions_and_days_follow_the_columns_zone(zone):
    times = pd.Series(pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30"] * 2))
    data = pd.DataFrame({"t": times.dt.tz_localize(zone), "y": [1, 5, 3, 7]})
    fit = gramian.fit("y ~ 0 + factor(month(t))", data)
    assert estimates(fit) == pytest.approx([2, 6])
    assert list(fit.predict({"t": times})) == pytest.approx([2, 6, 2, 6])
    daily = gramian.fit("y ~ 1", data, time="t", step="1d", window="1d")
    assert estimates(daily) == pytest.approx([6])
    assert estimates(daily.summary(as_of="2024-01-31 23:45")) == pytest.approx([2])
    assert "2024-02-01 <= t < 2024-02-02" in str(daily)


def test_a_zone_needs_no_steps_and_columns_in_two_zones_need_one():
    times = pd.Series(pd.to_datetime(["2024-01-31 20:00", "2024-01-15 00:00"] * 2, utc=True))
    data = {"a": times.dt.tz_convert("Asia/Tokyo"), "b": times.dt.tz_convert("Europe/Paris"), "y": [5, 1, 7, 3]}
    with pytest.raises(gramian.InvalidInput, match="Asia/Tokyo and Europe/Paris: pass time_zone="):
        gramian.fit("y ~ 0 + factor(month(a)) + offset(b - a)", data)
    fit = gramian.fit("y ~ 0 + factor(month(a)) + offset(b - a)", data, time_zone="+09:00")
    assert estimates(fit) == pytest.approx([2, 6])


def test_summer_time_goes_on_after_2037():
    noons = [dt.datetime(2050, month, 1, 12) for month in (1, 7)]
    fit = gramian.fit("I(t - 0) ~ 0 + g", {"t": noons, "g": ["a", "b"]}, time_zone="Europe/Paris")
    in_utc = [dt.datetime(2050, 1, 1, 11, tzinfo=dt.UTC), dt.datetime(2050, 7, 1, 10, tzinfo=dt.UTC)]
    assert estimates(fit) == [time.timestamp() for time in in_utc]
    hourly = gramian.fit("y ~ 1", {"t": in_utc, "y": [1, 3]}, time="t", step="1h", time_zone="Europe/Paris")
    assert hourly.summary(as_of="2050-07-01 11:30").rows == 1


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "Europe/London"])
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ offset(0 * t)"])
def test_a_group_is_found_by_its_datetime(zone, formula):
    times = pd.to_datetime(["2024-02-29 00:00:00.0", "2024-02-29 12:00:01.5", "2024-07-01 12:00:00.0"]).tz_localize(
        zone
    )
    fit = gramian.fit(formula, {"t": times, "y": [1, 2, 3]}, group_by="t")
    assert [estimates(fit[time]) for time in times] == [[1], [2], [3]]
    assert [estimates(fit.summary()[time]) for time in times] == [[1], [2], [3]]
    assert [estimates(fit[time].summary()) for time in times.tz_localize(None)] == [[1], [2], [3]]


def test_a_group_that_is_held_in_seconds_is_found_by_its_date():
    spec = model_pb2.ModelSpec(group_by=["day"], datetime_columns=["day"])
    fit = gramian.Fit([summary_pb2.Summary(group=["1709164800"], rows=3)], spec, {}, None, 0)
    assert [fit[key].rows for key in (dt.date(2024, 2, 29), 1709164800)] == [3, 3]


@pytest.mark.parametrize("ordered", [True, False])
def test_an_ordered_category_compares_by_its_order(ordered):
    sizes = pd.Categorical(["small", "medium", "large"], ["small", "medium", "large"], ordered)
    fit = gramian.fit('y ~ I(size >= "medium")', {"size": sizes, "y": [1, 5, 9]})
    assert estimates(fit) == pytest.approx([1, 6] if ordered else [9, -6])
