"""The features. To add one, add its line."""

from functools import partial
from typing import Any

from suite.survey import rivals
from suite.survey.job import Feature, Peer
from suite.survey.rivals import bam, fixest, glmnet, glum, lme4, loop, r, scikit_learn, statsmodels
from suite.survey.rows import WIDE


def terms(count: int) -> str:
    return " + ".join(f"x{j + 1}" for j in range(count))


def fit(formula: str, peer: Peer, **arguments: Any) -> Feature:
    """Any argument that is no field of a Feature is a setting of its model."""
    fields = {name: arguments.pop(name) for name in list(arguments) if name in Feature.__annotations__}
    return Feature(formula, peer, arguments, **fields)


def errors(formula: str, vcov: str, **arguments: Any) -> Feature:
    """Checks the standard errors, against those that these arguments ask fixest for."""
    return fit(formula, fixest(vcov, "se(fit)"), answer="coefficients.std_error", **arguments)


def estimator(formula: str, peer: Peer, kind: str, **arguments: Any) -> Feature:
    return Feature(formula, peer, call="estimator", asking={kind: arguments}, digits=5)


logistic = partial(fit, loss="logistic")
by_firm = partial(fit, group_by="firm")
by_day = partial(fit, time="day", step=1)
newey_west = partial(errors, step=1, covariance="newey_west")
predict = partial(fit, call="predict", answer="values")
interval = partial(predict, answer="upper")
diagnose = partial(fit, call="diagnose", answer="cooks_distances")
history = partial(fit, "y ~ x1", call="history", asking={"start": 49}, step=1, share=0.1)

X = terms(5)
Y, WON, VISITS = f"y ~ {X}", f"won ~ {X}", f"visits ~ {X}"
COST, CLAIMS = f"cost ~ {X}", f"claims ~ {X}"
Y_30, WON_30 = f"y ~ {terms(30)}", f"won ~ {terms(30)}"
IV = "price ~ x6 + x7"
POOLED, SLOPED, SMOOTH = f"sales ~ {X} + (1 | firm)", f"sales ~ {X} + (x1 | firm)", "wavy ~ s(x1) + s(x2) + x3"
CUT = "cut(x1, c(-9, -1, 0, 1, 9))"
UNSCALED = "ssc = ssc(K.adj = FALSE)"
NEWTON = {"solver": "newton-cholesky", "tol": 1e-9}
DESCENT = {"alpha": 0.05, "precompute": True, "tol": 1e-10}

