"""The figures of a fit. The bundled binary says what each needs and draws it, so this module only fetches."""

import base64
import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Protocol

from google.protobuf.message import Message

from gramian import _settings, _wire
from gramian._data._frames import Data, frames_of, is_single
from gramian._data._source import Reading, Source
from gramian._errors import Error, InvalidInput
from gramian._model import Model
from gramian._render import render
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api

Kind = Literal["coefficients", "event-study", "partial-effects", "lasso-path", "curve", "residuals", "calibration"]
Answers = dict[str, Any]

# Residuals do not depend on it, and HC errors would refuse any rows but the fitted ones.
_ANY_COVARIANCE: dict[str, Any] = {"covariance": None, "lags": None}


class Drawable(Protocol):
    """What a figure takes from a fit."""

    spec: model_pb2.ModelSpec
    summaries: list[summary_pb2.Summary]
    _options: _settings.Options

    @property
    def _groups(self) -> list[tuple[str, ...]] | None: ...

    def _model(self) -> Model: ...

    def _checked_model(self) -> Model: ...

    def predict(self, data: Data, *, weights: Any, score: bool) -> Any: ...

    def diagnose(self, data: Data | None, *, weights: Any) -> Any: ...


class Figure:
    """A figure, which a notebook shows."""

    def __init__(self, kind: Kind, svg: str, png: bytes) -> None:
        self.kind = kind
        self.svg = svg
        self.png = png

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an SVG or a PNG, by the file's ending."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".png"):
            raise ValueError(f"{os.fspath(path)!r} must end in .png or .svg")
        Path(path).write_bytes(self.svg.encode() if ending == ".svg" else self.png)

    def __repr__(self) -> str:
        return f"<gramian.Figure {self.kind!r}: a notebook shows it, and save(path) writes it>"

    def _repr_svg_(self) -> str:
        return self.svg


def draw(fit: Drawable, kind: Kind | None, data: Data | None, weights: Any, exponentiate: bool) -> Figure:
    if not isinstance(kind, str | None):
        raise TypeError("the kind of figure comes first: write fit.plot(data=...) to let the model choose it")
    if exponentiate and kind not in (None, "coefficients"):
        raise TypeError(f"exponentiate is for the figure 'coefficients', not {kind!r}")
    flags = [f"--data={data is not None}", f"--exponentiate={exponentiate}"]
    if kind:
        flags.append(f"--kind={kind.replace('_', '-')}")
    stored = model_pb2.Model()
    with contextlib.suppress(Error):  # a fit without its model still has the figures that a summary gives
        stored = fit._model().get()
    read = api.SummarizeRequest(
        options=_settings.options_message(fit._options, fit.spec.time),
        groups=_settings.groups_message(fit._groups, fit.spec),
    )
    model = model_pb2.Model(model_id=stored.model_id, spec=fit.spec, inputs=stored.inputs)
    messages: list[Message] = [model, read, *fit.summaries]

    def ask(step: str) -> Any:
        return json.loads(render(["plot", step, *flags], messages))

    plan = ask("plan")
    if plan["rows"]:
        messages += _rows(fit, plan["kind"], [i for i in stored.inputs if i.name in plan["columns"]], data, weights)
    if plan["reads"]:
        messages += _summaries(fit._checked_model(), plan["reads"])
    if plan["kind"] == "curve" and (grid := ask("plan")["grid"]):
        messages.append(_predictions(fit._model(), grid))
    drawn = ask("draw")
    return Figure(plan["kind"], drawn["svg"], base64.b64decode(drawn["png"]))


def _summaries(model: Model, requests: list[str]) -> Iterator[Message]:
    try:
        for request in requests:
            summaries, _ = model.summarize(api.SummarizeRequest.FromString(base64.b64decode(request)))
            yield api.SummarizeResponse(summaries=summaries)
    except Error as error:
        if error.reason != "MODEL_FROZEN":  # the figure then says what it lacks
            raise


def _predictions(model: Model, grid: str) -> Message:
    request = api.PredictRequest.FromString(base64.b64decode(grid))
    try:
        return model.connection.call("Predict", request, api.PredictResponse)
    except InvalidInput:  # the fit has no band
        request.ClearField("interval")
        return model.connection.call("Predict", request, api.PredictResponse)


def _rows(
    fit: Drawable, kind: Kind, columns: list[model_pb2.Input], data: Data | None, weights: Any
) -> Iterator[Message]:
    """Each piece of the rows, with its answers and the columns that the figure reads."""
    if data is None and not fit.spec.keep_rows:
        raise TypeError(f"the figure {kind!r} needs the data, unless the model was made with keep_rows=True")
    if data is not None and weights is None and fit.spec.weights == _settings.WEIGHTS_COLUMN:
        raise TypeError("the fit was given its weights as an array, so plot needs weights= too")
    if data is not None and not is_single(data):
        data = list(frames_of(data))  # which are read twice
    answers, data = _answers(fit, kind, data, weights)
    if data is None and columns:
        raise Error(f"the figure {kind!r} reads the kept rows, which needs a token that can write; or give it the data")
    extra = {} if weights is None else {fit.spec.weights: weights}
    source = Source(data, extra, predicting=True) if columns else Source(answers)  # which then only cuts the rows
    fields, start = api.DiagnoseResponse.DESCRIPTOR.fields_by_name, 0
    for piece in source.pieces(Reading(columns, fit.spec.time.zone)):
        stop = start + piece.stop - piece.start
        packed = [part for name, x in answers.items() for part in _wire.packed(fields[name].number, x[start:stop])]
        yield api.DiagnoseResponse.FromString(b"".join([piece.request(api.DiagnoseResponse()), *packed]))
        start = stop


def _answers(fit: Drawable, kind: Kind, data: Data | None, weights: Any) -> tuple[Answers, Data | None]:
    """Diagnose has the leverages and the kept rows, and Predict scores any rows of any fit."""
    if data is None or kind == "residuals":
        try:
            found = fit.diagnose(data, weights=weights, **_ANY_COVARIANCE)
        except InvalidInput as error:
            if error.reason != "BAD_OPTIONS":
                raise
            if data is None:
                raise TypeError(f"the figure {kind!r} needs the data here, since {error}") from None
        else:
            names = ("fitted", "residuals", "standardized", "leverages", "cooks_distances")
            return {name: getattr(found, name) for name in names}, found._kept if data is None else data
    scores = fit.predict(data, weights=weights, score=True, **_ANY_COVARIANCE)
    return {"fitted": scores.values, "residuals": scores.residuals}, data
