"""An adapter for each interface. It gives the side that times a job, or None if it has no such call."""

import http.client
import json
import re
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import gramian
import polars as pl
from google.protobuf.json_format import ParseDict
from gramian.v1 import service_pb2, table_pb2

from suite import peers
from suite.measure import Result, Run, Side
from suite.processes import DRIVER, GRAMIAN, free_ports, output, profiling, serve
from suite.survey import spelling
from suite.survey.job import Job
from suite.survey.spelling import BATCHES

# What the command line's CSV calls the API's fields, where they differ.
HEADINGS = {"values": "prediction", "z_scores": "z_score", "cooks_distances": "cooks_distance"}
# Its rows of random terms and smooths.
NO_COEFFICIENT = r"^(std_dev|correlation|levels|edf)\("
TERMS = ["(Intercept)", "x1"]  # of a history


@dataclass(frozen=True)
class Servers:
    private: Any  # Python's client of its own server
    address: str
    web: http.client.HTTPConnection
    store: str  # the command line's flag


@contextmanager
def servers(run: Run) -> Iterator[Servers]:
    with ExitStack() as stack:
        # The default memory_bytes allows too few values in JSON.
        shared = stack.enter_context(serve(run, "--max-memory-bytes=4GiB", http=True))
        admin = f"127.0.0.1:{free_ports(1)[0]}"
        private = stack.enter_context(gramian.local(*[f"--admin-listen={admin}"] * run.profile))
        if run.profile:
            stack.enter_context(profiling(run, admin, "private.prof"))
        connection = stack.enter_context(closing(http.client.HTTPConnection(shared.http)))
        yield Servers(private, shared.address, connection, f"--store={run.scratch / 'command.db'}")


def store_models(job: Job, to: Servers) -> None:
    """Fits the models that a job reads once, and gives every interface a copy."""
    if not job.models:
        return
    path = job.run.scratch / "export"
    for name, frame in zip(job.models, job.pieces(len(job.models)), strict=True):
        to.private.fit(job.feature.formula, frame, name, if_exists="replace", **job.feature.settings)
        path.write_bytes(to.private.export_model(name))
        for place in to.store, f"--server={to.address}":
            command("import", name, path, "--replace", place)


def new_id() -> str:
    return uuid.uuid4().hex


def pluck(messages: Any, path: str) -> list[float]:
    """Lists the numbers at a path of field names."""
    name, _, rest = path.partition(".")
    numbers = []
    for message in messages:
        if isinstance(value := getattr(message, name), float):
            numbers += [value] * message.HasField(name)
        else:
            numbers += pluck(value, rest) if rest else value
    return numbers


def from_json(job: Job, replies: list[bytes]) -> list[float]:
    objects = [json.loads(reply) for reply in replies]
    if job.per_row:
        return pluck([ParseDict(o, service_pb2.PredictResponse()) for o in objects], job.feature.answer)
    pages = (ParseDict({"summaries": o["summaries"]}, service_pb2.SummarizeResponse()) for o in objects)
    return pluck(pages, f"summaries.{job.feature.answer}")


def go(job: Job, to: Servers) -> Side | None:
    feature, path = job.feature, job.run.scratch / f"{job.count}.pb"
    if feature.call in ("estimator", "estimates", "objects", "plot"):
        return None
    columns = [{k: v if isinstance(v, str) else v.to_list() for k, v in spelling.column(s).items()} for s in job.frame]
    path.write_bytes(table_pb2.Table(columns=columns).SerializeToString())
    flags = [f"-server={to.address}", f"-table={path}", f"-call={feature.call}", f"-answer={feature.answer}"]
    flags += [f"-request={json.dumps(spelling.request(job))}", f"-batches={BATCHES}"]
    flags += [f"-least-runs={job.least_runs}", f"-repeats={job.most_runs}", f"-duration={job.patience}s"]
    return lambda: Result(**json.loads(output(DRIVER, "feature", *flags)))


def python(job: Job, to: Servers) -> Side | None:
    feature, client, frame = job.feature, to.private, job.frame.to_pandas()
    grouped = "group_by" in feature.settings

    def summaries(work: Callable[[], Any]) -> Side:
        def tabulated() -> Any:
            fit = work()
            return fit, fit.to_pandas() if grouped else fit.params

        def read(reply: Any) -> list[float]:
            fit, _ = reply
            return pluck([one.message for one in (fit if grouped else [fit])], feature.answer)

        return job.clocked(tabulated, read)

    def written(write: Callable[[str], Any]) -> Side:
        def work() -> Any:
            write(name := new_id())
            return client.summary(name)

        return summaries(work)

    match feature.call:
        case "fit":
            return summaries(lambda: client.fit(feature.formula, frame, **feature.settings))
        case "summary":
            return summaries(lambda: client.summary(*job.models))
        case "predict" | "diagnose":
            ask = getattr(client, feature.call)
            return job.clocked(lambda: getattr(ask(*job.models, frame, **feature.asking), feature.answer))
        case "history":
            return job.clocked(lambda: client.history(*job.models, **feature.asking)[TERMS])
        case "estimates":
            return job.clocked(lambda: client.history(*job.models, fields="estimate", **feature.asking)[TERMS])
        case "partial_fit":
            batches = [piece.to_pandas() for piece in job.pieces(BATCHES)]
            return written(lambda name: client.partial_fit(name, batches, feature.formula, **feature.settings))
        case "merge":
            return written(lambda name: client.merge(name, job.models))
        case "copy":
            return written(lambda name: client.copy(name, *job.models))
        case "move":
            return written(lambda name: client.import_model(name, client.export_model(*job.models)))
        case "estimator":
            ((kind, arguments),) = feature.asking.items()
            x, y = job.frame[:, 1:].to_numpy(order="c"), job.frame[:, 0].to_numpy()
            return job.clocked(lambda: peers.coefficients(getattr(gramian, kind)(**arguments), x, y))
    return None


