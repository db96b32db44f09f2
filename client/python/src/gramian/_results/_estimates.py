"""Numbers by coefficient: a dict that also does what a pandas Series does."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def _series_method(name: str) -> Callable[..., Any]:
    def method(self: "Estimates", *operands: Any) -> Any:
        return getattr(self.to_pandas(), name)(*map(_unwrapped, operands))

    return method


def _unwrapped(value: Any) -> Any:
    return value.to_pandas() if isinstance(value, Estimates) else value


class _Values(np.ndarray[Any, Any]):
    """What `values` is on a Series, an array, and on a dict, a method."""

    def __call__(self) -> list[float]:
        return list(self.tolist())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Estimates(dict[str, float]):
    """A dict from coefficient names to numbers. What a dict lacks, such as arithmetic, is `to_pandas()`'s."""

    __pandas_priority__ = 5000  # so that pandas leaves `series * estimates` to us
    _why_none = ""

    __add__ = _series_method("__add__")
    __radd__ = _series_method("__radd__")
    __sub__ = _series_method("__sub__")
    __rsub__ = _series_method("__rsub__")
    __mul__ = _series_method("__mul__")
    __rmul__ = _series_method("__rmul__")
    __truediv__ = _series_method("__truediv__")
    __rtruediv__ = _series_method("__rtruediv__")
    __pow__ = _series_method("__pow__")
    __rpow__ = _series_method("__rpow__")
    __matmul__ = _series_method("__matmul__")
    __neg__ = _series_method("__neg__")
    __abs__ = _series_method("__abs__")
    __round__ = _series_method("__round__")
    __lt__ = _series_method("__lt__")
    __le__ = _series_method("__le__")
    __gt__ = _series_method("__gt__")
    __ge__ = _series_method("__ge__")

    @property
    def values(self) -> Any:
        return np.array(self).view(_Values)

    def to_pandas(self) -> Any:
        return pd.Series(list(super().values()), list(self), float)

    def __rmatmul__(self, other: Any) -> Any:
        return other @ self.to_pandas()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(list(super().values()), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **arguments: Any) -> Any:
        if ufunc is np.matmul:  # whose result has no names
            return ufunc(*map(np.asarray, inputs), **arguments)
        return getattr(ufunc, method)(*map(_unwrapped, inputs), **arguments)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            series = self.to_pandas()
            return series.iloc[key] if isinstance(key, int | np.integer) else series[key]
        return super().__getitem__(key)

    def __missing__(self, name: str) -> float:
        if name in ("Intercept", "const") and "(Intercept)" in self:
            return super().__getitem__("(Intercept)")
        if self._why_none:
            raise KeyError(f"there is no estimate of {name}: {self._why_none}")
        listed = ", ".join(list(self)[:20]) + (", ..." if len(self) > 20 else "")
        raise KeyError(f"no coefficient is named {name}; the names are {listed}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.to_pandas(), name)
