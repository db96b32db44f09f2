"""The estimators take what people pass to their namesakes, and give those estimators' answers or refuse."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.base import clone
from test_losses import AMOUNTS, COUNTS, EXACT, HEAVY_TAILED, LABELS, SAGA, WEIGHTS, X
from test_partial_fit import CLASSES, assert_same, feed

import gramian

TARGETS = {
    **dict.fromkeys(["LinearRegression", "Ridge", "Lasso", "HuberRegressor", "QuantileRegressor"], HEAVY_TAILED),
    **dict.fromkeys(["GammaRegressor", "TweedieRegressor"], AMOUNTS),
    "PoissonRegressor": COUNTS,
    "LogisticRegression": LABELS,
}


@pytest.mark.parametrize("name", TARGETS)
def test_every_keyword_is_taken_and_none_cuts_the_fit_short(name):
    ours, theirs = (getattr(module, name) for module in (gramian, linear_model))
    keywords = inspect.signature(theirs).parameters.keys()
    assert keywords <= inspect.signature(ours).parameters.keys()
    hasty = {keyword: value for keyword, value in {"max_iter": 1, "tol": 10.0}.items() if keyword in keywords}
    assert_same(ours(**hasty).fit(X, TARGETS[name]), ours().fit(X, TARGETS[name]), 0)


@pytest.mark.parametrize("y", [HEAVY_TAILED, np.column_stack([HEAVY_TAILED, -HEAVY_TAILED])], ids=["one", "two"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (gramian.LinearRegression(), linear_model.LinearRegression()),
        (gramian.Ridge(20), linear_model.Ridge(20, tol=1e-12)),
        (gramian.Lasso(0.05), linear_model.Lasso(0.05, tol=1e-14)),
        (gramian.Lasso(0.05, l1_ratio=0.3), linear_model.ElasticNet(0.05, l1_ratio=0.3, tol=1e-14)),
    ],
    ids=repr,
)
def test_positive(ours, theirs, y):
    free = clone(theirs).fit(X, y, WEIGHTS)
    bounded = clone(theirs).set_params(positive=True).fit(X, y, WEIGHTS)
    assert free.coef_.min() < 0
    assert_same(clone(ours).set_params(positive=True).fit(X, y, WEIGHTS), bounded, 1e-6)
    assert_same(feed(clone(ours).set_params(positive=True), X, y, WEIGHTS), bounded, 1e-6)
    for first, expected in (False, bounded), (True, free):
        changed = clone(ours).set_params(positive=first).fit(X[:50], y[:50], WEIGHTS[:50])
        assert_same(changed.set_params(positive=not first).partial_fit(X[50:], y[50:], WEIGHTS[50:]), expected, 1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"penalty": "l1", "C": 0.1, "solver": "saga"}, {"l1_ratio": 1, "C": 0.1, **SAGA}),
        ({"penalty": "elasticnet", "l1_ratio": 0.4, "alpha": 10}, {"l1_ratio": 0.4, "C": 0.1, **SAGA}),
        ({"penalty": "l2", "l1_ratio": None, "multi_class": "ovr"}, EXACT),
        ({"penalty": None}, {"C": np.inf, **EXACT}),
        ({"class_weight": {"won": 5}}, {"class_weight": {"won": 5}, **EXACT}),
        *(
            (settings, settings | {"tol": 1e-9, "random_state": 0})
            for settings in (
                {"solver": "liblinear", "C": 0.05, "intercept_scaling": 3},
                {"solver": "liblinear", "C": 0.1, "l1_ratio": 1, "intercept_scaling": 30},
                {"solver": "liblinear", "fit_intercept": False},
            )
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_keywords_of_logistic_regression(ours, theirs):
    expected = linear_model.LogisticRegression(**theirs).fit(X, LABELS, WEIGHTS)
    fitted = gramian.LogisticRegression(**ours).fit(X, LABELS, WEIGHTS)
    assert_same(fitted, expected, 1e-6)
    np.testing.assert_allclose(fitted.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-5)
    assert_same(feed(clone(fitted), scipy.sparse.csr_array(X), LABELS, WEIGHTS), expected, 1e-6)


def test_balanced_classes_need_all_the_rows():
    ours = gramian.LogisticRegression(class_weight="balanced").fit(X, COUNTS > 1, WEIGHTS)
    assert_same(ours, linear_model.LogisticRegression(class_weight="balanced", **EXACT).fit(X, COUNTS > 1, WEIGHTS))
    with pytest.raises(ValueError, match="give a dict"):
        ours.partial_fit(X, COUNTS > 1)


@pytest.mark.parametrize("change", [{"class_weight": {"won": 2}}, {"solver": "liblinear"}])
def test_what_the_kept_rows_depend_on_cannot_change(change):
    estimator = gramian.LogisticRegression().partial_fit(X, LABELS, CLASSES).set_params(**change)
    with pytest.raises(ValueError, match="only the penalty may change"):
        estimator.partial_fit(X, LABELS)


@pytest.mark.parametrize(
    ("estimator", "sentence"),
    [
        (gramian.LogisticRegression(penalty="l3"), "penalty must be"),
        (gramian.LogisticRegression(penalty="l1", l1_ratio=0.5), "contradicts l1_ratio"),
        (gramian.LogisticRegression(penalty="elasticnet", l1_ratio=None), "needs l1_ratio"),
        (gramian.LogisticRegression(C=2, alpha=2), "only one of them"),
        (gramian.LogisticRegression(multi_class="multinomial"), "multi_class must be"),
        (gramian.LogisticRegression(class_weight={"won": -1}), "class_weight must be"),
        (gramian.LogisticRegression(class_weight={"drew": 2}), "not in class_weight"),
        (gramian.LogisticRegression(class_weight="even"), "class_weight"),
        (gramian.TweedieRegressor(link="log"), "not power=0.0 with link='log'"),
        (gramian.TweedieRegressor(power=2, link="identity"), "not power=2 with link='identity'"),
        *((gramian.TweedieRegressor(power=power), "from 1 to 2") for power in (-1, 0.5, 3)),
        (gramian.GammaRegressor(), "row 0"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused(estimator, sentence):
    with pytest.raises(ValueError, match=sentence):
        estimator.fit(X, LABELS if isinstance(estimator, gramian.LogisticRegression) else np.arange(len(X)))


def test_tweedies_link_is_that_of_its_fit():
    estimator = gramian.TweedieRegressor(power=1.5).fit(X, AMOUNTS)
    before = estimator.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator.set_params(power=0))).predict(X), before)


def test_a_pickle_from_before_a_keyword_goes_on():
    estimator = gramian.Ridge().fit(X[:50], HEAVY_TAILED[:50])
    del estimator.positive, estimator.tol
    estimator = pickle.loads(pickle.dumps(estimator)).partial_fit(X[50:], HEAVY_TAILED[50:])
    assert_same(estimator, linear_model.Ridge().fit(X, HEAVY_TAILED))
    assert repr(estimator) == "Ridge()"
