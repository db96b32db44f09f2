"""Every kind of frame and column gives the same fit as plain numbers and strings."""

import datetime as dt
import decimal
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from support import estimates, least_squares, line, take

import gramian
from _gramian_command import BINARY

Y = [1.0, 3.0, 2.0, 7.0, 5.0, 4.0]
NUMBERS = [1, 2, None, 4, 6, 9]
LEVELS = ["b", "a", None, "b", "é", "a"]


def received(client, column):
    """The values that the server reads from a column: a group's mean is its one value."""
    fit = client.fit("x ~ 1", {"x": column, "row": range(len(column))}, group_by="row")
    return [fit[row].params.get("(Intercept)") if row in fit and fit[row].rows else None for row in range(len(column))]


def sliced_and_chunked(values, kind):
    padded = pa.array([values[0], *values], kind)
    return pa.chunked_array([padded[1:3], padded[0:0], padded[3:]])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"species": "category", "sex": object}),
        lambda frame: {name: frame[name].to_numpy() for name in frame},
        lambda frame: frame.to_dict("list"),
        lambda frame: [frame[:100], frame[100:100], frame[100:]],
        lambda frame: (frame[start : start + 50] for start in range(0, len(frame), 50)),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(pl.col("species", "sex").cast(pl.Categorical)).lazy(),
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).combine_chunks().to_batches()[0],
        lambda frame: pa.Table.from_pandas(frame).to_reader(max_chunksize=60),
    ],
)
def test_frames(client, penguins, convert):
    fit = client.fit("body_mass_g ~ bill_length_mm + species + sex", convert(penguins))
    p = penguins.dropna()
    dummies = p.species == "Chinstrap", p.species == "Gentoo", p.sex == "male"
    assert estimates(fit) == pytest.approx(least_squares(p.body_mass_g, p.bill_length_mm, *dummies), rel=1e-10)
    assert (fit.rows, fit.skipped_rows) == (333, 11)


@pytest.mark.parametrize(
    "column",
    [
        NUMBERS,
        np.array(NUMBERS, float),
        np.array(NUMBERS, ">f4"),
        np.array(NUMBERS, object),
        np.array(NUMBERS, float).repeat(3)[::3],
        np.ma.masked_equal([1, 2, -1, 4, 6, 9], -1),
        pd.Series([1, 2, pd.NA, 4, 6, 9], dtype=object),
        *(pd.Series(NUMBERS, dtype=kind) for kind in ("Int8", "UInt64", "Float32", "int64[pyarrow]", "category")),
        *(pl.Series(NUMBERS, dtype=kind) for kind in (pl.UInt8, pl.Int64, pl.Float32, pl.Decimal(9, 2))),
        *(sliced_and_chunked(NUMBERS, kind) for kind in (pa.int16(), pa.uint64(), pa.float64(), pa.duration("s"))),
        pa.array([1, 2, float("nan"), 4, 6, 9]),
        pd.Series(NUMBERS, dtype="Sparse[float]"),
        [None if n is None else decimal.Decimal(n) for n in NUMBERS],
        pd.Series(pd.to_timedelta(NUMBERS, unit="s")),
        np.array([10, 20, "NaT", 40, 60, 90], "m8[100ms]"),
        np.array([10**12, 2 * 10**12, "NaT", 4 * 10**12, 6 * 10**12, 9 * 10**12], "m8[ps]"),
        [None if n is None else dt.time(second=n) for n in NUMBERS],
    ],
    ids=lambda column: f"{type(column).__name__}-{getattr(column, 'dtype', getattr(column, 'type', ''))}",
)
def test_numbers_and_nulls(client, column):
    assert received(client, column) == NUMBERS


@pytest.mark.parametrize("make", [list, pl.Series, pa.array, lambda values: pd.Series(values, dtype="boolean")])
def test_booleans(client, make):
    assert received(client, make([True, None, False])) == [1, None, 0]
    assert received(client, np.array([True, False])) == [1, 0]


def test_decimals_round_correctly(client):
    texts = ["0.3", "1.1", "123456.789012"]
    assert received(client, [decimal.Decimal(text) for text in texts]) == [float(text) for text in texts]


DAY = 19_737 * 86_400  # 2024-01-15


