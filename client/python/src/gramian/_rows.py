"""Results with one row for each row sent: predictions and diagnostics."""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from gramian import _printing, _wire
from gramian.v1 import service_pb2, summary_pb2

if TYPE_CHECKING:
    from gramian._fit import Fit


class Problem(NamedTuple):
    """Why a row has no answer. `row` is its position in the data, and `reason` a code such as "UNSEEN_LEVEL"."""

    row: int
    reason: str
    message: str


class Tabular(abc.ABC):
    """A result that prints, renders in notebooks and converts to a data frame."""

    @abc.abstractmethod
    def to_arrow(self) -> Any:
        """The result as a `pyarrow.Table`."""

    def to_pandas(self) -> Any:
        """The result as a `pandas.DataFrame`."""
        return self.to_arrow().to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets `polars.DataFrame(result)`, DuckDB and others read the result."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return _printing.as_text(self._document())

    def _repr_html_(self) -> str:
        return _printing.as_html(self._document())

    def _document(self) -> _printing.Document:
        return _printing.rows_document(self.to_arrow())


class _PerRow(Tabular):
    """Joins the replies to the pieces of some data."""

    def __init__(self, kind: Any, replies: Sequence[bytes], index: Any) -> None:
        self._index = index
        self._rows = 0
        self.problems: list[Problem] = []
        self.notes: dict[str, str] = {}
        self.version = 0
        fields = {field.name: field.number for field in kind.DESCRIPTOR.fields if field.type == field.TYPE_DOUBLE}
        blocks: dict[str, list[_wire.Floats]] = {name: [] for name in fields}
        for data in replies:
            arrays, reply = _wire.doubles(data), kind.FromString(data)
            present = {name: arrays[number] for name, number in fields.items() if number in arrays}
            for name, array in present.items():
                blocks[name].append(array)
            self.problems += (
                Problem(self._rows + p.row, summary_pb2.Reason.Name(p.reason).removeprefix("REASON_"), p.message)
                for p in reply.problems
            )
            self.notes |= {note.code: note.message for note in getattr(reply, "notes", ())}
            self.version = max(self.version, reply.version)
            self._rows += max(map(len, present.values()), default=0)
        self._columns = {name: np.concatenate(arrays) for name, arrays in blocks.items() if arrays}

    def __len__(self) -> int:
        return self._rows

    def to_arrow(self) -> Any:
        rows = np.full(len(self), -1)
        rows[[problem.row for problem in self.problems]] = np.arange(len(self.problems))
        messages = pa.array([problem.message for problem in self.problems], pa.string())
        return pa.table(self._columns | {"problem": messages.take(pa.array(rows, mask=rows < 0))})

    def to_pandas(self) -> Any:
        """The result as a `pandas.DataFrame`, with the index of the data if that had one."""
        frame = super().to_pandas()
        return frame if self._index is None else frame.set_axis(self._index)

    def _document(self) -> _printing.Document:
        return [*super()._document(), *(f"Note: {message}" for message in self.notes.values())]

    def _column(self, name: str) -> _wire.Floats:
        return self._columns[name] if name in self._columns else np.full(len(self), np.nan)


class Prediction(_PerRow):
    """One answer for each row, in order; NaN for the rows in `problems`. NumPy reads it as `values`."""

    def __init__(self, replies: Sequence[bytes], index: Any) -> None:
        super().__init__(service_pb2.PredictResponse, replies, index)
        self.values = self._column("values")
        # Without an interval, these are None.
        self.std_errors = self._columns.get("std_errors")
        self.lower = self._columns.get("lower")
        self.upper = self._columns.get("upper")
        self.leverages = self._columns.get("leverages")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _wire.Floats:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)


class Diagnostics(_PerRow):
    """The residuals and influence of each row, in order, and in `fit` the summaries under the chosen covariance."""

    def __init__(self, replies: Sequence[bytes], index: Any, fit: "Fit") -> None:
        super().__init__(service_pb2.DiagnoseResponse, replies, index)
        self.fit = fit
        self.fitted = self._column("fitted")
        self.residuals = self._column("residuals")
        self.standardized = self._column("standardized")
        self.studentized = self._column("studentized")
        self.loo_residuals = self._column("loo_residuals")
        self.leverages = self._column("leverages")
        self.cooks_distances = self._column("cooks_distances")
