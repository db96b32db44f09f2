"""A model's SQL in DuckDB, beside what one would write by hand for the same answers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import duckdb
import gramian
import numpy as np
import pandas as pd

from suite import peers
from suite.measure import Result, Row, Run, Side, clocked, race

ROWS = 1_000_000
KNOTS = -1, 0, 1
REGIONS = [f"region {i}" for i in range(10)]


def scoring(database: Any, query: str) -> Side:
    """Times the query, from its text to a table of the rows and their predictions."""
    write = clocked(database.execute, f"CREATE OR REPLACE TABLE scored AS {query}")

    def turn() -> Result:
        figures = write().figures
        return Result(figures, database.sql("SELECT prediction FROM scored ORDER BY id").df())

    return turn


def compare(run: Run, what: str, fit: gramian.Fit, by_hand: str, **tables: Any) -> Row:
    with duckdb.connect() as database:
        for name, frame in tables.items():
            database.from_df(frame).create(name)
        score = partial(scoring, database)
        ours, theirs = run.in_turns(score(fit.to_sql("orders", "duckdb")), peers=[score(by_hand)])
    work = f"DuckDB, the SQL of a model with {what}, {fit.rows:,} rows"
    return race(work, ours, "a query written by hand", theirs, 1 / 2)


def plain(run: Run) -> Iterator[Row]:
    """By hand, the spline is a cubic and a truncated power for each knot, fitted by NumPy."""
    rng = np.random.default_rng(1)
    rows = run.scaled(ROWS, least=1000)
    x, z, price = rng.standard_normal(rows), rng.uniform(-2, 2, rows), rng.uniform(1, 9, rows)
    region = rng.integers(len(REGIONS), size=rows)
    y = 10 + x + np.sin(2 * z) - np.log(price) + region / 5 + rng.standard_normal(rows)
    orders = pd.DataFrame({"id": range(rows), "x": x, "z": z, "price": price, "region": np.take(REGIONS, region)})
    spline = f"bs(z, knots = c{KNOTS}, Boundary.knots = c(-2, 2))"
    fit = gramian.fit(f"y ~ x + log(price) + region + {spline}", orders.assign(y=y))

    terms = {"x": x, "ln(price)": np.log(price), "z": z, "z * z": z**2, "z * z * z": z**3}
    terms |= {" * ".join([f"greatest(z - ({k}), 0)"] * 3): np.maximum(z - k, 0) ** 3 for k in KNOTS}
    indicators = [region == i for i in range(len(REGIONS))]
    coefficients = peers.lstsq(np.column_stack([*terms.values(), *indicators]), y)
    products = " + ".join(f"{b:.17e} * {term}" for term, b in zip(terms, coefficients, strict=False))
    intercepts = zip(REGIONS, coefficients[len(terms) :], strict=True)
    cases = " ".join(f"WHEN '{name}' THEN {b:.17e}" for name, b in intercepts)
    by_hand = f"SELECT *, {products} + CASE region {cases} END AS prediction FROM orders"
    yield compare(run, "a factor and a spline", fit, by_hand, orders=orders)


def many_levels(run: Run) -> Iterator[Row]:
    """By hand, the effects are in a table already. The model's SQL holds them, and its time includes reading them."""
    rng = np.random.default_rng(1)
    rows = run.scaled(ROWS, least=1000)
    levels = rows // 10
    x, codes = rng.standard_normal(rows), rng.permutation(rows) % levels
    y = 10 + x + rng.standard_normal(levels)[codes] + rng.standard_normal(rows)
    orders = pd.DataFrame({"id": range(rows), "x": x, "store": np.char.mod("store %d", codes)})
    fit = gramian.fit("y ~ x + (1 | store)", orders.assign(y=y))

    intercept, slope = fit.params.values()
    prediction = f"{intercept:.17e} + {slope:.17e} * x + coalesce(effect, 0)"
    by_hand = f"SELECT orders.*, {prediction} AS prediction FROM orders LEFT JOIN effects USING (store)"
    effects = fit.effects("store").rename(columns={"(Intercept)": "effect"})
    yield compare(run, f"{levels:,} random intercepts", fit, by_hand, orders=orders, effects=effects)