@pytest.mark.parametrize(
    ("column", "seconds"),
    [
        *((np.array(["2024-01-15", "NaT"], f"M8[{unit}]"), DAY) for unit in ("D", "h", "m", "s", "ms", "us", "ns")),
        (np.array(["2024-01", "NaT"], "M8[M]"), DAY - 14 * 86_400),
        (np.array(["1969-12-31T23:59:59.25", "NaT"], "M8[ns]"), -0.75),
        (np.array(["2024-01-15T00:00:00.123456789", "NaT"], "M8[ns]"), 1705276800.123456789),
        (np.array([DAY // 10, "NaT"], "M8[10s]"), DAY),
        (pd.Series(pd.PeriodIndex(["2024-01", None], freq="M")), DAY - 14 * 86_400),
        ([pd.Period("2024-01-15"), None], DAY),
        ([dt.date(2024, 1, 15), None], DAY),
        ([dt.datetime(2024, 1, 15, tzinfo=dt.timezone(dt.timedelta(hours=2))), None], DAY - 7200),
        (pd.Series(pd.to_datetime(["2024-01-15", None])).dt.tz_localize("America/New_York"), DAY + 5 * 3600),
        (pd.Series([pd.Timestamp("2024-01-15"), pd.NaT], dtype=object), DAY),
        (pl.Series([dt.date(2024, 1, 15), None]), DAY),
        (pl.Series([DAY * 1000, None]).cast(pl.Datetime("ms", "Asia/Tokyo")), DAY),
        (pa.array([0, DAY * 1000, None], pa.date64())[1:], DAY),
    ],
)
def test_datetimes(client, column, seconds):
    assert received(client, column) == [seconds, None]


def test_a_datetime_clock_is_noted_in_the_spec(client, model_id):
    days = pd.date_range("2024-01-01", periods=40, freq="12h", tz="Europe/Paris")
    data = pd.DataFrame(line(40) | {"t": days})
    fit = client.fit("y ~ x", data, model_id, time="t", step=dt.timedelta(days=1))
    spec = client.model(model_id).spec
    assert (list(spec.datetime_columns), spec.time.epoch_seconds, spec.time.step) == (["t"], True, 86_400)
    week = fit.summary(window=pd.Timedelta(days=7), as_of=dt.date(2024, 1, 10))
    inside = data[(data.t >= "2024-01-04T00:00+01:00") & (data.t < "2024-01-11T00:00+01:00")]
    assert estimates(week) == pytest.approx(least_squares(inside.y, inside.x))
    assert "2024-01-04 <= t < 2024-01-11" in str(week)


@pytest.mark.parametrize(
    "column",
    [
        LEVELS,
        np.array([level or "" for level in LEVELS]),
        np.array([(level or "").encode() for level in LEVELS]),
        np.array([level or "" for level in LEVELS], np.dtypes.StringDType()),
        pd.Series(["b", "a", np.nan, "b", "é", "a"], dtype=object),
        pd.Series(LEVELS, dtype="string"),
        pd.Categorical(LEVELS),
        pl.Series(LEVELS),
        pl.Series(LEVELS, dtype=pl.Categorical),
        sliced_and_chunked(LEVELS, pa.large_string()),
        pa.chunked_array([pa.array(LEVELS[:3]).dictionary_encode(), pa.array(LEVELS[3:]).dictionary_encode()]),
        pa.array(LEVELS).dictionary_encode(null_encoding="encode"),
    ],
)
def test_the_reference_level_is_the_first_by_bytes(client, column):
    data = {"y": Y, "g": column}
    assert client.fit("y ~ g", data).params == pytest.approx({"(Intercept)": 3.5, "g[b]": 0.5, "g[é]": 1.5})
    assert estimates(client.fit('y ~ C(g, ref="b")', data)) == pytest.approx([4, -0.5, 1])


@pytest.mark.parametrize(
    "make",
    [
        lambda text: np.repeat(text, 2)[::2],
        lambda text: pd.Series([each or np.nan for each in text.tolist()], dtype=object),
        lambda text: pd.Categorical.from_codes([int(each or -1) for each in text], [str(i) for i in range(128)]),
        lambda text: pl.Series([each or None for each in text.tolist()], dtype=pl.Categorical),
        lambda text: pa.chunked_array([pa.array(half).dictionary_encode() for half in np.split(text, [1000])]),
    ],
)
@pytest.mark.parametrize("last", ["", "5"])
@pytest.mark.filterwarnings("ignore::gramian.UnansweredRowsWarning")
def test_long_columns_of_few_levels(client, make, last):
    text = np.tile(["127", "0", "30", last], 1000)
    y = np.array([float(each or "nan") for each in text])
    fit = client.fit("y ~ 0 + g", {"y": np.nan_to_num(y), "g": make(text)})
    assert fit.params == pytest.approx({f"g[{each}]": float(each) for each in text[:4] if each})
    np.testing.assert_allclose(fit.predict({"g": make(text)}), y)


@pytest.mark.parametrize("levels", [[10, 2, 7], [7.0, 0.5, 1e-7], [1e19, 2.0**62, 1e22]])
def test_a_categorical_of_numbers_knows_its_levels_as_numbers(client, levels):
    fit = client.fit("y ~ g", pd.DataFrame({"y": Y, "g": pd.Categorical(levels * 2)}))
    assert len(fit.params) == 3
    assert fit.predict({"g": levels}).values == pytest.approx([4, 4, 3])


@pytest.mark.parametrize(
    ("ids", "kind"),
    [([2**53 + 1, 2**53], "Int64"), ([-(2**63), 2**63 - 1], "Int64"), ([2**64 - 1, 2**64 - 2], "UInt64")],
)
def test_large_integers_stay_exact_as_keys(client, ids, kind):
    values = [*ids, None, *ids, None]
    for column in (pd.array(values, kind), values, [v and decimal.Decimal(v) for v in values]):
        fit = client.fit("y ~ 1", {"y": Y, "id": column}, group_by="id")
        assert [fit[str(key)].params["(Intercept)"] for key in ids] == [4, 4]
        assert [fit[key].rows for key in ids] == [2, 2]
    assert received(client, np.array(ids, kind.lower())) == pytest.approx([float(key) for key in ids], rel=1e-15)


@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, np.float32, lambda m: m[::-2, ::-1]])
def test_columns_that_share_a_matrix(client, view):
    matrix = view(np.random.default_rng(3).normal(size=(60_000, 7)))
    a, b, c, _, d, _, e = matrix.T
    fit = client.fit("a ~ .", {"a": a, "b": b, "c": c, "d": d, "e": e})
    assert estimates(fit) == pytest.approx(least_squares(np.float64(a), b, c, d, e), rel=1e-8)


def test_the_levels_of_an_index_are_columns_that_a_dot_leaves_out(client, penguins):
    indexed = penguins.set_index(["island", "year"])[["body_mass_g", "bill_length_mm"]]
    fit = client.fit("body_mass_g ~ . + year", indexed, group_by="island", weights=indexed.bill_length_mm)
    expected = client.fit("body_mass_g ~ bill_length_mm + year", penguins, group_by="island", weights="bill_length_mm")
    pd.testing.assert_frame_equal(fit.to_pandas(), expected.to_pandas())
    assert list(client.fit("body_mass_g ~ .", indexed).params) == ["(Intercept)", "bill_length_mm"]


@pytest.mark.parametrize("kind", ["category", "interval"])
def test_bins_are_categories(client, kind):
    fit = client.fit("y ~ 0 + g", pd.DataFrame({"y": Y, "g": pd.cut(np.arange(1, 7), [0, 3, 6])}).astype({"g": kind}))
    assert fit.params == pytest.approx({"g[(0, 3]]": 2, "g[(3, 6]]": 16 / 3})


def test_many_levels_over_many_messages(client):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"y": rng.normal(size=150_000), "g": rng.integers(300, size=150_000).astype(str)})
    means = frame.groupby("g").y.mean()
    for data in (frame, frame.astype({"g": "category"})):
        assert estimates(client.fit("y ~ 0 + g", data)) == pytest.approx(means[sorted(means.index)].to_list())


