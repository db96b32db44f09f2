"""The rows that an estimator has seen, for the losses whose fits need them all again."""

import copy
from typing import Self

from gramian import _model
from gramian._errors import Error
from gramian._local import private
from gramian._model import Model
from gramian._sklearn import _matrices
from gramian._sklearn._matrices import Rows, Sums
from gramian.v1 import model_pb2, summary_pb2
from gramian.v1 import service_pb2 as api


class Seen:
    """Keeps rows in a model on this process's private server, so that each refit starts from the last."""

    def __init__(self, spec: model_pb2.ModelSpec, earlier: Sums | None = None, weight: float = 0) -> None:
        """`earlier` holds rows to start with, of that total weight. They go to a server only when needed."""
        self.spec = spec
        self._earlier = earlier
        self._weight = weight
        self._model: Model | None = None
        self._version = 0
        self._unconfirmed: float | None = None  # the weight of a write whose reply never came

    @property
    def weight(self) -> float:
        self._own()
        return self._weight

    def add(self, rows: Rows) -> None:
        """Stores rows, and solves nothing."""
        model = self._own()
        self._unconfirmed = float(rows.weights.sum())
        self._confirm(_matrices.send(rows, self.spec, model.id, omit_summaries=True).version)

    def summary(self, options: model_pb2.Options) -> summary_pb2.Summary:
        return self._own().summarize(api.SummarizeRequest(options=options))[0][0]

    def detached(self) -> Self:
        """The same rows, in an object that pickles and shares no model with this."""
        if self._model is None:
            return copy.copy(self)
        return type(self)(self.spec, self._own().export(), self._weight)

    def _own(self) -> Model:
        """The model, which no other process writes to."""
        if self._model and self._model.connection is not private():
            self._earlier, self._model = self._inherited(self._model), None
        if self._model is None:
            model = _model.unnamed(private())
            self._version = _matrices.store(self._earlier, model) if self._earlier else 0
            self._earlier, self._model = None, model
        if self._unconfirmed is not None:  # as after Ctrl-C
            self._confirm(self._model.get().version)
        return self._model

    def _confirm(self, version: int) -> None:
        if version != self._version:
            self._weight += self._unconfirmed or 0
        self._version, self._unconfirmed = version, None

    def _inherited(self, model: Model) -> bytes:
        """The rows of a model on another server: after a fork, the parent's."""
        try:
            data = model.export()
            if model.get().version == self._version:
                return data
        except Error as error:
            raise Error(f"the estimator's rows are lost, so start again with a clone of it: {error}") from None
        raise Error("the estimator has taken more rows in the parent process since the fork: pass it as a pickle")
