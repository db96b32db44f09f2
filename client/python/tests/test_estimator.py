import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import gramian
from gramian._local import private

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 12)) + 5
Y = X @ RNG.normal(size=12) + RNG.normal(size=60)
WEIGHTS = RNG.uniform(size=60)


def assert_same(ours, theirs, tolerance=1e-9):
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=tolerance, atol=tolerance)
    assert ours.coef_.shape == theirs.coef_.shape
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=tolerance, atol=tolerance)


@parametrize_with_checks(
    [gramian.LinearRegression(), gramian.Ridge(), gramian.Lasso(), gramian.LinearRegression(positive=True)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X, Y),
        (np.asfortranarray(X), np.column_stack([Y, -Y + 1])),
        (np.column_stack([X[:, 0] + X[:, 1], X, np.full(60, 2.0), np.zeros(60)]), Y),
        (X[:5], Y[:5]),
    ],
    ids=["full rank", "two targets", "collinear", "fewer rows than features"],
)
def test_it_matches_scikit_learn(x, y, fit_intercept, weighted):
    weights = WEIGHTS[: len(y)] if weighted else None
    ours = gramian.LinearRegression(fit_intercept=fit_intercept).fit(x, y, weights)
    theirs = linear_model.LinearRegression(fit_intercept=fit_intercept).fit(x, y, weights)
    assert_same(ours, theirs)
    assert ours.rank_ == theirs.rank_
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("y", [Y, np.column_stack([Y, Y**2, -Y])], ids=["one target", "three"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (gramian.Ridge(3), linear_model.Ridge(3)),
        (gramian.Ridge(0), linear_model.LinearRegression()),
        (gramian.Lasso(0.3), linear_model.Lasso(0.3, tol=1e-15, max_iter=10**5)),
        (gramian.Lasso(0.3, l1_ratio=0.4), linear_model.ElasticNet(0.3, l1_ratio=0.4, tol=1e-15, max_iter=10**5)),
    ],
    ids=repr,
)
def test_penalties_match_scikit_learn(ours, theirs, y, fit_intercept):
    ours, theirs = (clone(estimator).set_params(fit_intercept=fit_intercept) for estimator in (ours, theirs))
    theirs.fit(X, y, WEIGHTS)
    assert_same(ours.fit(X, y, WEIGHTS), theirs, 1e-7)
    assert_same(ours.fit(X[:20], y[:20], WEIGHTS[:20]).partial_fit(X[20:], y[20:], WEIGHTS[20:]), theirs, 1e-7)


def test_a_penalty_can_change_between_batches_and_targets():
    y, alphas = np.column_stack([Y, -Y]), np.array([0.5, 40])
    estimator = gramian.Ridge(1).fit(X[:20], y[:20]).set_params(alpha=alphas).partial_fit(X[20:], y[20:])
    assert_same(estimator, linear_model.Ridge(alphas).fit(X, y))


def test_more_targets_than_one_sum_holds():
    y = RNG.normal(size=(60, 35))
    estimator = gramian.LinearRegression().fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_same(estimator, linear_model.LinearRegression().fit(X, y))


def test_a_pickle_holds_no_rows():
    assert Y[7].tobytes() not in pickle.dumps(gramian.LinearRegression().fit(X, Y))


@pytest.mark.parametrize("alpha", [0, 1e9])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_predict_refuses_what_is_not_finite_whatever_the_slopes(alpha, bad):
    estimator = gramian.Lasso(alpha).fit([[1, 0], [2, 1], [4, 1]], [1, 3, 2])
    with pytest.raises(ValueError, match="Input X contains"):
        estimator.predict(np.array([[1, 1], [1, bad]]))


def test_standard_errors():
    design = np.column_stack([np.ones(60), X])
    variance = np.linalg.lstsq(design, Y)[1][0] / (60 - 13)
    expected = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal()[1:])
    np.testing.assert_allclose(gramian.LinearRegression().fit(X, Y).std_errors_, expected)


def test_many_messages_dense_and_sparse():
    x = scipy.sparse.random(30_000, 80, density=0.2, format="csr", random_state=0)
    y = x @ np.arange(80.0) + RNG.normal(size=30_000)
    expected = linear_model.LinearRegression().fit(x.toarray(), y)
    assert_same(gramian.LinearRegression().fit(x.toarray(), y), expected)
    assert_same(gramian.LinearRegression().fit(x, y), expected)


