import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY

import gramian

JOBS = pd.read_csv(REPOSITORY / "examples/jobs.csv")
EVENT = "log(jobs) ~ i(year, subsidy, ref=2018) | county + year"


def _rows(n=400):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"x": rng.uniform(0, 5, n), "z": rng.normal(size=n), "g": rng.choice(list("abcdefgh"), n)})
    rows["y"] = np.sin(rows.x) + rows.z + (rows.g > "d") + rng.normal(size=n)
    rows["won"] = rows.y > 0.5
    rows["w"] = rng.integers(1, 5, n)
    rows["when"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(n), "D")
    return rows


ROWS = _rows()


def words(figure):
    return [text.text for text in ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}text")]


def says(figure, phrase):
    return phrase in " ".join(words(figure))


def shapes(figure):
    """The figure's marks, as numbers."""
    paths = ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}path")
    return [float(x) for path in paths for x in re.findall(r"-?[\d.]+(?:e-?\d+)?", path.get("d"))]


@pytest.mark.parametrize(
    ("formula", "settings", "with_data", "kind", "word"),
    [
        ("y ~ x + g", {}, False, "coefficients", "g[b]"),
        ("y ~ ns(x, df=4) + z", {"covariance": "hc3"}, False, "partial-effects", "ns(x)"),
        ("y ~ ns(when, df=4) + z", {}, False, "partial-effects", "Jul 2021"),
        ("y ~ x + z + g", {"lasso_cv": True, "one_standard_error": True}, False, "lasso-path", "z"),
        ("won ~ x + z", {"lasso_cv": True, "folds": 2, "loss": "logistic"}, False, "lasso-path", "mean deviance"),
        ("y ~ x + z", {"covariance": "hc3"}, True, "residuals", "Residuals against leverage"),
        ("y ~ x + z + (1 | g)", {}, True, "residuals", "Normal Q–Q"),  # noqa: RUF001
        ("y ~ z | x ~ w", {}, True, "residuals", "Residuals against fitted"),
        ("won ~ x + z", {"loss": "logistic", "lasso": 0.01}, True, "calibration", "Observed probability"),
        ("y ~ ns(when, df=4)", {}, True, "curve", "Jul 2021"),
        ("y ~ x", {"lasso": 0.01}, True, "curve", "x"),
    ],
)
def test_the_figure_that_suits(formula, settings, with_data, kind, word):
    figure = gramian.fit(formula, ROWS, **settings).plot(data=ROWS if with_data else None)
    assert figure.kind == kind
    assert word in words(figure)


def test_a_figure_is_shown_saved_and_pickled(tmp_path):
    figure = gramian.fit(EVENT, JOBS, cluster="state").plot()
    assert [word for word in words(figure) if word.startswith("20")] == [str(year) for year in range(2015, 2023)]
    figure.save(tmp_path / "a.svg")
    figure.save(str(tmp_path / "a.PNG"))
    assert (tmp_path / "a.svg").read_text("utf-8") == pickle.loads(pickle.dumps(figure))._repr_svg_()
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"\.png or \.svg"):
        figure.save(tmp_path / "a.pdf")


def test_errors_say_what_would_do():
    fit = gramian.fit("y ~ x + g", ROWS)
    with pytest.raises(gramian.InvalidInput, match=r'cross-validation; .* "coefficients", "partial-effects", "resid'):
        fit.plot("lasso-path")
    with pytest.raises(gramian.InvalidInput, match=r'no figure "qq"; .* "coefficients"'):
        fit.plot("qq")
    with pytest.raises(gramian.InvalidInput, match="more than 0 and 1"):
        gramian.fit("y ~ d", ROWS.assign(d=ROWS.won * 1)).plot("partial_effects")
    with pytest.raises(TypeError, match="needs the data"):
        fit.plot("residuals")
    with pytest.raises(TypeError, match="needs the data"):
        gramian.fit("y ~ x", ROWS, keep_rows=True, ridge=1).plot("residuals")
    with pytest.raises(TypeError, match="data="):
        fit.plot(ROWS)
    with pytest.raises(TypeError, match="weights="):
        gramian.fit("y ~ x", ROWS, weights=ROWS.w.to_numpy()).plot("calibration", ROWS)


