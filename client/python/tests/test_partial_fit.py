"""`partial_fit` of the estimators that keep their rows for it."""

import copy
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.multiclass import OneVsRestClassifier
from test_losses import AMOUNTS, COUNTS, EXACT, HEAVY_TAILED, LABELS, SAGA, SIGNAL, WEIGHTS, X

import gramian
from gramian._local import private
from gramian._model import Model
from gramian._sklearn import _matrices

CLASSES = ["won", "lost"]


def feed(estimator, x, y, weights=None, cuts=(1, 3, 80)):
    extra = {"classes": np.unique(y)} if is_classifier(estimator) else {}
    for rows in np.split(np.arange(len(y)), cuts):
        estimator.partial_fit(x[rows], y[rows], sample_weight=None if weights is None else weights[rows], **extra)
    return estimator


def assert_same(ours, theirs, tolerance=1e-7):
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=tolerance, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=tolerance)


def whole(stop=None):
    return linear_model.LogisticRegression(**EXACT).fit(X[:stop], LABELS[:stop])


def half():
    return gramian.LogisticRegression().partial_fit(X[:100], LABELS[:100], CLASSES)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (gramian.LogisticRegression(C=np.inf), linear_model.LogisticRegression(C=np.inf, **EXACT), LABELS),
        (
            gramian.LogisticRegression(C=0.1, l1_ratio=0.4),
            linear_model.LogisticRegression(C=0.1, l1_ratio=0.4, **SAGA),
            LABELS,
        ),
        (gramian.PoissonRegressor(alpha=0.3), linear_model.PoissonRegressor(alpha=0.3, **EXACT), COUNTS),
        (
            gramian.QuantileRegressor(quantile=0.3, alpha=0.05, fit_intercept=False),
            linear_model.QuantileRegressor(quantile=0.3, alpha=0.05, fit_intercept=False),
            HEAVY_TAILED,
        ),
        (gramian.GammaRegressor(alpha=0), linear_model.GammaRegressor(alpha=0, **EXACT), AMOUNTS),
        (gramian.TweedieRegressor(power=1.5), linear_model.TweedieRegressor(power=1.5, **EXACT), COUNTS),
        (gramian.TweedieRegressor(alpha=0.2, l1_ratio=0.5), linear_model.ElasticNet(0.2, tol=1e-14), HEAVY_TAILED),
        (gramian.HuberRegressor(alpha=2), gramian.HuberRegressor(alpha=2), HEAVY_TAILED),
    ],
)
def test_it_is_one_fit_of_all_the_rows(ours, theirs, y, weights, form):
    theirs.fit(X, y, weights)
    assert_same(feed(clone(ours), form(X), y, weights), theirs)
    first, rest = (None, None) if weights is None else (weights[:90], weights[90:])
    assert_same(clone(ours).fit(form(X[:90]), y[:90], first).partial_fit(X[90:], y[90:], sample_weight=rest), theirs)


def test_every_attribute_follows_the_rows():
    estimator = gramian.HuberRegressor().fit(X[:90], HEAVY_TAILED[:90]).partial_fit(X[90:], HEAVY_TAILED[90:])
    expected = gramian.HuberRegressor().fit(X, HEAVY_TAILED)
    assert (estimator.scale_, estimator.std_errors_) == (
        pytest.approx(expected.scale_),
        pytest.approx(expected.std_errors_),
    )


def test_only_a_read_refits_and_only_once(monkeypatch):
    reads, summarize = [], Model.summarize
    monkeypatch.setattr(Model, "summarize", lambda *arguments: reads.append(1) or summarize(*arguments))
    estimator = feed(gramian.LogisticRegression(), X, LABELS)
    assert not reads
    np.testing.assert_allclose(estimator.predict_proba(X), whole().predict_proba(X), atol=1e-7)
    assert_same(estimator, whole())
    assert len(reads) == 1


def test_rows_without_a_fit_say_why_and_wait_for_more():
    won = LABELS == "won"
    estimator = gramian.LogisticRegression().partial_fit(X[:5], LABELS[:5], CLASSES, np.zeros(5))
    with pytest.raises(NotFittedError, match="the rows so far have no fit"):
        estimator.predict(X)
    estimator = pickle.loads(pickle.dumps(estimator.partial_fit(X[won], LABELS[won])))
    with pytest.raises(NotFittedError, match="the response is the same in every row"):
        estimator.predict(X)
    assert not hasattr(estimator, "coef_")
    assert_same(estimator.partial_fit(X[~won], LABELS[~won]), whole())