@pytest.mark.parametrize("rows", [300, 300_000])
def test_a_sparse_matrix_is_fitted_as_its_array(rows):
    """Its rows list their columns in any order and some twice, and one column is empty."""
    rng = np.random.default_rng(0)
    columns, values = rng.integers(1, 40, 2 * rows), rng.integers(-3, 4, 2 * rows)
    x = scipy.sparse.csr_array((values, columns, 2 * np.arange(rows + 1)), shape=(rows, 40))
    y, weights = x @ np.arange(40.0) + rng.normal(size=rows), rng.integers(3, size=rows)
    assert_same(gramian.Ridge().fit(x, y, weights), linear_model.Ridge().fit(x.toarray(), y, weights))
    assert x.nnz == 2 * rows
    events = rng.random(rows) < 0.5
    assert_same(gramian.LogisticRegression().fit(x, events), gramian.LogisticRegression().fit(x.toarray(), events))


def test_partial_fit_is_exact_with_and_without_weights():
    estimator = gramian.LinearRegression().partial_fit(X[:1], Y[:1]).partial_fit(X[1:30], Y[1:30])
    estimator.partial_fit(X[30:], Y[30:], WEIGHTS[30:])
    assert_same(estimator, gramian.LinearRegression().fit(X, Y, np.r_[np.ones(30), WEIGHTS[30:]]), 1e-13)
    assert estimator.n_samples_seen_ == 60
    assert estimator.fit(X[:20], Y[:20]).n_samples_seen_ == 20


def test_partial_fit_goes_on_in_another_process():
    half = gramian.LinearRegression().fit(X[:30], Y[:30])
    script = """import pickle, sys
estimator, x, y = pickle.load(sys.stdin.buffer)
pickle.dump(estimator.partial_fit(x, y), sys.stdout.buffer)"""
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((half, X[30:], Y[30:])))
    np.testing.assert_array_equal(pickle.loads(output).coef_, half.partial_fit(X[30:], Y[30:]).coef_)
    assert_same(half, gramian.LinearRegression().fit(X, Y), 1e-14)
    with pytest.raises(NotFittedError):
        clone(half).predict(X)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_refused_batch_changes_nothing_and_no_model_leaks(bad):
    estimator = gramian.LinearRegression().fit(X[:30], Y[:30])
    before = {model.model_id for model in gramian.Client(private()).models()}
    spoiled = X.copy()
    spoiled[7, 3] = bad
    for weights in (None, np.arange(60) != 7):
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            estimator.partial_fit(spoiled, Y, weights)
    assert_same(estimator.partial_fit(X[30:], Y[30:]), gramian.LinearRegression().fit(X, Y), 1e-14)
    assert {model.model_id for model in gramian.Client(private()).models()} <= before


def test_it_replaces_a_private_server_that_has_stopped():
    estimator = gramian.LinearRegression().fit(X[:30], Y[:30])
    private().close()
    assert estimator.partial_fit(X[30:], Y[30:]).n_samples_seen_ == 60


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
@pytest.mark.parametrize("shape", [(20,), (20, 1), (20, 2)])
@pytest.mark.parametrize("intercept", [True, False])
def test_shapes_are_those_of_scikit_learn(name, shape, intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 3)), rng.normal(size=shape)
    ours, theirs = (getattr(module, name)(fit_intercept=intercept).fit(X, y) for module in (gramian, linear_model))
    ours.partial_fit(X, y)
    assert ours.predict(X).shape == theirs.predict(X).shape
    assert (ours.coef_.shape, np.shape(ours.intercept_)) == (theirs.coef_.shape, np.shape(theirs.intercept_))


@pytest.mark.parametrize("form", [lambda shares: shares, lambda shares: pd.DataFrame(shares).astype({0: float})])
def test_float32_shares_that_sum_to_one_are_collinear(form):
    rng = np.random.default_rng(1)
    exact = rng.dirichlet(np.ones(4), 500)
    y = exact @ [1, 2, 3, 4] + rng.normal(size=500) / 10
    shares = exact.astype(np.float32)
    ours = gramian.LinearRegression().fit(form(shares[:200]), y[:200]).partial_fit(form(shares[200:]), y[200:])
    assert ours.rank_ == 3
    assert ours.coef_ == pytest.approx(linear_model.LinearRegression().fit(exact, y).coef_, abs=1e-5)
    median = gramian.QuantileRegressor()
    assert median.fit(form(shares), y).coef_ == pytest.approx(clone(median).fit(exact, y).coef_, abs=1e-4)
