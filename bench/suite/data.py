"""Seeded data, in memory for Python and in a file for the Go driver."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from suite.measure import Run

Floats = NDArray[np.float64]

ROWS = {10: 2_000_000, 100: 1_000_000, 1000: 50_000}
TWEEDIE_POWER = 1.5  # Gramian's default, and that of a Poisson number of exponential claims


@dataclass(frozen=True)
class Data:
    x: Floats  # stored by column
    y: Floats
    keys: NDArray[np.int64] | None
    flags: list[str]  # that give the driver these rows

    def __str__(self) -> str:
        return f"{len(self.y):,} × {self.x.shape[1]:,}"

    @property
    def names(self) -> list[str]:
        return [f"x{j + 1}" for j in range(self.x.shape[1])]

    def columns(self) -> dict[str, Floats]:
        return {"y": self.y} | dict(zip(self.names, self.x.T, strict=True))

    def design(self) -> Floats:
        return np.vstack([np.ones(len(self.y)), self.x.T]).T


def dense(run: Run, columns: int) -> Data:
    return generate(run.scratch, run.scaled(ROWS[columns], least=2 * columns), columns)


def response(rng: np.random.Generator, signal: Floats, loss: str, grouped: bool) -> Floats:
    """Draws one of the kind that a loss is for."""
    if loss == "logistic":
        spread = 0.5 if grouped else 1  # a stronger signal would separate one of many small groups
        return np.asarray(rng.logistic(size=len(signal)) < spread * signal / signal.std() - 0.5, np.float64)
    mean = np.exp(0.5 + signal / signal.std() / 2)
    if loss == "poisson":
        return np.asarray(rng.poisson(mean), np.float64)
    if loss == "negative_binomial":
        return np.asarray(rng.poisson(rng.gamma(2, mean / 2)), np.float64)
    if loss == "gamma":
        return np.asarray(rng.gamma(2, mean / 2))
    if loss == "tweedie":
        return np.asarray(rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean)))
    return 3 + signal + (rng.standard_t(3, len(signal)) if loss else rng.standard_normal(len(signal)))


@cache
def generate(folder: Path, rows: int, columns: int, groups: int = 0, sort: bool = False, loss: str = "") -> Data:
    """Groups are of equal size, and interleaved at random unless sorted."""
    rng = np.random.default_rng(1)
    x = rng.standard_normal((columns, rows)).T
    y = response(rng, x @ rng.standard_normal(columns), loss, groups > 0)
    keys = (np.arange(rows) if sort else rng.permutation(rows)) * groups // rows if groups else None
    return saved(folder / f"{rows}-{columns}-{groups}-{sort}-{loss}.f64", x, y, keys, groups)


def events(folder: Path, rows: int, levels: tuple[int, ...]) -> Data:
    """Each column holds the codes of a factor, and the response is 0 or 1."""
    rng = np.random.default_rng(1)
    effects = [rng.standard_normal(count) for count in levels]
    codes = np.array([rng.integers(count, size=rows) for count in levels])
    signal = np.sum([effect[code] for effect, code in zip(effects, codes, strict=True)], axis=0)
    return saved(folder / f"{rows}-events.f64", codes.T.astype(np.float64), response(rng, signal, "logistic", False))


def saved(path: Path, x: Floats, y: Floats, keys: NDArray[np.int64] | None = None, groups: int = 0) -> Data:
    with path.open("wb") as file:
        y.tofile(file)
        x.T.tofile(file)
        if keys is not None:
            keys.astype(np.float64).tofile(file)
    return Data(x, y, keys, [f"-data={path}", f"-columns={x.shape[1]}", f"-groups={groups}"])
