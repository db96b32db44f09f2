"""The kinds of peer. Each starts from a data frame in memory, but for scikit-learn, which gets arrays."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from suite.measure import Result, Side
from suite.r import in_r
from suite.survey.job import Job, Peer


def r(name: str, work: str, prepare: str = "") -> Peer:
    """In the code, FORMULA is the feature's, d the frame, x its columns x1, x2, …, and X those with an intercept."""

    def side(job: Job) -> Side:
        frame = job.frame.with_columns(pl.col(pl.Datetime).dt.epoch("s"), pl.col(pl.String).rank("dense"))
        code = [text.replace("FORMULA", job.feature.formula) for text in (prepare, work)]
        start = ["suppressMessages({ library(splines); library(MASS) })"]
        start += [f"suppressMessages(library({name}))"] * (name != "R")
        threads = 1 if job.small else 0  # which is all of them
        start += [f"setFixest_nthreads({threads}); setFixest_notes(FALSE)"] * (name == "fixest")
        for column, kind in job.frame.schema.items():
            if kind in (pl.Enum, pl.String) or kind.is_integer():
                start.append(f"d${column} <- {'' if kind.is_integer() else 'factor'}(as.integer(d${column}))")
        start += ['x <- as.matrix(d[grep("^x", names(d))]); X <- cbind(1, x)']
        start += ["each <- function(key, f) unlist(lapply(split(seq_along(key), key), f), use.names = FALSE)"]
        columns = {series.name: series.to_physical().to_numpy() for series in frame}
        return in_r(job.run, columns, "\n".join([*start, code[0]]), code[1], "min")

    return Peer(name, side)


def fixest(arguments: str = "", answer: str = "coef(fit)", formula: str = "FORMULA", fit: str = "feols") -> Peer:
    """Its fit has standard errors, as Gramian's has."""
    settings = ", ".join(filter(None, [formula, "d", 'fixef.rm = "none"', arguments]))
    return r("fixest", f"fit <- {fit}({settings}); se(fit); {answer}")


def loop(work: str, name: str = "R") -> Peer:
    """Does the work for each firm, whose rows are i."""
    return r(name, f"each(d$firm, function(i) {work})")


def glmnet(arguments: str) -> str:
    return f"as.vector(coef(glmnet({arguments}, control = list(thresh = 1e-14))))"


def lme4(answer: str = "fixef(fit)", arguments: str = "", fit: str = "lmer") -> Peer:
    settings = ", ".join(filter(None, ["FORMULA, d", arguments]))
    return r("lme4", f"fit <- {fit}({settings}); vcov(fit); {answer}")


def bam(formula: str, arguments: str = "") -> str:
    """Gives the call with Gramian's bases. With discrete = TRUE, or in several chunks, it would place other knots."""
    cubic = re.sub(r"\bs\((\w+)\)", r's(\1, bs = "cr")', formula)
    return f"bam({', '.join(filter(None, [cubic, 'data = d, chunk.size = nrow(d)', arguments]))})"


def python(name: str, prepare: Callable[[Job], Callable[[], Any]]) -> Peer:
    """prepare returns the work to time."""

    def side(job: Job) -> Side:
        turn = job.clocked(prepare(job))

        def limited() -> Result:
            with threadpool_limits(1 if job.small else None):
                return turn()

        return limited

    return Peer(name, side)


def scikit_learn(kind: str, **arguments: Any) -> Peer:
    def prepare(job: Job) -> Callable[[], Any]:
        estimator = getattr(import_module("sklearn.linear_model"), kind)(**arguments)
        x, y = job.frame.select("^(x.*|twin)$").to_numpy(), job.frame[:, 0].to_numpy()
        return lambda: np.append(estimator.fit(x, y).intercept_, estimator.coef_)

    return python("scikit-learn", prepare)


def glum(formula: str = "", family: str = "normal", **arguments: Any) -> Peer:
    """Without a formula it takes the frame's columns as they are, which is quicker."""

    def prepare(job: Job) -> Callable[[], Any]:
        settings = {"alpha": 0, "drop_first": True, "gradient_tol": 1e-8, "formula": formula or None} | arguments
        estimator = import_module("glum").GeneralizedLinearRegressor(family=family, **settings)
        x = job.frame.to_pandas()
        y = x.pop(x.columns[0])
        return lambda: np.append(estimator.fit(x, y).intercept_, estimator.coef_)

    return python("glum", prepare)


def statsmodels(read: Callable[[Any, Any], Any], model: str = "ols") -> Peer:
    """Times a read of a fit and its frame."""

    def prepare(job: Job) -> Callable[[], Any]:
        frame = job.frame.to_pandas()
        fit = getattr(import_module("statsmodels.formula.api"), model)(job.feature.formula, frame).fit(disp=False)
        return lambda: read(fit, frame)

    return python("statsmodels", prepare)


def z_scores(fit: Any, frame: Any) -> Any:
    prediction = fit.get_prediction(frame)
    return (frame["y"] - prediction.predicted_mean) / prediction.se_obs


def _kmers(job: Job) -> Callable[[], Any]:
    counter = import_module("sklearn.feature_extraction.text").CountVectorizer(analyzer="char", ngram_range=(2, 2))
    estimator = import_module("sklearn.linear_model").LinearRegression()
    texts, y = job.frame["dna"].to_list(), job.frame["y"].to_numpy()
    return lambda: np.append(estimator.fit(counter.fit_transform(texts).toarray(), y).intercept_, estimator.coef_)


KMERS = python("scikit-learn", _kmers)


def rolling(window: int) -> Peer:
    """polars-ols gives no standard errors. Like History here, it answers from the first full window."""

    def prepare(job: Job) -> Callable[[], Any]:
        ols, time = import_module("polars_ols"), job.feature.settings["time"]
        fit = ols.compute_rolling_least_squares(
            "y", "x1", add_intercept=True, mode="coefficients", rolling_kwargs=ols.RollingKwargs(window_size=window)
        )
        fit = fit.over(job.feature.settings["group_by"]) if "group_by" in job.feature.settings else fit
        full = pl.col(time) >= window - 1
        return lambda: job.frame.select(time, fit).filter(full).drop(time).unnest("coefficients")

    return python("polars-ols", prepare)


def _decayed(job: Job) -> Callable[[], Any]:
    def mean(values: Any) -> Any:
        return values.ewm_mean(half_life=job.feature.settings["half_life"])

    x, y = pl.col("x1"), pl.col("y")
    slope = (mean(x * y) - mean(x) * mean(y)) / (mean(x * x) - mean(x) ** 2)
    return lambda: job.frame.select(slope, mean(y) - slope * mean(x))[job.feature.asking["start"] :]


DECAYED = python("Polars", _decayed)


def _plot(job: Job) -> Callable[[], Any]:
    def work() -> Any:
        x, y = job.frame["x1"].to_numpy(), job.frame["y"].to_numpy()
        line, figure = np.polyfit(x, y, 1), import_module("matplotlib.figure").Figure()
        figure.add_subplot().plot(x, y, ",", [-4, 4], np.polyval(line, [-4, 4]))
        figure.savefig(job.run.scratch / "peer.png")
        return line

    return work


PLOT = python("matplotlib", _plot)
