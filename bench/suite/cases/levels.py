"""A factor of many levels."""

from collections.abc import Iterator

from suite.cases.live import within_slopes
from suite.data import generate
from suite.measure import Row, Run, agree
from suite.processes import drive, serve

ROWS_EACH = 10


def predict(run: Run) -> Iterator[Row]:
    results = {}
    with serve(run) as server:
        for levels in 10, 1000, 2000:
            data = generate(run.scratch, ROWS_EACH * levels, 1, levels)
            results[levels] = drive(run, "levels", data, server=server.address)
            _, fitted = within_slopes(data, data.keys)
            agree(results[levels].answers, [fitted[0]] * 2, "numpy lstsq")
    yield Row("1,000 levels: the stored sum", "MiB", results[1000]["bytes"] / 2**20, target=0.5)
    for figure, work in ("value", "a repeated Predict"), ("interval", "a repeated Predict with an interval"):
        yield Row(f"2,000 levels: {work}", "s", results[2000][figure], "10 levels", results[10][figure], 1 / 2)
