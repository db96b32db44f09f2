"""The one seeded table that all features take their columns from."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl

WIDE = 100
FIRM_ROWS = 100
DAY_ROWS = 100
# Keys start here, so that they sort alike as numbers and as text.
FIRST_KEY = 1_000_000


@cache
def table(count: int) -> Any:
    """Numbers have six decimals, so that a file of text holds them exactly."""
    rng, row = np.random.default_rng(1), np.arange(count)

    def evenly(levels: int) -> Any:
        return rng.permutation(count) % levels

    def category(levels: int) -> Any:
        names = [f"level{i:03}" for i in range(levels)]
        return pl.Series(names, dtype=pl.Enum(names)).gather(evenly(levels))

    x = {f"x{j + 1}": rng.standard_normal(count) for j in range(WIDE)}
    signal = x["x1"] + x["x2"] - x["x3"] + x["x4"] / 2 - x["x5"] / 2
    chance = 1 / (1 + np.exp(0.3 - signal / 3))
    bases = np.frombuffer(b"ACGT", "S1")[rng.integers(4, size=(count, 30))]
    columns: dict[str, Any] = x | {
        "y": 3 + signal + rng.standard_normal(count),
        "won": rng.binomial(1, chance),
        "sold": rng.binomial(5, chance),
        "visits": rng.poisson(np.exp(1 + signal / 4)),
        "price": x["x6"] + x["x7"] + x["x4"],
        "twin": x["x1"],
        "gappy": pl.Series(x["x5"]).scatter(row[::10], None),
        "w": rng.uniform(0.5, 2, count),
        "times": rng.integers(1, 4, count),
        "f": category(10),
        "g": category(5),
        "many": category(min(count // 50, 500)),
        "text": category(10).cast(pl.String),
        "dna": pl.Series(bases.view("S30").ravel()).cast(pl.String).str.head(pl.Series(20 + evenly(11))),
        "worker": FIRST_KEY + evenly(count // 10),
        "firm": FIRST_KEY + evenly(count // FIRM_ROWS),
        "year": 2000 + evenly(20),
        "t": row,
        "day": row // DAY_ROWS,
        "stock": FIRST_KEY + row * 10 // count,
        "tick": row % (count // 10),
        "stamp": np.datetime64("2024-01-01", "ms") + rng.integers(365 * 86_400, size=count).astype("m8[s]"),
        "cost": rng.gamma(2, np.exp(signal / 4)),
        "claims": rng.poisson(rng.gamma(2, np.exp(signal / 4))),
    }
    intercepts, slopes = rng.standard_normal((2, count // FIRM_ROWS))[:, columns["firm"] - FIRST_KEY]
    columns |= {
        "sales": columns["y"] + intercepts + slopes * x["x1"] / 2 + np.sin(columns["year"]),
        "renewed": rng.binomial(1, 1 / (1 + np.exp(-1 - signal / 2 - intercepts / 2))),
        "wavy": 10 + np.sin(2 * x["x1"]) + x["x2"] ** 2 / 2 + x["x3"] + rng.standard_normal(count),
    }
    return pl.DataFrame(columns).with_columns(pl.col(pl.Float64).round(6))
