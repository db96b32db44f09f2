"""Results as Markdown tables."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from tabulate import tabulate
from threadpoolctl import threadpool_info

from suite import mlserver
from suite.measure import Row
from suite.processes import GRAMIAN, output

PEERS = "numpy scipy scikit-learn statsmodels pandas polars polars-ols polars-online river pyspark duckdb"
SPEED_HEADER = ["Work", "Gramian", "Against", "Theirs", "Ratio", "Target"]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float, unit: str) -> str:
    if unit == "s":
        prefixes = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
        unit = next((name for name, size in prefixes.items() if value >= size), "ns")
        value /= prefixes[unit]
    return rounded(value) + (unit if unit in ("/s", "%") else f" {unit}")


def verdict(advantage: float, unit: str) -> str:
    if unit == "standard errors":  # ours is only rounding, so a ratio says nothing
        return ""
    if round(advantage, 2) == 1:
        return "level"
    better, worse = ("less", "more") if unit in ("KiB", "MiB") else ("faster", "slower")
    return f"{rounded(advantage)}× {better}" if advantage >= 1 else f"{rounded(1 / advantage)}× {worse}"


def cells(row: Row) -> list[str]:
    theirs = ratio = target = ""
    if row.theirs is not None:
        theirs, ratio = amount(row.theirs, row.unit), verdict(row.over(row.theirs), row.unit)
    if row.target is not None:
        if row.theirs is None:
            target = amount(row.target, row.unit)
        else:
            target = f"{row.target:g}×" if row.target >= 1 else f"within {1 / row.target:.3g}×"
        target += ": met" if row.met else ": **missed**"
    return [row.work, amount(row.ours, row.unit), row.against, theirs, ratio, target]


def speed_lines(rows: list[Row]) -> list[list[str]]:
    lines = [cells(row) for row in rows]
    for above, row, line in zip(rows, rows[1:], lines[1:], strict=False):
        if row.work == above.work:
            line[:2] = "", ""
    return lines


def speed(rows: list[Row]) -> str:
    return markdown(SPEED_HEADER, speed_lines(rows))


def amend(page: str, rows: list[Row]) -> str:
    """Replaces the speed table's lines for the same work as these rows. New work goes at its end."""
    table = page[page.index("<!-- speed -->") : page.index("<!-- /speed -->")]
    old = [[cell.strip() for cell in line.split("|")] for line in re.findall(r"^\|(.*)\|$", table, re.MULTILINE)[2:]]
    works = by_work(old) | by_work(speed_lines(rows))
    return fill(page, "speed", markdown(SPEED_HEADER, [line for lines in works.values() for line in lines]))


def by_work(lines: list[list[str]]) -> dict[str, list[list[str]]]:
    works: dict[str, list[list[str]]] = {}
    work = ""
    for line in lines:
        work = line[0] or work
        works.setdefault(work, []).append(line)
    return works


def accuracy(files: dict[str, dict[str, float]]) -> str:
    lines = [[name, *(f"{value:.1f}" for value in digits.values())] for name, digits in files.items()]
    return markdown(["File", *next(iter(files.values()))], lines)


def markdown(header: list[str], lines: list[list[str]]) -> str:
    return str(tabulate(lines, header, tablefmt="github", disable_numparse=True))


def machine() -> str:
    processor = "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1])
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernel, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    installed = {package.name: package.version for package in distributions()}
    peers = [f"{name} {installed[name]}" for name in PEERS.split() if name in installed]
    peers.append(output(mlserver.BIN / "python", "-c", "import mlserver; print('MLServer', mlserver.__version__)"))
    lines = {
        "Hardware": f"{processor or platform.machine()}, {cores} cores, {memory:.0f} GiB, Linux",
        "Gramian": ", ".join(output(GRAMIAN, "version").splitlines()),
        "Peers": f"Python {platform.python_version()}, {', '.join(peers).strip()}",
        "Their BLAS": ", ".join(sorted(blas)),
    }
    return "\n".join(f"- {name}: {text}" for name, text in lines.items())


def fill(page: str, name: str, text: str) -> str:
    """Replaces what stands between a pair of markers."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    return f"{page[: page.index(start)]}{start}\n\n{text}\n\n{page[page.index(end) :]}"
