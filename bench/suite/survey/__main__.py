"""Times the chosen features beside their peers, and writes the ratios, worst first."""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from suite.arguments import parse_arguments
from suite.measure import HOME, OUT, Row, Run
from suite.report import amount, fill, markdown
from suite.survey.features import FEATURES
from suite.survey.interfaces import INTERFACES
from suite.survey.timing import beside_peer, jobs, profile

PAGE = HOME / "survey.md"
SIZES = "large", "small"


def cell(row: Row) -> str:
    times = f"{row.advantage:.2g}" if row.advantage < 10 else f"{row.advantage:.0f}"
    return f"{times}× ({amount(row.ours, 's')})"


def line(name: str, result: dict[str, Any]) -> tuple[float, list[str]]:
    """Gives a feature's worst ratio, and its cells."""
    rows = [Row(**row) for row in result["rows"]]
    cells = {row.work: cell(row) for row in rows}
    peer = f"{rows[0].against}, {amount(rows[0].theirs or 0, 's')}"
    worst = min(row.advantage for row in rows)
    return worst, [
        name,
        f"{result['count']:,}",
        peer,
        *(cells.get(way, "") for way in INTERFACES),
    ]


def publish(results: dict[str, Any], path: Path) -> None:
    page = PAGE.read_text()
    for size in SIZES:
        lines = sorted(line(name, results[name][size]) for name in FEATURES if size in results.get(name, {}))
        page = fill(page, size, markdown(["Feature", "Rows", "Peer", *INTERFACES], [cells for _, cells in lines]))
    path.write_text(page)
    print(f"\nThe ratios are in {path}")


def survey(run: Run) -> dict[str, Any]:
    results = {}
    for size, job in jobs(run).items():
        results[size] = {"count": job.count, "rows": [asdict(row) for row in beside_peer(job)]}
        print(" | ".join(line(run.case, results[size])[1]), flush=True)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite.survey", description=__doc__)
    parser.add_argument("--profile", action="store_true")
    arguments = parse_arguments(parser, list(FEATURES), default=["*"])
    path = OUT / f"survey-{arguments.scale:g}.json"
    results, failed = json.loads(path.read_text()) if path.exists() else {}, []
    for name in arguments.cases:
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:
            run = Run(name, arguments.scale, arguments.repeats, arguments.profile, Path(scratch))
            if run.profile:
                profile(run)
                continue
            try:
                results[name] = survey(run)
            except Exception as cause:  # noqa: BLE001 (the other features still run, and the command then fails)
                print(f"{name} failed: {type(cause).__name__}: {str(cause).strip()}", flush=True)
                results.pop(name, None)
                failed.append(name)
        path.write_text(json.dumps(results, indent=1))
    if not arguments.profile:
        publish(results, PAGE if arguments.scale == 1 and results.keys() >= FEATURES.keys() else OUT / PAGE.name)
    if failed:
        sys.exit(f"Failed: {' '.join(failed)}")


main()