@pytest.mark.parametrize("kind", ["residuals", "calibration"])
def test_rows_and_weights_come_in_any_form(kind):
    fit = gramian.fit("y ~ x + z", ROWS, weights="w", keep_rows=True)
    want = fit.plot(kind, ROWS)
    weights = ROWS.w.to_numpy()
    for figure in (
        fit.plot(kind),
        fit.plot(kind, (ROWS[start : start + 150] for start in range(0, len(ROWS), 150))),
        gramian.fit("y ~ x + z", ROWS, weights=weights).plot(kind, ROWS, weights=weights),
    ):
        assert sorted(shapes(figure)) == pytest.approx(sorted(shapes(want)), abs=0.02)


def test_frequencies_calibrate_as_their_rows_do():
    counted = ROWS.groupby(["g", "won"]).size().rename("n").reset_index()
    fit = gramian.fit("won ~ g", counted, loss="logistic", weights="n", frequency_weights=True)
    kept = gramian.fit("won ~ g", ROWS, loss="logistic", keep_rows=True)  # which holds equal rows once
    for figure in (fit.plot(data=counted), kept.plot("calibration")):
        assert shapes(figure) == pytest.approx(shapes(kept.plot(data=ROWS)), abs=0.02)


def test_one_group_has_only_its_rows():
    fit = gramian.fit("y ~ x", ROWS, group_by="g", keep_rows=True)
    alone = fit["b"].plot("residuals", ROWS[ROWS.g == "b"])
    assert says(alone, f"{(ROWS.g == 'b').sum()} rows.")
    for data in (ROWS, None):
        figure = fit["b"].plot("residuals", data)
        assert figure.svg.count("fill-opacity") == alone.svg.count("fill-opacity")  # a dot for each row in each panel
    assert says(fit.plot("partial-effects"), "first 7 of 8 groups")


def test_rows_are_named_by_position_and_text_stays_text():
    name = '</text><script>"&'
    rows = ROWS.rename(columns={"x": name})
    rows.loc[7, "y"] = 50
    fit = gramian.fit(f"y ~ `{name}` + z", rows)
    assert name in words(fit.plot())
    assert words(fit.plot(data=rows)).count("row 7") == 4


def test_a_fit_that_was_not_stored_has_the_figures_of_its_summary(remote):
    assert remote.fit(EVENT, JOBS).plot().kind == "event-study"
    assert remote.fit("y ~ s(x)", ROWS, partial_effects=True).plot().kind == "partial-effects"
    with pytest.raises(gramian.Error, match="model_id"):
        remote.fit("y ~ s(x)", ROWS).plot("partial-effects")


def test_a_figure_of_many_rows_is_small():
    rows = _rows(1000).sample(300_000, replace=True, random_state=2)
    figure = gramian.fit("y ~ x + z", rows, weights="w").plot(data=rows)
    assert says(figure, "300,000 rows")
    assert len(pickle.dumps(figure)) < 700_000


def test_coefficients_are_drawn_as_ratios():
    fit = gramian.fit("won ~ z + I(z^2)", ROWS, loss="logistic")
    assert says(fit.plot(exponentiate=True), "Odds ratios")
    with pytest.raises(TypeError, match="is for the figure 'coefficients'"):
        fit.plot("partial-effects", exponentiate=True)
    with pytest.raises(gramian.InvalidInput, match="needs a log or logit link"):
        gramian.fit("y ~ z", ROWS).plot(exponentiate=True)


def test_partial_effects_name_the_factors_that_they_leave_out():
    assert says(gramian.fit("y ~ ns(x, df=3) + g", ROWS).plot(), "The figure of coefficients has g.")


def test_a_curve_runs_on_into_the_future():
    fit = gramian.fit("y ~ when", ROWS[:100], time="when", step="1d", window="50d")
    assert not says(fit.plot("curve", ROWS[:100]), "forecast")
    held_out = fit.plot("curve", ROWS[:120])
    assert says(held_out, "70 rows")
    assert says(held_out, "it is a forecast")
    unobserved = fit.plot("curve", ROWS.assign(y=ROWS.y[:100]))
    assert says(unobserved, "50 rows")
    assert says(unobserved, "2022")
