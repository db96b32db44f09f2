"""Results with one row for each row sent, and what all results share."""

import abc
import functools
import html
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.mixins import NDArrayOperatorsMixin

from gramian import _times, _wire
from gramian.v1 import model_pb2, summary_pb2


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
        return "\n".join([repr(self._shown()), *self._remarks()])

    def _repr_html_(self) -> str:
        table = self._shown().to_html(max_rows=10)
        remarks = "".join(f"<div>{html.escape(remark)}</div>" for remark in self._remarks())
        # The classes keep MathJax from typesetting names with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{remarks}</div>'

    def _shown(self) -> Any:
        frame = self.to_pandas()
        if "problem" not in frame:
            return frame
        return frame.drop(columns="problem") if frame["problem"].isna().all() else frame.fillna({"problem": ""})

    def _remarks(self) -> list[str]:
        return []


class Tests(Tabular):
    """Wald tests, with a row for each of each group. A statistic is a number if there is one row, or else an array."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.df = self._statistic("df")
        #: Satterthwaite's. It is None unless there are random terms.
        self.denominator_df = self._statistic("denominator_df") if "denominator_df" in table.column_names else None
        self.f_statistic = self._statistic("f_statistic")
        self.p_value = self._statistic("p_value")

    def to_arrow(self) -> Any:
        return self._table

    def _statistic(self, name: str) -> Any:
        values = self._table[name].to_numpy()
        return values.item() if len(values) == 1 else values


class Reply(NamedTuple):
    """The answer to one piece of some data: its lists of numbers by name, and a message without them."""

    columns: dict[str, _wire.Floats]
    rest: Any

    @classmethod
    def parse(cls, kind: Any, data: bytes) -> Self:
        names = _lists_of_numbers(kind)
        arrays, rest = _wire.split(data, names)
        return cls({name: arrays[number] for number, name in names.items() if number in arrays}, kind.FromString(rest))


@functools.cache
def _lists_of_numbers(kind: Any) -> dict[int, str]:
    return {field.number: field.name for field in kind.DESCRIPTOR.fields if field.type == field.TYPE_DOUBLE}


class PerRow(Tabular):
    """Joins the replies to the pieces of some data."""

    def __init__(self, replies: Sequence[Reply], index: Any) -> None:
        self._index = index
        self._rows = 0
        self.problems: list[Problem] = []
        messages: dict[str, dict[str, None]] = {}  # by code, each once
        self.version = 0
        self.uid = ""
        blocks: dict[str, list[_wire.Floats]] = {}
        for columns, rest in replies:
            for name, array in columns.items():
                blocks.setdefault(name, []).append(array)
            self.problems += (
                Problem(self._rows + p.row, summary_pb2.Reason.Name(p.reason).removeprefix("REASON_"), p.message)
                for p in rest.problems
            )
            for note in getattr(rest, "notes", ()):
                messages.setdefault(note.code, {})[note.message] = None
            self.version = max(self.version, rest.version)
            self.uid = self.uid or getattr(rest, "uid", "")
            self._rows += max(map(len, columns.values()), default=0)
        self.notes = {code: "; ".join(said) for code, said in messages.items()}
        self._columns = {name: np.concatenate(arrays) for name, arrays in blocks.items()}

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

    def _remarks(self) -> list[str]:
        return [f"Note: {message}" for message in self.notes.values()]

    def _column(self, name: str) -> _wire.Floats:
        return self._columns[name] if name in self._columns else np.full(len(self), np.nan)


class Prediction(PerRow, NDArrayOperatorsMixin):
    """One answer for each row, in order; NaN for the rows in `problems`. It acts as the array `values`."""

    def __init__(self, replies: Sequence[Reply], index: Any, clock: model_pb2.Time) -> None:
        super().__init__(replies, index)
        self._clock = clock
        self.values = self._column("values")
        # Each of these is None unless an interval, a score or a model over time brings it.
        self.std_errors = self._columns.get("std_errors")
        self.lower = self._columns.get("lower")
        self.upper = self._columns.get("upper")
        self.leverages = self._columns.get("leverages")
        self.prediction_std_errors = self._columns.get("prediction_std_errors")
        self.residuals = self._columns.get("residuals")
        self.z_scores = self._columns.get("z_scores")
        self.newest_times = self._columns.get("newest_times")

    def to_arrow(self) -> Any:
        table = super().to_arrow()
        if self.newest_times is None:
            return table
        position = table.column_names.index("newest_times")
        return table.set_column(position, "newest_times", _times.as_column(self.newest_times, self._clock))

    def _shown(self) -> Any:
        """Puts the interval beside the values."""
        frame = super()._shown()
        first = [name for name in ("values", "lower", "upper") if name in frame]
        return frame[first + [name for name in frame if name not in first]]

    def __repr__(self) -> str:
        table = self._shown().to_string(
            max_rows=pd.get_option("display.max_rows"), min_rows=10, show_dimensions="truncate"
        )
        return "\n".join([table, *self._remarks()])

    __hash__ = object.__hash__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _wire.Floats:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **arguments: Any) -> Any:
        def plain(operands: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(x.values if isinstance(x, Prediction) else x for x in operands)

        if "out" in arguments:
            arguments["out"] = plain(arguments["out"])
        return getattr(ufunc, method)(*plain(inputs), **arguments)

    def __iter__(self) -> Iterator[float]:
        return iter(self.values)

    def __getitem__(self, rows: Any) -> Any:
        return self.values[rows]

    def __float__(self) -> float:
        return float(self.values.item())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a Prediction has no attribute {name!r}; to_pandas() makes a data frame of it")
        return getattr(self.values, name)
