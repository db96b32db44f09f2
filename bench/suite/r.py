"""Peers in R, each turn in a process of its own."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from suite.measure import HOME, RUNS_IN_A_TURN, VERY_LONG_SECONDS, Result, Run, Side
from suite.processes import output

RSCRIPT = HOME / ".venv" / "r" / "bin" / "Rscript"

SCRIPT = """
d <- as.data.frame(matrix(readBin("{data}", "double", {rows} * {columns}), {rows}))
names(d) <- c({names})
{prepare}
seconds <- c()
while (length(seconds) < {runs} && !isTRUE(seconds[1] > {very_long})) {{
  invisible(gc())
  start <- Sys.time()  # system.time rounds to milliseconds
  answers <- {{ {work} }}
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(sprintf("%a", c({statistic}(seconds), answers)))
"""


def in_r(run: Run, columns: Mapping[str, ArrayLike], prepare: str, work: str, statistic: str = "median") -> Side:
    """Times an expression that gives the answers, once prepare has run. The data frame is d."""

    def turn() -> Result:
        with tempfile.TemporaryDirectory(dir=run.scratch) as folder:
            data, script = Path(folder, "rows.f64"), Path(folder, "fit.R")
            values = np.array(list(columns.values()), dtype=np.float64)
            values.tofile(data)
            script.write_text(
                SCRIPT.format(
                    data=data,
                    columns=values.shape[0],
                    rows=values.shape[1],
                    names=", ".join(f'"{name}"' for name in columns),
                    prepare=prepare,
                    work=work,
                    statistic=statistic,
                    runs=RUNS_IN_A_TURN,
                    very_long=VERY_LONG_SECONDS,
                )
            )
            seconds, *answers = map(float.fromhex, output(RSCRIPT, script).split())
        return Result({"seconds": seconds}, answers)

    return turn
