"""Correct digits on NIST's linear least-squares files."""

import re
import tempfile
from pathlib import Path
from typing import Any

import gramian
import numpy as np
from sklearn.linear_model import LinearRegression

from suite import peers
from suite.data import Floats
from suite.processes import output
from suite.r import RSCRIPT

CERTIFIED_DIGITS = 15

# Binary files keep R from rounding the numbers anew.
LM = """
arguments <- commandArgs(TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), nrow = as.integer(arguments[2]))
cat(sprintf("%a", coef(lm(values[, 1] ~ 0 + values[, -1], tol = as.numeric(arguments[3])))))
"""


def table(folder: Path) -> dict[str, dict[str, float]]:
    if not (paths := sorted(folder.glob("*.dat"))):
        raise SystemExit(f"{folder} has no .dat files")
    with gramian.local() as client, tempfile.TemporaryDirectory() as scratch:
        return {path.stem: measure(path, client, Path(scratch)) for path in paths}


def measure(path: Path, client: Any, scratch: Path) -> dict[str, float]:
    text = path.read_text()
    parameters = dict(re.findall(r"^\s+(B\d+)\s+(\S+)\s+\S+\s*$", text, re.MULTILINE))
    certified, intercept = np.array(list(parameters.values()), dtype=float), "B0" in parameters
    ((first, last),) = re.findall(r"Data\s+\(lines (\d+) to (\d+)\)", text)
    y, *inputs = np.loadtxt(text.splitlines()[int(first) - 1 : int(last)], unpack=True)

    # A file has either one input and its powers, or an input for each slope.
    slopes = len(certified) - intercept
    x = np.column_stack([inputs[0] ** (k + 1) for k in range(slopes)] if len(inputs) == 1 else inputs)
    formula = f"y ~ {int(intercept)} + " + (f"poly(x0, {slopes})" if slopes > len(inputs) else ".")
    design = np.column_stack([np.ones(len(y)), x]) if intercept else x

    np.vstack([y, design.T]).tofile(scratch / "design")
    (scratch / "lm.R").write_text(LM)

    def r(tol: str = "1e-7") -> list[float]:
        printed = output(RSCRIPT, scratch / "lm.R", scratch / "design", str(len(y)), tol)
        return [float.fromhex(word) for word in printed.replace("NA", "nan").split()]

    def scikit_learn(**settings: float) -> Floats:
        return peers.coefficients(LinearRegression(fit_intercept=intercept, **settings), x, y)[int(not intercept) :]

    estimates = {
        "Gramian": list(client.fit(formula, {"y": y} | {f"x{j}": v for j, v in enumerate(inputs)}).params.values()),
        "R": r(),
        "R, tol=0": r("0"),
        "scikit-learn": scikit_learn(),
        "scikit-learn, tol=0": scikit_learn(tol=0),
        "statsmodels": peers.ols(design, y),
    }
    return {name: digits(np.array(values), certified) for name, values in estimates.items()}


def digits(estimates: Floats, certified: Floats) -> float:
    """The least over the coefficients. One that was dropped has none."""
    error = np.nan_to_num(np.abs((estimates - certified) / certified), nan=1).max()
    return abs(float(np.log10(np.clip(error, 10.0**-CERTIFIED_DIGITS, 1))))