def over_http(job: Job, to: Servers) -> Side | None:
    """The clock runs from a body of JSON to the bytes of the reply."""
    feature = job.feature
    if feature.call not in ("fit", "objects", "predict", "summary", "partial_fit", "merge", "copy"):
        return None
    request = spelling.request(job)

    def post(method: str, body: bytes | dict[str, Any]) -> bytes:
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        to.web.request("POST", f"/gramian.v1.RegressionService/{method}", body, {"Content-Type": "application/json"})
        response = to.web.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise RuntimeError(response.read().decode())
        return response.read()

    def summarize(name: str) -> list[bytes]:
        pages = [post("Summarize", {"model_id": name})]
        while token := re.search(rb'"nextPageToken": *"(.+?)"', pages[-1]):
            pages.append(post("Summarize", {"model_id": name, "page_token": token[1].decode()}))
        return pages

    def written(method: str, bodies: list[bytes]) -> Callable[[], list[bytes]]:
        def work() -> list[bytes]:
            name = new_id()
            for body in bodies:
                post(method, f'{{"model_id": "{name}", '.encode() + body[1:])
            return summarize(name)

        return work

    def once(method: str, body: bytes) -> Callable[[], list[bytes]]:
        return lambda: [post(method, body)]

    match feature.call:
        case "fit" | "predict":
            work = once(feature.call.title(), spelling.json_body(request, job.frame))
        case "objects":
            work = once("Fit", spelling.json_body(request, job.frame, objects=True))
        case "summary":
            work = partial(summarize, *job.models)
        case "partial_fit":
            request |= {"if_exists": "IF_EXISTS_ADD", "omit_summaries": True}
            work = written("Fit", [spelling.json_body(request, batch) for batch in job.pieces(BATCHES)])
        case _:
            work = written("MergeModels" if feature.call == "merge" else "CopyModel", [json.dumps(request).encode()])
    return job.clocked(work, partial(from_json, job))


def command(*words: object) -> bytes:
    done = subprocess.run([GRAMIAN, *map(str, words)], capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return done.stdout


def command_line(job: Job, to: Servers) -> Side | None:
    """Whole processes, each with its own server inside."""
    feature, path, export = job.feature, spelling.file(job), job.run.scratch / "export"
    settings, asking = spelling.flags(feature.settings), spelling.flags(feature.asking)
    heading = HEADINGS.get(feature.answer, feature.answer.split(".")[-1])

    def printed(work: Callable[[], bytes]) -> Side:
        def read(text: bytes) -> Any:
            rows = pl.read_csv(text, infer_schema=False)
            rows = rows.filter(~pl.col("term").str.contains(NO_COEFFICIENT)) if "term" in rows else rows
            return rows.select(heading).cast(pl.Float64)

        return job.clocked(work, read)

    def written(verb: str, *words: object) -> bytes:
        command(verb, name := new_id(), *words, to.store)
        return command("summary", name, "--csv", to.store)

    def move() -> bytes:
        command("export", *job.models, export, to.store)
        return written("import", export)

    fit = partial(command, "fit", feature.formula, path, *settings)
    match feature.call:
        case "fit" if feature.answer in ("coefficients.estimate", "coefficients.std_error"):
            return printed(partial(fit, "--csv"))
        case "fit":
            return job.clocked(lambda: [fit("--json")], partial(from_json, job))
        case "plot":
            return printed(partial(fit, "--csv", f"--plot={job.run.scratch / 'plot.png'}"))
        case "summary":
            return printed(partial(command, "summary", *job.models, "--csv", to.store))
        case "predict" | "diagnose":
            return printed(partial(command, feature.call, *job.models, path, *asking, to.store))
        case "history":
            return printed(partial(command, "history", *job.models, *asking, to.store))
        case "partial_fit":
            return printed(partial(written, "update", path, f"--formula={feature.formula}", *settings))
        case "merge":
            return printed(partial(written, "merge", *job.models))
        case "copy":
            return printed(partial(written, "copy", *job.models))
        case "move":
            return printed(move)
    return None


INTERFACES = {"Go": go, "Python": python, "HTTP": over_http, "Command": command_line}


def sides(job: Job, to: Servers, chosen: Iterable[str] = INTERFACES) -> dict[str, Side]:
    """Gives a side for each chosen interface that has the job's feature."""
    store_models(job, to)
    names = [name for name in chosen if job.feature.file == "csv" or name == "Command"]
    return {name: side for name in names if (side := INTERFACES[name](job, to))}
