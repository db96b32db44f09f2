"""Clusters that are the crossing of columns."""

import numpy as np
import pandas as pd
import pytest

import gramian

_random = np.random.default_rng(3)
ROWS = pd.DataFrame(
    {"a": _random.choice(list("pqrst"), 300), "b": _random.integers(0, 6, 300), "x": _random.normal(size=300)}
).assign(y=lambda d: _random.poisson(np.exp(d.x / 2)), c=np.arange(300) % 11, pair=lambda d: d.a + d.b.astype(str))


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x | a + b", "y ~ x | b^a"])
@pytest.mark.parametrize("settings", [{}, {"loss": "poisson"}, {"keep_rows": True}])
@pytest.mark.parametrize("others", [[], ["c"]])
def test_a_crossing_clusters_as_a_column_of_its_pairs(formula, settings, others):
    crossed = gramian.fit(formula, ROWS, cluster=["a^b", *others], **settings)
    paired = gramian.fit(formula, ROWS, cluster=["pair", *others], **settings)
    assert crossed.bse["x"] == pytest.approx(paired.bse["x"], rel=1e-8)
    assert "a^b (30 clusters)" in str(crossed)
    assert crossed.predict(ROWS[["x", "a", "b"]]).values == pytest.approx(paired.predict(ROWS).values)


def test_a_column_of_that_name_comes_first():
    named = gramian.fit("y ~ x", ROWS.assign(**{"a^b": ROWS.c}), cluster="a^b")
    assert named.bse["x"] == pytest.approx(gramian.fit("y ~ x", ROWS, cluster="c").bse["x"])


def test_a_dot_leaves_out_the_columns_of_a_crossing():
    fit = gramian.fit("y ~ .", ROWS[["y", "x", "a", "b"]], cluster="a ^ b")
    assert list(fit.params.keys()) == ["(Intercept)", "x"]
