"""The kernel and the solver, with no server."""

import re
from collections.abc import Iterator

import numpy as np

from suite import peers
from suite.data import dense
from suite.measure import Row, Run, clocked, fastest, race
from suite.processes import driven, go_benchmark


def kernel(run: Run) -> Iterator[Row]:
    printed = go_benchmark(run, "solver/internal/kernel", "Gram/^columns=100$/^rows=4096$")
    variants = {
        name: {unit: float(value) for value, unit in re.findall(r"(\S+) (\S+)", figures)}
        for name, figures in re.findall(r"rows=4096/(\w+)\S*\s+\d+(.*)", printed)
    }
    name, best = min(variants.items(), key=lambda variant: variant[1]["ns/product"])
    work, product = f"Kernel ({name}), 100 columns", best["ns/product"] / 1e9
    if "%peak" in best:
        yield Row(f"{work}: share of the FMA peak", "%", best["%peak"], target=65)
    yield Row(f"{work}: one product", "s", product, "the portable kernel", product * best["x-portable"])


def fit(run: Run, columns: int, target: float | None = None, lstsq_target: float | None = None) -> Iterator[Row]:
    data = dense(run, columns)
    work, design = f"Solver, {data}", data.design()
    ours, lstsq, normal, statsmodels, *layouts = run.in_turns(
        driven(run, "solver", data),
        peers=[
            clocked(peers.lstsq, design, data.y),
            clocked(lambda: np.linalg.solve(design.T @ design, design.T @ data.y)),
            clocked(peers.ols, design, data.y),
            *peers.scikit_learn(data),
        ],
    )
    yield race(work, ours, "scikit-learn", fastest(layouts), target)
    yield race(work, ours, "numpy lstsq", lstsq, lstsq_target)
    yield race(work, ours, "statsmodels", statsmodels)
    yield race(work, ours, "plain X'X in numpy (half the digits)", normal, role="shortcut")
