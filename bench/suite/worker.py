"""Takes a turn of Gramian's side of a case for each line of its input, and answers with a line. Both are JSON."""

import gc
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
from itertools import groupby
from pathlib import Path

from suite.catalogue import CASES, FEATURE_CASES, measure
from suite.data import generate
from suite.measure import OUT, Row, Run
from suite.survey.interfaces import Servers, servers
from suite.survey.timing import Alone

Turn = Callable[[list[str]], Iterator[Row]]


def answer(turn: Turn, wanted: list[str]) -> str:
    """A case that fails keeps the rows that it had yielded."""
    rows, error = [], ""
    try:
        for row in turn(wanted):
            rows.append(asdict(row))
    except Exception as cause:  # noqa: BLE001 (the comparison reports it)
        error = f"{type(cause).__name__}: {str(cause).strip()}"
    return json.dumps({"rows": rows, "error": error})


def new_run(stack: ExitStack, name: str, scale: float) -> Run:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=OUT)))
    return Run(name, scale, repeats=1, profile=False, scratch=scratch, alone=True)


def turns_of(run: Run, shared: Callable[[], Servers]) -> Turn:
    if run.case in CASES:
        return lambda _: measure(run)
    prepared = cache(lambda: Alone(replace(run, case=FEATURE_CASES[run.case]), shared()))
    return lambda wanted: prepared().turn(wanted)


def main() -> None:
    gc.freeze()  # or the collection before each timing would go through all the peers' modules
    with ExitStack() as whole:
        # All features share their servers, which take longer to start than most turns do.
        shared = cache(lambda: whole.enter_context(servers(new_run(whole, "features", 1))))
        for (name, scale), requests in groupby(map(json.loads, sys.stdin), lambda request: request[:2]):
            with ExitStack() as stack:
                turn = turns_of(new_run(stack, name, scale), shared)
                for _, _, wanted in requests:
                    print(answer(turn, wanted), flush=True)
            generate.cache_clear()


main()