def test_only_the_needed_columns_are_read_and_sent(proxy):
    data = line(1000) | {"unreadable": [object()] * 1000, "large": ["x" * 1000] * 1000}
    with gramian.connect(proxy.address) as client:
        client.fit("y ~ x", data, "m").predict(data)
    assert proxy.bytes_sent < 30_000


def test_column_names_need_not_be_text(client):
    data = line(20)
    fit = client.fit("`1` ~ .", pd.DataFrame({0: data["x"], 1: data["y"]}))
    assert estimates(fit) == pytest.approx(least_squares(data["y"], data["x"]))


@pytest.mark.parametrize(
    ("column", "complaint"),
    [
        ([1, "a", 2, 3, 4, 5], "one type .* has int and str"),
        ([[1]] * 6, "lists"),
        (np.ones(6, complex), "one type"),
        (np.ones((6, 2)), "one-dimensional"),
        (3, "one-dimensional"),
        ("abcdef", "one-dimensional"),
        ([1, 2], "rows"),
        (np.arange(6).astype("m8[M]"), "no fixed length"),
        ([dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)] * 3, "has date and datetime"),
        (["\ud800"] * 6, "one type"),
        ([b"\xff"] * 6, "cannot be read"),
    ],
)
def test_a_bad_column_is_named(client, column, complaint):
    with pytest.raises(gramian.InvalidInput, match=complaint) as caught:
        client.fit("y ~ x", {"y": Y, "x": column})
    assert caught.value.column == "x"