# The peers that several features share, or that are too long for a line.
FOURIER = fixest(formula="y ~ " + " + ".join(f"{f}({k} * 2 * pi * x1 / 5)" for k in (1, 2, 3) for f in ("sin", "cos")))
RBF = fixest(formula="y ~ " + " + ".join(f"exp(-(x1 - {center})^2 / 2)" for center in range(-2, 3)))
CALENDAR = r("fixest", 'at <- as.POSIXlt(d$stamp, "UTC"); d$m <- at$mon; d$h <- at$hour; coef(feols(y ~ i(m) + h, d))')
FOLDS = r("R", "mean(each(d$f, function(i) (d$y[i] - X[i, ] %*% .lm.fit(X[-i, ], d$y[-i])$coefficients)^2))")
LOGISTIC = scikit_learn("LogisticRegression", C=float("inf"), **NEWTON)
NNLS = scikit_learn("LinearRegression", positive=True)
FEGLM = fixest('family = "binomial", glm.tol = 1e-12, fixef.tol = 1e-9', fit="feglm")
COUNTS = fixest('family = "binomial", weights = rep(5, nrow(d))', formula=f"I(sold / 5) ~ {X}", fit="feglm")
GLM_CLUSTERS = fixest(f'family = "binomial", glm.tol = 1e-12, cluster = ~worker, {UNSCALED}', "se(fit)", fit="feglm")
DEVIANCES = r("R", "anova(glm(FORMULA, binomial, d))$Deviance[-1]")
GLM_LASSO = r("glmnet", glmnet('x, d$won, "binomial", lambda = 0.02, standardize = FALSE'))
GLM_LASSO_CV = r("glmnet", 'as.vector(coef(cv.glmnet(x, d$won, family = "binomial"), "lambda.min"))')
SLOPES = r("marginaleffects", "avg_slopes(glm(FORMULA, binomial, d))$estimate")
RLM = r("MASS", "coef(rlm(X, d$y, acc = 1e-9, maxit = 100))")
PFN = r("quantreg", "suppressWarnings(rq.fit.pfn(X, d$y, 0.9, eps = 1e-10))$coefficients")
RQ_LASSO = r("quantreg", "rq.fit.lasso(X, d$y, lambda = c(0, rep(0.1 * nrow(d), 5)))$coefficients")
EACH_OLS = ".lm.fit(X[i, ], d$y[i])$coefficients"
EACH_HC0 = loop("{ z <- X[i, ]; sqrt(colSums((z %*% solve(crossprod(z)) * .lm.fit(z, d$y[i])$residuals)^2)) }")
EACH_LASSO = loop(glmnet("x[i, ], d$y[i], lambda = 0.05, standardize = FALSE"), "glmnet")
EACH_GLM = loop("glm.fit(X[i, ], d$won[i], family = binomial())$coefficients")
EACH_RLM = loop("coef(rlm(X[i, ], d$y[i], acc = 1e-9, maxit = 200))", "MASS")
EACH_RQ = loop("rq.fit.br(X[i, ], d$y[i])$coefficients", "quantreg")
REFIT = loop(EACH_OLS)
ANOVA = r("R", 'head(anova(lm(FORMULA, d))[["F value"]], -1)')
CONTRAST = fixest(answer="sqrt(sum(vcov(fit)[2:3, 2:3]))")
WALD = fixest(answer='wald(fit, "^f", print = FALSE)$stat')
INFLATION = fixest(answer="diag(solve(cor(x)))")
EIGENVALUES = fixest(answer="eigen(cov2cor(crossprod(X)))$values")
PREDICT = statsmodels(lambda fit, d: fit.predict(d))
CONFIDENCE = statsmodels(lambda fit, d: fit.get_prediction(d).conf_int()[:, 1])
PREDICTION = statsmodels(lambda fit, d: fit.get_prediction(d).conf_int(obs=True)[:, 1])
PREDICT_EFFECTS = r("fixest", "predict(fit, d)", prepare="fit <- feols(FORMULA, d, fixef.tol = 1e-10)")
PREDICT_GROUPS = r(
    "R",
    "rowSums(X * b[match(d$firm, firms), ])",
    prepare=f"b <- t(matrix(each(d$firm, function(i) {EACH_OLS}), 6)); firms <- sort(unique(d$firm))",
)
GLM_INFLUENCE = r("R", "cooks.distance(fit)", prepare="fit <- glm(FORMULA, binomial, d, epsilon = 1e-14)")
GLMER = lme4(arguments="binomial, nAGQ = 0", fit="glmer")
PREDICT_RANDOM = r("lme4", "predict(fit, d)", prepare="fit <- lmer(FORMULA, d)")
BAM = r("mgcv", f"sqrt({bam(SMOOTH)}$sig2)")
BAM_LOGISTIC = r("mgcv", f"coef({bam('renewed ~ s(x1) + x2', 'family = binomial')})[1:2]")
PREDICT_SMOOTH = r("mgcv", "predict(fit, d)", prepare=f"fit <- {bam(SMOOTH)}")

