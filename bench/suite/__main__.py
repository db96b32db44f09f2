"""Runs the chosen cases and prints their figures. A whole run, or one that amends, also stores and publishes them."""

import argparse
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from suite import accuracy, machine, pages
from suite.arguments import parse_arguments
from suite.catalogue import CASES, measure
from suite.data import generate
from suite.measure import OUT, Run
from suite.report import SPEED_HEADER, accuracy_table, aligned, speed_lines
from suite.results import Case, Results, load


def run_case(name: str, arguments: argparse.Namespace) -> Case:
    if arguments.profile:
        shutil.rmtree(OUT / "profiles" / name, ignore_errors=True)
    start = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:
            rows = list(measure(Run(name, arguments.scale, arguments.repeats, arguments.profile, Path(scratch))))
    finally:
        generate.cache_clear()  # all the cases' rows together would fill the memory
    case = Case(rows, arguments.repeats, round(time.monotonic() - start))
    print(f"\n{name} ({case.seconds} s)\n{aligned(SPEED_HEADER, speed_lines(rows))}", flush=True)
    return case


def run_all(arguments: argparse.Namespace, results: Results, store: bool) -> list[str]:
    """Stores the figures after each case, so that a run that is cut short loses one. Gives the cases that failed."""
    failed = []
    for name in arguments.cases:
        try:
            if name in CASES:
                results.cases[name] = run_case(name, arguments)
            elif arguments.nist:
                results.accuracy = accuracy.table(arguments.nist)
                print(f"\n{name}\n{aligned(*accuracy_table(results.accuracy))}", flush=True)
            else:
                print(f"\n{name}\nNot run: give NIST=FOLDER.", flush=True)
        except Exception:  # noqa: BLE001 (the other cases still run, and the command then fails)
            traceback.print_exc()
            failed.append(name)
        if store:
            results.cases = {case: results.cases[case] for case in CASES if case in results.cases}
            results.save()
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite", description=__doc__)
    parser.add_argument("--nist", type=Path)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--amend", action="store_true")
    arguments = parse_arguments(parser, [*CASES, "accuracy"], default=["*"])
    results, hardware = load(), machine.hardware()
    comparable = arguments.scale == 1 and not arguments.profile
    whole = comparable and set(arguments.cases) >= CASES.keys()
    if arguments.amend and not comparable:
        parser.error("only figures at scale 1, taken without a profile, can amend the stored ones")
    if hardware != results.hardware:
        if arguments.amend:
            parser.error(f"the stored figures are from {results.hardware}, and this is {hardware}")
        results = Results(hardware, results.versions, results.accuracy)
    store = whole or arguments.amend
    if store:
        results.versions = machine.versions()

    if failed := run_all(arguments, results, store):
        sys.exit(f"Failed: {' '.join(failed)}" + store * ". Run those with AMEND=1 to write the pages.")
    if store:
        pages.write(results)


main()