def test_bad_frames(client):
    with pytest.raises(gramian.InvalidInput, match="'z' is not in the data, whose columns are 'x', 'y'"):
        client.fit("y ~ z", line(5))
    with pytest.raises(gramian.InvalidInput, match="unique"):
        client.fit("y ~ x", pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]))
    with pytest.raises(gramian.InvalidInput, match=r"^batch 1: column 'x'"):
        client.fit("y ~ x", [line(200_000), {"y": [1], "x": [1j]}])
    with pytest.raises(TypeError, match="not ndarray"):
        client.fit("y ~ x", np.ones((3, 2)))


def test_errors_name_the_row_of_the_callers_frame(client, model_id):
    data = line(200_000)
    data["x"][170_001] = 0
    with pytest.raises(gramian.InvalidInput, match=r"^row 170001: ") as caught:
        client.fit("y ~ log(x)", data, model_id)
    assert (caught.value.batch, caught.value.row, caught.value.column) == (None, 170_001, "x")
    for call in (client.fit, lambda formula, frames: client.partial_fit(model_id, frames, formula)):
        with pytest.raises(gramian.InvalidInput, match=r"^batch 1, row 100001: ") as caught:
            call("y ~ log(x)", [take(data, 0, 70_000), take(data, 70_000, 200_000)])
        assert (caught.value.batch, caught.value.row) == (1, 100_001)
    assert client.model(model_id).rows == 70_000


def test_series_in_a_dict_pair_by_index(client):
    frame = pd.DataFrame(line(20))
    assert client.fit("y ~ x", {"y": frame.y, "x": frame.x.sort_values()}).params == client.fit("y ~ x", frame).params
    for ambiguous in (
        {"y": frame.y[1:], "x": frame.x[:-1], "z": frame.x[1:]},
        {"y": frame.y, "x": frame.x.sort_values(), "z": np.arange(20)},
    ):
        with pytest.raises(gramian.InvalidInput, match="'x' has another index than column 'y'"):
            client.fit("y ~ x + z", ambiguous)


def test_booleans_are_coded_as_in_r(client):
    data = {"y": Y, "flag": np.array([True, False] * 3)}
    assert client.fit("y ~ 0 + flag", data).params == pytest.approx({"flag[false]": 14 / 3, "flag[true]": 8 / 3})
    assert client.fit("y ~ flag", data).params == pytest.approx({"(Intercept)": 14 / 3, "flag": -2})
    assert client.fit("y ~ 1", data, group_by="flag")[True].params == pytest.approx({"(Intercept)": 8 / 3})


@pytest.mark.parametrize("missing", [[None] * 2, [np.nan] * 2, pd.array([None] * 2, "string"), [pd.NaT] * 2])
@pytest.mark.parametrize("later", [LEVELS, NUMBERS, [True, False, None] * 2])
def test_missing_values_decide_no_type(client, model_id, missing, later):
    frames = [{"y": [1, 2], "x": missing}, {"y": Y, "x": later}, {"y": [1, 2], "x": missing}]
    expected = pytest.approx(client.fit("y ~ x", frames[1]).params)
    assert client.fit("y ~ x", frames).params == expected
    client.partial_fit(model_id, frames, "y ~ x")
    assert client.summary(model_id).params == expected


