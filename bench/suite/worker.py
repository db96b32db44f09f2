"""Takes a turn of Gramian's side of each case that a line of its input names, and answers with a line of JSON."""

import gc
import json
import sys
import tempfile
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from suite.catalogue import CASES
from suite.data import generate
from suite.measure import OUT, Run


def turn(run: Run) -> str:
    """A case that fails keeps the rows that it had yielded."""
    rows, error = [], ""
    try:
        for row in CASES[run.case](run):
            rows.append(asdict(row))
    except Exception as cause:  # noqa: BLE001 (the comparison reports it)
        error = f"{type(cause).__name__}: {str(cause).strip()}"
    return json.dumps({"rows": rows, "error": error})


def main(scale: float) -> None:
    gc.freeze()  # or the collection before each timing would go through all the peers' modules
    for name, requests in groupby(line.strip() for line in sys.stdin):
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:
            for _ in requests:
                print(turn(Run(name, scale, repeats=1, profile=False, scratch=Path(scratch), alone=True)), flush=True)
        generate.cache_clear()


main(float(sys.argv[1]))
