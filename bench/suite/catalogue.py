"""The cases by name, and the arguments that choose them."""

import argparse
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial

from suite.cases import (
    calls,
    effects,
    factors,
    files,
    groups,
    history,
    levels,
    live,
    losses,
    neighbours,
    penalties,
    predict,
    served,
    small,
    solver,
    spark,
)
from suite.measure import Row, Run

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
    "loss-logistic": partial(losses.glm, loss="logistic"),
    "loss-poisson": partial(losses.glm, loss="poisson"),
    "loss-lasso": losses.lasso,
    "loss-huber": losses.huber,
    "loss-quantile": losses.quantile,
    "loss-quantile-wide": losses.wide_quantile,
    "loss-memory": losses.ten_times,
    "effects-one": partial(effects.at_random, count=1),
    "effects-three": partial(effects.at_random, count=3),
    "effects-weak": effects.weakly_connected,
    "effects-poisson": effects.poisson,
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
    "writers": calls.writers,
    "neighbours": neighbours.stalls,
    "spark": spark.fit,
}


def parse_arguments(parser: argparse.ArgumentParser, names: list[str], default: list[str]) -> argparse.Namespace:
    """Adds the arguments that every command has, and turns patterns into names."""
    parser.add_argument("cases", nargs="*", default=default, help="names, or patterns such as solver-*")
    parser.add_argument("--scale", type=float, required=True)
    parser.add_argument("--repeats", type=int, required=True)
    arguments = parser.parse_args()
    for pattern in arguments.cases:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no case matches {pattern}; there are {', '.join(names)}")
    if arguments.scale <= 0 or arguments.repeats < 1:
        parser.error("the scale and the repeats must be positive")
    arguments.cases = [name for name in names if any(fnmatch(name, pattern) for pattern in arguments.cases)]
    return arguments
