import pytest
from support import line, take


def test_a_scale_follows_the_rows_that_are_added(client):
    rows = line(200)
    client.partial_fit("scaled", [take(rows, 0, 50), take(rows, 50, 200)], "y ~ scale(x)")
    fit = client.summary("scaled")
    assert fit.scalings == {"scale(x)": pytest.approx((rows["x"].mean(), rows["x"].std(ddof=1)), rel=1e-14)}
    assert fit.params["(Intercept)"] == pytest.approx(rows["y"].mean(), rel=1e-14)
    assert "scale(x): center " in str(fit)


def test_a_spline_says_when_it_extrapolates(client):
    fit = client.fit("y ~ bs(x, df=5)", line(200))
    assert not fit.predict({"x": [5.0]}).notes
    beyond = fit.predict({"x": [5.0, 45.0]})
    assert "bs(x)" in beyond.notes["EXTRAPOLATED"]
    assert "extrapolated" in str(beyond)
