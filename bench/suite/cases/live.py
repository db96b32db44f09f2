"""Reads of models that have learnt for a long time, or hold many levels or labels."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from suite.data import Data, Floats, generate
from suite.measure import MOST_MIB, Result, Row, Run, agree
from suite.processes import Process, drive, serve

TIME = {"column": "t", "step": 1}


@dataclass(frozen=True)
class Model:
    """Rows for the driver, which adds the step t and the category f."""

    run: Run
    name: str
    data: Data
    steps: int = 1
    levels: int = 1
    spec: dict[str, Any] = field(default_factory=dict)

    def drive(self, server: Process, command: str, options: dict[str, Any] | None = None, **flags: object) -> Result:
        step_rows = 1 if self.data.keys is not None else len(self.data.y) // self.steps
        spec = {"formula": "y ~ " + " + ".join(self.data.names)} | self.spec
        flags |= {"model": self.name, "steps": self.steps, "step-rows": step_rows, "levels": self.levels}
        flags |= {"spec": json.dumps(spec), "options": json.dumps(options or {})}
        return drive(self.run, command, self.data, server=server.address, **flags)


def first_prediction(data: Data, weights: Floats | None = None) -> float:
    root = np.ones(len(data.y)) if weights is None else np.sqrt(weights)
    design = data.design()
    return float(design[0] @ np.linalg.lstsq(design * root[:, None], data.y * root)[0])


def within_slopes(data: Data, keys: Any) -> tuple[Any, Floats]:
    """The slopes beside an intercept for each key, and the rows' fitted values."""
    columns = np.column_stack([data.x, data.y])
    columns -= np.column_stack([(np.bincount(keys, column) / np.bincount(keys))[keys] for column in columns.T])
    slopes = np.linalg.lstsq(columns[:, :-1], columns[:, -1])[0]
    return slopes, data.y - columns[:, -1] + columns[:, :-1] @ slopes


def long_life(run: Run) -> Iterator[Row]:
    """The long model has about a year of minutes. Each read reaches back over most of the steps."""
    few, many = 500, run.scaled(500_000, least=1000)
    half_life = many / 100
    reads: dict[str, Any] = {
        "plain": lambda steps: {"half_life": 0},
        "a window": lambda steps: {"half_life": 0, "window": steps * 4 // 5},
        "the model's decay": lambda steps: {"half_life": half_life},
        "another decay": lambda steps: {"half_life": 2 * half_life},
    }
    spec = {"time": TIME, "options": {"half_life": half_life}}
    short, long = (Model(run, f"m{n}", generate(run.scratch, n, 3), n, spec=spec) for n in (few, many))
    with tempfile.TemporaryDirectory(dir=run.scratch) as folder:
        store = f"--store={folder}/models.db"
        with serve(run, store) as server:
            short.drive(server, "fill")
            long.drive(server, "fill")
            for name, read in reads.items():
                sides = (
                    partial(model.drive, server, "write-and-predict", read(model.steps)) for model in (short, long)
                )
                young, old = run.in_turns(*sides)
                work = f"A write and a Predict at {many:,} steps: {name}"
                yield Row(work, "s", old["seconds"], f"{few} steps", young["seconds"], 1 / 3)
            yield Row(f"{many:,} steps: the server's peak memory", "MiB", server.peak_mib(), target=MOST_MIB)
        for name, read in reads.items():
            options, ages = read(many), np.arange(many)[::-1]
            with serve(run, store) as server:
                first = long.drive(server, "first-predict", options)
            weights = (ages < options.get("window", many)) * 0.5 ** (ages / (options["half_life"] or np.inf))
            agree(first.answers, first_prediction(long.data, weights), "numpy lstsq")
            yield Row(f"The first Predict after a restart: {name}", "s", first["seconds"], target=1)


def ingest(run: Run) -> Iterator[Row]:
    """Labels make as many parts as steps do, and have no rollups."""
    steps = run.scaled(100_000)
    data = generate(run.scratch, 10 * steps, 3)

    def fill(spec: dict[str, Any]) -> Result:
        with serve(run) as server:
            return Model(run, "m", data, steps, spec=spec).drive(server, "fill")

    labels, plain, decayed = run.in_turns(
        lambda: fill({"partition_by": "t"}),
        lambda: fill({"time": TIME}),
        lambda: fill({"time": TIME, "options": {"half_life": steps / 10}}),
    )
    for ours, kind in (plain, ""), (decayed, ", with decay"):
        work = f"PartialFit, {steps:,} steps of 10 rows{kind}"
        yield Row(work, "s", ours["seconds"], "labels, which have no rollups", labels["seconds"], 0.8)


def wide_steps(run: Run) -> Iterator[Row]:
    steps = run.scaled(9000, least=100)
    model = Model(run, "m", generate(run.scratch, 4 * steps, 60), steps, spec={"time": TIME})
    with serve(run) as server:
        model.drive(server, "fill")
        agree(model.drive(server, "first-predict").answers, first_prediction(model.data), "numpy lstsq")
        yield Row(f"{steps:,} steps of 60 terms: the server's peak memory", "MiB", server.peak_mib(), target=MOST_MIB)


def many_levels(run: Run) -> Iterator[Row]:
    levels, steps = run.scaled(1000, least=20), run.scaled(365, least=40)
    spec = {"formula": "y ~ x1 + factor(f)", "time": TIME}
    year = Model(run, "m", generate(run.scratch, 2 * levels * steps, 1), steps, levels, spec)
    work = f"{year.steps} steps of {year.levels:,} levels"
    with serve(run) as server:
        year.drive(server, "fill")
        alone = year.drive(server, "first-predict", {"confidence_level": 0.9})
        crowd = year.drive(server, "first-predict", callers=16)
        peak = server.peak_mib()
    fitted = within_slopes(year.data, np.arange(len(year.data.y)) % year.levels)[1]
    agree(crowd.answers, [fitted[0]] * 16, "numpy lstsq")
    yield Row(f"{work}: the server's peak memory", "MiB", peak, target=MOST_MIB)
    yield Row(f"{work}: a first Predict, 16 callers", "s", crowd["seconds"], "one caller", alone["seconds"], 1 / 2)


def many_labels(run: Run) -> Iterator[Row]:
    few, many = run.scaled(100_000), run.scaled(1_000_000)
    spec = {"formula": "y ~ x1 | t", "partition_by": "t", "options": {"covariance": "COVARIANCE_CLUSTER"}}
    seconds, peaks = {}, {}
    for labels in few, many:
        model = Model(run, "m", generate(run.scratch, 2 * labels, 1), labels, spec=spec)
        with serve(run) as server:
            model.drive(server, "fill")
            result = model.drive(server, "summarize")
            seconds[labels], peaks[labels] = result["seconds"], server.peak_mib()
        agree(result.answers, within_slopes(model.data, np.arange(2 * labels) // 2)[0], "numpy lstsq")
    work = f"Summarize, {many:,} labels, absorbed and clustered"
    yield Row(work, "s", seconds[many], f"{few:,} labels", seconds[few], 1 / 12)
    yield Row(f"{work}: the server's peak memory", "MiB", peaks[many], target=MOST_MIB)


def slow_solves(run: Run) -> Iterator[Row]:
    columns, solves = run.scaled(1000, least=100), 8
    model = Model(run, "m", generate(run.scratch, 2 * columns, columns))
    with serve(run) as server:
        model.drive(server, "fill")
        result = model.drive(server, "beside-solves", callers=solves)
    work = f"The longest one-row call beside {solves} solves of {columns:,} columns"
    yield Row(work, "s", result["longest"], "those calls", result["seconds"], 10)
