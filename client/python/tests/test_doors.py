"""The same values, saved as pandas saves them and sent through every door, give one model or a refusal."""

import itertools
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from google.protobuf import json_format
from gramian.v1 import service_pb2 as api
from support import Server

import gramian
from _gramian_command import BINARY

# Three values of each kind, as a column of pandas holds them once it has a gap.
KINDS = {
    "whole numbers": lambda rng: pd.Series(rng.choice(np.arange(-20, 20), 3, replace=False), dtype=float),
    "decimals": lambda rng: pd.Series(rng.choice([1.1, 2.2, 0.7, 4.35, 1e-05, 8.0], 3, replace=False)),
    "long ids": lambda rng: pd.Series(10**14 + rng.choice(50, 3, replace=False), dtype="Int64"),
    "booleans": lambda rng: pd.Series([True, False, bool(rng.integers(2))], dtype=object),
    "words": lambda rng: pd.Series(rng.choice(["north", "São Paulo", "t", "a,b", "x 1", "F"], 3, replace=False)),
    "dates": lambda rng: pd.Series(pd.to_datetime("2024-02-27") + pd.to_timedelta(rng.permutation(5)[:3], "D")),
    "times": lambda rng: pd.Series(pd.to_datetime("2024-02-27") + pd.to_timedelta(rng.permutation(90)[:3] * 37, "min")),
}
# Each gives every key a mean of its own.
ROLES = {
    "level": ("y ~ factor(k)", {}),
    "group": ("y ~ 1", {"group_by": "k"}),
    "effect": ("y ~ 1 | k", {"partition_by": "k"}),
}
FILES = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True, date_format="iso"),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
}
DOORS = [*FILES, "json rows", "python"]
REFUSED = 2  # the command's status for bad input


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doors")
    with Server(folder) as server, gramian.connect(server.address) as client:
        yield Doors(server.address, client, folder)


class Doors:
    def __init__(self, address, client, folder):
        self.address, self.client, self.folder = address, client, folder

    def send(self, door, rows, model, formula=None, **spec):
        """Makes the model if given a formula, or else adds to it. Returns why the rows were refused, if they were."""
        if door in FILES:
            return self._send_file(door, rows, model, formula, spec)
        try:
            if door == "python":
                self.client.partial_fit(model, rows, formula, **spec)
            else:
                self._send_json(rows, model, formula, spec)
        except gramian.InvalidInput as error:
            return str(error)
        return None

    def _send_file(self, door, rows, model, formula, spec):
        path = self.folder / f"rows.{door}"
        FILES[door](rows, path)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in spec.items()]
        arguments = ["fit", formula, path, "--model", model, *flags] if formula else ["update", model, path]
        done = subprocess.run(
            [BINARY, *arguments, "--server", self.address], check=False, capture_output=True, text=True
        )
        assert done.returncode in (0, REFUSED), done.stderr
        return done.stderr if done.returncode else None

    def _send_json(self, rows, model, formula, spec):
        table = {"rows": json.loads(rows.to_json(orient="records", date_format="iso"))}
        request = {"model_id": model, "if_exists": "IF_EXISTS_ADD", "table": table}
        if formula:
            request["spec"] = {"formula": formula} | {
                name: [k] if name == "group_by" else k for name, k in spec.items()
            }
        self.client._connection.call("Fit", json_format.ParseDict(request, api.FitRequest()), api.FitResponse)

    def check(self, model, rows):
        """The model holds the rows, with one mean for each value of the key."""
        rows = rows.dropna()
        fits = list(self.client.summary(model))
        squares = ((rows.y - rows.groupby("k").y.transform("mean")) ** 2).sum()
        assert sum(fit.rows for fit in fits) == len(rows)
        assert sum(fit.rank for fit in fits) == rows.k.nunique()
        assert sum(fit.sigma**2 * fit.residual_df for fit in fits) == pytest.approx(squares, rel=1e-9)


def draw(values, rng):
    """Each value twice or more. A gap makes pandas write 7.0 for 7."""
    k = values.iloc[rng.permutation([0, 0, 1, 1, 2, 2, *rng.integers(3, size=4)])].reset_index(drop=True)
    if rng.integers(2):
        k = k.reindex(range(len(k) + 1))
    elif k.dtype == float and (k % 1 == 0).all():
        k = k.astype(int)
    elif k.dtype == object:
        k = k.infer_objects()
    return pd.DataFrame({"k": k, "y": rng.integers(1000, size=len(k)) / 8})


@pytest.mark.parametrize("kind", KINDS)
def test_a_value_is_one_key_through_any_two_doors(doors, kind):
    rng = np.random.default_rng(list(KINDS).index(kind))
    joined = set()
    for first, second in itertools.product(DOORS, DOORS):
        model = f"{kind}/{first}/{second}".replace(" ", "-")
        values = KINDS[kind](rng)
        some, others = draw(values, rng), draw(values, rng)
        formula, spec = ROLES[rng.choice(list(ROLES))]
        assert doors.send(first, some, model, formula, **spec) is None, model
        refusal = doors.send(second, others, model)
        if refusal:
            assert "k" in refusal.replace('"', " ").replace(":", " ").split(), model
        else:
            joined.add((first, second))
        doors.check(model, some if refusal else pd.concat([some, others]))
    # Only text is ambiguous: where both doors know a value's type, nothing is refused.
    assert joined >= set(itertools.product(["parquet", "python"], repeat=2))
    assert len(joined) >= len(DOORS) ** 2 / 2