def test_datetimes_and_plain_numbers_do_not_mix(client):
    dates, numbers = {"y": Y, "x": pd.date_range("2024-01-01", periods=6)}, {"y": Y, "x": range(6)}
    for fitted, other in ((dates, numbers), (numbers, dates)):
        with pytest.raises(gramian.InvalidInput, match="datetime"):
            client.fit("y ~ x", fitted).predict(other)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([dt.date(2024, 2, 29), dt.date(1960, 1, 1)]),
        pa.array([1_709_208_001_500, 1_709_208_010_000], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([decimal.Decimal("12.30"), decimal.Decimal("100.00")]),
        pa.array([0.1, 1e-7], pa.float32()),
        pa.array([True, False]),
        pa.array([1500, 2000], pa.duration("ms")),
        pa.array(["NA", "null"]),
    ],
    ids=lambda column: str(column.type),
)
def test_one_parquet_file_has_the_same_levels_from_the_command_line(server, remote, tmp_path, column):
    table = pa.table({"y": [1, 2], "x": column, "g": column})
    parquet.write_table(table, tmp_path / "rows.parquet")
    remote.fit("y ~ 0 + factor(x)", table, "m", group_by="g")
    subprocess.run([BINARY, "update", "m", tmp_path / "rows.parquet", "--server", server.address], check=True)
    remote.partial_fit("m", pa.table({"y": [1, 2], "x": column.dictionary_encode(), "g": column}))
    fit = remote.summary("m")
    assert [(group.rows, len(group.params)) for group in fit] == [(3, 1), (3, 1)]
    assert estimates(fit[column.to_pandas().array[0]]) == [1]


ORDER = ["unused", "é", "b", "a"]


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(LEVELS, ORDER),
        pd.Categorical(LEVELS, [*map(str, range(20_000)), *ORDER]),
        pd.Series(pd.Categorical(LEVELS, ORDER, ordered=True)),
        pl.Series(LEVELS, dtype=pl.Enum(ORDER)),
        pa.array(pd.Categorical(LEVELS, ORDER, ordered=True)),
    ],
)
def test_a_categoricals_order_is_that_of_a_new_model(client, model_id, column):
    fit = client.fit("y ~ g", {"y": Y, "g": column}, model_id)
    assert list(fit.params) == ["(Intercept)", "g[b]", "g[a]"]
    assert estimates(fit) == pytest.approx([5, -1, -1.5])
    assert list(client.fit('y ~ C(g, ref="a")', {"y": Y, "g": column}).params)[1:] == ["g[é]", "g[b]"]
    client.partial_fit(model_id, {"y": [1, 2], "g": pd.Categorical(["a", "Z"])}, "y ~ g")
    assert list(client.summary(model_id).params)[1:] == ["g[b]", "g[a]", "g[Z]"]


def test_float32_columns_are_aliased_at_their_own_rounding():
    rng = np.random.default_rng(1)
    exact = pd.DataFrame(rng.dirichlet(np.ones(3), 500), columns=list("abc"))
    exact = exact.assign(year=rng.integers(2000, 2020, 500).astype(float), y=exact.a + rng.normal(size=500))
    rounded = exact.astype(np.float32)
    formula = "y ~ a + b + c + year + I(year^2) + I(year^3)"
    fit, reference = gramian.fit(formula, rounded), gramian.fit(formula, exact)
    assert [name for name, estimate in fit.params.items() if np.isnan(estimate)] == ["c"]
    assert list(fit.predict(rounded)) == pytest.approx(list(reference.predict(exact)), abs=1e-5)


def test_rows_of_numbers_as_text_make_no_levels(client):
    rows = [{"x": x, "y": y} for x, y in [("1.0", 1), ("2", 3), ("3", 2), ("4", 5)]]
    with pytest.raises(gramian.InvalidInput, match="numbers or datetimes as text"):
        client.fit("y ~ x", rows)
    assert client.fit("y ~ I(x)", rows).params.iloc[1] == pytest.approx(1.1)
    assert client.fit("y ~ x", pd.DataFrame(rows)).rank == 4


@pytest.mark.parametrize(
    "x",
    [
        [10, "n/a", None, True, 2.5],
        pd.Series(["10", "n/a", None, "1", "2.5"]),
        ["10", "n/a", np.float32("nan"), "1", "2.5"],
    ],
)
def test_stray_text_costs_a_prediction_only_its_row(client, x):
    fit = client.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]})
    with pytest.warns(gramian.UnansweredRowsWarning, match='2 of 5 rows .* row 1: .*"n/a"'):
        prediction = fit.predict({"x": x})
    np.testing.assert_allclose(prediction.values, [11, np.nan, np.nan, 1.1, 2.75])


@pytest.mark.parametrize("rows", [50, 12_000])
def test_a_dot_keeps_the_order_of_the_columns_in_every_batch(client, rows):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "y"])
    frame.insert(1, "k", rng.choice(["p", "q"], rows))
    frame.insert(3, "n", rng.integers(9, size=rows))
    for _ in range(2):
        client.partial_fit(f"dot-{rows}", frame, "y ~ .")
    assert list(client.summary(f"dot-{rows}").params) == ["(Intercept)", "a", "k[q]", "b", "n"]
