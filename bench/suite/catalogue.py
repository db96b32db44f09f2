"""The cases by name."""

from collections.abc import Callable, Iterator
from functools import partial

import gramian

from suite.cases import (
    calls,
    effects,
    factors,
    families,
    files,
    groups,
    history,
    kept,
    levels,
    live,
    losses,
    mixed,
    neighbours,
    penalties,
    predict,
    served,
    small,
    solver,
    spark,
    sql,
)
from suite.measure import Row, Run
from suite.survey.features import FEATURES

CASES: dict[str, Callable[[Run], Iterator[Row]]] = {
    "kernel": solver.kernel,
    "solver-10": partial(solver.fit, columns=10, target=10),
    "solver-100": partial(solver.fit, columns=100, target=12),
    "solver-1000": partial(solver.fit, columns=1000, lstsq_target=1),
    "served-100": partial(served.from_go, columns=100, target=4, bytes_target=1 / 2),
    "served-1000": partial(served.from_go, columns=1000, target=1.5),
    "python": served.from_python,
    "python-small": small.few_rows,
    "python-targets": small.many_targets,
    "factors": partial(factors.fit, loss=""),
    "factors-logistic": partial(factors.fit, loss="logistic"),
    "penalties": penalties.dense,
    "penalties-sparse": penalties.sparse,
    "loss-logistic": partial(families.canonical, loss="logistic"),
    "loss-poisson": partial(families.canonical, loss="poisson"),
    "loss-gamma": partial(families.positive, loss="gamma"),
    "loss-tweedie": partial(families.positive, loss="tweedie"),
    "loss-negative-binomial": families.negative_binomial,
    "loss-lasso": families.lasso,
    "loss-huber": losses.huber,
    "loss-quantile": losses.quantile,
    "loss-quantile-wide": losses.wide_quantile,
    "loss-memory": losses.ten_times,
    "marginal-effects": families.marginal_effects,
    "effects-one": partial(effects.at_random, count=1),
    "effects-three": partial(effects.at_random, count=3),
    "effects-weak": effects.weakly_connected,
    "effects-poisson": effects.poisson,
    "mixed-slopes": mixed.slopes,
    "mixed-crossed": mixed.crossed,
    "mixed-smooths": mixed.smooths,
    "mixed-logistic": mixed.logistic,
    "mixed-ten-times": mixed.ten_times,
    "ten-times": served.ten_times,
    "groups-interleaved": partial(groups.fit, sort=False),
    "groups-sorted": partial(groups.fit, sort=True),
    "groups-logistic": groups.logistic,
    "groups-logistic-python": groups.logistic_from_python,
    "model-size": groups.model_size,
    "long-life": live.long_life,
    "steady-ingest": live.ingest,
    "wide-steps": live.wide_steps,
    "steps-of-levels": live.many_levels,
    "many-labels": live.many_labels,
    "slow-solves": live.slow_solves,
    "kept-refit": kept.add_and_predict,
    "kept-ingest": kept.ingest,
    "kept-stale": kept.stale_predict,
    "kept-ten-times": kept.ten_times,
    "kept-categories": kept.categories,
    "history-length": history.length,
    "history-groups": history.groups,
    "history-frame": history.frame_to_frame,
    "csv": files.fit,
    "predict-python": predict.from_python,
    "predict-go": predict.from_go,
    "predict-csv": predict.from_file,
    "predict-levels": levels.predict,
    "predict-latency": calls.latency,
    "predict-rate": calls.rate,
    "sql-plain": sql.plain,
    "sql-levels": sql.many_levels,
    "writers": calls.writers,
    "neighbours": neighbours.stalls,
    "spark": spark.fit,
    "spark-traffic": spark.traffic,
}

# The survey's features, by the names that they have beside the cases.
FEATURE_CASES = {f"feature-{name}": name for name in FEATURES}


def measure(run: Run) -> Iterator[Row]:
    gramian.fit("y ~ 1", {"y": [0, 1]})  # starts the private server, which no case is to time
    return CASES[run.case](run)
