"""A feature's settings and rows, as the API and the command line spell them."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from suite.survey.job import Feature, Job

BATCHES = 10

FORMATS: dict[str, tuple[Callable[[Any, Path], Any], Callable[[Path], Any]]] = {
    "csv": (pl.DataFrame.write_csv, lambda path: pl.read_csv(path, try_parse_dates=True)),
    "csv.gz": (lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode(), 1)), pl.read_csv),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "xlsx": (pl.DataFrame.write_excel, pl.read_excel),
}


def file(job: Job) -> Path:
    path = job.run.scratch / f"{job.count}.{job.feature.file}"
    if not path.exists():
        write, _ = FORMATS[job.feature.file]
        write(job.frame, path)
    return path


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def flags(settings: dict[str, Any]) -> list[str]:
    names = {"submodel": "sub-model", "contrasts": "contrast", "tests": "test", "start": "from"}
    words = []
    for name, value in settings.items():
        if name == "frequency_weights":
            words.append("--weight-kind=frequency")
        else:
            is_word = name in ("covariance", "loss")
            text = value.lower().replace("_", "-") if is_word else ",".join(map(str, listed(value)))
            words.append(f"--{names.get(name, name.replace('_', '-'))}={text}")
    return words


def spec(feature: Feature) -> dict[str, Any]:
    fields: dict[str, Any] = {"formula": feature.formula}
    options: dict[str, Any] = {}
    for name, value in feature.settings.items():
        match name:
            case "weights" | "partition_by" | "quantile":
                fields[name] = value
            case "frequency_weights":
                fields["weight_kind"] = "WEIGHT_KIND_FREQUENCY"
            case "group_by" | "cluster":
                fields["cluster_by" if name == "cluster" else name] = listed(value)
            case "time" | "step":
                fields["time"] = {"column": feature.settings["time"], "step": feature.settings["step"]}
            case "loss":
                fields[name] = f"LOSS_{value.upper()}"
            case "covariance":
                options[name] = f"COVARIANCE_{value.upper()}"
            case "contrasts":
                options[name] = [{"expression": value}]
            case "tests":
                options[name] = [{"hypotheses": value}]
            case _:
                options["formula" if name == "submodel" else name] = value
    return fields | {"options": options}


def request(job: Job) -> dict[str, Any]:
    """All but the table, and the id of a model that the call makes."""
    feature = job.feature
    match feature.call:
        case "fit" | "partial_fit" | "objects":
            return {"spec": spec(feature)}
        case "merge":
            return {"source_ids": job.models}
        case "copy":
            return {"source_id": job.models[0]}
        case "history":
            return {"model_id": job.models[0], "start_time": feature.asking["start"]}
    interval = feature.asking.get("interval")
    return {"model_id": job.models[0]} | ({"interval": f"INTERVAL_{interval.upper()}"} if interval else feature.asking)


def column(series: Any) -> dict[str, Any]:
    """The fields of the API's Column, whose long lists stay in Polars."""
    fields = {"name": series.name}
    if series.dtype == pl.Enum:
        return fields | {"strings": series.dtype.categories, "codes": series.to_physical()}
    if series.dtype == pl.Datetime:
        return fields | {"numbers": series.dt.epoch("s"), "type": "INPUT_TYPE_DATETIME"}
    kind = "strings" if series.dtype == pl.String else "integers" if series.dtype.is_integer() else "numbers"
    if series.has_nulls():
        return fields | {kind: series.fill_null(0), "missing": series.is_null().arg_true()}
    return fields | {kind: series}


def json_body(fields: dict[str, Any], frame: Any, objects: bool = False) -> bytes:
    """Polars writes the rows, many times faster than the module json."""

    def in_json(series: Any) -> str:
        cells = (pl.Series(k, [v]) if isinstance(v, str) else v.implode().alias(k) for k, v in column(series).items())
        return str(pl.DataFrame(list(cells)).write_ndjson())

    table = f'"rows": {frame.write_json()}' if objects else f'"columns": [{",".join(map(in_json, frame))}]'
    return f'{json.dumps(fields)[:-1]}, "table": {{{table}}}}}'.encode()
