"""Generalised linear models, and their marginal effects."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import glum
import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, TweedieRegressor

from suite import peers
from suite.cases.losses import TOLERANCE, both_against, coefficients, fit, rows, solver_and_python
from suite.data import TWEEDIE_POWER, Data, Floats
from suite.measure import Result, Row, Run, Side, clocked, fastest, loosest, race, races
from suite.r import in_r

LASSO = 0.016  # zeroes about half of the slopes
# What a peer reaches that stops by the change in its loss, as L-BFGS and glm.nb do.
LOOSE_DIGITS = 4
# marginaleffects takes a pass for each input and coefficient, so one input takes it minutes, and all take hours.
PEERS_INPUTS = 1


def with_glum(data: Data, tolerance: float, **settings: Any) -> Side:
    rival = glum.GeneralizedLinearRegressor(gradient_tol=tolerance, **settings)
    return clocked(peers.coefficients, rival, data.x, data.y)


def with_scikit_learn(run: Run, data: Data, learner: Callable[..., Any], answers: list[float]) -> list[Side]:
    """Gives Newton's method on each layout of the array, and then L-BFGS on each."""

    def side(solver: str, x: Floats, tolerance: float) -> Side:
        return clocked(peers.coefficients, learner(solver=solver, tol=tolerance), x, data.y)

    layouts = data.x, np.ascontiguousarray(data.x)
    newton = [loosest(run, partial(side, "newton-cholesky", x), 1e-6, answers) for x in layouts]
    return newton + [loosest(run, partial(side, "lbfgs", x), 1e-6, answers, LOOSE_DIGITS) for x in layouts]


def against_lbfgs(work: str, ours: Result, layouts: list[Result]) -> Row:
    peer = f"scikit-learn's L-BFGS, to {LOOSE_DIGITS} digits"
    return race(work, ours, peer, fastest(layouts), digits=LOOSE_DIGITS, role="shortcut")


def canonical(run: Run, loss: str) -> Iterator[Row]:
    data = rows(run, loss)
    design = data.design()
    if loss == "logistic":
        name, learner, family, target = "logistic", partial(LogisticRegression, C=np.inf), sm.families.Binomial, 3.0
    else:
        name, learner, family, target = "Poisson", partial(PoissonRegressor, alpha=0), sm.families.Poisson, 1.5
    solver, python, by_glum, statsmodels, *by_scikit_learn = run.in_turns(
        *solver_and_python(run, data, loss),
        peers=[
            with_glum(data, TOLERANCE, family=family.__name__.lower(), alpha=0),
            clocked(lambda: sm.GLM(data.y, design, family()).fit().params),
            *with_scikit_learn(run, data, learner, coefficients(data, loss)),
        ],
    )
    work = f"{name}, {data}"
    yield from both_against(work, [solver, python], "scikit-learn", fastest(by_scikit_learn[:2]), (3, target))
    yield race(f"Python, {work}", python, "glum", by_glum)
    yield race(f"Python, {work}", python, "statsmodels", statsmodels)
    yield against_lbfgs(f"Python, {work}", python, by_scikit_learn[2:])


def positive(run: Run, loss: str) -> Iterator[Row]:
    data = rows(run, loss)
    if loss == "gamma":
        name, learner, family = "gamma", partial(GammaRegressor, alpha=0), glum.GammaDistribution()
    else:
        name, learner = "Tweedie", partial(TweedieRegressor, alpha=0, power=TWEEDIE_POWER)
        family = glum.TweedieDistribution(TWEEDIE_POWER)
    answers = coefficients(data, loss)
    ours, by_glum, *by_scikit_learn = run.in_turns(
        clocked(coefficients, data, loss),
        peers=[
            loosest(run, partial(with_glum, data, family=family, link="log", alpha=0), 1e-6, answers),
            *with_scikit_learn(run, data, learner, answers),
        ],
    )
    work = f"Python, {name}, {data}"
    yield from races(work, ours, {"glum": by_glum, "scikit-learn": fastest(by_scikit_learn[:2])}, 2)
    yield against_lbfgs(work, ours, by_scikit_learn[2:])


def lasso(run: Run) -> Iterator[Row]:
    data = rows(run, "logistic")

    def with_glmnet(tolerance: float) -> Side:
        settings = f"lambda = {LASSO}, standardize = FALSE, control = list(thresh = {tolerance})"
        prepare = "suppressMessages(library(glmnet)); x <- as.matrix(d[-1])"
        return in_r(run, data.columns(), prepare, f'as.vector(coef(glmnet(x, d$y, "binomial", {settings})))')

    ours = partial(coefficients, data, "logistic", lasso=LASSO)
    answers = ours()
    result, by_glum, by_glmnet = run.in_turns(
        clocked(ours),
        peers=[
            loosest(run, partial(with_glum, data, family="binomial", alpha=LASSO, l1_ratio=1), 1e-4, answers),
            loosest(run, with_glmnet, 1e-10, answers),
        ],
    )
    yield from races(f"Python, logistic lasso, {data}", result, {"glum": by_glum, "glmnet": by_glmnet}, 1.5)


def negative_binomial(run: Run) -> Iterator[Row]:
    data = rows(run, "negative_binomial")

    def ours() -> list[float]:
        fitted = fit(data, "negative_binomial")
        return [*fitted.params.values(), fitted.theta]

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
    result, theirs = run.in_turns(clocked(ours), peers=[in_r(run, data.columns(), prepare, slopes)])
    work, peer = f"Python, logistic with all marginal effects, {data}", f"marginaleffects, {PEERS_INPUTS} input, no fit"
    yield race(work, result, peer, theirs, 10, digits=LOOSE_DIGITS)
