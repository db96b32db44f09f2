"""A model's SQL, run by SQLite."""

import contextlib
import sqlite3

import numpy as np
import pandas as pd
import pytest

import gramian


def scored(fit, rows, **options):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("new rows", database, index=True, index_label="position")
        frame = pd.read_sql(fit.to_sql("new rows", "sqlite", **options), database)
    return frame.sort_values("position").prediction.astype(float)


@pytest.mark.filterwarnings("ignore::gramian.UnansweredRowsWarning")
@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("body_mass_g ~ flipper_length_mm + sex", {"covariance": "HC1"}),
        ("body_mass_g ~ flipper_length_mm | species", {}),
        ("body_mass_g ~ s(flipper_length_mm) + (1 | species)", {}),
        ("body_mass_g ~ flipper_length_mm", {"group_by": "island", "loss": "gamma"}),
    ],
)
def test_it_gives_what_predict_does(penguins, formula, settings):
    fit = gramian.fit(formula, penguins, **settings)
    rows = penguins.replace({"species": {"Gentoo": "Emperor"}})
    np.testing.assert_allclose(scored(fit, rows), fit.predict(rows), rtol=1e-9)


def test_it_has_the_options_of_its_result(penguins):
    rows = penguins.dropna()
    fit = gramian.fit("body_mass_g ~ flipper_length_mm + sex", rows)
    line = np.polyval(np.polyfit(rows.flipper_length_mm, rows.body_mass_g, 1), rows.flipper_length_mm)
    submodel = "body_mass_g ~ flipper_length_mm"
    np.testing.assert_allclose(scored(fit.summary(submodel=submodel), rows), line)
    np.testing.assert_allclose(scored(fit, rows, submodel=submodel), line)


def test_a_long_query_is_joined_from_its_pieces():
    rows = pd.DataFrame({"shop": np.char.mod("%0200d", np.arange(20_000)), "y": np.arange(20_000)})
    np.testing.assert_allclose(scored(gramian.fit("y ~ 1 | shop", rows), rows[::999]), rows.y[::999], atol=1e-9)


def test_what_is_refused(client, model_id, penguins):
    fit = client.fit("body_mass_g ~ flipper_length_mm | species", penguins, model_id)
    with pytest.raises(gramian.InvalidInput, match="dialect must be one of duckdb, postgres, sqlite, not 'oracle'"):
        fit.to_sql("t", "oracle")
    client.fit("body_mass_g ~ 1 | species", penguins, model_id, if_exists="replace")
    for read in lambda: fit.to_sql("t", "duckdb"), fit.effects:
        with pytest.raises(gramian.Aborted, match="replaced"):
            read()


def test_a_column_that_a_lasso_dropped_is_not_needed():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "z"]).eval("y = 3 * x")
    fit = gramian.fit("y ~ x + z", rows, lasso=1)
    np.testing.assert_allclose([scored(fit, rows[["x"]]), fit.predict(rows[["x"]])], [fit.predict(rows).values] * 2)
    with pytest.raises(gramian.InvalidInput, match='no column "x"'):
        fit.predict(rows[["z"]])
