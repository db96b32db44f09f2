"""Reads the caller's data, in whichever form it comes, as frames of named columns."""

import itertools
import os
import statistics
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd  # now, since Arrow would import it in one thread while another looked into the half-made module
import pyarrow as pa

from gramian._data._values import Values, as_mixed_values, as_values, category_order, is_scalar, scalar_values
from gramian._errors import InvalidInput, bad_column

# A pandas, Polars or Arrow frame, a dict of columns, one row, a list of rows, or an iterable of frames.
Data = Any


class Frame:
    """One frame. It converts, or for a lazy frame computes, only the columns that are asked for."""

    def __init__(self, data: Data, extra: Mapping[str, Any] | None = None, predicting: bool = False) -> None:
        """`extra` has columns for the names that the data lacks.

        When `predicting`, one value may stand for a column, and stray text costs only its own row.
        """
        self.from_objects = _is_rows(data)
        self._data = _by_column(data)
        self._predicting = predicting
        self._columns: dict[str, Any] = {}
        self._loaded: dict[str, Values] = {}
        self.index: Any = None if isinstance(self._data, Mapping | nw.DataFrame | nw.LazyFrame) else self._data.index
        self._labels = {str(label): label for label in _labels(self._data)}
        self._extra = {name: column for name, column in (extra or {}).items() if name not in self._labels}
        # The named levels of a pandas index can be read too, though "." leaves them out.
        self._levels = set(() if self.index is None else self.index.names) - {None, *self._labels}

    @property
    def names(self) -> list[str]:
        return [*self._labels, *self._extra]

    def __contains__(self, name: str) -> bool:
        return name in self._labels or name in self._extra or name in self._levels

    def load(self, names: Iterable[str]) -> dict[str, Values]:
        """Returns those of the columns that exist. The server knows which of the others it can do without."""
        names = [name for name in names if name in self]
        if any(name not in self._loaded for name in names):
            self._columns = self._select(names)
            self._loaded = self._convert(self._columns)
        return {name: self._loaded[name] for name in names}

    def category_orders(self, names: Iterable[str], zone: str) -> dict[str, list[str]]:
        orders = {name: category_order(self._columns[name], values, zone) for name, values in self.load(names).items()}
        return {name: order for name, order in orders.items() if order}

    def _select(self, names: list[str]) -> dict[str, Any]:
        # A column of the data's own says how often to repeat the extra ones.
        own = [name for name in names if name in self._labels] or list(self._labels)[:1]
        data = self._data
        if isinstance(data, nw.LazyFrame):  # which may order its rows differently each time
            data = data.select(own).collect()
        if isinstance(data, nw.DataFrame):
            columns = {name: data.get_column(self._labels[name]).to_native() for name in own}
        else:
            columns = {name: data[self._labels[name]] for name in own}
        columns |= {name: self._extra[name] for name in names if name in self._extra}
        columns |= {name: self.index.get_level_values(name).to_series(self.index) for name in self._levels & {*names}}
        return self._aligned(columns) if self._extra or isinstance(data, Mapping) else columns

    def _aligned(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Pairs pandas Series by their indexes, where that has one meaning."""
        series = {name: c for name, c in columns.items() if isinstance(c, pd.Series)}
        if not series:
            return columns
        first = next(iter(series))
        self.index = index = series[first].index
        positional = any(name not in series and not is_scalar(column) for name, column in columns.items())
        for name, column in series.items():
            if column.index.equals(index):
                continue
            reordered = len(column) == len(index) and index.is_unique and index.isin(column.index).all()
            if positional or not reordered:
                advice = "align them in one DataFrame, or pair them by position with .to_numpy()"
                raise bad_column(name, f"has another index than column {first!r}: {advice}")
            columns[name] = column.reindex(index)
        return columns

    def _convert(self, columns: dict[str, Any]) -> dict[str, Values]:
        scalars = {name for name, column in columns.items() if is_scalar(column)}
        rows = next((len(column) for name, column in columns.items() if name not in scalars), None)
        if rows is not None and not self._predicting:
            scalars.clear()
        view = as_mixed_values if self._predicting else as_values
        return {
            name: scalar_values(name, column, 1 if rows is None else rows) if name in scalars else view(name, column)
            for name, column in columns.items()
        }


def _by_column(data: Data) -> Any:
    """Makes a mapping, a pandas frame or a Narwhals frame."""
    if isinstance(data, Mapping | pd.DataFrame):
        return data
    if isinstance(data, pa.Table | pa.RecordBatch):
        _check_unique(data.column_names)
        return dict(zip(data.column_names, data.columns, strict=True))
    if isinstance(data, pd.Series):  # a row, or else a column
        return dict(data.items()) if all(isinstance(label, str) for label in data.index) else data.to_frame()
    if hasattr(data, "_asdict"):
        return data._asdict()
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if _is_rows(data):
        return {name: [row.get(name) for row in data] for name in dict.fromkeys(itertools.chain(*data))}
    try:
        return nw.from_native(data)
    except nw.exceptions.DuplicateError as error:
        raise InvalidInput(str(error), "BAD_TABLE") from None
    except TypeError:
        advice = ": read the file first, as with pandas.read_csv" if isinstance(data, str | os.PathLike) else ""
        raise TypeError(f"data must be a data frame or a dict of columns, not {type(data).__name__}{advice}") from None


def _labels(data: Any) -> list[Any]:
    if isinstance(data, nw.LazyFrame | nw.DataFrame):
        return list(data.collect_schema().names() if isinstance(data, nw.LazyFrame) else data.columns)
    if isinstance(data, Mapping):
        return list(data)
    return _check_unique(data.columns.tolist())


def _check_unique(labels: list[Any]) -> list[Any]:
    if len(set(labels)) < len(labels):
        raise bad_column(str(statistics.mode(labels)), "appears twice, but names must be unique")
    return labels


def _is_rows(data: Data) -> bool:
    """Tells a list of rows, each a dict of single values, from a list of frames."""
    if not isinstance(data, list | tuple) or not data:
        return False
    return all(isinstance(row, Mapping) for row in data) and all(map(is_scalar, data[0].values()))


def is_single(data: Data) -> bool:
    """Tells one frame from an iterable of them."""
    if isinstance(data, Mapping | pa.RecordBatch | pd.Series | np.ndarray | str) or hasattr(type(data), "columns"):
        return True
    if hasattr(data, "_asdict") or _is_rows(data) or nw.dependencies.is_into_dataframe(data):
        return True
    return not (isinstance(data, Iterable) or hasattr(data, "__arrow_c_stream__")) or hasattr(data, "columns")


def frames_of(data: Data, extra: Mapping[str, Any] | None = None) -> Iterable[Data]:
    if is_single(data):
        return [data]
    if not all(map(is_scalar, (extra or {}).values())):
        raise TypeError("weights given as an array need the data as one frame: name a column instead")
    if not hasattr(data, "__arrow_c_stream__"):
        frames: Iterable[Data] = data
        return frames
    reader = pa.RecordBatchReader.from_stream(data)
    return itertools.chain([next(reader, reader.schema.empty_table())], reader)
