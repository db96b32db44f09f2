"""The hardware and versions that figures are taken with."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from threadpoolctl import threadpool_info

from suite import mlserver
from suite.processes import GRAMIAN, output
from suite.r import RSCRIPT

PYTHON_PEERS = """
numpy scipy scikit-learn statsmodels glum pyfixest pandas polars polars-ols polars-online river pyspark duckdb
"""
R_PEERS = "fixest", "glmnet", "lme4", "marginaleffects", "MASS", "mgcv", "quantreg"


def hardware() -> str:
    processor = "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1])
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{processor or platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, Linux"


def versions() -> dict[str, str]:
    installed = {package.name: package.version for package in distributions()}
    in_python = [f"{name} {installed[name]}" for name in PYTHON_PEERS.split() if name in installed]
    in_python.append(output(mlserver.BIN / "python", "-c", "import mlserver; print('MLServer', mlserver.__version__)"))
    in_r = f'cat(format(getRversion()), sapply(c{R_PEERS}, \\(name) paste(name, packageVersion(name))), sep = ", ")'
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernel, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "Gramian": ", ".join(output(GRAMIAN, "version").splitlines()),
        "Python": f"{platform.python_version()}, {', '.join(in_python).strip()}",
        "Its BLAS": ", ".join(sorted(blas)),
        "R": output(RSCRIPT, "-e", in_r),
    }
