"""Runs the chosen cases, keeps their results, and writes the page and the chart."""

import argparse
import json
import shutil
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from suite import accuracy, chart, report
from suite.arguments import parse_arguments
from suite.catalogue import CASES
from suite.measure import HOME, OUT, Row, Run
from suite.processes import output
from suite.r import RSCRIPT

DOCS = HOME.parent / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite", description=__doc__)
    parser.add_argument("--nist", type=Path)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--amend", action="store_true")
    arguments = parse_arguments(parser, [*CASES, "accuracy"], default=["*"])
    if arguments.amend and (arguments.scale != 1 or arguments.profile):
        parser.error("only figures at scale 1, taken without a profile, can amend the page")
    path = OUT / f"results-{arguments.scale:g}.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        for name in arguments.cases:
            start = time.monotonic()
            if name in CASES:
                if arguments.profile:
                    shutil.rmtree(OUT / "profiles" / name, ignore_errors=True)
                rows = list(
                    CASES[name](Run(name, arguments.scale, arguments.repeats, arguments.profile, Path(scratch)))
                )
                results[name], text = [asdict(row) for row in rows], report.speed(rows)
            elif arguments.nist:
                results[name] = accuracy.table(arguments.nist, Path(scratch))
                text = report.accuracy(results[name])
            else:
                text = "Not run: give NIST=FOLDER."
            print(f"\n{name} ({time.monotonic() - start:.0f} s)\n{text}", flush=True)
            if not arguments.profile:  # which slows what it watches
                path.write_text(json.dumps(results, indent=1))
    if arguments.amend:
        page = DOCS / "performance.md"
        rows = [Row(**row) for name in arguments.cases if name in CASES for row in results[name]]
        page.write_text(report.amend(page.read_text(), rows))
    elif not arguments.profile:
        publish(results, DOCS if arguments.scale == 1 and results.keys() >= CASES.keys() else OUT)


def publish(results: dict[str, Any], folder: Path) -> None:
    rows = [Row(**row) for name in CASES for row in results.get(name, [])]
    page = report.fill((DOCS / "performance.md").read_text(), "speed", report.speed(rows))
    page = report.fill(page, "machine", report.machine())
    if "accuracy" in results:
        table, version = report.accuracy(results["accuracy"]), output(RSCRIPT, "-e", "cat(format(getRversion()))")
        page = report.fill(page, "accuracy", f"{table}\n\nR is version {version}.")
    (folder / "performance.md").write_text(page)
    chart.draw(rows, folder / "images" / "benchmark.svg")
    met = [row.met for row in rows if row.target is not None]
    print(f"\n{sum(met)} of {len(met)} targets are met: see {folder / 'performance.md'}")


main()
