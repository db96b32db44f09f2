"""Gamma, Tweedie and negative binomial fits, and marginal effects, from Python."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import glum
import gramian
import numpy as np
from sklearn.linear_model import GammaRegressor, TweedieRegressor

from suite import peers
from suite.data import TWEEDIE_POWER, Data, Floats, generate
from suite.measure import Row, Run, Side, clocked, loosest, race
from suite.r import in_r

ROWS = 1_000_000
COLUMNS = 50
# What a peer reaches that stops by the change in its loss, as L-BFGS and glm.nb do.
LOOSE_DIGITS = 4
# marginaleffects takes a pass for each input and coefficient, so one input takes it minutes, and all take hours.
PEERS_INPUTS = 1


def rows(run: Run, loss: str) -> Data:
    return generate(run.scratch, run.scaled(ROWS, least=100 * COLUMNS), COLUMNS, loss=loss)


def fit(data: Data, loss: Any, **settings: Any) -> gramian.Fit:
    return gramian.fit("y ~ .", data.columns(), loss=loss, **settings)


def positive(run: Run, loss: str) -> Iterator[Row]:
    """The target is against the quickest peer that has the digits."""
    data = rows(run, loss)
    if loss == "gamma":
        name, learner, family = "gamma", partial(GammaRegressor), glum.GammaDistribution()
    else:
        name, learner = "Tweedie", partial(TweedieRegressor, power=TWEEDIE_POWER)
        family = glum.TweedieDistribution(TWEEDIE_POWER)

    def ours() -> list[float]:
        return list(fit(data, loss).params.values())

    def with_glum(tolerance: float) -> Side:
        rival = glum.GeneralizedLinearRegressor(family=family, link="log", alpha=0, gradient_tol=tolerance)
        return clocked(peers.coefficients, rival, data.x, data.y)

    def with_scikit_learn(solver: str, x: Floats, tolerance: float) -> Side:
        return clocked(peers.coefficients, learner(alpha=0, solver=solver, tol=tolerance), x, data.y)

    answers = ours()  # starts the private server
    layouts = data.x, np.ascontiguousarray(data.x)
    result, by_glum, *by_scikit_learn = run.in_turns(
        clocked(ours),
        peers=[
            loosest(run, with_glum, 1e-6, answers),
            *(loosest(run, partial(with_scikit_learn, "newton-cholesky", x), 1e-6, answers) for x in layouts),
            *(loosest(run, partial(with_scikit_learn, "lbfgs", x), 1e-6, answers, LOOSE_DIGITS) for x in layouts),
        ],
    )
    work = f"Python, {name}, {data}"
    rivals = {"glum": by_glum, "scikit-learn": peers.faster(by_scikit_learn[:2])}
    for peer, theirs in rivals.items():
        yield race(work, result, peer, theirs, 2 if theirs is peers.faster(list(rivals.values())) else None)
    peer = f"scikit-learn's L-BFGS, to {LOOSE_DIGITS} digits"
    yield race(work, result, peer, peers.faster(by_scikit_learn[2:]), digits=LOOSE_DIGITS)


def negative_binomial(run: Run) -> Iterator[Row]:
    data = rows(run, "negative_binomial")

    def ours() -> list[float]:
        fitted = fit(data, "negative_binomial")
        return [*fitted.params.values(), fitted.theta]

    gramian.fit("y ~ 1", {"y": data.y[:9]})  # starts the private server
    glm_nb = in_r(run, data.columns(), "", "fit <- MASS::glm.nb(y ~ ., d); c(coef(fit), fit$theta)")
    result, theirs = run.in_turns(clocked(ours), peers=[glm_nb])
    yield race(f"Python, negative binomial, {data}", result, "MASS::glm.nb", theirs, 5, digits=LOOSE_DIGITS)


def marginal_effects(run: Run) -> Iterator[Row]:
    """Gramian's time is for the fit and every input's effect. The peer's is for some of the effects alone."""
    data = rows(run, "logistic")

    def ours() -> Floats:
        effects = fit(data, "logistic", marginal_effects=True).marginal_effects()
        return np.asarray(effects[["estimate", "std_error"]].to_numpy()[:PEERS_INPUTS].T)

    prepare = "library(marginaleffects); fit <- glm(reformulate(names(d)[-1], 'y'), binomial, d)"
    slopes = f"s <- avg_slopes(fit, variables = names(d)[1 + 1:{PEERS_INPUTS}]); c(s$estimate, s$std.error)"
    gramian.fit("y ~ 1", {"y": data.y[:9]})  # starts the private server
    result, theirs = run.in_turns(clocked(ours), peers=[in_r(run, data.columns(), prepare, slopes)])
    work, peer = f"Python, logistic with all marginal effects, {data}", f"marginaleffects, {PEERS_INPUTS} input, no fit"
    yield race(work, result, peer, theirs, 10, digits=LOOSE_DIGITS)