def test_a_refused_batch_changes_nothing():
    with pytest.raises(ValueError, match="classes must be passed"):
        gramian.LogisticRegression().partial_fit(X, LABELS)
    with pytest.raises(ValueError, match="Only binary"):
        gramian.LogisticRegression().partial_fit(X, LABELS, [*CLASSES, "drew"])
    estimator = half()
    with pytest.raises(ValueError, match="not the same as before"):
        estimator.partial_fit(X, LABELS, ["won", "drew"])
    with pytest.raises(ValueError, match="has the label 'drew'"):
        estimator.partial_fit(X[:2], ["won", "drew"])
    with pytest.raises(ValueError, match="NaN"):
        estimator.partial_fit(np.where(X > 2, np.nan, X), LABELS)
    with pytest.raises(ValueError, match="only the penalty may change"):
        estimator.set_params(fit_intercept=False).partial_fit(X, LABELS)
    assert_same(estimator.set_params(fit_intercept=True).partial_fit(X[100:], LABELS[100:]), whole())

    counts = gramian.PoissonRegressor()
    for rows in (slice(100), slice(100, None)):
        with pytest.raises(ValueError, match="row 1"):
            counts.partial_fit(X[:2], [1, -1])
        counts.partial_fit(X[rows], COUNTS[rows])
    assert_same(counts, linear_model.PoissonRegressor(**EXACT).fit(X, COUNTS))


def test_parameters_count_from_the_next_call():
    estimator = half().set_params(C=0.01, fit_intercept=False)
    assert_same(estimator, whole(100))
    estimator.set_params(fit_intercept=True).partial_fit(X[100:], LABELS[100:])
    assert_same(estimator, linear_model.LogisticRegression(C=0.01, **EXACT).fit(X, LABELS))


def test_fit_starts_again_and_holds_few_rows_or_none():
    assert_same(half().fit(X[:50], LABELS[:50]).partial_fit(X[50:], LABELS[50:]), whole())
    small = gramian.LogisticRegression().fit(X, LABELS)
    assert X[7, 1].tobytes() not in pickle.dumps(small)
    for estimator in (pickle.loads(pickle.dumps(small)), half().fit(np.tile(X, (60, 1)), np.tile(LABELS, 60))):
        before = estimator.coef_
        with pytest.raises(ValueError, match="give them to partial_fit too"):
            estimator.partial_fit(X, LABELS)
        assert estimator.coef_ is before


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_rows_of_its_own(duplicate):
    estimator = half()
    twin = duplicate(duplicate(estimator)).partial_fit(X[100:], LABELS[100:])
    assert_same(estimator.partial_fit(X[100:150], LABELS[100:150]), whole(150))
    assert_same(twin, whole())
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)


def test_a_pickle_goes_on_in_another_process():
    script = """import pickle, sys
estimator, x, y = pickle.load(sys.stdin.buffer)
pickle.dump(estimator.partial_fit(x, y), sys.stdout.buffer)"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((half(), X[100:], LABELS[100:]))
    )
    assert_same(pickle.loads(output), whole())


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_rows_alone():
    estimator, expected = half(), whole()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same(estimator.partial_fit(X[100:], LABELS[100:]), expected)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
    assert_same(estimator, whole(100))


def test_rows_that_went_with_their_server_are_missed():
    estimator = half()
    private().close()
    with pytest.raises(gramian.Error, match="rows are lost"):
        estimator.partial_fit(X[100:], LABELS[100:])


@pytest.mark.parametrize("counted", [True, False])
def test_an_interrupted_batch_counts_wholly_or_not_at_all(monkeypatch, counted):
    def interrupted(*arguments, send=_matrices.send, **settings):
        if counted:
            send(*arguments, **settings)
        raise KeyboardInterrupt

    estimator = gramian.PoissonRegressor().fit(X[:100], COUNTS[:100])
    monkeypatch.setattr(_matrices, "send", interrupted)
    with pytest.raises(KeyboardInterrupt):
        estimator.partial_fit(X[100:], COUNTS[100:])
    rows = slice(None if counted else 100)
    assert_same(estimator, linear_model.PoissonRegressor(**EXACT).fit(X[rows], COUNTS[rows]))


def test_its_model_goes_with_the_estimator():
    client = gramian.Client(private())
    before = {model.model_id for model in client.models()}
    half().predict(X)
    assert {model.model_id for model in client.models()} <= before


def test_named_features_and_more_classes():
    frame, y = pd.DataFrame(X, columns=list("abcd")), np.digitize(SIGNAL + HEAVY_TAILED, [-1, 1])
    ours = OneVsRestClassifier(gramian.LogisticRegression())
    ours.partial_fit(frame[:2], y[:2], classes=[0, 1, 2]).partial_fit(frame[2:], y[2:])
    theirs = OneVsRestClassifier(linear_model.LogisticRegression(**EXACT)).fit(frame, y)
    np.testing.assert_allclose(ours.predict_proba(frame), theirs.predict_proba(frame), atol=1e-7)
    with pytest.raises(ValueError, match="feature names should match"):
        ours.estimators_[0].partial_fit(frame[list("badc")], y == 0)