# fmt: off
FEATURES = {
    "plain": fit(Y, fixest()),
    "wide": fit(f"y ~ {terms(WIDE)}", fixest(), share=0.1),
    "missing-values": fit("y ~ x1 + x2 + x3 + x4 + gappy", fixest()),
    "weights": fit(Y, fixest("weights = ~w"), weights="w"),
    "frequencies": fit(Y, fixest("weights = ~times"), weights="times", frequency_weights=True),
    "offset": fit(f"{Y} + offset(w)", fixest()),

    "factor": fit(f"{Y} + f", fixest()),
    "factor-of-text": fit(f"{Y} + text", fixest()),
    "factor-of-numbers": fit(f"{Y} + factor(year)", fixest()),
    "factor-many-levels": fit(f"{Y} + many", glum()),
    "interaction-numbers": fit(f"y ~ ({X})^2", fixest(formula=f"y ~ ({X}) * ({X})")),
    "interaction-factor": fit("y ~ (x1 + x2) * f", fixest()),
    "interaction-factors": fit("y ~ x1 + f * g", glum("x1 + f * g")),
    "interaction-many-levels": fit("y ~ x1 * many", glum("x1 * many")),
    "transforms": fit("y ~ log(w) + exp(x1) + sqrt(abs(x2)) + I(x3^2) + sin(x4)", fixest()),
    "conditions": fit("y ~ I(x1 > 0 & x2 < 1) + ifelse(x3 > 0, x4, x5) + pmax(x2, 0)", fixest()),
    "cut": fit(f"y ~ {CUT}", fixest(formula=f"y ~ factor({CUT})")),
    "calendar": fit("y ~ factor(month(stamp)) + hour(stamp)", CALENDAR),
    "poly": fit("y ~ poly(x1, 5, raw = TRUE)", fixest()),
    "bs": fit("y ~ bs(x1, df = 8)", fixest()),
    "ns": fit("y ~ ns(x1, df = 8)", fixest()),
    "ns-knots": fit("y ~ ns(x1, knots = c(-1, 0, 1), Boundary.knots = c(-3, 3))", fixest()),
    "ns-by-factor": fit("y ~ ns(x1, df = 4) * g", fixest()),
    "fourier": fit("y ~ fourier(x1, 5, 3)", FOURIER),
    "rbf": fit("y ~ rbf(x1, c(-2, -1, 0, 1, 2), 1)", RBF),
    "kmers": fit("y ~ kmers(dna, 2)", rivals.KMERS, share=0.25),
    "scale": fit("y ~ scale(x1) + scale(x2) + scale(x3)", fixest()),
    "scale-inside": fit("y ~ x1 + I(scale(x1)^2)", fixest()),

    "hc0": errors(Y, f'vcov = "hetero", {UNSCALED}', covariance="HC0"),
    "hc1": errors(Y, 'vcov = "hetero"', covariance="HC1"),
    "hc2": errors(Y, f'vcov = "hc2", {UNSCALED}', covariance="HC2"),
    "hc3": errors(Y, f'vcov = "hc3", {UNSCALED}', covariance="HC3"),
    "cluster": errors(Y, "cluster = ~worker", cluster="worker"),
    "cluster-two-way": errors(Y, "cluster = ~worker + year", cluster=["worker", "year"]),
    "cluster-live": errors(Y, "cluster = ~firm", partition_by="firm", covariance="cluster"),
    "newey-west": newey_west(Y, "vcov = NW(5) ~ t", time="t", lags=5, share=0.1),
    "driscoll-kraay": newey_west(Y, "vcov = DK(3) ~ day", time="day", lags=3),

    "effects-one": fit(f"{Y} | worker", fixest()),
    "effects-three": errors(f"{Y} | worker + firm + year", "cluster = ~worker", cluster="worker", digits=4),
    "effects-combined": fit(f"{Y} | f^year", fixest()),
    "effects-weights": fit(f"{Y} | worker + year", fixest("weights = ~w"), weights="w", digits=4),
    "effects-hc1": errors(f"{Y} | worker + year", 'vcov = "hetero"', covariance="HC1", digits=4),
    "effects-live": fit(f"{Y} | firm", fixest(), partition_by="firm"),
    "effects-event-study": errors("y ~ i(year, x1, ref = 2010) | firm + year", "~firm", cluster="firm", digits=4),
    "effects-poisson": fit(f"{VISITS} | firm + year", fixest(fit="fepois"), loss="poisson", digits=4),
    "effects-logistic": logistic(f"{WON} | firm + year", FEGLM, digits=4),
    "instruments": fit(f"y ~ x1 + x2 + x3 | {IV}", fixest()),
    "instruments-hc1": errors(f"y ~ x1 + x2 + x3 | {IV}", 'vcov = "hetero"', covariance="HC1"),
    "instruments-effects": errors(f"y ~ x1 + x2 | worker | {IV}", "cluster = ~worker", cluster="worker"),

    "random-intercepts": fit(POOLED, lme4(), digits=4, share=0.25),
    "random-slopes": fit(SLOPED, lme4(), digits=4, share=0.25),
    "random-crossed": fit(f"{POOLED} + (1 | year)", lme4(), digits=4, share=0.25),
    "random-nested": fit(f"sales ~ {X} + (1 | firm/year)", lme4(), digits=4, share=0.25),
    "random-logistic": logistic(f"renewed ~ {X} + (1 | firm)", GLMER, digits=2, share=0.1),
    "smooths": fit(SMOOTH, BAM, answer="sigma"),
    "smooth-logistic": logistic("renewed ~ s(x1) + x2", BAM_LOGISTIC, digits=3, share=0.25),

    "ridge": fit(Y_30, scikit_learn("Ridge", alpha=10), ridge=10, share=0.25),
    # Where the peer chooses its penalty another way, or on other folds, the coefficients are only near.
    "ridge-gcv": fit(Y, scikit_learn("RidgeCV"), ridge_gcv=True, digits=2),
    "lasso": fit(Y_30, scikit_learn("Lasso", **DESCENT), lasso=0.05, share=0.25),
    "lasso-standardized": fit(Y, r("glmnet", glmnet("x, d$y, lambda = 0.05")), lasso=0.05, standardize=True),
    "lasso-cv": fit(Y, scikit_learn("LassoCV", cv=10), lasso_cv=True, digits=1),
    "elastic-net": fit(Y_30, scikit_learn("ElasticNet", **DESCENT), lasso=0.05, l1_ratio=0.5, share=0.25),
    "minimum-norm": fit(f"{Y} + twin", scikit_learn("LinearRegression"), minimum_norm=True),
    "cross-validate": fit(Y, FOLDS, partition_by="f", cross_validate=True, answer="cross_validation_error"),

    "logistic": logistic(WON, LOGISTIC),
    "logistic-counts": logistic(f"cbind(sold, 5 - sold) ~ {X}", COUNTS, digits=4),
    "logistic-factor": logistic(f"{WON} + f + many", glum(family="binomial"), digits=4),
    "logistic-cluster": logistic(WON, GLM_CLUSTERS, cluster="worker", answer="coefficients.std_error", digits=4),
    "logistic-anova": logistic(WON, DEVIANCES, anova=True, answer="anova.deviance", share=0.25),
    "logistic-ridge": logistic(WON, scikit_learn("LogisticRegression", C=0.1, **NEWTON), ridge=10),
    "logistic-lasso": logistic(WON_30, GLM_LASSO, lasso=0.02, digits=4, share=0.25),
    "logistic-lasso-cv": logistic(WON, GLM_LASSO_CV, lasso_cv=True, digits=1, share=0.05),
    "poisson": fit(VISITS, scikit_learn("PoissonRegressor", alpha=0, **NEWTON), loss="poisson"),
    "poisson-offset": fit(f"{VISITS} + offset(log(w))", fixest(fit="fepois"), loss="poisson"),
    "quasipoisson": fit(CLAIMS, fixest('family = "quasipoisson"', fit="feglm"), loss="quasipoisson", digits=4),
    "negative-binomial": fit(CLAIMS, fixest(fit="fenegbin"), loss="negative_binomial", digits=4),
    "gamma": fit(COST, scikit_learn("GammaRegressor", alpha=0, **NEWTON), loss="gamma"),
    "tweedie": fit(CLAIMS, scikit_learn("TweedieRegressor", power=1.5, alpha=0, **NEWTON), loss="tweedie"),
    "probit": fit(WON, fixest('family = "probit", glm.tol = 1e-12', fit="feglm"), loss="probit", digits=4),
    "huber": fit(Y, RLM, loss="huber"),
    "quantile": fit(Y, PFN, loss="quantile", quantile=0.9, digits=3),
    "quantile-lasso": fit(Y, RQ_LASSO, loss="quantile", lasso=0.05, digits=2, share=0.25),

    "groups": by_firm(Y, REFIT),
    "groups-hc0": by_firm(Y, EACH_HC0, covariance="HC0", answer="coefficients.std_error"),
    "groups-lasso": by_firm(Y, EACH_LASSO, lasso=0.05, digits=4, share=0.25),
    "groups-logistic": by_firm(WON, EACH_GLM, loss="logistic", digits=4, share=0.25),
    "groups-huber": by_firm(Y, EACH_RLM, loss="huber", share=0.25),
    "groups-quantile": by_firm(Y, EACH_RQ, loss="quantile", share=0.25),
    "window": by_day(Y, fixest("subset = ~day > max(day) - 500"), window=500),
    "decay": by_day(Y, fixest("weights = 2^((d$day - max(d$day)) / 100)"), half_life=100),

    "anova": fit(f"{Y} + f", ANOVA, anova=True, answer="anova.f_statistic"),
    "contrast": fit(Y, CONTRAST, contrasts="x1 + x2", answer="contrasts.std_error"),
    "marginal-effects": logistic(WON, SLOPES, marginal_effects=True, answer="marginal_effects.estimate", share=0.1),
    "joint-test": fit(f"{Y} + f", WALD, tests=["f"], answer="tests.f_statistic"),
    "sub-model": fit(Y, fixest(formula="y ~ x1 + x2"), submodel="y ~ x1 + x2"),
    "covariance-matrix": fit(Y, fixest(answer="vcov(fit)"), covariance_matrix=True, answer="covariance_matrix"),
    "variance-inflation": fit(Y, INFLATION, variance_inflation=True, answer="coefficients.variance_inflation"),
    "eigenvalues": fit(Y, EIGENVALUES, eigenvalues=True, answer="eigenvalues"),

    "predict": predict(Y, PREDICT),
    "predict-factor": predict(f"{Y} + f", PREDICT),
    "predict-spline": predict("y ~ bs(x1, df = 8)", PREDICT),
    "predict-logistic": predict(WON, statsmodels(lambda fit, d: fit.predict(d), "logit"), loss="logistic"),
    "predict-effects": predict(f"{Y} | worker + year", PREDICT_EFFECTS, digits=4),
    "predict-random": predict(SLOPED, PREDICT_RANDOM, digits=3, share=0.25),
    "predict-smooths": predict(SMOOTH, PREDICT_SMOOTH, digits=4),
    "predict-groups": predict(Y, PREDICT_GROUPS, group_by="firm"),
    "predict-confidence": interval(Y, CONFIDENCE, asking={"interval": "confidence"}),
    "predict-interval": interval(f"{Y} + f", PREDICTION, asking={"interval": "prediction"}),
    "predict-score": predict(Y, statsmodels(rivals.z_scores), asking={"score": True}, answer="z_scores"),
    "diagnose": diagnose(Y, statsmodels(lambda fit, _: fit.get_influence().cooks_distance[0])),
    "diagnose-logistic": diagnose(WON, GLM_INFLUENCE, loss="logistic", digits=4),
    "history": history(rivals.rolling(50), time="t", window=50),
    "history-groups": history(rivals.rolling(50), time="tick", window=50, group_by="stock"),
    "history-estimates": history(rivals.rolling(50), time="tick", window=50, group_by="stock", call="estimates"),
    "history-decay": history(rivals.DECAYED, time="t", half_life=20),

    "partial-fit": fit(Y, fixest(), call="partial_fit"),
    "partial-fit-groups": by_firm(Y, REFIT, call="partial_fit"),
    "partial-fit-steps": by_day(Y, fixest(), call="partial_fit"),
    "partial-fit-random": fit(SLOPED, lme4(), call="partial_fit", digits=4, share=0.25),
    "partial-fit-logistic": logistic(WON, LOGISTIC, call="partial_fit"),
    # No peer keeps sums, so these stand against fitting all the rows again.
    "summary": by_firm(Y, REFIT, call="summary"),
    "merge": by_firm(Y, REFIT, call="merge"),
    "copy": by_firm(Y, REFIT, call="copy"),
    "export-import": by_firm(Y, REFIT, call="move"),

    "json-objects": fit(Y, fixest(), call="objects", share=0.25),
    "file-gzip": fit(Y, fixest(), file="csv.gz"),
    "file-json-lines": fit(Y, fixest(), file="jsonl"),
    "file-parquet": fit(f"{Y} + text", fixest(), file="parquet"),
    "file-xlsx": fit(Y, fixest(), file="xlsx", share=0.1),
    "plot": fit("y ~ x1", rivals.PLOT, call="plot"),

    "estimator-linear": estimator(Y_30, scikit_learn("LinearRegression"), "LinearRegression"),
    "estimator-ridge": estimator(Y_30, scikit_learn("Ridge", alpha=10), "Ridge", alpha=10),
    "estimator-lasso": estimator(Y_30, scikit_learn("Lasso", **DESCENT), "Lasso", alpha=0.05),
    "estimator-logistic": estimator(WON_30, scikit_learn("LogisticRegression", **NEWTON), "LogisticRegression"),
    "estimator-poisson": estimator(VISITS, scikit_learn("PoissonRegressor", **NEWTON), "PoissonRegressor"),
    "estimator-gamma": estimator(COST, scikit_learn("GammaRegressor", **NEWTON), "GammaRegressor"),
    "estimator-positive": estimator(Y, NNLS, "LinearRegression", positive=True),
    "estimator-huber": estimator(Y, RLM, "HuberRegressor", epsilon=1.345),
    "estimator-quantile": estimator(Y, PFN, "QuantileRegressor", quantile=0.9),
}
