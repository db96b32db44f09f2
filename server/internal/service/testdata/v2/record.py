"""Made the files beside it, with the gramian of commit d64468f. It shows what they hold: do not run it again.

python3 record.py PATH/TO/gramian    # with grpcurl on the PATH
"""

import atexit
import base64
import gzip
import json
import math
import random
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

HERE, WORK = Path(__file__).parent, Path(tempfile.mkdtemp())
ADDRESS, DAY, START = "127.0.0.1:50977", 86400, 1704067200
rng = random.Random(2)


def call(method, *requests):
    command = ["grpcurl", "-plaintext", "-d", "@", ADDRESS, f"gramian.v1.RegressionService/{method}"]
    text = subprocess.run(
        command, input="".join(map(json.dumps, requests)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


def row(i):
    x, z, u = (round(rng.gauss(0, 1), 3) for _ in range(3))
    f, firm = rng.choice("abc"), rng.randrange(12)
    eta = 0.6 * x - 0.3 * z + 0.4 * "abc".index(f)
    return {
        "x": x, "z": z, "p": round(z + u + rng.gauss(0, 1), 3), "f": f, "g": "ns"[i % 2], "w": 1 + i % 3,
        "firm": f"firm{firm}", "year": f"y{rng.randrange(7)}", "state": f"s{rng.randrange(5)}",
        "i": i // 2, "t": START + i // 2 * DAY + 3600, "far": 1000 + i % 17,
        "spelt": rng.choice(["7", "7.0", "True", "true", "North", "north", "1.1000000000000001"]),
        "y": round(eta + firm / 4 + u * (1 + abs(x)), 3),
        "hit": int(rng.random() < 1 / (1 + math.exp(-eta))),
        "count": int(rng.expovariate(1) * math.exp(eta + 0.5)),
    }  # fmt: skip


def table(rows):
    kind = {name: "strings" if isinstance(value, str) else "numbers" for name, value in rows[0].items()}
    return {"columns": [{"name": name, kind[name]: [r[name] for r in rows]} for name in kind]}


def covariance(name, **options):
    return {"covariance": f"COVARIANCE_{name}", **options}


ROWS, MORE = [row(i) for i in range(600)], [row(i) for i in range(600, 640)]
DATES = {"datetime_columns": ["t"]}
FROZEN = {
    "logistic": {"formula": "hit ~ poly(x, 2) + z + f", "loss": "LOSS_LOGISTIC"},
    "logistic-hc": {"formula": "hit ~ x + f", "loss": "LOSS_LOGISTIC", "group_by": ["g"], "options": covariance("HC1")},
    "logistic-ridge": {"formula": "hit ~ x + z", "loss": "LOSS_LOGISTIC", "options": {"ridge": 3}},
    "poisson": {"formula": "count ~ x + f + offset(log(w))", "loss": "LOSS_POISSON"},
    "poisson-clusters": {
        "formula": "count ~ poly(far, 2) + x",
        "loss": "LOSS_POISSON",
        "weights": "w",
        "cluster_by": ["firm"],
    },
    "huber": {
        "formula": "y ~ x * f",
        "loss": "LOSS_HUBER",
        "huber_k": 1.5,
        "level_orders": {"f": {"values": ["c", "a", "b"]}},
    },
    "quantile": {"formula": "y ~ x + z + f", "loss": "LOSS_QUANTILE", "quantile": 0.8, "group_by": ["g"]},
    "two-effects": {"formula": "y ~ x + f | firm + year"},
    "three-effects": {"formula": "y ~ x | firm + year + state", "weights": "w", "cluster_by": ["firm", "year"]},
    "effects-hc": {"formula": "y ~ x + z | firm + state^g", "options": covariance("HC1")},
    "clusters": {"formula": "y ~ x + f", "cluster_by": ["firm"], "group_by": ["g"]},
    "instruments-effects": {"formula": "y ~ x | firm + year | p ~ z", "cluster_by": ["state"]},
}
LIVE = {
    **{f"hc{k}": {"formula": "y ~ x + f", "group_by": ["g"], "options": covariance(f"HC{k}")} for k in range(4)},
    "hc-of-parts": {"formula": "y ~ x", "partition_by": "year", "options": covariance("HC3")},
    "instruments-hc": {"formula": "y ~ x | p ~ z", "options": covariance("HC1")},
    "one-effect": {"formula": "y ~ x + f | firm", "partition_by": "firm", "options": covariance("CLUSTER")},
    "constants": {"formula": "y ~ center(x) * f + scale(z) + ns(p, df=3)", "group_by": ["g"]},
    "spellings": {"formula": "y ~ x + spelt"},
    "spelt-groups": {"formula": "y ~ x", "group_by": ["spelt"], "weights": "w", "weight_kind": "WEIGHT_KIND_FREQUENCY"},
    "rollups": {
        "formula": "y ~ x + f",
        "group_by": ["g"],
        "time": {"column": "i", "step": 1},
        "options": {"half_life": 40},
    },
    "retention": {"formula": "y ~ x", "time": {"column": "i", "step": 2}, "retention": 100, "options": {"window": 60}},
    "weeks": {"formula": "y ~ x", "time": {"column": "t", "step": 7 * DAY}, "options": {"window": 28 * DAY}, **DATES},
    "months": {"formula": "y ~ x + hour(t)", "time": {"column": "t", "months": 1, "zone": "Europe/Paris"}, **DATES},
}
LINE = {"formula": "y ~ x"}
FIRST = {
    "model_id": "log",
    "spec": LINE,
    "table": table(ROWS[:20]),
    "position": {"source": "log/0", "first": 0, "end": 20},
}
LAST = {
    "model_id": "log",
    "table": table(ROWS[30:50]),
    "position": {"source": "log/0", "first": 30, "end": 50, "fingerprint": "f"},
}
NAMED = {"model_id": "log", "table": table(ROWS[50:60]), "batch_id": "named"}
MERGE = {"model_id": "merged", "source_ids": ["log", "file"], "if_exists": "IF_EXISTS_ADD"}
IDS = [*FROZEN, *LIVE, "log", "file", "merged"]


def serve():
    server = subprocess.Popen(
        [sys.argv[1], "serve", "--listen", ADDRESS, "--store", WORK / "models.db", "--batch-id-lifetime", "36500d"]
    )
    atexit.register(server.terminate)
    time.sleep(5)
    return server


def record(calls):
    return [{"method": method, "request": request, "responses": call(method, request)} for method, request in calls]


server = serve()
for model, spec in (FROZEN | LIVE).items():
    call("Fit", {"model_id": model, "spec": spec, "table": table(ROWS)})
call("PartialFit", FIRST, LAST, NAMED)
call(
    "FitStream",
    {
        "model_id": "file",
        "spec": LINE,
        "table": table(ROWS[60:90]),
        "origins": [{"fingerprint": "abc", "name": "rows.csv"}],
    },
)
call("MergeModels", MERGE)
with tarfile.open(HERE / "exports.tar.gz", "w:gz") as exports:
    for model in IDS:
        (WORK / model).write_bytes(
            b"".join(base64.b64decode(piece["data"]) for piece in call("ExportModel", {"model_id": model}))
        )
        exports.add(WORK / model, model)
server.terminate()
server.wait()
(HERE / "models.db.gz").write_bytes(gzip.compress((WORK / "models.db").read_bytes()))

reads = []
for model in IDS:
    interval = {} if any(word in model for word in ("effect", "ridge")) else {"interval": "INTERVAL_CONFIDENCE"}
    reads += [
        ("GetModel", {"model_id": model}),
        ("Summarize", {"model_id": model, "options": {"covariance_matrix": "ridge" not in model}}),
        ("Predict", {"model_id": model, "table": table(ROWS[-12:]), **interval}),
    ]
reads += [
    ("Summarize", {"model_id": "hc3", "options": covariance("CLASSICAL")}),
    (
        "Summarize",
        {
            "model_id": "logistic",
            "options": {"tests": [{"hypotheses": ["f"]}], "contrasts": [{"expression": "f[b] - f[c]"}]},
        },
    ),
    ("Summarize", {"model_id": "rollups", "options": {"half_life": 0}}),
    ("Summarize", {"model_id": "rollups", "options": {"half_life": 7, "window": 200, "as_of": 270}}),
    ("History", {"model_id": "rollups", "start_time": 297}),
    ("ListParts", {"model_id": "weeks"}),
    ("ListParts", {"model_id": "months"}),
]
writes = [("PartialFit", batch) for batch in (FIRST, LAST, NAMED)] + [("MergeModels", MERGE)]
writes += [
    (
        "PartialFit",
        {"model_id": "log", "table": table(ROWS[20:30]), "position": {"source": "log/0", "first": 20, "end": 30}},
    )
]
for model in [*LIVE, "log"]:
    writes += [("PartialFit", {"model_id": model, "table": table(MORE)}), ("Summarize", {"model_id": model})]

server = serve()
(HERE / "answers.json.gz").write_bytes(
    gzip.compress(json.dumps({"reads": record(reads), "writes": record(writes)}).encode())
)
